//! One thing that is moved from nominal, with its walks and the episodes that it may spend.

use super::result::{Measured, Tolerance, Tried};
use super::variants::Variant;
use super::walk::{Outcome, Probe, Rules, Stop, Walk};
use super::{Depth, SEEDS_TO_COMPARE};
use falter_core::space::Range;
use falter_core::{Result, Scenario, Space};
use serde_json::Value;

/// A sweep tries about this many values, and a search may spend a fifth of its episodes.
pub const SWEEP_VALUES: usize = 100;
const ALLOWED_VALUES: usize = SWEEP_VALUES / 5;
/// However many variants there are, gaps are not looked into beyond an allowance of this size.
const LARGEST_ALLOWANCE: usize = 240;
/// A walk's stride, as a share of the axis's stops.
const STRIDE: f64 = 0.08;
const QUICK_STRIDE: f64 = 0.14;

#[derive(Clone)]
pub enum Motion {
    /// Its first walk goes down, and its second up.
    Number(Range),
    /// A choice, or a subset. Each option, or each member to add or take out, is a walk of one stop.
    Among {
        nominal: Value,
        labels: Vec<Value>,
        /// For each label, the slots that it changes, with their values.
        changes: Vec<Vec<(usize, f64)>>,
        /// The labels that have no walk.
        untried: Vec<Value>,
    },
}

#[derive(Clone)]
pub struct Axis {
    pub name: String,
    pub motion: Motion,
    /// The first has every detail at nominal. The seeds take them in turn.
    pub variants: Vec<Variant>,
    pub repeats: usize,
    pub depth: Depth,
    pub walks: Vec<Walk>,
}

impl Axis {
    pub fn scenario(&self, space: &Space, walk: usize, probe: Probe) -> Result<Scenario> {
        let value = self.walks[walk].stops[probe.stop].value;
        let varied = self.scenario_at(space, value, probe.variant % self.variants.len());
        // A stop is kept only if the constraints allow its first variant.
        Ok(if space.allows(&varied)? { varied } else { self.scenario_at(space, value, 0) })
    }

    pub fn scenario_at(&self, space: &Space, value: f64, variant: usize) -> Scenario {
        let Variant { moved, details } = &self.variants[variant];
        let changes = match &self.motion {
            Motion::Number(range) => {
                moved.clone().map(|slot| (slot, wrapped(range, value))).collect()
            }
            Motion::Among { changes, .. } => changes[value as usize].clone(),
        };
        let mut scenario = space.nominal();
        for &(slot, value) in changes.iter().chain(details) {
            scenario.0[slot] = value;
        }
        scenario
    }

    fn stops(&self) -> impl Iterator<Item = &Stop> {
        self.walks.iter().flat_map(|walk| &walk.stops)
    }

    fn spent(&self) -> usize {
        self.stops().map(|stop| stop.outcomes.len()).sum()
    }

    /// Three quarters of the allowance. The rest is kept for settling a limit that is found late.
    fn spending_limit(rules: &Rules) -> usize {
        (ALLOWED_VALUES * rules.variants_to_pass()).min(LARGEST_ALLOWANCE) * 3 / 4
    }

    fn rules(&self, ignores_seed_at_nominal: bool) -> Rules {
        let are_variants_alike = ignores_seed_at_nominal
            && self.variants.len() == 1
            && self.stops().all(|stop| Outcome::are_alike(stop.outcomes.values()));
        let stops = self.stops().count();
        let stride = if self.depth == Depth::Quick { QUICK_STRIDE } else { STRIDE };
        let variants = self.repeats.max(self.variants.len());
        let stride = ((stride * (stops + 2) as f64) as usize).max(1);
        let mut rules = Rules { variants, are_variants_alike, stride, slack: 0 };
        // The last hundredth of the range is given up where it would cost too much.
        let to_pass = rules.variants_to_pass();
        let is_dear = match self.depth {
            Depth::Quick => to_pass > 1,
            Depth::Normal => {
                self.spent() + 2 * to_pass + SEEDS_TO_COMPARE >= ALLOWED_VALUES * to_pass
            }
            Depth::Sweep => false,
        };
        let is_fine = 2 * stops > SWEEP_VALUES && matches!(self.motion, Motion::Number(_));
        rules.slack = usize::from(is_dear && is_fine);
        rules
    }

