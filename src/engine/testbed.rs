//! Joins the environment and the agent that a test names into a runner.

use super::disturbances::Disturbances;
use super::identity::{Identity, file_digest};
use super::setup::Setup;
use super::stretching;
use crate::host::{Connection, Hosted};
use crate::session::Context;
use crate::spec::{
    AgentSettings, DEMO_AGENT, Edition, Parts, Storing, Test, Timeout, Trajectories, Workers,
    is_python_name,
};
use falter_agent::{Loaded, Options};
use falter_core::{FailureRule, Hooks, Judge, Result, Rollout, Runner, Trial, Warning, refuse};
use falter_sim::{Environment, NativeRunner};
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;

const DEMO_WEIGHTS: &[u8] = include_bytes!("../../assets/demo-agent.onnx");

pub struct Testbed {
    pub runner: Box<dyn Runner>,
    pub identity: Identity,
    pub has_native_environment: bool,
    /// Whether the agent and the failure rule are native too, so that no Python runs.
    pub is_in_rust: bool,
}

/// An agent file and its hash. `None` for an agent in Python.
pub fn load_agent(agent: &AgentSettings, edition: Edition) -> Result<Option<(Loaded, String)>> {
    let name = agent.name()?;
    if name == DEMO_AGENT {
        let path = Path::new("demo-agent.onnx");
        let loaded = falter_agent::load_bytes(DEMO_WEIGHTS, path, &agent.options(edition))?;
        return Ok(Some((loaded, falter_agent::sha256(DEMO_WEIGHTS))));
    }
    if !is_python_name(name) {
        return falter_agent::load(Path::new(name), &agent.options(edition)).map(Some);
    }
    if agent.vecnormalize.is_some() {
        refuse!(
            "--vecnormalize is for agent files; an agent in Python normalises its own observations"
        );
    }
    Ok(None)
}

/// An old test keeps its old reading of its own agent, but a new agent is read as it is today.
fn edition_of_agent(agent: &AgentSettings, context: &Context) -> Result<Edition> {
    let edition = context.edition.get();
    if edition == Edition::CURRENT || context.stored_agents.is_empty() {
        return Ok(edition);
    }
    let hash = json!(load_agent(agent, edition)?.map(|(_, hash)| hash));
    Ok(if context.stored_agents.contains(&hash) { edition } else { Edition::CURRENT })
}

impl Testbed {
    pub fn new(test: &Test, workers: &Workers, setup: &Setup, context: &Context) -> Result<Self> {
        let native = test.env.native()?;
        match test.env.robot()? {
            Some(_) => context.warn_unused(|key| key == "constructor", "for a robot"),
            None => context.warn_unused(|key| key == "robot", "outside a `mujoco:` environment"),
        }
        if native.is_some() {
            check_native(test, context)?;
        }
        let edition = context.edition.get();
        let (loaded, sha256) =
            load_agent(&test.agent, edition_of_agent(&test.agent, context)?)?.unzip();
        let mut agent = json!({"name": test.agent.name()?, "sha256": sha256});
        if let Some(Loaded::Native(loaded)) = &loaded
            && let Some(path) = loaded.statistics()
        {
            agent["statistics_sha256"] = file_digest(path)?.into();
        }
        context.warn_all(loaded.iter().flat_map(Loaded::warnings).cloned().collect::<Vec<_>>());
        let judge = judge_of(test, context)?;
        let storing = Storing::take(&context.spec().merged())?;
        let records_passes = setup.is_filmed || storing.trajectories == Some(Trajectories::All);
        let has_own_disturbances =
            test.env.disturb.as_ref().is_some_and(|all| !all.own_code().is_empty());
        let needs_python =
            has_own_disturbances || context.host.has_functions() || workers.ray.is_some();
        let (runner, environment, is_in_rust): (Box<dyn Runner>, _, _) = match (native, loaded) {
            (Some(environment), Some(Loaded::Native(loaded))) if !needs_python => {
                let timeout = Timeout::settings();
                let is_for_python = |key: &str| key == timeout[0].key || key == "agent_batch";
                context.warn_unused(is_for_python, "where no Python runs");
                let interface = (environment.interface)();
                let time_limit = Some(environment.max_steps.into());
                let options = Options { time_limit, ..test.agent.options(edition) };
                let mut warnings = Vec::new();
                let policy = loaded
                    .bind(&interface, &options, &mut warnings)
                    .map_err(|cause| cause.at(test.agent.name().unwrap_or_default()))?;
                let mut runner = NativeRunner {
                    environment,
                    space: setup.space.clone(),
                    policy,
                    judge,
                    pool: setup.pool.clone(),
                    record_passes: records_passes,
                    coverage: None,
                    hooks: None,
                };
                stretching::add_evidence(&mut warnings, &mut runner, || {
                    let options = Options { rescale_actions: Some(false), ..options };
                    loaded.bind(&interface, &options, &mut Vec::new())
                })?;
                context.warn_all(warnings);
                (Box::new(runner), describe_native(environment), true)
            }
            (native, agent) => {
                let hosted = Hosted {
                    test,
                    workers,
                    edition,
                    records_passes,
                    is_filmed: setup.is_filmed && native.is_none(),
                    space: &setup.space,
                    judge,
                    native,
                    agent,
                    settings: &crate::flat_settings::Settings {
                        agent: test.agent.agent.clone(),
                        vecnormalize: test.agent.vecnormalize.clone(),
                        ..setup.flat_settings.clone()
                    },
                };
                let connection =
                    context.heeding(|warnings| context.host.connect(hosted, warnings))?;
                let environment = match native {
                    Some(native) => describe_native(native),
                    None => describe_hosted(test.env.name()?, &connection),
                };
                (connection.runner, environment, false)
            }
        };
        let mut digests = runner.digests();
        if let Some(digest) = digests.remove("agent") {
            agent["code_sha256"] = digest.into();
        }
        let objects = context.host.objects();
        let identity = Identity { environment, agents: vec![agent], objects, digests };
        let mut testbed =
            Self { runner, identity, has_native_environment: native.is_some(), is_in_rust };
        if let Some(disturbances) = &setup.disturbances {
            testbed.equip(disturbances, context)?;
        }
        Ok(testbed)
    }

