//! The state of the criteria beyond NC and the dormant ratio.

use crate::Criterion::{self, *};
use crate::reference::Profile;
use crate::signs::Signs;
use crate::sketch::{MAX_PATTERNS, Sketch};
use crate::tracker::Scratch;
use crate::{Plan, bits, ranges, top};
use serde::{Deserialize, Serialize};

/// Surprises are summed in units of 2⁻²⁰.
const GRID: f64 = (1 << 20) as f64;

/// A part that its plan does not ask for is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Others {
    scaled: Vec<u64>,
    below: Vec<u64>,
    above: Vec<u64>,
    sections: Vec<u64>,
    top: Vec<u64>,
    top_patterns: Option<Sketch<()>>,
    signs: Signs,
    /// The count and the sum of LSA's values, and of DSA's.
    surprises: [(u64, i128); 2],
    #[serde(with = "crate::raw")]
    pub bands: Vec<u64>,
    pub profile: Option<Profile>,
}

impl Others {
    pub fn new(plan: &Plan) -> Self {
        let measures = |any_of: &[Criterion]| plan.measured().any(|one| any_of.contains(&one));
        let set = |any_of, words| if measures(any_of) { vec![0; words] } else { Vec::new() };
        Self {
            scaled: set(&[ScaledNc], plan.words()),
            below: set(&[Nbc], plan.words()),
            above: set(&[Nbc, Snac], plan.words()),
            sections: set(&[Kmnc], plan.neurons() * bits::words(plan.thresholds.sections)),
            top: set(&[Tknc, Tknp], plan.words()),
            top_patterns: measures(&[Tknp]).then(|| Sketch::new(MAX_PATTERNS)),
            signs: if measures(&[SignSign]) { Signs::new(plan) } else { Signs::default() },
            surprises: Default::default(),
            bands: vec![0; if plan.bands { plan.neurons() } else { 0 }],
            profile: plan.lacks_reference().then(|| Profile::new(plan)),
        }
    }

    /// Takes in a valid step. Its own values go to `log`, if the plan keeps those.
    #[inline(always)]
    pub fn observe(
        &mut self,
        plan: &Plan,
        row: &[&[f32]],
        (class, surprise): (u32, [f32; 2]),
        Scratch { active, pattern, best, .. }: &mut Scratch,
        log: &mut Vec<f32>,
    ) {
        let (settings, [mut scaled, mut inside, mut below, mut above]) = (&plan.thresholds, [0; 4]);
        pattern.clear();
        pattern.resize(self.top.len(), 0);
        for (layer, &outputs) in plan.layers.iter().zip(row) {
            let (neurons, words) = (layer.neurons.clone(), layer.words.clone());
            if let Some(hit) = self.bands.get_mut(neurons.clone()) {
                ranges::add_bands(hit, outputs);
            }
            if let Some(set) = self.scaled.get_mut(words.clone()) {
                // In a constant layer, no neuron is above this.
                let (least, most) = top::span(outputs);
                let level = least + settings.scaled_threshold * (most - least);
                scaled += bits::add_above(set, outputs, level);
            }
            if let Some(set) = pattern.get_mut(words.clone()) {
                top::largest(outputs, settings.top_k, best);
                best.iter().for_each(|(_, neuron)| set[neuron / 64] |= 1 << (neuron % 64));
            }
            let Some(reference) = &plan.reference else { continue };
            let (low, high) = (&reference.low[neurons.clone()], &reference.high[neurons.clone()]);
            if let Some(set) = self.below.get_mut(words.clone()) {
                below += ranges::add_beyond(set, outputs, low, |output, low| output < low);
            }
            if let Some(set) = self.above.get_mut(words) {
                above += ranges::add_beyond(set, outputs, high, |output, high| output > high);
            }
            let each = bits::words(settings.sections);
            if let Some(hit) = self.sections.get_mut(each * neurons.start..each * neurons.end) {
                inside += ranges::add_sections(hit, settings.sections, outputs, [low, high]);
            }
        }
        bits::unite(&mut self.top, pattern);
        if let Some(patterns) = &mut self.top_patterns {
            patterns.entry(bits::hash(pattern.iter().copied()), || ());
        }
        self.signs.add(plan, active);
        for ((count, sum), value) in self.surprises.iter_mut().zip(surprise) {
            if value.is_finite() {
                *count += 1;
                *sum += i128::from((f64::from(value) * GRID).round() as i64);
            }
        }
        if let Some(profile) = &mut self.profile {
            profile.add(plan, row, class);
        }
        if plan.per_step {
            let share = |count: u32, each: usize| count as f32 / (each * plan.neurons()) as f32;
            log.extend(plan.measured().filter_map(|criterion| match criterion {
                ScaledNc => Some(share(scaled, 1)),
                Kmnc => Some(share(inside, settings.sections)),
                Nbc => Some(share(below + above, 2)),
                Snac => Some(share(above, 1)),
                Lsa => Some(surprise[0]),
                Dsa => Some(surprise[1]),
                _ => None,
            }));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (own, more) in [
            (&mut self.scaled, &other.scaled),
            (&mut self.below, &other.below),
            (&mut self.above, &other.above),
            (&mut self.sections, &other.sections),
            (&mut self.top, &other.top),
            (&mut self.bands, &other.bands),
        ] {
            bits::unite(own, more);
        }
        if let (Some(own), Some(more)) = (&mut self.top_patterns, &other.top_patterns) {
            own.merge(more, |_, _| {});
        }
        self.signs.merge(&other.signs);
        for (own, more) in self.surprises.iter_mut().zip(other.surprises) {
            *own = (own.0 + more.0, own.1 + more.1);
        }
        if let (Some(own), Some(more)) = (&mut self.profile, &other.profile) {
            own.merge(more);
        }
    }

    /// NaN where it has no value.
    pub fn value(&self, plan: &Plan, criterion: Criterion) -> f64 {
        let share = |set: &[u64]| f64::from(bits::count(set)) / plan.neurons() as f64;
        let mean = |(count, sum): (u64, i128)| sum as f64 / GRID / count as f64;
        match criterion {
            ScaledNc => share(&self.scaled),
            Kmnc => share(&self.sections) / plan.thresholds.sections as f64,
            Nbc => 0.5 * (share(&self.below) + share(&self.above)),
            Snac => share(&self.above),
            Tknc => share(&self.top),
            Tknp => self.top_patterns.as_ref().map_or(0.0, Sketch::distinct),
            SignSign => self.signs.share(plan),
            Lsa => mean(self.surprises[0]),
            Dsa => mean(self.surprises[1]),
            // These are not its own.
            Dormant | Deficit => f64::NAN,
        }
    }

    /// The criteria that met their bound on patterns.
    pub fn approximate(&self) -> impl Iterator<Item = Criterion> {
        let is_estimate = self.top_patterns.as_ref().is_some_and(|patterns| patterns.is_partial);
        is_estimate.then_some(Tknp).into_iter().chain(self.signs.is_partial().then_some(SignSign))
    }
}
