//! The settings that say what is tested. They pass from a run to the commands that start from it.

use super::edition::Edition;
use super::limits::{MAX_COUNT, check_count, check_seconds};
use super::part::{Part, Role, Table, parts};
use super::resolved::Resolved;
use super::robot::{self, DeployConfig, scene_of};
use clap::{Args, ValueHint};
use falter_core::{Error, FailureRule, Judge, Result, Space, refuse, text};
use falter_disturb::Request;
use falter_robot::RobotTable;
use falter_sim::{Environment, registry};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The most episodes that one worker plays side by side. Each has an environment of its own.
const MAX_AGENT_BATCH: usize = 4096;

/// The name of the agent that is built into falter.
pub const DEMO_AGENT: &str = "builtin:demo";

/// `object:` labels an object that was handed to the Python API.
pub fn is_python_name(name: &str) -> bool {
    ["gym:", "py:", "object:"].iter().any(|prefix| name.starts_with(prefix))
}

parts! {
    /// An environment, an agent, and how their episodes are played and judged.
    #[derive(Clone, Default, Serialize)]
    pub struct Test {
        #[serde(flatten)]
        pub env: EnvSettings,
        #[serde(flatten)]
        pub agent: AgentSettings,
        #[serde(flatten)]
        pub episode: EpisodeSettings,
        #[serde(flatten)]
        pub timeout: Timeout,
        #[serde(skip)]
        pub deploy: DeployConfig,
    }
}

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EnvSettings {
    /// The environment: gym:ID, gym:module:ID, py:module:factory, mujoco:SCENE or the name of a
    /// native one
    #[arg(long, value_hint = ValueHint::Url)]
    pub env: Option<String>,
    /// The fields that vary between episodes, by name
    #[arg(skip)]
    pub space: Table,
    /// How a policy is wired to the scene of a `mujoco:` environment
    #[arg(skip)]
    pub robot: Table,
    /// A list of formulas that every scenario must meet
    #[arg(skip)]
    pub constraints: Vec<String>,
    /// Disturbances to vary, such as action_delay,observation_noise, or all that apply with `all`
    #[arg(long, value_name = "NAMES")]
    pub disturb: Option<Request>,
    /// What falter has worked out about the disturbances. Runs and suites have it, and users need not
    #[arg(skip)]
    pub resolved: Option<Resolved>,
}

impl Part for EnvSettings {
    fn check(&self) -> Result<()> {
        robot::read_table(&self.robot)?;
        let declares_a_space = !self.space.is_empty() || !self.constraints.is_empty();
        if self.env.is_some() && declares_a_space {
            // Constraints may name disturbances, which are known only once they are resolved.
            if self.disturb.is_some() {
                self.own_space()?
            } else {
                self.declared_space()?
            };
        }
        Ok(())
    }
}

impl EnvSettings {
    pub fn name(&self) -> Result<&str> {
        let advice = "name the environment, with --env or `env` in falter.toml";
        self.env.as_deref().ok_or_else(|| Error::input(advice))
    }

