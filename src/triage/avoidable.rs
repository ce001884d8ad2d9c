//! `compare DIR`: marks each of a run's failures as avoidable, where another agent passes it.

use super::Rig;
use super::compare::CompareSettings;
use crate::folder::quoted;
use crate::origin::Origin;
use crate::request::Answer;
use crate::{Host, Settings};
use falter_core::text::{counted, grouped};
use falter_core::{Result, Verdict};
use falter_store::Writer;
use serde_json::json;
use std::collections::HashSet;
use std::path::Path;

const BUDGET: u64 = 10_000;

pub fn mark(
    folder: &Path,
    flags: &Settings,
    own: &CompareSettings,
    host: &dyn Host,
) -> Result<Answer> {
    let reservation = Writer::reserve(folder)?;
    let (origin, flags) = (Origin::open(folder)?, own.other(flags)?);
    let settings =
        Settings { vecnormalize: flags.vecnormalize.clone(), ..origin.test(&flags, host)? };
    let (mut rig, budget) =
        (Rig::of_run(&origin, &settings, &flags, host)?, flags.budget.unwrap_or(BUDGET) as usize);

    // Where the budget is short, the first failure of each kind goes before the rest.
    let (mut kinds, mut chosen, mut failures) = (HashSet::new(), [Vec::new(), Vec::new()], 0);
    origin.run.for_each(true, |record| {
        if record.agent != 0 {
            return Ok(());
        }
        let list = &mut chosen[usize::from(!kinds.insert(record.rollout.kind.clone()))];
        failures += 1;
        if list.len() < budget {
            let episode = record.into_episode(&rig.inputs.space)?;
            list.push((episode.index, episode.trial));
        }
        Ok(())
    })?;
    let (indices, trials): (Vec<_>, Vec<_>) = chosen.into_iter().flatten().take(budget).unzip();
    let (mut marks, mut passed) = (origin.run.avoidable()?, 0);
    for (index, episode) in indices.iter().zip(rig.play(trials)?) {
        if episode.rollout.verdict != Verdict::Error {
            *marks.entry(*index).or_default() |= !episode.rollout.failed();
            passed += u64::from(!episode.rollout.failed());
        }
    }
    let (warnings, tried, out) =
        (rig.finish()?, indices.len() as u64, origin.folder().to_path_buf());
    drop(origin);
    reservation.open()?.set_facts(&[("avoidable", json!(marks))])?;

    let left = if failures > tried {
        format!(" The budget left out {} more.", grouped(failures - tried))
    } else {
        String::new()
    };
    let conclusion = if passed > 0 { ", so those are avoidable" } else { "" };
    let text = format!(
        "{} passes {} of {}{conclusion}.{left}\n",
        settings.agent()?,
        grouped(passed),
        counted(tried, "failure")
    );
    Ok(Answer {
        data: json!({"episodes": tried, "avoidable": passed, "out": out.to_string_lossy(), "warnings": warnings}),
        printout: format!("{text}\nSee which:  falter report {}", quoted(&out)),
        text,
        holds: true,
    })
}
