//! A robot's playback, drawn from the positions of its bodies, so that it needs no renderer.

use crate::figure::{Figure, short};
use falter_core::{Result, Trajectory};
use falter_disturb::{Plan, Setup};
use falter_store::Reader;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt::Write;

const WIDTH: f64 = 600.0;
const HEIGHT: f64 = 330.0;
/// The camera is ahead of the robot's right side by the first angle, and above it by the second.
const AZIMUTH: f64 = 0.5;
const ELEVATION: f64 = 0.3;
/// The share of the picture's height that a standing robot takes.
const FILL: f64 = 0.62;
/// How many of the floor's lines are drawn on each side of the robot.
const FLOOR_LINES: i32 = 4;

/// What a run says of its robot, as the `robot` entry of its environment.
#[derive(Clone, Deserialize)]
pub struct Robot {
    /// For each point of a trajectory, the one that it is joined to.
    parents: Vec<usize>,
    seconds_per_step: f64,
    #[serde(skip)]
    signal_names: Vec<String>,
}

/// The pictures of one episode.
#[derive(Serialize)]
pub struct Poses {
    seconds_per_step: f64,
    /// Each is a step and the data of three paths, joined by `|`: the floor, the shadow and the robot.
    frames: Vec<String>,
    /// The paths of the last frame, for a page with no script.
    last: Vec<String>,
}

impl Poses {
    pub fn bytes(&self) -> usize {
        self.frames.iter().map(String::len).sum()
    }
}

impl Robot {
    /// `None` unless the run is of a robot.
    pub fn of(run: &Reader, space: &falter_core::Space) -> Result<Option<Self>> {
        let environment: Value = run.fact("environment")?;
        let Ok(mut robot) = Self::deserialize(&environment["robot"]) else { return Ok(None) };
        let settings: Value = run.fact("settings")?;
        if let Ok(setup) = Setup::deserialize(&settings["resolved"]) {
            let table = |key: &str| settings[key].as_object().cloned().unwrap_or_else(Map::new);
            let plan = Plan::new(&setup, space, &table("signals"), &table("rules"))?;
            robot.signal_names = plan.signal_names().to_vec();
        }
        Ok(Some(robot))
    }

    /// The robot above its signals. `None` if the trajectory is not of this robot.
    pub fn playback(&self, trajectory: &Trajectory) -> Option<Figure> {
        let points = self.parents.len();
        if points == 0
            || trajectory.width() != 3 * points
            || self.parents.iter().any(|&parent| parent >= points)
        {
            return None;
        }
        let heights = trajectory.states().map(|state| state[2]).collect();
        let heights = Trajectory::new(trajectory.steps.clone(), heights);
        let figure = match &trajectory.signals {
            Some(signals) if signals.width() > 0 => {
                Figure::of_named_signals(signals, &self.signal_names)
            }
            _ => Figure::of_named_signals(&heights, &["height".into()]),
        };
        Some(figure.with_poses(self.poses(trajectory)))
    }

    fn poses(&self, trajectory: &Trajectory) -> Poses {
        let start = trajectory.states().next().map(points_of).unwrap_or_default();
        let reach = |point: &[f64; 3]| {
            point[2].max(1.3 * (point[0] - start[0][0]).hypot(point[1] - start[0][1]))
        };
        let size = start.iter().map(reach).fold(0.01, f64::max);
        let paths = |state: &[f32]| self.paths(&points_of(state), size);
        let frame = |(step, state)| format!("{step}|{}", paths(state).join("|"));
        Poses {
            seconds_per_step: self.seconds_per_step,
            frames: trajectory.steps.iter().zip(trajectory.states()).map(frame).collect(),
            last: trajectory.states().next_back().map(paths).unwrap_or_default(),
        }
    }

    /// The camera follows the base over the floor, whose lines show how it moves.
    fn paths(&self, points: &[[f64; 3]], size: f64) -> Vec<String> {
        let [base_x, base_y, _] = points[0];
        let scale = FILL * HEIGHT / size;
        let on_page = |[x, y, z]: [f64; 3]| {
            let across = (x - base_x) * AZIMUTH.cos() + (y - base_y) * AZIMUTH.sin();
            let away = (y - base_y) * AZIMUTH.cos() - (x - base_x) * AZIMUTH.sin();
            let up = z * ELEVATION.cos() + away * ELEVATION.sin();
            [0.5 * WIDTH + scale * across, 0.76 * HEIGHT - scale * up]
        };
        let path = |lines: &mut dyn Iterator<Item = [[f64; 3]; 2]>| {
            let mut data = String::new();
            let mut pen = None;
            for [from, to] in lines.map(|ends| ends.map(on_page)) {
                if pen != Some(from) {
                    let _ = write!(data, "M{:.0} {:.0}", from[0], from[1]);
                }
                let _ = write!(data, " {:.0} {:.0}", to[0], to[1]);
                pen = Some(to);
            }
            data
        };
        let bones =
            || self.parents.iter().zip(points).map(|(&parent, &point)| [points[parent], point]);
        let flattened = |ends: [[f64; 3]; 2]| ends.map(|[x, y, _]| [x, y, 0.0]);
        vec![
            path(&mut floor_lines([base_x, base_y], size)),
            path(&mut bones().map(flattened)),
            path(&mut bones()),
        ]
    }
}

/// A simulation that diverged may have left any numbers.
fn points_of(state: &[f32]) -> Vec<[f64; 3]> {
    let tame = |value: f32| if value.abs() < 1e4 { f64::from(value) } else { 0.0 };
    state.chunks_exact(3).map(|point| [point[0], point[1], point[2]].map(tame)).collect()
}

fn floor_lines(middle: [f64; 2], size: f64) -> impl Iterator<Item = [[f64; 3]; 2]> {
    let gap = 0.8 * size;
    let reach = gap * f64::from(FLOOR_LINES + 1);
    let [x, y] = middle.map(|place| (place / gap).round() * gap);
    (-FLOOR_LINES..=FLOOR_LINES).flat_map(move |line| {
        let offset = gap * f64::from(line);
        [
            [[x + offset, y - reach, 0.0], [x + offset, y + reach, 0.0]],
            [[x - reach, y + offset, 0.0], [x + reach, y + offset, 0.0]],
        ]
    })
}

/// What the disturbance `friction` multiplies, for a MuJoCo model that stands on a floor.
#[derive(Clone, Copy)]
pub struct FloorFriction(f64);

impl FloorFriction {
    /// `None` unless friction is among the run's disturbances.
    pub fn of(run: &Reader, space: &falter_core::Space) -> Result<Option<Self>> {
        let is_disturbed = |field: &falter_core::space::Field| {
            field.name == "friction" && field.role != falter_core::space::Role::Own
        };
        let settings: Value = run.fact("settings")?;
        let coefficient =
            settings["resolved"]["offer"]["disturbances"]["friction"]["coefficient"].as_f64();
        Ok(coefficient.filter(|_| space.fields().iter().any(is_disturbed)).map(Self))
    }

    /// The coefficient that results from a multiplier.
    pub fn times(self, multiplier: f64) -> String {
        short(self.0 * multiplier)
    }
}
