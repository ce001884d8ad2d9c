//! The sections of a run's report that give its risk and its rules. They run no episode.

use super::explainer::{LEAST_FAILURES, stored_failures};
use super::explanation::Explanation;
use crate::findings::{Plain, RunSummary, quoted};
use crate::spec::{EnvSettings, Parts};
use falter_core::text::percent;
use falter_core::{Rate, Result};
use falter_report::{Document, Kept};
use falter_search::Random;
use falter_store::Reader;
use falter_triage::rules::{self, Evidence};
use serde_json::Value;

const BACKGROUND: u64 = 8192;
/// What unchecked rules assume, where the base rate is unknown.
const USUAL_BASE_RATE: f64 = 0.02;

/// Rules from the run's own failures, each with its figures.
fn unchecked_rules(run: &Reader, base_rate: Option<f64>) -> Result<Vec<(String, String)>> {
    let space = EnvSettings::take(&run.fact("settings")?)?.declared_space()?;
    let failures = stored_failures(run, &space)?;
    if failures.len() < LEAST_FAILURES || space.is_only_a_seed() {
        return Ok(Vec::new());
    }
    let row =
        |number| Random::scenario(&space, 0, number).map(|scenario| space.row(&scenario, &[]));
    let background: Vec<_> = (0..BACKGROUND).map(row).collect::<Result<_>>()?;
    let columns = space.columns(0);
    let base_rate = base_rate.unwrap_or(USUAL_BASE_RATE);
    let described = |rule: rules::Rule| {
        let covered =
            failures.iter().filter(|failure| rule.holds(&failure.0)).map(|failure| failure.1);
        let share = covered.sum::<f64>() / failures.iter().map(|failure| failure.1).sum::<f64>();
        let figures = format!(
            "It holds in {} of these failures, and in {} of random scenarios.",
            percent(share),
            percent(rule.prevalence)
        );
        (format!("When {}.", rule.text), figures)
    };
    let evidence = Evidence {
        space: &space,
        columns: &columns,
        failures: &failures,
        background: &background,
        base_rate,
    };
    Ok(rules::learn(&evidence).into_iter().map(described).collect())
}

/// What `explain` has found of this run's own agent and test.
fn explanation_of(run: &Reader) -> Result<Option<Explanation>> {
    if !Explanation::is_in(run.folder()) {
        return Ok(None);
    }
    let explanation = Explanation::open(run.folder())?;
    // Another run's rules may have been written here with --out.
    let agents: Vec<Value> = run.fact("agents")?;
    let is_of_agent = |agent: &Value| match &agent["sha256"] {
        Value::Null => agent["name"] == explanation.agent["name"],
        hash => *hash == explanation.agent["sha256"],
    };
    let is_of_run = !explanation.of_another_test && agents.first().is_some_and(is_of_agent);
    Ok(is_of_run.then_some(explanation))
}

fn failure_rate(run: &Reader) -> Result<Option<Rate>> {
    Ok(RunSummary::<Plain>::of_finished(run)?.and_then(|summary| summary.totals.failure_rate))
}

pub fn add_risk_and_rules(run: &Reader, page: &mut Document) -> Result<()> {
    add_risk(run, page)?;
    add_rules(run, page)
}

/// The risk as `explain` has measured it, or else as the run's random scenarios show it.
pub fn add_risk(run: &Reader, page: &mut Document) -> Result<()> {
    match (explanation_of(run)?, failure_rate(run)?) {
        (Some(Explanation { base_rate, .. }), _) => {
            page.verdict(format!("{}.", base_rate.headline())).aside(base_rate.details())
        }
        (None, Some(rate)) => page.verdict(format!("Random scenarios fail at {rate}.")),
        (None, None) => {
            page.aside("The risk in use has not been measured. `falter risk` estimates it.")
        }
    };
    Ok(())
}

/// Adds the rules that `explain` has checked, and says whether there are any.
pub fn add_checked_rules(run: &Reader, page: &mut Document) -> Result<bool> {
    let Some(explanation) = explanation_of(run)? else { return Ok(false) };
    explanation.add_rules(page.heading("When it fails"));
    Ok(true)
}

/// The checked rules, or else unchecked ones from the run's own failures.
pub fn add_rules(run: &Reader, page: &mut Document) -> Result<()> {
    let summary = RunSummary::<Plain>::of_finished(run)?;
    if add_checked_rules(run, page)? || summary.is_some_and(|summary| summary.totals.failures == 0)
    {
        return Ok(());
    }
    let rules = unchecked_rules(run, failure_rate(run)?.map(|rate| rate.probability))?;
    let advice = match rules.is_empty() {
        true => "For causes that are checked on fresh episodes",
        false => {
            "These causes are read from this run's failures, and are unchecked. To check them on fresh episodes"
        }
    };
    let folder = quoted(run.folder());
    page.heading("When it fails")
        .aside(format!("{advice}, run: falter explain {folder}"))
        .list(rules);
    Ok(())
}
