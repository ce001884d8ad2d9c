//! Scenario spaces: what may vary between episodes.

mod columns;
mod declaration;
mod disturbed;
mod encoding;
mod field;
mod json;
mod range;
mod variation;

pub use columns::{Column, Form};
pub use declaration::Via;
pub use encoding::{Features, Unit};
pub use field::{Curve, Domain, Field, Role};
pub use range::{Distribution, Range};

use crate::{Expression, Purpose, Result, Rng, Trial, episode_seed, refuse};
use std::sync::Arc;

/// A point of a [`Space`]. Each field fills a run of slots: a number or a choice's index takes
/// one, a vector one for each part, and a subset a 0 or 1 for each possible member.
#[derive(Clone, Debug, PartialEq)]
pub struct Scenario(pub Vec<f64>);

impl Scenario {
    /// A hash of the values that is the same on every platform.
    pub fn fingerprint(&self) -> u64 {
        self.0.iter().fold(0, |hash: u64, value| {
            let mixed = (hash ^ (value + 0.0).to_bits()).wrapping_add(0x9e37_79b9_7f4a_7c15);
            let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            mixed ^ (mixed >> 29)
        })
    }
}

type Test = dyn Fn(&Space, &Scenario) -> Result<bool> + Send + Sync;

#[derive(Clone)]
struct Constraint {
    description: String,
    test: Arc<Test>,
}

/// How many draws may break a constraint before the space counts as empty.
const MAX_DRAWS: usize = 20_000;

#[derive(Clone, Default)]
pub struct Space {
    fields: Vec<Field>,
    constraints: Vec<Constraint>,
    features: Option<Features>,
    is_plainly_encoded: bool,
    /// Whether the seed is a field only because nothing else was declared.
    has_implied_seed: bool,
}

impl Space {
    pub fn new(fields: impl IntoIterator<Item = (impl Into<String>, Domain)>) -> Self {
        let mut space = Self::default();
        for (name, domain) in fields {
            space.push(name.into(), domain, Via::default());
        }
        space
    }

    /// The space of an environment that declares none: the seed given to `reset`.
    pub fn of_seeds() -> Self {
        Self { has_implied_seed: true, ..Self::new([("seed", Domain::Seed)]) }
    }

    fn push(&mut self, name: String, domain: Domain, via: Via) {
        self.append(Field { name, domain, via, slots: 0..0, role: Role::Own, curve: None });
    }

    /// Gives the field the next free slots.
    fn append(&mut self, field: Field) {
        let first = self.slots();
        self.fields.push(Field { slots: first..first + field.domain.slots(), ..field });
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn field_names(&self) -> Vec<&str> {
        self.fields.iter().map(|field| field.name.as_str()).collect()
    }

    pub fn slots(&self) -> usize {
        self.fields.last().map_or(0, |field| field.slots.end)
    }

    /// The slot that holds the reset seed, where the scenario has one.
    pub fn seed_slot(&self) -> Option<usize> {
        self.fields.iter().find(|field| field.domain == Domain::Seed).map(|field| field.slots.start)
    }

    /// Whether scenarios differ in their seed alone. Disturbances that are held fixed do not count.
    pub fn is_only_a_seed(&self) -> bool {
        let is_held = |field: &Field| field.role != Role::Own && field.is_fixed();
        self.seed_slot().is_some()
            && self.fields.iter().all(|field| field.domain == Domain::Seed || is_held(field))
    }

    /// The scenario's own seed, or else the one given.
    pub fn seed_or(&self, scenario: &Scenario, seed: u64) -> u64 {
        self.seed_slot().map_or(seed, |slot| scenario.0[slot] as u64)
    }

    /// The trial of that number in a run, with the episode seed that the two fix.
    pub fn trial(&self, scenario: Scenario, run_seed: u64, number: u64, purpose: Purpose) -> Trial {
        let seed = self.seed_or(&scenario, episode_seed(run_seed, number));
        Trial::new(scenario, seed, purpose)
    }

    pub fn constrain(
        &mut self,
        description: &str,
        test: impl Fn(&Space, &Scenario) -> Result<bool> + Send + Sync + 'static,
    ) {
        self.constraints.push(Constraint { description: description.into(), test: Arc::new(test) });
    }

    /// Adds a constraint written as a formula over the fields.
    pub fn constrain_by_formula(&mut self, source: &str) -> Result<()> {
        let formula = Expression::new(source, &self.field_names())?;
        self.constrain(source, move |space, scenario| formula.holds(&space.to_json(scenario)));
        Ok(())
    }

    pub fn has_constraints(&self) -> bool {
        !self.constraints.is_empty()
    }

    /// The first constraint that the scenario breaks.
    pub fn broken_constraint(&self, scenario: &Scenario) -> Result<Option<&str>> {
        for constraint in &self.constraints {
            if !(constraint.test)(self, scenario)? {
                return Ok(Some(&constraint.description));
            }
        }
        Ok(None)
    }

    pub fn allows(&self, scenario: &Scenario) -> Result<bool> {
        Ok(self.broken_constraint(scenario)?.is_none())
    }

    /// Draws each field from its distribution, and all of them again until the constraints hold.
    pub fn sample(&self, rng: &mut Rng) -> Result<Scenario> {
        let mut scenario = Scenario(vec![0.0; self.slots()]);
        let mut broken = None;
        for _ in 0..MAX_DRAWS {
            for field in &self.fields {
                field.domain.sample(&mut scenario.0[field.slots.clone()], rng);
            }
            broken = self.broken_constraint(&scenario)?;
            if broken.is_none() {
                return Ok(scenario);
            }
        }
        refuse!(
            "none of {MAX_DRAWS} random scenarios met the constraints; the last broke `{}`. \
             Loosen them, or narrow the fields",
            broken.unwrap_or_default()
        )
    }

    /// Each field at its nominal value.
    pub fn nominal(&self) -> Scenario {
        Scenario(self.fields.iter().flat_map(|field| field.domain.nominal()).collect())
    }

    /// The mean distance over the fields, from 0 to 1.
    pub fn distance(&self, a: &Scenario, b: &Scenario) -> f64 {
        let apart = |field: &Field| field.domain.distance(field.of(a), field.of(b));
        self.fields.iter().map(apart).sum::<f64>() / self.fields.len() as f64
    }
}