    /// `None` for an environment in Python.
    pub fn native(&self) -> Result<Option<&'static Environment>> {
        let name = self.name()?;
        let native = registry::find(name);
        if native.is_some() || is_python_name(name) || scene_of(name).is_some() {
            return Ok(native);
        }
        if name.contains("-v") {
            refuse!("unknown environment `{name}`; did you mean `gym:{name}`?");
        }
        if name.ends_with(".xml") {
            refuse!("unknown environment `{name}`; did you mean `mujoco:{name}`?");
        }
        let known =
            [registry::names(), vec!["gym:ID", "py:module:factory", "mujoco:SCENE"]].concat();
        refuse!("{}", text::unknown("environment", name, &known))
    }

    /// The scene and the `[robot]` table of a `mujoco:` environment.
    pub fn robot(&self) -> Result<Option<(&Path, RobotTable)>> {
        let Some(scene) = self.env.as_deref().and_then(scene_of) else { return Ok(None) };
        Ok(Some((scene, robot::read_table(&self.robot)?)))
    }

    /// The space before any disturbance or constraint is added.
    pub fn own_space(&self) -> Result<Space> {
        if scene_of(self.name()?).is_some() {
            return Space::declared(&robot::command_fields(&self.space)?);
        }
        let Some(native) = self.native()? else { return Space::declared(&self.space) };
        let space = (native.space)().adjusted(&self.space)?;
        native.check(&space)?;
        Ok(space)
    }

    /// It has the disturbances once they are resolved, as they are in a stored test.
    pub fn declared_space(&self) -> Result<Space> {
        let mut space = self.own_space()?;
        if let Some(resolved) = &self.resolved {
            space = resolved.setup.extend(space)?;
        }
        for formula in &self.constraints {
            space.constrain_by_formula(formula).map_err(|cause| cause.at("`constraints`"))?;
        }
        Ok(space)
    }
}

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// The agent: a Stable-Baselines3 zip, an ONNX or TorchScript file, an rsl_rl checkpoint or
    /// py:module:factory
    #[arg(long, value_hint = ValueHint::FilePath)]
    pub agent: Option<String>,
    /// Sample actions as in training, with a seed for each episode
    #[arg(long, help_heading = "Agent")]
    pub stochastic: bool,
    /// The agent's observation statistics [default: found beside a zip]
    #[arg(long, value_name = "FILE", help_heading = "Agent", conflicts_with = "no_normalize")]
    pub vecnormalize: Option<PathBuf>,
    /// Run without observation statistics, even if training used them
    #[arg(long, help_heading = "Agent")]
    pub no_normalize: bool,
    /// The environment already has the wrappers that the Zoo's config.yml names
    #[arg(long, help_heading = "Agent")]
    pub wrapped: bool,
    /// The entries of a dict observation that a flat input joins, in order
    #[arg(long, value_name = "KEYS", value_delimiter = ',', help_heading = "Agent")]
    pub observation_keys: Vec<String>,
    /// Stretch a network's outputs from ±1 to the action bounds [default: if it ends in tanh]
    #[arg(long, value_name = "BOOL", help_heading = "Agent")]
    pub rescale_actions: Option<bool>,
    /// Which output is the action: a name in ONNX, an index in TorchScript [default: by its name]
    #[arg(long, value_name = "OUTPUT", help_heading = "Agent")]
    pub action_output: Option<String>,
    /// An rsl_rl checkpoint's activation [default: from params/agent.yaml beside it, or else elu]
    #[arg(long, value_name = "NAME", help_heading = "Agent")]
    pub activation: Option<String>,
}

impl Part for AgentSettings {}

impl AgentSettings {
    pub fn name(&self) -> Result<&str> {
        let advice = "name the agent, with --agent or `agent` in falter.toml";
        self.agent.as_deref().ok_or_else(|| Error::input(advice))
    }

    pub fn options(&self, edition: Edition) -> falter_agent::Options {
        falter_agent::Options {
            vecnormalize: self.vecnormalize.clone(),
            no_normalize: self.no_normalize,
            wrapped: self.wrapped,
            stochastic: self.stochastic,
            observation_keys: self.observation_keys.clone(),
            rescale_actions: self.rescale_actions,
            action_output: self.action_output.clone(),
            activation: self.activation.clone(),
            time_limit: None,
            released: edition == Edition::FIRST,
        }
    }
}

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Python environments")]
pub struct EpisodeSettings {
    /// Truncate episodes at this length
    #[arg(long, value_name = "N")]
    pub max_steps: Option<u64>,
    /// Play this many episodes at once in each worker, with one call of a Python agent for all. It can change an action's last bits [default: 1]
    #[arg(long, value_name = "N")]
    pub agent_batch: Option<usize>,
    /// py:module:function, called as function(env, scenario) before each reset
    #[arg(long, value_name = "FUNCTION")]
    pub apply: Option<String>,
    /// Arguments that every instance of the environment is made with
    #[arg(skip)]
    pub constructor: Table,
    /// What counts as a failure, how near an episode came to one, and what names its kind
    #[arg(skip)]
    pub failure: Table,
    /// Formulas to compute at each step, by name
    #[arg(skip)]
    pub signals: Table,
    /// Bounds that the signals must keep over a whole episode, by name
    #[arg(skip)]
    pub rules: Table,
}

impl Part for EpisodeSettings {
    fn check(&self) -> Result<()> {
        check_count("max-steps", self.max_steps, 1..=MAX_COUNT)?;
        check_count("agent-batch", self.agent_batch, 1..=MAX_AGENT_BATCH)?;
        self.judge().map(drop)
    }
}

impl EpisodeSettings {
    pub fn failure_rule(&self) -> Result<FailureRule> {
        text::from_table(&self.failure.clone().into()).map_err(|cause| cause.at("[failure]"))
    }

    pub fn judge(&self) -> Result<Judge> {
        Judge::new(&self.failure_rule()?)
    }
}

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Python environments")]
pub struct Timeout {
    /// An episode that takes longer is an error [default: 60]
    #[arg(long, alias = "timeout", value_name = "SECONDS")]
    #[serde(alias = "timeout")]
    pub episode_timeout: Option<f64>,
}

impl Part for Timeout {
    const ROLE: Role = Role::Adjustable;

    fn check(&self) -> Result<()> {
        check_seconds("episode-timeout", self.episode_timeout)
    }
}
