//! Starts the Python workers for a test, and binds an agent file to their environment.

use crate::agent_files::check_against_onnx_runtime;
use crate::data::Data;
use crate::errors::in_python;
use crate::runner::{PythonRunner, trial_for_python};
use falter::Connection;
use falter_agent::{Loaded, Options, Policy};
use falter_core::space::{Domain, Field, Role};
use falter_core::{
    Error, Interface, Judge, Purpose, Result, Rng, Runner, Space, Stream, Trial, Verdict, Warning,
    refuse,
};
use falter_disturb::{Offer, Request};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// A test in which the environment, the agent or a function is in Python.
pub struct Test<'a> {
    /// The settings by their config keys. `Host.connect` in Python reads those that it needs.
    pub settings: Value,
    pub space: &'a Space,
    pub judge: Judge,
    /// The environment's name, where it is native.
    pub native: Option<&'static str>,
    /// The agent, where it is a file.
    pub agent: Option<Loaded>,
    pub agent_name: &'a str,
    pub agent_options: Options,
    pub record_passes: bool,
}

/// What a pool says once its first worker has started.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Probe {
    pub workers: usize,
    warnings: Vec<Warning>,
    /// The table that a trainer declares.
    pub declared: Value,
    version: String,
    revision: Option<String>,
    midpoints: Vec<f64>,
    /// What the report needs to draw a robot.
    robot: Option<Value>,
    /// A SHA-256 for each part of the test that is Python code or an object.
    digests: BTreeMap<String, String>,
    /// The environment's spaces, unless one of them is `unsupported` by agent files.
    interface: Option<Interface>,
    unsupported: String,
    /// The steps after which the environment ends an episode, if it says.
    time_limit: Option<u64>,
    offer: Offer,
}

impl Probe {
    /// Waits for the first worker of a `falter._workers.pool.WorkerPool`.
    pub fn of(pool: &Py<PyAny>, warnings: &mut Vec<Warning>) -> Result<Self> {
        let Data::<Self>(mut probe) = in_python(|py| pool.call_method0(py, "probe")?.extract(py))?;
        warnings.append(&mut probe.warnings);
        Ok(probe)
    }
}

pub fn connect(host: &Py<PyAny>, test: Test, warnings: &mut Vec<Warning>) -> Result<Connection> {
    let request = Data(request(&test)?);
    let pool = in_python(|py| host.call_method1(py, "connect", (request,)))?;
    // From here on, dropping the runner stops the workers.
    let mut runner = PythonRunner {
        pool,
        width: 1,
        space: test.space.clone(),
        judge: test.judge,
        record_passes: test.record_passes,
        policy: None,
        robot: None,
        plan: Vec::new(),
        digests: BTreeMap::new(),
    };
    let probe = Probe::of(&runner.pool, warnings)?;
    let agent_batch = test.settings["agent_batch"].as_u64().filter(|_| test.agent.is_none());
    // A trial has one row of the agent's batch that it may use, so as many trials as rows would
    // leave a third of the rows empty.
    let in_flight = agent_batch.filter(|&rows| rows > 1).map_or(1, |rows| 2 * rows as usize);
    runner.width = probe.workers * in_flight;
    runner.robot.clone_from(&probe.robot);
    runner.digests = probe.digests.clone();
    runner.judge.midpoints = probe.midpoints.clone();
    if let Some(agent) = test.agent {
        let known = warnings.len();
        let (binding, policy) = bind(&agent, &probe, &test.agent_options, warnings)
            .map_err(|cause| match probe.robot {
                Some(_) => {
                    Error::input(format!("{cause}. `falter diagnose` looks for the mistake"))
                }
                None => cause,
            })
            .map_err(|cause| cause.at(test.agent_name))?;
        if test.settings["no_checks"] != true {
            warnings.extend(check_against_onnx_runtime(&agent, test.agent_name)?);
            if let Some(warning) =
                warnings[known..].iter_mut().find(|one| one.code == "actions-rescaled")
            {
                let unstretched =
                    Options { rescale_actions: Some(false), ..test.agent_options.clone() };
                let (other, _) = bind(&agent, &probe, &unstretched, &mut Vec::new())?;
                let with = play_nominal(&mut runner, &binding)?;
                let without = play_nominal(&mut runner, &other)?;
                warning.message +=
                    &format!(". The nominal episode {with} when stretched, and {without} when not");
            }
        }
        runner.bind(&binding)?;
        runner.policy = policy;
    }
    Ok(Connection {
        runner: Box::new(runner),
        environment_version: probe.version,
        environment_revision: probe.revision,
    })
}

