//! What a run found, for programs and for people.

use crate::coverage::Measured;
use crate::folder::quoted;
use crate::triage::compare::Comparison;
use crate::triage::risk::Risk;
use crate::triage::shrink::Shrinking;
use falter_core::text::{counted, grouped};
use falter_core::{Rate, Result, Warning};
use falter_store::{Reader, ScenarioRate, Tally};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

/// How many entries a list has in JSON, and on the terminal.
const LISTED: usize = 20;
const PRINTED: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub episodes: u64,
    pub failures: u64,
    pub kinds: u64,
    pub errors: u64,
    pub unjudged: u64,
    /// Episodes spent on set-up checks.
    pub checks: u64,
    /// Resets spent on screening seeds. They are not episodes.
    pub screened: u64,
    pub steps: u64,
    pub seconds: f64,
    pub mean_return: Option<f64>,
    pub lowest_return: Option<f64>,
    /// Only where every scenario was drawn at random.
    pub failure_rate: Option<Rate>,
    pub outcomes: Vec<Count>,
    pub commonest_kinds: Vec<Count>,
    /// With repeats, the scenarios that fail most often.
    pub riskiest_scenarios: Vec<ScenarioRate>,
    pub first_error: Option<String>,
    #[serde(flatten)]
    pub coverage: Option<Measured>,
    #[serde(flatten)]
    pub risk: Option<Risk>,
    #[serde(flatten)]
    pub comparison: Option<Comparison>,
    #[serde(flatten)]
    pub shrinking: Option<Shrinking>,
    #[serde(serialize_with = "lossily")]
    pub out: PathBuf,
    pub report: Option<String>,
    pub warnings: Vec<Warning>,
}

#[derive(Serialize, Deserialize)]
pub struct Count {
    pub name: String,
    pub failures: u64,
}

impl Summary {
    pub(crate) fn new(tally: &Tally, out: PathBuf, screened: u64, warnings: Vec<Warning>) -> Self {
        let listed = |counts| {
            Tally::ranked(counts)
                .into_iter()
                .take(LISTED)
                .map(|(name, failures)| Count { name: name.into(), failures })
                .collect()
        };
        Self {
            episodes: tally.episodes,
            failures: tally.failures,
            kinds: tally.kinds.len() as u64,
            errors: tally.errors,
            unjudged: tally.unjudged,
            checks: tally.checks,
            screened,
            steps: tally.steps,
            seconds: 0.0,
            mean_return: tally.mean_return(),
            lowest_return: tally.lowest.map(|(_, lowest)| lowest),
            failure_rate: tally.failure_rate(),
            outcomes: listed(&tally.outcomes),
            commonest_kinds: listed(&tally.kinds),
            riskiest_scenarios: Vec::new(),
            first_error: tally.first_error.as_ref().map(|(_, message)| message.clone()),
            coverage: None,
            risk: None,
            comparison: None,
            shrinking: None,
            out,
            report: None,
            warnings,
        }
    }

    pub(crate) fn of_finished(run: &Reader) -> Result<Option<Self>> {
        let stored: Option<Self> = run.fact("summary")?;
        Ok(stored.map(|stored| Self { out: run.folder().into(), ..stored }))
    }

    /// The summary that a run ended with, or else that of its episodes so far.
    pub fn of_stored(run: &Reader) -> Result<Self> {
        if let Some(summary) = Self::of_finished(run)? {
            return Ok(summary);
        }
        let mut tally = Tally::default();
        run.for_each(false, |record| {
            tally.add(record.purpose, &record.rollout);
            Ok(())
        })?;
        Ok(Self::new(&tally, run.folder().into(), 0, run.fact("warnings")?))
    }

