//! A pole balanced on a cart (Barto, Sutton and Anderson, 1983), as `CartPole-v1`.

use super::{LEAST, MOST, around_zero, band, interface, real, slots, write_observation};
use crate::drawing::both_ends;
use crate::{Drawing, Ending, Environment, Role, Simulation, Step};
use falter_core::{ActionSpace, Scenario, Space, Trajectory};

const GRAVITY: f64 = 9.8;
/// Seconds.
const STEP: f64 = 0.02;
/// Metres from the centre.
const TRACK: f64 = 2.4;
/// 12°.
const TILT: f64 = 12.0 * std::f64::consts::TAU / 360.0;

pub static ENVIRONMENT: Environment = Environment {
    name: "cartpole",
    version: 1,
    max_steps: 500,
    seconds_per_step: Some(STEP),
    state_names: &["position", "velocity", "angle", "angular_velocity"],
    interface: || interface(4, ActionSpace::Discrete(2)),
    space: || {
        Space::new([
            ("position", around_zero(0.5)),
            ("velocity", around_zero(0.2)),
            ("angle", around_zero(0.06)),
            ("angular_velocity", around_zero(0.2)),
            ("cart_mass", real(0.8, 1.2, 1.0)),
            ("pole_mass", real(0.05, 0.2, 0.1)),
            ("half_length", real(0.4, 0.65, 0.5)),
            ("force", real(9.0, 12.0, 10.0)),
        ])
    },
    limits: &[("cart_mass", LEAST, MOST), ("pole_mass", LEAST, MOST), ("half_length", LEAST, MOST)],
    usual_spread: &[
        ("position", 0.05),
        ("velocity", 0.05),
        ("angle", 0.05),
        ("angular_velocity", 0.05),
    ],
    start: |scenario| {
        Box::new(CartPole { state: slots(scenario, 0), build: slots(scenario, 4), strain: 0.0 })
    },
    draw,
};

struct CartPole {
    state: [f64; 4],
    build: [f64; 4],
    /// The largest share of either limit that it has reached.
    strain: f64,
}

impl Simulation for CartPole {
    #[inline(always)]
    fn observe(&self, out: &mut [f64]) {
        write_observation(&self.state, out);
    }

    #[inline(always)]
    fn step(&mut self, action: &[f32]) -> Step {
        let [position, velocity, angle, spin] = self.state;
        let [cart_mass, pole_mass, half_length, force] = self.build;
        let (per_mass, moment) = ((cart_mass + pole_mass).recip(), pole_mass * half_length);
        let (sin, cos) = libm::sincos(angle);
        // No CPU could predict a branch on the action, so it sets the force's sign bit.
        let force = f64::from_bits(force.to_bits() ^ u64::from(action[0] != 1.0) << 63);
        let push = (force + moment * (spin * spin) * sin) * per_mass;
        let spin_rate = (GRAVITY * sin - cos * push)
            / (half_length * (4.0 / 3.0 - pole_mass * (cos * cos) * per_mass));
        let acceleration = push - moment * spin_rate * cos * per_mass;
        self.state = [
            position + STEP * velocity,
            velocity + STEP * acceleration,
            angle + STEP * spin,
            spin + STEP * spin_rate,
        ];
        let (offset, tilt) = (self.state[0].abs(), self.state[2].abs());
        self.strain = self.strain.max(offset * TRACK.recip()).max(tilt * TILT.recip());
        Step { reward: 1.0, terminated: offset > TRACK || tilt > TILT }
    }

    fn state(&self) -> &[f64] {
        &self.state
    }

    fn ending(&self, _time_left: f64) -> Ending {
        let [position, _, angle, _] = self.state;
        let outcome = match () {
            () if angle.abs() > TILT && angle < 0.0 => "fell left",
            () if angle.abs() > TILT => "fell right",
            () if position.abs() > TRACK => "left the track",
            () => return Ending { outcome: "balanced", failed: false, margin: 1.0 - self.strain },
        };
        Ending { outcome, failed: true, margin: 0.0 }
    }

    fn kind(&self, outcome: &str, steps: u32) -> String {
        format!(
            "{outcome}, at x {}, within {} steps",
            band(self.state[0], 0.4),
            steps.next_power_of_two()
        )
    }
}

fn draw(scenario: &Scenario, trajectory: &Trajectory) -> Drawing {
    let length = 2.0 * scenario.0[6];
    let tip = |x: f64, angle: f64| [x + length * angle.sin(), length * angle.cos()];
    let mut drawing = Drawing::new([-2.8, -0.5], [2.8, 2.0]);
    drawing.line(Role::Scenery, [[-TRACK, 0.3], [-TRACK, -0.12], [TRACK, -0.12], [TRACK, 0.3]]);
    drawing
        .line(Role::Path, trajectory.states().map(|state| tip(state[0].into(), state[2].into())));
    for (role, state) in both_ends(trajectory) {
        drawing.rectangle(role, [0.5, 0.24], [state[0], 0.0], 0.0);
        drawing.line(role, [[state[0], 0.0], tip(state[0], state[2])]);
    }
    drawing
}
