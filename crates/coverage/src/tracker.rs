//! The state of every criterion over some steps.

use crate::Criterion::{self, *};
use crate::others::Others;
use crate::steps::{StepLog, Steps};
use crate::{Plan, bits, usage};
use falter_nn::{Masker, vectorised};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Rows for one thread at a time, and for one matrix product.
const SHARE: usize = 4096;
const BLOCK: usize = 192;

/// A part that its plan does not ask for is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracker {
    pub steps: u64,
    /// Steps with a NaN or infinite output. They count for nothing else.
    pub invalid: u64,
    /// For each layer, its active neurons summed over the steps.
    activity: Vec<u64>,
    #[serde(with = "crate::raw")]
    pub(crate) seen: Vec<u64>,
    #[serde(with = "crate::raw")]
    pub(crate) usage: Vec<f64>,
    pub(crate) others: Option<Box<Others>>,
    pub(crate) log: StepLog,
}

/// Buffers for [`Tracker::observe`], to be reused.
#[derive(Default)]
pub(crate) struct Scratch {
    /// The neurons that were active in the last valid step.
    pub active: Vec<u64>,
    /// Its greatest |output|.
    pub largest: f32,
    pub pattern: Vec<u64>,
    pub best: Vec<(f32, usize)>,
}

/// Shares run from 0 to 1. `nc` and `nlc` are means over the steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub nc: f64,
    pub cnc: f64,
    pub nlc: Vec<f64>,
    pub cnlc: Vec<f64>,
    /// Each other criterion by name, where it has a value.
    pub criteria: std::collections::BTreeMap<String, Option<f64>>,
    /// The criteria that met their bound on patterns.
    pub approximate: Vec<String>,
}

impl Tracker {
    pub fn new(plan: &Plan) -> Self {
        let usage = if plan.wants(&[Dormant]) { vec![0.0; plan.neurons()] } else { Vec::new() };
        Self { usage, ..Self::without_usage(plan) }
    }

    pub(crate) fn without_usage(plan: &Plan) -> Self {
        let has_others = plan.bands || plan.criteria.iter().any(|&one| one != Dormant);
        Self {
            activity: vec![0; plan.layers.len()],
            seen: vec![0; plan.words()],
            others: has_others.then(|| Box::new(Others::new(plan))),
            ..Self::default()
        }
    }

    /// For each neuron, the half-octaves that its output has been in, if the plan asks for those.
    pub fn bands(&self) -> &[u64] {
        self.others.as_ref().map_or(&[], |others| &others.bands)
    }

    /// Takes in one step with its class and surprises, and says whether it was valid. Call it within
    /// [`vectorised`].
    #[inline(always)]
    pub(crate) fn observe(
        &mut self,
        plan: &Plan,
        row: &[&[f32]],
        about: (u32, [f32; 2]),
        scratch: &mut Scratch,
    ) -> bool {
        let mut largest = 0;
        for outputs in row {
            // Infinity and NaN have the largest bit patterns.
            largest = outputs.iter().fold(largest, |most, output| output.abs().to_bits().max(most));
        }
        scratch.largest = f32::from_bits(largest);
        if !scratch.largest.is_finite() {
            self.invalid += 1;
            if plan.per_step {
                self.log.rows.extend(plan.step_names().iter().map(|_| f32::NAN));
            }
            return false;
        }
        self.steps += 1;
        self.observe_activity(plan, row, &mut scratch.active);
        if !self.usage.is_empty() {
            for (layer, outputs) in plan.layers.iter().zip(row) {
                usage::add(&mut self.usage[layer.neurons.clone()], outputs);
            }
        }
        if let Some(others) = &mut self.others {
            others.observe(plan, row, about, scratch, &mut self.log.rows);
        }
        true
    }

    #[inline(always)]
    fn observe_activity(&mut self, plan: &Plan, row: &[&[f32]], active: &mut Vec<u64>) {
        let (threshold, StepLog { rows, discoveries }) = (plan.thresholds.threshold, &mut self.log);
        let (masker, first, mut word, mut total) = (Masker::default(), rows.len(), 0, 0);
        active.resize(self.seen.len(), 0);
        if plan.per_step {
            rows.resize(first + 2 + 2 * row.len(), 0.0);
        }
        for (layer, (outputs, activity)) in row.iter().zip(&mut self.activity).enumerate() {
            let mut count = 0;
            for outputs in outputs.chunks(64) {
                let now = masker.above(outputs, threshold);
                if plan.per_step && now & !self.seen[word] != 0 {
                    discoveries.push((first, word, now));
                }
                self.seen[word] |= now;
                (active[word], word, count) = (now, word + 1, count + now.count_ones());
            }
            *activity += u64::from(count);
            total += count;
            if plan.per_step {
                rows[first + 2 + layer] = count as f32 / outputs.len() as f32;
            }
        }
        if plan.per_step {
            rows[first] = total as f32 / plan.neurons() as f32;
        }
    }

    /// Takes in a step by its active neurons alone, where the plan is basic.
    #[inline(always)]
    pub(crate) fn add_step(&mut self, plan: &Plan, active: &[u64]) {
        self.steps += 1;
        let (seen, mut layer, mut count) = (&mut self.seen[..active.len()], 0, 0);
        // A layer has too few words for a loop of its own to pay.
        for (word, (seen, active)) in seen.iter_mut().zip(active).enumerate() {
            *seen |= active;
            count += u64::from(active.count_ones());
            if word + 1 == plan.layers[layer].words.end {
                self.activity[layer] += std::mem::take(&mut count);
                layer += 1;
            }
        }
    }

    /// Forgets every step, where the plan is basic.
    pub(crate) fn clear_basics(&mut self) {
        (self.steps, self.invalid) = (0, 0);
        self.activity.fill(0);
        self.seen.fill(0);
        self.usage.clear();
    }

