//! Before the budget is spent: does a scenario change the episode, and does it repeat?

use falter_core::space::{Domain, Role};
use falter_core::{
    Purpose, Result, Rng, Rollout, Runner, Scenario, Space, Stream, Trial, Verdict, Warning,
};

/// The first scenario, the second, and the first again on the used instance and on a new one.
const BASIC: u64 = 4;
/// The least budget that has room for them.
pub const LEAST_BUDGET: u64 = BASIC + 1;
/// Fields are tried one by one where that takes no more than one episode in this many.
const FIELD_SHARE: u64 = 25;
const DRAWS: usize = 32;

pub struct Checks {
    /// Each trial, and whether it gets a new instance of the environment.
    trials: Vec<(Trial, bool)>,
    /// The field that each trial after the basic ones changes.
    fields: Vec<String>,
    only_seeds: bool,
    has_own_fields: bool,
}

impl Checks {
    /// Uses the user's own scenarios where some are given. `None` if `budget` has no room.
    pub fn plan(space: &Space, given: &[Trial], seed: u64, budget: u64) -> Result<Option<Self>> {
        if budget < LEAST_BUDGET {
            return Ok(None);
        }
        let mut rng = Rng::new(seed, Stream::Checks, 0);
        let pool: Vec<Scenario> = match given {
            [] => (0..DRAWS).map(|_| space.sample(&mut rng)).collect::<Result<_>>()?,
            given => given.iter().take(DRAWS).map(|trial| trial.scenario.clone()).collect(),
        };
        let first = &pool[0];
        let episode_seed = given.first().map_or(rng.bits() >> 33, |trial| trial.seed);
        let only_seeds = space.is_only_a_seed();
        // The furthest valid scenario that takes these slots from another. The seed stays.
        let varied = |slots: std::ops::Range<usize>| -> Result<Option<Scenario>> {
            let mut furthest: Option<Scenario> = None;
            for other in &pool {
                let mut changed = first.clone();
                slots
                    .clone()
                    .filter(|&slot| only_seeds || Some(slot) != space.seed_slot())
                    .for_each(|slot| changed.0[slot] = other.0[slot]);
                let to_beat = furthest.as_ref().map_or(0.0, |best| space.distance(first, best));
                if space.distance(first, &changed) > to_beat && space.allows(&changed)? {
                    furthest = Some(changed);
                }
            }
            Ok(furthest)
        };
        // These checks ask whether the user's fields arrive. falter applies the disturbances itself,
        // and varies them only where nothing else could make a second scenario differ.
        let own: Vec<_> = space.fields().iter().filter(|field| field.role == Role::Own).collect();
        let has_own_fields = only_seeds || own.iter().any(|field| field.domain != Domain::Seed);
        let own_slots = own.last().filter(|_| has_own_fields).map(|field| field.slots.end);
        let second =
            varied(0..own_slots.unwrap_or(space.slots()))?.unwrap_or_else(|| first.clone());
        let mut scenarios = vec![
            (first.clone(), true),
            (second, false),
            (first.clone(), false),
            (first.clone(), true),
        ];
        let mut fields = Vec::new();
        let count = own.len() as u64;
        if given.is_empty() && count > 1 && count * FIELD_SHARE <= budget {
            for field in own {
                if let Some(changed) = varied(field.slots.clone())? {
                    scenarios.push((changed, false));
                    fields.push(field.name.clone());
                }
            }
        }
        let trial = |(scenario, fresh): (Scenario, bool)| {
            (
                Trial::new(
                    scenario.clone(),
                    space.seed_or(&scenario, episode_seed),
                    Purpose::Check,
                ),
                fresh,
            )
        };
        Ok(Some(Self {
            trials: scenarios.into_iter().map(trial).collect(),
            fields,
            only_seeds,
            has_own_fields,
        }))
    }

    pub fn run(
        self,
        runner: &mut dyn Runner,
        warnings: &mut Vec<Warning>,
    ) -> Result<(Vec<Trial>, Vec<Rollout>)> {
        let mut rollouts = runner.run_in_turn(&self.trials[..1])?;
        if rollouts[0].verdict == Verdict::Error {
            // The other checks compare with this one, and a hang would be waited for each time.
            warnings.push(Warning::new(
                "checks-skipped",
                "the first episode ended in an error, so the set-up was not checked",
            ));
            return Ok((vec![self.trials[0].0.clone()], rollouts));
        }
        rollouts.extend(runner.run_in_turn(&self.trials[1..])?);
        let digest = |index: usize| {
            (rollouts[index].verdict != Verdict::Error).then_some(rollouts[index].digest)
        };
        let same_as_first = |index: usize| Some(digest(0)? == digest(index)?);
        let mut warn = |code, message: &str| warnings.push(Warning::new(code, message));
        if same_as_first(3) == Some(false) {
            warn(
                "not-repeatable",
                "one scenario and seed gave two different episodes, so failures may not reproduce. Draw \
                 random numbers from the generator that reset(seed=...) seeds, or use --repeats",
            );
        } else if same_as_first(2) == Some(false) {
            warn(
                "not-repeatable",
                "one scenario and seed gave one episode on a new environment and another on a used one. \
                 State outlives reset(), in the environment or the agent, so failures may not reproduce",
            );
        }
        if self.has_own_fields
            && same_as_first(1) == Some(true)
            && self.trials[1].0.scenario != self.trials[0].0.scenario
        {
            warn(
                "scenario-has-no-effect",
                match self.only_seeds {
                    true => {
                        "two seeds gave the same episode, so the search has nothing to vary. Declare a [space], or use the seed in reset()"
                    }
                    false => {
                        "two different scenarios gave the same episode, so a scenario seems not to reach the environment. \
                     Check each field's `via`; a function should set state on env.unwrapped, where reset() may overwrite it"
                    }
                },
            );
        } else {
            let idle = self
                .fields
                .iter()
                .zip(BASIC as usize..)
                .filter(|(_, index)| same_as_first(*index) == Some(true));
            for (field, _) in idle {
                warn(
                    "field-has-no-effect",
                    &format!(
                        "changing `{field}` alone left one episode as it was; check its name and its `via`"
                    ),
                );
            }
        }
        Ok((self.trials.into_iter().map(|(trial, _)| trial).collect(), rollouts))
    }
}
