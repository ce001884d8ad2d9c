//! The scene as the driver sees it at the start, for surrogates.

use super::lot::{LENGTH, Lot, ROW, ROW_Y, SPOTS, Spot};
use falter_core::Scenario;
use falter_core::space::Features;

pub const FEATURES: Features = Features {
    names: &[
        "the goal's x",
        "the goal is in the upper row",
        "how far the goal lies along the row",
        "how far the goal lies across the lot",
        "how far the goal lies ahead",
        "how far the goal lies to the driver's left",
        "the car faces the goal's row",
        "the car faces along the row towards the goal",
        "the spot left of the goal is taken",
        "the spot right of the goal is taken",
        "the spot before the goal is taken",
        "the spot past the goal is taken",
        "the second spot before the goal is taken",
        "how near a row lies ahead",
        "how near a row lies behind",
        "how far the car starts towards the goal's row",
        "how full the goal's row is",
        "how full the other row is",
        "how many spots are taken where the car points",
    ],
    compute,
};

fn compute(scenario: &Scenario, code: &mut Vec<f32>) {
    let lot = Lot::of(scenario);
    let ([x, y], [goal_x, goal_y]) = (lot.position, lot.goal.centre());
    let (along, across) = (goal_x - x, goal_y - y);
    let (sin, cos) = libm::sincos(lot.heading);
    let onwards = if along < 0.0 { -1 } else { 1 };
    let taken = |places| f64::from(lot.goal.beside(places).is_some_and(|spot| lot.is_taken(spot)));
    // The car's length over the straight distance to the row that it points at.
    let nearness =
        |sin: f64| LENGTH * sin.abs() / (ROW_Y - 0.5 * LENGTH - y * sin.signum()).max(1.0);
    let fullness = |side: f64| {
        (0..SPOTS).map(Spot).filter(|&spot| spot.side() == side && lot.is_taken(spot)).count()
            as f64
            / ROW as f64
    };
    let pointed_at = (0..SPOTS).map(Spot).filter(|spot| {
        spot.side() * sin > 0.0 && (spot.centre()[0] - x - LENGTH * cos).abs() < 6.0
    });
    let features = [
        goal_x / 18.0,
        f64::from(goal_y > 0.0),
        along.abs() / 20.0,
        across.abs() / 20.0,
        (along * cos + across * sin) / 30.0,
        (across * cos - along * sin) / 30.0,
        0.5 * sin * lot.goal.side(),
        0.5 * cos * onwards as f64,
        taken(-1),
        taken(1),
        taken(-onwards),
        taken(onwards),
        taken(-2 * onwards),
        nearness(sin),
        nearness(-sin),
        y * lot.goal.side() / 10.0,
        fullness(lot.goal.side()),
        fullness(-lot.goal.side()),
        pointed_at.filter(|&spot| lot.is_taken(spot)).count() as f64 / 3.0,
    ];
    code.extend(features.map(|feature| feature as f32));
}
