//! A pendulum to be swung up and held, as `Pendulum-v1`. The angle is 0 at the top.

use super::{LEAST, MOST, around_zero, interface, real, slots, wrap, write_observation};
use crate::drawing::both_ends;
use crate::{Drawing, Ending, Environment, Role, Simulation, Step};
use falter_core::space::{Domain, Range};
use falter_core::{ActionSpace, Scenario, Space, Trajectory};
use std::f64::consts::PI;

/// Seconds.
const STEP: f64 = 0.05;
const STEPS: u32 = 200;
const TOP_TORQUE: f64 = 2.0;
const TOP_SPEED: f64 = 8.0;
/// To pass, it stays within this angle of the top for the last `HELD_STEPS`.
const UPRIGHT: f64 = 0.5;
const HELD_STEPS: u32 = 20;

pub static ENVIRONMENT: Environment = Environment {
    name: "pendulum",
    version: 1,
    max_steps: STEPS,
    seconds_per_step: Some(STEP),
    state_names: &["angle", "angular_velocity"],
    interface: || interface(3, ActionSpace::symmetric(1, TOP_TORQUE as f32)),
    space: || {
        Space::new([
            ("angle", Domain::Number(Range::angle(-PI, PI, 0.0))),
            ("angular_velocity", around_zero(2.0)),
            ("mass", real(0.85, 1.05, 1.0)),
            ("length", real(0.85, 1.05, 1.0)),
            ("gravity", real(9.5, 10.5, 10.0)),
        ])
    },
    limits: &[("mass", LEAST, MOST), ("length", LEAST, MOST)],
    usual_spread: &[],
    start: |scenario| {
        Box::new(Pendulum {
            state: slots(scenario, 0),
            build: slots(scenario, 2),
            steps: 0,
            last_down: 0,
        })
    },
    draw,
};

struct Pendulum {
    state: [f64; 2],
    build: [f64; 3],
    steps: u32,
    /// The last step after which it was not upright.
    last_down: u32,
}

impl Simulation for Pendulum {
    fn observe(&self, out: &mut [f64]) {
        let (sin, cos) = libm::sincos(self.state[0]);
        write_observation(&[cos, sin, self.state[1]], out);
    }

    fn step(&mut self, action: &[f32]) -> Step {
        let ([angle, speed], [mass, length, gravity]) = (self.state, self.build);
        let (torque, tilt) = (f64::from(action[0]).clamp(-TOP_TORQUE, TOP_TORQUE), wrap(angle));
        let cost = tilt * tilt + 0.1 * speed * speed + 0.001 * torque * torque;
        let gain =
            1.5 * gravity / length * libm::sin(angle) + 3.0 / (mass * length * length) * torque;
        let speed = (speed + gain * STEP).clamp(-TOP_SPEED, TOP_SPEED);
        self.state = [angle + speed * STEP, speed];
        self.steps += 1;
        if wrap(self.state[0]).abs() > UPRIGHT {
            self.last_down = self.steps;
        }
        Step { reward: -cost, terminated: false }
    }

    fn state(&self) -> &[f64] {
        &self.state
    }

    fn ending(&self, _time_left: f64) -> Ending {
        let spare = f64::from(STEPS - HELD_STEPS) - f64::from(self.last_down);
        let outcome = if spare < 0.0 { "not upright" } else { "upright" };
        Ending { outcome, failed: spare < 0.0, margin: spare / f64::from(STEPS) }
    }

    fn kind(&self, outcome: &str, _steps: u32) -> String {
        let degrees = 30 * (wrap(self.state[0]).to_degrees() / 30.0).floor() as i64;
        format!(
            "{outcome}, ends at {degrees}°, turning at {} rad/s",
            2 * (self.state[1] / 2.0).floor() as i64
        )
    }
}

fn draw(_: &Scenario, trajectory: &Trajectory) -> Drawing {
    let tip = |angle: f64, radius: f64| [-radius * angle.sin(), radius * angle.cos()];
    let mut drawing = Drawing::new([-1.2, -1.2], [1.2, 1.2]);
    drawing.polygon(
        Role::Goal,
        &[[0.0, 0.0], tip(-UPRIGHT, 1.1), tip(0.0, 1.1), tip(UPRIGHT, 1.1)],
        [0.0, 0.0],
        0.0,
    );
    // Time runs outwards, so that each swing can be told from the last.
    let radius = |step: u32| 0.3 + 0.7 * f64::from(step) / f64::from(STEPS);
    let swings = trajectory.states().zip(&trajectory.steps);
    drawing.line(Role::Path, swings.map(|(state, &step)| tip(state[0].into(), radius(step))));
    for (role, state) in both_ends(trajectory) {
        drawing.line(role, [[0.0, 0.0], tip(state[0], 1.0)]);
    }
    drawing
}
