//! A kinematic bicycle among parked cars.

use super::lot::{LENGTH, Lot, ROW, ROW_Y, Spot, WIDTH};
use crate::{Ending, Point, Simulation, Step};
use std::f64::consts::FRAC_PI_4;
use std::hint::select_unpredictable;

const TICKS: usize = 3;
/// Seconds.
const TICK: f64 = 1.0 / 15.0;
pub const STEP: f64 = TICKS as f64 * TICK;
/// m/s.
const TOP_SPEED: f64 = 40.0;
const GOAL_WEIGHTS: [f64; 6] = [1.0, 0.3, 0.0, 0.0, 0.02, 0.02];
const PARKED_WITHIN: f64 = 0.12;
const CRASH_PENALTY: f64 = 5.0;
/// The gap to a parked car, in metres, from which the margin is 1.
const SAFE_GAP: f64 = 2.0;
/// The side of a kind's cell, in metres.
const CELL: f64 = 4.0;

pub struct Car {
    lot: Lot,
    /// x, y, heading, speed.
    state: [f64; 4],
    /// The heading's cosine and sine.
    facing: Point,
    desired: [f64; 6],
    crashed: bool,
    contact_predicted: bool,
    parked: bool,
    least_gap: f64,
}

impl Car {
    pub fn new(lot: Lot) -> Self {
        let ([x, y], [goal_x, goal_y]) = (lot.position, lot.goal.centre());
        Self {
            state: [x, y, lot.heading, 0.0],
            facing: direction(lot.heading),
            desired: signals([goal_x, goal_y, 0.0, 0.0], direction(lot.goal.heading())),
            crashed: false,
            contact_predicted: false,
            parked: false,
            least_gap: SAFE_GAP,
            lot,
        }
    }

    fn meet_parked_cars(&mut self, [x, y, _, speed]: [f64; 4], facing: Point) {
        let reach = LENGTH + speed * TICK;
        let watched = reach.max(LENGTH + SAFE_GAP);
        for row in [0, ROW] {
            let across = ROW_Y * Spot(row).side() - y;
            if across.abs() > watched {
                continue;
            }
            let axis = |along: Point| Axis::new(along, facing, speed * TICK);
            let towards_row = axis([0.0, 1.0]);
            // No car of the row can be nearer than the row itself.
            let (row_gap, swept_row_gap) = towards_row.gaps([0.0, across]);
            if row_gap > self.least_gap && swept_row_gap > 0.0 {
                continue;
            }
            // Likewise along the row, where a car that is too far off cannot change anything.
            let along_row = axis([1.0, 0.0]);
            let mattering = along_row.touching + self.least_gap.max(along_row.shift.abs());
            for spot in self.lot.taken_near(row, x, mattering) {
                let apart = [spot.centre()[0] - x, across];
                let (mut gap, mut swept_gap) = (row_gap, swept_row_gap);
                for axis in [along_row, axis(facing), axis(left_of(facing))] {
                    let (own, swept) = axis.gaps(apart);
                    (gap, swept_gap) = (gap.max(own), swept_gap.max(swept));
                }
                let distance = dot(apart, apart).sqrt();
                let seen_gap = select_unpredictable(distance > watched, SAFE_GAP, gap.max(0.0));
                self.least_gap = self.least_gap.min(seen_gap);
                // The original tests no car beyond this reach, so corners can overlap unnoticed.
                self.crashed |= (distance <= reach) & (gap <= 0.0);
                self.contact_predicted |= (distance <= reach) & (swept_gap <= 0.0);
            }
        }
    }
}

impl Simulation for Car {
    #[inline(always)]
    fn observe(&self, out: &mut [f64]) {
        let achieved = signals(self.state, self.facing);
        out.copy_from_slice([achieved, self.desired, achieved].as_flattened());
    }

