//! A `[robot]` table, checked against its scene and with every default filled in.

use crate::observer::Layout;
use crate::scene::{Joint, Scene};
use crate::table::{Bounds, JointName, Numbers, RobotTable};
use falter_core::{Result, refuse, text};
use serde::Serialize;

const USUAL_CONTROL_PERIOD: f64 = 0.02;
const USUAL_SECONDS: f64 = 10.0;
const MOST_PHYSICS_STEPS: f64 = 1e8;

/// Python reads the public fields, as JSON, to set up the model. Lists follow `joints`.
#[derive(Clone, Debug, Serialize)]
pub struct Wiring {
    pub timestep: f64,
    /// Physics steps from one action to the next.
    pub decimation: u64,
    pub first_action_after: u64,
    /// Actions in a whole episode.
    pub steps: u64,
    /// A place in [`Scene::keyframes`].
    pub keyframe: Option<usize>,
    pub start_in_default_pose: bool,
    /// Places in [`Scene::joints`], in the policy's order.
    pub joints: Vec<usize>,
    pub default_pose: Vec<f64>,
    pub kp: Option<Vec<f64>>,
    pub kd: Option<Vec<f64>>,
    pub armature: Option<Vec<f64>>,
    /// One for each entry of the action.
    pub drives: Vec<Drive>,
    #[serde(skip)]
    pub(crate) action_clip: Option<Bounds>,
    pub layout: Layout,
}

/// How one entry of the action becomes a joint's target.
#[derive(Clone, Debug, Serialize)]
pub struct Drive {
    /// A place in `ctrl`.
    pub control: usize,
    pub scale: f64,
    pub offset: f64,
    #[serde(skip)]
    pub(crate) clip: Option<Bounds>,
}

impl Wiring {
    pub fn new(table: &RobotTable, scene: &Scene) -> Result<Self> {
        Self::resolve(table, scene).map_err(|cause| cause.at("[robot]"))
    }

    pub fn control_period(&self) -> f64 {
        text::rounded(self.timestep * self.decimation as f64, 12)
    }

    fn resolve(table: &RobotTable, scene: &Scene) -> Result<Self> {
        let timestep = positive("timestep", table.timestep.unwrap_or(scene.timestep))?;
        let period =
            positive("control_period", table.control_period.unwrap_or(USUAL_CONTROL_PERIOD))?;
        let seconds = positive("seconds", table.seconds.unwrap_or(USUAL_SECONDS))?;
        let decimation = (period / timestep).round();
        if decimation < 1.0 || (period / timestep / decimation - 1.0).abs() > 1e-3 {
            refuse!(
                "a `control_period` of {period} s is not a whole number of steps of {timestep} s; set `timestep`"
            );
        }
        let first_action_after = table.first_action_after.unwrap_or(0);
        if seconds.max(period) / timestep + first_action_after as f64 > MOST_PHYSICS_STEPS {
            refuse!("an episode is over the limit of 100,000,000 physics steps");
        }

        let places = joint_places(table, scene).map_err(|cause| cause.at("`joints`"))?;
        let joints: Vec<&Joint> = places.iter().map(|&place| &scene.joints[place]).collect();
        let keyframe =
            table.keyframe.as_ref().map(|name| keyframe_place(name, scene)).transpose()?;
        let start = keyframe.map_or(&scene.qpos0, |place| &scene.keyframes[place].qpos);
        let default_pose = per_joint("default_pose", &table.default_pose, joints.len())?
            .unwrap_or_else(|| joints.iter().map(|joint| start[joint.qpos]).collect());
        let kp = not_negative("kp", &table.kp, joints.len())?;
        let kd = not_negative("kd", &table.kd, joints.len())?;
        if kp.is_some() != kd.is_some() {
            refuse!("a PD law needs both `kp` and `kd`; write `kd = 0` for no damping");
        }

        let drives = drives(table, &joints, &default_pose)?;
        let Some(terms) = table.observation.as_ref().filter(|terms| !terms.is_empty()) else {
            refuse!(
                "`observation` is missing. List the terms that the policy takes, or pass --deploy"
            );
        };
        let layout = Layout::new(terms, scene, &joints, &default_pose, drives.len())
            .map_err(|cause| cause.at("`observation`"))?;
        Ok(Self {
            timestep,
            decimation: decimation as u64,
            first_action_after,
            steps: (seconds / period).round().max(1.0) as u64,
            keyframe,
            start_in_default_pose: keyframe.is_none() && table.start_in_default_pose == Some(true),
            armature: not_negative("armature", &table.armature, joints.len())?,
            joints: places,
            default_pose,
            kp,
            kd,
            drives,
            action_clip: table.action_clip,
            layout,
        })
    }

