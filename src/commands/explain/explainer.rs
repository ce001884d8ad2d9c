//! The strategy behind `explain`. It starts from the run's own causes, samples episodes to learn
//! rules for what those leave, samples more to measure what no rule covers, and then runs scenarios
//! that each rule holds in.

use super::checking::{self, Candidate, Judgement, Sampled};
use crate::engine::Setup;
use crate::findings::Causes;
use crate::session::Context;
use falter_causes::{Cause, CheckedRate, Quantity, Region};
use falter_core::{
    Episode, Request, Result, Rng, Runner, Space, Strategy, Stream, Thinned, Trial, Verdict,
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
const LEARNING_SHARE: f64 = 0.55;
/// The share that measures the risk outside them. The rest measures their failure rates.
const SAMPLING_SHARE: f64 = 0.2;
/// Rules are added to a run's causes only where those leave out more of the risk than this.
const UNEXPLAINED_SHARE: f64 = 0.15;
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
    /// Those that the rules are learned from.
    failures: Weighted,
    /// The episodes sampled after that.
    sampled: Vec<Sampled>,
    /// `None` until they are learned. Each has its region.
    rules: Option<Vec<(Candidate, Region)>>,
    /// The share of random scenarios that no rule holds in.
    open_share: f64,
    /// Trials that a rule holds in and that wait to be run, each with the place of its rule. `None`
    /// until the sampling is over.
    waiting: Option<VecDeque<(usize, Trial)>>,
    /// The rule of each such trial in flight.
    asked: Vec<usize>,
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
            sampled: Vec::new(),
            rules: None,
            open_share: 1.0,
            waiting: None,
            asked: Vec::new(),
        })
    }

    /// The rules that fresh episodes confirm, and the same in the form of causes.
    pub fn finish(mut self, runner: &mut dyn Runner) -> Result<(Judgement, Vec<Cause>)> {
        // A tiny budget ends with the learning.
        self.learn_once(runner)?;
        let (candidates, regions): (Vec<_>, Vec<_>) =
            self.rules.unwrap_or_default().into_iter().unzip();
        let judgement =
            checking::judge(candidates, &self.sampled, &self.estimator, self.open_share)?;
        let mut causes = Vec::new();
        for (checked, id) in judgement.rules.iter().zip(1..) {
            let region =
                regions.iter().find(|region| region.text(&self.space) == checked.rule.text);
            causes.extend(region.map(|region| Cause {
                checked: true,
                rate: CheckedRate::of(checked.failures, checked.episodes),
                failures: checked.failures,
                ..Cause::new(id, region, &self.space)
            }));
        }
        Ok((judgement, causes))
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
                let message = "few fresh episodes failed, so the causes were learned from the run's own failures";
                self.context.warn(Warning::new("few-failures", message));
                failures = stored;
            }
        }
        let (_, background) = self.background(0, runner)?;
        let columns = self.space.columns(background.iter().map(Vec::len).max().unwrap_or(0));
        let evidence = Evidence {
            space: &self.space,
            columns: &columns,
            failures: &failures,
            background: &background,
            base_rate,
        };
        let mut rules = self.rules_of_causes(&evidence)?;
        let learned = self.pool.install(|| rules_for_the_rest(&rules, &evidence));
        rules.extend(learned);
        let is_open = |row: &&Vec<f64>| !rules.iter().any(|(own, _)| own.rule.holds(row));
        self.open_share =
            background.iter().filter(is_open).count() as f64 / background.len() as f64;
        self.rules = Some(rules);
        Ok(())
    }

    fn rules_of_causes(&self, evidence: &Evidence) -> Result<Vec<(Candidate, Region)>> {
        let mut rules = Vec::new();
        for (cause, region) in Causes::regions_in(self.source, &self.space)? {
            if let Some(rule) = Rule::of_region(&region, evidence) {
                rules.push((
                    Candidate { rule, cause: Some(cause.id), episodes: Vec::new() },
                    region,
                ));
            }
        }
        Ok(rules)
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

    /// Fresh random trials that each rule holds in, `episodes` of them in all at most. All that are
    /// drawn in search of them also measure each rule's prevalence.
    fn trials_of_rules(
        &mut self,
        episodes: u64,
        runner: &mut dyn Runner,
    ) -> Result<VecDeque<(usize, Trial)>> {
        let mut rules = self.rules.take().unwrap_or_default();
        let each = episodes as usize / rules.len().max(1);
        let mut chosen = vec![Vec::new(); rules.len()];
        let mut met = vec![0; rules.len()];
        let mut drawn = 0;
        for number in 1..=if self.space.is_only_a_seed() { MAX_SEED_DRAWS } else { MAX_DRAWS } {
            if chosen.iter().all(|own| own.len() == each) {
                break;
            }
            let (trials, rows) = self.background(number, runner)?;
            drawn += rows.len();
            for (place, (Candidate { rule, .. }, _)) in rules.iter_mut().enumerate() {
                let fitting: Vec<_> =
                    trials.iter().zip(&rows).filter(|(_, row)| rule.holds(row)).collect();
                met[place] += fitting.len();
                rule.prevalence = met[place] as f64 / drawn as f64;
                let room = each - chosen[place].len();
                chosen[place]
                    .extend(fitting.into_iter().take(room).map(|(trial, _)| trial.clone()));
            }
        }
        self.rules = Some(rules);
        let placed =
            |(place, own): (usize, Vec<Trial>)| own.into_iter().map(move |trial| (place, trial));
        Ok(chosen.into_iter().enumerate().flat_map(placed).collect())
    }
}

