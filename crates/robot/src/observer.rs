//! Builds the policy's observation from the simulator's state.

use crate::geometry::{Frame, Vector, turned};
use crate::scene::{Base, Joint, Scene, State};
use crate::table::Bounds;
use crate::term::{FrameName, HistoryOrder, Kind, Term, Wave};
use crate::wiring::{find_named, is_same_name, select};
use falter_core::{Result, refuse};
use serde::Serialize;
use std::f64::consts::TAU;

/// What an observation holds, and where.
#[derive(Clone, Debug, Serialize)]
pub struct Layout {
    pub size: usize,
    pub terms: Vec<Placed>,
    #[serde(skip)]
    base: Base,
}

/// A term with its names looked up, and its place in the observation.
#[derive(Clone, Debug, Serialize)]
pub struct Placed {
    pub source: Source,
    /// Where its value of each age starts, from the newest to the oldest.
    pub starts: Vec<usize>,
    /// One for each entry.
    pub scales: Vec<f64>,
    #[serde(skip)]
    clip: Option<Bounds>,
    #[serde(skip)]
    scale_first: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Source {
    LinearVelocity {
        in_world: bool,
    },
    AngularVelocity {
        in_world: bool,
        site: Option<usize>,
    },
    Gravity {
        site: Option<usize>,
    },
    Command,
    /// Each joint's place in `qpos`, and the angle that reads as 0.
    JointPositions {
        zeros: Vec<(usize, f64)>,
    },
    JointVelocities {
        dofs: Vec<usize>,
    },
    LastAction,
    Clock {
        period: f64,
        start: f64,
        parts: Vec<Wave>,
    },
    Sensor {
        place: usize,
        address: usize,
    },
    Function {
        name: String,
    },
}

/// What an observation reads besides the simulator.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub command: Vector,
    pub last_action: &'a [f64],
    /// What the user's Python terms gave, one after another.
    pub function_values: &'a [f64],
    /// The error in every joint's angle, in rad.
    pub encoder_offset: f64,
    /// How far the IMU is pitched forward on its mount, in rad.
    pub imu_tilt: f64,
}

impl Layout {
    pub fn new(
        terms: &[Term],
        scene: &Scene,
        joints: &[&Joint],
        default_pose: &[f64],
        action_size: usize,
    ) -> Result<Self> {
        let mut placed = Vec::new();
        for term in terms {
            let at_term = |cause: falter_core::Error| cause.at(term.kind.name());
            let source = source(term, scene, joints, default_pose).map_err(at_term)?;
            let width = source.width(scene, action_size);
            let scales = term.scale().spread(width, "entries");
            placed.push(Placed {
                source,
                starts: Vec::new(),
                scales: scales.map_err(|cause| at_term(cause.at("`scale`")))?,
                clip: term.options.clip,
                scale_first: term.options.scale_first == Some(true),
            });
        }
        let size = place(terms, &mut placed);
        Ok(Self { size, terms: placed, base: scene.base })
    }

    /// How many numbers the user's Python terms give in all.
    pub fn function_width(&self) -> usize {
        let functions =
            self.terms.iter().filter(|term| matches!(term.source, Source::Function { .. }));
        functions.map(|term| term.scales.len()).sum()
    }

    /// Ages the history in `observation`, and writes the present into it.
    pub fn observe(&self, state: &State, inputs: Inputs, is_first: bool, observation: &mut [f32]) {
        let mut function_values = inputs.function_values;
        let mut values = Vec::with_capacity(64);
        for term in &self.terms {
            let width = term.scales.len();
            values.clear();
            term.source.read(
                state,
                self.base,
                Inputs { function_values, ..inputs },
                width,
                &mut values,
            );
            if matches!(term.source, Source::Function { .. }) {
                function_values = &function_values[width..];
            }
            for pair in term.starts.windows(2).rev() {
                observation.copy_within(pair[0]..pair[0] + width, pair[1]);
            }
            let ages = if is_first { term.starts.len() } else { 1 };
            for &start in &term.starts[..ages] {
                for (entry, (&value, &scale)) in values.iter().zip(&term.scales).enumerate() {
                    observation[start + entry] = term.finish(value, scale) as f32;
                }
            }
        }
    }
}

impl Placed {
    fn finish(&self, value: f64, scale: f64) -> f64 {
        match self.clip {
            None => value * scale,
            Some(bounds) if self.scale_first => bounds.clamp(value * scale),
            Some(bounds) => bounds.clamp(value) * scale,
        }
    }
}

/// Gives each term its starts, and returns the observation's size.
fn place(terms: &[Term], placed: &mut [Placed]) -> usize {
    let by_time = |term: &Term| term.options.history_by == Some(HistoryOrder::Time);
    let are_interleaved =
        |one: &Term, next: &Term| by_time(one) && by_time(next) && one.history() == next.history();
    let mut size = 0;
    let mut first = 0;
    for group in terms.chunk_by(are_interleaved) {
        let members = &mut placed[first..first + group.len()];
        for _moment in 0..group[0].history() {
            for member in members.iter_mut() {
                member.starts.push(size);
                size += member.scales.len();
            }
        }
        for (term, member) in group.iter().zip(members) {
            if term.options.newest_first != Some(true) {
                member.starts.reverse();
            }
        }
        first += group.len();
    }
    size
}

