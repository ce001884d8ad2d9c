//! Two links, driven at the elbow, that must swing above a line (Sutton, 1996), as `Acrobot-v1`.

use super::{LEAST, MOST, around_zero, band, interface, real, slots, wrap, write_observation};
use crate::drawing::both_ends;
use crate::{Drawing, Ending, Environment, Point, Role, Simulation, Step};
use falter_core::{ActionSpace, Scenario, Space, Trajectory};
use std::f64::consts::PI;

const GRAVITY: f64 = 9.8;
/// Seconds.
const STEP: f64 = 0.2;
/// From each link's joint to its centre of mass. Each link is 1 m long.
const CENTRE: f64 = 0.5;
const GOAL_HEIGHT: f64 = 1.0;
const TOP_SPEEDS: [f64; 2] = [4.0 * PI, 9.0 * PI];

pub static ENVIRONMENT: Environment = Environment {
    name: "acrobot",
    version: 1,
    max_steps: 500,
    seconds_per_step: Some(STEP),
    state_names: &["angle_1", "angle_2", "velocity_1", "velocity_2"],
    interface: || interface(6, ActionSpace::Discrete(3)),
    space: || {
        Space::new([
            ("angle_1", around_zero(0.5)),
            ("angle_2", around_zero(0.5)),
            ("velocity_1", around_zero(0.5)),
            ("velocity_2", around_zero(0.5)),
            ("mass_1", real(0.7, 1.5, 1.0)),
            ("mass_2", real(0.7, 1.5, 1.0)),
            ("inertia", real(0.7, 1.5, 1.0)),
        ])
    },
    limits: &[("mass_1", LEAST, MOST), ("mass_2", LEAST, MOST), ("inertia", LEAST, MOST)],
    usual_spread: &[("angle_1", 0.1), ("angle_2", 0.1), ("velocity_1", 0.1), ("velocity_2", 0.1)],
    start: |scenario| {
        Box::new(Acrobot { state: slots(scenario, 0), build: slots(scenario, 4), highest: -2.0 })
    },
    draw,
};

struct Acrobot {
    state: [f64; 4],
    build: [f64; 3],
    highest: f64,
}

impl Acrobot {
    /// The state's rate of change, by the equations in Sutton and Barto's book.
    fn rates(&self, [upper, lower, upper_speed, lower_speed]: [f64; 4], torque: f64) -> [f64; 4] {
        let [mass_1, mass_2, inertia] = self.build;
        let (sin, cos) = libm::sincos(lower);
        let (arm, square) = (mass_2 * CENTRE, CENTRE * CENTRE);
        let whole = mass_1 * square + mass_2 * (1.0 + square) + 2.0 * (arm * cos + inertia);
        let forearm = mass_2 * square + inertia;
        let coupling = forearm + arm * cos;
        let lower_load = arm * GRAVITY * libm::sin(upper + lower);
        let upper_load = lower_load + (mass_1 * CENTRE + mass_2) * GRAVITY * libm::sin(upper)
            - arm * sin * lower_speed * (lower_speed + 2.0 * upper_speed);
        let drive = torque + coupling / whole * upper_load
            - arm * sin * upper_speed * upper_speed
            - lower_load;
        let lower_gain = drive / (forearm - coupling * coupling / whole);
        [upper_speed, lower_speed, -(coupling * lower_gain + upper_load) / whole, lower_gain]
    }
}

impl Simulation for Acrobot {
    fn observe(&self, out: &mut [f64]) {
        let [(sin_1, cos_1), (sin_2, cos_2)] = [0, 1].map(|link| libm::sincos(self.state[link]));
        write_observation(&[cos_1, sin_1, cos_2, sin_2, self.state[2], self.state[3]], out);
    }

    fn step(&mut self, action: &[f32]) -> Step {
        // One step of the classic Runge-Kutta method.
        let torque = f64::from(action[0]) - 1.0;
        let ahead =
            |rates: [f64; 4], time: f64| std::array::from_fn(|i| self.state[i] + time * rates[i]);
        let first = self.rates(self.state, torque);
        let second = self.rates(ahead(first, 0.5 * STEP), torque);
        let third = self.rates(ahead(second, 0.5 * STEP), torque);
        let fourth = self.rates(ahead(third, STEP), torque);
        let sum = std::array::from_fn(|i| first[i] + 2.0 * (second[i] + third[i]) + fourth[i]);
        let next: [f64; 4] = ahead(sum, STEP / 6.0);
        let speed = |link: usize| next[2 + link].clamp(-TOP_SPEEDS[link], TOP_SPEEDS[link]);
        self.state = [wrap(next[0]), wrap(next[1]), speed(0), speed(1)];
        self.highest =
            self.highest.max(-libm::cos(self.state[0]) - libm::cos(self.state[0] + self.state[1]));
        let terminated = self.highest > GOAL_HEIGHT;
        Step { reward: if terminated { 0.0 } else { -1.0 }, terminated }
    }

    fn state(&self) -> &[f64] {
        &self.state
    }

    fn ending(&self, time_left: f64) -> Ending {
        match self.highest > GOAL_HEIGHT {
            true => Ending { outcome: "success", failed: false, margin: time_left },
            false => {
                Ending { outcome: "timeout", failed: true, margin: self.highest - GOAL_HEIGHT }
            }
        }
    }

    fn kind(&self, outcome: &str, _steps: u32) -> String {
        let (height, spin) = (band(self.highest, 0.5), band(self.state[3], 4.0));
        format!("{outcome}, having reached height {height}, with the elbow at {spin} rad/s")
    }
}

/// The shoulder, the elbow and the tip.
fn joints(upper: f64, lower: f64) -> [Point; 3] {
    let elbow = [upper.sin(), -upper.cos()];
    [[0.0, 0.0], elbow, [elbow[0] + (upper + lower).sin(), elbow[1] - (upper + lower).cos()]]
}

fn draw(_: &Scenario, trajectory: &Trajectory) -> Drawing {
    let mut drawing = Drawing::new([-2.2, -2.2], [2.2, 1.6]);
    drawing.line(Role::Goal, [[-2.1, GOAL_HEIGHT], [2.1, GOAL_HEIGHT]]);
    // The tip's path would be a scribble, so its height is drawn with time running to the right.
    let last = f64::from(trajectory.steps.last().map_or(1, |&step| step.max(1)));
    let height = |(state, &step): (&[f32], &u32)| {
        [4.2 * f64::from(step) / last - 2.1, joints(state[0].into(), state[1].into())[2][1]]
    };
    drawing.line(Role::Path, trajectory.states().zip(&trajectory.steps).map(height));
    for (role, state) in both_ends(trajectory) {
        drawing.line(role, joints(state[0], state[1]));
    }
    drawing
}
