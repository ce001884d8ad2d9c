//! `explain`: learns causes from one set of episodes, and checks them on fresh ones.
//!
//! Its stored keys and its types call such a cause a rule, as version 0.1 did.

mod checking;
mod explainer;
mod explanation;
mod report;

pub use report::{add_checked_rules, add_risk, add_risk_and_rules, add_rules};

use crate::command::Command;
use crate::engine::{Engine, Pace, Recording, StoredSpec};
use crate::findings::Answer;
use crate::session::Context;
use crate::spec::{
    Catalogue, Checks, Machine, Part, Parts, Role, Seed, Setting, SourceRun, Table, Test,
    Trajectories, check_count, parts,
};
use checking::Judgement;
use clap::Args;
use explainer::Explainer;
use explanation::Explanation;
use falter_core::text::counted;
use falter_core::{Result, Warning};
use falter_report::Kept;
use falter_store::Reader;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The usual episodes, where they run natively and where they run in Python.
const NATIVE_BUDGET: u64 = 40_000;
const PYTHON_BUDGET: u64 = 2000;

/// With fewer failures than this, rules may be missed, and their figures are rough.
const ENOUGH_FAILURES: u64 = 30;

pub struct Explain;

parts! {
    pub struct Options {
        source: SourceRun,
        test: Test,
        budget: FreshEpisodes,
        seed: Seed,
        machine: Machine,
        out: RulesFolder,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FreshEpisodes {
    /// Fresh episodes to spend [default: 40,000 natively, and else 2,000]
    #[arg(long, value_name = "N")]
    budget: Option<u64>,
}

impl Part for FreshEpisodes {
    fn check(&self) -> Result<()> {
        check_count("budget", self.budget, 1..=u32::MAX as usize)
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RulesFolder {
    /// Where to write the causes, as rules.json [default: the run's folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Part for RulesFolder {
    const ROLE: Role = Role::Local;
}

impl Command for Explain {
    const NAME: &str = "explain";
    const ABOUT: &str =
        "Find a run's main causes of failure, and measure each one's share of the risk";
    type Options = Options;

    fn hidden() -> Vec<Setting> {
        Checks::settings()
    }

    fn stored_test(given: &Table, catalogue: &Catalogue) -> Result<Option<StoredSpec>> {
        StoredSpec::of_source(given, catalogue)
    }

    fn run(options: Options, stored: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let source = Reader::open(options.source.path()?)?;
        let mut engine = Engine::start(&options.test, &options.machine, context)?;
        let is_as_stored = stored.map_or(Ok(false), |stored| engine.is_test_of(&stored))?;
        let usual = if engine.testbed.is_in_rust { NATIVE_BUDGET } else { PYTHON_BUDGET };
        let budget = options.budget.budget.unwrap_or(usual);
        let mut explainer =
            Explainer::new(&source, &engine.setup, budget, options.seed.value(), context)?;

        let folder = options.out.out.as_deref().unwrap_or(source.folder());
        let recording = Recording::new(Pace::episodes(budget).with_verdicts(), Trajectories::None);
        let tally = engine.record_trials(folder, &source, recording, &mut explainer)?;
        let (judgement, causes) = explainer.finish(&mut *engine.testbed.runner)?;
        warn_if_too_small(&judgement, budget, context);
        let Judgement { risk: base_rate, rules, .. } = judgement;
        let explanation = Explanation {
            covered: rules.iter().map(|rule| rule.added_share).sum(),
            base_rate,
            rules,
            causes,
            agent: engine.testbed.identity.agents[0].clone(),
            of_another_test: !is_as_stored,
            episodes: tally.episodes,
            seconds: context.seconds(),
            out: folder.to_string_lossy().into(),
            warnings: context.warnings(),
        };
        explanation.keep(folder)?;
        engine.forget_trials(folder).map(|()| explanation.answer())
    }
}

fn warn_if_too_small(judgement: &Judgement, budget: u64, context: &Context) {
    let shortfall = match (judgement.in_doubt, judgement.risk.counted_failures) {
        (0, ENOUGH_FAILURES..) => return,
        (0, failures) => format!("it met only {}", counted(failures, "failure")),
        (rules, _) => {
            format!("{} could be neither confirmed nor ruled out", counted(rules, "cause"))
        }
    };
    let message = format!(
        "a budget of {} is too small: {shortfall}. Give a larger --budget",
        counted(budget, "episode")
    );
    context.warn(Warning::new("budget-too-small", message));
}
