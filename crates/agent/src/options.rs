//! What the user may say about how an agent file is run, and the warnings that concern it.

use falter_core::Warning;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub vecnormalize: Option<PathBuf>,
    /// Run without observation statistics, even where training used them.
    pub no_normalize: bool,
    /// The environment already has the wrappers that the Zoo's `config.yml` names.
    pub wrapped: bool,
    /// Sample actions as in training.
    pub stochastic: bool,
    /// The entries of a dict observation that a flat input joins, in order.
    pub observation_keys: Vec<String>,
    /// Whether a network's outputs lie within ±1 and are to be stretched to the action bounds. By
    /// default, they are if it ends in tanh. A Stable-Baselines3 zip states this itself.
    pub rescale_actions: Option<bool>,
    /// Which of several outputs is the action: a name in ONNX, and an index in TorchScript.
    pub action_output: Option<String>,
    /// The activation of a checkpoint, which does not store it.
    pub activation: Option<String>,
    /// The steps after which the environment ends an episode, for an agent that observes the time.
    pub time_limit: Option<u64>,
    /// Read the file as release 0.1.0 did, so that a run which that began stays one test.
    pub released: bool,
}

pub fn unused(flag: &str, reason: &str) -> Warning {
    Warning::new("setting-unused", format!("{flag} does nothing here: {reason}"))
}

/// The warning that something is left as release 0.1.0 had it, although that was wrong.
pub fn as_released(what: &str) -> Warning {
    let message = format!("{what}, as when release 0.1.0 began this test. A new run corrects that");
    Warning::new("old-meaning", message)
}

pub fn not_normalised() -> Warning {
    let message = "the agent was trained on normalised observations, and is given raw ones";
    Warning::new("not-normalised", message)
}
