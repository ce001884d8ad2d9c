//! Python as falter's host.

use crate::connection::{Probe, Test, connect, offer};
use crate::data::Data;
use crate::errors::in_python;
use crate::extensions::{PythonClassifier, PythonStrategyMaker};
use crate::trainers::PythonTrainers;
use falter::trainer::CheckSettings;
use falter::{AgentSettings, Connection, Edition, Host, Hosted, OpenRobot, StrategyMaker, Workers};
use falter_core::{Result, Space, Warning};
use falter_disturb::Offer;
use falter_oracle::Trainers;
use falter_robot::RobotTable;
use falter_search::surrogate::Classifier;
use pyo3::prelude::*;
use serde_json::{Value, json};
use std::sync::Arc;

/// Wraps a `falter._bridge.host.Host`.
pub struct PythonHost(pub Arc<Py<PyAny>>);

impl PythonHost {
    fn flag(&self, name: &str) -> bool {
        in_python(|py| self.0.getattr(py, name)?.is_truthy(py)).unwrap_or(false)
    }
}

fn settings_for_workers(test: &falter::Test, workers: &Workers) -> Value {
    let mut settings = json!(test);
    if let Ok(Some((_, table))) = test.env.robot() {
        settings["robot"] = table.entries().into();
    }
    settings["workers"] = json!(workers.workers);
    settings["ray"] = json!(workers.ray);
    settings
}

impl Host for PythonHost {
    fn poll(&self) -> Result<()> {
        in_python(|py| py.check_signals())
    }

    fn say(&self, message: &str) {
        let _ = in_python(|py| self.0.call_method1(py, "say", (message,)));
    }

    fn has_functions(&self) -> bool {
        self.flag("has_functions")
    }

    fn objects(&self) -> Vec<String> {
        in_python(|py| self.0.getattr(py, "object_names")?.extract(py)).unwrap_or_default()
    }

    fn constrain(&self, space: &mut Space) {
        if self.flag("constraints") {
            let host = self.0.clone();
            space.constrain("the `constraints` functions", move |space, scenario| {
                let scenario = Data(space.to_json(scenario));
                in_python(|py| host.call_method1(py, "allows", (scenario,))?.is_truthy(py))
            });
        }
    }

    fn scratch_folder(&self) -> Option<std::path::PathBuf> {
        in_python(|py| self.0.getattr(py, "scratch")?.extract(py)).ok()
    }

    fn connect(&self, hosted: Hosted, warnings: &mut Vec<Warning>) -> Result<Connection> {
        let mut settings = settings_for_workers(hosted.test, hosted.workers);
        settings["edition"] = json!(hosted.edition);
        settings["no_checks"] = hosted.settings.no_checks.into();
        settings["is_filmed"] = hosted.is_filmed.into();
        let test = Test {
            settings,
            space: hosted.space,
            judge: hosted.judge,
            native: hosted.native.map(|native| native.name),
            agent: hosted.agent,
            agent_name: hosted.test.agent.name()?,
            agent_options: hosted.test.agent.options(hosted.edition),
            record_passes: hosted.records_passes,
        };
        connect(&self.0, test, warnings)
    }

    fn offer(&self, test: &falter::Test, workers: &Workers, space: &Space) -> Result<Offer> {
        let mut settings = settings_for_workers(test, workers);
        settings["edition"] = json!(Edition::CURRENT);
        let test = Test {
            settings,
            space,
            judge: test.episode.judge()?,
            native: None,
            agent: None,
            agent_name: "",
            agent_options: test.agent.options(Edition::CURRENT),
            record_passes: false,
        };
        offer(&self.0, &test)
    }

    fn open_robot(
        &self,
        scene: &std::path::Path,
        table: &RobotTable,
        agent: Option<&AgentSettings>,
    ) -> Result<OpenRobot> {
        crate::robots::open(&self.0, scene, table, agent)
    }

    fn require_clip_format(&self, ending: &str) -> Result<()> {
        in_python(|py| self.0.call_method1(py, "require_clip_format", (ending,)).map(drop))
    }

    fn encode_clip(&self, clip: &Value) -> Result<falter::EncodedClip> {
        let (content, frames, seconds) =
            in_python(|py| self.0.call_method1(py, "encode_clip", (Data(clip),))?.extract(py))?;
        Ok(falter::EncodedClip { content, frames, seconds })
    }

    fn add_module_folder(&self, folder: Option<&std::path::Path>) {
        let _ = in_python(|py| self.0.call_method1(py, "add_module_folder", (folder,)));
    }

    fn add_fallback_folder(&self, folder: &std::path::Path) {
        let _ = in_python(|py| self.0.call_method1(py, "add_fallback_folder", (folder,)));
    }

    fn strategy(&self, name: &str) -> Result<Arc<dyn StrategyMaker>> {
        Ok(Arc::new(PythonStrategyMaker(in_python(|py| {
            self.0.call_method1(py, "strategy", (name,))
        })?)))
    }

    fn classifier(&self, name: &str) -> Result<Arc<dyn Classifier>> {
        Ok(Arc::new(PythonClassifier(in_python(|py| {
            self.0.call_method1(py, "classifier", (name,))
        })?)))
    }

    fn trainers(
        &self,
        settings: &CheckSettings,
        warnings: &mut Vec<Warning>,
    ) -> Result<(Box<dyn Trainers>, Value)> {
        self.add_module_folder(settings.config.as_deref().and_then(std::path::Path::parent));
        let pool = in_python(|py| self.0.call_method1(py, "trainers", (Data(json!(settings)),)))?;
        // From here on, dropping this stops the workers.
        let mut trainers = PythonTrainers { pool, width: 1 };
        let probe = Probe::of(&trainers.pool, warnings)?;
        trainers.width = probe.workers;
        Ok((Box::new(trainers), probe.declared))
    }

    fn play_agent(
        &self,
        agent: &AgentSettings,
        seed: u64,
        episodes: &[Vec<Value>],
    ) -> Result<Vec<Vec<Value>>> {
        let arguments = (Data(json!(agent)), seed, Data(episodes));
        let Data(actions) =
            in_python(|py| self.0.call_method1(py, "play", arguments)?.extract(py))?;
        Ok(actions)
    }

    fn inspect_agent(
        &self,
        agent: &AgentSettings,
        seed: u64,
        observations: &[Value],
    ) -> Result<Value> {
        let mut settings = json!(agent);
        settings["seed"] = seed.into();
        let arguments = (Data(settings), Data(observations));
        let Data(described) =
            in_python(|py| self.0.call_method1(py, "inspect", arguments)?.extract(py))?;
        Ok(described)
    }
}
