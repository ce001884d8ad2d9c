//! `shrink`: one failure of each kind, reduced to the simplest scenario of that kind.

use super::Rig;
use crate::origin::{self, Origin};
use crate::progress::Progress;
use crate::{Host, Settings, Summary, folder};
use falter_core::text::counted;
use falter_core::{Episode, Purpose, Result, Space, Trial, Warning};
use falter_store::{Tally, Writer};
use falter_triage::{Shrinker, complexity};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::HashMap;
use std::path::Path;

const TRIALS_A_KIND: u64 = 300;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shrinking {
    /// The run whose episodes each result's `parent` is an index of.
    pub source: String,
    /// The episodes spent, none of which is stored.
    pub trials: u64,
    pub simplified: u64,
    /// Kinds for which the budget ran out.
    pub unfinished: u64,
    /// The results whose source did not fail in the same way again. They are kept as they were.
    pub flaky: Vec<u64>,
}

impl Shrinking {
    pub fn text(&self, kinds: u64) -> String {
        let (kinds, trials) = (counted(kinds, "kind"), counted(self.trials, "episode"));
        format!(
            "Kept one failure of each of {kinds}, and simplified {} of them in {trials}.\n",
            self.simplified
        )
    }
}

/// The simplest stored failure of each kind, in the order that the kinds were found.
pub fn exemplars(origin: &Origin, space: &Space) -> Result<Vec<Episode>> {
    let (mut places, mut best) = (HashMap::new(), Vec::<(f64, Episode)>::new());
    origin.run.for_each(true, |record| {
        if record.agent == 0 {
            let episode = record.into_episode(space)?;
            let own = complexity(space, &episode.trial.scenario);
            let place = *places.entry(episode.rollout.kind.clone()).or_insert(best.len());
            match best.get_mut(place) {
                Some(entry) if own < entry.0 => *entry = (own, episode),
                Some(_) => {}
                None => best.push((own, episode)),
            }
        }
        Ok(())
    })?;
    Ok(best.into_iter().map(|(_, episode)| episode).collect())
}

/// Each round asks one question of every failure that is not yet done.
pub fn shrink_all(
    origin: &Origin,
    rig: &mut Rig,
    budget: Option<u64>,
) -> Result<(Vec<Episode>, Shrinking)> {
    let (space, progress) = (rig.inputs.space.clone(), Progress::new());
    let sources = exemplars(origin, &space)?;
    let (mut results, budget) =
        (sources.clone(), budget.unwrap_or(TRIALS_A_KIND * sources.len() as u64));
    let mut shrinkers: Vec<_> =
        sources.iter().map(|source| Shrinker::new(source.trial.scenario.clone())).collect();
    // The first question is whether the source fails again.
    let mut questions: Vec<_> =
        sources.iter().map(|source| source.trial.scenario.clone()).enumerate().collect();
    let mut shrinking =
        Shrinking { source: origin.folder().to_string_lossy().into(), ..Shrinking::default() };
    while !questions.is_empty() && rig.tally.episodes < budget {
        let (is_first, room) = (rig.tally.episodes == 0, (budget - rig.tally.episodes) as usize);
        let asked: Vec<_> = questions.drain(..room.min(questions.len())).collect();
        let trials = asked.iter().map(|(kind, scenario)| {
            Trial::new(scenario.clone(), sources[*kind].trial.seed, Purpose::Shrunk)
        });
        for ((kind, scenario), episode) in asked.iter().zip(rig.play(trials.collect())?) {
            let fails_alike =
                episode.rollout.failed() && episode.rollout.kind == sources[*kind].rollout.kind;
            shrinkers[*kind].answer(scenario, fails_alike);
            if fails_alike {
                results[*kind] = episode;
            } else if is_first {
                shrinking.flaky.push(*kind as u64);
                continue;
            }
            questions.extend(shrinkers[*kind].question(&space)?.map(|question| (*kind, question)));
        }
        progress.set(
            1.0 - questions.len() as f64 / sources.len() as f64,
            format!("{} left", counted(questions.len() as u64, "kind")),
        );
    }
    for (index, (result, source)) in results.iter_mut().zip(&sources).enumerate() {
        shrinking.simplified += u64::from(result.trial.scenario != source.trial.scenario);
        let trial = Trial::new(result.trial.scenario.clone(), source.trial.seed, Purpose::Shrunk);
        (result.index, result.trial) =
            (index as u64, Trial { parent: Some(source.index), ..trial });
    }
    (shrinking.trials, shrinking.unfinished) = (rig.tally.episodes, questions.len() as u64);
    // With another agent or test, a failure that does not come back is not flaky.
    let gone = if rig.is_as_stored { 0 } else { std::mem::take(&mut shrinking.flaky).len() as u64 };
    let notes = [
        ("not-reproduced", gone, "did not come back with this agent and test: kept as found"),
        (
            "flaky",
            shrinking.flaky.len() as u64,
            "did not fail in the same way again: flaky, and kept as found",
        ),
        ("budget-spent", shrinking.unfinished, "may shrink further with a larger --budget"),
    ];
    for (code, count, words) in notes.into_iter().filter(|note| note.1 > 0) {
        rig.inputs
            .warnings
            .push(Warning::new(code, format!("{} {words}", counted(count, "failure"))));
    }
    Ok((results, shrinking))
}

pub fn shrink(source: &Path, flags: &Settings, host: &dyn Host) -> Result<Summary> {
    flags.out.as_deref().map_or(Ok(()), folder::refuse_if_taken)?;
    let origin = Origin::open(source)?;
    let settings = origin.test(flags, host)?;
    let mut rig = Rig::of_run(&origin, &settings, flags, host)?;
    let (results, shrinking) = shrink_all(&origin, &mut rig, flags.budget)?;
    let (warnings, mut tally, space) = (rig.finish()?, Tally::default(), &rig.inputs.space);
    for result in &results {
        tally.add(result.trial.purpose, &result.rollout);
    }
    let out = flags.out.clone().map_or_else(|| folder::new_folder("shrunk"), Ok)?;
    let mut summary = Summary::new(&tally, out, 0, warnings.clone());
    (summary.shrinking, summary.seconds) =
        (Some(shrinking), rig.inputs.started.elapsed().as_secs_f64());
    let mut facts = origin::facts("shrink", &settings, Map::new(), &rig.testbed, space, host)?;
    // Its modules are found where the source's were.
    facts.push(("module_home", json!(origin.module_home()?)));
    facts.extend([("warnings", json!(warnings)), ("summary", json!(summary))]);
    Writer::create_with(&summary.out, &facts, |store| {
        store.add_batch(space, &results, &Value::Null)
    })?;
    Ok(summary)
}
