//! One episode of what stands between the simulator and the policy.

use crate::geometry::{Frame, Vector, vector_at};
use crate::observer::Inputs;
use crate::scene::{Point, Scene, State};
use crate::{Gait, Wiring};
use falter_core::{Recorder, Result, Trajectory, refuse};

/// A policy that reads its own last action can feed on it until its numbers overflow.
const RUNAWAY_ACTION: f64 = 1e6;

pub struct Controller {
    wiring: Wiring,
    skeleton: Vec<Point>,
    last_action: Vec<f64>,
    observation: Vec<f32>,
    observations_made: u32,
    /// The skeleton's points, as they were last seen.
    pose: Vec<f64>,
    recorder: Recorder,
    pub gait: Gait,
    /// The error in every joint's angle that the policy sees, in rad.
    pub encoder_offset: f64,
    /// The error in the pitch of the gravity that it sees, in rad.
    pub imu_tilt: f64,
}

impl Controller {
    /// `start` is the state before any physics step.
    pub fn new(wiring: &Wiring, scene: &Scene, start: &State) -> Self {
        let physics_steps = wiring.first_action_after + wiring.steps * wiring.decimation;
        Self {
            wiring: wiring.clone(),
            skeleton: scene.skeleton.clone(),
            last_action: vec![0.0; wiring.drives.len()],
            observation: vec![0.0; wiring.layout.size],
            observations_made: 0,
            pose: Vec::new(),
            recorder: Recorder::default(),
            gait: Gait::new(scene.base, start, physics_steps as f64 * wiring.timestep),
            encoder_offset: 0.0,
            imu_tilt: 0.0,
        }
    }

    /// Writes the targets of the joints that the action drives, at their places in `ctrl`.
    pub fn act(&mut self, action: &[f64], targets: &mut [f64]) -> Result<()> {
        if action.len() != self.last_action.len() {
            refuse!(
                "the agent's action has {} numbers, and [robot] drives {} joints; `falter diagnose` checks the wiring",
                action.len(),
                self.last_action.len()
            );
        }
        if action.iter().any(|value| value.abs() > RUNAWAY_ACTION) {
            self.gait.fail("its actions grow without bound");
        }
        for ((drive, &given), kept) in
            self.wiring.drives.iter().zip(action).zip(&mut self.last_action)
        {
            *kept = self.wiring.action_clip.map_or(given, |bounds| bounds.clamp(given));
            let target = drive.offset + drive.scale * *kept;
            targets[drive.control] = drive.clip.map_or(target, |bounds| bounds.clamp(target));
        }
        Ok(())
    }

    /// Takes in the state at a control step, and returns the metres gained since the last.
    pub fn observe(
        &mut self,
        state: &State,
        command: Vector,
        function_values: &[f64],
    ) -> Result<f64> {
        let layout = &self.wiring.layout;
        if function_values.len() != layout.function_width() {
            refuse!(
                "the Python terms gave {} numbers, and at first they gave {}",
                function_values.len(),
                layout.function_width()
            );
        }
        let inputs = Inputs {
            command,
            last_action: &self.last_action,
            function_values,
            encoder_offset: self.encoder_offset,
            imu_tilt: self.imu_tilt,
        };
        layout.observe(state, inputs, self.observations_made == 0, &mut self.observation);
        self.record_pose(state);
        self.observations_made += 1;
        Ok(self.gait.update(state, command))
    }

    pub fn observation(&self) -> &[f32] {
        &self.observation
    }

    /// The x, y and z of each of the skeleton's points, over the episode so far.
    pub fn trajectory(&self) -> Trajectory {
        self.recorder.finish(self.observations_made.saturating_sub(1), &self.pose)
    }

    fn record_pose(&mut self, state: &State) {
        self.pose.clear();
        for point in &self.skeleton {
            let origin = vector_at(state.xpos, point.body);
            let offset = Frame::at(state.xmat, point.body).to_world(point.offset);
            self.pose.extend([0, 1, 2].map(|axis| origin[axis] + offset[axis]));
        }
        if self.recorder.wants(self.observations_made) {
            self.recorder.record(self.observations_made, &self.pose);
        }
    }
}
