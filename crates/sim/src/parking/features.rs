//! The scene as the driver sees it at the start, for surrogates. It is geometry, with no stepping.

use super::lot::{LENGTH, Lot, ROW, ROW_Y, SPOTS, Spot};
use falter_core::Scenario;
use falter_core::space::{Features, Unit};

/// The radius of the tightest turn, in metres.
const TURN: f64 = 5.6;

const TRUTH: Unit = Unit { scale: 1.0, suffix: None };

/// Each takes what the feature was divided by.
const fn metres(scale: f64) -> Unit {
    ratio(scale, " m")
}

const fn spots(scale: usize) -> Unit {
    ratio(scale as f64, " spots")
}

const fn ratio(scale: f64, suffix: &'static str) -> Unit {
    Unit { scale, suffix: Some(suffix) }
}

/// Lists each feature once, with its name, its unit, and what a low and a high value mean.
macro_rules! features {
    ($view:ident: $($name:literal => $value:expr, $unit:expr, $ends:expr;)*) => {
        pub const FEATURES: Features = Features {
            names: &[$($name),*],
            ends: &[$($ends),*],
            units: &[$($unit),*],
            compute: |scenario, code| {
                let $view = View::of(scenario);
                code.extend([$($value as f32),*]);
            },
        };
    };
}

features! { v:
    "the goal's x" => v.lot.goal.centre()[0] / 18.0, metres(18.0),
        ["the goal is at the lot's left", "the goal is at the lot's right"];
    "the goal is in the upper row" => 0.5 * v.side, TRUTH,
        ["the goal is in the lower row", "the goal is in the upper row"];
    "how far the goal lies along the row" => v.along.abs() / 20.0, metres(20.0),
        ["the goal is near along the row", "the goal is far along the row"];
    "how far the goal lies across the lot" => v.across.abs() / 20.0, metres(20.0),
        ["the car starts near the goal's row", "the car starts far from the goal's row"];
    "how far away the goal lies" => v.distance / 30.0, metres(30.0),
        ["the goal is near", "the goal is far"];
    "how slanted the way to the goal is" => v.along.abs() / v.distance, ratio(1.0, ", as a sine"),
        ["the goal lies straight across", "the way to the goal is slanted"];
    "how far the goal lies ahead" => v.ahead / 30.0, metres(30.0),
        ["the goal is not far ahead", "the goal is well ahead"];
    "how far the goal lies to the driver's left" => v.left / 30.0, metres(30.0),
        ["the goal is well to the driver's right", "the goal is well to the driver's left"];
    "the car faces the goal" => 0.5 * v.ahead / v.distance, ratio(2.0, ", as a cosine"),
        ["the car does not face the goal", "the car faces the goal"];
    "the goal is on the driver's left" => 0.5 * v.left / v.distance, ratio(2.0, ", as a sine"),
        ["the goal is on the driver's right", "the goal is on the driver's left"];
    "the goal is abeam" => v.left.abs() / v.distance, ratio(1.0, ", as a sine"),
        ["the goal is straight ahead or behind", "the goal is abeam"];
    "the car faces the goal's row" => 0.5 * v.sin * v.side, ratio(2.0, ", as a cosine"),
        ["the car faces away from the goal's row", "the car faces the goal's row"];
    "the car faces along the row towards the goal" => 0.5 * v.cos * v.onwards as f64, ratio(2.0, ", as a cosine"),
        ["the car faces along the row away from the goal", "the car faces along the row towards the goal"];
    "how far the car starts from the middle" => v.x.abs() / 10.0, metres(10.0),
        ["the car starts near the middle", "the car starts near an end of the lot"];
    "the car faces out of the lot" => v.x * v.cos / 20.0, metres(20.0),
        ["the car faces into the lot", "the car faces out of the lot"];
    "how far the car starts towards the row that it faces" => v.depth(1.0, 1.0), metres(15.0),
        ["the car starts far from the row that it faces", "the car starts near the row that it faces"];
    "how near a row lies ahead" => v.nearness(1.0), ratio(1.0, ", as the car's length over the gap"),
        ["there is room ahead", "a row is close ahead"];
    "how near a row lies behind" => v.nearness(-1.0), ratio(1.0, ", as the car's length over the gap"),
        ["there is room behind", "a row is close behind"];
    "how deep a turn towards the goal swings" => v.depth(1.0, v.cos * v.onwards as f64), metres(15.0),
        ["a turn towards the goal has room", "a turn towards the goal swings towards a row"];
    "how deep a turn away from the goal swings" => v.depth(1.0, -v.cos * v.onwards as f64), metres(15.0),
        ["a turn away from the goal has room", "a turn away from the goal swings towards a row"];
    "how deep a turn in reverse towards the goal swings" => v.depth(-1.0, -v.cos * v.onwards as f64), metres(15.0),
        ["reversing towards the goal has room", "reversing towards the goal swings towards a row"];
    "how deep the shorter turn swings" => v.depth(1.0, v.cos.abs()), metres(15.0),
        ["the shorter turn has room", "even the shorter turn swings towards a row"];
    "how deep the shorter turn in reverse swings" => v.depth(-1.0, v.cos.abs()), metres(15.0),
        ["the shorter turn in reverse has room", "even the shorter turn in reverse swings towards a row"];
    "how far the goal lies from the left turning circle" => v.outside_circle(v.left), metres(30.0),
        ["the goal is near the left turning circle", "the goal is far from the left turning circle"];
    "how far the goal lies from the right turning circle" => v.outside_circle(-v.left), metres(30.0),
        ["the goal is near the right turning circle", "the goal is far from the right turning circle"];
    "how far the goal lies from the nearer turning circle" => v.outside_circle(v.left.abs()), metres(30.0),
        ["the goal is near a turning circle", "the goal is far from both turning circles"];
    "the spot left of the goal is taken" => v.taken(-1), TRUTH,
        ["the spot left of the goal is free", "the spot left of the goal is taken"];
    "the spot right of the goal is taken" => v.taken(1), TRUTH,
        ["the spot right of the goal is free", "the spot right of the goal is taken"];
    "the spot before the goal is taken" => v.taken(-v.onwards), TRUTH,
        ["the spot before the goal is free", "the spot before the goal is taken"];
    "the spot past the goal is taken" => v.taken(v.onwards), TRUTH,
        ["the spot past the goal is free", "the spot past the goal is taken"];
    "the second spot before the goal is taken" => v.taken(-2 * v.onwards), TRUTH,
        ["the second spot before the goal is free", "the second spot before the goal is taken"];
    "how full the goal's row is" => v.count(|spot| spot.side() == v.side) / ROW as f64, spots(ROW),
        ["the goal's row is nearly empty", "the goal's row is crowded"];
    "how full the other row is" => v.count(|spot| spot.side() != v.side) / ROW as f64, spots(ROW),
        ["the other row is nearly empty", "the other row is crowded"];
    "how many spots are taken where the car points" => v.count(|spot| v.points_at(spot)) / 3.0, spots(3),
        ["few spots are taken where the car points", "spots are taken where the car points"];
}