/// Rules for the failures that the known ones leave, if those are many. One on the same fields as a
/// known cause would only be that cause's fringe.
fn rules_for_the_rest(
    known: &[(Candidate, Region)],
    evidence: &Evidence,
) -> Vec<(Candidate, Region)> {
    let is_open = |row: &[f64]| !known.iter().any(|(own, _)| own.rule.holds(row));
    let failures: Weighted =
        evidence.failures.iter().filter(|(row, _)| is_open(row)).cloned().collect();
    let weight =
        |failures: &[(Vec<f64>, f64)]| failures.iter().map(|(_, weight)| weight).sum::<f64>();
    let open_share = weight(&failures) / weight(evidence.failures);
    if open_share < UNEXPLAINED_SHARE {
        return Vec::new();
    }
    let base_rate = evidence.base_rate * open_share;
    let quantities = |region: &Region| -> Vec<Quantity> {
        region.bounds.iter().map(|bound| bound.quantity).collect()
    };
    let is_fringe = |region: &Region| {
        let own = quantities(region);
        known.iter().any(|(_, cause)| quantities(cause).iter().all(|one| own.contains(one)))
    };
    let background: Vec<_> =
        evidence.background.iter().filter(|row| is_open(row)).cloned().collect();
    let rest = Evidence { failures: &failures, background: &background, base_rate, ..*evidence };
    let regions = rules::learn(&rest).into_iter().map(|rule| rule.region(evidence));
    let candidate = |region: Region| {
        let rule = Rule::of_region(&region, evidence)?;
        Some((Candidate { rule, cause: None, episodes: Vec::new() }, region))
    };
    regions.filter(|region| !is_fringe(region)).filter_map(candidate).collect()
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
        let row = |Episode { trial, rollout, .. }: &Episode| {
            self.space.row(&trial.scenario, &rollout.start)
        };
        if let (Some(_), Some(rules)) = (&self.waiting, &mut self.rules) {
            for (&place, episode) in self.asked.iter().zip(episodes) {
                if episode.rollout.verdict.is_judged() {
                    rules[place].0.episodes.push((row(episode), episode.rollout.failed()));
                }
            }
            return Ok(());
        }
        for episode in episodes {
            let weight = episode.trial.weight;
            let verdict = episode.rollout.verdict;
            self.estimator.add(weight, verdict);
            if self.rules.is_some() {
                self.sampled.push(Sampled { row: row(episode), weight, verdict });
            } else if let (Some(weight), Verdict::Fail) = (weight, verdict) {
                self.failures.push((row(episode), weight));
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
