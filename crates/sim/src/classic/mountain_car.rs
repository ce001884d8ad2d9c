//! A weak car in a valley (Moore, 1990), as `MountainCar-v0` and `MountainCarContinuous-v0`.

use super::{LEAST, MOST, around_zero, band, interface, real, slots, write_observation};
use crate::drawing::both_ends;
use crate::{Drawing, Ending, Environment, Role, Simulation, Step};
use falter_core::{ActionSpace, Scenario, Space, Trajectory};

const LEFT_WALL: f64 = -1.2;
const RIGHT_WALL: f64 = 0.6;
const TOP_SPEED: f64 = 0.07;
const DISCRETE_GOAL: f64 = 0.5;
const CONTINUOUS_GOAL: f64 = 0.45;
/// The continuous task does not let gravity be set.
const GRAVITY: f64 = 0.0025;

pub static DISCRETE: Environment = Environment {
    name: "mountain-car",
    version: 1,
    max_steps: 200,
    seconds_per_step: None,
    state_names: &["position", "velocity"],
    interface: || interface(2, ActionSpace::Discrete(3)),
    space: || {
        Space::new([
            ("position", real(-1.0, 0.0, -0.5)),
            ("velocity", around_zero(0.02)),
            ("force", real(0.00085, 0.0012, 0.001)),
            ("gravity", real(0.0022, 0.0028, GRAVITY)),
        ])
    },
    limits: &[
        ("position", LEFT_WALL, RIGHT_WALL),
        ("velocity", -TOP_SPEED, TOP_SPEED),
        ("force", LEAST, MOST),
    ],
    usual_spread: &[("position", 0.1)],
    start: |scenario| Car::start(scenario, scenario.0[3], false),
    draw: |_, trajectory| draw(DISCRETE_GOAL, trajectory),
};

pub static CONTINUOUS: Environment = Environment {
    name: "mountain-car-continuous",
    max_steps: 999,
    seconds_per_step: None,
    interface: || interface(2, ActionSpace::symmetric(1, 1.0)),
    space: || {
        Space::new([
            ("position", real(-1.0, 0.0, -0.5)),
            ("velocity", around_zero(0.02)),
            ("force", real(0.0013, 0.002, 0.0015)),
        ])
    },
    start: |scenario| Car::start(scenario, GRAVITY, true),
    draw: |_, trajectory| draw(CONTINUOUS_GOAL, trajectory),
    ..DISCRETE
};

struct Car {
    state: [f64; 2],
    force: f64,
    gravity: f64,
    continuous: bool,
    furthest: f64,
}

impl Car {
    fn start(scenario: &Scenario, gravity: f64, continuous: bool) -> Box<dyn Simulation> {
        let [position, velocity, force] = slots(scenario, 0);
        Box::new(Self {
            state: [position, velocity],
            force,
            gravity,
            continuous,
            furthest: LEFT_WALL,
        })
    }

    fn goal(&self) -> f64 {
        if self.continuous { CONTINUOUS_GOAL } else { DISCRETE_GOAL }
    }

    fn has_arrived(&self) -> bool {
        self.state[0] >= self.goal() && self.state[1] >= 0.0
    }
}

impl Simulation for Car {
    fn observe(&self, out: &mut [f64]) {
        write_observation(&self.state, out);
    }

    fn step(&mut self, action: &[f32]) -> Step {
        let ([position, velocity], action) = (self.state, f64::from(action[0]));
        let throttle = if self.continuous { action.clamp(-1.0, 1.0) } else { action - 1.0 };
        let gained = throttle * self.force - self.gravity * libm::cos(3.0 * position);
        let velocity = (velocity + gained).clamp(-TOP_SPEED, TOP_SPEED);
        let position = (position + velocity).clamp(LEFT_WALL, RIGHT_WALL);
        self.state = [position, if position == LEFT_WALL { velocity.max(0.0) } else { velocity }];
        self.furthest = self.furthest.max(position);
        let terminated = self.has_arrived();
        let reward = if self.continuous {
            100.0 * f64::from(terminated) - 0.1 * action * action
        } else {
            -1.0
        };
        Step { reward, terminated }
    }

    fn state(&self) -> &[f64] {
        &self.state
    }

    fn ending(&self, time_left: f64) -> Ending {
        match self.has_arrived() {
            true => Ending { outcome: "success", failed: false, margin: time_left },
            false => Ending {
                outcome: "timeout",
                failed: true,
                margin: (self.furthest - self.goal()).min(0.0),
            },
        }
    }

    fn kind(&self, outcome: &str, _steps: u32) -> String {
        let heading = if self.state[1] < 0.0 { "left" } else { "right" };
        let (here, furthest) = (band(self.state[0], 0.2), band(self.furthest, 0.2));
        format!("{outcome} at x {here}, going {heading}, having reached {furthest}")
    }
}

fn draw(goal: f64, trajectory: &Trajectory) -> Drawing {
    let ground = |x: f64| [x, 0.45 * (3.0 * x).sin()];
    let mut drawing = Drawing::new([LEFT_WALL - 0.1, -0.55], [RIGHT_WALL + 0.1, 0.7]);
    drawing.line(Role::Scenery, (0..=60).map(|i| ground(LEFT_WALL + 0.03 * f64::from(i))));
    drawing.polygon(
        Role::Goal,
        &[[0.0, 0.0], [0.0, 0.2], [0.1, 0.16], [0.0, 0.12]],
        ground(goal),
        0.0,
    );
    // Time runs upwards, so that each swing can be told from the last.
    let last = f64::from(trajectory.steps.last().map_or(1, |&step| step.max(1)));
    let swings = trajectory.states().zip(&trajectory.steps);
    drawing.line(
        Role::Path,
        swings.map(|(state, &step)| [state[0].into(), f64::from(step) / last - 0.35]),
    );
    for (role, state) in both_ends(trajectory) {
        let slope = (1.35 * (3.0 * state[0]).cos()).atan();
        drawing.polygon(
            role,
            &[[-0.06, 0.0], [0.06, 0.0], [0.06, 0.06], [-0.06, 0.06]],
            ground(state[0]),
            slope,
        );
    }
    drawing
}
