//! What every command that works on scenarios begins with. It is quick, and starts no worker.

use super::disturbances::Disturbances;
use super::identity::{self, Identity};
use crate::flat_settings::Settings;
use crate::host::SearchInputs;
use crate::session::Context;
use crate::spec::{EnvSettings, History, Search, Threads};
use falter_core::{Error, PastEpisode, Purpose, Result, Space, Trial, Warning};
use falter_store::GivenScenario;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::path::Path;
use std::sync::Arc;

pub struct Setup {
    pub space: Space,
    pub disturbances: Option<Disturbances>,
    pub pool: Arc<ThreadPool>,
    /// Empty until it is read.
    pub history: Vec<PastEpisode>,
    /// Whether its episodes are played in order to be shown.
    pub is_filmed: bool,
    pub(super) flat_settings: Settings,
}

impl Setup {
    pub fn new(env: &EnvSettings, threads: &Threads, context: &Context) -> Result<Self> {
        context.host.add_module_folder(context.module_folder.as_deref());
        let (mut space, disturbances) = Disturbances::resolve(env, context)?;
        context.host.constrain(&mut space);
        let pool = ThreadPoolBuilder::new().num_threads(threads.threads.unwrap_or(0)).build();
        let pool = pool.map_err(|cause| Error::input(cause).at("--threads"))?;
        let flat_settings = context.flat_settings()?;
        Ok(Self {
            space,
            disturbances,
            pool: Arc::new(pool),
            history: Vec::new(),
            is_filmed: false,
            flat_settings,
        })
    }

    /// Refuses a space whose constraints leave nothing to draw.
    pub fn require_a_scenario(&self, seed: u64) -> Result<()> {
        falter_search::Random::trial(&self.space, seed, 0).map(drop)
    }

    /// For a result that is a probability, which is only as good as the distributions behind it.
    pub fn warn_of_default_distributions(&self, context: &Context) {
        let Some(disturbances) = &self.disturbances else { return };
        let names = disturbances.resolved.setup.with_default_distributions();
        if !names.is_empty() {
            let message = format!(
                "this rests on falter's default distributions of {}, which are only a guess at \
                 how often each happens. State your own under [disturb]",
                names.join(", ")
            );
            context.warn(Warning::new("default-distributions", message));
        }
    }

    /// Reads the history, if one is named.
    pub fn read_history(&mut self, history: &History, context: &Context) -> Result<()> {
        let is_of_progress = |key: &str| key == "min_progress" || key == "seed_progress";
        let Some(path) = &history.history else {
            context.warn_unused(is_of_progress, "without --history");
            return Ok(());
        };
        self.history =
            context.heeding(|warnings| falter_store::read_history(path, &self.space, warnings))?;
        if self.history.iter().all(|past| past.progress.is_none()) {
            context.warn_unused(is_of_progress, "with a history that has no `progress`");
        }
        if self.space.is_only_a_seed() {
            let message =
                "a seed says nothing of other seeds, so no surrogate learns from the history";
            context.warn(Warning::new("history-unused", message));
        }
        Ok(())
    }

    /// The trials of a scenario file. One with no seed of its own gets one from `run_seed`.
    pub fn read_trials(&self, path: &Path, run_seed: u64, context: &Context) -> Result<Vec<Trial>> {
        let given = context
            .heeding(|warnings| falter_store::read_scenarios(path, &self.space, warnings))?;
        let trial = |(GivenScenario { scenario, seed }, index)| match seed {
            Some(seed) => Trial::new(scenario, seed, Purpose::Given),
            None => self.space.trial(scenario, run_seed, index, Purpose::Given),
        };
        Ok(given.into_iter().zip(0..).map(trial).collect())
    }

    pub fn inputs<'a>(&'a self, search: &'a Search) -> SearchInputs<'a> {
        SearchInputs {
            space: &self.space,
            history: &self.history,
            search,
            pool: &self.pool,
            settings: &self.flat_settings,
        }
    }

    /// Adds the history to an identity, for a command that keeps no copy of it.
    pub fn identify_history(&self, identity: &mut Identity) {
        let words = |past: &PastEpisode| {
            [past.scenario.fingerprint(), past.failed.into(), past.progress.map_or(0, f64::to_bits)]
        };
        let bytes: Vec<_> =
            self.history.iter().flat_map(words).flat_map(u64::to_le_bytes).collect();
        identity.digests.insert(identity::HISTORY.into(), falter_agent::sha256(&bytes));
    }
}
