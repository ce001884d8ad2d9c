//! `risk`: the failure probability under the scenario distribution.

use crate::method::Ground;
use crate::{Group, Settings};
use clap::Args;
use falter_core::text::{counted, grouped, percent};
use falter_core::{Rate, Result, Strategy, Verdict, refuse};
use falter_store::Reader;
use falter_triage::{Estimate, Estimator, FEW_FAILURES, Importance};
use serde::{Deserialize, Serialize};

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Risk")]
pub struct RiskSettings {
    /// Plain Monte Carlo, with no surrogate
    #[arg(long)]
    pub plain: bool,
    /// Exit with status 1 unless the whole 95% interval is at or below this probability
    #[arg(long, value_name = "P")]
    pub max_risk: Option<f64>,
}

impl Group for RiskSettings {
    const PATHS: &[&str] = &[];
}

impl RiskSettings {
    pub fn check(&self) -> Result<()> {
        match self.max_risk.filter(|most| !(0.0..=1.0).contains(most)) {
            Some(most) => {
                refuse!("--max-risk is {most}, and must be a probability from 0 to 1; 1% is 0.01")
            }
            None => Ok(()),
        }
    }

    pub fn is_plain(&self, settings: &Settings) -> bool {
        self.plain
            || settings.strategy.as_deref().is_some_and(|name| name.eq_ignore_ascii_case("random"))
    }
}

pub fn sampler(ground: &Ground, budget: u64) -> Box<dyn Strategy> {
    let Ground { space, history, settings, pool } = *ground;
    let mut sampler =
        Importance::new(space.clone(), settings.seed.unwrap_or(0), budget as usize, pool.clone());
    sampler.learn_history(
        history
            .iter()
            .filter(|past| past.progress.is_none_or(|done| done >= settings.min_progress())),
    );
    Box::new(sampler)
}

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
            refuse!("{}", super::NO_RULE)
        };
        Ok(Self {
            estimate: rate.probability,
            low: rate.low,
            high: rate.high,
            counted_episodes: episodes,
            counted_failures: failures,
            equivalent_episodes: worth.round() as u64,
            high_with_errors: None,
            max_risk: None,
        })
    }

    /// From the weights of a run's episodes.
    pub fn of_run(run: &Reader) -> Result<Self> {
        let (mut estimator, mut at_worst, mut has_errors) =
            (Estimator::default(), Estimator::default(), false);
        run.for_each(false, |record| {
            let (verdict, broke) =
                (record.rollout.verdict, record.rollout.verdict == Verdict::Error);
            estimator.add(record.weight, verdict);
            at_worst.add(record.weight, if broke { Verdict::Fail } else { verdict });
            has_errors |= broke && record.weight.is_some();
            Ok(())
        })?;
        let high_with_errors =
            at_worst.estimate().filter(|_| has_errors).map(|worst| worst.rate.high);
        Ok(Self { high_with_errors, ..Self::of(&estimator)? })
    }

    pub fn holds(&self) -> bool {
        self.max_risk.is_none_or(|most| self.high.max(self.high_with_errors.unwrap_or(0.0)) <= most)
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
        let (failures, episodes) =
            (counted(self.counted_failures, "failure"), counted(self.counted_episodes, "episode"));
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
        text.extend(self.max_risk.map(|most| match () {
            () if self.holds() => format!(" It is within the limit of {}.", percent(most)),
            () if self.low > most => format!(" It is above the limit of {}.", percent(most)),
            () if self.high <= most => {
                format!(" The errors may put it above the limit of {}.", percent(most))
            }
            () => format!(
                " It may be above the limit of {}; a larger budget would tell.",
                percent(most)
            ),
        }));
        text
    }
}
