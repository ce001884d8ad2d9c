//! What the report of a run of `tolerances` opens with.

use super::findings::Limits;
use super::wording::{fails_at, held, shown};
use crate::findings::quoted;
use falter_core::text::counted;
use falter_report::{Document, Span, SpanRow, Standing, Table, Track};
use falter_triage::tolerance::{Measured, Requirement, Tolerance, Tried};
use serde_json::Value;
use std::path::Path;

/// The most options of a choice that are drawn, and the most whose failures are listed.
const OPTIONS_DRAWN: usize = 120;
const OPTIONS_LISTED: usize = 3;

pub fn add(limits: &Limits, folder: &Path, page: &mut Document) {
    page.set_headline(limits.headline());
    page.text(limits.remarks().join(" "));
    let rows = limits.rows();
    if rows.is_empty() {
        return;
    }
    page.heading("Tolerances");
    page.aside(
        "The green band holds, and the upright line is nominal. Each dot is a value that was \
         tried: red where an episode failed, and grey where one ended in an error. A blue arrow \
         marks a required value. Options that fail are struck out.",
    );
    let labels: &[&str] = if limits.evidence.len() > 1 { &["Agent:", "Other:"] } else { &[""] };
    let row = |(field, of_agents): (&Measured, Vec<Option<&Measured>>)| {
        let required = limits.requirements.of(&field.name);
        let tracks = of_agents.iter().zip(labels);
        SpanRow {
            name: field.name.clone(),
            note: required.map_or(String::new(), |required| verdict_on(required, of_agents[0])),
            tracks: tracks
                .filter_map(|(own, label)| Some(track((*own)?, label, required)))
                .collect(),
        }
    };
    page.spans(rows.into_iter().map(row).collect());

    let mut failures = Vec::new();
    for field in &limits.evidence[0].fields {
        for tried in field.limits().into_iter().take(OPTIONS_LISTED) {
            let Some(episode) = tried.episode else { continue };
            let command = format!("falter watch {} --episode {episode}", quoted(folder));
            failures.push(vec![field.name.clone(), shown(&tried.value), command]);
        }
    }
    if !failures.is_empty() {
        page.heading("The failure at each limit");
        page.table(Table::new(&["Field", "Value", "To see it"], failures));
    }
}

fn verdict_on(required: &Requirement, field: Option<&Measured>) -> String {
    let is_met = field.is_some_and(|field| required.shortfall(&field.tolerance).is_none());
    let what = match required {
        Requirement::Between([low, high]) => format!("{low} to {high}"),
        Requirement::Options(options) => counted(options.len() as u64, "option"),
    };
    format!("required: {what}, {}", if is_met { "met" } else { "NOT met" })
}

fn track(field: &Measured, label: &str, required: Option<&Requirement>) -> Track {
    let caption = match fails_at(field) {
        Some(values) => format!("holds at {}; fails at {values}", held(field)),
        None => format!("holds at {}", held(field)),
    };
    let mut track = Track { label: label.into(), caption, span: None, options: Vec::new() };
    let number = |value: &Value| value.as_f64().unwrap_or_default();
    match (&field.tolerance, field.range) {
        (Tolerance::Interval { nominal, low, high, .. }, Some(range)) => {
            let ends = range.map(|end| shown(&end.into()));
            let mut span = Span::new(range, ends, number(nominal), [number(low), number(high)]);
            for tried in &field.tried {
                span.add_dot(number(&tried.value), standing(tried), title(tried));
            }
            if let Some(Requirement::Between(ends)) = required {
                ends.iter()
                    .filter(|&&end| end != number(nominal))
                    .for_each(|&end| span.require(end));
            }
            track.span = Some(span);
        }
        _ => {
            let drawn = field.tried.iter().take(OPTIONS_DRAWN);
            track.options = drawn.map(|tried| (shown(&tried.value), standing(tried))).collect();
        }
    }
    track
}

fn standing(tried: &Tried) -> Standing {
    match () {
        () if tried.failures > 0 => Standing::Failed,
        () if tried.passed() => Standing::Passed,
        () => Standing::Unknown,
    }
}

fn title(tried: &Tried) -> String {
    let passed = tried.runs - tried.failures - tried.errors;
    format!("{}: {passed} of {} passed", shown(&tried.value), counted(tried.runs as u64, "episode"))
}
