//! One term of an observation, as it is declared.

use crate::table::{Bounds, JointName, Numbers, given_entries};
use falter_core::{Error, Result, refuse, text};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// The base's velocity in m/s, in its own frame.
    BaseLinearVelocity,
    /// The base's angular velocity in rad/s, in its own frame.
    BaseAngularVelocity,
    /// The direction of gravity in the base's frame.
    Gravity,
    /// The commanded x, y and yaw velocities.
    Command,
    /// Each joint's angle from the default pose, in rad.
    JointPositions,
    /// Each joint's velocity, in rad/s.
    JointVelocities,
    /// The previous action before scaling, and zeros at the first step.
    LastAction,
    /// Sine and cosine waves of the time, as a gait's phase.
    Clock,
    /// The reading of one of the scene's sensors at that moment.
    Sensor,
    /// `py:module:function`, which is called with the model and its data.
    Function(String),
}

/// Each kind's name, and the options that only some kinds take.
const KINDS: [(Kind, &str, &[&str]); 9] = [
    (Kind::BaseLinearVelocity, "base_linear_velocity", &["frame", "prefer_sensor"]),
    (Kind::BaseAngularVelocity, "base_angular_velocity", &["frame", "site", "prefer_sensor"]),
    (Kind::Gravity, "gravity", &["site"]),
    (Kind::Command, "command", &[]),
    (Kind::JointPositions, "joint_positions", &["joints", "absolute"]),
    (Kind::JointVelocities, "joint_velocities", &["joints"]),
    (Kind::LastAction, "last_action", &[]),
    (Kind::Clock, "clock", &["period", "parts", "start"]),
    (Kind::Sensor, "sensor", &["name"]),
];
const COMMON_OPTIONS: [&str; 6] =
    ["scale", "clip", "scale_first", "history", "history_by", "newest_first"];
const LONGEST_HISTORY: usize = 1000;

impl Kind {
    pub fn name(&self) -> &str {
        match self {
            Self::Function(name) => name,
            _ => KINDS.iter().find(|(kind, ..)| kind == self).map_or("", |(_, name, _)| name),
        }
    }

    fn parse(name: &str) -> Result<Self> {
        if name.starts_with("py:") {
            return Ok(Self::Function(name.into()));
        }
        match KINDS.iter().find(|(_, known, _)| *known == text::fold(name)) {
            Some((kind, ..)) => Ok(kind.clone()),
            None => refuse!("{}", text::unknown("term", name, &KINDS.map(|(_, name, _)| name))),
        }
    }

    fn takes(&self, option: &str) -> bool {
        let is_own =
            |(kind, _, options): &(Kind, _, &[&str])| kind == self && options.contains(&option);
        COMMON_OPTIONS.contains(&option) || KINDS.iter().any(is_own)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Term {
    pub kind: Kind,
    pub options: Options,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The name of the sensor to read.
    pub name: Option<String>,
    /// The site whose frame stands in for the base's.
    pub site: Option<String>,
    /// The frame of a velocity: `base`, which is the default, or `world`.
    pub frame: Option<FrameName>,
    /// A sensor that gives the term, if the scene has one of this name.
    pub prefer_sensor: Option<String>,
    /// Some of the robot's joints, where the term does not have all.
    pub joints: Option<Vec<JointName>>,
    /// If true, the default pose is not subtracted from the angles.
    pub absolute: Option<bool>,
    /// The clock's period, in seconds.
    pub period: Option<f64>,
    /// The clock's waves in order, from `sin`, `cos`, `-sin` and `-cos`.
    pub parts: Option<Vec<Wave>>,
    /// The time at which the clock's phase is 0.
    pub start: Option<f64>,
    /// Multiplies the term. It is one number, or one for each entry.
    pub scale: Option<Numbers>,
    /// A bound on the term, as one number or `[low, high]`. It applies before `scale`, as in Isaac
    /// Lab and mjlab, unless `scale_first` is set.
    pub clip: Option<Bounds>,
    /// If true, `scale` applies before `clip`.
    pub scale_first: Option<bool>,
    /// How many of its latest values the term gives, oldest first. At the start, the first value
    /// fills them all.
    pub history: Option<usize>,
    /// With `term`, the default, a term gives its whole history before the next term begins.
    /// Neighbouring terms with `time` give one moment after another.
    pub history_by: Option<HistoryOrder>,
    /// If true, the history starts with the newest value.
    pub newest_first: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FrameName {
    Base,
    World,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HistoryOrder {
    /// A term gives all its values before the next term begins.
    Term,
    /// Neighbouring terms give their values for one moment before the next moment begins.
    Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wave {
    #[serde(rename = "sin")]
    Sin,
    #[serde(rename = "cos")]
    Cos,
    #[serde(rename = "-sin")]
    MinusSin,
    #[serde(rename = "-cos")]
    MinusCos,
}

impl Term {
    pub fn plain(kind: Kind) -> Self {
        Self { kind, options: Options::default() }
    }

    /// A scale of 1 is left unsaid.
    pub fn scaled(mut self, scale: Numbers) -> Self {
        self.options.scale = Some(scale).filter(|scale| *scale != Numbers::Same(1.0));
        self
    }

    pub fn clock(period: f64) -> Self {
        Self { kind: Kind::Clock, options: Options { period: Some(period), ..Options::default() } }
    }

    pub fn scale(&self) -> Numbers {
        self.options.scale.clone().unwrap_or(Numbers::Same(1.0))
    }

    pub fn history(&self) -> usize {
        self.options.history.unwrap_or(1).max(1)
    }

    pub fn parts(&self) -> Vec<Wave> {
        self.options.parts.clone().unwrap_or(vec![Wave::Sin, Wave::Cos])
    }

    /// What messages call it.
    pub fn label(&self) -> &str {
        self.options.name.as_deref().unwrap_or(self.kind.name())
    }
}

impl TryFrom<Value> for Term {
    type Error = Error;

    /// A term with no options may be given by its name alone.
    fn try_from(value: Value) -> Result<Self> {
        let table = if value.is_string() { json!({ "term": value }) } else { value };
        let mut entries = table.as_object().cloned().unwrap_or_default();
        let Some(name) = text::lookup(&entries, "term").and_then(Value::as_str) else {
            refuse!("{} is not a term, such as {{ term = \"gravity\" }}", text::brief(&table));
        };
        let kind = Kind::parse(name)?;
        entries.retain(|key, _| text::fold(key) != "term");
        let options: Options =
            text::from_table(&entries.into()).map_err(|cause| cause.at(kind.name()))?;
        if let Some(option) = given_entries(&options).keys().find(|option| !kind.takes(option)) {
            refuse!("the term `{}` takes no `{option}`", kind.name());
        }
        if options.history.is_some_and(|history| history > LONGEST_HISTORY) {
            refuse!("the history of `{}` is over the limit of {LONGEST_HISTORY}", kind.name());
        }
        Ok(Self { kind, options })
    }
}

impl Serialize for Term {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = (String::from("term"), json!(self.kind.name()));
        serializer.collect_map([name].into_iter().chain(given_entries(&self.options)))
    }
}
