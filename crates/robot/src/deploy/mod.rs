//! Deploy configs. Each is only a way to fill in `[robot]`, and is read as data.

mod mjlab;
mod rl_gym;
mod rl_lab;
mod yaml;

use crate::table::{Numbers, RobotTable};
use crate::term::{Kind, Term};
use falter_core::{Error, Result, refuse, text};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::path::Path;

pub use mjlab::from_metadata;

#[derive(Clone, Debug, Default)]
pub struct Deploy {
    table: RobotTable,
    /// Why its observation cannot be built, which matters only if the user gives none.
    unknown_observation: Option<String>,
    /// The least and greatest value of each of [`crate::COMMANDS`] that it allows.
    pub command_ranges: [Option<[f64; 2]>; 3],
}

impl Deploy {
    /// The table that it stands for. The user's own goes over that.
    pub fn table(&self, user_gives_observation: bool) -> Result<&RobotTable> {
        if let (false, Some(reason)) = (user_gives_observation, &self.unknown_observation) {
            refuse!("{reason}. List the terms as `observation` under [robot]");
        }
        Ok(&self.table)
    }

    fn new(table: RobotTable, observation: Result<Vec<Term>>) -> Self {
        let unknown_observation = observation.as_ref().err().map(Error::to_string);
        let table = RobotTable { observation: observation.ok(), ..table };
        Self { table, unknown_observation, command_ranges: [None; 3] }
    }
}

/// Reads the YAML of unitree_rl_gym or of unitree_rl_lab.
pub fn read(path: &Path) -> Result<Deploy> {
    parse(&text::read(path)?).map_err(|cause| cause.at(path.display()))
}

pub fn parse(source: &str) -> Result<Deploy> {
    let config = yaml::parse(source)?;
    let has_any = |keys: &[&str]| keys.iter().any(|key| config.get(key).is_some());
    if has_any(&["joint_ids_map", "step_dt"]) {
        rl_lab::read(&config)
    } else if has_any(&["kps", "default_angles"]) {
        rl_gym::read(&config)
    } else {
        refuse!(
            "this is neither unitree_rl_gym's config, which has `kps`, nor unitree_rl_lab's \
             deploy.yaml, which has `joint_ids_map`. Describe the robot under [robot] instead"
        )
    }
}

fn optional<T: DeserializeOwned>(table: &Value, key: &str) -> Result<Option<T>> {
    let value = table.get(key).cloned().unwrap_or_default();
    serde_json::from_value(value).map_err(|cause| Error::input(cause).at(format!("`{key}`")))
}

fn required<T: DeserializeOwned>(table: &Value, key: &str) -> Result<T> {
    optional(table, key)?.ok_or_else(|| Error::input(format!("`{key}` is missing")))
}

/// A list of equal numbers is written as one, so that `falter init` stays readable.
fn compact(numbers: Numbers) -> Numbers {
    match numbers {
        Numbers::Each(values) => Numbers::compact(values),
        same => same,
    }
}

/// The term that Isaac Lab, and mjlab after it, know by this name.
fn named_term(name: &str) -> Result<Term> {
    Ok(Term::plain(match name {
        "base_lin_vel" => Kind::BaseLinearVelocity,
        "base_ang_vel" => Kind::BaseAngularVelocity,
        "projected_gravity" => Kind::Gravity,
        "velocity_commands" | "keyboard_velocity_commands" | "command" | "commands" => {
            Kind::Command
        }
        "joint_pos" | "joint_pos_rel" => Kind::JointPositions,
        "joint_vel" | "joint_vel_rel" => Kind::JointVelocities,
        "actions" | "last_action" => Kind::LastAction,
        _ => refuse!("the deploy config observes `{name}`, which falter has no term for"),
    }))
}
