//! `compare DIR`: marks each of a run's failures as avoidable, where another agent passes it.

use crate::engine::{Engine, StoredSpec};
use crate::findings::{Answer, quoted};
use crate::session::Context;
use crate::spec::{Budget, Machine, Test};
use falter_core::text::{counted, grouped};
use falter_core::{Result, Verdict};
use falter_store::{AVOIDABLE, Reader, Record, Writer};
use serde_json::json;
use std::collections::HashSet;
use std::path::Path;

const BUDGET: u64 = 10_000;

/// `test` has the other agent.
pub fn mark(
    folder: &Path,
    stored: &StoredSpec,
    test: &Test,
    machine: &Machine,
    budget: &Budget,
    context: &Context,
) -> Result<Answer> {
    let reservation = Writer::reserve(folder)?;
    let mut engine = Engine::start(test, machine, context)?;
    engine.is_test_of(stored)?;
    let (chosen, failures) =
        choose(&Reader::open(folder)?, budget.budget.unwrap_or(BUDGET) as usize)?;
    let trial = |record: &Record| Ok(record.clone().into_episode(&engine.setup.space)?.trial);
    let trials = chosen.iter().map(trial).collect::<Result<_>>()?;

    let mut marks = Vec::new();
    let mut passed = 0;
    for (record, episode) in chosen.iter().zip(engine.play_all(trials)?) {
        let passes = episode.rollout.verdict == Verdict::Pass;
        if passes || episode.rollout.failed() {
            // A failure stays avoidable once any agent has passed it.
            marks.push((record.index, passes || record.avoidable() == Some(true)));
            passed += u64::from(passes);
        }
    }
    reservation.open()?.add_notes(AVOIDABLE, marks)?;

    let tried = chosen.len() as u64;
    let mut text = format!(
        "{} passes {} of {}",
        test.agent.name()?,
        grouped(passed),
        counted(tried, "failure")
    );
    text += if passed > 0 { ", so those are avoidable." } else { "." };
    if failures > tried {
        text += &format!(" The budget left out {} more.", grouped(failures - tried));
    }
    let data =
        json!({"episodes": tried, "avoidable": passed, "out": stored.path.to_string_lossy()});
    Ok(Answer::new(
        data,
        text + "\n",
        &format!("See which:  falter report {}", quoted(&stored.path)),
    ))
}

/// At most `budget` of the run's failures, and how many it has. The first of each kind goes before the rest.
fn choose(run: &Reader, budget: usize) -> Result<(Vec<Record>, u64)> {
    let mut kinds = HashSet::new();
    let mut firsts = Vec::new();
    let mut others = Vec::new();
    let mut failures = 0;
    run.for_each(true, |mut record| {
        if record.agent == 0 {
            failures += 1;
            record.rollout.trajectory = None;
            let list =
                if kinds.insert(record.rollout.kind.clone()) { &mut firsts } else { &mut others };
            list.extend((list.len() < budget).then_some(record));
        }
        Ok(())
    })?;
    Ok((firsts.into_iter().chain(others).take(budget).collect(), failures))
}
