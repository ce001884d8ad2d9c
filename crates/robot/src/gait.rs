//! Watches a robot walk: its signals, whether it has fallen, and how near it came.

use crate::geometry::{Vector, dot, turned, vector_at};
use crate::scene::{Base, State};
use serde::{Deserialize, Serialize};
use std::f64::consts::FRAC_PI_3;

/// A robot has fallen once it tilts over 60°, or its base is under half its starting height.
const FALLEN_TILT: f64 = FRAC_PI_3;
const FALLEN_HEIGHT: f64 = 0.5;
/// It walks if it covers this share of the commanded distance.
const WALKING_SHARE: f64 = 0.5;
/// The seconds that it has to get going before its mean velocity counts.
const SETTLING: f64 = 1.0;

#[derive(Clone, Debug)]
pub struct Gait {
    base: Base,
    start_height: f64,
    /// The length of a whole episode, in seconds.
    duration: f64,
    position: Vector,
    /// The heading that it would have if it turned just as commanded.
    commanded_heading: f64,
    least_margin: f64,
    velocity_sum: Vector,
    settled_steps: u32,
    walked: Walked,
    /// The angle between the base's z axis and the vertical, in rad.
    pub tilt: f64,
    pub height: f64,
    /// How far the base's velocity over the ground is from the command, in m/s.
    pub velocity_error: f64,
}

/// How an episode went.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Walked {
    pub seconds: f64,
    /// How it fell, such as "falls backwards", if it did.
    pub fall: Option<String>,
    /// The metres covered in the commanded direction, and those that were commanded.
    pub distance: f64,
    pub commanded_distance: f64,
    /// Ahead, to the left and turning, to compare with the command.
    pub mean_velocity: Vector,
}

impl Walked {
    pub fn walks(&self) -> bool {
        self.fall.is_none() && self.distance >= WALKING_SHARE * self.commanded_distance
    }
}

impl Gait {
    pub(crate) fn new(base: Base, start: &State, duration: f64) -> Self {
        let position = vector_at(start.xpos, base.body);
        Self {
            base,
            start_height: position[2],
            duration,
            position,
            commanded_heading: start.frame(base).heading(),
            least_margin: 1.0,
            velocity_sum: [0.0; 3],
            settled_steps: 0,
            walked: Walked::default(),
            tilt: 0.0,
            height: position[2],
            velocity_error: 0.0,
        }
    }

    /// Takes in the state at a control step, and returns the metres gained since the last.
    pub(crate) fn update(&mut self, state: &State, command: Vector) -> f64 {
        let frame = state.frame(self.base);
        let position = vector_at(state.xpos, self.base.body);
        let [along_x, along_y, _] = state.world_velocity(self.base);
        let [ahead, leftwards] = turned([along_x, along_y], -frame.heading());
        self.tilt = libm::acos((-dot(frame.axis(2), state.down())).clamp(-1.0, 1.0));
        self.height = position[2];
        self.velocity_error = libm::hypot(ahead - command[0], leftwards - command[1]);
        if state.time > SETTLING {
            let turning = frame.to_world(state.local_spin(self.base))[2];
            for (sum, part) in self.velocity_sum.iter_mut().zip([ahead, leftwards, turning]) {
                *sum += part;
            }
            self.settled_steps += 1;
        }

        let tilt_margin = 1.0 - self.tilt / FALLEN_TILT;
        let height_margin =
            (self.height / self.start_height - FALLEN_HEIGHT) / (1.0 - FALLEN_HEIGHT);
        self.least_margin = self.least_margin.min(tilt_margin).min(height_margin);
        if self.least_margin < 0.0 {
            self.fail(self.name_fall(frame.to_local(state.down())));
        }
        self.advance(state.time, position, command)
    }

    fn advance(&mut self, time: f64, position: Vector, command: Vector) -> f64 {
        let elapsed = time - self.walked.seconds;
        let speed = libm::hypot(command[0], command[1]);
        let [wanted_x, wanted_y] = turned([command[0], command[1]], self.commanded_heading);
        let moved = (position[0] - self.position[0]) * wanted_x
            + (position[1] - self.position[1]) * wanted_y;
        let gained = if speed > 0.0 { moved / speed } else { 0.0 };
        self.commanded_heading += command[2] * elapsed;
        self.position = position;
        self.walked.seconds = time;
        self.walked.distance += gained;
        self.walked.commanded_distance += speed * elapsed;
        gained
    }

    /// `down` is in the base's frame, so it points to the side that the robot leans to.
    fn name_fall(&self, down: Vector) -> &'static str {
        match down {
            _ if self.tilt < 0.5 * FALLEN_TILT => "collapses",
            [x, y, _] if x >= y.abs() => "falls forwards",
            [x, y, _] if -x >= y.abs() => "falls backwards",
            [_, y, _] if y > 0.0 => "falls to its left",
            _ => "falls to its right",
        }
    }

    /// MuJoCo starts again from its reference pose when it diverges, which must not pass for walking.
    pub fn diverge(&mut self, time: f64) {
        self.walked.seconds = time;
        self.fail("the simulation diverges");
    }

    /// The first way in which it failed stands.
    pub(crate) fn fail(&mut self, how: &str) {
        self.walked.fall.get_or_insert_with(|| how.into());
    }

    pub fn fall(&self) -> Option<&str> {
        self.walked.fall.as_deref()
    }

    /// For a robot that stays up, the least share of the way to a fall that was left. For one that
    /// falls, it is below 0 by the share of the episode that was left, so a quicker fall is lower.
    pub fn margin(&self) -> f64 {
        match self.walked.fall {
            None => self.least_margin,
            Some(_) => (self.walked.seconds / self.duration - 1.0).min(-0.001),
        }
    }

    pub fn walked(&self) -> Walked {
        let steps = f64::from(self.settled_steps.max(1));
        Walked { mean_velocity: self.velocity_sum.map(|sum| sum / steps), ..self.walked.clone() }
    }
}
