//! `shrink`: one failure of each cause and each kind, reduced to its simplest scenario.

mod exemplars;
mod reduction;

pub use exemplars::exemplars;
pub use reduction::{Reduction, Shrinking};

use crate::command::Command;
use crate::engine::{Destination, Engine, Recording, StoredSpec};
use crate::findings::{Answer, RunSummary};
use crate::session::Context;
use crate::spec::{
    Catalogue, Checks, Machine, Out, Part, Parts, Seed, Setting, SourceRun, Table, Test,
    Trajectories, check_count, parts,
};
use clap::Args;
use falter_core::Result;
use falter_report::Document;
use falter_store::Reader;
use serde::{Deserialize, Serialize};

pub struct Shrink;

parts! {
    pub struct Options {
        source: SourceRun,
        test: Test,
        budget: ShrinkBudget,
        machine: Machine,
        out: Out,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShrinkBudget {
    /// The most episodes to spend on shrinking [default: 300 for each failure kept]
    #[arg(long, value_name = "N")]
    pub budget: Option<u64>,
}

impl Part for ShrinkBudget {
    fn check(&self) -> Result<()> {
        check_count("budget", self.budget, 1..=u32::MAX as usize)
    }
}

impl Command for Shrink {
    const NAME: &str = "shrink";
    const ABOUT: &str = "Reduce one failure of each cause and kind to its simplest scenario";
    type Options = Options;

    fn hidden() -> Vec<Setting> {
        [Seed::settings(), Checks::settings()].concat()
    }

    fn stored_test(given: &Table, catalogue: &Catalogue) -> Result<Option<StoredSpec>> {
        StoredSpec::of_source(given, catalogue)
    }

    fn run(options: Options, stored: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let source = Reader::open(options.source.path()?)?;
        let destination = Destination::unused(&options.out, context)?;
        let mut engine = Engine::start(&options.test, &options.machine, context)?;
        let is_as_stored = stored.map_or(Ok(false), |stored| engine.is_test_of(&stored))?;
        let mut reduction = Reduction::new(&source, &engine.setup.space, options.budget.budget)?;

        let folder = destination.folder("shrunk")?;
        let recording = Recording::new(reduction.pace(), Trajectories::Failures);
        engine.record_trials(&folder, &source, recording, &mut reduction)?;
        let (results, shrinking) = reduction.finish(is_as_stored, context)?;
        let answer = engine.store(&folder, &results)?.conclude(shrinking).answer([], context)?;
        engine.forget_trials(&folder).map(|()| answer)
    }

    fn describe_run(run: &Reader) -> Result<Answer> {
        RunSummary::<Shrinking>::describe(run)
    }

    fn add_to_report(run: &Reader, page: &mut Document) -> Result<()> {
        if let Some(summary) = RunSummary::<Shrinking>::of_finished(run)? {
            page.text(summary.own.sentence(summary.totals.kinds));
        }
        super::explain::add_checked_rules(run, page).map(drop)
    }
}
