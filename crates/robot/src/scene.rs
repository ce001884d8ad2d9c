//! What Python reads out of a compiled MuJoCo model, and out of its state at each step.

use crate::geometry::{self, Frame, Vector};
use serde::Deserialize;
use std::collections::HashMap;

#[derive(Clone, Debug, Deserialize)]
pub struct Scene {
    pub timestep: f64,
    pub base: Base,
    /// The joints that actuators drive, in the actuators' order.
    pub joints: Vec<Joint>,
    /// The positions that the model starts from without a keyframe.
    pub qpos0: Vec<f64>,
    pub keyframes: Vec<Keyframe>,
    pub sensors: Vec<Sensor>,
    pub sites: Vec<Site>,
    /// The points from which the robot is drawn.
    pub skeleton: Vec<Point>,
    /// How many numbers each of the user's Python terms gives, by name.
    pub function_sizes: HashMap<String, usize>,
}

/// The body with the free joint, and where that joint starts in `qvel`.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Base {
    pub body: usize,
    pub dof: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Joint {
    pub name: String,
    pub actuator: String,
    /// Its places in `qpos`, `qvel` and `ctrl`.
    pub qpos: usize,
    pub dof: usize,
    pub control: usize,
    /// The nearest driven joint between it and the base, as a place in [`Scene::joints`].
    pub parent: Option<usize>,
    /// Whether its actuator takes a position, and not a torque.
    pub is_servo: bool,
    pub armature: f64,
    pub range: Option<[f64; 2]>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Keyframe {
    pub name: String,
    pub qpos: Vec<f64>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Sensor {
    pub name: String,
    /// As MuJoCo names it, such as `gyro`.
    pub kind: String,
    pub address: usize,
    pub size: usize,
    /// Whether it is on the trunk, and not on a limb.
    pub is_central: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Site {
    pub name: String,
    pub is_central: bool,
}

/// A point that is fixed in a body's frame.
#[derive(Clone, Debug, Deserialize)]
pub struct Point {
    pub body: usize,
    pub offset: Vector,
}

/// The arrays of `MjData` and `MjOption` that have these names.
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub time: f64,
    pub qpos: &'a [f64],
    pub qvel: &'a [f64],
    pub sensordata: &'a [f64],
    pub xpos: &'a [f64],
    pub xmat: &'a [f64],
    pub site_xmat: &'a [f64],
    pub gravity: &'a [f64],
}

impl State<'_> {
    /// The unit vector along gravity, in the world's frame. It tilts on a slope.
    pub(crate) fn down(&self) -> Vector {
        let gravity = geometry::three(self.gravity);
        let strength = geometry::dot(gravity, gravity).sqrt();
        if strength > 0.0 { gravity.map(|part| part / strength) } else { [0.0, 0.0, -1.0] }
    }

    pub(crate) fn frame(&self, base: Base) -> Frame<'_> {
        Frame::at(self.xmat, base.body)
    }

    /// A free joint has its linear velocity in the world's frame.
    pub(crate) fn world_velocity(&self, base: Base) -> Vector {
        geometry::three(&self.qvel[base.dof..])
    }

    /// It has its angular velocity in its own.
    pub(crate) fn local_spin(&self, base: Base) -> Vector {
        geometry::three(&self.qvel[base.dof + 3..])
    }
}
