//! What a hunt, a fit and a study all begin with.

use crate::method::{Ground, saved_digest};
use crate::testbed::declared_space;
use crate::{Host, Settings, config};
use falter_core::{Error, PastEpisode, Result, Space, Warning};
use rayon::ThreadPool;
use serde_json::{Map, Value, json};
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

    /// What a journal begins with. `groups` are the lasting settings of the command's own groups.
    pub fn plan(
        &self,
        command: &str,
        groups: impl IntoIterator<Item = Map<String, Value>>,
        host: &dyn Host,
    ) -> Result<Value> {
        let mut stated = config::lasting(self.settings)?;
        stated.extend(groups.into_iter().flatten());
        let named = ["surrogate", "surrogates"].into_iter().filter_map(|key| stated.get(key));
        let names = named
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        let saved: Vec<_> = names.filter_map(|name| saved_digest(name.as_str()?)).collect();
        let mut plan = json!({
            "command": command,
            "settings": stated,
            "modules": config::module_folder(self.settings),
            "history content": self.history_digest(),
        });
        for (key, list) in [("objects", host.objects()), ("saved surrogate", saved)] {
            if !list.is_empty() {
                plan[key] = list.into();
            }
        }
        Ok(plan)
    }

    /// A hash that changes with any episode of the history.
    fn history_digest(&self) -> String {
        let words = |past: &PastEpisode| {
            [past.scenario.fingerprint(), past.failed.into(), past.progress.map_or(0, f64::to_bits)]
        };
        falter_agent::sha256(
            &self.history.iter().flat_map(words).flat_map(u64::to_le_bytes).collect::<Vec<_>>(),
        )
    }
}
