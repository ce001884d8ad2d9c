//! unitree_rl_lab's `deploy.yaml`, which it exports from an Isaac Lab task.

use super::{Deploy, compact, named_term, optional, required};
use crate::table::{JointName, Numbers, RobotTable};
use crate::term::{HistoryOrder, Term};
use crate::wiring::ranks;
use falter_core::{Result, refuse};
use serde_json::{Map, Value};

pub fn read(config: &Value) -> Result<Deploy> {
    let motors: Vec<usize> = required(config, "joint_ids_map")?;
    let default_pose: Vec<f64> = required(config, "default_joint_pos")?;
    let actions: Map<String, Value> = required(config, "actions")?;
    let action = match actions.iter().next() {
        Some((name, action)) if actions.len() == 1 && !name.contains("Velocity") => action,
        _ => refuse!("`actions` must be one action on joint positions"),
    };
    let action_joints = joint_ids(action)?;
    let offset: Option<Numbers> = optional(action, "offset")?;
    let default_pose = Numbers::Each(default_pose);
    let table = RobotTable {
        control_period: Some(required(config, "step_dt")?),
        start_in_default_pose: Some(true),
        joints: Some(motors.iter().copied().map(JointName::Place).collect()),
        action_scale: optional(action, "scale")?.map(compact),
        action_offset: offset.filter(|offset| action_joints.is_some() || *offset != default_pose),
        target_clip: optional(action, "clip")?,
        action_joints,
        default_pose: Some(default_pose),
        kp: Some(gains(config, "stiffness", &motors)?),
        kd: Some(gains(config, "damping", &motors)?),
        ..RobotTable::default()
    };
    let mut deploy = Deploy::new(table, observation(config));
    let ranges = &config["commands"]["base_velocity"]["ranges"];
    for (range, key) in
        deploy.command_ranges.iter_mut().zip(["lin_vel_x", "lin_vel_y", "ang_vel_z"])
    {
        *range = optional(ranges, key)?;
    }
    Ok(deploy)
}

/// Gains are in the motors' order, unlike the file's other lists. They are returned in the policy's.
fn gains(config: &Value, key: &str, motors: &[usize]) -> Result<Numbers> {
    let by_motor: Vec<f64> = required(config, key)?;
    // Where the motors' numbers have gaps, the list may leave those out.
    let places = if by_motor.len() == motors.len() { ranks(motors) } else { motors.to_vec() };
    match places.iter().map(|&place| by_motor.get(place).copied()).collect() {
        Some(gains) => Ok(Numbers::compact(gains)),
        None => refuse!("`{key}` has {} numbers, too few for `joint_ids_map`", by_motor.len()),
    }
}

/// The joints that a term or the action is limited to. A slice, which stands for all, reads as null.
fn joint_ids(table: &Value) -> Result<Option<Vec<JointName>>> {
    if table["joint_ids"].is_array() { optional(table, "joint_ids") } else { Ok(None) }
}

fn observation(config: &Value) -> Result<Vec<Term>> {
    let mut group = &config["observations"];
    // Newer files put the terms one level down, under the name of the policy's input.
    while let Some(entries) = group.as_object().filter(|entries| entries.len() == 1)
        && let Some(inner) = entries.values().find(|inner| inner.get("scale").is_none())
    {
        group = inner;
    }
    let Some(entries) = group.as_object() else { refuse!("`observations` is missing") };
    let is_set = |flag: &str| group[flag] == true;
    let mut terms = Vec::new();
    for (name, stated) in entries.iter().filter(|(_, stated)| stated.is_object()) {
        let mut term = term(name, stated)?;
        if is_set("use_gym_history") && term.history() > 1 {
            term.options.history_by = Some(HistoryOrder::Time);
        }
        if is_set("scale_first") && term.options.clip.is_some() {
            term.options.scale_first = Some(true);
        }
        terms.push(term);
    }
    Ok(terms)
}

fn term(name: &str, stated: &Value) -> Result<Term> {
    let mut term = match name {
        "gait_phase" => Term::clock(required(&stated["params"], "period")?),
        _ => named_term(name)?,
    };
    term.options.joints = joint_ids(&stated["params"]["asset_cfg"])?;
    term.options.clip = optional(stated, "clip")?;
    term.options.history = optional(stated, "history_length")?.filter(|&history| history > 1);
    Ok(term.scaled(optional(stated, "scale")?.map_or(Numbers::Same(1.0), compact)))
}
