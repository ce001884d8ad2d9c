//! Joins the environment and the agent that the settings name.

use crate::{Host, Hosted, Settings};
use falter_agent::Loaded;
use falter_core::{Error, Judge, Result, Rollout, Runner, Space, Trial, Warning, refuse, text};
use falter_sim::{Environment, NativeRunner, registry};
use rayon::ThreadPool;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;

/// The name of the agent that is built into falter.
pub const DEMO_AGENT: &str = "builtin:demo";
const DEMO_WEIGHTS: &[u8] = include_bytes!("../assets/demo-agent.onnx");

/// `object:` labels an object handed to the Python API.
pub fn is_python_name(name: &str) -> bool {
    ["gym:", "py:", "object:"].iter().any(|prefix| name.starts_with(prefix))
}

pub struct Testbed {
    pub runner: Box<dyn Runner>,
    /// Whether the environment is native, and whether the agent and the rule are too.
    pub is_native: bool,
    pub is_in_rust: bool,
    /// What the store keeps about them.
    pub environment: Value,
    pub agents: Vec<Value>,
}

fn native_environment(settings: &Settings) -> Result<Option<&'static Environment>> {
    let name = settings.env()?;
    match registry::find(name) {
        None if name.contains("-v") && !is_python_name(name) => {
            refuse!("unknown environment `{name}`; did you mean `gym:{name}`?")
        }
        None if !is_python_name(name) => {
            let known = [registry::names(), vec!["gym:ID", "py:module:factory"]].concat();
            refuse!("{}", text::unknown("environment", name, &known))
        }
        found => Ok(found),
    }
}

pub fn declared_space(settings: &Settings) -> Result<Space> {
    let mut space = match native_environment(settings)? {
        None => Space::declared(&settings.space)?,
        Some(native) => {
            let space = (native.space)().adjusted(&settings.space)?;
            native.check(&space)?;
            space
        }
    };
    for formula in &settings.constraints {
        space.constrain_by_formula(formula).map_err(|e| e.at("`constraints`"))?;
    }
    Ok(space)
}

/// An agent file and its hash. `None` for an agent in Python.
pub fn load_agent(settings: &Settings) -> Result<Option<(Loaded, String)>> {
    let (name, options) = (settings.agent()?, settings.agent_options());
    if name == DEMO_AGENT {
        let loaded =
            falter_agent::load_bytes(DEMO_WEIGHTS, Path::new("demo-agent.onnx"), &options)?;
        return Ok(Some((loaded, falter_agent::sha256(DEMO_WEIGHTS))));
    }
    if is_python_name(name) && settings.vecnormalize.is_some() {
        refuse!(
            "--vecnormalize is for agent files; an agent in Python normalises its own observations"
        );
    }
    (!is_python_name(name)).then(|| falter_agent::load(Path::new(name), &options)).transpose()
}

pub fn file_digest(path: &Path) -> Result<String> {
    Ok(falter_agent::sha256(&text::read_bytes(path)?))
}

impl Testbed {
    pub fn new(
        settings: &Settings,
        space: &Space,
        pool: &Arc<ThreadPool>,
        host: &dyn Host,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let (native, judge) =
            (native_environment(settings)?, Judge::new(&settings.failure_rule()?)?);
        if native.is_some() && (!settings.constructor.is_empty() || settings.max_steps.is_some()) {
            refuse!(
                "`{}` is native, and takes neither [constructor] nor --max-steps; [space] sets its parameters",
                settings.env()?
            );
        }
        let (agent, sha256) = load_agent(settings)?.unzip();
        let mut identity = json!({"name": settings.agent()?, "sha256": sha256});
        if let Some(Loaded::Native(agent)) = &agent {
            if let Some(path) = agent.statistics() {
                identity["statistics_sha256"] = file_digest(path)?.into();
            }
            warnings.extend(agent.warnings.iter().cloned());
        }
        let needs_python =
            host.has_functions() || settings.apply.is_some() || settings.ray.is_some();
        let (runner, hosted): (Box<dyn Runner>, _) = match (native, agent) {
            (Some(environment), Some(Loaded::Native(agent))) if !needs_python => {
                let place = |cause: Error| cause.at(settings.agent.as_deref().unwrap_or_default());
                let policy = agent
                    .bind(&(environment.interface)(), &settings.agent_options(), warnings)
                    .map_err(place)?;
                let (space, pool, record_passes) =
                    (space.clone(), pool.clone(), settings.records_passes());
                (
                    Box::new(NativeRunner {
                        environment,
                        space,
                        policy,
                        judge,
                        pool,
                        record_passes,
                        coverage: None,
                        hooks: None,
                    }),
                    None,
                )
            }
            (native, agent) => {
                let connection =
                    host.connect(Hosted { settings, space, judge, native, agent }, warnings)?;
                (
                    connection.runner,
                    Some((connection.environment_version, connection.environment_revision)),
                )
            }
        };
        let is_in_rust = hosted.is_none();
        let environment = match (native, hosted.unwrap_or_default()) {
            (Some(native), _) => {
                json!({"name": native.name, "version": native.version.to_string(), "state_names": native.state_names})
            }
            (None, (version, None)) => json!({"name": settings.env()?, "version": version}),
            (None, (version, revision)) => {
                json!({"name": settings.env()?, "version": version, "revision": revision})
            }
        };
        Ok(Self {
            runner,
            is_native: native.is_some(),
            is_in_rust,
            environment,
            agents: vec![identity],
        })
    }

    /// Adds another testbed's agent, which then plays the trials that name it.
    pub fn with_agent_of(mut self, other: Self) -> Self {
        self.agents.extend(other.agents);
        Self { runner: Box::new(Pair([self.runner, other.runner])), ..self }
    }
}

/// A runner for each of two agents.
struct Pair([Box<dyn Runner>; 2]);

impl Runner for Pair {
    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        let mut rollouts = Vec::new();
        for (runner, agent) in self.0.iter_mut().zip(0..) {
            let own: Vec<_> = trials.iter().filter(|trial| trial.agent == agent).cloned().collect();
            rollouts.push(runner.run(&own)?.into_iter());
        }
        Ok(trials.iter().filter_map(|trial| rollouts[trial.agent as usize].next()).collect())
    }

    fn width(&self) -> usize {
        self.0[0].width()
    }

    fn screen(&mut self, trials: &[Trial]) -> Result<Vec<Option<Vec<f32>>>> {
        self.0[0].screen(trials)
    }
}
