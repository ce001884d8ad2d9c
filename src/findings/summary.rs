//! What a stored run found: the totals that every run has, and what its command adds.

use super::answer::{Answer, quoted};
use super::gate::{Evidence, Gate};
use crate::spec::Nominal;
use falter_core::text::{counted, grouped};
use falter_core::{Rate, Result, Warning};
use falter_store::{Reader, ScenarioRate, Tally};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::{Path, PathBuf};

/// How many entries a list has in JSON.
const LISTED: usize = 20;
/// How many it has on the terminal.
const PRINTED: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct RunSummary<T> {
    #[serde(flatten)]
    pub totals: Totals,
    #[serde(flatten)]
    pub own: T,
}

/// What one command adds to its run's totals.
pub trait RunFindings: Serialize + DeserializeOwned {
    /// What was run and found, with no advice on commands.
    fn text(&self, totals: &Totals) -> String;

    /// A line of advice on what to run next, besides writing the report and listing the episodes.
    fn next_step(&self, totals: &Totals) -> Option<String> {
        let is_unexplained = totals.failures > 0 && totals.report.is_none();
        is_unexplained
            .then(|| format!("Explain them:       falter explain {}", quoted(&totals.out)))
    }
}

/// The findings of a command that adds nothing.
#[derive(Serialize, Deserialize)]
pub struct Plain {}

impl RunFindings for Plain {
    fn text(&self, totals: &Totals) -> String {
        totals.around(&(totals.failures_text() + &totals.lists_text()))
    }
}

impl<T: RunFindings> RunSummary<T> {
    /// `None` until the run has finished.
    pub fn of_finished(run: &Reader) -> Result<Option<Self>> {
        let mut stored: Option<Self> = run.fact("summary")?;
        if let Some(stored) = &mut stored {
            stored.totals.out = run.folder().into();
        }
        Ok(stored)
    }

    /// The summary that a run ended with, or else the totals of its episodes so far.
    pub fn describe(run: &Reader) -> Result<Answer> {
        if let Some(summary) = Self::of_finished(run)? {
            return Ok(summary.answer());
        }
        let mut tally = Tally::default();
        run.for_each(false, |record| {
            tally.add(record.purpose, &record.rollout);
            Ok(())
        })?;
        let totals = Totals::new(&tally, run.folder().into(), run.fact("warnings")?);
        let mut answer = RunSummary { totals, own: Plain {} }.answer();
        // Whatever it was asked to check, it has not shown yet.
        answer.holds = false;
        answer.data["holds"] = false.into();
        Ok(answer)
    }

