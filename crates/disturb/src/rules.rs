//! Rules over a whole episode, and their robustness in signal temporal logic.

use falter_core::{Result, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::VecDeque;

/// One entry of `[rules]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Declaration {
    /// A signal or a formula that must be within the bounds at every step.
    always: Option<String>,
    /// A signal or a formula that must be within the bounds at some step.
    eventually: Option<String>,
    /// A signal or a formula whose mean over the steps must be within the bounds.
    mean: Option<String>,
    /// The lower bound. A signal that equals it is within the bounds.
    above: Option<f64>,
    /// The upper bound. A signal that equals it is within the bounds.
    below: Option<f64>,
    /// The number of steps to skip at the start of the episode.
    after: u64,
    /// The last step that is judged, counted from the start of the episode.
    within: Option<u64>,
    /// With `always`, how many steps in a row may be out of bounds.
    grace: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Quantifier {
    Always,
    Eventually,
    Mean,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    pub quantifier: Quantifier,
    /// The position of its signal among the plan's.
    pub signal: usize,
    pub above: Option<f64>,
    pub below: Option<f64>,
    /// It judges the steps after this one, counted from 1, up to and including `within`.
    pub after: u64,
    pub within: Option<u64>,
    /// How many steps in a row may be out of bounds.
    pub grace: u64,
}

/// How an episode fared under one rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Robustness {
    /// How far the signal would have to move to change the verdict. It is under 0 where the rule
    /// is broken, infinite where no step was judged, and NaN where the signal was.
    pub margin: f64,
    /// The step at which the rule was known to be broken.
    pub broken_at: Option<u64>,
    /// The step whose value set the margin.
    pub decisive_step: Option<u64>,
}

impl Rule {
    /// `locate` gives the position of the signal that a name or a formula stands for.
    pub(crate) fn declared(
        name: &str,
        entry: &Value,
        max_steps: Option<u64>,
        locate: impl FnOnce(&str) -> Result<usize>,
    ) -> Result<Self> {
        if !entry.is_object() {
            refuse!(
                "expected a table such as {{ always = \"tilt\", below = 0.5 }}, not {}",
                text::brief(entry)
            );
        }
        let Declaration { always, eventually, mean, above, below, after, within, grace } =
            text::from_table(entry)?;
        let (quantifier, signal) = match (always, eventually, mean) {
            (Some(signal), None, None) => (Quantifier::Always, signal),
            (None, Some(signal), None) => (Quantifier::Eventually, signal),
            (None, None, Some(signal)) => (Quantifier::Mean, signal),
            _ => {
                refuse!("it needs exactly one of `always`, `eventually` and `mean`, with a signal")
            }
        };
        match (above, below) {
            (None, None) => refuse!("it needs a bound, `above` or `below`"),
            (Some(above), Some(below)) if above > below => {
                refuse!("no signal is above {above} and below {below}")
            }
            _ => {}
        }
        if grace > 0 && quantifier != Quantifier::Always {
            refuse!("`grace` is for rules with `always`");
        }
        let skipped = after.saturating_add(grace);
        let what = if grace > 0 { "`after` and `grace` leave" } else { "`after` leaves" };
        if let Some(within) = within.filter(|&within| within <= skipped) {
            refuse!(
                "{what} none of the {within} steps of `within` to judge; both count from the episode's start"
            );
        }
        if let Some(limit) = max_steps.filter(|&limit| limit <= skipped) {
            refuse!("{what} none of the episode's {limit} steps to judge");
        }
        Ok(Self {
            name: name.into(),
            quantifier,
            signal: locate(&signal)?,
            above,
            below,
            after,
            within,
            grace,
        })
    }

    /// How far a value lies inside the bounds.
    fn slack(&self, value: f64) -> f64 {
        let over = self.above.map_or(f64::INFINITY, |bound| value - bound);
        let under = self.below.map_or(f64::INFINITY, |bound| bound - value);
        over.min(under)
    }

