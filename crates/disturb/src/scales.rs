//! What is measured in nominal episodes: how much each entry varies, and how rewards come.

use falter_core::{Rollout, text};
use serde::{Deserialize, Serialize};

/// Each entry's standard deviation over all the steps of the nominal episodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scales {
    pub observation: Vec<f64>,
    pub action: Vec<f64>,
}

/// The running means and squared deviations of some entries (Welford's method).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Moments {
    count: f64,
    means: Vec<f64>,
    squares: Vec<f64>,
}

impl Moments {
    fn add(&mut self, values: &[f64]) {
        self.means.resize(values.len(), 0.0);
        self.squares.resize(values.len(), 0.0);
        self.count += 1.0;
        for ((mean, square), &value) in self.means.iter_mut().zip(&mut self.squares).zip(values) {
            // A sensor may read infinity for "nothing in range", which says nothing of its spread.
            if value.is_finite() {
                let deviation = value - *mean;
                *mean += deviation / self.count;
                *square += deviation * (value - *mean);
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        if other.count == 0.0 {
            return;
        }
        self.means.resize(other.means.len(), 0.0);
        self.squares.resize(other.means.len(), 0.0);
        let count = self.count + other.count;
        for entry in 0..other.means.len() {
            let apart = other.means[entry] - self.means[entry];
            self.squares[entry] +=
                other.squares[entry] + apart * apart * self.count * other.count / count;
            self.means[entry] += apart * (other.count / count);
        }
        self.count = count;
    }

    /// To four digits, which is finer than a few episodes can tell, and keeps a suite readable.
    fn deviations(&self) -> Vec<f64> {
        let deviation = |square: &f64| significant((square / self.count).sqrt(), 4);
        self.squares.iter().map(deviation).collect()
    }
}

/// The nearest number with that many significant digits.
pub(crate) fn significant(value: f64, digits: i32) -> f64 {
    if !value.is_normal() {
        return 0.0;
    }
    text::rounded(value, digits - 1 - libm::log10(value.abs()).floor() as i32)
}

/// What one nominal episode adds to the scales and the baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    observations: Moments,
    actions: Moments,
    pub(crate) rewarded_steps: u64,
    pub(crate) last_reward: f64,
    /// The largest size of any reward but the last.
    pub(crate) largest_earlier_reward: f64,
}

impl Measurement {
    /// The note under which it travels from the episode to whoever asked for it.
    pub(crate) const NOTE: &str = "measurement";

    /// Takes the measurement out of an episode's notes, so that it is not stored.
    pub fn take(rollout: &mut Rollout) -> Option<Self> {
        serde_json::from_value(rollout.notes.shift_remove(Self::NOTE)?).ok()
    }

    pub(crate) fn add_observation(&mut self, observation: &[f64]) {
        self.observations.add(observation);
    }

    pub(crate) fn add_step(&mut self, action: &[f64], reward: f64) {
        self.actions.add(action);
        self.rewarded_steps += u64::from(reward > 0.0);
        self.largest_earlier_reward = self.largest_earlier_reward.max(self.last_reward.abs());
        self.last_reward = reward;
    }
}

impl Scales {
    pub fn of<'a>(measurements: impl IntoIterator<Item = &'a Measurement>) -> Self {
        let mut observations = Moments::default();
        let mut actions = Moments::default();
        for measurement in measurements {
            observations.merge(&measurement.observations);
            actions.merge(&measurement.actions);
        }
        Self { observation: observations.deviations(), action: actions.deviations() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn episodes_pool_as_if_they_were_one() {
        let episode = |values: &[f64]| {
            let mut measurement = Measurement::default();
            values.iter().for_each(|&value| measurement.add_observation(&[1e9 + value, 0.1]));
            measurement
        };
        let episodes =
            [episode(&[2.0, 4.0, 4.0]), episode(&[]), episode(&[4.0, 5.0, 5.0, 7.0, 9.0])];
        assert_eq!(Scales::of(&episodes).observation, [2.0, 0.0]);
    }
}
