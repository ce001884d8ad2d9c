//! A run's coverage: its totals, how they grew, and a sample of its episodes.

use crate::{Plan, Reading, Sample, Steps, Tracker, bits, usage};
use falter_core::Rollout;
use serde::{Deserialize, Serialize};

/// When the series has this many points, each two become one.
const MAX_POINTS: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Ledger {
    pub total: Tracker,
    pub sample: Sample,
    episodes: u64,
    /// Episodes so far, with CNC and each layer's CNLC, whenever that has grown.
    pub growth: Vec<(u64, Vec<f64>)>,
    /// For each `stride` episodes, how many had a valid step and the sum of each layer's NLC.
    series: Vec<(u64, Vec<f64>)>,
    stride: u64,
    /// The neurons active in any failure, and in any pass.
    by_verdict: [Vec<u64>; 2],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Neuron {
    /// Its mean |output| over its layer's.
    pub usage: f32,
    /// It was never active.
    pub dead: bool,
    pub dormant: bool,
    /// It was active in a failure, and in no pass.
    pub only_in_failures: bool,
}

impl Ledger {
    pub fn new(plan: &Plan) -> Self {
        Self {
            total: Tracker::new(plan),
            sample: Sample::default(),
            episodes: 0,
            growth: Vec::new(),
            series: Vec::new(),
            stride: 1,
            by_verdict: [(); 2].map(|()| vec![0; plan.words()]),
        }
    }

    /// Episodes must come in their run's order.
    pub fn add(&mut self, plan: &Plan, index: u64, reading: Reading, rollout: &Rollout) -> Steps {
        let (layers, Reading { tracker, values, .. }) = (plan.layers.len(), reading);
        self.episodes = index + 1;
        if tracker.steps > 0 {
            self.extend_series(index, &values[2..2 + layers]);
            self.sample.add(values, plan.episode_width(), rollout);
        }
        if rollout.verdict.is_judged() {
            bits::unite(&mut self.by_verdict[usize::from(!rollout.failed())], &tracker.seen);
        }
        let grows = self.growth.is_empty()
            || tracker.seen.iter().zip(&self.total.seen).any(|(own, all)| own & !all != 0);
        let steps = self.total.append(plan, tracker);
        if grows {
            self.growth.push((self.episodes, self.total.cumulative(plan)));
        }
        steps
    }

    /// CNC and each layer's CNLC so far.
    pub fn cumulative(&self) -> &[f64] {
        self.growth.last().map_or(&[], |(_, shares)| shares)
    }

    fn extend_series(&mut self, index: u64, nlc: &[f32]) {
        while index / self.stride >= MAX_POINTS as u64 {
            let join = |pair: &[(u64, Vec<f64>)]| {
                let sum = |layer: usize| pair.iter().map(|point| point.1[layer]).sum();
                (pair.iter().map(|point| point.0).sum(), (0..nlc.len()).map(sum).collect())
            };
            (self.series, self.stride) =
                (self.series.chunks(2).map(join).collect(), 2 * self.stride);
        }
        let place = (index / self.stride) as usize;
        self.series.resize_with(place + 1, || (0, vec![0.0; nlc.len()]));
        let (count, sums) = &mut self.series[place];
        *count += 1;
        sums.iter_mut().zip(nlc).for_each(|(sum, &share)| *sum += f64::from(share));
    }

    /// Episodes so far, and each layer's mean NLC since the point before.
    pub fn activity(&self) -> Vec<(u64, Vec<f64>)> {
        let point = |((count, sums), place): (&(u64, Vec<f64>), u64)| {
            let means = sums.iter().map(|sum| sum / *count as f64).collect();
            (*count > 0).then(|| ((place * self.stride).min(self.episodes), means))
        };
        self.series.iter().zip(1..).filter_map(point).collect()
    }

    /// By layer.
    pub fn neurons(&self, plan: &Plan) -> Vec<Vec<Neuron>> {
        let usages: Vec<f64> = usage::relative(plan, &self.total.usage).collect();
        let ([failing, passing], most) = (&self.by_verdict, plan.thresholds.dormant_threshold);
        let neurons = |layer: &crate::plan::Layer| {
            let neuron = |(place, number): (usize, usize)| {
                let has = |set: &[u64]| bits::has(&set[layer.words.clone()], place);
                let is_dormant = usages.get(number).is_some_and(|&usage| usage <= most.into());
                Neuron {
                    usage: usages.get(number).map_or(1.0, |&usage| usage as f32),
                    dead: !has(&self.total.seen),
                    dormant: is_dormant && number < usage::hidden_neurons(plan),
                    only_in_failures: has(failing) && !has(passing) && bits::count(passing) > 0,
                }
            };
            layer.neurons.clone().enumerate().map(neuron).collect()
        };
        plan.layers.iter().map(neurons).collect()
    }
}
