//! `coverage`: a run that also measures what its episodes exercised.

mod measurement;
mod page;
mod settings;
mod sheet;

pub use page::Measured;
pub use settings::{ActiveThreshold, CoverageSettings};

use super::{explain, run};
use crate::command::Command;
use crate::engine::StoredSpec;
use crate::findings::{Answer, RunSummary};
use crate::session::Context;
use crate::spec::parts;
use falter_core::Result;
use falter_report::Document;
use falter_store::Reader;
use measurement::Measurement;
use serde_json::json;

pub struct Coverage;

parts! {
    pub struct Options {
        run: run::Options,
        threshold: ActiveThreshold,
        coverage: CoverageSettings,
    }
}

impl Command for Coverage {
    const NAME: &str = "coverage";
    const ABOUT: &str = "Run scenarios, and measure what they exercise of the agent's neurons";
    type Options = Options;

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let prepared = run::Prepared::new(&options.run, context)?;
        let layers = prepared.engine.testbed.runner.layers()?;
        let plan = options.coverage.plan(&options.threshold, &layers, context)?;
        let run = match prepared.engine.finished(&prepared.destination)? {
            Some(finished) => finished,
            None => {
                let mut prepared = prepared.checked()?;
                let seed = options.run.seed.value();
                let mut measurement =
                    Measurement::new(plan, &options.coverage, seed, &mut prepared.engine)?;
                let mut played = prepared.play(vec![&mut measurement])?;
                let (measured, details) = measurement.conclude(context);
                played.store.set_facts(&[("coverage", json!(details))])?;
                played.conclude(measured)
            }
        };
        let gate = options.run.gate(&run.summary.totals);
        run.answer(gate, context)
    }

    fn describe_run(run: &Reader) -> Result<Answer> {
        RunSummary::<Measured>::describe(run)
    }

    fn add_to_report(run: &Reader, page: &mut Document) -> Result<()> {
        let Some(summary) = RunSummary::<Measured>::of_finished(run)? else {
            return explain::add_risk_and_rules(run, page);
        };
        if let Some(details) = run.fact("coverage")? {
            summary.own.add_sections(&details, summary.totals.episodes, page);
        }
        explain::add_risk(run, page.heading("Failures"))?;
        explain::add_checked_rules(run, page).map(drop)
    }
}
