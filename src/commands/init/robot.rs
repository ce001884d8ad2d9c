//! The `[robot]` and `[space]` tables that `init` writes for a `mujoco:` environment.

use crate::session::Context;
use crate::spec::EnvSettings;
use falter_core::Result;
use falter_robot::{COMMANDS, Scene, Wiring};
use serde_json::Value;

const UNKNOWN_WIRING: &str = include_str!("robot.toml");

/// `None` for another kind of environment.
pub fn tables(env: &EnvSettings, context: &Context) -> Result<Option<String>> {
    let Some((path, table)) = env.robot()? else { return Ok(None) };
    let scene = context.host.open_robot(path, &table, None)?.scene;
    let robot = match table.observation {
        Some(_) => Wiring::new(&table, &scene)?.spell_out(&table, &scene).to_toml(),
        None => to_fill_in(&scene),
    };
    let commands: String =
        COMMANDS.iter().map(|(name, _)| command(name, env.space.get(*name))).collect();
    Ok(Some(format!(
        "# How the policy is wired to the scene. `falter diagnose` checks it.\n[robot]\n{robot}\n\
         # The command, in m/s and rad/s. Unless it varies here, it is 0.5 m/s straight ahead.\n\
         [space]\n{commands}"
    )))
}

fn command(name: &str, range: Option<&Value>) -> String {
    match range {
        Some(range) => format!("{name} = {{ low = {}, high = {} }}\n", range["low"], range["high"]),
        None => format!("# {name} = {{ low = -0.5, high = 0.5 }}\n"),
    }
}

/// A usual wiring, with the names that this scene has.
fn to_fill_in(scene: &Scene) -> String {
    let listed = |names: Vec<&String>| {
        Value::from_iter(names.into_iter().cloned()).to_string().replace(",\"", ", \"")
    };
    let sensors =
        scene.sensors.iter().filter(|sensor| sensor.is_central).map(|sensor| &sensor.name);
    let keyframe = match scene.keyframes.iter().find(|keyframe| !keyframe.name.is_empty()) {
        Some(keyframe) => format!("keyframe = {}", Value::from(keyframe.name.as_str())),
        None => "# default_pose = [0.0, -0.1]".into(),
    };
    UNKNOWN_WIRING
        .replacen("SENSORS", &listed(sensors.collect()), 1)
        .replacen("JOINTS", &listed(scene.joints.iter().map(|joint| &joint.name).collect()), 1)
        .replacen("# POSE", &keyframe, 1)
}
