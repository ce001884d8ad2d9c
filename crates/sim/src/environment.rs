//! What every native environment provides.

use crate::Drawing;
use falter_core::{Interface, Result, Rng, Scenario, Space, Trajectory, refuse};

/// The physics of one episode. Nothing in it is random: the scenario fixes everything.
pub trait Simulation: Send + Sync {
    /// Writes the observation, flat, in the order of the environment's [`Interface`].
    fn observe(&self, out: &mut [f64]);

    fn step(&mut self, action: &[f32]) -> Step;

    /// Both of those, in one dynamic call.
    fn step_and_observe(&mut self, action: &[f32], out: &mut [f64]) -> Step {
        let step = self.step(action);
        self.observe(out);
        step
    }

    /// One number for each of the environment's `state_names`.
    fn state(&self) -> &[f64];

    /// Judges the finished episode. `time_left` is the unused share of the step limit.
    fn ending(&self, time_left: f64) -> Ending;

    /// What sets this episode's end apart from that of other failures.
    fn kind(&self, outcome: &str, steps: u32) -> String;
}

pub struct Step {
    pub reward: f64,
    pub terminated: bool,
}

pub struct Ending {
    pub outcome: &'static str,
    pub failed: bool,
    /// How near it came to failing. Failures are at or below 0.
    pub margin: f64,
}

pub struct Environment {
    pub name: &'static str,
    /// Goes up whenever a scenario's episode changes.
    pub version: u32,
    pub max_steps: u32,
    /// `None` where the equations have no unit of time.
    pub seconds_per_step: Option<f64>,
    pub state_names: &'static [&'static str],
    pub interface: fn() -> Interface,
    pub space: fn() -> Space,
    /// Fields whose bounds users may not move past these, since the physics would make no sense.
    pub limits: &'static [(&'static str, f64, f64)],
    /// For `study coverage`: the fields that Gymnasium draws, each within this of its nominal value.
    pub usual_spread: &'static [(&'static str, f64)],
    pub start: fn(&Scenario) -> Box<dyn Simulation>,
    pub draw: fn(&Scenario, &Trajectory) -> Drawing,
}

impl Environment {
    /// A start of the usual task. Every other field is nominal.
    pub fn usual_scenario(&self, rng: &mut Rng) -> Scenario {
        let space = (self.space)();
        let mut scenario = space.nominal();
        for &(name, reach) in self.usual_spread {
            for field in space.fields().iter().filter(|field| field.name == name) {
                scenario.0[field.slots.start] += rng.between(-reach, reach);
            }
        }
        scenario
    }

    /// Refuses an adjusted space that passes the limits.
    pub fn check(&self, space: &Space) -> Result<()> {
        for &(name, low, high) in self.limits {
            let fields = space.fields().iter().filter(|field| field.name == name);
            if fields.flat_map(|field| field.domain.ranges()).any(|r| r.low < low || r.high > high)
            {
                refuse!("[space] field `{name}`: {} allows {low} to {high}", self.name);
            }
        }
        Ok(())
    }
}
