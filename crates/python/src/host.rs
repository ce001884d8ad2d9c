//! Python as falter's host.

use crate::errors::{from_json, in_python};
use crate::extensions::{PythonClassifier, PythonStrategyMaker};
use crate::runner::{PythonRunner, task};
use crate::trainers::PythonTrainers;
use falter::trainer::CheckSettings;
use falter::{Connection, Host, Hosted, Settings, StrategyMaker};
use falter_agent::{Loaded, Policy};
use falter_core::space::Domain;
use falter_core::{Error, Interface, Purpose, Result, Space, Trial, Warning, refuse};
use falter_oracle::Trainers;
use falter_search::surrogate::Classifier;
use pyo3::prelude::*;
use serde_json::{Value, json};
use std::sync::Arc;

/// Wraps a `falter._host.Host`.
pub struct PythonHost(pub Arc<Py<PyAny>>);

impl PythonHost {
    fn flag(&self, name: &str) -> bool {
        in_python(|py| self.0.getattr(py, name)?.is_truthy(py)).unwrap_or(false)
    }
}

/// The settings, with the folder that modules may lie in.
fn described(settings: &Settings) -> Value {
    let mut table = json!(settings);
    table["config_folder"] =
        json!(settings.config_folder.as_ref().map(|folder| folder.to_string_lossy()));
    table
}

/// Waits for a crew's first worker, and returns what that has found.
fn probe(crew: &Py<PyAny>, warnings: &mut Vec<Warning>) -> Result<Value> {
    let probe = from_json(&in_python(|py| crew.call_method0(py, "probe")?.extract::<String>(py))?)?;
    warnings.extend(
        serde_json::from_value::<Vec<Warning>>(probe["warnings"].clone()).unwrap_or_default(),
    );
    Ok(probe)
}

fn width(probe: &Value) -> usize {
    probe["workers"].as_u64().unwrap_or(1).max(1) as usize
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
                let scenario = space.to_json(scenario).to_string();
                in_python(|py| host.call_method1(py, "allows", (scenario,))?.is_truthy(py))
            });
        }
    }

    fn connect(&self, test: Hosted, warnings: &mut Vec<Warning>) -> Result<Connection> {
        let Hosted { settings, space, judge, native, agent } = test;
        let field = |field: &falter_core::space::Field| {
            (field.domain != Domain::Seed).then(|| (field.name.clone(), json!(field.via)))
        };
        let nominal =
            Some(space.nominal()).filter(|nominal| space.allows(nominal).unwrap_or(false));
        let sample = nominal.map_or_else(
            || space.sample(&mut falter_core::Rng::new(0, falter_core::Stream::Checks, 0)),
            Ok,
        )?;
        let request = json!({
            "settings": described(settings),
            "routes": space.fields().iter().filter_map(field).collect::<serde_json::Map<_, _>>(),
            "sample": task(space, &Trial::new(sample, 0, Purpose::Check), true),
            "native": native.map(|native| native.name),
            "user_judges": judge.has_condition(),
            "agent_form": match agent {
                None => "python",
                Some(Loaded::Native(_)) => "native",
                Some(Loaded::Graph { .. }) => "graph",
            },
        });
        let crew = in_python(|py| self.0.call_method1(py, "connect", (request.to_string(),)))?;
        // From here on, dropping the runner stops the workers.
        let mut runner = PythonRunner {
            crew,
            width: 1,
            space: space.clone(),
            judge,
            record_passes: settings.records_passes(),
            policy: None,
        };
        let probe = probe(&runner.crew, warnings)?;
        runner.width = width(&probe);
        runner.judge.midpoints =
            serde_json::from_value(probe["midpoints"].clone()).unwrap_or_default();
        if let Some(agent) = agent {
            let name = settings.agent()?;
            let (fitting, policy) =
                fit(&agent, &probe, settings, warnings).map_err(|cause| cause.at(name))?;
            runner.fit(&fitting)?;
            runner.policy = policy;
        }
        Ok(Connection {
            runner: Box::new(runner),
            environment_version: probe["version"].as_str().unwrap_or_default().into(),
            environment_revision: probe["revision"].as_str().map(String::from),
        })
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
        let table = json!(settings);
        let pool = in_python(|py| self.0.call_method1(py, "trainers", (table.to_string(),)))?;
        // From here on, dropping this stops the workers.
        let mut trainers = PythonTrainers { pool, width: 1 };
        let mut probe = probe(&trainers.pool, warnings)?;
        trainers.width = width(&probe);
        Ok((Box::new(trainers), probe["declared"].take()))
    }

    fn inspect(&self, settings: &Settings, observations: &[Value]) -> Result<Value> {
        let arguments = (described(settings).to_string(), json!(observations).to_string());
        from_json(&in_python(|py| {
            self.0.call_method1(py, "inspect", arguments)?.extract::<String>(py)
        })?)
    }
}

/// What a worker needs to run an agent file in this environment: a native policy, or JSON that
/// says how to feed and read a graph.
fn fit(
    agent: &Loaded,
    probe: &Value,
    settings: &Settings,
    warnings: &mut Vec<Warning>,
) -> Result<(Vec<u8>, Option<Policy>)> {
    if let Some(space) = probe["unsupported"].as_str() {
        refuse!(
            "an agent file cannot work with {space}. Load the agent in Python, and pass `--agent py:module:factory`"
        );
    }
    let interface: Interface =
        serde_json::from_value(probe["interface"].clone()).map_err(Error::input)?;
    let options = settings.agent_options();
    match agent {
        Loaded::Native(agent) => {
            let policy = agent.bind(&interface, &options, warnings)?;
            Ok((crate::episodes::fitting(&policy, &[])?, Some(policy)))
        }
        Loaded::Graph { ends_in_tanh, .. } => {
            let is_dict = interface.observation.iter().any(|entry| entry.key.is_some());
            let joined = match probe["flat_input"].as_u64().filter(|_| is_dict) {
                Some(size) => {
                    options.joined_entries(size as usize, &interface.observation, warnings)?
                }
                None => Vec::new(),
            };
            let keys: Vec<_> = joined.into_iter().filter_map(|entry| entry.key).collect();
            let rescale = options.rescales(*ends_in_tanh, &interface.action, warnings)?;
            Ok((json!({"keys": keys, "rescale": rescale}).to_string().into_bytes(), None))
        }
    }
}
