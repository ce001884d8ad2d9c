//! `vecnormalize.pkl`: the observation statistics from training. They are never updated here.

use crate::input::{Coding, Input};
use crate::pickle::{Item, Pickle};
use falter_core::{Error, Result, refuse, text};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Whether a file holds a `VecNormalize`. Its class is named first, so a large file of another
/// kind, such as a replay buffer, is not read through.
pub fn is_saved_in(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(256).read_to_end(&mut start));
    read.is_ok() && String::from_utf8_lossy(&start).contains("VecNormalize")
}

pub fn apply(path: &Path, inputs: &mut [Input]) -> Result<()> {
    let bytes = text::read_bytes(path)?;
    Pickle::parse(&bytes)
        .and_then(|pickle| normalise(pickle.root(), inputs))
        .map_err(|cause| cause.at(path.display()))
}

fn normalise(wrapper: Item, inputs: &mut [Input]) -> Result<()> {
    let wrong = || Error::input("this is not a saved VecNormalize");
    let number = |name| wrapper.attribute(name).and_then(Item::number).ok_or_else(wrong);
    if number("norm_obs")? == 0.0 {
        return Ok(());
    }
    let (epsilon, clip) = (number("epsilon")?, number("clip_obs")?);
    let statistics = wrapper.attribute("obs_rms").filter(|_| clip >= 0.0).ok_or_else(wrong)?;
    let chosen =
        wrapper.attribute("norm_obs_keys").filter(|keys| !keys.is_none()).and_then(Item::items);
    let keyed = statistics.attribute("mean").is_none();
    if keyed != inputs.iter().any(|input| input.entry.key.is_some()) {
        refuse!("only one of the agent and these statistics is for dict observations");
    }
    for input in inputs {
        let moments = match input.entry.key.as_deref() {
            Some(key)
                if chosen
                    .as_ref()
                    .is_some_and(|keys| keys.iter().all(|k| k.text() != Some(key))) =>
            {
                continue;
            }
            Some(key) => statistics
                .entry(key)
                .ok_or_else(|| Error::input(format!("it has no statistics for `{key}`")))?,
            None => statistics,
        };
        let values = |name| {
            moments.attribute(name).and_then(Item::array).map(|a| a.values).ok_or_else(wrong)
        };
        let (mean, variance) = (values("mean")?, values("var")?);
        if mean.len() != input.entry.size
            || variance.len() != mean.len()
            || !matches!(input.coding, Coding::Plain)
        {
            refuse!(
                "it has statistics for {} real numbers, but the agent observes {}",
                mean.len(),
                input.entry.size
            );
        }
        let spread: Vec<f64> =
            variance.iter().map(|variance| (variance + epsilon).sqrt()).collect();
        if !mean.iter().chain(&spread).all(|value| value.is_finite()) {
            refuse!("its statistics hold NaN or infinity");
        }
        input.coding = Coding::Normalised { mean, spread, clip };
    }
    Ok(())
}