    /// Each with the number of its walk. With none, the axis is done.
    pub fn next_probes(&self, ignores_seed_at_nominal: bool) -> Vec<(usize, Probe)> {
        let rules = self.rules(ignores_seed_at_nominal);
        let of_each_walk = |probes_of: &dyn Fn(&Walk) -> Vec<Probe>| -> Vec<(usize, Probe)> {
            let numbered =
                |(number, walk)| probes_of(walk).into_iter().map(move |one| (number, one));
            self.walks.iter().enumerate().flat_map(numbered).collect()
        };
        let needed = of_each_walk(&|walk| walk.find_limit(&rules));
        let spare = Self::spending_limit(&rules).saturating_sub(self.spent());
        if !needed.is_empty() || self.depth != Depth::Normal || spare == 0 {
            return needed;
        }
        let mut looks = of_each_walk(&|walk| walk.look_into_gaps(&rules, rules.at_once()));
        looks.truncate(spare);
        looks
    }

    pub fn measured(&self, ignores_seed_at_nominal: bool) -> Measured {
        let rules = self.rules(ignores_seed_at_nominal);
        let mut stops: Vec<&Stop> = self.stops().filter(|stop| !stop.outcomes.is_empty()).collect();
        stops.sort_by(|one, other| one.value.total_cmp(&other.value));
        let tried = |stop: &&Stop| Tried::of(self.shown(stop.value), stop.outcomes.values());
        let (tolerance, range) = match &self.motion {
            Motion::Number(range) => (self.interval(range, &rules), Some(ends(range))),
            Motion::Among { nominal, untried, .. } => {
                let labels = |is_listed: &dyn Fn(&Stop) -> bool| {
                    let listed = self.stops().filter(|stop| is_listed(stop));
                    listed.map(|stop| self.shown(stop.value)).collect()
                };
                let tolerance = Tolerance::Options {
                    nominal: nominal.clone(),
                    holds: labels(&|stop| stop.holds(&rules)),
                    fails: labels(&Stop::is_broken),
                    untried: untried.clone(),
                };
                (tolerance, None)
            }
        };
        Measured {
            name: self.name.clone(),
            tolerance,
            range,
            repeats: rules.variants_to_pass(),
            tried: stops.iter().map(tried).collect(),
        }
    }

    fn interval(&self, range: &Range, rules: &Rules) -> Tolerance {
        let [(low, fails_below), (high, fails_above)] = [0, 1].map(|side| {
            let walk = &self.walks[side];
            let shown = |stop: usize| self.shown(walk.stops[stop].value);
            (walk.reach(rules).map_or(self.shown(range.nominal), shown), walk.limit().map(shown))
        });
        Tolerance::Interval {
            nominal: self.shown(range.nominal),
            low,
            high,
            fails_below,
            fails_above,
        }
    }

    fn shown(&self, value: f64) -> Value {
        match &self.motion {
            Motion::Number(range) if range.integer => (value as i64).into(),
            Motion::Number(_) => value.into(),
            Motion::Among { labels, .. } => labels[value as usize].clone(),
        }
    }
}

/// How far a number can be moved. An angle goes half a turn each way, past its range's end if need be.
pub fn ends(range: &Range) -> [f64; 2] {
    let half = (range.high - range.low) / 2.0;
    if range.wraps { [range.nominal - half, range.nominal + half] } else { [range.low, range.high] }
}

fn wrapped(range: &Range, value: f64) -> f64 {
    match range.contains(value) {
        true => value,
        false => range.snap(range.low + (value - range.low).rem_euclid(range.high - range.low)),
    }
}