    pub fn answer(&self) -> Answer {
        let totals = &self.totals;
        let notices = totals.nominal.iter().flat_map(Nominal::notices);
        let mut text: String = notices.map(|notice| notice + "\n").collect();
        text += &self.own.text(totals);
        text.extend(totals.gates.iter().filter_map(Gate::complaint));
        let out = quoted(&totals.out);
        let report = match &totals.report {
            Some(report) => format!("Open the report:    {report}"),
            None => format!("Write the report:   falter report {out}"),
        };
        let listing = match totals.failures {
            0 => format!("List the episodes:  falter export {out}"),
            _ => format!("List the failures:  falter export {out} --failures"),
        };
        let advice = [Some(report), self.own.next_step(totals), Some(listing)];
        let advice = advice.into_iter().flatten().collect::<Vec<_>>().join("\n");
        let holds = totals.gates.iter().all(|gate| gate.holds);
        let mut data = json!(self);
        data["holds"] = holds.into();
        Answer { holds, ..Answer::new(data, text, &advice) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Totals {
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
    /// What the episodes with no disturbance showed, where the run has such.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nominal: Option<Nominal>,
    #[serde(default)]
    pub gates: Vec<Gate>,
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

impl Totals {
    pub fn new(tally: &Tally, out: PathBuf, warnings: Vec<Warning>) -> Self {
        let listed = |counts| {
            let commonest = Tally::ranked(counts).into_iter().take(LISTED);
            commonest.map(|(name, failures)| Count { name: name.into(), failures }).collect()
        };
        Self {
            episodes: tally.episodes,
            failures: tally.failures,
            kinds: tally.kinds.len() as u64,
            errors: tally.errors,
            unjudged: tally.unjudged,
            checks: tally.checks,
            screened: 0,
            steps: tally.steps,
            seconds: 0.0,
            mean_return: tally.mean_return(),
            lowest_return: tally.lowest.map(|(_, lowest)| lowest),
            failure_rate: tally.failure_rate(),
            outcomes: listed(&tally.outcomes),
            commonest_kinds: listed(&tally.kinds),
            riskiest_scenarios: Vec::new(),
            first_error: tally.first_error.as_ref().map(|(_, message)| message.clone()),
            nominal: None,
            gates: Vec::new(),
            out,
            report: None,
            warnings,
        }
    }

    pub fn evidence(&self) -> Evidence {
        Evidence { episodes: self.episodes, errors: self.errors, unjudged: self.unjudged }
    }

    /// The gate of `--fail-on-failure`, over every episode of the run.
    pub fn no_failure_gate(&self) -> Gate {
        let breach =
            (self.failures > 0).then(|| format!("{} failed", counted(self.failures, "episode")));
        Gate::new("fail_on_failure", breach, self.evidence())
    }

    /// Lists the scenarios that failed in the largest share of their repeats.
    pub fn add_riskiest_scenarios(&mut self) -> Result<()> {
        let share = |row: &ScenarioRate| row.rate.map(|rate| rate.probability);
        let riskiest = &mut self.riskiest_scenarios;
        Reader::open(&self.out)?.for_each_scenario(|row| {
            if row.failures > 0 {
                riskiest.insert(riskiest.partition_point(|other| share(other) >= share(&row)), row);
                riskiest.truncate(LISTED);
            }
            Ok(())
        })
    }

    /// The findings, between a line on the effort and any on errors.
    pub fn around(&self, findings: &str) -> String {
        let episodes = counted(self.episodes, "episode");
        let steps = counted(self.steps, "step");
        let mut text = format!("Ran {episodes} ({steps}) in {:.1} s", self.seconds);
        if self.screened > 0 {
            text += &format!(", and screened {}", counted(self.screened, "seed"));
        }
        text += &format!(".\n{findings}");
        if let Some(error) = &self.first_error {
            text += &format!(
                "\n{} ended in an error, which is neither a pass nor a failure. The first:\n{}\n",
                counted(self.errors, "episode"),
                error.trim_end()
            );
        }
        text
    }

    /// How many episodes failed, or else their returns where nothing judged them.
    pub fn failures_text(&self) -> String {
        if let (0, 1.., Some(mean), Some(lowest)) =
            (self.failures, self.unjudged, self.mean_return, self.lowest_return)
        {
            return format!(
                "The mean return is {mean:.2}, and the lowest {lowest:.2}.\nNothing says what a \
                 failure is. Declare that under [failure] in falter.toml; `falter init` writes one.\n"
            );
        }
        let outcome = |count: &Count| format!("{} {}", count.name, grouped(count.failures));
        let outcomes: Vec<_> = self.outcomes.iter().take(PRINTED).map(outcome).collect();
        let mut text = match self.failures {
            0 => "Found no failures.\n".into(),
            _ => format!(
                "Found {} of {} ({}).\n",
                counted(self.failures, "failure"),
                counted(self.kinds, "kind"),
                outcomes.join(", ")
            ),
        };
        text.extend(self.failure_rate.map(|rate| format!("Random scenarios fail at {rate}.\n")));
        text
    }

    /// The commonest kinds, and the scenarios that fail most often.
    pub fn lists_text(&self) -> String {
        let mut text = String::new();
        if !self.commonest_kinds.is_empty() {
            text += "\nCommonest kinds:\n";
        }
        for kind in self.commonest_kinds.iter().take(PRINTED) {
            let name = falter_core::kind::in_words(&kind.name).replace(char::is_control, " ");
            text += &format!("{:>8}  {name}\n", grouped(kind.failures));
        }
        if !self.riskiest_scenarios.is_empty() {
            text += "\nScenarios that fail most often (`export --by-scenario` has them all):\n";
        }
        for row in self.riskiest_scenarios.iter().take(PRINTED) {
            text += &format!("{:>8} of {}  {}\n", row.failures, row.runs, row.scenario);
        }
        text
    }
}

fn lossily<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
