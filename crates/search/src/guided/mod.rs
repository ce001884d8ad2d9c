//! The default strategy. Before each batch it refits a surrogate, breeds candidates from rare
//! failures and near misses, and runs those most likely to fail in a way not yet seen.

mod archive;
mod candidates;
mod coding;
mod combinations;
mod lessons;
mod novelty;
mod pace;
mod screening;
mod selection;

use crate::Random;
use crate::surrogate::Model;
use archive::Archive;
use candidates::{Breeder, Candidate};
use falter_core::{
    Episode, Error, PastEpisode, Purpose, Request, Result, Rng, Runner, Space, Strategy, Stream,
    Trial, episode_seed,
};
use novelty::Novelty;
use pace::Pace;
use rayon::ThreadPool;
use rayon::prelude::*;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Instant;

pub(crate) fn knob(name: &'static str, default: f64) -> f64 {
    static ALL: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_string(), v.parse().ok()?)))
            .collect()
    });
    ALL.iter().find(|k| k.0 == name).map_or(default, |k| k.1)
}

/// Random episodes that a hunt with nothing to learn from starts with.
const OPENING: usize = 16;
/// How many failures a refit reads.
const FAILURES_READ: usize = 1536;
/// A batch is chosen in groups of up to this many trials, each from its own candidates.
const GROUP: usize = 48;

#[derive(Clone, Debug, Default)]
pub struct GuidedSettings {
    pub seed: u64,
    pub model: Model,
    /// Trials in a batch, in place of a number that grows with the hunt.
    pub batch: Option<usize>,
}

pub struct Guided {
    space: Space,
    settings: GuidedSettings,
    pool: Arc<ThreadPool>,
    archive: Archive,
    pace: Pace,
    screened: u64,
}

impl Guided {
    pub fn new(
        space: Space,
        history: &[PastEpisode],
        settings: GuidedSettings,
        pool: Arc<ThreadPool>,
    ) -> Self {
        // A past seed has no first observation to learn from.
        let history = if space.is_only_a_seed() { &[] } else { history };
        let archive =
            Archive::with_history(&space, history, &mut Rng::new(settings.seed, Stream::Memory, 0));
        Self { space, settings, pool, archive, pace: Pace::default(), screened: 0 }
    }

    /// Up to a batch of candidates. None while there is nothing to learn from.
    fn choose(
        &mut self,
        request: &Request,
        runner: &mut dyn Runner,
    ) -> Result<(usize, Vec<Candidate>)> {
        let Self { space, archive, pool, settings, .. } = &*self;
        let screens = space.is_only_a_seed();
        let usual_candidates = if screens {
            screening::usual_candidates
        } else {
            |trials: usize| (knob("CAND", 4000.0) as usize).max(4 * trials)
        };
        let plan = self.pace.plan(request, settings.batch, usual_candidates);
        let (started, mut rng) =
            (Instant::now(), Rng::new(settings.seed, Stream::Search, request.first_index));
        let failures = archive.some_failures(FAILURES_READ, &mut rng);
        let (weights, inputs) =
            if screens { screening::weights(archive) } else { coding::weights(space) };
        let Some(examples) =
            lessons::examples(archive, &failures, inputs).filter(|_| !weights.is_empty())
        else {
            return Ok((
                settings.batch.unwrap_or(plan.trials.max(OPENING)).min(request.limit),
                Vec::new(),
            ));
        };
        let (fit_seed, breed_seed) = (rng.bits(), rng.bits());
        let surrogate = pool.install(|| settings.model.fit(&examples, fit_seed));
        let (novelty, breeder) =
            (Novelty::new(&failures, &weights), Breeder::new(space, archive, &mut rng));
        let forecast =
            pool.install(|| combinations::Forecast::fit(archive, &failures, inputs, fit_seed));
        let refit = started.elapsed();
        let groups = plan.trials.div_ceil(GROUP);
        let each = plan.candidates.div_ceil(groups);
        let mut screened = if screens {
            screening::screen(space, groups * each, runner, &mut rng)?
        } else {
            Vec::new()
        };
        let given: Vec<Vec<Candidate>> =
            (0..groups).map(|_| screened.split_off(screened.len().saturating_sub(each))).collect();
        let selector = selection::Selector {
            surrogate: &*surrogate,
            novelty,
            forecast,
            inputs,
            cap: knob("CAP", 0.03) as f32,
        };
        let score_new = |mut candidates: Vec<Candidate>| {
            candidates
                .retain(|candidate| !archive.tried.contains(&candidate.scenario.fingerprint()));
            selector.score(candidates)
        };
        let pick = |(group, screened): (usize, Vec<Candidate>)| {
            let count = (plan.trials + group) / groups;
            if screens {
                return Ok(selector.pick(score_new(screened), count));
            }
            let mut rng = Rng::new(breed_seed, Stream::Search, group as u64);
            let rounds = (knob("ROUNDS", 3.0) as usize).min(each / (4 * count)).max(1);
            let (mut pool, each) = (Vec::new(), each / rounds);
            pool.extend(score_new(
                (0..each).map(|_| breeder.breed(&mut rng)).collect::<Result<_>>()?,
            ));
            for _ in 1..rounds {
                selector.keep_best(&mut pool, each / knob("ELITE", 4.0) as usize);
                let children = pool
                    .iter()
                    .cycle()
                    .take(each)
                    .map(|parent| breeder.refine(&parent.candidate, &mut rng));
                let children = children.filter_map(Result::transpose).collect::<Result<_>>()?;
                pool.extend(score_new(children));
            }
            selector.keep_best(&mut pool, (32 * count).max(512));
            Ok(selector.pick(pool, count))
        };
        let picked: Vec<_> =
            pool.install(|| given.into_par_iter().enumerate().map(pick).collect::<Result<_>>())?;
        let ranking = (started.elapsed() - refit).as_secs_f64();
        self.pace =
            Pace { refit: refit.as_secs_f64(), candidate: ranking / (groups * each) as f64 };
        self.screened += if screens { (groups * each) as u64 } else { 0 };
        Ok((plan.trials, picked.into_iter().flatten().collect()))
    }
}

impl Strategy for Guided {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        let (count, chosen) = self.choose(request, runner)?;
        let mut chosen = chosen.into_iter();
        let trial = |number| match chosen.next() {
            Some(Candidate { scenario, parent, .. }) => {
                let seed = self.space.seed_or(&scenario, episode_seed(self.settings.seed, number));
                Ok(Trial { parent, ..Trial::new(scenario, seed, Purpose::Search) })
            }
            None => Random::trial(&self.space, self.settings.seed, number),
        };
        (request.first_index..).take(count).map(trial).collect()
    }

    fn tell(&mut self, episodes: &[Episode]) {
        for episode in episodes {
            let code = match self.space.is_only_a_seed() {
                true => screening::code(&episode.rollout.start),
                false => coding::code(&self.space, &episode.trial.scenario),
            };
            self.archive.add(episode, code);
        }
    }

    fn learns(&self) -> bool {
        true
    }

    fn checkpoint(&self) -> Value {
        json!({ "screened": self.screened })
    }

    fn restore(&mut self, checkpoint: &Value) -> Result<()> {
        self.screened = checkpoint["screened"]
            .as_u64()
            .ok_or_else(|| Error::input("the checkpoint is damaged"))?;
        Ok(())
    }

    fn screened(&self) -> u64 {
        self.screened
    }
}
