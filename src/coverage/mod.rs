//! `coverage`: a run that also measures what its episodes exercised.

mod page;
mod settings;
mod sheet;

pub use page::{Measured, add_sections};
pub use settings::CoverageSettings;

use crate::method::Ground;
use crate::origin::Facts;
use crate::progress::Progress;
use crate::{Host, Summary};
use falter_core::text::counted;
use falter_core::{
    Episode, Error, Request, Result, Rng, Runner, Strategy, Stream, Trial, Verdict, Warning,
};
use falter_coverage::{Ledger, Plan, Profiler, Reading, pack, pack_as_text, unpack, unpack_text};
use falter_search::Random;
use page::Details;
use rayon::ThreadPool;
use serde_json::{Value, json};
use sheet::Sheet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const REFERENCE_EPISODES: usize = 500;
/// Episodes run at once, where each one's reading may be large.
const HEAVY_BATCH: usize = 128;

pub struct Covering {
    strategy: Box<dyn Strategy>,
    plan: Plan,
    ledger: Ledger,
    episodes: Sheet,
    steps: Sheet,
    folder: PathBuf,
    pool: Arc<ThreadPool>,
}

/// Runs random episodes with seeds of their own, and gives the plan their reference.
fn with_reference(
    plan: Plan,
    episodes: usize,
    ground: &Ground,
    runner: &mut dyn Runner,
    host: &dyn Host,
) -> Result<Plan> {
    let seed = Rng::new(ground.settings.seed.unwrap_or(0), Stream::Reference, 0).bits();
    let (mut profiler, progress, mut error) = (Profiler::new(&plan), Progress::new(), None);
    runner.watch(&pack(&plan))?;
    for first in (0..episodes).step_by(HEAVY_BATCH) {
        host.poll()?;
        progress.set(first as f64 / episodes as f64, "reference episodes".into());
        let numbers = first..episodes.min(first + HEAVY_BATCH);
        let trials = numbers.map(|number| Random::trial(ground.space, seed, number as u64));
        for rollout in runner.run(&trials.collect::<Result<Vec<_>>>()?)? {
            match rollout.error {
                None => profiler.add(unpack(&rollout.coverage)?, rollout.total_reward),
                Some(message) => error = error.or(Some(message)),
            }
        }
    }
    let reference = ground.pool.install(|| profiler.finish()).map_err(|cause| match error {
        Some(message) => Error::every_episode_broke(&message),
        None => cause,
    })?;
    Ok(plan.with_reference(reference))
}

impl Covering {
    pub fn new(
        strategy: Box<dyn Strategy>,
        settings: &CoverageSettings,
        ground: &Ground,
        runner: &mut dyn Runner,
        host: &dyn Host,
    ) -> Result<Self> {
        let mut plan = settings.plan(runner)?;
        if plan.lacks_reference() {
            plan = with_reference(
                plan,
                settings.reference.unwrap_or(REFERENCE_EPISODES),
                ground,
                runner,
                host,
            )?;
        }
        plan.per_step = settings.per_step;
        runner.watch(&pack(&plan))?;
        let named = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
        let so_far = (1..=plan.widths().len()).map(|layer| format!("run_cnlc_{layer}")).collect();
        let columns = [
            named(&["index", "failed", "steps", "return"]),
            plan.episode_names(),
            named(&["run_cnc"]),
            so_far,
        ];
        Ok(Self {
            episodes: Sheet::new("coverage-episodes.csv", &columns.concat()),
            steps: Sheet::new(
                "coverage-steps.csv",
                &[named(&["index", "step"]), plan.step_names()].concat(),
            ),
            ledger: Ledger::new(&plan),
            folder: PathBuf::new(),
            pool: ground.pool.clone(),
            strategy,
            plan,
        })
    }
}

impl Strategy for Covering {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        let most = if self.plan.per_step { HEAVY_BATCH.max(runner.width()) } else { usize::MAX };
        self.strategy.ask(&Request { limit: request.limit.min(most), ..*request }, runner)
    }

    fn tell(&mut self, episodes: &[Episode]) {
        let Self { plan, ledger, .. } = self;
        let (width, step_width) = (plan.episode_names().len(), plan.step_names().len());
        let mut own = Vec::new();
        // A stored episode has no reading. The checkpoint holds what it added.
        for Episode { index, rollout, .. } in
            episodes.iter().filter(|one| !one.rollout.coverage.is_empty())
        {
            let Ok(reading) = unpack::<Reading>(&rollout.coverage) else { continue };
            own.clear();
            own.push(if rollout.verdict == Verdict::Error {
                f32::NAN
            } else {
                rollout.total_reward as f32
            });
            own.extend(&reading.values[..width]);
            if reading.tracker.steps == 0 {
                own[1..].fill(f32::NAN);
            }
            let steps = ledger.add(plan, *index, reading, rollout);
            for (row, step) in steps.chunks_exact(step_width).zip(1..) {
                self.steps.add_row(&[*index, step], row.iter().copied());
            }
            own.extend(ledger.cumulative().iter().map(|&share| share as f32));
            self.episodes
                .add_row(&[*index, rollout.failed().into(), rollout.steps], own.iter().copied());
        }
    }

    fn soundness(&mut self) -> Result<()> {
        self.episodes.flush(&self.folder).and_then(|()| self.steps.flush(&self.folder))
    }

    fn checkpoint(&self) -> Value {
        pack_as_text(&(&self.ledger, self.episodes.length, self.steps.length)).into()
    }

    fn restore(&mut self, checkpoint: &Value) -> Result<()> {
        (self.ledger, self.episodes.length, self.steps.length) =
            unpack_text(checkpoint.as_str().unwrap_or_default())?;
        Ok(())
    }
}

impl Covering {
    /// Learns the run's folder, before it is told any episode.
    pub fn settle(&mut self, folder: &Path) {
        self.folder = folder.into();
    }

    /// Adds its result to the summary, and returns what else to store.
    pub fn conclude(&mut self, summary: &mut Summary) -> Result<Facts> {
        let (plan, ledger) = (&self.plan, &self.ledger);
        let (scores, worth) = self
            .pool
            .install(|| rayon::join(|| ledger.total.scores(plan), || ledger.sample.worth(plan)));
        if ledger.total.invalid > 0 {
            let steps = counted(ledger.total.invalid, "step");
            let message =
                format!("{steps} had a NaN or infinite activation, and counted for no coverage");
            summary.warnings.push(Warning::new("nan-activations", message));
        }
        let (neurons, growth, activity) = (
            ledger.neurons(plan),
            ledger.growth.iter().map(|(at, shares)| (*at, shares[1..].to_vec())).collect(),
            ledger.activity(),
        );
        let count = |is: fn(&falter_coverage::Neuron) -> bool| {
            neurons.iter().map(|layer| layer.iter().filter(|neuron| is(neuron)).count()).collect()
        };
        summary.coverage = Some(Measured {
            widths: plan.widths(),
            dead: count(|neuron| neuron.dead),
            dormant: scores
                .criteria
                .contains_key("dormant")
                .then(|| count(|neuron| neuron.dormant)),
            invalid_steps: ledger.total.invalid,
            scores,
            worth,
        });
        Ok(vec![("coverage", json!(Details { neurons, growth, activity }))])
    }
}
