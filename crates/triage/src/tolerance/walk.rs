//! The search for the nearest failure on one side of nominal.
//!
//! A value holds only if every variant of it passes, where a variant is a seed together with any
//! details, such as a push's direction. One failure is enough to show that it does not. So a walk
//! tries one variant at each value wherever it can, and all of them only where it means to say that
//! the value holds:
//!
//! 1. It strides away from nominal, with another variant each time, until one fails.
//! 2. It closes in on that failure, with the variant that failed.
//! 3. It tries the other variants at the value just inside. If one fails, it goes back to step 2.
//! 4. It spends what it may on the gaps that it has left, since failure need not be monotone.
//!
//! The next step follows from the outcomes alone, so there is no other state to resume.

use falter_core::{Episode, Verdict};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The least step back from a failure, in stops, where its variant has not passed nearby.
const FIRST_STEP_BACK: usize = 4;
/// The most episodes at required values that a walk asks for at once.
const REQUIRED_AT_ONCE: usize = 8;
/// Gaps are looked into with this many variants at most, the weakest ones.
const LOOKED_WITH: usize = 24;
/// A gap that is wider than this many stops is no likelier to hide a failure.
const WIDE_GAP: usize = 12;
/// Failures scatter over about this many stops before a limit.
const SCATTER: f64 = 12.0;
/// How likely a failure is far from any limit, beside one next to it.
const FAR_CHANCE: f64 = 0.25;

#[derive(Clone, Copy)]
pub struct Outcome {
    pub verdict: Verdict,
    pub episode: u64,
    /// A hash of how the episode went, which tells whether two seeds gave the same one.
    course: u64,
}

impl Outcome {
    pub fn of(Episode { index, rollout, .. }: &Episode) -> Self {
        let mut hasher = DefaultHasher::new();
        (rollout.verdict.name(), &rollout.outcome, rollout.steps).hash(&mut hasher);
        let start = rollout.start.iter().map(|&number| f64::from(number));
        let end = rollout.end_state.iter().copied();
        for number in start.chain(end).chain(rollout.margin).chain([rollout.total_reward]) {
            // A stored run keeps neither the sign of zero nor a number that is not finite.
            if number.is_finite() {
                (number + 0.0).to_bits().hash(&mut hasher);
            }
        }
        Self { verdict: rollout.verdict, episode: *index, course: hasher.finish() }
    }

    /// An error, or an episode with no verdict, is no evidence that a value holds.
    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Pass
    }

    pub fn are_alike<'a>(outcomes: impl IntoIterator<Item = &'a Self>) -> bool {
        let mut courses = outcomes.into_iter().map(|outcome| outcome.course);
        courses.next().is_none_or(|first| courses.all(|course| course == first))
    }
}

/// A value that a walk may try.
#[derive(Clone)]
pub struct Stop {
    /// A number, or the index of an option or a member.
    pub value: f64,
    /// Whether the answer must rest on every variant at this value, and not on its neighbours.
    pub is_required: bool,
    /// By variant.
    pub outcomes: BTreeMap<usize, Outcome>,
}

impl Stop {
    pub fn new(value: f64, is_required: bool) -> Self {
        Self { value, is_required, outcomes: BTreeMap::new() }
    }

    fn failed_variants(&self) -> impl Iterator<Item = usize> {
        self.outcomes.iter().filter(|(_, outcome)| !outcome.passed()).map(|(&variant, _)| variant)
    }

    pub fn is_broken(&self) -> bool {
        self.failed_variants().next().is_some()
    }

    pub fn holds(&self, rules: &Rules) -> bool {
        !self.is_broken() && self.outcomes.len() >= rules.variants_to_pass()
    }
}

/// One episode to play.
#[derive(Clone, Copy, PartialEq)]
pub struct Probe {
    pub stop: usize,
    pub variant: usize,
}

/// What the walks of one axis go by, for one batch.
pub struct Rules {
    pub variants: usize,
    /// Whether every variant has given the same episode so far, so that one stands for all.
    pub are_variants_alike: bool,
    /// In stops.
    pub stride: usize,
    /// How many stops may lie between a tolerance and its failure.
    pub slack: usize,
}