    /// Takes in many steps, on the current rayon pool. Each layer holds its rows one after another.
    pub fn observe_all(&mut self, plan: &Plan, layers: &[&[f32]], classes: &[u32]) -> Steps {
        let widths = plan.widths();
        let outputs =
            |layer: usize, row: usize| &layers[layer][row * widths[layer]..][..widths[layer]];
        let share = |first: usize| {
            let (mut tracker, mut scratch, mut row) =
                (Self::new(plan), Scratch::default(), vec![&[][..]; widths.len()]);
            let end = classes.len().min(first + SHARE);
            for block in (first..end).step_by(BLOCK).map(|first| first..end.min(first + BLOCK)) {
                let own = &classes[block.clone()];
                let surprises =
                    surprises(plan, own, |layer, row| outputs(layer, block.start + row));
                vectorised(
                    #[inline(always)]
                    || {
                        for (number, (&class, surprise)) in block.zip(own.iter().zip(surprises)) {
                            for (layer, own) in row.iter_mut().enumerate() {
                                *own = outputs(layer, number);
                            }
                            tracker.observe(plan, &row, (class, surprise), &mut scratch);
                        }
                    },
                );
            }
            tracker
        };
        if classes.len() <= SHARE {
            return self.append(plan, share(0));
        }
        let (firsts, mut steps): (Vec<_>, _) =
            ((0..classes.len()).step_by(SHARE).collect(), Vec::new());
        for wave in firsts.chunks(4 * rayon::current_num_threads()) {
            for tracker in wave.par_iter().map(|&first| share(first)).collect::<Vec<_>>() {
                steps.extend(self.append(plan, tracker));
            }
        }
        steps
    }

    /// Merges steps that came after its own, and returns their values if the plan keeps those.
    pub fn append(&mut self, plan: &Plan, mut later: Self) -> Steps {
        let log = std::mem::take(&mut later.log);
        let steps = if plan.per_step { log.after(plan, &self.seen) } else { Vec::new() };
        self.merge(&later);
        steps
    }

    /// Both must have one plan. The result is that of one tracker that saw every step.
    pub fn merge(&mut self, other: &Self) {
        self.steps += other.steps;
        self.invalid += other.invalid;
        self.activity.iter_mut().zip(&other.activity).for_each(|(own, more)| *own += more);
        self.usage.iter_mut().zip(&other.usage).for_each(|(own, more)| *own += more);
        bits::unite(&mut self.seen, &other.seen);
        if let (Some(own), Some(more)) = (&mut self.others, &other.others) {
            own.merge(more);
        }
    }

    /// Hands over each of [`Self::basics`], after its place.
    #[inline(always)]
    pub(crate) fn for_each_basic(&self, plan: &Plan, mut take: impl FnMut(usize, f64)) {
        let (steps, mut active, mut seen) = (self.steps.max(1) as f64, 0, 0);
        for (place, (layer, &activity)) in plan.layers.iter().zip(&self.activity).enumerate() {
            let (width, covered) =
                (layer.neurons.len() as f64, bits::count(&self.seen[layer.words.clone()]));
            take(2 + place, activity as f64 / (steps * width));
            take(2 + plan.layers.len() + place, f64::from(covered) / width);
            (active, seen) = (active + activity, seen + covered);
        }
        take(0, active as f64 / (steps * plan.neurons() as f64));
        take(1, f64::from(seen) / plan.neurons() as f64);
    }

    /// NC, CNC, each layer's NLC and each layer's CNLC.
    fn basics(&self, plan: &Plan) -> Vec<f64> {
        let mut basics = vec![0.0; 2 + 2 * plan.layers.len()];
        self.for_each_basic(plan, |place, value| basics[place] = value);
        basics
    }

    /// CNC and each layer's CNLC.
    pub fn cumulative(&self, plan: &Plan) -> Vec<f64> {
        let basics = self.basics(plan);
        [&basics[1..2], &basics[2 + plan.layers.len()..]].concat()
    }

    /// NaN where it has no value.
    pub(crate) fn value(&self, plan: &Plan, criterion: Criterion) -> f64 {
        match (criterion, &self.others) {
            (Dormant, _) if self.steps > 0 => usage::dormant_ratio(plan, &self.usage),
            (_, Some(others)) => others.value(plan, criterion),
            _ => f64::NAN,
        }
    }

    pub fn scores(&self, plan: &Plan) -> Scores {
        let (basics, layers): (Vec<_>, _) = (self.basics(plan), plan.layers.len());
        let entry = |criterion: Criterion| {
            (criterion.name().into(), Some(self.value(plan, criterion)).filter(|x| x.is_finite()))
        };
        let approximate = self.others.iter().flat_map(|others| others.approximate());
        Scores {
            nc: basics[0],
            cnc: basics[1],
            nlc: basics[2..2 + layers].to_vec(),
            cnlc: basics[2 + layers..].to_vec(),
            criteria: plan.measured().filter(|&one| one != Deficit).map(entry).collect(),
            approximate: approximate.map(|one| one.name().into()).collect(),
        }
    }
}

/// The LSA and DSA of one row for each class. `outputs` takes a layer and a row.
pub(crate) fn surprises<'a>(
    plan: &Plan,
    classes: &[u32],
    outputs: impl Fn(usize, usize) -> &'a [f32],
) -> Vec<[f32; 2]> {
    match plan.reference.as_ref().filter(|_| plan.wants(&[Lsa, Dsa])) {
        None => vec![[f32::NAN; 2]; classes.len()],
        Some(reference) => {
            let rows = (0..classes.len()).map(|row| outputs(plan.surprise_layer(), row));
            reference.surprise.of(&rows.collect::<Vec<_>>(), classes)
        }
    }
}