    /// `signal` has a value for each step of the episode.
    pub(crate) fn robustness(
        &self,
        signal: impl ExactSizeIterator<Item = f64> + Clone,
    ) -> Robustness {
        let last_step = self.within.unwrap_or(u64::MAX).min(signal.len() as u64);
        let judged = (1..=last_step).zip(signal).skip(self.after as usize);
        if let Some((step, _)) = judged.clone().find(|(_, value)| value.is_nan()) {
            return Robustness {
                margin: f64::NAN,
                broken_at: Some(step),
                decisive_step: Some(step),
            };
        }
        let slacks = judged.clone().map(|(step, value)| (step, self.slack(value)));
        let at_the_end = |margin: f64, decisive_step| Robustness {
            margin,
            broken_at: (margin < 0.0 || margin.is_nan()).then_some(last_step),
            decisive_step,
        };
        match self.quantifier {
            Quantifier::Always => self.always(slacks),
            Quantifier::Eventually => match slacks.max_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((step, slack)) => at_the_end(slack, Some(step)),
                None => at_the_end(f64::NEG_INFINITY, None),
            },
            Quantifier::Mean if last_step <= self.after => at_the_end(f64::INFINITY, None),
            Quantifier::Mean => {
                let mean =
                    judged.map(|(_, value)| value).sum::<f64>() / (last_step - self.after) as f64;
                at_the_end(if mean.is_nan() { mean } else { self.slack(mean) }, None)
            }
        }
    }

    /// The rule breaks where `grace + 1` steps in a row are all out of bounds. So each such run of
    /// steps is as good as its best step, and the episode is as good as its worst run.
    fn always(&self, slacks: impl Iterator<Item = (u64, f64)>) -> Robustness {
        let mut result = Robustness { margin: f64::INFINITY, broken_at: None, decisive_step: None };
        // The steps of the current run that no later step beats. The first is the run's best.
        let mut contenders: VecDeque<(u64, f64)> = VecDeque::new();
        for (step, slack) in slacks {
            let (best_step, best) = if self.grace == 0 {
                (step, slack)
            } else {
                while contenders.back().is_some_and(|&(_, earlier)| earlier <= slack) {
                    contenders.pop_back();
                }
                contenders.push_back((step, slack));
                if step - contenders[0].0 > self.grace {
                    contenders.pop_front();
                }
                contenders[0]
            };
            let is_whole_run = step - self.after > self.grace;
            if is_whole_run && best < result.margin {
                result.margin = best;
                result.decisive_step = Some(best_step);
                result.broken_at = result.broken_at.or((best < 0.0).then_some(step));
            }
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn judged(entry: Value, signal: &[f64]) -> (f64, Option<u64>) {
        let rule = Rule::declared("rule", &entry, None, |_| Ok(0)).unwrap();
        let robustness = rule.robustness(signal.iter().copied());
        (robustness.margin, robustness.broken_at)
    }

    #[test]
    fn margins_and_moments_are_as_worked_out_by_hand() {
        let signal = [9.0, 1.0, 5.0, 6.0, 2.0, 7.0];
        let cases = [
            (json!({"always": "x", "below": 4}), (-5.0, Some(1))),
            (json!({"always": "x", "below": 4, "after": 1}), (-3.0, Some(3))),
            (json!({"always": "x", "below": 4, "after": 1, "within": 2}), (3.0, None)),
            (json!({"always": "x", "below": 4, "grace": 1}), (-1.0, Some(4))),
            (json!({"always": "x", "below": 4, "grace": 2}), (2.0, None)),
            (json!({"always": "x", "above": 1, "below": 9}), (0.0, None)),
            (json!({"always": "x", "below": 0, "after": 6}), (f64::INFINITY, None)),
            (json!({"eventually": "x", "above": 8, "after": 1}), (-1.0, Some(6))),
            (json!({"eventually": "x", "below": 0, "within": 3}), (-1.0, Some(3))),
            (json!({"eventually": "x", "below": 99, "after": 6}), (f64::NEG_INFINITY, Some(6))),
            (json!({"mean": "x", "below": 5.5}), (0.5, None)),
            (json!({"mean": "x", "above": 5, "after": 4}), (-0.5, Some(6))),
        ];
        for (entry, expected) in cases {
            assert_eq!(judged(entry.clone(), &signal), expected, "{entry}");
        }
    }

    #[test]
    fn a_signal_that_is_not_a_number_breaks_any_rule_that_judges_it() {
        let signal = [0.0, f64::NAN, 0.0, 0.0];
        for quantifier in ["always", "eventually", "mean"] {
            assert_eq!(judged(json!({quantifier: "x", "below": 1}), &signal).1, Some(2));
            assert_eq!(judged(json!({quantifier: "x", "below": 1, "after": 2}), &signal).1, None);
        }
        assert_eq!(judged(json!({"always": "x", "below": 1, "grace": 2}), &signal).1, Some(2));
    }
}
