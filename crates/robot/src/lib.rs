//! Robots in MuJoCo, less the simulator itself, which Python holds.
//!
//! A [`RobotTable`] is what the user declared, or a [`deploy`] config did. With the facts of a
//! [`Scene`] it resolves into a [`Wiring`], from which a [`Controller`] turns the simulator's
//! state into observations and the policy's actions into targets.

mod controller;
pub mod deploy;
pub mod diagnose;
mod files;
mod gait;
mod geometry;
mod observer;
mod scene;
mod table;
mod term;
mod wiring;

pub use controller::Controller;
pub use files::scene_digest;
pub use gait::{Gait, Walked};
pub use scene::{Scene, State};
pub use table::RobotTable;
pub use wiring::Wiring;

/// What an environment's name starts with when it is a scene.
pub const PREFIX: &str = "mujoco:";

/// The fields of the command, each with its nominal value in m/s or rad/s.
pub const COMMANDS: [(&str, f64); 3] =
    [("command_x", 0.5), ("command_y", 0.0), ("command_yaw", 0.0)];
