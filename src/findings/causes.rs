//! The causes that a hunt found.

use super::answer::quoted;
use super::summary::{Plain, RunFindings, RunSummary, Totals};
use falter_causes::{Cause, CheckedRate, Region};
use falter_core::text::{counted, grouped};
use falter_core::{Result, Rollout, Space};
use falter_store::Reader;
use serde::{Deserialize, Serialize};

/// With fewer episodes, finding no cause says little.
const ENOUGH_FOR_A_CAUSE: u64 = 150;

/// A run that sought no causes, as every one of version 0.1, reads as having none.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Causes {
    pub causes: Vec<Cause>,
    /// How many failures no cause explains.
    pub unexplained: u64,
    /// How often the scenarios failed that were drawn at random outside every cause.
    pub rate_elsewhere: Option<CheckedRate>,
    /// Whether the strategy was one that looks for causes.
    pub sought_causes: bool,
}

impl Causes {
    /// The note of each failure that gives the id of its cause.
    pub const NOTE: &str = "cause";

    /// The causes that a finished run of any command has.
    pub fn of_run(run: &Reader) -> Result<Vec<Cause>> {
        Ok(RunSummary::<Self>::of_finished(run)?.map(|all| all.own.causes).unwrap_or_default())
    }

    /// Those of them that `space` has the fields for, each with its region.
    pub fn regions_in(run: &Reader, space: &Space) -> Result<Vec<(Cause, Region)>> {
        let resolved = |cause: Cause| cause.region(space).ok().map(|region| (cause, region));
        Ok(Self::of_run(run)?.into_iter().filter_map(resolved).collect())
    }

    /// The one of a run's causes that an episode of it was put down to.
    pub fn noted<'a>(causes: &'a [Cause], rollout: &Rollout) -> Option<&'a Cause> {
        let id = rollout.notes.get(Self::NOTE)?;
        causes.iter().find(|cause| *id == cause.id)
    }

    /// Such as "3 causes of failure".
    pub fn headline(&self) -> String {
        format!("{} of failure", counted(self.causes.len() as u64, "cause"))
    }

    /// How sure a cause is, and how much it explains.
    pub fn evidence(cause: &Cause) -> String {
        let explains = format!("It explains {}.", counted(cause.failures, "failure"));
        match &cause.rate {
            Some(rate) => {
                format!("{} fresh episodes failed {}. {explains}", tally(rate), interval(rate))
            }
            None => format!("Unchecked: the budget ran out first. {explains}"),
        }
    }

    /// Whether the search met failures no more often than random scenarios might.
    fn is_like_chance(&self, totals: &Totals) -> bool {
        let searched = totals.failures as f64 / totals.episodes as f64;
        self.rate_elsewhere.is_some_and(|rate| rate.failures() > 0 && searched <= rate.high)
    }

    /// What is known of the scenarios outside every cause.
    pub fn remainder(&self, totals: &Totals) -> String {
        let verdict = match (self.causes.len(), self.unexplained) {
            (0, _) if totals.episodes < ENOUGH_FOR_A_CAUSE => {
                "No cause was found. Isolating and checking one takes a larger budget.".into()
            }
            (0, _) if self.is_like_chance(totals) => {
                "No cause was found. Failure does not seem to depend on the fields.".into()
            }
            (0, _) => "No cause was found. These failures may depend on many fields at once, or \
                       on the seed alone; a larger budget or `falter explain` may tell."
                .into(),
            (_, 0) => "Every failure has a cause.".into(),
            (_, count) => format!("No cause explains {}.", counted(count, "failure")),
        };
        let Some(rate) = &self.rate_elsewhere else { return verdict };
        let place = if self.causes.is_empty() { "" } else { " outside the causes" };
        format!("{verdict} Of random scenarios{place}, {} failed {}.", tally(rate), interval(rate))
    }
}

fn tally(rate: &CheckedRate) -> String {
    format!("{} of {}", grouped(rate.failures()), grouped(rate.episodes))
}

fn interval(rate: &CheckedRate) -> String {
    let decimals = usize::from(rate.high < 0.1);
    let [low, high] = [rate.low, rate.high].map(|share| 100.0 * share);
    format!("(95% interval {low:.decimals$}% to {high:.decimals$}%)")
}

impl RunFindings for Causes {
    fn text(&self, totals: &Totals) -> String {
        if !self.sought_causes || totals.failures == 0 {
            return Plain {}.text(totals);
        }
        let mut text = String::new();
        if !self.causes.is_empty() {
            text += &format!("\nFound {}. The agent fails when:\n\n", self.headline());
        }
        for cause in &self.causes {
            text += &format!("{:>3}. {}\n", cause.id, cause.text.replace(char::is_control, " "));
            text += &format!("     {}\n", Self::evidence(cause));
            if let Some(example) = cause.example {
                let out = quoted(&totals.out);
                text +=
                    &format!("     Simplest example: falter replay {out} --episode {example}\n");
            }
        }
        text += &format!("\n{}\n\n", self.remainder(totals));
        totals.around(&(text + &totals.failures_text() + &totals.lists_text()))
    }

    fn next_step(&self, totals: &Totals) -> Option<String> {
        if self.causes.is_empty() {
            return Plain {}.next_step(totals);
        }
        Some(format!("Save a suite:       falter suite {} --out suite.toml", quoted(&totals.out)))
    }
}