    /// The table that it was made from, with the joints named and the timing spelt out.
    pub fn spell_out(&self, table: &RobotTable, scene: &Scene) -> RobotTable {
        let name = |&place: &usize| JointName::Named(scene.joints[place].name.clone());
        let are_named = self.joints.iter().all(|&place| !scene.joints[place].name.is_empty());
        let places = || self.joints.iter().copied().map(JointName::Place).collect();
        RobotTable {
            timestep: Some(self.timestep),
            control_period: Some(self.control_period()),
            joints: Some(if are_named { self.joints.iter().map(name).collect() } else { places() }),
            ..table.clone()
        }
    }
}

fn positive(key: &str, value: f64) -> Result<f64> {
    if !(value > 0.0 && value.is_finite()) {
        refuse!("`{key}` is {value}, and must be over 0");
    }
    Ok(value)
}

fn per_joint(key: &str, numbers: &Option<Numbers>, count: usize) -> Result<Option<Vec<f64>>> {
    let spread = numbers.as_ref().map(|numbers| numbers.spread(count, "joints"));
    spread.transpose().map_err(|cause| cause.at(format!("`{key}`")))
}

fn not_negative(key: &str, numbers: &Option<Numbers>, count: usize) -> Result<Option<Vec<f64>>> {
    let values = per_joint(key, numbers, count)?;
    if values.iter().flatten().any(|&value| value < 0.0) {
        refuse!("`{key}` cannot be negative");
    }
    Ok(values)
}

fn keyframe_place(name: &str, scene: &Scene) -> Result<usize> {
    find_named("keyframe", name, scene.keyframes.iter().map(|keyframe| keyframe.name.as_str()))
}

/// Whether two names are the same, but for a prefix such as the `robot/` of an attached model.
pub fn is_same_name(one: &str, other: &str) -> bool {
    one.rsplit('/').next() == other.rsplit('/').next()
}

/// The place of a name among those of the scene's things of one kind.
pub fn find_named<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str>,
) -> Result<usize> {
    let known: Vec<&str> = known.collect();
    let exact = known.iter().position(|other| *other == name);
    match exact.or_else(|| known.iter().position(|other| is_same_name(other, name))) {
        Some(place) => Ok(place),
        None => refuse!("{}", text::unknown(what, name, &known)),
    }
}

fn joint_places(table: &RobotTable, scene: &Scene) -> Result<Vec<usize>> {
    let all: Vec<&Joint> = scene.joints.iter().collect();
    let Some(names) = &table.joints else { return Ok((0..all.len()).collect()) };
    let numbers: Vec<usize> = names
        .iter()
        .filter_map(|name| if let JointName::Place(place) = name { Some(*place) } else { None })
        .collect();
    if numbers.len() == all.len() && names.len() == all.len() {
        // A maker numbers the motors of its largest model, and a smaller one leaves gaps.
        let ranks: Vec<_> = ranks(&numbers).into_iter().map(JointName::Place).collect();
        return select(Some(&ranks), &all);
    }
    select(Some(names), &all)
}

/// How many of the numbers are below each one.
pub fn ranks(numbers: &[usize]) -> Vec<usize> {
    numbers.iter().map(|number| numbers.iter().filter(|other| *other < number).count()).collect()
}

/// The places of the named joints among these, or of all if none is named.
pub fn select(names: Option<&[JointName]>, among: &[&Joint]) -> Result<Vec<usize>> {
    let Some(names) = names else { return Ok((0..among.len()).collect()) };
    let mut places = Vec::new();
    for name in names {
        let place = match name {
            JointName::Place(place) if *place < among.len() => *place,
            JointName::Place(place) => {
                refuse!("there is no joint {place}; the {} joints count from 0", among.len())
            }
            JointName::Named(name) => {
                find_named("driven joint", name, among.iter().map(|joint| joint.name.as_str()))
                    .or_else(|cause| {
                        among.iter().position(|joint| joint.actuator == *name).ok_or(cause)
                    })?
            }
        };
        if places.contains(&place) {
            refuse!("`{}` is given twice", among[place].name);
        }
        places.push(place);
    }
    if places.is_empty() {
        refuse!("the list is empty");
    }
    Ok(places)
}

fn drives(table: &RobotTable, joints: &[&Joint], default_pose: &[f64]) -> Result<Vec<Drive>> {
    let driven = select(table.action_joints.as_deref(), joints)
        .map_err(|cause| cause.at("`action_joints`"))?;
    let scales = per_joint("action_scale", &table.action_scale, driven.len())?;
    let offsets = per_joint("action_offset", &table.action_offset, driven.len())?;
    if let Some(clips) = table.target_clip.as_ref().filter(|clips| clips.len() != driven.len()) {
        refuse!("`target_clip` has {} pairs, and there are {} joints", clips.len(), driven.len());
    }
    let drive = |(entry, &place): (usize, &usize)| Drive {
        control: joints[place].control,
        scale: scales.as_ref().map_or(1.0, |scales| scales[entry]),
        offset: offsets.as_ref().map_or(default_pose[place], |offsets| offsets[entry]),
        clip: table.target_clip.as_ref().map(|clips| clips[entry]),
    };
    Ok(driven.iter().enumerate().map(drive).collect())
}
