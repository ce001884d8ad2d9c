//! What a hunt, a fit and a study all begin with.

use crate::method::Ground;
use crate::testbed::declared_space;
use crate::{Host, Settings};
use falter_core::{Error, PastEpisode, Result, Space, Warning};
use rayon::ThreadPool;
use std::sync::Arc;
use std::time::Instant;

pub struct Inputs<'a> {
    pub settings: &'a Settings,
    pub space: Space,
    pub history: Vec<PastEpisode>,
    pub pool: Arc<ThreadPool>,
    pub started: Instant,
    pub warnings: Vec<Warning>,
}

impl<'a> Inputs<'a> {
    pub fn new(settings: &'a Settings, host: &dyn Host) -> Result<Self> {
        let started = Instant::now();
        settings.check_ranges()?;
        host.add_module_folder(settings.config_folder.as_deref());
        let mut space = declared_space(settings)?;
        host.constrain(&mut space);
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(settings.threads.unwrap_or(0)).build();
        let pool = Arc::new(pool.map_err(|cause| Error::input(cause).at("--threads"))?);
        Ok(Self { settings, space, history: Vec::new(), pool, started, warnings: Vec::new() })
    }

    /// Reads the history, if one is named.
    pub fn with_history(mut self) -> Result<Self> {
        let Some(path) = &self.settings.history else { return Ok(self) };
        self.history = falter_store::read_history(path, &self.space, &mut self.warnings)?;
        if self.space.is_only_a_seed() {
            let message =
                "a seed says nothing of other seeds, so no surrogate learns from the history";
            self.warnings.push(Warning::new("history-unused", message));
        }
        Ok(self)
    }

    pub fn ground(&self) -> Ground<'_> {
        Ground {
            space: &self.space,
            history: &self.history,
            settings: self.settings,
            pool: &self.pool,
        }
    }

    /// A hash that changes with any episode of the history.
    pub fn history_digest(&self) -> String {
        let words = |past: &PastEpisode| {
            [past.scenario.fingerprint(), past.failed.into(), past.progress.map_or(0, f64::to_bits)]
        };
        falter_agent::sha256(
            &self.history.iter().flat_map(words).flat_map(u64::to_le_bytes).collect::<Vec<_>>(),
        )
    }
}
