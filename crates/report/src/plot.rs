//! Plots of lines, dots and boxes, laid out as SVG paths.

use crate::figure::short;
use serde::Serialize;
use std::fmt::Write;

/// The plot's size inside its axes, in the units of the template's `viewBox`.
const WIDTH: f64 = 380.0;
const HEIGHT: f64 = 220.0;
const ROW: f64 = 26.0;
const LETTER: f64 = 7.2;
const COLOURS: usize = 8;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Line,
    /// A reference, such as the truth or chance.
    Guide,
    Dots,
}

#[derive(Clone)]
struct Series {
    name: String,
    mark: Mark,
    points: Vec<[f64; 2]>,
}

#[derive(Clone, Default)]
pub struct Plot {
    title: String,
    labels: [String; 2],
    series: Vec<Series>,
    /// The names of the rows of a box plot, from the top.
    rows: Vec<String>,
    is_logarithmic: bool,
}

#[derive(Serialize)]
pub(crate) struct Layout {
    title: String,
    labels: [String; 2],
    margin: f64,
    height: f64,
    ticks: [Vec<(f64, String)>; 2],
    /// Each path's colour, mark and data.
    paths: Vec<(usize, Mark, String)>,
    legend: Vec<(usize, Mark, String)>,
}

impl Plot {
    pub fn new(title: impl ToString, across: &str, up: &str) -> Self {
        Self { title: title.to_string(), labels: [across.into(), up.into()], ..Self::default() }
    }

    /// Series of one name share a colour and an entry in the legend. A NaN breaks a line.
    pub fn with(
        mut self,
        name: impl ToString,
        mark: Mark,
        points: impl IntoIterator<Item = [f64; 2]>,
    ) -> Self {
        self.series.push(Series {
            name: name.to_string(),
            mark,
            points: points.into_iter().collect(),
        });
        self
    }

    /// Makes the upright axis logarithmic. Values below `floor` are drawn at it.
    pub fn logarithmic(mut self, floor: f64) -> Self {
        for point in self.series.iter_mut().flat_map(|series| &mut series.points) {
            point[1] = point[1].max(floor).log10();
        }
        Self { is_logarithmic: true, ..self }
    }

    /// Names the rows from the top, if there are any. A point in row n has the height −n.
    pub fn with_rows(self, rows: Vec<String>) -> Self {
        Self { rows, ..self }
    }

    /// Adds a row to a box plot, from the least value, the three quartiles and the greatest.
    pub fn with_box(
        mut self,
        name: impl ToString,
        [least, low, median, high, most]: [f64; 5],
    ) -> Self {
        let middle = -(self.rows.len() as f64);
        let (top, bottom, gap) = (middle + 0.3, middle - 0.3, [f64::NAN; 2]);
        self.rows.push(name.to_string());
        let frame = [[low, top], [high, top], [high, bottom], [low, bottom], [low, top], gap];
        let whiskers = [[least, middle], [low, middle], gap, [high, middle], [most, middle], gap];
        self.with(
            "",
            Mark::Line,
            [&frame[..], &whiskers, &[[median, top], [median, bottom]]].concat(),
        )
    }

