/// A bounded record of an episode's states.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trajectory {
    /// The step that each state follows; 0 is the start.
    pub steps: Vec<u32>,
    /// The states, one after another.
    pub values: Vec<f32>,
    /// The test's named signals, at steps of their own, where it has any.
    pub signals: Option<Box<Trajectory>>,
}

impl Trajectory {
    pub fn new(steps: Vec<u32>, values: Vec<f32>) -> Self {
        Self { steps, values, signals: None }
    }

    pub fn width(&self) -> usize {
        self.values.len() / self.steps.len().max(1)
    }

    pub fn states(&self) -> impl DoubleEndedIterator<Item = &[f32]> {
        self.values.chunks_exact(self.width().max(1))
    }
}

/// Builds a [`Trajectory`]. When it is full, it drops every second state and halves its rate.
#[derive(Default)]
pub struct Recorder {
    kept: Trajectory,
    /// One step in 2ⁿ is kept.
    thinning: u32,
}

impl Recorder {
    pub const MAX_STATES: usize = 128;

    pub fn clear(&mut self) {
        self.kept.steps.clear();
        self.kept.values.clear();
        self.thinning = 0;
    }

    pub fn wants(&self, step: u32) -> bool {
        step.trailing_zeros() >= self.thinning
    }

    /// Keeps the state after a step that [`Self::wants`].
    pub fn record(&mut self, step: u32, state: &[f64]) {
        self.kept.steps.push(step);
        self.kept.values.extend(state.iter().map(|&value| value as f32));
        if self.kept.steps.len() == Self::MAX_STATES {
            let (width, half) = (state.len(), Self::MAX_STATES / 2);
            for i in 1..half {
                self.kept.steps[i] = self.kept.steps[2 * i];
                self.kept.values.copy_within(2 * i * width..(2 * i + 1) * width, i * width);
            }
            self.kept.steps.truncate(half);
            self.kept.values.truncate(half * width);
            self.thinning += 1;
        }
    }

    /// The trajectory, which always ends with the last state.
    pub fn finish(&self, step: u32, state: &[f64]) -> Trajectory {
        let mut trajectory = self.kept.clone();
        if trajectory.steps.last() != Some(&step) {
            trajectory.steps.push(step);
            trajectory.values.extend(state.iter().map(|&value| value as f32));
        }
        trajectory
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_length_stays_bounded_and_keeps_both_ends() {
        for last in [0, 1, 126, 127, 128, 129, 1000, 54_321] {
            let (mut recorder, state) = (Recorder::default(), |step: u32| [step.into(), -1.0]);
            for step in 0..=last {
                if recorder.wants(step) {
                    recorder.record(step, &state(step));
                }
            }
            let trajectory = recorder.finish(last, &state(last));
            assert!(trajectory.steps.len() <= Recorder::MAX_STATES);
            assert_eq!((trajectory.steps[0], trajectory.steps.last()), (0, Some(&last)));
            for (&step, state) in trajectory.steps.iter().zip(trajectory.states()) {
                assert_eq!(state, [step as f32, -1.0]);
            }
        }
    }
}
