//! `risk`: the failure probability under the scenario distribution.

use crate::command::Command;
use crate::engine::{Concluded, Destination, Engine, Pace, Recording, Setup, StoredSpec};
use crate::findings::{Answer, Risk, RunSummary};
use crate::session::Context;
use crate::spec::{
    Budget, Checks, FailOnFailure, History, Machine, Out, Part, Parts, Resume, Role, Seed, Setting,
    Storing, StrategyName, Test, parts,
};
use clap::Args;
use falter_core::{PastEpisode, Result, Strategy, refuse};
use falter_report::Document;
use falter_search::Random;
use falter_store::Reader;
use falter_triage::Importance;
use serde::{Deserialize, Serialize};

pub struct EstimateRisk;

parts! {
    pub struct Options {
        test: Test,
        budget: Budget,
        history: History,
        strategy: StrategyName,
        seed: Seed,
        machine: Machine,
        out: Out,
        resume: Resume,
        storing: Storing,
        checks: Checks,
        gate: FailOnFailure,
        sampling: Sampling,
        limit: RiskLimit,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Risk")]
struct Sampling {
    /// Plain Monte Carlo, with no surrogate
    #[arg(long)]
    plain: bool,
}

impl Part for Sampling {}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Risk")]
struct RiskLimit {
    /// Exit with status 1 unless the whole 95% interval is at or below this probability
    #[arg(long, value_name = "P")]
    max_risk: Option<f64>,
}

impl Part for RiskLimit {
    const ROLE: Role = Role::Adjustable;

    fn check(&self) -> Result<()> {
        if let Some(most) = self.max_risk.filter(|most| !(0.0..=1.0).contains(most)) {
            refuse!("--max-risk is {most}, and must be a probability from 0 to 1; 1% is 0.01");
        }
        Ok(())
    }
}

impl Command for EstimateRisk {
    const NAME: &str = "risk";
    const ABOUT: &str = "Estimate the failure probability under the scenario distribution";
    type Options = Options;

    /// `--strategy random` is an older way to say `--plain`.
    fn hidden() -> Vec<Setting> {
        StrategyName::settings()
    }

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let mut run = estimate(&options, context)?;
        let RunSummary { totals, own: risk } = &mut run.summary;
        risk.max_risk = options.limit.max_risk;
        let no_failure = options.gate.fail_on_failure.then(|| totals.no_failure_gate());
        let gates = [risk.gate(totals), no_failure];
        run.answer(gates.into_iter().flatten(), context)
    }

    fn describe_run(run: &Reader) -> Result<Answer> {
        RunSummary::<Risk>::describe(run)
    }

    fn add_to_report(run: &Reader, page: &mut Document) -> Result<()> {
        if let Some(RunSummary { own: risk, .. }) = RunSummary::<Risk>::of_finished(run)? {
            page.set_headline(risk.headline());
            page.text(risk.details());
        }
        super::explain::add_rules(run, page)
    }
}

fn estimate(options: &Options, context: &Context) -> Result<Concluded<Risk>> {
    let Options { test, machine, .. } = options;
    let seed = options.seed.value();
    let is_random = options.strategy.name().eq_ignore_ascii_case("random");
    if !is_random {
        context.ignore(&StrategyName::settings(), "for `risk`, which has its own way of sampling");
    }
    let is_plain = options.sampling.plain || is_random;
    if is_plain {
        context.warn_unused(|key| key == "history" || key == "min_progress", "with --plain");
    }
    let destination = Destination::of_run(&options.out, &options.resume, context)?;
    let mut setup = Setup::new(&test.env, &machine.threads, context)?;
    setup.require_a_scenario(seed)?;
    let budget = options.budget.required()?;
    destination.read_history(&options.history, &mut setup, context)?;

    let mut engine = Engine::new(test, &machine.workers, setup, context)?;
    if let Some(finished) = engine.finished(&destination)? {
        return Ok(finished);
    }
    engine.setup.warn_of_default_distributions(context);
    let pace = Pace::episodes(budget).with_verdicts();
    let mut recording = Recording::new(pace, options.storing.trajectories.unwrap_or_default());
    recording.checks = engine.check_setup(&destination, &options.checks, &[], seed, pace.limit)?;
    let Setup { space, pool, history, .. } = &engine.setup;
    let mut sampler: Box<dyn Strategy> = if is_plain {
        Box::new(Random { space: space.clone(), seed, pool: pool.clone() })
    } else {
        let least = options.history.min_progress();
        let is_late = |past: &&PastEpisode| past.progress.is_none_or(|done| done >= least);
        let mut sampler = Importance::new(space.clone(), seed, budget as usize, pool.clone());
        sampler.learn_history(history.iter().filter(is_late));
        Box::new(sampler)
    };
    let played = engine.record(destination, recording, &mut *sampler)?;
    let risk = Risk::of_run(&Reader::open(&played.totals.out)?)?;
    Ok(played.conclude(risk))
}
