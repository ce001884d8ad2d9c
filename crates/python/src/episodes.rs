//! The Rust parts of an episode that Python steps.

use crate::data::Data;
use crate::errors::{InputError, raise};
use crate::reply::Reply;
use falter_agent::{Loaded, Memory, Options, Workspace};
use falter_core::{
    Interface, Judge, Purpose, Recorder, Rng, Rollout, Scenario, Space, Stream, Trial, refuse,
};
use falter_coverage::{Meter, Trail, action_class, pack, unpack};
use falter_sim::{Environment, Lane, registry};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;

fn require_length(what: &str, given: usize, needed: usize) -> PyResult<()> {
    match given == needed {
        true => Ok(()),
        false => Err(InputError::new_err(format!(
            "{what} has {given} numbers, and should have {needed}"
        ))),
    }
}

/// What a worker makes a [`Policy`] from. `plan` is empty unless coverage is measured.
pub fn binding(policy: &falter_agent::Policy, plan: &[u8]) -> falter_core::Result<Vec<u8>> {
    Ok(pack(&(policy.to_bytes()?, plan)))
}

/// A native policy in one episode at a time.
#[pyclass(module = "falter._native")]
pub struct Policy {
    policy: falter_agent::Policy,
    memory: [Memory; 1],
    workspace: Workspace,
    coverage: Option<(Meter, Trail)>,
}

#[pymethods]
impl Policy {
    #[new]
    fn new(binding: &[u8]) -> PyResult<Self> {
        let (policy, plan): (Vec<u8>, Vec<u8>) = unpack(binding).map_err(raise)?;
        let policy = falter_agent::Policy::from_bytes(&policy).map_err(raise)?;
        let plan = (!plan.is_empty()).then(|| unpack(&plan)).transpose().map_err(raise)?;
        let coverage = plan.map(|plan| {
            let meter = Meter::new(Arc::new(plan));
            let trail = meter.begin();
            (meter, trail)
        });
        Ok(Self { memory: [policy.begin(0)], policy, workspace: Workspace::default(), coverage })
    }

    /// The policy in an agent's files, for an environment with this interface.
    #[staticmethod]
    fn of_files(
        agent: PathBuf,
        statistics: Option<PathBuf>,
        interface: Data<Interface>,
    ) -> PyResult<Self> {
        let bound = || {
            let options = Options { vecnormalize: statistics, ..Options::default() };
            let (Loaded::Native(agent), _) = falter_agent::load(&agent, &options)? else {
                refuse!("this agent does not run natively");
            };
            binding(&agent.bind(&interface.0, &options, &mut Vec::new())?, &[])
        };
        Self::new(&bound().map_err(raise)?)
    }

    fn begin(&mut self, seed: u64) {
        self.memory = [self.policy.begin(seed)];
    }

    /// What it has exercised since this was last asked. Empty unless coverage is measured.
    fn coverage(&mut self) -> Vec<u8> {
        let Some((meter, trail)) = &mut self.coverage else { return Vec::new() };
        let finished = std::mem::replace(trail, meter.begin());
        pack(&meter.finish(finished, true))
    }

    fn act(&mut self, observation: Vec<f64>) -> PyResult<Vec<f32>> {
        require_length("the observation", observation.len(), self.policy.observation_size())?;
        let mut action = vec![0.0; self.policy.action_size()];
        self.policy.act(&observation, &mut self.memory, &mut action, &mut self.workspace);
        if let Some((meter, trail)) = &mut self.coverage {
            let class = |_| action_class(self.policy.action_space(), &action);
            meter.observe(&self.workspace.activations(), std::slice::from_mut(trail), class);
        }
        if action.iter().any(|value| value.is_nan()) {
            return Err(PyValueError::new_err(
                "the agent's action is not a number; is the observation finite?",
            ));
        }
        Ok(action)
    }
}

/// One episode of a native environment.
#[pyclass(module = "falter._native")]
pub struct Simulation {
    lane: Lane,
    observation_size: usize,
    action_size: usize,
}

fn environment(name: &str) -> PyResult<&'static Environment> {
    registry::find(name).ok_or_else(|| InputError::new_err(format!("unknown environment `{name}`")))
}

