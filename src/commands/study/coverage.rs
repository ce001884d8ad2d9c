//! `study coverage`: trains the two published DQNs many times, and follows their neuron coverage.

use super::design::Design;
use crate::commands::coverage::ActiveThreshold;
use crate::engine::{Destination, Identity, Setup, Spread};
use crate::session::Context;
use crate::spec::{Budget, EnvSettings, Out, Seed, Threads, check_count};
use falter_core::Result;
use falter_report::{Findings, Footer};
use falter_study::coverage::{CoverageStudy, MODELS, Stage, Task, discrete_environment};
use serde_json::json;

const STAGES: usize = 5;
const EPISODES: u64 = 1000;

pub struct Stages<'a> {
    pub design: &'a Design,
    pub budget: &'a Budget,
    pub seed: &'a Seed,
    pub threshold: &'a ActiveThreshold,
}

impl Stages<'_> {
    pub fn play(
        &self,
        env: &str,
        threads: &Threads,
        out: &Out,
        context: &Context,
    ) -> Result<CoverageStudy> {
        check_count("runs", self.design.runs, 1..=1000)?;
        check_count("budget", self.budget.budget, 1..=100_000)?;
        let (environment, actions) = discrete_environment(env)?;
        let thresholds = self.threshold.thresholds();
        thresholds.check()?;
        let episodes = self.budget.budget.unwrap_or(EPISODES) as usize;
        let task = Task { environment, actions, episodes, thresholds };

        let destination = Destination::of_journal(out, context)?;
        let setup = Setup::new(
            &EnvSettings { env: Some(env.into()), ..EnvSettings::default() },
            threads,
            context,
        )?;
        let mut spread =
            Spread { threads: setup.pool.current_num_threads(), host: context.host, runner: None };
        let stages = 0..self.design.runs.unwrap_or(STAGES) as u64;
        let seeds = stages.map(|stage| self.seed.value().wrapping_add(stage));
        let jobs: Vec<_> = MODELS
            .into_iter()
            .flat_map(|model| seeds.clone().map(move |seed| (model, seed)))
            .collect();
        let (folder, played) = destination.with_journal(
            "study-coverage",
            &Identity::default(),
            context,
            |journal| {
                spread.map_until_stopped("stages", &jobs, |&(model, seed), _, poll| {
                    journal.piece(&json!(["stage", model, seed]).to_string(), || {
                        Stage::play(&task, model, seed, poll)
                    })
                })
            },
        )?;
        CoverageStudy::new(
            &task,
            &played,
            Footer::new(context.started, &folder, context.warnings()),
        )
        .publish()
    }
}
