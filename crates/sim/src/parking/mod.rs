//! The parking task of Indago (Biagiola and Tonella, 2024), a variant of highway-env's.

mod features;
mod lot;
mod physics;

use crate::drawing::both_ends;
use crate::{Drawing, Environment, Role};
use falter_core::space::{Domain, Range};
use falter_core::{ActionSpace, Entry, Interface, Scenario, Space, Trajectory};
use lot::{LENGTH, Lot, SPOTS, Spot, WIDTH};

pub static ENVIRONMENT: Environment = Environment {
    name: "parking",
    version: 1,
    max_steps: 100,
    seconds_per_step: Some(physics::STEP),
    state_names: &["x", "y", "heading", "speed"],
    interface: || Interface {
        observation: ["achieved_goal", "desired_goal", "observation"]
            .map(|key| Entry::keyed(key, 6))
            .into(),
        action: ActionSpace::symmetric(2, 1.0),
    },
    space,
    limits: &[("goal_lane_idx", 0.0, (SPOTS - 1) as f64), ("position_ego", -1e3, 1e3)],
    usual_spread: &[],
    start: |scenario| Box::new(physics::Car::new(Lot::of(scenario))),
    draw,
};

fn space() -> Space {
    let within = |reach: f64| Range::real(-reach, reach, 0.0).rounded(2);
    let mut space = Space::new([
        ("goal_lane_idx", Domain::Number(Range::integer(0.0, (SPOTS - 1) as f64, 0.0))),
        ("heading_ego", Domain::Number(Range::angle(0.0, 1.0, 0.0).rounded(2))),
        ("position_ego", Domain::Vector(vec![within(10.0), within(5.0)])),
        ("parked_vehicles_lane_indices", Domain::subset_of_indices(SPOTS, SPOTS - 1)),
    ]);
    space.constrain("goal_lane_idx not in parked_vehicles_lane_indices", |_, scenario| {
        let lot = Lot::of(scenario);
        Ok(!lot.is_taken(lot.goal))
    });
    space.with_features(features::FEATURES)
}

fn draw(scenario: &Scenario, trajectory: &Trajectory) -> Drawing {
    const BAY: [f64; 2] = [8.0, 4.0];
    // A pointed nose shows which way the car faces.
    const CAR: [[f64; 2]; 5] = [[2.5, 0.0], [1.7, 1.0], [-2.5, 1.0], [-2.5, -1.0], [1.7, -1.0]];
    let (lot, mut drawing) = (Lot::of(scenario), Drawing::new([-26.0, -19.0], [18.0, 19.0]));
    let mut mark =
        |role, size, spot: Spot| drawing.rectangle(role, size, spot.centre(), spot.heading());
    let spots = || (0..SPOTS).map(Spot);
    spots().for_each(|spot| mark(Role::Scenery, BAY, spot));
    spots()
        .filter(|&spot| lot.is_taken(spot))
        .for_each(|spot| mark(Role::Obstacle, [LENGTH, WIDTH], spot));
    mark(Role::Goal, BAY, lot.goal);
    drawing.line(Role::Path, trajectory.states().map(|state| [state[0].into(), state[1].into()]));
    for (role, state) in both_ends(trajectory) {
        drawing.polygon(role, &CAR, [state[0], state[1]], state[2]);
    }
    drawing
}