fn source(term: &Term, scene: &Scene, joints: &[&Joint], default_pose: &[f64]) -> Result<Source> {
    let options = &term.options;
    let sensor = |place: usize| Source::Sensor { place, address: scene.sensors[place].address };
    if let Some(name) = &options.prefer_sensor
        && let Some(place) = scene.sensors.iter().position(|other| is_same_name(&other.name, name))
    {
        return Ok(sensor(place));
    }
    let site_names = || scene.sites.iter().map(|site| site.name.as_str());
    let site =
        options.site.as_ref().map(|name| find_named("site", name, site_names())).transpose()?;
    let in_world = options.frame == Some(FrameName::World);
    let selected = select(options.joints.as_deref(), joints)?.into_iter();
    Ok(match &term.kind {
        Kind::BaseLinearVelocity => Source::LinearVelocity { in_world },
        Kind::BaseAngularVelocity => Source::AngularVelocity { in_world, site },
        Kind::Gravity => Source::Gravity { site },
        Kind::Command => Source::Command,
        Kind::JointPositions => {
            let zero = |place: usize| {
                if options.absolute == Some(true) { 0.0 } else { default_pose[place] }
            };
            Source::JointPositions {
                zeros: selected.map(|place| (joints[place].qpos, zero(place))).collect(),
            }
        }
        Kind::JointVelocities => {
            Source::JointVelocities { dofs: selected.map(|place| joints[place].dof).collect() }
        }
        Kind::LastAction => Source::LastAction,
        Kind::Clock => {
            let Some(period) = options.period.filter(|&period| period > 0.0) else {
                refuse!("it needs a `period` in seconds, over 0");
            };
            Source::Clock { period, start: options.start.unwrap_or(0.0), parts: term.parts() }
        }
        Kind::Sensor => {
            let Some(name) = &options.name else { refuse!("it needs a `name`") };
            sensor(find_named(
                "sensor",
                name,
                scene.sensors.iter().map(|sensor| sensor.name.as_str()),
            )?)
        }
        Kind::Function(name) => Source::Function { name: name.clone() },
    })
}

impl Source {
    fn width(&self, scene: &Scene, action_size: usize) -> usize {
        match self {
            Self::LinearVelocity { .. }
            | Self::AngularVelocity { .. }
            | Self::Gravity { .. }
            | Self::Command => 3,
            Self::JointPositions { zeros } => zeros.len(),
            Self::JointVelocities { dofs } => dofs.len(),
            Self::LastAction => action_size,
            Self::Clock { parts, .. } => parts.len(),
            Self::Sensor { place, .. } => scene.sensors[*place].size,
            Self::Function { name } => scene.function_sizes.get(name).copied().unwrap_or(0),
        }
    }

    fn read(&self, state: &State, base: Base, inputs: Inputs, width: usize, out: &mut Vec<f64>) {
        let base_frame = state.frame(base);
        let frame =
            |site: &Option<usize>| site.map_or(base_frame, |site| Frame::at(state.site_xmat, site));
        match self {
            Self::LinearVelocity { in_world: true } => out.extend(state.world_velocity(base)),
            Self::LinearVelocity { .. } => {
                out.extend(base_frame.to_local(state.world_velocity(base)))
            }
            Self::AngularVelocity { in_world: false, site: None } => {
                out.extend(state.local_spin(base))
            }
            Self::AngularVelocity { in_world, site } => {
                let spin = base_frame.to_world(state.local_spin(base));
                out.extend(if *in_world { spin } else { frame(site).to_local(spin) });
            }
            Self::Gravity { site } => {
                let [x, y, z] = frame(site).to_local(state.down());
                let [x, z] = turned([x, z], inputs.imu_tilt);
                out.extend([x, y, z]);
            }
            Self::Command => out.extend(inputs.command),
            Self::JointPositions { zeros } => {
                let read =
                    |&(qpos, zero): &(usize, f64)| state.qpos[qpos] - zero + inputs.encoder_offset;
                out.extend(zeros.iter().map(read));
            }
            Self::JointVelocities { dofs } => out.extend(dofs.iter().map(|&dof| state.qvel[dof])),
            Self::LastAction => out.extend(inputs.last_action),
            Self::Clock { period, start, parts } => {
                let (sin, cos) = libm::sincos(TAU * (state.time - start) / period);
                out.extend(parts.iter().map(|part| match part {
                    Wave::Sin => sin,
                    Wave::Cos => cos,
                    Wave::MinusSin => -sin,
                    Wave::MinusCos => -cos,
                }));
            }
            Self::Sensor { address, .. } => {
                out.extend(&state.sensordata[*address..address + width])
            }
            Self::Function { .. } => out.extend(&inputs.function_values[..width]),
        }
    }
}
