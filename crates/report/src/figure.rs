//! One episode as SVG paths: a simulator's drawing, or else its signals over time.

use crate::robot::Poses;
use falter_core::Trajectory;
use falter_sim::{Drawing, Point, Role, Shape};
use serde::Serialize;
use std::fmt::Write;

pub const WIDTH: f64 = 600.0;
const MAX_FRAMES: usize = 50;
const MAX_SIGNALS: usize = 8;
/// The height of one signal's strip, and the room left of it for a label.
const STRIP: f64 = 62.0;
pub const LABEL: f64 = 220.0;

#[derive(Default, Serialize)]
pub struct Figure {
    height: f64,
    /// Each path's class and data. Shapes of one class in a row share a path.
    paths: Vec<(String, String)>,
    /// Each label's y and text.
    labels: Vec<(f64, String)>,
    /// For playback: a step, a caption, and the data of each path of the class `end`, joined by `|`.
    frames: Vec<String>,
    /// A robot, which is drawn above the rest.
    poses: Option<Poses>,
}

/// Evenly spaced steps with their states, from the first to the last.
fn moments(trajectory: &Trajectory) -> impl Iterator<Item = (u32, &[f32])> {
    let (last, stride) = (
        trajectory.steps.len().saturating_sub(1),
        trajectory.steps.len().div_ceil(MAX_FRAMES).max(1),
    );
    let all = trajectory.steps.iter().copied().zip(trajectory.states()).enumerate();
    all.filter(move |(place, _)| place % stride == 0 || *place == last).map(|(_, moment)| moment)
}

impl Figure {
    fn trace(&mut self, class: String, points: impl Iterator<Item = Point>, closed: bool) {
        if self.paths.last().is_none_or(|(last, _)| *last != class) {
            self.paths.push((class, String::new()));
        }
        let Some((_, data)) = self.paths.last_mut() else { return };
        for (index, [x, y]) in
            points.filter(|point| point.iter().all(|value| value.is_finite())).enumerate()
        {
            let _ = write!(data, "{}{x:.0} {y:.0}", if index == 0 { 'M' } else { ' ' });
        }
        data.extend(closed.then_some('Z'));
    }

    /// About what it adds to a page.
    pub fn bytes(&self) -> usize {
        let paths: usize = self.paths.iter().map(|(_, data)| data.len() + 35).sum();
        paths
            + self.poses.as_ref().map_or(0, Poses::bytes)
            + 50 * self.labels.len()
            + self.frames.iter().map(|frame| frame.len() + 1).sum::<usize>()
    }

    /// A frame is the end of a drawing of one state alone.
    pub fn of_drawings(trajectory: &Trajectory, draw: impl Fn(&Trajectory) -> Drawing) -> Self {
        let drawing = draw(trajectory);
        let [mut low, mut high] = drawing.frame;
        for point in drawing.shapes.iter().flat_map(|shape| &shape.points) {
            low = [0, 1].map(|axis| low[axis].min(point[axis]));
            high = [0, 1].map(|axis| high[axis].max(point[axis]));
        }
        let (across, up) = (high[0] - low[0], high[1] - low[1]);
        let scale = 0.96 * WIDTH / across.max(up);
        let mut figure = Self { height: (up * scale + 0.04 * WIDTH).round(), ..Self::default() };
        let place = |[x, y]: &Point| {
            [
                (x - low[0] - 0.5 * across) * scale + 0.5 * WIDTH,
                (high[1] - y) * scale + 0.02 * WIDTH,
            ]
        };
        let add = |figure: &mut Self, shape: &Shape| {
            let class = format!("{:?} {}", shape.role, if shape.closed { "solid" } else { "line" });
            figure.trace(class.to_lowercase(), shape.points.iter().map(place), shape.closed);
        };
        drawing.shapes.iter().for_each(|shape| add(&mut figure, shape));
        for (step, state) in moments(trajectory) {
            let (moment, mut moving) =
                (draw(&Trajectory::new(vec![step], state.to_vec())), Self::default());
            moment
                .shapes
                .iter()
                .filter(|shape| shape.role == Role::End)
                .for_each(|shape| add(&mut moving, shape));
            let paths: Vec<_> = moving.paths.into_iter().map(|(_, data)| data).collect();
            figure.frames.push(format!("{step}||{}", paths.join("|")));
        }
        figure
    }

    pub(crate) fn with_poses(self, poses: Poses) -> Self {
        Self { poses: Some(poses), ..self }
    }

    pub fn of_signals(trajectory: &Trajectory) -> Self {
        Self::of_named_signals(trajectory, &[])
    }

    /// A signal with no name goes by its number.
    pub(crate) fn of_named_signals(trajectory: &Trajectory, names: &[String]) -> Self {
        let signals = trajectory.width().min(MAX_SIGNALS);
        let last = f64::from(trajectory.steps.last().map_or(1, |&step| step.max(1)));
        let mut figure = Self { height: STRIP * signals as f64, ..Self::default() };
        let across = |step: u32| LABEL + (WIDTH - LABEL - 8.0) * f64::from(step) / last;
        for signal in 0..signals {
            let values = || trajectory.states().map(|state| f64::from(state[signal]));
            let (low, high) =
                (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
            let middle = STRIP * (signal as f64 + 0.5);
            let place = |(value, &step): (f64, &u32)| {
                let height = if high > low { (value - low) / (high - low) - 0.5 } else { 0.0 };
                [across(step), middle - 0.75 * STRIP * height]
            };
            figure.trace("path line".into(), values().zip(&trajectory.steps).map(place), false);
            let range = format!("{} to {}", short(low), short(high));
            match names.get(signal) {
                Some(name) => {
                    figure.labels.extend([(middle - 5.0, name.clone()), (middle + 19.0, range)])
                }
                None => figure.labels.push((middle + 7.0, format!("[{signal}] {range}"))),
            }
        }
        let height = figure.height;
        let cursor = |step: u32| format!("M{:.0} 0V{height}", across(step));
        figure.paths.push(("end line".into(), cursor(last as u32)));
        for (step, state) in moments(trajectory) {
            let values: Vec<_> =
                state[..signals].iter().map(|&value| short(value.into())).collect();
            figure.frames.push(format!("{step}|{}|{}", values.join(", "), cursor(step)));
        }
        figure
    }
}

pub fn p_value(p: f64) -> String {
    if p < 0.001 { format!("{p:.1e}") } else { format!("{p:.3}") }
}

/// About three significant digits.
pub fn short(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        0.001..0.1 => format!("{value:.3}"),
        0.1..10.0 => format!("{value:.2}"),
        10.0..100.0 => format!("{value:.1}"),
        100.0..1e6 => format!("{value:.0}"),
        _ => format!("{value:.1e}"),
    }
}
