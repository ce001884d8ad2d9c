//! Drawing scenarios from the space's distribution, given that they lie in a region.

use crate::{Bound, Quantity, Region, Test};
use falter_core::space::{Distribution, Domain, Field, Range};
use falter_core::{Result, Rng, Scenario, Space};

/// How many whole scenarios may be refused before a region counts as empty.
const SCENARIO_DRAWS: usize = 4000;
/// How many values of one field may miss its conditions before one is put there directly.
const FIELD_DRAWS: usize = 2000;

impl Region {
    /// A scenario from the space's distribution that meets the conditions and the space's
    /// constraints, or `None` if none was found.
    ///
    /// Conditions on the first observation are left to the caller, who has to reset the
    /// environment to test them. Where a field's distribution gives its conditions less than
    /// about one draw in 2,000, the field is drawn evenly within them.
    pub fn draw(&self, space: &Space, rng: &mut Rng) -> Result<Option<Scenario>> {
        self.draw_where(space, rng, |_| true)
    }

    /// The same, among the scenarios that `is_wanted`, such as those outside other causes.
    pub fn draw_where(
        &self,
        space: &Space,
        rng: &mut Rng,
        mut is_wanted: impl FnMut(&Scenario) -> bool,
    ) -> Result<Option<Scenario>> {
        let mut scenario = Scenario(vec![0.0; space.slots()]);
        for _ in 0..SCENARIO_DRAWS {
            for field in space.fields() {
                field.domain.sample(&mut scenario.0[field.slots.clone()], rng);
            }
            let mut is_possible = true;
            for bound in &self.bounds {
                is_possible &= self.meet(bound, space, &mut scenario, rng);
            }
            if !is_possible {
                return Ok(None);
            }
            let is_met = |bound: &Bound| {
                matches!(bound.quantity, Quantity::Observed(_))
                    || bound.test.accepts(bound.quantity.value(space, &scenario, &[]))
            };
            if self.bounds.iter().all(is_met) && is_wanted(&scenario) && space.allows(&scenario)? {
                return Ok(Some(scenario));
            }
        }
        Ok(None)
    }

    /// Draws the bound's field again until it meets the bound. False if no value of it can.
    fn meet(&self, bound: &Bound, space: &Space, scenario: &mut Scenario, rng: &mut Rng) -> bool {
        let Some(field) = bound.quantity.field(space) else { return true };
        match (bound.quantity, &bound.test, bound.quantity.range(space)) {
            (Quantity::Number(slot), test, Some(range)) => {
                draw_number(range, test, rng).map(|value| scenario.0[slot] = value).is_some()
            }
            (Quantity::Choice(slot), Test::OneOf(options), _) if !options.is_empty() => {
                scenario.0[slot] = draw_option(&field.domain, options, rng) as f64;
                true
            }
            (Quantity::Member(_) | Quantity::Size(_), ..) => {
                self.draw_subset(field, space, scenario, rng)
            }
            _ => false,
        }
    }

    /// A subset's members are not independent, so all its bounds are met at once.
    fn draw_subset(
        &self,
        field: &Field,
        space: &Space,
        scenario: &mut Scenario,
        rng: &mut Rng,
    ) -> bool {
        let is_own = |bound: &&Bound| bound.quantity.field(space) == Some(field);
        let bounds: Vec<&Bound> = self.bounds.iter().filter(is_own).collect();
        let sizes = Quantity::Size(field.slots.start);
        for draw in 0..2 * FIELD_DRAWS {
            let size = sizes.value(space, scenario, &[]);
            let is_met =
                |bound: &&Bound| bound.test.accepts(bound.quantity.value(space, scenario, &[]));
            if bounds.iter().all(is_met) && sizes.range(space).is_some_and(|own| own.contains(size))
            {
                return true;
            }
            field.domain.sample(&mut scenario.0[field.slots.clone()], rng);
            for bound in bounds.iter().filter(|_| draw >= FIELD_DRAWS) {
                if let Quantity::Member(slot) = bound.quantity {
                    scenario.0[slot] = f64::from(bound.test.accepts(1.0));
                }
            }
        }
        false
    }
}

fn draw_number(range: &Range, test: &Test, rng: &mut Rng) -> Option<f64> {
    let &Test::Within { low, high, .. } = test else { return None };
    let is_even = matches!(range.distribution, Distribution::Uniform | Distribution::LogUniform);
    if !is_even || range.integer || range.decimals.is_some() {
        let found = (0..FIELD_DRAWS).map(|_| range.sample(rng)).find(|&value| test.accepts(value));
        if found.is_some() {
            return found;
        }
    }
    let from = range.position(low.clamp(range.low, range.high));
    let to = range.position(high.clamp(range.low, range.high)) + f64::from(low > high);
    let evenly = |_| {
        let position = rng.between(from, to);
        range.at(if position > 1.0 { position - 1.0 } else { position })
    };
    (0..FIELD_DRAWS).map(evenly).chain([range.snap(low)]).find(|&value| test.accepts(value))
}

fn draw_option(domain: &Domain, options: &[usize], rng: &mut Rng) -> usize {
    match domain {
        Domain::Choice { weights, .. } if options.iter().any(|&option| weights[option] > 0.0) => {
            options[rng.weighted(&Rng::totals(options.iter().map(|&option| weights[option])))]
        }
        _ => *rng.pick(options),
    }
}
