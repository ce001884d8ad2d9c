//! `diagnose`: says why a robot does not walk, and what to change.

use crate::command::Command;
use crate::engine::StoredSpec;
use crate::findings::Answer;
use crate::session::Context;
use crate::spec::{
    AgentSettings, DeployConfig, EnvSettings, Parts, Setting, parts, shared_settings, without,
};
use falter_core::{Result, refuse, text};
use falter_robot::diagnose::{Diagnosis, diagnose};
use falter_robot::{COMMANDS, PREFIX, Walked};
use serde_json::json;
use std::fmt::Write;

/// The other settings of an environment and an agent do not bear on a robot's wiring.
const SETTINGS: [&str; 8] =
    ["env", "robot", "deploy", "space", "agent", "vecnormalize", "action_output", "activation"];

pub struct Diagnose;

parts! {
    pub struct Options {
        env: EnvSettings,
        agent: AgentSettings,
        _deploy: DeployConfig,
    }
}

impl Command for Diagnose {
    const NAME: &str = "diagnose";
    const ABOUT: &str = "Find the mistake of wiring that makes a robot fall";
    /// It reads the file of a hunt, most of whose settings it has no use for.
    const HANDS_ON_SETTINGS: bool = true;
    type Options = Options;

    fn settings() -> Vec<Setting> {
        let mut settings = Options::settings();
        settings.retain(|setting| SETTINGS.contains(&setting.key.as_str()));
        settings
    }

    fn hidden() -> Vec<Setting> {
        without(shared_settings(), &Self::settings())
    }

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let Options { env, agent, .. } = options;
        let is_idle =
            |key: &str| context.spec().given.contains_key(key) && !context.spec().taken.has(key);
        context.warn_unused(is_idle, "for `diagnose`");
        let Some((scene, table)) = env.robot()? else {
            refuse!("`diagnose` is for a robot; name its scene with --env {PREFIX}scene.xml");
        };
        agent.name()?;
        context.host.add_module_folder(context.module_folder.as_deref());
        let mut robot = context.host.open_robot(scene, &table, Some(&agent))?;
        let command = nominal_command(&env)?;
        let diagnosis =
            diagnose(&table, &robot.scene, &robot.policy, command, robot.bench.as_mut())?;
        let answer = Answer::new(json!(diagnosis), account(&diagnosis), "");
        Ok(Answer { holds: diagnosis.walks, ..answer })
    }
}

fn nominal_command(env: &EnvSettings) -> Result<[f64; 3]> {
    let space = env.own_space()?;
    let nominal = space.to_json(&space.nominal());
    // A curve starts at its first point.
    let stated = |name: &str| nominal[name].as_f64().or(nominal[name][0].as_f64());
    Ok(COMMANDS.map(|(name, usual)| stated(name).unwrap_or(usual)))
}

fn account(diagnosis: &Diagnosis) -> String {
    let mut text = match &diagnosis.as_declared {
        None => "It cannot run as declared.\n".into(),
        Some(walked) if diagnosis.walks => format!("It walks as declared: {}.\n", distance(walked)),
        Some(Walked { fall: Some(fall), seconds, .. }) => {
            format!("It does not walk as declared. After {seconds:.1} s: {fall}.\n")
        }
        Some(walked) => format!("It stays up as declared, but covers only {}.\n", distance(walked)),
    };
    for concern in &diagnosis.checks {
        let _ = writeln!(text, "- {}", concern.message);
    }
    let tried = text::counted(diagnosis.changes_tried as u64, "change");
    match &diagnosis.fixes[..] {
        [] if diagnosis.walks => {}
        [] => {
            let _ = write!(
                text,
                "\nNone of {tried} makes it walk. Check the export with `falter inspect A --against B`, \
                 and compare the default pose, the gains and the terms with those of training."
            );
        }
        [best, others @ ..] => {
            let _ = write!(
                text,
                "\nOf {tried}, the best is to {}. It then walks {}.\nPut this in your falter.toml:\n\n[robot]\n{}",
                best.change,
                distance(&best.walked),
                best.lines
            );
            if !others.is_empty() {
                text.push_str("\nIt walks nearly as well with each of these, so check which matches training:\n");
            }
            for other in others {
                let _ = writeln!(text, "- {} (`{}`)", other.change, other.key);
            }
        }
    }
    text.trim_end().into()
}

fn distance(walked: &Walked) -> String {
    let Walked { distance, commanded_distance, seconds, .. } = walked;
    format!("{distance:.1} m of the {commanded_distance:.1} m commanded in {seconds:.0} s")
}
