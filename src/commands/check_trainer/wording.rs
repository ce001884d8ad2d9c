//! A check in words and tables, for the terminal and the page alike.

use super::check::Check;
use falter_core::text::{counted, grouped};
use falter_oracle::probe::{Finding, Reading, Status};
use falter_oracle::{Verdict, lpea};
use falter_report::{Table, short};

/// Wrong readings that one failure lists.
const LISTED: usize = 3;

pub(super) fn number(value: f64) -> String {
    let text = if value.abs() < 1e4 { format!("{value:.2}") } else { short(value) };
    if text == "-0.00" { "0.00".into() } else { text }
}

pub(super) fn allowed(reading: &Reading) -> String {
    match (reading.low.map(number), reading.high.map(number)) {
        (Some(low), Some(high)) => format!("{low} to {high}"),
        (Some(low), None) => format!("at least {low}"),
        (None, high) => format!("at most {}", high.unwrap_or_default()),
    }
}

pub(super) fn is_in_doubt(finding: &Finding) -> bool {
    matches!(finding.status, Status::Fail | Status::Inconclusive)
}

/// What a probe that did not pass expected, what was learned, and where to look.
pub fn explain(finding: &Finding) -> String {
    let Some(attempt) = finding.deciding_attempt().filter(|_| is_in_doubt(finding)) else {
        return finding.reason.clone().unwrap_or_default();
    };
    let missed = finding.attempts.iter().filter(|attempt| !attempt.holds()).count();
    let mut lines = vec![format!(
        "`{}` ({}) was wrong in {missed} of {} trainings, of up to {} steps.",
        finding.name,
        finding.task,
        finding.attempts.len(),
        grouped(attempt.steps)
    )];
    let mut wrong: Vec<_> =
        attempt.readings.iter().filter(|reading| reading.error() > 1.0).collect();
    wrong.sort_by(|a, b| b.error().total_cmp(&a.error()));
    lines.extend(wrong.iter().take(LISTED).map(|reading| {
        let (expected, learned) = (number(reading.expected), number(reading.learned));
        format!("  {}: expected {expected}, learned {learned}", reading.name)
    }));
    lines.extend(finding.reason.iter().map(|reason| format!("  Inconclusive: {reason}.")));
    lines.extend(finding.diagnosis.iter().map(|diagnosis| format!("  Likely cause: {diagnosis}.")));
    if !finding.suspects.is_empty() {
        lines.push(match (finding.diagnosis.is_some(), finding.suspects.len()) {
            (true, _) => "  There is a further fault, which may be:".into(),
            (false, 1) => "  The evidence is mixed, but the cause may be:".into(),
            (false, _) => "  These causes fit, and the probes cannot tell them apart:".into(),
        });
        lines.extend(finding.suspects.iter().map(|fault| format!("    - {}", fault.sentence())));
    }
    lines.push(format!("  Look at: {}.", finding.look_at));
    lines.join("\n")
}

impl Check {
    pub(super) fn headline(&self) -> String {
        let verdict = match self.verdict {
            Verdict::Pass => "passes",
            Verdict::Fail => "fails",
            Verdict::Inconclusive => "is inconclusive",
        };
        let grounds = if let Some(plan) = &self.lpea {
            let complying =
                self.plants.iter().filter(|controller| plan.complies(controller)).count();
            let (steps, plants) = (plan.step_threshold, plan.plant_threshold);
            format!(
                "{complying} of {} comply with LPEA({steps}, {plants})",
                counted(self.plants.len() as u64, "controller")
            )
        } else {
            let ran = || self.probes.iter().filter(|finding| !finding.attempts.is_empty());
            let held = ran().filter(|finding| finding.status == Status::Pass).count();
            format!("{held} of {} held", counted(ran().count() as u64, "probe"))
        };
        format!("{} {verdict}: {grounds}", self.trainer)
    }

    pub(super) fn probe_table(&self) -> Table {
        let row = |finding: &Finding| {
            let note = match (&finding.reason, finding.deciding_attempt()) {
                (Some(reason), _) => reason.clone(),
                (_, Some(last)) if finding.attempts.len() > 1 && finding.status == Status::Pass => {
                    format!("needed {} steps", grouped(last.steps))
                }
                _ => String::new(),
            };
            let status = format!("{:?}", finding.status);
            vec![
                finding.name.clone(),
                if is_in_doubt(finding) { status.to_uppercase() } else { status.to_lowercase() },
                note,
            ]
        };
        let asked_for = self.probes.iter().filter(|finding| finding.was_asked_for());
        Table::new(&["Probe", "Result", "Note"], asked_for.map(row))
    }

    pub(super) fn plant_table(&self, plan: &lpea::Plan) -> Table {
        let cost = |cost: Option<f64>| cost.map_or("runs away".into(), short);
        let row = |(controller, number): (&lpea::Controller, u32)| match &controller.diverged {
            Some(place) => vec![
                number.to_string(),
                "".into(),
                "no".into(),
                "".into(),
                "".into(),
                place.clone(),
            ],
            None => vec![
                number.to_string(),
                format!("{:.1}%", controller.falls),
                if plan.complies(controller) { "yes" } else { "no" }.into(),
                cost(controller.cost),
                cost(controller.optimal_cost),
                controller
                    .cost
                    .zip(controller.optimal_cost)
                    .map(|(own, best)| short(own / best))
                    .unwrap_or_default(),
            ],
        };
        Table::new(
            &["Plant", "V falls", "Complies", "Cost", "LQR cost", "Ratio"],
            self.plants.iter().zip(1..).map(row),
        )
    }

    pub(super) fn early_stop(&self) -> Option<String> {
        let plan = self.lpea.as_ref().filter(|plan| plan.plants > self.plants.len())?;
        Some(format!(
            "The verdict was settled after {} of {} plants.",
            self.plants.len(),
            plan.plants
        ))
    }

    pub(super) fn printed(&self) -> String {
        let table =
            self.lpea.as_ref().map_or_else(|| self.probe_table(), |plan| self.plant_table(plan));
        let mut parts = vec![table.text()];
        parts.extend(self.probes.iter().filter(|finding| is_in_doubt(finding)).map(explain));
        parts.extend(self.early_stop());
        parts.push(format!("{}, in {:.1} s.", self.headline(), self.footer.seconds));
        parts.join("\n\n")
    }
}
