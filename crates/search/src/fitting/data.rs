//! Splits a history, and prepares its training part.

use super::Recipe;
use falter_core::text::counted;
use falter_core::{PastEpisode, Result, Rng, Scenario, Space, Stream, refuse};
use std::collections::{HashMap, HashSet};

const TEST_SHARE: f64 = 0.2;
/// Of what the test part leaves.
const VALIDATION_SHARE: f64 = 0.1;
/// The fewest of a class that give each part some: three to train on, and one for each other part.
const FEWEST: usize = 5;
/// How far an augmented copy moves, as a share of each range.
const NUDGE: f64 = 0.02;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub scenario: Scenario,
    pub failed: bool,
}

/// The episodes that pass the progress filter. Those of one scenario stay together, since a
/// scenario in two parts would leak from one to the other.
pub struct Dataset {
    /// The scenarios that never failed, and those that did.
    classes: [Vec<Vec<Row>>; 2],
}

pub struct Parts {
    pub train: Vec<Row>,
    pub validation: Vec<Row>,
    pub test: Vec<Row>,
}

impl Dataset {
    /// An episode with no progress passes any filter.
    pub fn new(space: &Space, history: &[PastEpisode], min_progress: f64) -> Result<Self> {
        if space.is_only_a_seed() {
            refuse!(
                "a seed says nothing of other seeds, so no surrogate can learn from one; declare a [space]"
            );
        }
        let (mut places, mut groups) = (HashMap::new(), Vec::<Vec<Row>>::new());
        for past in history
            .iter()
            .filter(|past| past.progress.is_none_or(|progress| progress >= min_progress))
        {
            let place = *places.entry(past.scenario.fingerprint()).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(Row { scenario: past.scenario.clone(), failed: past.failed });
        }
        let (failing, passing): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|rows| rows.iter().any(|row| row.failed));
        let classes = [passing, failing];
        for (failed, noun) in [(true, "failure"), (false, "passing episode")] {
            let (found, kept) =
                (classes[usize::from(failed)].len(), classes.iter().flatten().flatten().count());
            if found >= FEWEST {
                continue;
            }
            let all = history.iter().filter(|past| past.failed == failed).count();
            let in_filter =
                classes.iter().flatten().flatten().filter(|row| row.failed == failed).count();
            let mut has = format!(
                "{} in {}",
                counted(in_filter as u64, noun),
                counted(kept as u64, "episode")
            );
            if found < in_filter {
                has += &format!(
                    ", and only {} of that class",
                    counted(found as u64, "different scenario")
                );
            }
            if kept < history.len() {
                has += &format!(" from {min_progress}% of training on");
            }
            let advice = if all > in_filter {
                format!(
                    "Lower --min-progress (the whole history has {all}), or record more episodes"
                )
            } else {
                "Record more with `falter hunt` or `falter run`, and add what `falter export` prints to the history".into()
            };
            refuse!("the history has {has}, and a split needs at least {FEWEST}. {advice}");
        }
        Ok(Self { classes })
    }

    /// A stratified split.
    pub fn split(&self, seed: u64) -> Parts {
        let mut rng = Rng::new(seed, Stream::Split, 0);
        let mut parts = Parts { train: Vec::new(), validation: Vec::new(), test: Vec::new() };
        for class in &self.classes {
            let mut groups: Vec<_> = class.iter().collect();
            rng.shuffle(&mut groups);
            for (part, share) in [
                (&mut parts.test, TEST_SHARE),
                (&mut parts.validation, VALIDATION_SHARE),
                (&mut parts.train, 1.0),
            ] {
                let count = (share * groups.len() as f64).round().max(1.0) as usize;
                part.extend(groups.drain(..count).flatten().cloned());
            }
        }
        parts
    }
}

impl Parts {
    /// The training part, augmented and then resampled.
    pub fn training(&self, space: &Space, recipe: &Recipe, rng: &mut Rng) -> Result<Vec<Row>> {
        let (mut failures, mut passes): (Vec<_>, Vec<_>) =
            self.train.iter().cloned().partition(|row| row.failed);
        if recipe.augment {
            // In a coarse space a moved copy can land on a held-out scenario.
            let held_out: HashSet<_> = self
                .validation
                .iter()
                .chain(&self.test)
                .map(|row| row.scenario.fingerprint())
                .collect();
            for source in 0..failures.len() {
                let copy = nudged(space, &failures[source].scenario, rng)?;
                let copy = copy.filter(|scenario| !held_out.contains(&scenario.fingerprint()));
                failures.extend(copy.map(|scenario| Row { scenario, failed: true }));
            }
        }
        if recipe.ratio > 0.0 && recipe.undersample {
            let kept = (failures.len() as f64 / recipe.ratio).round().max(1.0) as usize;
            passes = rng.choose(&mut passes, kept).to_vec();
        } else {
            let originals = failures.len();
            for _ in originals..(recipe.ratio * passes.len() as f64).round() as usize {
                failures.push(failures[rng.below(originals)].clone());
            }
        }
        Ok([failures, passes].concat())
    }
}

/// A valid copy with each real number moved a little. A space with none gets a small mutation.
fn nudged(space: &Space, source: &Scenario, rng: &mut Rng) -> Result<Option<Scenario>> {
    for _ in 0..20 {
        let mut copy = source.clone();
        for field in space.fields() {
            for (slot, range) in
                field.slots.clone().zip(field.domain.ranges()).filter(|(_, range)| !range.integer)
            {
                copy.0[slot] = range.shift(copy.0[slot], rng.between(-NUDGE, NUDGE));
            }
        }
        if copy != *source && space.allows(&copy)? {
            return Ok(Some(copy));
        }
    }
    space.mutate(source, NUDGE, rng)
}
