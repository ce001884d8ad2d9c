//! How each cause of failure differs between the two agents.
//!
//! The search seeks the scenarios that either agent fails, so it favours neither. Each cause is
//! then judged by the pairs that lie in it.

use super::SIGNIFICANCE;
use crate::engine::Played;
use crate::findings::{Causes, quoted};
use falter_causes::{Attribution, Cause};
use falter_core::text::{counted, grouped};
use falter_core::{Episode, Result, Space};
use falter_report::Table;
use falter_store::Reader;
use falter_triage::Verdicts;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// A share of a cause's failures that is too small to speak of.
const NEGLIGIBLE: f64 = 0.1;

/// The order is that in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Change {
    New,
    Wider,
    Same,
    Narrower,
    Gone,
}

impl Change {
    fn of(&Verdicts { regressions, fixes, shared, .. }: &Verdicts) -> Self {
        let negligible = NEGLIGIBLE * (regressions + fixes + shared) as f64;
        let differs = falter_stats::mcnemar(regressions, fixes) < SIGNIFICANCE
            && regressions.abs_diff(fixes) as f64 > negligible;
        let is_one_agents = (regressions.min(fixes) + shared) as f64 <= negligible;
        match (differs, regressions > fixes, is_one_agents) {
            (false, ..) => Self::Same,
            (true, true, true) => Self::New,
            (true, true, false) => Self::Wider,
            (true, false, true) => Self::Gone,
            (true, false, false) => Self::Narrower,
        }
    }
}

/// Its rate is that at which either agent fails. Its example is the new agent's.
#[derive(Clone, Serialize, Deserialize)]
pub struct ComparedCause {
    #[serde(flatten)]
    pub cause: Cause,
    pub change: Change,
    /// The scenarios in it and in no other cause, and how many of them each agent failed.
    pub pairs: u64,
    pub new_failures: u64,
    pub old_failures: u64,
}

impl ComparedCause {
    fn evidence(&self) -> String {
        format!(
            "Of {} there, the new agent failed {} and the old one {}.",
            counted(self.pairs, "scenario"),
            grouped(self.new_failures),
            grouped(self.old_failures)
        )
    }

    pub fn text(&self, run: &Path) -> String {
        let Cause { text, example, .. } = &self.cause;
        let mut lines = vec![
            format!("{:>10}: {}", self.change.to_string(), text.replace(char::is_control, " ")),
            format!("{:12}{}", "", self.evidence()),
        ];
        lines.extend(example.map(|index| {
            format!("{:12}Simplest example: falter replay {} --episode {index}", "", quoted(run))
        }));
        lines.join("\n") + "\n"
    }
}

/// Gives the causes, worst change first, and notes the cause of each of the new agent's failures.
pub fn judge(causes: &[Cause], played: &mut Played, space: &Space) -> Result<Vec<ComparedCause>> {
    let regions = causes.iter().map(|cause| cause.region(space)).collect::<Result<Vec<_>>>()?;
    let mut attribution = Attribution::new(causes, space)?;
    let mut counts = vec![Verdicts::default(); causes.len()];
    let mut notes = Vec::new();
    let mut of_new_agent: Option<Episode> = None;
    Reader::open(&played.totals.out)?.for_each(false, |record| {
        let episode = record.into_episode(space)?;
        if episode.trial.agent == 0 {
            notes.extend(attribution.add(&episode).map(|id| (episode.index, id)));
            of_new_agent = Some(episode);
            return Ok(());
        }
        let Some(new) = of_new_agent.take() else { return Ok(()) };
        let mut met = (0..regions.len())
            .filter(|&place| regions[place].holds(space, &new.trial.scenario, &new.rollout.start));
        if let (Some(place), None) = (met.next(), met.next())
            && new.rollout.verdict.is_judged()
            && episode.rollout.verdict.is_judged()
        {
            counts[place].add(new.rollout.failed(), episode.rollout.failed());
        }
        Ok(())
    })?;
    played.store.add_notes(Causes::NOTE, notes)?;
    let compared = |(cause, count): (Cause, &Verdicts)| ComparedCause {
        cause,
        change: Change::of(count),
        pairs: count.pairs,
        new_failures: count.regressions + count.shared,
        old_failures: count.fixes + count.shared,
    };
    let mut all: Vec<_> = attribution.finish().0.into_iter().zip(&counts).map(compared).collect();
    all.sort_by_key(|one| one.change);
    Ok(all)
}

pub fn table(causes: &[ComparedCause]) -> Table {
    let row = |one: &ComparedCause| {
        let counts = [one.pairs, one.new_failures, one.old_failures].map(grouped);
        [one.change.to_string(), one.cause.text.clone()].into_iter().chain(counts).collect()
    };
    let columns = ["Change", "Fails when", "Scenarios", "New agent failed", "Old agent failed"];
    Table::new(&columns, causes.iter().map(row))
}