    pub(super) fn equip(&mut self, disturbances: &Disturbances, context: &Context) -> Result<()> {
        self.runner.equip(&disturbances.failure_rule(context)?, Arc::new(disturbances.plan.clone()))
    }

    /// Adds another testbed's agent, which then plays the trials that name it.
    pub fn with_agent_of(mut self, other: Self) -> Self {
        self.identity.agents.extend(other.identity.agents);
        Self { runner: Box::new(TwoAgents([self.runner, other.runner])), ..self }
    }
}

/// A run that version 0.1 began goes on by that version's judge, so that it does not change midway.
fn judge_of(test: &Test, context: &Context) -> Result<Judge> {
    let judge = test.episode.judge()?;
    let starts_anew = context.spec().merged().contains_key("source");
    if context.edition.get() > Edition::FIRST || starts_anew {
        return Ok(judge);
    }
    if test.episode.failure_rule()?.when.is_some() {
        let message =
            "falter 0.1 began this run, so an episode whose state is NaN may still pass `when`";
        context.warn(Warning::new("old-meaning", message));
    }
    judge.letting_nan_pass()
}

fn check_native(test: &Test, context: &Context) -> Result<()> {
    if !test.episode.constructor.is_empty() || test.episode.max_steps.is_some() {
        refuse!(
            "`{}` is native, and takes neither [constructor] nor --max-steps; [space] sets its parameters",
            test.env.name()?
        );
    }
    let reason = "in a native environment, where [space] sets the scenario";
    context.warn_unused(|key| key == "apply", reason);
    if context.host.objects().iter().any(|name| name == "apply") {
        context.warn(Warning::new("setting-unused", format!("`apply` does nothing {reason}")));
    }
    Ok(())
}

fn describe_native(native: &Environment) -> Value {
    let version = native.version.to_string();
    json!({"name": native.name, "version": version, "state_names": native.state_names})
}

fn describe_hosted(name: &str, connection: &Connection) -> Value {
    let mut environment = json!({"name": name, "version": connection.environment_version});
    if let Some(revision) = &connection.environment_revision {
        environment["revision"] = revision.as_str().into();
    }
    if let Some(robot) = connection.runner.robot() {
        environment["robot"] = robot;
    }
    environment
}

/// A runner for each of two agents. Whatever is not an episode is asked of the first.
struct TwoAgents([Box<dyn Runner>; 2]);

impl Runner for TwoAgents {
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

    fn equip(&mut self, rule: &FailureRule, hooks: Arc<dyn Hooks>) -> Result<()> {
        self.0.iter_mut().try_for_each(|runner| runner.equip(rule, hooks.clone()))
    }

    fn judge(&self) -> Option<&Judge> {
        self.0[0].judge()
    }

    fn layers(&self) -> Result<Vec<usize>> {
        self.0[0].layers()
    }

    fn watch(&mut self, plan: &[u8]) -> Result<()> {
        self.0[0].watch(plan)
    }
}
