//! Why a robot that walked in training does not walk here.
//!
//! The checks compare what is declared with what the policy's file and the scene say. The search
//! then undoes each usual mistake in turn, and keeps the changes with which the robot walks.

mod candidates;
mod checks;
mod search;

use crate::geometry::Vector;
use crate::table::toml_entry;
use crate::{RobotTable, Scene, Walked, Wiring};
use candidates::Candidate;
use falter_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What a policy's file says of itself.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct PolicyFacts {
    pub inputs: Option<usize>,
    pub outputs: Option<usize>,
    /// The mean and standard deviation of each input in training, from its normaliser.
    pub statistics: Option<(Vec<f64>, Vec<f64>)>,
}

/// One episode to try.
#[derive(Clone, Debug, Serialize)]
pub struct Walk {
    pub command: Vector,
    /// Disturbances by name.
    pub disturbances: Value,
    /// Whether to stop early if the robot is getting nowhere.
    pub may_give_up: bool,
    /// How many of the first observations to return.
    pub observations: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Trace {
    pub walked: Walked,
    pub observations: Vec<Vec<f64>>,
    /// How far the robot's lowest point is above the floor at the start, in m.
    pub clearance: Option<f64>,
}

/// The simulator and the policy.
pub trait Bench {
    fn play(&mut self, table: &RobotTable, walk: &Walk) -> Result<Trace>;
}

#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// Whether it walks as declared.
    pub walks: bool,
    /// `None` if the sizes do not fit, so that it could not be tried.
    pub as_declared: Option<Walked>,
    pub checks: Vec<Concern>,
    /// The best comes first. There are none for a robot that walks.
    pub fixes: Vec<Fix>,
    pub changes_tried: usize,
    /// The `[robot]` table as declared, with its joints named.
    pub robot: Map<String, Value>,
}

/// Something that a check found odd.
#[derive(Clone, Debug, Serialize)]
pub struct Concern {
    /// The key of `[robot]` that it is about.
    pub key: &'static str,
    pub message: String,
    /// The observation's term that it is about.
    #[serde(skip)]
    term: Option<usize>,
}

/// A change with which the robot walks.
#[derive(Clone, Debug, Serialize)]
pub struct Fix {
    /// The key of `[robot]` that it is mainly a change of.
    pub key: &'static str,
    pub change: String,
    /// Every key that it changes, with its new value.
    pub robot: Map<String, Value>,
    /// The same, to paste under `[robot]`.
    pub lines: String,
    pub walked: Walked,
    /// How badly it follows harder commands and takes a push and a delay, from 0 to 3.
    pub strain: f64,
}

/// What every part of a diagnosis looks at.
struct Subject<'a> {
    /// It has its joints and its timing spelt out.
    table: RobotTable,
    wiring: Wiring,
    scene: &'a Scene,
    policy: &'a PolicyFacts,
}

impl<'a> Subject<'a> {
    fn new(table: &RobotTable, scene: &'a Scene, policy: &'a PolicyFacts) -> Result<Self> {
        let wiring = Wiring::new(table, scene)?;
        Ok(Self { table: wiring.spell_out(table, scene), wiring, scene, policy })
    }

    fn sizes_fit(&self) -> bool {
        self.policy.inputs.is_none_or(|inputs| inputs == self.wiring.layout.size)
            && self.policy.outputs.is_none_or(|outputs| outputs == self.wiring.drives.len())
    }

    fn lacks_armature(&self) -> bool {
        match &self.wiring.armature {
            Some(declared) => declared.iter().all(|&armature| armature == 0.0),
            None => {
                self.wiring.joints.iter().all(|&place| self.scene.joints[place].armature == 0.0)
            }
        }
    }
}

/// `command` is the one under which it should walk.
pub fn diagnose(
    table: &RobotTable,
    scene: &Scene,
    policy: &PolicyFacts,
    command: Vector,
    bench: &mut dyn Bench,
) -> Result<Diagnosis> {
    let subject = Subject::new(table, scene, policy)?;
    let walk = Walk {
        command,
        disturbances: Value::Null,
        may_give_up: false,
        observations: checks::OBSERVATIONS,
    };
    let trace = subject.sizes_fit().then(|| bench.play(&subject.table, &walk)).transpose()?;
    let checks = checks::run(&subject, trace.as_ref());
    let as_declared = trace.map(|trace| trace.walked);
    let walks = as_declared.as_ref().is_some_and(Walked::walks);
    let mut search = search::Search::new(bench, command);
    let found = if walks { Vec::new() } else { search.run(&subject, &checks)? };
    let fixes = found
        .into_iter()
        .map(|(candidate, walked, strain)| fix(&subject, candidate, walked, strain));
    Ok(Diagnosis {
        walks,
        as_declared,
        checks,
        fixes: fixes.collect(),
        changes_tried: search.tried,
        robot: subject.table.entries(),
    })
}

fn fix(subject: &Subject, candidate: Candidate, walked: Walked, strain: f64) -> Fix {
    let before = subject.table.entries();
    let mut robot = candidate.table.entries();
    robot.retain(|key, value| before.get(key) != Some(value));
    let lines = robot.iter().map(|(key, value)| toml_entry(key, value)).collect();
    Fix { key: candidate.key, change: candidate.change, robot, lines, walked, strain }
}
