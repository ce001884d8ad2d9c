//! The two sides of a campaign: one chooses scenarios, and the other runs them.

use crate::{Episode, Error, FailureRule, Hooks, Judge, Result, Rollout, Trial, refuse};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// Turns trials into judged rollouts. A rollout depends on its trial alone.
pub trait Runner {
    /// One rollout for each trial, in order. An episode that breaks is a rollout, not an `Err`.
    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>>;

    /// How many trials it runs at once. Only choices that change no result may read this.
    fn width(&self) -> usize;

    /// Runs trials one after another on one instance of the environment. It is made anew before
    /// each trial marked `true`, where the runner may do so.
    fn run_in_turn(&mut self, trials: &[(Trial, bool)]) -> Result<Vec<Rollout>> {
        self.run(&trials.iter().map(|(trial, _)| trial.clone()).collect::<Vec<_>>())
    }

    /// [`Rollout::start`] for each trial, from a reset with no step. `None` where that broke.
    fn screen(&mut self, _trials: &[Trial]) -> Result<Vec<Option<Vec<f32>>>> {
        refuse!("this environment cannot screen seeds")
    }

    /// What the report needs to draw the environment, if that is a robot.
    fn robot(&self) -> Option<serde_json::Value> {
        None
    }

    /// A SHA-256 for each part of the test that is code, by that part's name.
    fn digests(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// Runs trials while the environment's renderer takes the pictures that each one's shot asks for.
    fn film(&mut self, _shots: &[(Trial, serde_json::Value)]) -> Result<Vec<Rollout>> {
        refuse!("this environment has no renderer")
    }

    /// From now on, plays each episode with these hooks, and judges it by this rule.
    fn equip(&mut self, _rule: &FailureRule, _hooks: Arc<dyn Hooks>) -> Result<()> {
        refuse!("this environment takes no disturbances, signals or rules")
    }

    /// What it judges episodes with.
    fn judge(&self) -> Option<&Judge> {
        None
    }

    /// The widths of the agent's layers, from the first hidden one to the output.
    fn layers(&self) -> Result<Vec<usize>> {
        Err(hidden_layers())
    }

    /// From now on, fills in [`Rollout::coverage`] by this packed plan.
    fn watch(&mut self, _plan: &[u8]) -> Result<()> {
        Err(hidden_layers())
    }
}

/// The refusal of an agent that is a black box.
pub fn hidden_layers() -> Error {
    Error::input(
        "this agent's layers cannot be seen. To expose them, pass it as a Stable-Baselines3 zip \
             or as an ONNX file of dense layers (`falter inspect` says what keeps one from running natively). Or measure it in \
             Python: falter.coverage.Tracker takes any PyTorch module, or NumPy activations",
    )
}

/// What a strategy is asked for.
pub struct Request {
    /// How many scenarios have been asked for before.
    pub first_index: u64,
    /// The most trials that the budget has room for.
    pub limit: usize,
    /// Under a time limit, what is left of it.
    pub time_left: Option<Duration>,
    /// What a trial has lately cost to run. It may shape a result only under a time limit.
    pub trial_cost: Option<Duration>,
}

/// Is asked for trials and told their episodes. It never steps one.
///
/// To go on from a store, make the strategy as before, tell it the stored batches, and restore
/// the last one's checkpoint.
pub trait Strategy {
    /// The next trials, or none once it is done. The runner is there to [`Runner::screen`] seeds.
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>>;

    fn tell(&mut self, episodes: &[Episode]) -> Result<()>;

    /// Whether `ask` leaves state that no checkpoint holds. It is then asked again for each stored
    /// batch before it is told it, and its answer is dropped.
    fn learns_by_asking(&self) -> bool {
        false
    }

    /// The state that does not follow from the episodes told.
    fn checkpoint(&self) -> serde_json::Value {
        serde_json::Value::Null
    }

    fn restore(&mut self, _checkpoint: &serde_json::Value) -> Result<()> {
        Ok(())
    }

    /// About how far it has come, from 0 to 1, if it ends by itself and not with a budget.
    fn progress(&self) -> Option<f64> {
        None
    }

    /// How many resets it has spent on screening.
    fn screened(&self) -> u64 {
        0
    }
}
