//! An episode over time: its named signals against their rules' bounds, and when each disturbance
//! acted. It shares its time axis with the plots of the observation.

use crate::figure::{LABEL, WIDTH, short};
use falter_core::{Rollout, Scenario, Trajectory};
use falter_disturb::{Plan, Quantifier, Rule};
use serde::Serialize;
use std::fmt::Write;

const MAX_STRIPS: usize = 8;
/// The height of a signal's plot, of a line of text, and of the gap after a plot.
const STRIP: f64 = 76.0;
const LINE: f64 = 26.0;
const GAP: f64 = 10.0;
const RIGHT: f64 = WIDTH - 8.0;
/// The letters that fit left of a plot, and above one.
const LABEL_LETTERS: usize = 19;
const LINE_LETTERS: usize = 48;

#[derive(Default, Serialize)]
pub struct Timeline {
    height: f64,
    steps: u64,
    /// Where the first step and the last lie.
    ends: [f64; 2],
    /// Each path's class and data.
    paths: Vec<(&'static str, String)>,
    /// Each text's class, x, y and words.
    texts: Vec<(&'static str, f64, f64, String)>,
}

impl Timeline {
    /// `None` where the episode has neither signals nor disturbances to show.
    pub fn new(plan: &Plan, scenario: &Scenario, rollout: &Rollout) -> Option<Self> {
        let mut timeline =
            Self { steps: rollout.steps.max(1), ends: [LABEL, RIGHT], ..Self::default() };
        let broken_at = |rule: &Rule| rollout.notes.get("broken_at")?.get(&rule.name)?.as_u64();
        let names = plan.signal_names();
        let signals = rollout.trajectory.as_ref().and_then(|kept| kept.signals.as_deref());
        if let Some(signals) = signals.filter(|signals| signals.width() == names.len()) {
            let rules_of = |column: usize| -> Vec<(&Rule, Option<u64>)> {
                let own = plan.rules().iter().filter(|rule| rule.signal == column);
                own.map(|rule| (rule, broken_at(rule))).collect()
            };
            // The signals of the broken rules come first, and then those of the other rules.
            let mut columns: Vec<usize> = (0..names.len()).collect();
            columns.sort_by_cached_key(|&column| {
                let rules = rules_of(column);
                (rules.iter().all(|(_, step)| step.is_none()), rules.is_empty())
            });
            for column in columns.into_iter().take(MAX_STRIPS) {
                timeline.add_signal(&names[column], signals, column, &rules_of(column));
            }
        }
        for activity in plan.activity(scenario, rollout.steps) {
            timeline.add_activity(&activity.name, activity.from, activity.to);
        }
        if timeline.paths.is_empty() {
            return None;
        }
        timeline.add_axis();
        Some(timeline)
    }

    /// About what it adds to a page.
    pub fn bytes(&self) -> usize {
        let paths = self.paths.iter().map(|(_, data)| data.len() + 35);
        paths.chain(self.texts.iter().map(|(.., words)| 2 * words.len() + 50)).sum()
    }

    fn across(&self, step: u64) -> f64 {
        (LABEL + (RIGHT - LABEL) * step.min(self.steps) as f64 / self.steps as f64).round()
    }

    /// Writes a line whose top is at `top`.
    fn write(&mut self, class: &'static str, x: f64, top: f64, words: &str, letters: usize) {
        let mut shown: String = words.chars().take(letters).collect();
        if shown.len() < words.len() {
            shown.pop();
            shown.push('…');
        }
        self.texts.push((class, x, top + 0.75 * LINE, shown));
    }

    fn add_signal(
        &mut self,
        name: &str,
        signals: &Trajectory,
        column: usize,
        rules: &[(&Rule, Option<u64>)],
    ) {
        for &(rule, broken_at) in rules {
            let (class, words) = match broken_at {
                Some(step) => {
                    ("broken", format!("{} broke at step {step}: {}", rule.name, demand(rule)))
                }
                None => ("", format!("{}: {}", rule.name, demand(rule))),
            };
            self.write(class, 0.0, self.height, &words, LINE_LETTERS);
            self.height += LINE;
        }
        let values: Vec<f64> = signals.states().map(|state| state[column].into()).collect();
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let extremes = |numbers: &mut dyn Iterator<Item = f64>| {
            numbers.fold([f64::NAN; 2], |[low, high], value| [low.min(value), high.max(value)])
        };
        let bounds = rules.iter().flat_map(|(rule, _)| [rule.above, rule.below]).flatten();
        let [low, high] = extremes(&mut finite().chain(bounds));
        let top = self.height;
        let up = |value: f64| {
            let share = if high > low { (value - low) / (high - low) } else { 0.5 };
            (top + 4.0 + (STRIP - 8.0) * (1.0 - share)).round()
        };
        self.paths.push(("strip", format!("M{LABEL} {top}H{RIGHT}v{STRIP}H{LABEL}Z")));
        let [least, most] = extremes(&mut finite());
        let range = match least.is_nan() {
            true => "not a number".into(),
            false => format!("{} to {}", short(least), short(most)),
        };
        self.write("name", 0.0, top + STRIP / 2.0 - LINE, name, LABEL_LETTERS);
        self.write("", 0.0, top + STRIP / 2.0, &range, LABEL_LETTERS);

        let mut line = String::new();
        let mut pen = 'M';
        for (&step, &value) in signals.steps.iter().zip(&values) {
            if value.is_finite() {
                let _ = write!(line, "{pen}{} {}", self.across(step.into()), up(value));
            }
            pen = if value.is_finite() { ' ' } else { 'M' };
        }
        self.paths.push(("path line", line));
        for &(rule, broken_at) in rules {
            let from = self.across(rule.after);
            let to = self.across(rule.within.unwrap_or(u64::MAX));
            for bound in [rule.above, rule.below].into_iter().flatten() {
                self.paths.push(("bound", format!("M{from} {}H{to}", up(bound))));
            }
            if let Some(step) = broken_at {
                self.paths.push(("broken", format!("M{} {top}v{STRIP}", self.across(step))));
            }
        }
        self.height += STRIP + GAP;
    }

    fn add_activity(&mut self, name: &str, from: u64, to: u64) {
        // Something that acts once still gets a mark that can be seen.
        let width = (self.across(to) - self.across(from)).max(5.0);
        let bar = format!("M{} {}h{width}v12h-{width}Z", self.across(from), self.height + 7.0);
        self.paths.push(("acting solid", bar));
        self.write("", 0.0, self.height, name, LABEL_LETTERS);
        self.height += LINE;
    }

    fn add_axis(&mut self) {
        self.write("", LABEL, self.height, "0", LABEL_LETTERS);
        self.write("last", RIGHT, self.height, &format!("step {}", self.steps), LABEL_LETTERS);
        self.height += LINE;
    }
}

/// Such as "always under 0.5".
fn demand(rule: &Rule) -> String {
    let when = match rule.quantifier {
        Quantifier::Always => "always",
        Quantifier::Eventually => "eventually",
        Quantifier::Mean => "mean",
    };
    match (rule.above, rule.below) {
        (Some(above), Some(below)) => format!("{when} {above} to {below}"),
        (Some(above), None) => format!("{when} over {above}"),
        (None, below) => format!("{when} under {}", below.unwrap_or(f64::INFINITY)),
    }
}
