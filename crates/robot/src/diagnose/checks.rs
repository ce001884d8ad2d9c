//! Checks of sizes, of ranges against the normaliser's statistics, and of the start.

use super::{Concern, Subject, Trace};
use crate::observer::{Placed, Source};
use falter_core::text::rounded;

/// How many of an episode's first observations are checked. Later ones may be of a fall.
pub const OBSERVATIONS: usize = 15;
/// A term is suspect beyond this many of training's standard deviations.
const FAR: f64 = 4.0;
/// A term that moves is suspect if it reaches under this share of them.
const FAINT: f64 = 0.06;
/// The metres that a robot may start inside the floor, and above it.
const DEEPEST_START: f64 = 0.03;
const HIGHEST_START: f64 = 0.25;

pub fn run(subject: &Subject, trace: Option<&Trace>) -> Vec<Concern> {
    let mut concerns = Vec::new();
    let mut note = |key, message| concerns.push(Concern { key, message, term: None });
    sizes(subject, &mut note);
    actuators(subject, &mut note);
    start(subject, trace.and_then(|trace| trace.clearance), &mut note);
    if let Some(trace) = trace {
        concerns.extend(ranges(subject, &trace.observations));
    }
    concerns
}

fn sizes(subject: &Subject, note: &mut impl FnMut(&'static str, String)) {
    let Subject { wiring, policy, .. } = subject;
    if let Some(inputs) = policy.inputs.filter(|&inputs| inputs != wiring.layout.size) {
        let size = wiring.layout.size;
        note(
            "observation",
            format!("The policy takes {inputs} numbers, and the terms give {size}."),
        );
    }
    if let Some(outputs) = policy.outputs.filter(|&outputs| outputs != wiring.drives.len()) {
        let count = wiring.drives.len();
        note(
            "joints",
            format!("The policy gives {outputs} numbers, and {count} joints are driven."),
        );
    }
}

fn actuators(subject: &Subject, note: &mut impl FnMut(&'static str, String)) {
    let Subject { wiring, scene, .. } = subject;
    if wiring.kp.is_none() && wiring.joints.iter().any(|&place| !scene.joints[place].is_servo) {
        note(
            "kp",
            "The scene has torque motors and there is no `kp`, so targets act as torques.".into(),
        );
    }
    if subject.lacks_armature() {
        note("armature", "No joint has an armature, and training usually gives one.".into());
    }
}

fn start(subject: &Subject, clearance: Option<f64>, note: &mut impl FnMut(&'static str, String)) {
    let Subject { wiring, scene, .. } = subject;
    let outside = wiring.joints.iter().zip(&wiring.default_pose).filter_map(|(&place, angle)| {
        let joint = &scene.joints[place];
        let [low, high] = joint.range?;
        (!(low - 0.01..=high + 0.01).contains(angle)).then(|| format!("`{}`", joint.name))
    });
    let outside: Vec<String> = outside.collect();
    if !outside.is_empty() {
        note("joints", format!("The default pose is outside the range of {}.", outside.join(", ")));
    }
    match clearance {
        Some(gap) if gap < -DEEPEST_START => {
            note("keyframe", format!("It starts {:.2} m inside the floor.", -gap))
        }
        Some(gap) if gap > HIGHEST_START => {
            note("keyframe", format!("It starts {gap:.2} m above the floor."))
        }
        _ => {}
    }
}

fn ranges(subject: &Subject, observations: &[Vec<f64>]) -> Vec<Concern> {
    let layout = &subject.wiring.layout;
    let Some((means, deviations)) = &subject.policy.statistics else { return Vec::new() };
    if means.len() != layout.size || deviations.len() != layout.size || observations.is_empty() {
        return Vec::new();
    }
    let terms = subject.table.observation.iter().flatten().zip(&layout.terms).enumerate();
    let concern = |(place, (term, placed)): (usize, (&crate::term::Term, &Placed))| {
        let entries = placed.starts[0]..placed.starts[0] + placed.scales.len();
        let scores = observations.iter().flat_map(|observation| {
            let score =
                |entry: usize| (observation[entry] - means[entry]) / deviations[entry].max(1e-3);
            entries.clone().map(score)
        });
        let count = (observations.len() * entries.len()) as f64;
        let distance = (scores.map(|score| score * score).sum::<f64>() / count).sqrt();
        let is_a_velocity = matches!(
            placed.source,
            Source::JointVelocities { .. } | Source::AngularVelocity { .. }
        );
        let verdict = match distance {
            _ if distance > FAR => format!("is {} standard deviations from", rounded(distance, 0)),
            _ if distance < FAINT && is_a_velocity => {
                format!("has {:.1}% of the spread of", 100.0 * distance)
            }
            _ => return None,
        };
        let message = format!("`{}` {verdict} what the policy saw in training.", term.label());
        Some(Concern { key: "observation", message, term: Some(place) })
    };
    terms.filter_map(concern).collect()
}
