//! `risk`: the failure probability under the scenario distribution, and each cause's share of it.

use super::{explain, hunt};
use crate::command::Command;
use crate::engine::{Concluded, Destination, Engine, Pace, Played, Recording, Setup, StoredSpec};
use crate::findings::{Answer, Causes, NO_RULE, PlainDraws, Risk, RiskByCause, RunSummary};
use crate::session::Context;
use crate::spec::{
    Budget, Catalogue, Checks, FailOnFailure, History, Machine, Out, Part, Parts, Resume, Role,
    Seed, Setting, Storing, StrategyName, Table, Test, parts,
};
use clap::Args;
use falter_causes::{Attribution, Cause};
use falter_core::{Error, PastEpisode, Result, Space, Strategy, refuse};
use falter_report::Document;
use falter_risk::{Prior, RiskSampler};
use falter_search::Random;
use falter_store::Reader;
use falter_triage::Importance;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The fact in which a run keeps the causes that it took from a hunt.
const GIVEN_CAUSES: &str = "given_causes";

pub struct EstimateRisk;

parts! {
    pub struct Options {
        hunt: EarlierHunt,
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
struct EarlierHunt {
    /// A hunt's folder, which gives the test, and causes and episodes to start from
    #[arg(value_name = "DIR")]
    source: Option<PathBuf>,
}

impl Part for EarlierHunt {
    const ROLE: Role = Role::Argument;
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Risk")]
struct Sampling {
    /// Spend the whole budget on random scenarios, with no search for causes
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
    /// Hold --max-risk to the bound that is true whatever the search missed
    #[arg(long)]
    strict: bool,
}

impl Part for RiskLimit {
    const ROLE: Role = Role::Adjustable;

    fn check(&self) -> Result<()> {
        if let Some(most) = self.max_risk.filter(|most| !(0.0..=1.0).contains(most)) {
            refuse!("--max-risk is {most}, and must be a probability from 0 to 1; 1% is 0.01");
        }
        if self.strict && self.max_risk.is_none() {
            refuse!("--strict says which bound --max-risk reads, so give --max-risk P too");
        }
        Ok(())
    }
}

impl Command for EstimateRisk {
    const NAME: &str = "risk";
    const ABOUT: &str = "Estimate the failure probability, and each cause's share of it";
    type Options = Options;

    /// `--strategy random` is an older way to say `--plain`.
    fn hidden() -> Vec<Setting> {
        StrategyName::settings()
    }

    fn stored_test(given: &Table, catalogue: &Catalogue) -> Result<Option<StoredSpec>> {
        // A run that goes on has its own copy of all that it took from the hunt.
        let is_gone = EarlierHunt::take(given)?.source.is_some_and(|folder| !folder.exists());
        if is_gone && Resume::take(given)?.resume {
            return Ok(None);
        }
        StoredSpec::of_source(given, catalogue)
    }

    fn run(options: Options, stored: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let mut run = estimate(&options, stored, context)?;
        let RunSummary { totals, own: found } = &mut run.summary;
        found.risk.max_risk = options.limit.max_risk;
        let limit = found.gate(totals, options.limit.strict);
        if limit.as_ref().is_some_and(|gate| gate.holds) {
            context.warn_all(found.reliance_on_search());
        }
        let no_failure = options.gate.fail_on_failure.then(|| totals.no_failure_gate());
        run.answer([limit, no_failure].into_iter().flatten(), context)
    }

    fn describe_run(run: &Reader) -> Result<Answer> {
        RunSummary::<RiskByCause>::describe(run)
    }

    fn add_to_report(run: &Reader, page: &mut Document) -> Result<()> {
        let Some(RunSummary { own: found, .. }) = RunSummary::<RiskByCause>::of_finished(run)?
        else {
            return explain::add_rules(run, page);
        };
        page.text(found.risk.details());
        if let Some(bounds) = found.bounds_text() {
            page.text(bounds);
        }
        if found.causes.is_empty() {
            explain::add_rules(run, page)?;
        } else {
            page.heading("Each cause's share").table(found.table());
            hunt::add_causes(run, page)?;
            explain::add_checked_rules(run, page)?;
        }
        page.set_headline(found.risk.headline());
        Ok(())
    }
}

fn estimate(
    options: &Options,
    stored: Option<StoredSpec>,
    context: &Context,
) -> Result<Concluded<RiskByCause>> {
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
    let given_causes = match destination.reader() {
        Some(run) => run.fact(GIVEN_CAUSES)?,
        None if is_plain => Vec::new(),
        None => read_hunt(options, &mut setup, context)?,
    };

    let mut engine = Engine::new(test, &machine.workers, setup, context)?;
    if let Some(stored) = &stored {
        engine.is_test_of(stored)?;
    }
    if let Some(finished) = engine.finished(&destination)? {
        return Ok(finished);
    }
    engine.setup.warn_of_default_distributions(context);
    let pace = Pace::episodes(budget).with_verdicts();
    let mut recording = Recording::new(pace, options.storing.trajectories.unwrap_or_default());
    recording.checks = engine.check_setup(&destination, &options.checks, &[], seed, pace.limit)?;
    let Setup { space, pool, history, .. } = &engine.setup;
    let min_progress = options.history.min_progress();
    let mut sampler: Box<dyn Strategy> = if is_plain {
        Box::new(Random { space: space.clone(), seed, pool: pool.clone() })
    } else if destination.reader().is_some_and(is_of_first_sampler) {
        let is_late = |past: &&PastEpisode| past.progress.is_none_or(|done| done >= min_progress);
        let mut sampler = Importance::new(space.clone(), seed, budget as usize, pool.clone());
        sampler.learn_history(history.iter().filter(is_late));
        Box::new(sampler)
    } else {
        recording.facts.push((GIVEN_CAUSES, json!(given_causes)));
        let prior = Prior { history: history.clone(), min_progress, causes: given_causes };
        let mut sampler =
            RiskSampler::new(space.clone(), prior, seed, budget as usize, pool.clone())?;
        let mut played = engine.record(destination, recording, &mut sampler)?;
        let found = share_out(&sampler, &mut played, &engine.setup.space)?;
        return Ok(played.conclude(found));
    };
    let played = engine.record(destination, recording, &mut *sampler)?;
    let run = Reader::open(&played.totals.out)?;
    let found =
        RiskByCause::without_causes(Risk::of_run(&run)?, PlainDraws::of(&run)?, &played.totals);
    Ok(played.conclude(found))
}

/// Whether version 0.1 began the run, which then goes on sampling as it did. Its edition does not
/// tell, since a new estimate that starts from an old hunt has that hunt's.
fn is_of_first_sampler(run: &Reader) -> bool {
    matches!(run.fact::<Option<Vec<Cause>>>(GIVEN_CAUSES), Ok(None))
}

/// The causes of the hunt that DIR or `--history` names. DIR's episodes join the history.
fn read_hunt(options: &Options, setup: &mut Setup, context: &Context) -> Result<Vec<Cause>> {
    let source = options.hunt.source.as_ref();
    if let Some(folder) = source {
        let read = |warnings: &mut _| falter_store::read_history(folder, &setup.space, warnings);
        let episodes = context.heeding(read)?;
        setup.history.extend(episodes);
    }
    let mut folders = source.into_iter().chain(&options.history.history);
    let Some(folder) = folders.find(|own| own.join(falter_store::FILE_NAME).is_file()) else {
        return Ok(Vec::new());
    };
    let summary = RunSummary::<Causes>::of_finished(&Reader::open(folder)?)?;
    let causes = summary.map(|summary| summary.own.causes).unwrap_or_default();
    Attribution::new(&causes, &setup.space).map_err(|cause| cause.at(folder.display()))?;
    Ok(causes)
}

/// Puts each stored failure down to a cause, notes which, and gives the sampler's findings.
fn share_out(sampler: &RiskSampler, played: &mut Played, space: &Space) -> Result<RiskByCause> {
    let mut assessment = sampler.assessment().ok_or_else(|| Error::input(NO_RULE))?;
    let causes: Vec<Cause> = assessment.causes.iter().map(|own| own.cause.clone()).collect();
    let mut examples = Attribution::new(&causes, space)?;
    let mut notes = Vec::new();
    let mut counts: BTreeMap<Option<usize>, u64> = BTreeMap::new();
    let run = Reader::open(&played.totals.out)?;
    run.for_each(true, |record| {
        let episode = record.into_episode(space)?;
        examples.add(&episode);
        let id = sampler.cause_of(&episode.trial.scenario, &episode.rollout.start);
        *counts.entry(id).or_default() += 1;
        notes.extend(id.map(|id| (episode.index, id)));
        Ok(())
    })?;
    played.store.add_notes(Causes::NOTE, notes)?;
    let count = |id: Option<usize>| counts.get(&id).copied().unwrap_or(0);
    for (own, with_example) in assessment.causes.iter_mut().zip(examples.finish().0) {
        own.cause = Cause { failures: count(Some(own.cause.id)), ..with_example };
    }
    Ok(RiskByCause::of(assessment, PlainDraws::of(&run)?, count(None)))
}
