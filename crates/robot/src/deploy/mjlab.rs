//! The metadata that mjlab puts in an ONNX file. A list is joined by commas, and an inner list by
//! semicolons. It states no timing, so the usual control period stands, which is also mjlab's.

use super::{Deploy, compact, named_term};
use crate::table::{Bounds, JointName, Numbers, RobotTable};
use crate::term::{Kind, Term};
use falter_core::{Error, Result, refuse};
use std::collections::BTreeMap;

/// `None` if this is not mjlab's metadata.
pub fn from_metadata(entries: &BTreeMap<String, String>) -> Result<Option<Deploy>> {
    let metadata = Metadata(entries);
    let Some(joints) = metadata.list("joint_names") else { return Ok(None) };
    if metadata.list("observation_names").is_none() {
        return Ok(None);
    }
    let table = RobotTable {
        start_in_default_pose: Some(true),
        joints: Some(joints.into_iter().map(|name| JointName::Named(name.into())).collect()),
        default_pose: metadata.numbers("default_joint_pos")?,
        action_scale: metadata.numbers("action_scale")?,
        kp: metadata.numbers("joint_stiffness")?,
        kd: metadata.numbers("joint_damping")?,
        ..RobotTable::default()
    };
    Ok(Some(Deploy::new(table, observation(&metadata))))
}

struct Metadata<'a>(&'a BTreeMap<String, String>);

impl Metadata<'_> {
    fn list(&self, key: &str) -> Option<Vec<&str>> {
        Some(self.0.get(key)?.split(',').map(str::trim).collect())
    }

    fn numbers(&self, key: &str) -> Result<Option<Numbers>> {
        let Some(words) = self.list(key) else { return Ok(None) };
        Ok(Some(compact(Numbers::Each(parse_all(key, words)?))))
    }

    /// One term's entry in a list that has an entry for each term.
    fn of_term(&self, key: &str, place: usize) -> Result<Option<Vec<f64>>> {
        let Some(words) = self.list(key) else { return Ok(None) };
        match words.get(place) {
            Some(entry) => parse_all(key, entry.split(';').collect()).map(Some),
            None => refuse!("the metadata's `{key}` is shorter than its `observation_names`"),
        }
    }
}

fn parse_all(key: &str, words: Vec<&str>) -> Result<Vec<f64>> {
    let parse = |word: &str| match word.trim().parse::<f64>() {
        Ok(number) if !number.is_nan() => Ok(number.clamp(f64::MIN, f64::MAX)),
        _ => {
            Err(Error::input(format!("the metadata's `{key}` has `{word}`, which is not a number")))
        }
    };
    words.into_iter().map(parse).collect()
}

fn observation(metadata: &Metadata) -> Result<Vec<Term>> {
    if metadata.list("command_names").is_some_and(|names| names.contains(&"motion")) {
        refuse!("the policy tracks a recorded motion, and falter's `command` is a velocity");
    }
    let mut terms = Vec::new();
    for (place, name) in metadata.list("observation_names").into_iter().flatten().enumerate() {
        let mut term = named_term(name)?;
        // mjlab reads the base's velocities from these sensors of its own models.
        term.options.prefer_sensor = match term.kind {
            Kind::BaseLinearVelocity => Some("imu_lin_vel".into()),
            Kind::BaseAngularVelocity => Some("imu_ang_vel".into()),
            _ => None,
        };
        if let Some(ends) = metadata.of_term("observation_terms_clip", place)? {
            let bounds = Bounds::try_from(Numbers::Each(ends))?;
            term.options.clip = Some(bounds).filter(|bounds| *bounds != Bounds(f64::MIN, f64::MAX));
        }
        for key in ["observation_terms_history_length", "observation_history_lengths"] {
            if let Some(history) = metadata.of_term(key, place)?.filter(|history| history[0] > 1.0)
            {
                term.options.history = Some(history[0] as usize);
            }
        }
        let scale = metadata.of_term("observation_terms_scale", place)?;
        terms.push(term.scaled(scale.map_or(Numbers::Same(1.0), Numbers::compact)));
    }
    Ok(terms)
}
