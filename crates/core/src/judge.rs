//! Decides whether an episode failed, how nearly, and of what kind.

use crate::{Expression, Result, Rollout, RuleResults, Space, Trial, Verdict, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The `[failure]` table. An episode fails if any stated condition holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FailureRule {
    /// A return under this number is a failure.
    pub return_below: Option<f64>,
    /// A return over this number is a failure.
    pub return_above: Option<f64>,
    /// An episode with fewer steps than this is a failure.
    pub steps_below: Option<u64>,
    /// An episode with more steps than this is a failure.
    pub steps_above: Option<u64>,
    /// If true, ending before the time limit is a failure.
    pub terminated: bool,
    /// If true, reaching the time limit is a failure.
    pub truncated: bool,
    /// The name of an entry of the last `info` that is true in a failure.
    pub info: Option<String>,
    /// A formula that is true in a failure.
    pub when: Option<String>,
    /// A formula for how far the episode stayed from failing. Lower is nearer.
    pub margin: Option<String>,
    /// A list of formulas. Two failures are of one kind when all of them agree.
    pub kind: Vec<String>,
}

impl FailureRule {
    pub fn has_condition(&self) -> bool {
        *self != Self { margin: self.margin.clone(), kind: self.kind.clone(), ..Self::default() }
    }
}

const NAMES: [&str; 8] =
    ["total_reward", "steps", "terminated", "truncated", "outcome", "end", "info", "scenario"];

/// How many leading numbers of the end state the default kind reads.
const KIND_SIGNALS: usize = 4;

pub struct Judge {
    rule: FailureRule,
    has_condition: bool,
    when: Option<Expression>,
    lets_nan_pass: bool,
    margin: Option<Expression>,
    kind: Vec<Expression>,
    /// Where each number of the end state turns from low to high. 0 where none is given.
    pub midpoints: Vec<f64>,
    /// Whether a hook notes each episode's broken rules and their margins.
    reads_notes: bool,
}

impl Judge {
    pub fn new(rule: &FailureRule) -> Result<Self> {
        let compile =
            |source: &String| Expression::new(source, &NAMES).map_err(|e| e.at("[failure]"));
        let compile_strictly =
            |source: &String| Expression::strict(source, &NAMES).map_err(|e| e.at("[failure]"));
        Ok(Self {
            rule: rule.clone(),
            has_condition: rule.has_condition(),
            when: rule.when.as_ref().map(compile_strictly).transpose()?,
            lets_nan_pass: false,
            margin: rule.margin.as_ref().map(compile).transpose()?,
            kind: rule.kind.iter().map(compile).collect::<Result<_>>()?,
            midpoints: Vec::new(),
            reads_notes: false,
        })
    }

    /// A judge of the same environment by another rule, and by the rules that a hook applies.
    pub fn with_hooks(&self, rule: &FailureRule) -> Result<Self> {
        Ok(Self { midpoints: self.midpoints.clone(), reads_notes: true, ..Self::new(rule)? })
    }

    /// Whether the rule replaces the environment's own.
    pub fn has_condition(&self) -> bool {
        self.has_condition
    }

    /// The judge of version 0.1, to which a comparison with NaN was simply false.
    pub fn letting_nan_pass(self) -> Result<Self> {
        let when = self.rule.when.as_ref().map(|source| Expression::new(source, &NAMES));
        Ok(Self { when: when.transpose()?, lets_nan_pass: true, ..self })
    }

    /// Settles the verdict, margin and kind. A failure that the runner saw stands.
    /// A rule that cannot be applied makes the episode an error.
    pub fn judge(&self, space: &Space, trial: &Trial, rollout: &mut Rollout) {
        if rollout.verdict != Verdict::Error
            && let Err(cause) = self.apply(space, trial, rollout)
        {
            rollout.verdict = Verdict::Error;
            rollout.error = Some(format!("the failure rule could not be applied: {cause}"));
        }
        if rollout.verdict == Verdict::Pass
            && let Some(place) = diverged_place(rollout).filter(|_| !self.lets_nan_pass)
        {
            rollout.verdict = Verdict::Error;
            rollout.error = Some(format!("the episode diverged: end[{place}] has become NaN"));
        }
        if rollout.verdict == Verdict::Error {
            rollout.margin = None;
            if self.reads_notes {
                RuleResults::clear(&mut rollout.notes);
            }
        }
        if !rollout.failed() {
            rollout.kind = None;
        }
    }

    fn apply(&self, space: &Space, trial: &Trial, rollout: &mut Rollout) -> Result<()> {
        if !rollout.total_reward.is_finite() {
            refuse!("the return is {}", rollout.total_reward);
        }
        let uses_formulas = self.when.is_some() || self.margin.is_some() || !self.kind.is_empty();
        let names = if uses_formulas { names(space, trial, rollout) } else { Value::Null };
        if self.has_condition {
            rollout.verdict = if rollout.failed() || self.fails(rollout, &names)? {
                Verdict::Fail
            } else {
                Verdict::Pass
            };
        } else if rollout.verdict == Verdict::Unjudged
            && let Some(success) = rollout.info.get("is_success").and_then(text::truth)
        {
            rollout.verdict = if success { Verdict::Pass } else { Verdict::Fail };
        }
        let mut margin = match &self.margin {
            Some(formula) => Some(formula.number(&names)?),
            None => rollout.margin.or_else(|| self.distance_to_threshold(rollout)),
        };
        if let Some(rules) = self.reads_notes.then(|| RuleResults::of(&rollout.notes)).flatten() {
            margin = margin.into_iter().chain(rules.least_margin).reduce(f64::min);
            // Only the return could stand in now, and that is in another unit than the rules.
            margin = margin.or(Some(f64::INFINITY));
            if let Some(broken) = rules.broken {
                rollout.verdict = Verdict::Fail;
                rollout.kind = Some(broken);
            } else if rollout.verdict == Verdict::Unjudged {
                rollout.verdict = Verdict::Pass;
            }
        }
        let margin = margin.unwrap_or(rollout.total_reward);
        rollout.margin = margin.is_finite().then_some(margin);
        if rollout.failed() && !self.kind.is_empty() {
            let parts: Result<Vec<_>> = self.kind.iter().map(|part| part.text(&names)).collect();
            rollout.kind = Some(parts?.join(", "));
        } else if rollout.failed() && rollout.kind.is_none() {
            rollout.kind = Some(self.default_kind(rollout));
        }
        Ok(())
    }

    fn fails(&self, rollout: &Rollout, names: &Value) -> Result<bool> {
        let rule = &self.rule;
        let flagged = match &rule.info {
            None => false,
            Some(key) => match rollout.info.get(key) {
                Some(value) => text::truth(value).unwrap_or(!value.is_null() && value != ""),
                None => {
                    let keys: Vec<&str> = rollout.info.keys().map(String::as_str).collect();
                    refuse!("in the last step's info: {}", text::unknown("entry", key, &keys))
                }
            },
        };
        Ok(flagged
            || rule.return_below.is_some_and(|bound| rollout.total_reward < bound)
            || rule.return_above.is_some_and(|bound| rollout.total_reward > bound)
            || rule.steps_below.is_some_and(|bound| rollout.steps < bound)
            || rule.steps_above.is_some_and(|bound| rollout.steps > bound)
            || (rule.terminated && !rollout.truncated)
            || (rule.truncated && rollout.truncated)
            || self.when.as_ref().map_or(Ok(false), |formula| formula.holds(names))?)
    }

    /// The distance to the rule's first threshold.
    fn distance_to_threshold(&self, rollout: &Rollout) -> Option<f64> {
        let (rule, total, steps) = (&self.rule, rollout.total_reward, rollout.steps as f64);
        None.or(rule.return_below.map(|bound| total - bound))
            .or(rule.return_above.map(|bound| bound - total))
            .or(rule.steps_below.map(|bound| steps - bound as f64))
            .or(rule.steps_above.map(|bound| bound as f64 - steps))
    }

    /// The outcome, the length's order of magnitude, and on which side of its midpoint each of the
    /// first few signals ends. There are at most 160 of these, so their count levels off.
    fn default_kind(&self, rollout: &Rollout) -> String {
        let length = match rollout.steps {
            0..16 => "under 16",
            16..64 => "16-63",
            64..256 => "64-255",
            256..1024 => "256-1023",
            _ => "over 1023",
        };
        let side = |(i, value): (usize, &f64)| {
            if *value > self.midpoints.get(i).copied().unwrap_or(0.0) { "high" } else { "low" }
        };
        let sides: Vec<_> =
            rollout.end_state.iter().take(KIND_SIGNALS).enumerate().map(side).collect();
        let ending =
            if sides.is_empty() { String::new() } else { format!(", ends {}", sides.join("/")) };
        format!("{}, after {length} steps{ending}", rollout.outcome)
    }
}

/// A place in the end state that is NaN, and that was a number at the start. An environment's own
/// tests for failure are false there too, so such an episode has not been shown to pass.
fn diverged_place(rollout: &Rollout) -> Option<usize> {
    let start = rollout.trajectory.as_ref()?.states().next()?;
    rollout.end_state.iter().zip(start).position(|(end, start)| end.is_nan() && !start.is_nan())
}

fn names(space: &Space, trial: &Trial, rollout: &Rollout) -> Value {
    json!({
        "total_reward": rollout.total_reward,
        "steps": rollout.steps,
        "terminated": !rollout.truncated,
        "truncated": rollout.truncated,
        "outcome": rollout.outcome,
        "end": rollout.end_state,
        "info": rollout.info,
        "scenario": space.show(&trial.scenario),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Purpose;

    fn judged(rule: Value, info: Value) -> Rollout {
        let space = Space::of_seeds();
        let mut rollout = Rollout {
            outcome: "terminated".into(),
            steps: 20,
            total_reward: 50.0,
            end_state: vec![1.0, -2.0],
            info: info.as_object().unwrap().clone(),
            ..Rollout::default()
        };
        let judge = Judge::new(&serde_json::from_value(rule).unwrap()).unwrap();
        judge.judge(&space, &Trial::new(space.nominal(), 0, Purpose::Given), &mut rollout);
        rollout
    }

    #[test]
    fn each_condition_decides() {
        let cases = [
            (json!({}), json!({}), Verdict::Unjudged),
            (json!({}), json!({"is_success": 0.0}), Verdict::Fail),
            (json!({}), json!({"is_success": true}), Verdict::Pass),
            (json!({"return_below": 10}), json!({"is_success": false}), Verdict::Pass),
            (json!({"return_below": 10, "steps_above": 19}), json!({}), Verdict::Fail),
            (json!({"terminated": true}), json!({}), Verdict::Fail),
            (json!({"truncated": true}), json!({}), Verdict::Pass),
            (json!({"info": "crashed"}), json!({"crashed": true}), Verdict::Fail),
            (json!({"info": "crashd"}), json!({"crashed": true}), Verdict::Error),
            (json!({"when": "end[1] < -1 and terminated"}), json!({}), Verdict::Fail),
        ];
        for (rule, info, verdict) in cases {
            assert_eq!(judged(rule.clone(), info).verdict, verdict, "{rule}");
        }
    }

    #[test]
    fn a_number_that_is_not_finite_never_passes_a_rule_that_reads_it() {
        let space = Space::of_seeds();
        let verdict = |judge: &Judge, start: f32, end: f64| {
            let trajectory = Some(crate::Trajectory::new(vec![0], vec![start, 0.0]));
            let mut rollout = Rollout {
                end_state: vec![end, -1.0],
                truncated: true,
                trajectory,
                ..Rollout::default()
            };
            judge.judge(&space, &Trial::new(space.nominal(), 0, Purpose::Given), &mut rollout);
            rollout.verdict
        };
        let judge = |rule: Value| Judge::new(&serde_json::from_value(rule).unwrap()).unwrap();
        for when in
            ["end[0] > 0.2", "abs(end[0]) > 0.2", "max(end[0], 0) > 1", "end[0] > 1 or end[1] > 1"]
        {
            for end in [f64::NAN, f64::INFINITY] {
                assert_eq!(
                    verdict(&judge(json!({"when": when})), f32::NAN, end),
                    Verdict::Error,
                    "{when}"
                );
            }
        }
        assert_eq!(verdict(&judge(json!({"when": "sqrt(end[1]) > 5"})), 0.0, 0.0), Verdict::Error);
        assert_eq!(verdict(&judge(json!({"terminated": true})), 0.0, f64::NAN), Verdict::Error);
        // An entry that no rule reads may be missing all along, or out of a sensor's range.
        let other_entry = judge(json!({"when": "end[1] > 0"}));
        assert_eq!(verdict(&other_entry, f32::NAN, f64::NAN), Verdict::Pass);
        assert_eq!(verdict(&other_entry, 0.0, f64::INFINITY), Verdict::Pass);
        let released = judge(json!({"when": "end[0] > 0.2"})).letting_nan_pass().unwrap();
        assert_eq!(verdict(&released, 0.0, f64::NAN), Verdict::Pass);
    }

    #[test]
    fn failures_get_a_margin_and_a_kind() {
        let plain = judged(json!({"return_below": 80}), json!({}));
        assert_eq!(plain.margin, Some(-30.0));
        assert_eq!(plain.kind.unwrap(), "terminated, after 16-63 steps, ends high/low");
        let own =
            json!({"return_below": 80, "margin": "end[0]", "kind": ["outcome", "steps // 8"]});
        let own = judged(own, json!({}));
        assert_eq!((own.margin, own.kind.unwrap().as_str()), (Some(1.0), "terminated, 2"));
    }
}
