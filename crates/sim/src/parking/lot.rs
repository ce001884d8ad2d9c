//! The lot's geometry, in metres and radians.

use crate::Point;
use falter_core::Scenario;
use falter_nn::ones;
use std::f64::consts::{FRAC_PI_2, TAU};

pub const ROW: usize = 10;
pub const SPOTS: usize = 2 * ROW;
/// The distance of each row from the x axis.
pub const ROW_Y: f64 = 14.0;
const BAY_WIDTH: f64 = 4.0;
/// The size of every car.
pub const LENGTH: f64 = 5.0;
pub const WIDTH: f64 = 2.0;

#[derive(Clone, Copy, PartialEq)]
pub struct Spot(pub usize);

impl Spot {
    /// 1 in the upper row, and −1 in the lower.
    pub fn side(self) -> f64 {
        if self.0 < ROW { 1.0 } else { -1.0 }
    }

    pub fn centre(self) -> Point {
        [BAY_WIDTH * (self.0 % ROW) as f64 - 22.0, ROW_Y * self.side()]
    }

    pub fn heading(self) -> f64 {
        FRAC_PI_2 * self.side()
    }

    /// The spot that many places towards +x in the same row.
    pub fn beside(self, places: isize) -> Option<Self> {
        let column = (self.0 % ROW).checked_add_signed(places).filter(|&column| column < ROW)?;
        Some(Self(self.0 / ROW * ROW + column))
    }
}

/// A scenario, unpacked.
pub struct Lot {
    pub goal: Spot,
    pub heading: f64,
    pub position: Point,
    /// One bit for each spot.
    taken: u32,
}

impl Lot {
    pub fn of(scenario: &Scenario) -> Self {
        let slots = &scenario.0;
        let taken = slots[4..4 + SPOTS]
            .iter()
            .rev()
            .fold(0, |bits, &slot| bits << 1 | u32::from(slot == 1.0));
        Self {
            goal: Spot(slots[0] as usize),
            heading: TAU * slots[1],
            position: [slots[2], slots[3]],
            taken,
        }
    }

    /// The taken spots of the row that begins at `row`, within `reach` of `x` along the row.
    pub fn taken_near(&self, row: usize, x: f64, reach: f64) -> impl Iterator<Item = Spot> {
        // Far more than any rounding, in metres.
        const SLACK: f64 = 1e-6;
        let spots_before = |x: f64| {
            let count = ((x - Spot(0).centre()[0]) / BAY_WIDTH + 1.0) as u32;
            (1 << count.min(ROW as u32)) - 1
        };
        let near = (spots_before(x + reach + SLACK) & !spots_before(x - reach - SLACK)) << row;
        ones(u64::from(self.taken) & near).map(Spot)
    }

    pub fn is_taken(&self, spot: Spot) -> bool {
        self.taken >> spot.0 & 1 == 1
    }
}
