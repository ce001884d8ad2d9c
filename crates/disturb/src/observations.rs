//! The disturbances of observations. They act in this order: delay, bias, noise, and last a stuck
//! sensor, which therefore shows no noise.

use crate::catalogue::BuiltIn;
use crate::noise::Noise;
use crate::plan::{Active, Plan};
use crate::schedule::History;
use falter_core::Scenario;

pub(crate) struct ObservationDisturber<'a> {
    /// Each entry's standard deviation in nominal episodes.
    scales: &'a [f64],
    delay: Option<(Active<'a>, History)>,
    /// With the offset that a bias of 1 gives each of its entries.
    bias: Option<(Active<'a>, Vec<f64>)>,
    noise: Option<(Active<'a>, Noise)>,
    /// With the value that it froze at.
    stuck: Option<(Active<'a>, Option<f64>)>,
}

impl<'a> ObservationDisturber<'a> {
    /// `None` where the scenario leaves observations alone.
    pub fn new(plan: &'a Plan, scenario: &Scenario, seed: u64) -> Option<Self> {
        let active = |built_in| plan.active(built_in, scenario);
        let scales = &plan.observation_scales;
        let with_direction = |bias: Active<'a>| {
            let (bias, mut rng) = bias.with_noise(seed);
            let signed =
                |&entry: &usize| if rng.unit() < 0.5 { scales[entry] } else { -scales[entry] };
            let direction = bias.entries.iter().map(signed).collect();
            (bias, direction)
        };
        let disturber = Self {
            scales,
            delay: active(BuiltIn::ObservationDelay).map(Active::with_history),
            bias: active(BuiltIn::ObservationBias).map(with_direction),
            noise: active(BuiltIn::ObservationNoise).map(|noise| noise.with_noise(seed)),
            stuck: active(BuiltIn::StuckSensor).map(|stuck| (stuck, None)),
        };
        let acts = disturber.delay.is_some()
            || disturber.bias.is_some()
            || disturber.noise.is_some()
            || disturber.stuck.is_some();
        acts.then_some(disturber)
    }

    /// Changes the observation that follows that many steps.
    pub fn apply(&mut self, step: u64, observation: &mut [f64]) {
        if let Some((delay, history)) = &mut self.delay {
            history.push(observation);
            if let Some(steps) = delay.schedule.at(step) {
                delay.copy(history.ago_or_first(steps as usize), observation);
            }
        }
        if let Some((bias, direction)) = &self.bias
            && let Some(size) = bias.schedule.at(step)
        {
            for (&entry, offset) in bias.entries.iter().zip(direction) {
                observation[entry] += size * offset;
            }
        }
        // It draws before its window too, so that moving the window leaves each step's noise the same.
        if let Some((noise, rng)) = &mut self.noise
            && step < noise.schedule.window.end
        {
            let size = noise.schedule.at(step).unwrap_or(0.0);
            for &entry in noise.entries {
                observation[entry] += size * self.scales[entry] * rng.normal();
            }
        }
        if let Some((stuck, frozen)) = &mut self.stuck
            && let Some(entry) = stuck.chosen_entry(step)
        {
            observation[entry] = *frozen.get_or_insert(observation[entry]);
        }
    }
}
