//! The `[robot]` table.

use crate::term::Term;
use falter_core::{Error, Result, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How a policy is wired to a scene. Lists of numbers are in the order of `joints`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RobotTable {
    /// Seconds in a physics step. It is the scene's by default.
    pub timestep: Option<f64>,
    /// Seconds between actions. It is 0.02 by default.
    pub control_period: Option<f64>,
    /// Physics steps, with the default pose as target, before the first action. It is 0 by default.
    pub first_action_after: Option<u64>,
    /// The length of an episode. It is 10 by default.
    pub seconds: Option<f64>,
    /// The scene's keyframe to start from, which is also the default pose unless that is given.
    /// Without one, the robot starts in the model's reference pose.
    pub keyframe: Option<String>,
    /// If true, a robot with no keyframe starts standing on the floor in the default pose.
    pub start_in_default_pose: Option<bool>,
    /// The joints in the policy's order, each by its name, its actuator's name or its actuator's
    /// position from 0. By default they are in the actuators' order.
    pub joints: Option<Vec<JointName>>,
    /// Those of `joints` that the action drives, which is all by default. The others hold the
    /// default pose.
    pub action_joints: Option<Vec<JointName>>,
    /// Each joint's usual angle, in rad. It is the starting angle by default.
    pub default_pose: Option<Numbers>,
    /// A joint's target is `action_offset` + `action_scale` × action. It is 1 by default.
    pub action_scale: Option<Numbers>,
    /// A joint's target when the action is 0. It is the default pose by default.
    pub action_offset: Option<Numbers>,
    /// A bound on the action before it is scaled, as one number or `[low, high]`.
    pub action_clip: Option<Bounds>,
    /// A pair `[low, high]` for each joint's target.
    pub target_clip: Option<Vec<Bounds>>,
    /// The stiffness of a PD law that runs at each physics step, within the scene's torque limits.
    /// With no gains, the target is written to the actuator's `ctrl`.
    pub kp: Option<Numbers>,
    /// The damping gain of that PD law.
    pub kd: Option<Numbers>,
    /// Replaces the armature that the scene gives each joint.
    pub armature: Option<Numbers>,
    /// The terms that make up the observation, in order. It is required.
    pub observation: Option<Vec<Term>>,
}

impl RobotTable {
    pub fn parse(table: &Value) -> Result<Self> {
        text::from_table(table).map_err(|cause| cause.at("[robot]"))
    }

    /// The keys that are given.
    pub fn entries(&self) -> Map<String, Value> {
        given_entries(self)
    }

    /// The table as a user would write it, without its heading.
    pub fn to_toml(&self) -> String {
        self.entries().iter().map(|(key, value)| toml_entry(key, value)).collect()
    }
}

pub fn given_entries(table: &impl Serialize) -> Map<String, Value> {
    let Ok(Value::Object(mut entries)) = serde_json::to_value(table) else { return Map::new() };
    entries.retain(|_, value| !value.is_null());
    entries
}

/// One key with its value and a line break. A long list is spread over several lines.
pub fn toml_entry(key: &str, value: &Value) -> String {
    const WIDTH: usize = 100;
    let inline = |value: &Value| toml::Value::try_from(value).map(|value| value.to_string());
    let whole = format!("{key} = {}\n", inline(value).unwrap_or_default());
    let Some(items) = value.as_array().filter(|_| whole.len() > WIDTH) else { return whole };
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        let written = format!(" {},", inline(item).unwrap_or_default());
        match lines.last_mut() {
            Some(line) if !item.is_object() && line.len() + written.len() <= WIDTH => {
                line.push_str(&written)
            }
            _ => lines.push(format!(" {written}")),
        }
    }
    format!("{key} = [\n{}\n]\n", lines.join("\n"))
}

/// One number for every entry, or one for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, try_from = "Value")]
pub enum Numbers {
    Same(f64),
    Each(Vec<f64>),
}

impl TryFrom<Value> for Numbers {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self> {
        match &value {
            Value::Array(items) => {
                items.iter().map(text::number).collect::<Result<_>>().map(Self::Each)
            }
            single => text::number(single).map(Self::Same),
        }
    }
}

impl Numbers {
    /// The list, as a single number if its entries are equal.
    pub fn compact(values: Vec<f64>) -> Self {
        match values.first() {
            Some(&first) if values.iter().all(|&value| value == first) => Self::Same(first),
            _ => Self::Each(values),
        }
    }

    /// One number for each of `count` things, which a refusal calls `things`.
    pub fn spread(&self, count: usize, things: &str) -> Result<Vec<f64>> {
        match self {
            Self::Same(value) => Ok(vec![*value; count]),
            Self::Each(values) if values.len() == count => Ok(values.clone()),
            Self::Each(values) => {
                let given = text::counted(values.len() as u64, "number");
                refuse!("it has {given}, and there are {count} {things}")
            }
        }
    }

    pub fn times(&self, factor: f64) -> Self {
        let scaled = |value: &f64| text::rounded(value * factor, 9);
        match self {
            Self::Same(value) => Self::Same(scaled(value)),
            Self::Each(values) => Self::Each(values.iter().map(scaled).collect()),
        }
    }
}

impl std::fmt::Display for Numbers {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Same(value) => write!(f, "{value}"),
            Self::Each(values) => write!(f, "{values:?}"),
        }
    }
}

/// A least and a greatest value. One number `x` stands for `[-x, x]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Numbers")]
pub struct Bounds(pub f64, pub f64);

impl TryFrom<Numbers> for Bounds {
    type Error = Error;

    fn try_from(numbers: Numbers) -> Result<Self> {
        match numbers {
            Numbers::Same(reach) if reach >= 0.0 => Ok(Self(-reach, reach)),
            Numbers::Each(ends) if ends.len() == 2 && ends[0] <= ends[1] => {
                Ok(Self(ends[0], ends[1]))
            }
            other => refuse!("{other} is not a positive number or a pair [low, high]"),
        }
    }
}

impl Bounds {
    pub fn clamp(self, value: f64) -> f64 {
        value.clamp(self.0, self.1)
    }
}

/// A joint, by its name or its actuator's, or by its place from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a joint is given by its name, or by its place from 0")]
pub enum JointName {
    Named(String),
    Place(usize),
}
