//! Hands trials to the workers that Python manages, and judges what comes back.

use crate::data::Data;
use crate::errors::in_python;
use crate::reply::Reply;
use falter_agent::Policy;
use falter_core::{
    Error, FailureRule, Hooks, Judge, Result, Rollout, RuleResults, Runner, Space, Trial,
};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct PythonRunner {
    /// A `falter._workers.pool.WorkerPool`.
    pub pool: Py<PyAny>,
    pub width: usize,
    pub space: Space,
    pub judge: Judge,
    pub record_passes: bool,
    /// The agent, where it runs natively.
    pub policy: Option<Policy>,
    pub robot: Option<Value>,
    /// The test's disturbances, signals and rules, packed. Empty where it has none.
    pub plan: Vec<u8>,
    pub digests: BTreeMap<String, String>,
}

/// A `falter._episodes.setup.Trial`.
pub fn trial_for_python(space: &Space, trial: &Trial, fresh: bool) -> Value {
    json!({
        "scenario": space.show(&trial.scenario),
        "slots": trial.scenario.0,
        "reset_seed": space.seed_or(&trial.scenario, trial.seed),
        "seed": trial.seed,
        "fresh": fresh,
    })
}

impl PythonRunner {
    /// Tells the workers how an agent file connects to the environment.
    pub fn bind(&self, binding: &[u8]) -> Result<()> {
        in_python(|py| self.pool.setattr(py, "binding", PyBytes::new(py, binding)))
    }

    fn native_policy(&self) -> Result<&Policy> {
        self.policy.as_ref().ok_or_else(falter_core::hidden_layers)
    }

    fn ask<'t, T>(
        &self,
        method: &str,
        trials: impl Iterator<Item = (&'t Trial, bool)>,
    ) -> Result<Vec<T>>
    where
        T: for<'py> FromPyObjectOwned<'py>,
    {
        let task = |(trial, fresh)| trial_for_python(&self.space, trial, fresh);
        self.perform(method, trials.map(task).collect())
    }

    fn perform<T>(&self, method: &str, tasks: Value) -> Result<Vec<T>>
    where
        T: for<'py> FromPyObjectOwned<'py>,
    {
        in_python(|py| {
            let tasks = Data(tasks).into_pyobject(py)?;
            // The tasks share one object, so it is pickled once for each batch of them.
            let plan = PyBytes::new(py, &self.plan);
            for task in tasks.try_iter()? {
                task?.set_item("plan", &plan)?;
            }
            self.pool.call_method1(py, "perform", (method, tasks))?.extract(py)
        })
    }

    fn judged(&self, trial: &Trial, mut reply: Reply) -> Rollout {
        let kind_error = reply.kind_error.take();
        let own_kind = reply.own_kind.take();
        let error_unless_failed = reply.error_unless_failed.take();
        let mut rollout = Rollout::from(reply);
        self.judge.judge(&self.space, trial, &mut rollout);
        let error = if rollout.failed() { kind_error } else { error_unless_failed };
        if let Some(message) = error {
            return Rollout { steps: rollout.steps, ..Rollout::broken(message) };
        }
        if RuleResults::of(&rollout.notes).is_some_and(|rules| rules.broken.is_some()) {
            rollout.kind = own_kind.or(rollout.kind);
        }
        let is_pass = rollout.verdict == falter_core::Verdict::Pass;
        rollout.trajectory.take_if(|_| is_pass && !self.record_passes);
        rollout
    }
}

impl Runner for PythonRunner {
    fn robot(&self) -> Option<Value> {
        self.robot.clone()
    }

    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        let replies = self.ask("play", trials.iter().map(|trial| (trial, false)))?;
        Ok(trials.iter().zip(replies).map(|(trial, reply)| self.judged(trial, reply)).collect())
    }

    fn width(&self) -> usize {
        self.width
    }

    fn film(&mut self, shots: &[(Trial, Value)]) -> Result<Vec<Rollout>> {
        let task = |(trial, shot): &(Trial, Value)| {
            let mut task = trial_for_python(&self.space, trial, false);
            task["shot"] = shot.clone();
            task
        };
        let replies: Vec<Reply> = self.perform("play", shots.iter().map(task).collect())?;
        if let Some(message) = replies.iter().find_map(Reply::mismatch) {
            return Err(Error::input(message));
        }
        Ok(shots.iter().zip(replies).map(|((trial, _), reply)| self.judged(trial, reply)).collect())
    }

    fn equip(&mut self, rule: &FailureRule, hooks: Arc<dyn Hooks>) -> Result<()> {
        self.judge = self.judge.with_hooks(rule)?;
        self.plan = hooks.pack()?;
        Ok(())
    }

    fn judge(&self) -> Option<&Judge> {
        Some(&self.judge)
    }

    fn digests(&self) -> BTreeMap<String, String> {
        self.digests.clone()
    }

    fn layers(&self) -> Result<Vec<usize>> {
        Ok(self.native_policy()?.layers().to_vec())
    }

    fn watch(&mut self, plan: &[u8]) -> Result<()> {
        self.bind(&crate::episodes::binding(self.native_policy()?, plan)?)
    }

    fn run_in_turn(&mut self, trials: &[(Trial, bool)]) -> Result<Vec<Rollout>> {
        let replies: Vec<Reply> =
            self.ask("check", trials.iter().map(|(trial, fresh)| (trial, *fresh)))?;
        if let Some(messages) = replies.iter().map(Reply::mismatch).collect::<Option<Vec<_>>>() {
            return Err(Error::input(messages[0]));
        }
        Ok(trials
            .iter()
            .zip(replies)
            .map(|((trial, _), reply)| self.judged(trial, reply))
            .collect())
    }

    fn screen(&mut self, trials: &[Trial]) -> Result<Vec<Option<Vec<f32>>>> {
        let replies: Vec<Reply> = self.ask("screen", trials.iter().map(|trial| (trial, false)))?;
        Ok(replies
            .into_iter()
            .map(Rollout::from)
            .map(|rollout| rollout.error.is_none().then_some(rollout.start))
            .collect())
    }
}

impl Drop for PythonRunner {
    fn drop(&mut self) {
        // If closing is itself interrupted, each worker still ends with its parent.
        let _ = in_python(|py| self.pool.call_method0(py, "close"));
    }
}
