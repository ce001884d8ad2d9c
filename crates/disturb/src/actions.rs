//! The disturbances of actions. They act in the order in which a command travels to a motor:
//! delay, drop, scale, noise, and last a dead actuator.

use crate::ActionEntry;
use crate::catalogue::BuiltIn;
use crate::noise::Noise;
use crate::plan::{Active, Plan};
use crate::schedule::History;
use falter_core::Scenario;

pub(crate) struct ActionDisturber<'a> {
    entries: &'a [ActionEntry],
    /// What a noise of 1 stands for, in each entry.
    noise_units: &'a [f64],
    /// What the environment gets until an action has arrived.
    rest: Vec<f64>,
    delay: Option<(Active<'a>, History)>,
    /// With the action that last got through.
    drop: Option<(Active<'a>, Noise, Vec<f64>)>,
    scale: Option<Active<'a>>,
    noise: Option<(Active<'a>, Noise)>,
    dead: Option<Active<'a>>,
}

impl<'a> ActionDisturber<'a> {
    /// `None` where the scenario leaves actions alone.
    pub fn new(plan: &'a Plan, scenario: &Scenario, seed: u64) -> Option<Self> {
        let active = |built_in| plan.active(built_in, scenario);
        let disturber = Self {
            entries: &plan.action_entries,
            noise_units: &plan.action_noise_units,
            rest: Vec::new(),
            delay: active(BuiltIn::ActionDelay).map(Active::with_history),
            drop: active(BuiltIn::ActionDrop).map(|drop| {
                let (drop, rng) = drop.with_noise(seed);
                (drop, rng, Vec::new())
            }),
            scale: active(BuiltIn::ActionScale),
            noise: active(BuiltIn::ActionNoise).map(|noise| noise.with_noise(seed)),
            dead: active(BuiltIn::DeadActuator),
        };
        let acts = disturber.delay.is_some()
            || disturber.drop.is_some()
            || disturber.scale.is_some()
            || disturber.noise.is_some()
            || disturber.dead.is_some();
        acts.then_some(disturber)
    }

    /// Changes the action of a step, counted from 0.
    pub fn apply(&mut self, step: u64, action: &mut [f64]) {
        if step == 0 {
            // No discrete action means "do nothing" everywhere, so the agent's first one stands in.
            let at_rest = |(entry, &first): (&ActionEntry, &f64)| {
                if entry.is_real { entry.clip(0.0) } else { first }
            };
            self.rest = self.entries.iter().zip(&*action).map(at_rest).collect();
        }
        self.delay(step, action);
        self.drop(step, action);
        self.scale(step, action);
        self.add_noise(step, action);
        if let Some(entry) = self.dead.as_ref().and_then(|dead| dead.chosen_entry(step)) {
            action[entry] = 0.0;
        }
    }

    fn delay(&mut self, step: u64, action: &mut [f64]) {
        let Some((delay, history)) = &mut self.delay else { return };
        history.push(action);
        if let Some(steps) = delay.schedule.at(step) {
            delay.copy(history.ago(steps as usize).unwrap_or(&self.rest), action);
        }
    }

    fn drop(&mut self, step: u64, action: &mut [f64]) {
        let Some((drop, rng, previous)) = &mut self.drop else { return };
        if step == 0 {
            previous.clone_from(&self.rest);
        }
        // It draws outside its window too, so that moving the window leaves the same steps dropped.
        let draw = rng.unit();
        if drop.schedule.at(step).is_some_and(|chance| draw < chance) {
            drop.copy(previous, action);
        }
        previous.copy_from_slice(action);
    }

    fn scale(&self, step: u64, action: &mut [f64]) {
        let Some(scale) = &self.scale else { return };
        let Some(factor) = scale.schedule.at(step).filter(|&factor| factor != 1.0) else { return };
        for &entry in scale.entries {
            // In single precision, as NumPy multiplies a float32 action, so that a user's own
            // wrapper gives the same bits. A chaotic system would otherwise part from it.
            let scaled = action[entry] as f32 * factor as f32;
            action[entry] = self.entries[entry].clip(scaled.into());
        }
    }

    fn add_noise(&mut self, step: u64, action: &mut [f64]) {
        let Some((noise, rng)) = &mut self.noise else { return };
        let size = noise.schedule.at(step).unwrap_or(0.0);
        // The discrete entries are replaced together or not at all, so they share one draw.
        let mut is_replaced = None;
        for &index in noise.entries {
            let entry = &self.entries[index];
            if entry.is_real {
                let offset = size * self.noise_units[index] * rng.normal();
                if offset != 0.0 {
                    action[index] = entry.clip(action[index] + offset);
                }
            } else {
                let is_replaced = *is_replaced.get_or_insert_with(|| rng.unit() < size);
                let random = entry.low + (rng.unit() * (entry.high - entry.low + 1.0)).floor();
                if is_replaced {
                    action[index] = random;
                }
            }
        }
    }
}
