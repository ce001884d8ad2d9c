//! What came of each replayed case, for the terminal, JSON and JUnit.

use crate::commands::suite::Case;
use crate::findings::{Answer, Evidence, Gate};
use falter_core::text::{counted, grouped};
use falter_core::{Episode, Result, Rollout, Verdict};
use falter_report::{Outcome, TestCase};
use serde::Serialize;
use serde_json::{Value, json};

const PRINTED: usize = 10;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Pass,
    Fail,
    /// A known failure.
    Expected,
    Flaky,
    /// It broke, or ran to its end with no verdict.
    Error,
}

#[derive(Serialize)]
pub struct Replayed {
    name: String,
    /// The cause that it was put down to when it was saved.
    cause: Option<String>,
    status: Status,
    /// Whether any of its runs failed, and whether that is marked as known.
    failed: bool,
    expected: bool,
    scenario: Value,
    seed: u64,
    message: String,
    /// Whether any of its runs had no verdict, though none broke.
    unjudged: bool,
    #[serde(skip)]
    steps: u64,
}

impl Replayed {
    /// `should_fail` says that nothing has changed since the case failed.
    pub fn of(case: &Case, runs: &[&Episode], should_fail: bool) -> Self {
        let with = |verdict| {
            runs.iter().map(|run| &run.rollout).filter(move |rollout| rollout.verdict == verdict)
        };
        let failures = with(Verdict::Fail).count();
        let all = runs.len();
        let unjudged = with(Verdict::Unjudged).count() > 0 && with(Verdict::Error).count() == 0;
        let Rollout { outcome, steps, total_reward, kind, .. } =
            with(Verdict::Fail).next().unwrap_or(&runs[0].rollout);
        let ending = format!(
            "{}, after {}, return {}",
            kind.as_ref().unwrap_or(outcome),
            counted(*steps, "step"),
            falter_report::short(*total_reward)
        );
        let (status, message) = match with(Verdict::Error).next() {
            Some(broken) => (Status::Error, broken.error.clone().unwrap_or_default()),
            None if unjudged => (
                Status::Error,
                format!("no verdict; say what a failure is under [failure] in the suite: {ending}"),
            ),
            None if failures == all && case.expected => {
                (Status::Expected, format!("a known failure: {ending}"))
            }
            None if failures == all => (Status::Fail, ending),
            None if failures > 0 => {
                (Status::Flaky, format!("flaky: {failures} of {all} runs failed: {ending}"))
            }
            None if should_fail || case.flaky => {
                (Status::Flaky, "flaky: the failure did not reproduce".into())
            }
            None if case.expected => {
                (Status::Pass, format!("it passes, so it need not be marked as expected: {ending}"))
            }
            None => (Status::Pass, ending),
        };
        Self {
            name: case.kind.clone(),
            cause: case.cause.clone(),
            status,
            failed: failures > 0,
            expected: case.expected,
            scenario: case.scenario.clone(),
            seed: runs[0].trial.seed,
            message,
            unjudged,
            steps: runs.iter().map(|run| run.rollout.steps).sum(),
        }
    }

    fn holds(&self) -> bool {
        self.status != Status::Error && (self.expected || !self.failed)
    }

    fn test_case(&self, seconds: f64) -> TestCase {
        let outcome = match self.status {
            Status::Pass => Outcome::Passed,
            Status::Error => Outcome::Error,
            _ if self.holds() => Outcome::Skipped,
            _ => Outcome::Failure,
        };
        let mut details = format!("scenario {}, seed {}", self.scenario, self.seed);
        details.extend(self.cause.iter().map(|cause| format!(", where {cause}")));
        TestCase {
            name: self.name.clone(),
            outcome,
            message: self.message.clone(),
            details,
            seconds,
        }
    }
}

/// Cases run side by side, so each is given a share of the time in proportion to its steps.
pub fn junit(name: &str, seconds: f64, cases: &[Replayed]) -> Result<String> {
    let steps = cases.iter().map(|case| case.steps).sum::<u64>().max(1);
    let test = |case: &Replayed| case.test_case(seconds * case.steps as f64 / steps as f64);
    falter_report::junit(name, seconds, &cases.iter().map(test).collect::<Vec<_>>())
}

fn gate(cases: &[Replayed]) -> Gate {
    let count = |is: fn(&&Replayed) -> bool| cases.iter().filter(is).count() as u64;
    let failed = count(|case| case.failed && !case.expected);
    let evidence = Evidence {
        episodes: cases.len() as u64,
        errors: count(|case| case.status == Status::Error && !case.unjudged),
        unjudged: count(|case| case.unjudged),
    };
    Gate::new(
        "replay",
        (failed > 0).then(|| format!("{} failed", counted(failed, "case"))),
        evidence,
    )
}

pub fn answer(cases: &[Replayed], agent: &str, mut data: Value) -> Answer {
    let count = |status| cases.iter().filter(|case| case.status == status).count() as u64;
    let mut tallies = Vec::new();
    for (status, key, words) in [
        (Status::Pass, "passes", "passed"),
        (Status::Fail, "unexpected_failures", "failed"),
        (Status::Expected, "expected_failures", "failed as expected"),
        (Status::Flaky, "flaky", "flaky"),
        (Status::Error, "errors", "ended in an error"),
    ] {
        data[key] = count(status).into();
        tallies.extend(
            (count(status) > 0 || status == Status::Pass)
                .then(|| format!("{} {words}", grouped(count(status)))),
        );
    }
    data["episodes"] = cases.len().into();
    data["failures"] = cases.iter().filter(|case| case.failed).count().into();
    data["cases"] = json!(cases);
    let mut text = format!(
        "Replayed {} with {agent}: {}.\n",
        counted(cases.len() as u64, "case"),
        tallies.join(", ")
    );
    let is_notable = |case: &&Replayed| {
        cases.len() == 1
            || !case.holds()
            || case.status == Status::Flaky
            || (case.expected && !case.failed)
    };
    let mut notable = cases.iter().filter(is_notable);
    for case in notable.by_ref().take(PRINTED) {
        let lines = [
            match case.cause.as_ref().filter(|cause| !case.name.contains(*cause)) {
                Some(cause) => format!("{}, where {cause}", case.name),
                None => case.name.clone(),
            },
            format!("  {}", case.scenario),
            format!("  {}", case.message.trim_end().lines().last().unwrap_or_default()),
        ];
        text +=
            &format!("\n{}\n", lines.map(|line| line.replace(char::is_control, " ")).join("\n"));
    }
    if let more @ 1.. = notable.count() {
        text +=
            &format!("\nAnd {} more; --json or --junit lists them all.\n", grouped(more as u64));
    }
    let gate = gate(cases);
    text.extend(gate.complaint().map(|complaint| format!("\n{complaint}")));
    data["gates"] = json!([gate]);
    Answer { holds: gate.holds, ..Answer::new(data, text, "") }
}
