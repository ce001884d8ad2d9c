//! What a run's report opens with: the verdict, the risk and the rules. It runs no episode.

use super::explain::{LEAST_FAILURES, stored_failures};
use super::explanation::Explanation;
use crate::changes::agent_change;
use crate::folder::quoted;
use crate::{Kept, Settings, Summary, declared_space};
use falter_core::Result;
use falter_core::text::percent;
use falter_report::Document;
use falter_search::Random;
use falter_store::Reader;
use falter_triage::rules::{self, Evidence};
use serde_json::Value;

const BACKGROUND: u64 = 8192;
/// What unchecked rules assume, where the base rate is unknown.
const USUAL_BASE_RATE: f64 = 0.02;

/// Rules from the run's own failures, each with its figures.
fn unchecked_rules(run: &Reader, base_rate: Option<f64>) -> Result<Vec<(String, String)>> {
    let space = declared_space(&Settings::parse(&run.fact("settings")?)?)?;
    let failures = stored_failures(run, &space)?;
    if failures.len() < LEAST_FAILURES || space.is_only_a_seed() {
        return Ok(Vec::new());
    }
    let row =
        |number| Random::scenario(&space, 0, number).map(|scenario| space.row(&scenario, &[]));
    let background: Vec<_> = (0..BACKGROUND).map(row).collect::<Result<_>>()?;
    let (columns, base_rate) = (space.columns(0), base_rate.unwrap_or(USUAL_BASE_RATE));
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
    let evidence =
        Evidence { columns: &columns, failures: &failures, background: &background, base_rate };
    Ok(rules::learn(&evidence).into_iter().map(described).collect())
}

pub fn add_sections(run: &Reader, page: &mut Document) -> Result<()> {
    let (summary, folder): (Option<Summary>, _) = (run.fact("summary")?, quoted(run.folder()));
    let agents: Vec<Value> = run.fact("agents")?;
    let is_of_this_agent = |rules: &Explanation| {
        !rules.of_another_test
            && agents.first().is_some_and(|agent| agent_change(agent, &rules.agent).is_none())
    };
    let explanation = Explanation::is_in(run.folder())
        .then(|| Explanation::open(run.folder()))
        .transpose()?
        .filter(is_of_this_agent);
    let rate = summary.as_ref().and_then(|summary| summary.failure_rate);
    if summary.as_ref().is_some_and(|summary| summary.coverage.is_some()) {
        page.heading("Failures");
    }
    match (&summary, &explanation) {
        (Some(Summary { comparison: Some(comparison), .. }), _) => {
            page.set_headline(comparison.headline());
            comparison.details().iter().for_each(|line| _ = page.text(line));
        }
        (Some(Summary { risk: Some(risk), .. }), _) => {
            page.set_headline(risk.headline());
            page.text(risk.details());
        }
        (Some(Summary { shrinking: Some(shrinking), kinds, .. }), None) => {
            page.text(shrinking.text(*kinds));
            return Ok(());
        }
        (_, Some(Explanation { base_rate, .. })) => {
            page.verdict(format!("{}.", base_rate.headline())).aside(base_rate.details());
        }
        _ => match rate {
            Some(rate) => _ = page.verdict(format!("Random scenarios fail at {rate}.")),
            None => {
                _ = page.aside("The risk in use has not been measured. `falter risk` estimates it.")
            }
        },
    }
    if let Some(explanation) = explanation {
        explanation.add_rules(page.heading("When it fails"));
    } else if summary.is_none_or(|summary| summary.failures > 0 && summary.coverage.is_none()) {
        let rules = unchecked_rules(run, rate.map(|rate| rate.probability))?;
        let advice = match rules.is_empty() {
            true => "For rules that are checked on fresh episodes",
            false => {
                "These rules describe this run's failures, and are unchecked. To learn and check them on fresh episodes"
            }
        };
        page.heading("When it fails")
            .aside(format!("{advice}, run: falter explain {folder}"))
            .list(rules);
    }
    Ok(())
}
