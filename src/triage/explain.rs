//! `explain`: learns rules from one set of episodes, and checks them on fresh ones.

use super::Rig;
use super::explanation::{Checked, Explanation};
use super::risk::Risk;
use crate::origin::Origin;
use crate::progress::Progress;
use crate::{Host, Kept, Settings};
use falter_core::{
    Episode, Rate, Request, Result, Rng, Space, Strategy, Stream, Thinned, Trial, Verdict, Warning,
};
use falter_search::Random;
use falter_store::Reader;
use falter_triage::rules::{self, Evidence, Rule};
use falter_triage::{Estimator, Importance};
use rayon::prelude::*;
use std::path::Path;

/// Episodes, where they run natively and where they run in Python.
const BUDGETS: (u64, u64) = (40_000, 2000);
/// The budget's share that is learned from, and that checks the rules' shares. The rest checks their rates.
const SHARES: (f64, f64) = (0.6, 0.25);
/// Random scenarios that a rule is weighed against: usually, and where each costs a reset.
const BACKGROUND: (usize, usize) = (32_768, 4096);
/// At most this many backgrounds are drawn in search of scenarios that the rules hold in.
const MAX_DRAWS: (u64, u64) = (120, 5);
/// With fewer fresh failures than this, the rules are learned from the run's own.
pub(super) const LEAST_FAILURES: usize = 10;
/// The most of a run's own failures that are read.
const MAX_STORED: usize = 2000;

type Weighted = Vec<(Vec<f64>, f64)>;

/// A sample of the run's own failures. Where enough have sampling weights, it holds only those, since
/// a search's failures also show the search's habits.
pub(super) fn stored_failures(run: &Reader, space: &Space) -> Result<Weighted> {
    let [mut all, mut weighted] = [(); 2].map(|()| Thinned::new(MAX_STORED));
    run.for_each(true, |record| {
        let row = || Ok(space.row(&space.parse(&record.scenario)?, &record.rollout.start));
        if record.agent == 0 {
            all.try_offer(|| Ok((row()?, 1.0)))?;
            record.weight.map_or(Ok(()), |weight| weighted.try_offer(|| Ok((row()?, weight))))?;
        }
        Ok(())
    })?;
    Ok(if weighted.items.len() >= 3 * LEAST_FAILURES { weighted.items } else { all.items })
}

struct Explainer<'a> {
    rig: Rig<'a>,
    seed: u64,
    sampler: Importance,
    estimator: Estimator,
    budget: u64,
    progress: Progress,
}

impl Explainer<'_> {
    /// Samples until this many episodes are spent, and returns the weighted failures.
    fn sample_until(&mut self, end: u64) -> Result<Weighted> {
        let mut failures = Vec::new();
        while self.rig.tally.episodes < end {
            let first_index = self.rig.tally.episodes;
            self.progress.set(first_index as f64 / self.budget as f64, "fresh episodes".into());
            let request = Request {
                first_index,
                limit: (end - first_index) as usize,
                time_left: None,
                trial_cost: None,
            };
            let trials = self.sampler.ask(&request, &mut *self.rig.testbed.runner)?;
            let episodes = self.rig.play(trials)?;
            self.sampler.tell(&episodes);
            for Episode { trial, rollout, .. } in &episodes {
                self.estimator.add(trial.weight, rollout.verdict);
                let row = || self.rig.inputs.space.row(&trial.scenario, &rollout.start);
                failures.extend(
                    trial.weight.filter(|_| rollout.failed()).map(|weight| (row(), weight)),
                );
            }
        }
        Ok(failures)
    }

    /// Random trials with their rows. Each `number` gives others.
    fn background(&mut self, number: u64) -> Result<(Vec<Trial>, Vec<Vec<f64>>)> {
        let (space, seed) =
            (&self.rig.inputs.space, Rng::new(self.seed, Stream::Rules, number).bits());
        self.rig.host.poll()?;
        let count = if space.is_only_a_seed() { BACKGROUND.1 } else { BACKGROUND.0 };
        let draw = |number: usize| {
            Random::trial(space, seed, number as u64)
                .map(|trial| (space.row(&trial.scenario, &[]), trial))
        };
        let (mut rows, trials): (Vec<_>, Vec<_>) = self
            .rig
            .inputs
            .pool
            .install(|| (0..count).into_par_iter().map(draw).collect::<Result<_>>())?;
        if space.is_only_a_seed() {
            let starts = self.rig.testbed.runner.screen(&trials)?;
            rows = trials
                .iter()
                .zip(starts)
                .map(|(trial, start)| space.row(&trial.scenario, &start.unwrap_or_default()))
                .collect();
        }
        Ok((trials, rows))
    }

    /// Runs `each` fresh random scenarios that a rule holds in, and counts those judged and those that failed.
    fn trial_rules(&mut self, rules: &[Rule], each: usize) -> Result<Vec<(u64, u64)>> {
        let mut chosen = vec![Vec::new(); rules.len()];
        for number in
            1..=if self.rig.inputs.space.is_only_a_seed() { MAX_DRAWS.1 } else { MAX_DRAWS.0 }
        {
            if chosen.iter().all(|own| own.len() == each) {
                break;
            }
            let (trials, rows) = self.background(number)?;
            for (own, rule) in chosen.iter_mut().zip(rules) {
                let fitting = trials.iter().zip(&rows).filter(|(_, row)| rule.holds(row));
                own.extend(fitting.map(|(trial, _)| trial.clone()).take(each - own.len()));
            }
        }
        let count = |trials| {
            let episodes = self.rig.play(trials)?;
            let with = |verdict| {
                episodes.iter().filter(|one| one.rollout.verdict == verdict).count() as u64
            };
            Ok((with(Verdict::Fail) + with(Verdict::Pass), with(Verdict::Fail)))
        };
        chosen.into_iter().map(count).collect()
    }
}