    fn axis(&self, axis: usize) -> ([f64; 2], Vec<(f64, String)>) {
        if axis == 1 && !self.rows.is_empty() {
            let rows =
                self.rows.iter().enumerate().map(|(row, name)| (-(row as f64), name.clone()));
            return ([0.5 - self.rows.len() as f64, 0.5], rows.collect());
        }
        let values = || {
            self.series
                .iter()
                .flat_map(|series| &series.points)
                .map(|point| point[axis])
                .filter(|value| value.is_finite())
        };
        let (low, high) =
            (values().reduce(f64::min).unwrap_or(0.0), values().reduce(f64::max).unwrap_or(1.0));
        let is_logarithmic = axis == 1 && self.is_logarithmic;
        let span = if high - low > 1e-9 * high.abs() { high - low } else { high.abs().max(1.0) };
        let power = 10f64.powf((span / 6.0).log10().floor());
        let step = [1.0, 2.0, 5.0, 10.0]
            .map(|digit| digit * power)
            .into_iter()
            .find(|step| span / step <= 6.0);
        let is_whole = is_logarithmic || values().all(|value| value.fract() == 0.0);
        let step = step.unwrap_or(span).max(f64::from(is_whole));
        let first = (low / step + 1e-9).floor();
        let count = ((high / step - 1e-9).ceil() - first).max(1.0);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let label = |value: f64| match value.abs() {
            _ if is_logarithmic => format!("1e{value:.0}"),
            1e6.. => short(value),
            _ => format!("{value:.decimals$}"),
        };
        let ticks = (0..=count as u32).map(|tick| (first + f64::from(tick)) * step + 0.0);
        ([first * step, (first + count) * step], ticks.map(|value| (value, label(value))).collect())
    }

    pub(crate) fn layout(&self) -> Layout {
        let height = if self.rows.is_empty() { HEIGHT } else { ROW * self.rows.len() as f64 };
        let axes = [self.axis(0), self.axis(1)];
        let place = |axis: usize, value: f64| {
            let [low, high] = axes[axis].0;
            let share = (value - low) / (high - low);
            (10.0 * if axis == 0 { WIDTH * share } else { height * (1.0 - share) }).round() / 10.0
        };
        let (mut legend, mut paths): (Vec<(usize, Mark, String)>, _) = (Vec::new(), Vec::new());
        for Series { name, mark, points } in &self.series {
            let coloured = legend.iter().filter(|entry| entry.1 != Mark::Guide).count();
            let known = legend.iter().find(|entry| entry.2 == *name).map(|entry| entry.0);
            let colour = known.unwrap_or(coloured % COLOURS);
            if known.is_none() && !name.is_empty() {
                legend.push((colour, *mark, name.clone()));
            }
            let (mut data, mut is_down) = (String::new(), false);
            for &[x, y] in points {
                let is_drawn = x.is_finite() && y.is_finite();
                if is_drawn {
                    let (pen, dot) = (
                        if is_down { 'L' } else { 'M' },
                        if *mark == Mark::Dots { "h0" } else { "" },
                    );
                    let _ = write!(data, "{pen}{} {}{dot}", place(0, x), place(1, y));
                }
                is_down = is_drawn && *mark != Mark::Dots;
            }
            paths.push((colour, *mark, data));
        }
        let ticks = [0, 1].map(|axis| {
            axes[axis]
                .1
                .iter()
                .map(|(value, label)| (place(axis, *value), label.clone()))
                .collect::<Vec<_>>()
        });
        let letters = ticks[1].iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
        let margin =
            (LETTER * letters as f64).round() + if self.labels[1].is_empty() { 12.0 } else { 32.0 };
        Layout {
            title: self.title.clone(),
            labels: self.labels.clone(),
            margin,
            height,
            ticks,
            paths,
            legend,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_end_on_round_numbers_and_points_lie_between_them() {
        let layout =
            Plot::new("", "", "").with("", Mark::Line, [[0.0, -0.3], [50.0, 0.6]]).layout();
        let labels: Vec<_> = layout.ticks[1].iter().map(|tick| tick.1.as_str()).collect();
        assert_eq!(labels, ["-0.4", "-0.2", "0.0", "0.2", "0.4", "0.6"]);
        assert_eq!(layout.paths[0].2, "M0 198L380 0");
    }

    #[test]
    fn one_point_or_none_still_has_axes() {
        for points in [vec![], vec![[3.0, 3.0]], vec![[f64::NAN, 0.0]]] {
            let layout = Plot::new("", "", "").with("", Mark::Dots, points).layout();
            assert!(layout.ticks.iter().all(|ticks| ticks.len() > 1 && ticks[0].0.is_finite()));
        }
    }
}
