//! Adds up the coverage that each episode brings back, and writes its tables as the run goes on.

use super::page::{Details, Measured};
use super::settings::CoverageSettings;
use super::sheet::Sheet;
use crate::engine::{Attachment, Engine, Pace};
use crate::session::Context;
use falter_core::text::counted;
use falter_core::{Episode, Result, Rng, Stream, Verdict, Warning};
use falter_coverage::{
    Ledger, Neuron, Plan, Profiler, Reading, pack, pack_as_text, unpack, unpack_text,
};
use falter_search::Random;
use rayon::ThreadPool;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const REFERENCE_EPISODES: usize = 500;
/// Episodes run at once, where each one's reading may be large.
const HEAVY_BATCH: usize = 128;

pub struct Measurement {
    plan: Plan,
    ledger: Ledger,
    episodes: Sheet,
    steps: Sheet,
    folder: PathBuf,
    pool: Arc<ThreadPool>,
    largest_batch: usize,
}

/// Gives each episode's reading to a profiler, in small batches.
struct Profiling<'a>(Profiler<'a>);

impl Attachment for Profiling<'_> {
    fn attach(&mut self, episodes: &mut [Episode]) -> Result<()> {
        for Episode { rollout, .. } in episodes.iter().filter(|one| one.rollout.error.is_none()) {
            self.0.add(unpack(&rollout.coverage)?, rollout.total_reward);
        }
        Ok(())
    }

    fn largest_batch(&self) -> usize {
        HEAVY_BATCH
    }
}

/// Plays random episodes with seeds of their own, and gives the plan their reference.
fn with_reference(plan: Plan, episodes: usize, seed: u64, engine: &mut Engine) -> Result<Plan> {
    let mut random = Random {
        space: engine.setup.space.clone(),
        seed: Rng::new(seed, Stream::Reference, 0).bits(),
        pool: engine.setup.pool.clone(),
    };
    let mut profiling = Profiling(Profiler::new(&plan));
    engine.testbed.runner.watch(&pack(&plan))?;
    engine.play(&mut random, Pace::episodes(episodes as u64), Some(&mut profiling))?;
    let reference = engine.setup.pool.install(|| profiling.0.finish())?;
    Ok(plan.with_reference(reference))
}

impl Measurement {
    /// From now on, the engine's episodes bring back their coverage.
    pub fn new(
        mut plan: Plan,
        settings: &CoverageSettings,
        seed: u64,
        engine: &mut Engine,
    ) -> Result<Self> {
        if plan.lacks_reference() {
            plan = with_reference(
                plan,
                settings.reference.unwrap_or(REFERENCE_EPISODES),
                seed,
                engine,
            )?;
        }
        plan.per_step = settings.per_step;
        let runner = &mut engine.testbed.runner;
        runner.watch(&pack(&plan))?;
        let named = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
        let so_far = (1..=plan.widths().len()).map(|layer| format!("run_cnlc_{layer}")).collect();
        let episode_columns = [
            named(&["index", "failed", "steps", "return"]),
            plan.episode_names(),
            named(&["run_cnc"]),
            so_far,
        ];
        let step_columns = [named(&["index", "step"]), plan.step_names()];
        Ok(Self {
            episodes: Sheet::new("coverage-episodes.csv", &episode_columns.concat()),
            steps: Sheet::new("coverage-steps.csv", &step_columns.concat()),
            ledger: Ledger::new(&plan),
            folder: PathBuf::new(),
            pool: engine.setup.pool.clone(),
            largest_batch: if plan.per_step { HEAVY_BATCH.max(runner.width()) } else { usize::MAX },
            plan,
        })
    }

    /// The result for the summary, and what only the report shows.
    pub fn conclude(self, context: &Context) -> (Measured, Details) {
        let Self { plan, ledger, pool, .. } = &self;
        let (scores, worth) = pool
            .install(|| rayon::join(|| ledger.total.scores(plan), || ledger.sample.worth(plan)));
        if ledger.total.invalid > 0 {
            let steps = counted(ledger.total.invalid, "step");
            let message =
                format!("{steps} had a NaN or infinite activation, and counted for no coverage");
            context.warn(Warning::new("nan-activations", message));
        }
        let neurons = ledger.neurons(plan);
        let count = |is: fn(&Neuron) -> bool| {
            neurons.iter().map(|layer| layer.iter().filter(|neuron| is(neuron)).count()).collect()
        };
        let measured = Measured {
            widths: plan.widths(),
            dead: count(|neuron| neuron.dead),
            dormant: scores
                .criteria
                .contains_key("dormant")
                .then(|| count(|neuron| neuron.dormant)),
            invalid_steps: ledger.total.invalid,
            scores,
            worth,
        };
        let growth = ledger.growth.iter().map(|(at, shares)| (*at, shares[1..].to_vec())).collect();
        (measured, Details { neurons, growth, activity: ledger.activity() })
    }
}

impl Attachment for Measurement {
    fn begin(&mut self, folder: &Path) {
        self.folder = folder.into();
    }

    fn attach(&mut self, episodes: &mut [Episode]) -> Result<()> {
        let episode_width = self.plan.episode_width();
        let step_width = self.plan.step_names().len();
        let mut values = Vec::new();
        for Episode { index, rollout, .. } in episodes.iter() {
            // A stored episode has no reading. The checkpoint holds what it added.
            let Ok(reading) = unpack::<Reading>(&rollout.coverage) else { continue };
            let broke = rollout.verdict == Verdict::Error;
            values.clear();
            values.push(if broke { f32::NAN } else { rollout.total_reward as f32 });
            values.extend(&reading.values[..episode_width]);
            if reading.tracker.steps == 0 {
                values[1..].fill(f32::NAN);
            }
            let steps = self.ledger.add(&self.plan, *index, reading, rollout);
            for (row, step) in steps.chunks_exact(step_width).zip(1..) {
                self.steps.add_row(&[*index, step], row.iter().copied());
            }
            values.extend(self.ledger.cumulative().iter().map(|&share| share as f32));
            let counts = [*index, rollout.failed().into(), rollout.steps];
            self.episodes.add_row(&counts, values.iter().copied());
        }
        self.episodes.flush(&self.folder)?;
        self.steps.flush(&self.folder)
    }

    fn largest_batch(&self) -> usize {
        self.largest_batch
    }

    fn save(&self, checkpoint: &mut Value) {
        let state = (&self.ledger, self.episodes.length, self.steps.length);
        checkpoint["coverage"] = pack_as_text(&state).into();
    }

    fn restore(&mut self, checkpoint: &Value) -> Result<()> {
        // Format 2 kept it as the strategy's state.
        let state = checkpoint.get("coverage").unwrap_or(&checkpoint["strategy"]);
        (self.ledger, self.episodes.length, self.steps.length) =
            unpack_text(state.as_str().unwrap_or_default())?;
        Ok(())
    }
}
