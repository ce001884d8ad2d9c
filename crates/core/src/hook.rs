//! The one place in a native episode for whatever acts or watches at each step.

use crate::{Result, Rollout, Trajectory, Trial};

/// Makes a hook for each episode.
pub trait Hooks: Send + Sync {
    fn begin(&self, trial: &Trial) -> Box<dyn StepHook + '_>;

    /// As bytes, for a runner whose episodes are played in other processes.
    fn pack(&self) -> Result<Vec<u8>>;
}

/// Follows one episode. Each step calls `change_observation`, `change_action` and `watch`, in that
/// order.
pub trait StepHook {
    /// Turns the environment's observation into the one that the agent sees.
    fn change_observation(&mut self, observation: &mut [f64]);

    /// Turns the agent's action into the one that the environment gets.
    fn change_action(&mut self, action: &mut [f32]);

    /// Whether `watch` reads the observation. If not, the runner need not compute it.
    fn reads_observations(&self) -> bool;

    fn watch(&mut self, transition: &Transition);

    /// Adds what it has seen to the finished episode, which is judged after this.
    fn finish(&mut self, rollout: &mut Rollout);

    /// The named signals of the finished episode, asked for only if its trajectory is kept.
    fn signals(&self) -> Option<Trajectory>;
}

/// What a step returned, untouched by any hook.
pub struct Transition<'a> {
    pub observation: &'a [f64],
    pub reward: f64,
    /// The signals that the environment supplies itself, such as a native one's state.
    pub supplied: &'a [f64],
    /// The entries of `info` that the hook asked for.
    pub info: &'a [f64],
}
