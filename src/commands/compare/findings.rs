//! What a comparison of two agents found.

use super::SIGNIFICANCE;
use super::causes::ComparedCause;
use crate::findings::{Gate, NO_RULE, RunFindings, Totals};
use falter_core::text::counted;
use falter_core::{Error, Rate, Result};
use falter_triage::PairedTest;
use serde::{Deserialize, Serialize};

/// All but `searched_*` and `causes` are of the paired test alone.
#[derive(Clone, Serialize, Deserialize)]
pub struct Comparison {
    /// `worse`, `better` or `no difference`.
    pub verdict: String,
    pub pairs: u64,
    pub regressions: u64,
    pub fixes: u64,
    /// McNemar's exact test, two-sided.
    pub p_value: f64,
    pub new_failure_rate: Rate,
    pub old_failure_rate: Rate,
    /// Scenarios in which only that agent's episode ended in an error. They are not among the pairs.
    pub new_errors: u64,
    pub old_errors: u64,
    pub searched_pairs: u64,
    pub searched_regressions: u64,
    /// Searched scenarios that both agents failed.
    #[serde(default)]
    pub searched_shared: u64,
    /// The causes of either agent's failures.
    #[serde(default)]
    pub causes: Vec<ComparedCause>,
}

fn breaks_more(new_errors: u64, old_errors: u64) -> bool {
    new_errors > old_errors && falter_stats::mcnemar(new_errors, old_errors) < SIGNIFICANCE
}

impl Comparison {
    pub fn of<Search: ?Sized>(
        PairedTest { tested, searched, lone_errors, .. }: &PairedTest<Search>,
        first_error: Option<&str>,
    ) -> Result<Self> {
        let rates = [tested.regressions, tested.fixes]
            .map(|own| Rate::of(own + tested.shared, tested.pairs));
        let [Some(new_failure_rate), Some(old_failure_rate)] = rates else {
            return Err(first_error.map_or(Error::input(NO_RULE), |cause| {
                Error::Broken(format!(
                    "in every pair, an episode ended in an error, such as:\n{}",
                    cause.trim_end()
                ))
            }));
        };
        let p_value = falter_stats::mcnemar(tested.regressions, tested.fixes);
        let verdict = match () {
            () if breaks_more(lone_errors[0], lone_errors[1]) => "worse",
            () if p_value >= SIGNIFICANCE => "no difference",
            () if tested.regressions > tested.fixes => "worse",
            () => "better",
        };
        Ok(Self {
            verdict: verdict.into(),
            pairs: tested.pairs,
            regressions: tested.regressions,
            fixes: tested.fixes,
            p_value,
            new_failure_rate,
            old_failure_rate,
            new_errors: lone_errors[0],
            old_errors: lone_errors[1],
            searched_pairs: searched.pairs,
            searched_regressions: searched.regressions,
            searched_shared: searched.shared,
            causes: Vec::new(),
        })
    }

    pub fn has_new_failures(&self) -> bool {
        self.new_failure_rate.probability > 0.0
            || self.searched_regressions + self.searched_shared > 0
    }

    pub fn is_worse(&self) -> bool {
        self.verdict == "worse"
    }

    /// The gate of `--fail-if-worse`.
    pub fn not_worse_gate(&self, totals: &Totals) -> Gate {
        let could_tell = falter_stats::mcnemar(self.pairs, 0) < SIGNIFICANCE;
        let breach = match () {
            () if self.is_worse() => Some("the new agent is worse".into()),
            () if !could_tell => Some(format!(
                "{} could not have shown a difference; give a larger budget",
                counted(self.pairs, "scenario")
            )),
            () if self.new_failure_rate.probability == 1.0 => {
                Some("the new agent failed every scenario".into())
            }
            () => None,
        };
        Gate::new("fail_if_worse", breach, totals.evidence())
    }

    /// The gate of `--fail-on-failure`, which is on the new agent's episodes.
    pub fn no_failure_gate(&self, totals: &Totals) -> Gate {
        let breach = self.has_new_failures().then(|| "the new agent failed".into());
        Gate::new("fail_on_failure", breach, totals.evidence())
    }

    pub fn headline(&self) -> String {
        let p = falter_report::p_value(self.p_value);
        match self.verdict.as_str() {
            _ if breaks_more(self.new_errors, self.old_errors) => {
                "The new agent is worse than the old one: more of its episodes end in an error"
                    .into()
            }
            "no difference" => format!("No difference was found between the agents (p = {p})"),
            other => format!("The new agent is {other} than the old one (p = {p})"),
        }
    }

    pub fn details(&self) -> Vec<String> {
        let pairs = counted(self.pairs, "scenario");
        let regressions = counted(self.regressions, "regression");
        let fixes = format!("{} {}", self.fixes, if self.fixes == 1 { "fix" } else { "fixes" });
        let mut lines = vec![
            format!("On the same {pairs}, there are {regressions} and {fixes}."),
            format!("The new agent fails at {}.", self.new_failure_rate),
            format!("The old agent fails at {}.", self.old_failure_rate),
        ];
        if self.new_errors + self.old_errors > 0 {
            let new = counted(self.new_errors, "more scenario");
            let old = self.old_errors;
            lines.push(format!(
                "Only the new agent met an error in {new}, and only the old one in {old}."
            ));
        }
        if self.searched_pairs > 0 {
            let found = counted(self.searched_regressions, "more regression");
            let tried = counted(self.searched_pairs, "scenario");
            lines.push(format!("A search, which the test leaves out, found {found} in {tried}."));
        }
        lines
    }
}

impl RunFindings for Comparison {
    fn text(&self, totals: &Totals) -> String {
        let mut text = format!("{}.\n{}\n", self.headline(), self.details().join("\n"));
        if !self.causes.is_empty() {
            text += "\nThe causes of failure, and how each has changed:\n\n";
            text.extend(self.causes.iter().map(|cause| cause.text(&totals.out)));
            text += "\n";
        }
        totals.around(&text)
    }
}
