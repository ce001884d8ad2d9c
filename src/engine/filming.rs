//! Plays episodes in order to show them. None is stored, and none needs a verdict.

use super::nominal::Need;
use super::player::Engine;
use falter_core::{Result, Rollout, Trial};
use serde_json::Value;

impl Engine<'_> {
    /// Plays the trials with no camera, which is quick and says how long each one is.
    pub fn rehearse(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        self.measure_nominal(Need::Scales, u64::MAX)?;
        self.context.host.poll()?;
        self.testbed.runner.run(trials)
    }

    /// Plays them again, each with the shot that says which pictures the host is to keep.
    pub fn film(&mut self, shots: &[(Trial, Value)]) -> Result<Vec<Rollout>> {
        self.context.host.poll()?;
        self.testbed.runner.film(shots)
    }
}
