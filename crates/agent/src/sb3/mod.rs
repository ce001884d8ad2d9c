//! Stable-Baselines3 and sb3-contrib zips.

mod actor;
mod settings;
mod spaces;
mod statistics;
pub mod vecnormalize;
mod zoo;

use crate::agent::Output;
use crate::archive::Archive;
use crate::binding::GOAL_KEYS;
use crate::input::{Coding, Input};
use crate::network::Network;
use crate::pickle::StateDict;
use crate::{Agent, Options, unsupported, wrappers};
use falter_core::{Entry, Result, refuse};
use settings::{Data, Family, Settings};
use std::path::Path;
use zoo::Zoo;

pub fn read(archive: &mut Archive, path: &Path, options: &Options) -> Result<Agent> {
    let Some(folder) = archive.folder_of("policy.pth") else {
        if archive.folder_of("parameter_list").is_some() {
            return Err(unsupported("an agent of the TensorFlow Stable Baselines"));
        }
        refuse!("this zip has no `policy.pth`, so it is not a Stable-Baselines3 agent");
    };
    let data = Data::parse(&archive.read(&format!("{folder}data"))?)?;
    let settings = Settings::read(&data)?;
    let mut inputs = data.unpickle("observation_space", spaces::inputs)?;
    let space = data.unpickle("action_space", spaces::actions)?;
    let weights = StateDict::read(&archive.read(&format!("{folder}policy.pth"))?, actor::may_act)
        .map_err(|cause| cause.at("policy.pth"))?;
    let (stages, head) = actor::build(weights, &settings, space, options.stochastic)?;
    let network = Network::chain(inputs.iter().map(Input::width).sum(), stages)?;
    head.check(network.outputs())?;

    if data.has("goal_selection_strategy") {
        inputs = as_goal_entries(inputs, &data);
    }
    let mut warnings = Vec::new();
    // Off-policy algorithms keep this entry with no `VecNormalize` too.
    let saw_vecnormalize =
        settings.family == Family::ActorCritic && data.has_value("_last_original_obs");
    let zoo = Zoo::beside(path, &mut warnings)?;
    let wrappers = zoo.wrappers(options, &mut warnings)?;
    let frames = zoo.frames()?;
    let statistics = statistics::find(path, &zoo, saw_vecnormalize, options, &mut warnings)?;
    if frames > 1 {
        unstack(&mut inputs, frames, &data)?;
    }
    if let Some(statistics) = &statistics {
        vecnormalize::apply(statistics, &mut inputs)?;
    }
    let version = archive.read(&format!("{folder}_stable_baselines3_version")).ok();
    let version =
        version.map_or("before 0.10".into(), |v| String::from_utf8_lossy(&v).trim().to_string());
    let actions = head.space.size();
    let agent =
        Agent::new(&format!("Stable-Baselines3 {version}"), inputs, network, Output::Stated(head));
    Ok(Agent {
        algorithm: settings.algorithm,
        entries: wrappers::unwrapped(&wrappers, agent.entries(), actions)?,
        wrappers,
        frames,
        statistics,
        warnings,
        ..agent
    })
}

/// HER in version 1.0 stores a flat space. The last observation it saw gives the entries' sizes.
fn as_goal_entries(inputs: Vec<Input>, data: &Data) -> Vec<Input> {
    let sizes = data.unpickle("_last_original_obs", |last| {
        let size = |key| last.entry(key)?.array()?.shape.last().copied();
        Ok(GOAL_KEYS.map(|key| size(key).unwrap_or(0)))
    });
    match (&inputs[..], sizes) {
        ([flat], Ok(sizes)) if flat.entry == Entry::plain(sizes[0] + sizes[1]) => {
            let input = |(key, size)| Input::new(Entry::keyed(key, size), Coding::Plain);
            GOAL_KEYS.into_iter().zip(sizes).map(input).collect()
        }
        _ => inputs,
    }
}

/// The stored space is that of the whole stack; the environment gives one frame of it.
fn unstack(inputs: &mut [Input], frames: usize, data: &Data) -> Result<()> {
    let axes =
        data.unpickle("observation_space", |space| Ok(spaces::shape(space).map(|s| s.len())))?;
    match inputs {
        [Input { entry, coding: Coding::Plain, .. }] if entry.key.is_none() && axes == Some(1) => {
            if entry.size % frames != 0 {
                refuse!(
                    "config.yml says `frame_stack: {frames}`, but the agent's {} inputs are not {frames} frames",
                    entry.size
                );
            }
            entry.size /= frames;
            Ok(())
        }
        _ => Err(unsupported("`frame_stack` on observations other than a vector")),
    }
}