    #[inline(always)]
    fn step(&mut self, action: &[f32]) -> Step {
        let control = |i: usize| f64::from(action[i]).clamp(-1.0, 1.0);
        let mut acceleration = 5.0 * control(0);
        // The slip angle is β = atan(tan δ / 2).
        let slip_tan = 0.5 * libm::tan(FRAC_PI_4 * control(1));
        let slip_cos = (1.0 + slip_tan * slip_tan).sqrt().recip();
        let turn = slip_tan * slip_cos / (0.5 * LENGTH);
        // Parked cars do not move it. Meeting them afterwards lets the ticks' sines overlap.
        let mut ticks = [(self.state, self.facing); TICKS];
        for tick in &mut ticks {
            let [x, y, heading, speed] = self.state;
            if speed > TOP_SPEED {
                acceleration = acceleration.min(TOP_SPEED - speed);
            } else if speed < -TOP_SPEED {
                acceleration = acceleration.max(TOP_SPEED - speed);
            }
            let [ahead_x, ahead_y] = self.facing;
            let [cos, sin] = [ahead_x - ahead_y * slip_tan, ahead_y + ahead_x * slip_tan]
                .map(|part| part * slip_cos);
            self.state = [
                x + speed * cos * TICK,
                y + speed * sin * TICK,
                heading + speed * turn * TICK,
                speed + acceleration * TICK,
            ];
            self.facing = direction(self.state[2]);
            *tick = (self.state, self.facing);
        }
        for (state, facing) in ticks {
            self.crashed |= self.contact_predicted;
            self.meet_parked_cars(state, facing);
        }
        let achieved = signals(self.state, self.facing);
        let terms = (0..6).map(|i| GOAL_WEIGHTS[i] * (achieved[i] - self.desired[i]).abs());
        let distance = terms.sum::<f64>().sqrt();
        self.parked = distance < PARKED_WITHIN;
        let penalty = if self.crashed { CRASH_PENALTY } else { 0.0 };
        Step { reward: -distance - penalty, terminated: self.crashed || self.parked }
    }

    fn state(&self) -> &[f64] {
        &self.state
    }

    fn ending(&self, time_left: f64) -> Ending {
        match (self.crashed, self.parked) {
            (true, _) => Ending { outcome: "crash", failed: true, margin: 0.0 },
            (false, false) => Ending { outcome: "timeout", failed: true, margin: 0.0 },
            (false, true) => Ending {
                outcome: "success",
                failed: false,
                margin: time_left.min(self.least_gap / SAFE_GAP),
            },
        }
    }

    fn kind(&self, outcome: &str, _steps: u32) -> String {
        let cell = |i: usize| (self.state[i] / CELL).floor() as i64;
        format!("{outcome} in cell ({}, {}), goal {}", cell(0), cell(1), self.lot.goal.0)
    }
}

fn direction(angle: f64) -> Point {
    let (sin, cos) = libm::sincos(angle);
    [cos, sin]
}

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

fn signals([x, y, _, speed]: [f64; 4], [cos, sin]: Point) -> [f64; 6] {
    [x / 100.0, y / 100.0, speed * cos / 5.0, speed * sin / 5.0, cos, sin]
}

fn left_of([x, y]: Point) -> Point {
    [-y, x]
}

/// A direction that may separate the moving car from a parked one. Two cars overlap where none of
/// the four directions of their sides has a positive gap.
#[derive(Clone, Copy)]
struct Axis {
    along: Point,
    /// How far apart along it their centres are when they touch.
    touching: f64,
    /// How far along it the moving car is about to travel.
    shift: f64,
}

impl Axis {
    fn new(along: Point, forward: Point, travel: f64) -> Self {
        let own = LENGTH * dot(along, forward).abs() + WIDTH * dot(along, left_of(forward)).abs();
        let other = WIDTH * along[0].abs() + LENGTH * along[1].abs();
        Self { along, touching: 0.5 * (own + other), shift: travel * dot(along, forward) }
    }

    /// To a car parked `apart` from this one: now, and with this car stretched by its travel.
    fn gaps(&self, apart: Point) -> (f64, f64) {
        let offset = dot(self.along, apart);
        let swept = (offset - self.shift.max(0.0)).max(self.shift.min(0.0) - offset);
        (offset.abs() - self.touching, swept - self.touching)
    }
}
