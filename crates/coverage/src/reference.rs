//! What the agent's neurons usually do, for the criteria that compare with that.

use crate::Criterion::{Dsa, Lsa};
use crate::deficit::Weights;
use crate::sketch::Sketch;
use crate::surprise::Surprise;
use crate::{MARKS, Plan, Reading, Tracker, bits};
use falter_core::{Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    pub(crate) low: Vec<f32>,
    pub(crate) high: Vec<f32>,
    pub(crate) surprise: Surprise,
    /// For a whole episode, and then for its steps up to each of the [`MARKS`].
    pub(crate) deficits: Vec<Weights>,
}

/// A reference that is being gathered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Profile {
    low: Vec<f32>,
    high: Vec<f32>,
    /// Distinct steps, each as its class and one layer's outputs.
    steps: Sketch<(u32, Vec<f32>)>,
}

impl Profile {
    pub fn new(plan: &Plan) -> Self {
        Self {
            low: vec![f32::MAX; plan.neurons()],
            high: vec![f32::MIN; plan.neurons()],
            steps: Sketch::new(plan.thresholds.surprise_sample),
        }
    }

    #[inline(always)]
    fn widen(&mut self, first: usize, low: &[f32], high: &[f32]) {
        self.low[first..].iter_mut().zip(low).for_each(|(own, &x)| *own = own.min(x + 0.0));
        self.high[first..].iter_mut().zip(high).for_each(|(own, &x)| *own = own.max(x + 0.0));
    }

    #[inline(always)]
    pub fn add(&mut self, plan: &Plan, row: &[&[f32]], class: u32) {
        for (layer, outputs) in plan.layers.iter().zip(row) {
            self.widen(layer.neurons.start, outputs, outputs);
        }
        if plan.wants(&[Lsa, Dsa]) {
            let outputs = row[plan.surprise_layer()];
            let words = outputs.iter().map(|output| output.to_bits().into()).chain([class.into()]);
            self.steps.entry(bits::hash(words), || (class, outputs.to_vec()));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.widen(0, &other.low, &other.high);
        self.steps.merge(&other.steps, |_, _| {});
    }
}

impl Reference {
    /// From a tracker whose plan lacked one.
    pub fn of(plan: &Plan, tracker: &Tracker) -> Result<Self> {
        let profile = tracker
            .others
            .as_ref()
            .and_then(|others| others.profile.as_ref())
            .filter(|_| tracker.steps > 0);
        let profile = profile.ok_or_else(|| Error::input("the reference has no valid step"))?;
        let steps: Vec<_> = profile.steps.kept.values().collect();
        Ok(Self {
            low: profile.low.clone(),
            high: profile.high.clone(),
            surprise: Surprise::new(&steps, plan.wants(&[Lsa]), plan.wants(&[Dsa])),
            deficits: Vec::new(),
        })
    }
}

/// Gathers a reference from whole episodes.
pub struct Profiler<'a> {
    plan: &'a Plan,
    total: Tracker,
    /// Each episode's shares of active steps, and its return.
    episodes: Vec<(Vec<Vec<f32>>, f64)>,
}

impl<'a> Profiler<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, total: Tracker::new(plan), episodes: Vec::new() }
    }

    pub fn add(&mut self, reading: Reading, total_reward: f64) {
        self.total.merge(&reading.tracker);
        self.episodes.push((reading.shares, total_reward));
    }

    pub fn finish(self) -> Result<Reference> {
        let fit = |window: usize| {
            let rows = self.episodes.iter();
            let rows = rows.filter_map(|(shares, total)| Some((&shares.get(window)?[..], *total)));
            Weights::fit(&rows.collect::<Vec<_>>())
        };
        let deficits = (0..=MARKS.len()).into_par_iter().map(fit).collect();
        Ok(Reference { deficits, ..Reference::of(self.plan, &self.total)? })
    }
}
