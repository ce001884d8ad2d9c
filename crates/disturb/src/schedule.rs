//! The value of a field at each step: nothing outside its window, and a constant or a curve inside.

use crate::setup::{Edge, Window};
use falter_core::space::{Curve, Field, Role};
use falter_core::{Result, Scenario, Space, refuse};
use serde::{Deserialize, Serialize};

/// Where in a scenario a field's course over time is found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Timing {
    slots: std::ops::Range<usize>,
    /// Empty for a field that is no disturbance, and so is never off.
    off: Vec<f64>,
    curve: Option<Curve>,
    is_integer: bool,
    start: Option<Steps>,
    stop: Option<Steps>,
    duration: Option<Steps>,
    max_steps: Option<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Steps {
    Fixed(u64),
    InSlot(usize),
}

/// A field's course over one episode.
pub(crate) struct Schedule {
    pub window: std::ops::Range<u64>,
    /// The value, where there is no curve.
    level: f64,
    /// The step and the value of each point of a curve.
    points: Vec<(f64, f64)>,
    is_integer: bool,
}

pub(crate) fn field_named<'a>(space: &'a Space, name: &str) -> Result<&'a Field> {
    match space.fields().iter().find(|field| field.name == name) {
        Some(field) => Ok(field),
        None => refuse!("the space lacks the field `{name}`"),
    }
}

impl Timing {
    pub fn new(
        field: &Field,
        window: &Window,
        space: &Space,
        max_steps: Option<u64>,
    ) -> Result<Self> {
        let locate = |edge: &Option<Edge>| match edge {
            None => Ok(None),
            Some(Edge::Steps(steps)) => Ok(Some(Steps::Fixed(*steps))),
            Some(Edge::Detail(name)) => {
                field_named(space, name).map(|detail| Some(Steps::InSlot(detail.slots.start)))
            }
        };
        Ok(Self {
            slots: field.slots.clone(),
            off: match &field.role {
                Role::Disturbance { off } => off.clone(),
                _ => Vec::new(),
            },
            curve: field.curve.clone(),
            is_integer: field.domain.ranges().iter().any(|range| range.integer),
            start: locate(&window.start)?,
            stop: locate(&window.stop)?,
            duration: locate(&window.duration)?,
            max_steps,
        })
    }

    pub fn is_curve(&self) -> bool {
        self.curve.is_some()
    }

    pub fn varies_in_time(&self) -> bool {
        self.curve.is_some()
            || self.start.is_some()
            || self.stop.is_some()
            || self.duration.is_some()
    }

    /// `None` where the scenario has it off throughout.
    pub fn schedule(&self, scenario: &Scenario) -> Option<Schedule> {
        let values = &scenario.0[self.slots.clone()];
        if values == self.off {
            return None;
        }
        let read = |steps: Option<Steps>| {
            steps.map(|steps| match steps {
                Steps::Fixed(steps) => steps,
                Steps::InSlot(slot) => scenario.0[slot] as u64,
            })
        };
        let start = read(self.start).unwrap_or(0);
        let stop =
            read(self.stop).or(read(self.duration).map(|duration| start.saturating_add(duration)));
        let steps: Vec<f64> = match &self.curve {
            None => Vec::new(),
            Some(Curve::AtSteps(steps)) => steps.iter().map(|&step| step as f64).collect(),
            Some(Curve::Even) => {
                let length = stop.or(self.max_steps).unwrap_or(start).saturating_sub(start) as f64;
                let gaps = (values.len() - 1) as f64;
                (0..values.len()).map(|point| start as f64 + length * point as f64 / gaps).collect()
            }
        };
        Some(Schedule {
            window: start..stop.unwrap_or(u64::MAX),
            level: values[0],
            points: steps.into_iter().zip(values.iter().copied()).collect(),
            is_integer: self.is_integer,
        })
    }
}

impl Schedule {
    /// The value once that many steps have been taken, or `None` outside the window.
    #[inline]
    pub fn at(&self, step: u64) -> Option<f64> {
        if !self.window.contains(&step) {
            return None;
        }
        Some(if self.points.is_empty() { self.level } else { self.on_curve(step as f64) })
    }

    /// Before its first point and after its last, a curve is level.
    fn on_curve(&self, step: f64) -> f64 {
        let passed = self.points.partition_point(|(at, _)| *at <= step);
        if passed == 0 || passed == self.points.len() {
            return self.points[passed.saturating_sub(1)].1;
        }
        let (from_step, from) = self.points[passed - 1];
        let (to_step, to) = self.points[passed];
        let value = from + (to - from) * (step - from_step) / (to_step - from_step);
        if self.is_integer { value.round() } else { value }
    }

    /// The greatest value that it takes.
    pub fn peak(&self) -> f64 {
        self.points.iter().map(|(_, value)| *value).fold(self.level, f64::max)
    }
}

/// Room for this many is made at once. A delay may be set far longer than any episode.
const USUAL_CAPACITY: usize = 16;

/// The last few observations or actions, for a delay.
pub(crate) struct History {
    values: Vec<f64>,
    capacity: usize,
    /// How many have been pushed.
    count: usize,
    /// The place that the next one takes.
    next: usize,
}

impl History {
    pub fn for_delays_up_to(longest: f64) -> Self {
        Self { values: Vec::new(), capacity: longest as usize + 1, count: 0, next: 0 }
    }

    pub fn push(&mut self, latest: &[f64]) {
        if self.count == 0 {
            self.values.reserve_exact(latest.len() * self.capacity.min(USUAL_CAPACITY));
        }
        if self.count < self.capacity {
            self.values.extend_from_slice(latest);
        } else {
            self.values[self.next * latest.len()..][..latest.len()].copy_from_slice(latest);
        }
        self.count += 1;
        self.next = if self.next + 1 == self.capacity { 0 } else { self.next + 1 };
    }

    /// What was pushed that many pushes before the latest, or `None` if nothing was.
    pub fn ago(&self, delay: usize) -> Option<&[f64]> {
        let place = self.count.checked_sub(delay + 1)? % self.capacity;
        let width = self.values.len() / self.count.min(self.capacity);
        Some(&self.values[place * width..][..width])
    }

    /// What was pushed that many pushes before the latest, or else the first.
    pub fn ago_or_first(&self, delay: usize) -> &[f64] {
        self.ago(delay.min(self.count.saturating_sub(1))).unwrap_or_default()
    }
}