    /// What was run and found, with no advice on commands.
    pub fn findings(&self) -> String {
        if let Some(shrinking) = &self.shrinking {
            return shrinking.text(self.kinds);
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = self
            .write_effort(&mut text)
            .and(self.write_findings(&mut text))
            .and(self.write_errors(&mut text));
        text.extend(self.coverage.as_ref().map(|measured| format!("\n{}", measured.text())));
        text
    }

    pub(crate) fn add_probabilities(&mut self, repeats: usize) -> Result<()> {
        if repeats == 1 {
            return Ok(());
        }
        let (riskiest, share) = (&mut self.riskiest_scenarios, |row: &ScenarioRate| {
            row.rate.map(|rate| rate.probability)
        });
        Reader::open(&self.out)?.for_each_scenario(|row| {
            if row.failures > 0 {
                riskiest.insert(riskiest.partition_point(|other| share(other) >= share(&row)), row);
                riskiest.truncate(LISTED);
            }
            Ok(())
        })
    }

    fn write_effort(&self, f: &mut String) -> fmt::Result {
        write!(
            f,
            "Ran {} ({}) in {:.1} s",
            counted(self.episodes, "episode"),
            counted(self.steps, "step"),
            self.seconds
        )?;
        if self.screened > 0 {
            write!(f, ", and screened {}", counted(self.screened, "seed"))?;
        }
        writeln!(f, ".")
    }

    fn write_errors(&self, f: &mut String) -> fmt::Result {
        if let Some(error) = &self.first_error {
            let errors = counted(self.errors, "episode");
            writeln!(
                f,
                "\n{errors} ended in an error, which is neither a pass nor a failure. The first:\n{}",
                error.trim_end()
            )?;
        }
        Ok(())
    }

    fn write_findings(&self, f: &mut String) -> fmt::Result {
        if let Some(risk) = &self.risk {
            return writeln!(f, "{}.\n{}", risk.headline(), risk.details());
        }
        if let Some(comparison) = &self.comparison {
            return writeln!(f, "{}.\n{}", comparison.headline(), comparison.details().join("\n"));
        }
        if let (0, 1.., Some(mean), Some(lowest)) =
            (self.failures, self.unjudged, self.mean_return, self.lowest_return)
        {
            writeln!(f, "The mean return is {mean:.2}, and the lowest {lowest:.2}.")?;
            return writeln!(
                f,
                "Nothing says what a failure is. Declare that under [failure] in falter.toml; `falter init` writes one."
            );
        }
        if self.failures == 0 {
            writeln!(f, "Found no failures.")?;
        } else {
            let outcomes: Vec<_> = self
                .outcomes
                .iter()
                .take(PRINTED)
                .map(|count| format!("{} {}", count.name, grouped(count.failures)))
                .collect();
            writeln!(
                f,
                "Found {} of {} ({}).",
                counted(self.failures, "failure"),
                counted(self.kinds, "kind"),
                outcomes.join(", ")
            )?;
        }
        if let Some(rate) = self.failure_rate {
            writeln!(f, "Random scenarios fail at {rate}.")?;
        }
        if self.coverage.is_some() {
            return Ok(());
        }
        for (rank, kind) in self.commonest_kinds.iter().take(PRINTED).enumerate() {
            let heading = if rank == 0 { "\nCommonest kinds:\n" } else { "" };
            writeln!(
                f,
                "{heading}{:>8}  {}",
                grouped(kind.failures),
                kind.name.replace(char::is_control, " ")
            )?;
        }
        for (rank, row) in self.riskiest_scenarios.iter().take(PRINTED).enumerate() {
            let heading = if rank == 0 {
                "\nScenarios that fail most often (`export --by-scenario` has them all):\n"
            } else {
                ""
            };
            writeln!(f, "{heading}{:>8} of {}  {}", row.failures, row.runs, row.scenario)?;
        }
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.findings())?;
        let out = quoted(&self.out);
        match &self.report {
            Some(report) => writeln!(f, "\nOpen the report:    {report}")?,
            None => writeln!(f, "\nWrite the report:   falter report {out}")?,
        }
        if self.shrinking.is_some() {
            writeln!(f, "Save a suite:       falter suite {out} --out suite.toml")?;
        } else if self.failures > 0 && self.report.is_none() && self.coverage.is_none() {
            writeln!(f, "Find the causes:    falter explain {out}")?;
        }
        match self.failures {
            0 => write!(f, "List the episodes:  falter export {out}"),
            _ => write!(f, "List the failures:  falter export {out} --failures"),
        }
    }
}

fn lossily<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
