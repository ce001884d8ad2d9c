//! An estimate of the failure probability, as `risk` and `explain` both give it.

use super::gate::{Evidence, Gate, NO_RULE};
use super::summary::{RunFindings, Totals};
use falter_core::text::{counted, grouped, percent};
use falter_core::{Rate, Result, Verdict, refuse};
use falter_risk::Assessment;
use falter_store::Reader;
use falter_triage::{Estimate, Estimator, FEW_FAILURES};
use serde::{Deserialize, Serialize};

pub(super) const GATE: &str = "max_risk";

#[derive(Clone, Serialize, Deserialize)]
pub struct Risk {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
    /// The episodes that the estimate rests on, and the failures among them.
    pub counted_episodes: u64,
    pub counted_failures: u64,
    /// How many episodes plain Monte Carlo would need for an interval as narrow.
    pub equivalent_episodes: u64,
    /// The upper end if each episode that ended in an error had failed. `None` where none did.
    pub high_with_errors: Option<f64>,
    pub max_risk: Option<f64>,
}

impl Risk {
    pub fn of(estimator: &Estimator) -> Result<Self> {
        let Some(Estimate { rate, episodes, failures, worth }) = estimator.estimate() else {
            refuse!("{NO_RULE}")
        };
        let equivalent_episodes = worth.round() as u64;
        Ok(Self { equivalent_episodes, ..Self::of_interval(rate, episodes, failures) })
    }

    /// An estimate that was made in some other way than by weights.
    pub fn of_interval(rate: Rate, episodes: u64, failures: u64) -> Self {
        Self {
            estimate: rate.probability,
            low: rate.low,
            high: rate.high,
            counted_episodes: episodes,
            counted_failures: failures,
            equivalent_episodes: episodes,
            high_with_errors: None,
            max_risk: None,
        }
    }

    pub fn of_assessment(assessment: &Assessment) -> Self {
        Self {
            estimate: assessment.rate.probability,
            low: assessment.rate.low,
            high: assessment.rate.high,
            counted_episodes: assessment.episodes,
            counted_failures: assessment.failures,
            equivalent_episodes: assessment.worth.round() as u64,
            high_with_errors: assessment.high_with_errors,
            max_risk: None,
        }
    }

    /// From the weights of a run's episodes.
    pub fn of_run(run: &Reader) -> Result<Self> {
        let mut estimator = Estimator::default();
        let mut at_worst = Estimator::default();
        let mut has_errors = false;
        run.for_each(false, |record| {
            let verdict = record.rollout.verdict;
            let broke = verdict == Verdict::Error;
            estimator.add(record.weight, verdict);
            at_worst.add(record.weight, if broke { Verdict::Fail } else { verdict });
            has_errors |= broke && record.weight.is_some();
            Ok(())
        })?;
        let high_with_errors =
            at_worst.estimate().filter(|_| has_errors).map(|worst| worst.rate.high);
        Ok(Self { high_with_errors, ..Self::of(&estimator)? })
    }

    /// The upper end, with any errors counted as failures.
    pub fn highest(&self) -> f64 {
        self.high.max(self.high_with_errors.unwrap_or(0.0))
    }

    pub fn holds(&self) -> bool {
        self.max_risk.is_none_or(|most| self.highest() <= most)
    }

    /// The gate of `--max-risk`, if there is a limit.
    pub fn gate(&self, totals: &Totals) -> Option<Gate> {
        let most = self.max_risk?;
        let breach = match () {
            () if self.holds() => None,
            () if self.low > most => Some(format!("the risk is above {}", percent(most))),
            () if self.high <= most => {
                Some(format!("the errors may put the risk above {}", percent(most)))
            }
            () => {
                Some(format!("the risk may be above {}; a larger budget would tell", percent(most)))
            }
        };
        // Errors have been counted as failures.
        Some(Gate::new(GATE, breach, Evidence { errors: 0, ..totals.evidence() }))
    }

    pub fn headline(&self) -> String {
        match self.counted_failures {
            0 => format!("The risk is below {}, with 95% confidence", percent(self.high)),
            _ => format!(
                "The risk is {}",
                Rate { probability: self.estimate, low: self.low, high: self.high }
            ),
        }
    }

    /// What follows the headline.
    pub fn details(&self) -> String {
        let failures = counted(self.counted_failures, "failure");
        let episodes = counted(self.counted_episodes, "episode");
        let mut text = format!("That rests on {failures} in {episodes}");
        if self.equivalent_episodes != self.counted_episodes && self.counted_failures > 0 {
            text += &format!(
                ", which say as much as {} random ones",
                grouped(self.equivalent_episodes)
            );
        }
        text += if (1..FEW_FAILURES).contains(&self.counted_failures) {
            ". With so few failures, it is rough."
        } else {
            "."
        };
        text.extend(self.high_with_errors.map(|high| {
            format!(" With errors counted as failures, it is at most {}.", percent(high))
        }));
        text
    }

    /// The headline and the details, for the terminal.
    pub fn paragraph(&self, totals: &Totals) -> String {
        let mut text = format!("{}.\n{}", self.headline(), self.details());
        if totals.unjudged > 0 {
            let unjudged = counted(totals.unjudged, "episode");
            text += &format!(
                " It leaves out {unjudged} with no verdict, any of which may be a failure."
            );
        }
        let is_within = totals.gates.iter().any(|gate| gate.name == GATE && gate.holds);
        if let Some(most) = self.max_risk.filter(|_| is_within) {
            text += &format!(" It is within the limit of {}.", percent(most));
        }
        text
    }
}

impl RunFindings for Risk {
    fn text(&self, totals: &Totals) -> String {
        totals.around(&(self.paragraph(totals) + "\n"))
    }
}