/// Makes the environment in one worker, with no agent, and says what it has to disturb.
pub fn offer(host: &Py<PyAny>, test: &Test) -> Result<Offer> {
    let mut request = request(test)?;
    request["agent_form"] = "none".into();
    if request["settings"]["workers"] != 0 {
        request["settings"]["workers"] = 1.into();
    }
    let pool = in_python(|py| host.call_method1(py, "connect", (Data(request),)))?;
    // The workers that play the episodes will give the same warnings.
    let probe = Probe::of(&pool, &mut Vec::new());
    in_python(|py| pool.call_method0(py, "close"))?;
    Ok(probe?.offer)
}

/// The nominal scenario, or a random one where the constraints rule that out.
fn nominal_trial(space: &Space) -> Result<Trial> {
    let scenario = match space.nominal() {
        nominal if space.allows(&nominal).unwrap_or(false) => nominal,
        _ => space.sample(&mut Rng::new(0, Stream::Checks, 0))?,
    };
    Ok(Trial::new(scenario, 0, Purpose::Check))
}

/// Plays the nominal episode with this binding, and says how it ends, as in "fails with a return of 3".
fn play_nominal(runner: &mut PythonRunner, binding: &[u8]) -> Result<String> {
    runner.bind(binding)?;
    let trial = nominal_trial(&runner.space)?;
    let rollout = runner.run(&[trial])?.remove(0);
    let ending = match rollout.verdict {
        Verdict::Error => return Ok("ends in an error".into()),
        Verdict::Fail => "fails",
        Verdict::Pass => "passes",
        Verdict::Unjudged => "ends",
    };
    Ok(format!("{ending} with a return of {:.2}", rollout.total_reward))
}

/// The `via` of each field that Python delivers, and the names of those that vary in time.
pub fn routes_and_curves(space: &Space) -> (Map<String, Value>, Vec<&String>) {
    let is_delivered = |field: &&Field| field.domain != Domain::Seed && field.role == Role::Own;
    let delivered = || space.fields().iter().filter(is_delivered);
    let routes = delivered().map(|field| (field.name.clone(), json!(field.via))).collect();
    let curves =
        delivered().filter(|field| field.curve.is_some()).map(|field| &field.name).collect();
    (routes, curves)
}

/// The argument of `Host.connect` in Python.
fn request(test: &Test) -> Result<Value> {
    let space = test.space;
    let (routes, curves) = routes_and_curves(space);
    let disturb: Request =
        serde_json::from_value(test.settings["disturb"].clone()).unwrap_or_default();
    Ok(json!({
        "settings": test.settings,
        "routes": routes,
        "curves": curves,
        "own_disturbances": disturb.own_code(),
        "sample": trial_for_python(space, &nominal_trial(space)?, true),
        "native": test.native,
        "user_judges": test.judge.has_condition(),
        "agent_form": match test.agent {
            None => "python",
            Some(Loaded::Native(_)) => "native",
            Some(Loaded::Graph { .. }) => "graph",
        },
    }))
}

/// What a worker needs to run an agent file in this environment. That is a native policy, or JSON
/// that says how to feed a graph and read its output.
fn bind(
    agent: &Loaded,
    probe: &Probe,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<(Vec<u8>, Option<Policy>)> {
    let Some(interface) = &probe.interface else {
        refuse!(
            "an agent file cannot work with {}. Load the agent in Python, and pass `--agent py:module:factory`",
            probe.unsupported
        );
    };
    match agent {
        Loaded::Native(agent) => {
            let options = Options { time_limit: probe.time_limit, ..options.clone() };
            let policy = agent.bind(interface, &options, warnings)?;
            Ok((crate::episodes::binding(&policy, &[])?, Some(policy)))
        }
        Loaded::Graph { ends_in_tanh, ends_in_sigmoid, wiring, .. } => {
            let actions = &interface.action;
            let binding = json!({
                "wiring": wiring,
                "keys": wiring.joined_keys(&interface.observation, options, warnings)?,
                "rescale": options.rescales(*ends_in_tanh, actions, warnings)?,
                "probabilities": options.reads_probabilities(*ends_in_sigmoid, actions, warnings),
            });
            Ok((binding.to_string().into_bytes(), None))
        }
    }
}
