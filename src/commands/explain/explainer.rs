//! The strategy behind `explain`. It samples episodes to learn rules from, samples more to measure
//! each rule's share of the risk, and then runs scenarios that each rule holds in.

use super::explanation::Checked;
use crate::engine::Setup;
use crate::findings::Risk;
use crate::session::Context;
use falter_core::{
    Episode, Rate, Request, Result, Rng, Runner, Space, Strategy, Stream, Thinned, Trial, Verdict,
    Warning,
};
use falter_search::Random;
use falter_store::Reader;
use falter_triage::rules::{self, Evidence, Rule};
use falter_triage::{Estimator, Importance};
use rayon::ThreadPool;
use rayon::prelude::*;
use std::collections::VecDeque;
use std::sync::Arc;

/// The budget's share that the rules are learned from.
const LEARNING_SHARE: f64 = 0.6;
/// The share that measures their shares of the risk. The rest measures their failure rates.
const SAMPLING_SHARE: f64 = 0.25;
/// Random scenarios that a rule is weighed against, and the most such sets that are drawn in search
/// of scenarios that the rules hold in.
const BACKGROUND: usize = 32_768;
const MAX_DRAWS: u64 = 120;
/// The same where a scenario is only a seed, so that each costs a reset.
const SEED_BACKGROUND: usize = 4096;
const MAX_SEED_DRAWS: u64 = 5;
const MAX_BATCH: usize = 8192;
/// With fewer fresh failures than this, the rules are learned from the run's own.
pub(super) const LEAST_FAILURES: usize = 10;
/// The most of a run's own failures that are read.
const MAX_STORED: usize = 2000;

/// Failures, each as its row of columns and its sampling weight.
type Weighted = Vec<(Vec<f64>, f64)>;

/// A sample of the run's own failures. Where enough have sampling weights, it holds only those, since
/// a search's failures also show the search's habits.
pub(super) fn stored_failures(run: &Reader, space: &Space) -> Result<Weighted> {
    let mut all = Thinned::new(MAX_STORED);
    let mut weighted = Thinned::new(MAX_STORED);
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

pub struct Explainer<'a> {
    context: &'a Context<'a>,
    source: &'a Reader,
    space: Space,
    pool: Arc<ThreadPool>,
    seed: u64,
    budget: u64,
    sampler: Importance,
    estimator: Estimator,
    /// Those of the phase in progress: first to learn from, and then to measure shares on.
    failures: Weighted,
    /// `None` until they are learned.
    rules: Option<Vec<Rule>>,
    /// Trials that a rule holds in and that wait to be run, each with the place of its rule. `None`
    /// until the sampling is over.
    waiting: Option<VecDeque<(usize, Trial)>>,
    /// The rule of each such trial in flight.
    asked: Vec<usize>,
    /// For each rule, its trials that had a verdict, and the failures among them.
    counts: Vec<(u64, u64)>,
}

impl<'a> Explainer<'a> {
    pub fn new(
        source: &'a Reader,
        setup: &Setup,
        budget: u64,
        seed: u64,
        context: &'a Context,
    ) -> Result<Self> {
        let space = setup.space.clone();
        // Its episodes must be new, whatever seed the run had.
        let seed = Rng::new(seed, Stream::Rules, u64::MAX).bits();
        let sampled = share_of(budget, LEARNING_SHARE + SAMPLING_SHARE) as usize;
        let mut sampler = Importance::new(space.clone(), seed, sampled, setup.pool.clone());
        let mut lessons = Thinned::new(8 * MAX_STORED);
        source.for_each(false, |record| match record.agent {
            0 => lessons.try_offer(|| record.into_episode(&space)),
            _ => Ok(()),
        })?;
        lessons.items.iter().for_each(|episode| sampler.learn(episode));
        Ok(Self {
            context,
            source,
            space,
            pool: setup.pool.clone(),
            seed,
            budget,
            sampler,
            estimator: Estimator::default(),
            failures: Vec::new(),
            rules: None,
            waiting: None,
            asked: Vec::new(),
            counts: Vec::new(),
        })
    }

    /// The risk, and the rules with their figures.
    pub fn finish(mut self, runner: &mut dyn Runner) -> Result<(Risk, Vec<Checked>)> {
        // A tiny budget ends with the learning.
        self.learn_once(runner)?;
        let risk = Risk::of(&self.estimator)?;
        let rules =
            ranked(self.rules.unwrap_or_default(), self.counts, self.failures, risk.estimate);
        Ok((risk, rules))
    }

