//! Reduces a failure to the simplest scenario that fails in the same way.
//!
//! The reduction is a plain function of the answers so far. It is run again from the start for each
//! new question, so many failures can be shrunk side by side, in one batch.

use falter_core::space::{Domain, Field, Range};
use falter_core::text::rounded;
use falter_core::{Result, Scenario, Space};
use std::collections::HashMap;

/// Numbers are moved on a grid of a power of ten, with at least this many steps in their range.
const STEPS_IN_RANGE: f64 = 100.0;
const MAX_PASSES: usize = 4;

/// Lower is simpler: a subset's members, and then the distance from the nominal scenario.
pub fn complexity(space: &Space, scenario: &Scenario) -> f64 {
    let simplest = space.clone().with_shortest_windows().nominal();
    let subsets =
        space.fields().iter().filter(|field| matches!(field.domain, Domain::Subset { .. }));
    subsets.flat_map(|field| field.of(scenario)).sum::<f64>() + space.distance(scenario, &simplest)
}

pub struct Shrinker {
    start: Scenario,
    /// Whether each scenario that was tried fails in the same way, by its fingerprint.
    answers: HashMap<u64, bool>,
}

/// The scenario that has no answer yet.
type Question = Scenario;

struct Reduction<'a> {
    answers: &'a HashMap<u64, bool>,
    best: Scenario,
}

impl Shrinker {
    pub fn new(start: Scenario) -> Self {
        Self { start, answers: HashMap::new() }
    }

    /// The next valid scenario to run, or `None` when it is done.
    pub fn question(&mut self, space: &Space) -> Result<Option<Scenario>> {
        let space = &space.clone().with_shortest_windows();
        loop {
            let mut reduction = Reduction { answers: &self.answers, best: self.start.clone() };
            match reduction.run(space).err() {
                Some(question) if !space.allows(&question)? => self.answer(&question, false),
                question => return Ok(question),
            }
        }
    }

    pub fn answer(&mut self, question: &Scenario, fails_alike: bool) {
        self.answers.insert(question.fingerprint(), fails_alike);
    }
}

impl Reduction<'_> {
    /// Takes the changed scenario as the best so far if it fails alike. The last one taken is the result.
    fn attempt(&mut self, change: impl FnOnce(&mut [f64])) -> Result<bool, Question> {
        let mut changed = self.best.clone();
        change(&mut changed.0);
        match self.answers.get(&changed.fingerprint()) {
            _ if changed == self.best => Ok(true),
            Some(true) => {
                self.best = changed;
                Ok(true)
            }
            Some(false) => Ok(false),
            None => Err(changed),
        }
    }

    fn run(&mut self, space: &Space) -> Result<(), Question> {
        let (nominal, fields) = (space.nominal(), space.fields());
        let numbers =
            || fields.iter().flat_map(|field| field.slots.clone().zip(field.domain.ranges()));
        for _ in 0..MAX_PASSES {
            let before = self.best.clone();
            for field in fields {
                if let Domain::Subset { sizes, .. } = &field.domain {
                    self.drop_members(field, sizes.low as usize)?;
                }
            }
            for field in fields {
                if matches!(
                    field.domain,
                    Domain::Number(_) | Domain::Vector(_) | Domain::Choice { .. }
                ) {
                    for slot in field.slots.clone() {
                        self.attempt(|slots| slots[slot] = nominal.0[slot])?;
                    }
                }
            }
            numbers().try_for_each(|(slot, range)| self.move_towards_nominal(slot, range))?;
            if self.best == before {
                break;
            }
        }
        Ok(())
    }

    /// Delta debugging (Zeller and Hildebrandt, 2002): all members, then halves, down to single ones.
    fn drop_members(&mut self, field: &Field, fewest: usize) -> Result<(), Question> {
        let members = |best: &Scenario| -> Vec<usize> {
            field.slots.clone().filter(|&slot| best.0[slot] == 1.0).collect()
        };
        let mut size = members(&self.best).len();
        while size > 0 {
            for group in members(&self.best).chunks(size) {
                if members(&self.best).len() >= fewest + group.len() {
                    self.attempt(|slots| group.iter().for_each(|&slot| slots[slot] = 0.0))?;
                }
            }
            size = if size == 1 { 0 } else { size.div_ceil(2).min(members(&self.best).len()) };
        }
        Ok(())
    }

    /// Bisects for the value on the grid that is nearest to the nominal one. If none fails alike, it
    /// only drops decimals.
    fn move_towards_nominal(&mut self, slot: usize, range: &Range) -> Result<(), Question> {
        let span = range.high - range.low;
        let set = |value: f64, own: &mut Self| match range.contains(value)
            && range.snap(value) == value
        {
            true => own.attempt(|slots| slots[slot] = value),
            false => Ok(false),
        };
        let (start, scale) = (
            self.best.0[slot],
            if range.is_logarithmic() { range.nominal.min(self.best.0[slot]) * 10.0 } else { span },
        );
        if start == range.nominal {
            return Ok(());
        }
        let finest = if range.integer { 0 } else { range.decimals.map_or(300, i32::from) };
        let decimals =
            (libm::log10(STEPS_IN_RANGE / scale) - 1e-9).ceil().min(finest.into()) as i32;
        // On a circle, the nominal value may be nearer the other way round.
        let turns = if range.wraps { ((start - range.nominal) / span).round() } else { 0.0 };
        let (mut passing, mut failing) = (range.nominal + turns * span, start);
        loop {
            let middle = rounded(0.5 * (passing + failing), decimals);
            if (middle - passing) * (failing - middle) <= 0.0 {
                break;
            }
            let wrapped = if range.contains(middle) {
                middle
            } else {
                rounded(middle - turns * span, decimals)
            };
            *(if set(wrapped, self)? { &mut failing } else { &mut passing }) = middle;
        }
        let (value, outwards) = (self.best.0[slot], (failing - passing).signum());
        for decimals in decimals..decimals + 6 {
            let step = 0.5 * libm::pow(10.0, (-decimals).into());
            if rounded(value, decimals) == value
                || set(rounded(value + outwards * step, decimals), self)?
            {
                break;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use falter_core::{Rng, Stream};

    #[test]
    fn it_finds_the_known_simplest_failure_from_any_start() {
        let space = Space::new([
            ("wind", Domain::Number(Range::real(0.0, 20.0, 0.0))),
            (
                "idle",
                Domain::Vector(vec![Range::real(-1.0, 1.0, 0.25), Range::integer(0.0, 900.0, 7.0)]),
            ),
            ("angle", Domain::Number(Range::angle(0.0, 1.0, 0.0))),
            ("cars", Domain::subset_of_indices(12, 12)),
        ]);
        let fails = |one: &Scenario| {
            one.0[0] > 12.345 && (0.6..0.873).contains(&one.0[3]) && one.0[6] + one.0[13] == 2.0
        };
        let mut expected = vec![12.4, 0.25, 7.0, 0.87];
        expected.extend((0..12).map(|car| f64::from(car == 2 || car == 9)));
        let mut rng = Rng::new(0, Stream::Checks, 0);
        for start in
            std::iter::repeat_with(|| space.sample(&mut rng).unwrap()).filter(fails).take(200)
        {
            let (mut shrinker, mut best, mut trials) = (Shrinker::new(start.clone()), start, 0);
            while let Some(question) = shrinker.question(&space).unwrap() {
                shrinker.answer(&question, fails(&question));
                (best, trials) = (if fails(&question) { question } else { best }, trials + 1);
            }
            assert_eq!(best.0, expected);
            assert!(trials < 100);
        }
    }
}