impl Rules {
    pub fn variants_to_pass(&self) -> usize {
        if self.are_variants_alike { 1 } else { self.variants }
    }

    /// A few episodes at once keep the workers busy, and waste little when one of them fails.
    pub fn at_once(&self) -> usize {
        self.variants_to_pass().div_ceil(4)
    }
}

#[derive(Clone)]
pub struct Walk {
    /// From the nearest to nominal outwards, without nominal itself.
    pub stops: Vec<Stop>,
    /// Whether it plays a second seed at its limit, to check that the seed changes nothing there.
    pub compares_seeds: bool,
}

impl Walk {
    pub fn record(&mut self, probe: Probe, outcome: Outcome) {
        self.stops[probe.stop].outcomes.insert(probe.variant, outcome);
    }

    /// The nearest stop that does not hold.
    pub fn limit(&self) -> Option<usize> {
        self.stops.iter().position(Stop::is_broken)
    }

    fn inside(&self) -> &[Stop] {
        &self.stops[..self.limit().unwrap_or(self.stops.len())]
    }

    /// The farthest stop inside the limit that was seen to hold.
    pub fn reach(&self, rules: &Rules) -> Option<usize> {
        self.inside().iter().rposition(|stop| stop.holds(rules))
    }

    /// Steps 1 to 3. With no probes, the walk has a tolerance.
    pub fn find_limit(&self, rules: &Rules) -> Vec<Probe> {
        let edge = match self.limit() {
            None => self.stride_out(rules),
            Some(limit) => self.close_in(limit, rules),
        };
        let edge = match edge {
            Edge::Unknown(probe) => return vec![probe],
            Edge::At(edge) => edge,
        };
        let required = self.inside().iter().enumerate().filter(|(_, stop)| stop.is_required);
        let unconfirmed = required.flat_map(|(stop, _)| self.missing(stop, rules));
        let mut probes: Vec<Probe> = unconfirmed.take(REQUIRED_AT_ONCE).collect();
        if let Some(edge) = edge.filter(|_| probes.is_empty()) {
            probes.extend(self.missing(edge, rules).into_iter().take(rules.at_once()));
        }
        if probes.is_empty() && rules.are_variants_alike && self.compares_seeds {
            // Chance that leaves no other trace shows as a second seed with another verdict.
            let ends = edge.into_iter().chain(self.limit());
            let tried_once = ends.filter(|&stop| self.stops[stop].outcomes.len() == 1);
            probes.extend(tried_once.filter_map(|stop| self.untried(stop, rules).first().copied()));
        }
        probes
    }

    fn stride_out(&self, rules: &Rules) -> Edge {
        let tried = self.stops.iter().filter(|stop| !stop.outcomes.is_empty()).count();
        let last_tried = self.stops.iter().rposition(|stop| !stop.outcomes.is_empty());
        let covered = last_tried.map_or(0, |stop| stop + 1);
        if covered == self.stops.len() {
            return Edge::At(last_tried);
        }
        let stop = (covered + rules.stride).min(self.stops.len()) - 1;
        Edge::Unknown(Probe { stop, variant: tried % rules.variants })
    }

    fn close_in(&self, limit: usize, rules: &Rules) -> Edge {
        let variant = self.stops[limit].failed_variants().next().unwrap_or_default();
        let has_passed = |stop: &Stop| stop.outcomes.contains_key(&variant) || stop.holds(rules);
        let passed = self.inside().iter().rposition(has_passed);
        let between = limit - passed.map_or(0, |stop| stop + 1);
        if between <= rules.slack {
            return Edge::At(passed);
        }
        // A variant that keeps failing takes ever longer steps back, and then halves the gap.
        let fails_with_it = |stop: &Stop| stop.failed_variants().any(|failed| failed == variant);
        let come_back = self.stops.iter().rposition(fails_with_it).unwrap_or(limit) - limit;
        let step = match rules.variants_to_pass() {
            1 => between.div_ceil(2),
            _ => between.div_ceil(2).min(come_back.max(FIRST_STEP_BACK)),
        };
        Edge::Unknown(Probe { stop: limit - step, variant })
    }