struct View {
    lot: Lot,
    x: f64,
    y: f64,
    cos: f64,
    sin: f64,
    side: f64,
    /// From the car to the goal: in the lot's frame, in the car's frame, and in all.
    along: f64,
    across: f64,
    ahead: f64,
    left: f64,
    distance: f64,
    /// The sign of `along`.
    onwards: isize,
}

impl View {
    fn of(scenario: &Scenario) -> Self {
        let lot = Lot::of(scenario);
        let ([x, y], [goal_x, goal_y]) = (lot.position, lot.goal.centre());
        let ((along, across), (sin, cos)) = ((goal_x - x, goal_y - y), libm::sincos(lot.heading));
        let (ahead, left) = (along * cos + across * sin, across * cos - along * sin);
        let distance = (along * along + across * across).sqrt().max(1e-3);
        let (side, onwards) = (lot.goal.side(), if along < 0.0 { -1 } else { 1 });
        Self { lot, x, y, cos, sin, side, along, across, ahead, left, distance, onwards }
    }

    /// The car's length over the straight way to a row, forwards (1) or in reverse (−1).
    fn nearness(&self, gear: f64) -> f64 {
        LENGTH * self.sin.abs()
            / (ROW_Y - 0.5 * LENGTH - gear * self.y * self.sin.signum()).max(1.0)
    }

    /// How far towards a row the car gets in the tightest turn through the angle with that cosine.
    fn depth(&self, gear: f64, cosine: f64) -> f64 {
        (gear * self.y * self.sin.signum() + TURN * (1.0 - cosine)) / 15.0
    }

    fn outside_circle(&self, inwards: f64) -> f64 {
        ((self.ahead * self.ahead + (inwards - TURN) * (inwards - TURN)).sqrt() - TURN) / 30.0
    }

    fn taken(&self, places: isize) -> f64 {
        f64::from(self.lot.goal.beside(places).is_some_and(|spot| self.lot.is_taken(spot)))
    }

    fn points_at(&self, spot: Spot) -> bool {
        spot.side() * self.sin > 0.0 && (spot.centre()[0] - self.x - LENGTH * self.cos).abs() < 6.0
    }

    fn count(&self, counts: impl Fn(Spot) -> bool) -> f64 {
        (0..SPOTS).map(Spot).filter(|&spot| self.lot.is_taken(spot) && counts(spot)).count() as f64
    }
}
