//! One native episode in progress.

use crate::{Environment, Simulation, Step};
use falter_core::{Recorder, Rollout, Scenario, Trajectory, Verdict};

pub struct Lane {
    pub simulation: Box<dyn Simulation>,
    max_steps: u32,
    steps: u32,
    total_reward: f64,
    pub terminated: bool,
    recorder: Recorder,
}

impl Lane {
    pub fn new(environment: &Environment, scenario: &Scenario) -> Self {
        Self::with_recorder(environment, scenario, Recorder::default())
    }

    /// Begins another episode, in the memory that this one has grown.
    pub fn restart(&mut self, environment: &Environment, scenario: &Scenario) {
        *self = Self::with_recorder(environment, scenario, std::mem::take(&mut self.recorder));
    }

    fn with_recorder(
        environment: &Environment,
        scenario: &Scenario,
        mut recorder: Recorder,
    ) -> Self {
        let (simulation, max_steps) = ((environment.start)(scenario), environment.max_steps);
        recorder.clear();
        recorder.record(0, simulation.state());
        Self { simulation, max_steps, steps: 0, total_reward: 0.0, terminated: false, recorder }
    }

    /// Takes one step, and returns its reward.
    #[inline]
    pub fn step(&mut self, action: &[f32]) -> f64 {
        let step = self.simulation.step(action);
        self.count(step)
    }

    /// The same, and it writes the next observation.
    #[inline]
    pub fn step_and_observe(&mut self, action: &[f32], observation: &mut [f64]) -> f64 {
        let step = self.simulation.step_and_observe(action, observation);
        self.count(step)
    }

    #[inline]
    fn count(&mut self, step: Step) -> f64 {
        self.steps += 1;
        self.total_reward += step.reward;
        self.terminated = step.terminated;
        if self.recorder.wants(self.steps) {
            self.recorder.record(self.steps, self.simulation.state());
        }
        step.reward
    }

    pub fn is_over(&self) -> bool {
        self.terminated || self.steps >= self.max_steps
    }

    /// The finished episode. If `user_judges`, it has a kind whatever the outcome, and no verdict
    /// or margin.
    pub fn rollout(&self, user_judges: bool) -> Rollout {
        if !self.simulation.state().iter().all(|value| value.is_finite()) {
            return Rollout::broken("the simulation diverged; narrow the physical parameters");
        }
        let ending =
            self.simulation.ending(1.0 - f64::from(self.steps) / f64::from(self.max_steps));
        Rollout {
            verdict: match (user_judges, ending.failed) {
                (true, _) => Verdict::Unjudged,
                (false, true) => Verdict::Fail,
                (false, false) => Verdict::Pass,
            },
            outcome: ending.outcome.into(),
            steps: self.steps.into(),
            total_reward: self.total_reward,
            margin: (!user_judges).then_some(ending.margin),
            kind: (user_judges || ending.failed)
                .then(|| self.simulation.kind(ending.outcome, self.steps)),
            end_state: self.simulation.state().to_vec(),
            truncated: !self.terminated,
            ..Rollout::default()
        }
    }

    pub fn trajectory(&self) -> Trajectory {
        self.recorder.finish(self.steps, self.simulation.state())
    }
}