/// The rules from the largest share of the failure probability, with what each adds to those before.
fn ranked(
    rules: Vec<Rule>,
    counts: Vec<(u64, u64)>,
    mut failures: Weighted,
    base_rate: f64,
) -> Vec<Checked> {
    let total: f64 = failures.iter().map(|failure| failure.1).sum();
    let share_of = |rule: &Rule, failures: &Weighted| {
        let covered =
            failures.iter().filter(|failure| rule.holds(&failure.0)).map(|failure| failure.1);
        (total > 0.0).then(|| covered.sum::<f64>() / total + 0.0)
    };
    let check = |(rule, (episodes, failed)): (Rule, (u64, u64))| {
        let failure_rate = Rate::of(failed, episodes);
        let lift =
            failure_rate.filter(|_| base_rate > 0.0).map(|rate| rate.probability / base_rate);
        Checked {
            share: share_of(&rule, &failures),
            added_share: None,
            rule,
            episodes,
            failures: failed,
            failure_rate,
            lift,
        }
    };
    let mut checked: Vec<Checked> = rules.into_iter().zip(counts).map(check).collect();
    checked.sort_by(|a, b| b.share.unwrap_or(0.0).total_cmp(&a.share.unwrap_or(0.0)));
    for one in &mut checked {
        one.added_share = share_of(&one.rule, &failures);
        failures.retain(|failure| !one.rule.holds(&failure.0));
    }
    checked
}

pub fn explain(source: &Path, flags: &Settings, host: &dyn Host) -> Result<Explanation> {
    let origin = Origin::open(source)?;
    let settings = origin.test(flags, host)?;
    let rig = Rig::of_run(&origin, &settings, flags, host)?;
    let (space, pool) = (rig.inputs.space.clone(), rig.inputs.pool.clone());
    let budget = flags.budget.unwrap_or(if rig.testbed.is_in_rust { BUDGETS.0 } else { BUDGETS.1 });
    let [learning, sampling] =
        [SHARES.0, SHARES.0 + SHARES.1].map(|share| (share * budget as f64).ceil() as u64);
    // Its episodes must be new, whatever seed the run had.
    let seed = Rng::new(flags.seed.unwrap_or(0), Stream::Rules, u64::MAX).bits();
    let mut sampler = Importance::new(space.clone(), seed, sampling as usize, pool.clone());
    let mut lessons = Thinned::new(8 * MAX_STORED);
    origin.run.for_each(false, |record| match record.agent {
        0 => lessons.try_offer(|| record.into_episode(&space)),
        _ => Ok(()),
    })?;
    lessons.items.into_iter().for_each(|episode| sampler.learn(&episode));
    let mut explainer = Explainer {
        rig,
        seed,
        sampler,
        estimator: Estimator::default(),
        budget,
        progress: Progress::new(),
    };

    let mut failures = explainer.sample_until(learning)?;
    let base_rate =
        explainer.estimator.estimate().map_or(0.0, |estimate| match estimate.failures {
            0 => estimate.rate.high,
            _ => estimate.rate.probability,
        });
    if failures.len() < LEAST_FAILURES {
        let stored = stored_failures(&origin.run, &space)?;
        if stored.len() > failures.len() {
            let message =
                "few fresh episodes failed, so the rules were learned from the run's own failures";
            explainer.rig.inputs.warnings.push(Warning::new("few-failures", message));
            failures = stored;
        }
    }
    let (_, background) = explainer.background(0)?;
    let columns = space.columns(background.iter().map(Vec::len).max().unwrap_or(0));
    let evidence =
        Evidence { columns: &columns, failures: &failures, background: &background, base_rate };
    let rules = pool.install(|| rules::learn(&evidence));
    drop(background);

    let fresh_failures = explainer.sample_until(sampling)?;
    let counts =
        explainer.trial_rules(&rules, (budget - sampling) as usize / rules.len().max(1))?;
    let Explainer { mut rig, estimator, progress, .. } = explainer;
    drop(progress);
    let (warnings, risk) = (rig.finish()?, Risk::of(&estimator)?);
    let rules = ranked(rules, counts, fresh_failures, risk.estimate);
    let out = flags.out.as_deref().unwrap_or(origin.folder());
    let explanation = Explanation {
        covered: rules.iter().map(|rule| rule.added_share).sum(),
        base_rate: risk,
        rules,
        agent: rig.testbed.agents[0].clone(),
        of_another_test: !rig.is_as_stored,
        episodes: rig.tally.episodes,
        seconds: rig.inputs.started.elapsed().as_secs_f64(),
        out: out.to_string_lossy().into(),
        warnings,
    };
    explanation.keep(out).map(|()| explanation)
}