#[pymethods]
impl Simulation {
    #[new]
    fn new(name: &str, mut slots: Vec<f64>) -> PyResult<Self> {
        let environment = environment(name)?;
        // Any slots after the environment's own are those of disturbances.
        let own_slots = (environment.space)().slots();
        slots.truncate(own_slots);
        require_length("the scenario", slots.len(), own_slots)?;
        let interface = (environment.interface)();
        Ok(Self {
            lane: Lane::new(environment, &Scenario(slots)),
            observation_size: interface.observation.iter().map(|entry| entry.size).sum(),
            action_size: interface.action.size(),
        })
    }

    #[staticmethod]
    fn interface(name: &str) -> PyResult<Data> {
        Ok(Data(json!((environment(name)?.interface)())))
    }

    #[staticmethod]
    fn state_names(name: &str) -> PyResult<Vec<&'static str>> {
        Ok(environment(name)?.state_names.to_vec())
    }

    fn state(&self) -> Vec<f64> {
        self.lane.simulation.state().to_vec()
    }

    fn observe(&self) -> Vec<f64> {
        let mut observation = vec![0.0; self.observation_size];
        self.lane.simulation.observe(&mut observation);
        observation
    }

    /// The reward, and whether the episode was terminated or truncated.
    fn step(&mut self, action: Vec<f32>) -> PyResult<(f64, bool, bool)> {
        require_length("the action", action.len(), self.action_size)?;
        let reward = self.lane.step(&action);
        Ok((reward, self.lane.terminated, self.lane.is_over() && !self.lane.terminated))
    }

    fn rollout(&self, user_judges: bool) -> Reply {
        Rollout { trajectory: Some(self.lane.trajectory()), ..self.lane.rollout(user_judges) }
            .into()
    }
}

/// A bounded record of an episode's first few signals.
#[pyclass(module = "falter._native")]
pub struct Trace {
    recorder: Recorder,
    step: u32,
    last: Vec<f64>,
}

#[pymethods]
impl Trace {
    #[new]
    fn new(mut start: Vec<f64>) -> Self {
        const WIDTH: usize = 16;
        start.truncate(WIDTH);
        let mut recorder = Recorder::default();
        recorder.record(0, &start);
        Self { recorder, step: 0, last: start }
    }

    fn add(&mut self, mut signals: Vec<f64>) {
        signals.resize(self.last.len(), 0.0);
        self.step = self.step.saturating_add(1);
        self.last = signals;
        if self.recorder.wants(self.step) {
            self.recorder.record(self.step, &self.last);
        }
    }

    fn finish(&self) -> (Vec<u32>, Vec<f32>) {
        let trajectory = self.recorder.finish(self.step, &self.last);
        (trajectory.steps, trajectory.values)
    }
}

/// A space and a failure rule, for episodes outside a run.
#[pyclass(module = "falter._native", frozen)]
pub struct Rules {
    space: Space,
    judge: Judge,
}

#[pymethods]
impl Rules {
    #[new]
    fn new(settings: Data<serde_json::Map<String, serde_json::Value>>) -> PyResult<Self> {
        let read = || {
            let test = falter::read_test(&settings.0)?;
            Ok(Self { space: test.env.declared_space()?, judge: test.episode.judge()? })
        };
        read().map_err(raise)
    }

    /// A random scenario.
    fn sample(&self, seed: u64) -> PyResult<Data> {
        let scenario =
            self.space.sample(&mut Rng::new(seed, Stream::Scenario, 0)).map_err(raise)?;
        Ok(Data(self.space.to_json(&scenario)))
    }

    /// The verdict's name. A scenario from outside the space is judged as the nominal one.
    fn verdict(&self, scenario: Data, rollout: Reply) -> PyResult<&'static str> {
        let scenario = self.space.parse(&scenario.0).unwrap_or_else(|_| self.space.nominal());
        let mut rollout = Rollout::from(rollout);
        self.judge.judge(&self.space, &Trial::new(scenario, 0, Purpose::Given), &mut rollout);
        rollout
            .error
            .map_or(Ok(rollout.verdict.name()), |message| Err(InputError::new_err(message)))
    }
}

/// Ends this process and its children once `parent` is gone. The thread that watches needs no
/// GIL, so it works while the environment hangs in native code. On Windows a job object does this.
#[pyfunction]
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn exit_with_parent(parent: u32) {
    #[cfg(unix)]
    std::thread::spawn(move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
    });
}