    /// What must still be played before a stop can be said to hold.
    fn missing(&self, stop: usize, rules: &Rules) -> Vec<Probe> {
        let count = rules.variants_to_pass().saturating_sub(self.stops[stop].outcomes.len());
        match count {
            0 => Vec::new(),
            _ => self.untried(stop, rules).into_iter().take(count).collect(),
        }
    }

    fn untried(&self, stop: usize, rules: &Rules) -> Vec<Probe> {
        let mut variants = self.weakest_first(stop, rules);
        variants.retain(|variant| !self.stops[stop].outcomes.contains_key(variant));
        variants.into_iter().map(|variant| Probe { stop, variant }).collect()
    }

    fn failures_by_variant(&self, rules: &Rules) -> Vec<usize> {
        let mut failures = vec![0; rules.variants];
        self.stops
            .iter()
            .flat_map(Stop::failed_variants)
            .for_each(|variant| failures[variant] += 1);
        failures
    }

    /// The variants that have failed most come first, and those that passed beyond `stop` last.
    fn weakest_first(&self, stop: usize, rules: &Rules) -> Vec<usize> {
        let failures = self.failures_by_variant(rules);
        let passed_beyond = |variant: usize| {
            let mut beyond = self.stops[stop..].iter();
            beyond.any(|stop| stop.outcomes.get(&variant).is_some_and(Outcome::passed))
        };
        let mut variants: Vec<usize> = (0..rules.variants).collect();
        variants
            .sort_by_cached_key(|&variant| (Reverse(failures[variant]), passed_beyond(variant)));
        variants
    }

    /// Step 4: up to `count` probes inside the limit, where a failure is likeliest to have been missed.
    pub fn look_into_gaps(&self, rules: &Rules, count: usize) -> Vec<Probe> {
        let inside = self.inside();
        let mut tried: Vec<Probe> = Vec::new();
        for (stop, Stop { outcomes, .. }) in inside.iter().enumerate() {
            tried.extend(outcomes.keys().map(|&variant| Probe { stop, variant }));
        }
        let already = tried.len();
        let failures = self.failures_by_variant(rules);
        let mut variants = self.weakest_first(0, rules);
        variants.truncate(LOOKED_WITH);
        let chance_at = |stop: usize| match self.limit() {
            Some(limit) => FAR_CHANCE + libm::exp(-((limit - stop) as f64) / SCATTER),
            None => FAR_CHANCE,
        };
        for _ in 0..count {
            let mut best: Option<(f64, Probe)> = None;
            for stop in 0..inside.len() {
                // Nominal has passed with every seed, one stop before the first.
                let gap = |counts: &dyn Fn(&Probe) -> bool| {
                    let others = tried.iter().filter(|other| counts(other));
                    others.map(|other| other.stop.abs_diff(stop)).fold(stop + 1, usize::min)
                };
                let gap_to_any = gap(&|_| true);
                for &variant in &variants {
                    let gap_to_own = match rules.are_variants_alike {
                        true => gap_to_any,
                        false => gap(&|other| other.variant == variant),
                    };
                    let novelty = gap_to_own.min(WIDE_GAP) + 2 * gap_to_any;
                    let weakness = 1.0 + failures[variant].min(2) as f64 / 2.0;
                    let score = novelty as f64 * chance_at(stop) * weakness;
                    if gap_to_own > 0 && best.is_none_or(|(most, _)| score > most) {
                        best = Some((score, Probe { stop, variant }));
                    }
                }
            }
            tried.extend(best.map(|(_, probe)| probe));
        }
        tried.split_off(already)
    }
}

/// The farthest stop that may hold.
enum Edge {
    /// `None` where that is nominal itself.
    At(Option<usize>),
    /// This probe will tell more.
    Unknown(Probe),
}