    fn learn_once(&mut self, runner: &mut dyn Runner) -> Result<()> {
        if self.rules.is_some() {
            return Ok(());
        }
        let mut failures = std::mem::take(&mut self.failures);
        let base_rate = self.estimator.estimate().map_or(0.0, |estimate| match estimate.failures {
            0 => estimate.rate.high,
            _ => estimate.rate.probability,
        });
        if failures.len() < LEAST_FAILURES {
            let stored = stored_failures(self.source, &self.space)?;
            if stored.len() > failures.len() {
                let message = "few fresh episodes failed, so the rules were learned from the run's own failures";
                self.context.warn(Warning::new("few-failures", message));
                failures = stored;
            }
        }
        let (_, background) = self.background(0, runner)?;
        let columns = self.space.columns(background.iter().map(Vec::len).max().unwrap_or(0));
        let evidence =
            Evidence { columns: &columns, failures: &failures, background: &background, base_rate };
        let rules = self.pool.install(|| rules::learn(&evidence));
        self.counts = vec![(0, 0); rules.len()];
        self.rules = Some(rules);
        Ok(())
    }

    /// Random trials with their rows. Each `number` gives others.
    fn background(
        &self,
        number: u64,
        runner: &mut dyn Runner,
    ) -> Result<(Vec<Trial>, Vec<Vec<f64>>)> {
        self.context.host.poll()?;
        let space = &self.space;
        let seed = Rng::new(self.seed, Stream::Rules, number).bits();
        let count = if space.is_only_a_seed() { SEED_BACKGROUND } else { BACKGROUND };
        let draw = |number: usize| {
            Random::trial(space, seed, number as u64)
                .map(|trial| (space.row(&trial.scenario, &[]), trial))
        };
        let (mut rows, trials): (Vec<_>, Vec<_>) =
            self.pool.install(|| (0..count).into_par_iter().map(draw).collect::<Result<_>>())?;
        if space.is_only_a_seed() {
            let starts = trials.iter().zip(runner.screen(&trials)?);
            rows = starts
                .map(|(trial, start)| space.row(&trial.scenario, &start.unwrap_or_default()))
                .collect();
        }
        Ok((trials, rows))
    }

    /// Fresh random trials that each rule holds in, `episodes` of them in all at most.
    fn trials_of_rules(
        &self,
        episodes: u64,
        runner: &mut dyn Runner,
    ) -> Result<VecDeque<(usize, Trial)>> {
        let rules = self.rules.as_deref().unwrap_or_default();
        let each = episodes as usize / rules.len().max(1);
        let mut chosen = vec![Vec::new(); rules.len()];
        for number in 1..=if self.space.is_only_a_seed() { MAX_SEED_DRAWS } else { MAX_DRAWS } {
            if chosen.iter().all(|own| own.len() == each) {
                break;
            }
            let (trials, rows) = self.background(number, runner)?;
            for (own, rule) in chosen.iter_mut().zip(rules) {
                let fitting = trials.iter().zip(&rows).filter(|(_, row)| rule.holds(row));
                own.extend(fitting.map(|(trial, _)| trial.clone()).take(each - own.len()));
            }
        }
        let placed =
            |(place, own): (usize, Vec<Trial>)| own.into_iter().map(move |trial| (place, trial));
        Ok(chosen.into_iter().enumerate().flat_map(placed).collect())
    }
}

impl Strategy for Explainer<'_> {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        let done = request.first_index;
        let learning_ends = share_of(self.budget, LEARNING_SHARE);
        let sampling_ends = share_of(self.budget, LEARNING_SHARE + SAMPLING_SHARE);
        if done >= learning_ends {
            self.learn_once(runner)?;
        }
        if done < sampling_ends {
            let end = if done < learning_ends { learning_ends } else { sampling_ends };
            let limit = request.limit.min((end - done) as usize);
            return self.sampler.ask(&Request { limit, ..*request }, runner);
        }
        let mut waiting = match self.waiting.take() {
            Some(waiting) => waiting,
            None => self.trials_of_rules(self.budget - sampling_ends, runner)?,
        };
        let (places, trials) =
            waiting.drain(..waiting.len().min(request.limit).min(MAX_BATCH)).unzip();
        self.asked = places;
        self.waiting = Some(waiting);
        Ok(trials)
    }

    fn tell(&mut self, episodes: &[Episode]) -> Result<()> {
        if self.waiting.is_some() {
            for (&place, Episode { rollout, .. }) in self.asked.iter().zip(episodes) {
                let (judged, failed) = &mut self.counts[place];
                *judged += u64::from(matches!(rollout.verdict, Verdict::Pass | Verdict::Fail));
                *failed += u64::from(rollout.failed());
            }
            return Ok(());
        }
        for Episode { trial, rollout, .. } in episodes {
            self.estimator.add(trial.weight, rollout.verdict);
            if let Some(weight) = trial.weight.filter(|_| rollout.failed()) {
                self.failures.push((self.space.row(&trial.scenario, &rollout.start), weight));
            }
        }
        self.sampler.tell(episodes)
    }

    fn learns_by_asking(&self) -> bool {
        true
    }
}

fn share_of(budget: u64, share: f64) -> u64 {
    (share * budget as f64).ceil() as u64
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
