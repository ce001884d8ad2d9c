//! Checked rules, for the terminal and the report.

use crate::findings::{Answer, Risk, quoted};
use falter_causes::Cause;
use falter_core::text::{counted, percent};
use falter_core::{Rate, Warning};
use falter_report::{Document, Kept};
use falter_triage::rules::Rule;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct Explanation {
    pub base_rate: Risk,
    pub rules: Vec<Checked>,
    /// The same rules, in the form that a hunt gives its causes.
    #[serde(default)]
    pub causes: Vec<Cause>,
    /// The share of the failure probability that any rule accounts for.
    pub covered: Option<f64>,
    pub agent: Value,
    /// Whether flags changed the run's agent or test. Its report then leaves these rules out.
    #[serde(default)]
    pub of_another_test: bool,
    pub episodes: u64,
    pub seconds: f64,
    pub out: String,
    pub warnings: Vec<Warning>,
}

/// Every figure is from episodes that the rule was not learned from.
#[derive(Serialize, Deserialize)]
pub struct Checked {
    #[serde(flatten)]
    pub rule: Rule,
    /// The id of the run's cause that it is.
    #[serde(default)]
    pub cause: Option<usize>,
    /// Its share of the failure probability, and the part of that which no rule before it has.
    pub share: Option<f64>,
    pub added_share: Option<f64>,
    /// Random scenarios that it holds in.
    pub episodes: u64,
    pub failures: u64,
    pub failure_rate: Option<Rate>,
    /// That rate over the base rate.
    pub lift: Option<f64>,
}

impl Kept for Explanation {
    const FILE: &str = "rules.json";
    const FORMAT: u64 = 1;
}

impl Checked {
    fn figures(&self) -> String {
        let share =
            self.share.map(|share| format!("It accounts for {:.0}% of the risk. ", 100.0 * share));
        let lift =
            self.lift.map(|lift| format!(", {} times the base rate", falter_report::short(lift)));
        let rate = match self.failure_rate {
            Some(rate) => format!("which fail at {rate}{}", lift.unwrap_or_default()),
            None => "and the budget left none to check it on".into(),
        };
        format!(
            "{}It holds in {} of scenarios, {rate}.",
            share.unwrap_or_default(),
            percent(self.rule.prevalence)
        )
    }
}

impl Explanation {
    fn introduction(&self) -> String {
        match (self.rules.len() as u64, self.covered) {
            (0, _) if self.base_rate.counted_failures == 0 => {
                "No fresh episode failed, so there are no causes to list.".into()
            }
            (0, _) if self.warnings.iter().any(|warning| warning.code == "budget-too-small") => {
                "The budget was too small to confirm any cause.".into()
            }
            (0, _) => "No cause sets the failures apart from the passes.".into(),
            (_, None) => {
                "None of the episodes that check the causes failed, so their shares of the risk are unknown."
                    .into()
            }
            (count, Some(share)) => {
                let verb = if count == 1 { "accounts" } else { "account" };
                format!(
                    "{} {verb} for {:.0}% of the risk, checked on fresh episodes.",
                    counted(count, "cause"),
                    100.0 * share
                )
            }
        }
    }

    pub fn answer(&self) -> Answer {
        let mut text = format!("{}.\n{}\n", self.base_rate.headline(), self.introduction());
        for (number, one) in (1..).zip(&self.rules) {
            let conditions = one.rule.text.replace(char::is_control, " ");
            let cause = one.cause.map(|id| format!(" (the run's cause {id})")).unwrap_or_default();
            let figures = one.figures().replace(". It", ".\n   It");
            text += &format!("\n{number}. When {conditions}{cause}.\n   {figures}\n");
        }
        let out = Path::new(&self.out);
        let next = match out.join(falter_store::FILE_NAME).exists() {
            true => format!("Write the report:  falter report {}", quoted(out)),
            false => format!("Wrote {}", out.join(Self::FILE).display()),
        };
        Answer::new(json!(self), text, &next)
    }

    pub fn add_rules(&self, page: &mut Document) {
        page.text(self.introduction());
        page.list(self.rules.iter().map(|one| (format!("When {}.", one.rule.text), one.figures())));
    }
}
