//! Mistakes in the order, scales and history of an observation's terms.

use super::Proposals;
use super::Rarity::{Occasional, Rare, Usual};
use crate::Scene;
use crate::table::Numbers;
use crate::term::Kind::{self, *};
use crate::term::{HistoryOrder, Term};

/// The orders that the main frameworks' walking tasks use. A clock comes after these.
const ORDERS: [(&str, [Kind; 7]); 3] = [
    (
        "legged_gym's and Isaac Lab's",
        [
            BaseLinearVelocity,
            BaseAngularVelocity,
            Gravity,
            Command,
            JointPositions,
            JointVelocities,
            LastAction,
        ],
    ),
    (
        "mjlab's",
        [
            BaseLinearVelocity,
            BaseAngularVelocity,
            Gravity,
            JointPositions,
            JointVelocities,
            LastAction,
            Command,
        ],
    ),
    (
        "the command-first",
        [
            Command,
            BaseLinearVelocity,
            BaseAngularVelocity,
            Gravity,
            JointPositions,
            JointVelocities,
            LastAction,
        ],
    ),
];

pub fn propose(proposals: &mut Proposals) {
    histories(proposals);
    scales(proposals);
    orders(proposals);
}

/// What a term measures, whether it comes from the state or from a sensor.
pub fn role(term: &Term, scene: &Scene) -> Kind {
    let sensor =
        scene.sensors.iter().find(|sensor| Some(&sensor.name) == term.options.name.as_ref());
    sensor.and_then(|sensor| sensor_role(&sensor.kind)).unwrap_or(term.kind.clone())
}

pub fn sensor_role(kind: &str) -> Option<Kind> {
    match kind {
        "velocimeter" | "framelinvel" | "subtreelinvel" => Some(BaseLinearVelocity),
        "gyro" | "frameangvel" => Some(BaseAngularVelocity),
        "framezaxis" | "accelerometer" => Some(Gravity),
        _ => None,
    }
}

fn histories(proposals: &mut Proposals) {
    if proposals.terms().iter().all(|term| term.history() == 1) {
        return;
    }
    for (by_time, newest_first) in [(false, false), (true, false), (false, true), (true, true)] {
        let grouping = if by_time { "one moment after another" } else { "one term after another" };
        let first = if newest_first { "newest" } else { "oldest" };
        let change = format!("order the history {grouping}, {first} first");
        proposals.add_to_terms(Usual, change, |terms| {
            for term in terms.iter_mut().filter(|term| term.history() > 1) {
                term.options.history_by = by_time.then_some(HistoryOrder::Time);
                term.options.newest_first = newest_first.then_some(true);
            }
        });
    }
}

/// The scales that a term has in legged_gym, in unitree_rl_lab, and where the policy normalises.
fn conventional_scales(role: &Kind) -> [Numbers; 3] {
    match role {
        BaseLinearVelocity => [2.0, 1.0, 1.0].map(Numbers::Same),
        BaseAngularVelocity => [0.25, 0.2, 1.0].map(Numbers::Same),
        JointVelocities => [0.05, 0.05, 1.0].map(Numbers::Same),
        Command => [Numbers::Each(vec![2.0, 2.0, 0.25]), Numbers::Same(1.0), Numbers::Same(1.0)],
        _ => [1.0; 3].map(Numbers::Same),
    }
}

fn scales(proposals: &mut Proposals) {
    let scene = proposals.subject.scene;
    for (place, term) in proposals.terms().iter().enumerate() {
        let declared = term.scale();
        // Where there is a minus sign, that is the likelier mistake.
        let scales = &proposals.subject.wiring.layout.terms[place].scales;
        let rarity = if scales.iter().any(|&scale| scale < 0.0) { Occasional } else { Usual };
        let conventional = conventional_scales(&role(term, scene)).map(|scale| (scale, rarity));
        let multiples =
            [0.5, 2.0, 0.25, 4.0, 0.1, 10.0].map(|factor| (declared.times(factor), Rare));
        for (scale, rarity) in conventional.into_iter().chain(multiples) {
            let change = format!("scale `{}` by {scale}, not {declared}", term.label());
            proposals
                .add_to_terms(rarity, change, |terms| terms[place] = term.clone().scaled(scale));
        }
    }
    let changes = ["use legged_gym's scales", "use unitree_rl_lab's scales", "scale no term"];
    for (convention, change) in changes.into_iter().enumerate() {
        proposals.add_to_terms(Occasional, change.into(), |terms| {
            for term in terms {
                *term = term
                    .clone()
                    .scaled(conventional_scales(&role(term, scene))[convention].clone());
            }
        });
    }
}

fn orders(proposals: &mut Proposals) {
    let scene = proposals.subject.scene;
    let declared = proposals.terms();
    for (whose, order) in &ORDERS {
        proposals.add_to_terms(Usual, format!("put the terms in {whose} order"), |terms| {
            let rank = |term: &Term| order.iter().position(|kind| *kind == role(term, scene));
            terms.sort_by_key(|term| rank(term).unwrap_or(order.len()));
        });
    }
    for (from, term) in declared.iter().enumerate() {
        for (to, other) in declared.iter().enumerate().filter(|&(to, _)| to != from) {
            let change = format!("exchange `{}` and `{}`", term.label(), other.label());
            proposals.add_to_terms(Occasional, change, |terms| terms.swap(from, to));
            let side = if to < from { "before" } else { "after" };
            let change = format!("put `{}` {side} `{}`", term.label(), other.label());
            proposals.add_to_terms(Occasional, change, |terms| {
                let moved = terms.remove(from);
                terms.insert(to, moved);
            });
        }
    }
}

/// Changes that alter the observation's size. Those that do not give the policy's are dropped later.
pub fn propose_sizes(proposals: &mut Proposals) {
    let subject = proposals.subject;
    let declared = proposals.terms();
    let one_moment: usize = subject.wiring.layout.terms.iter().map(|term| term.scales.len()).sum();
    let history = subject.policy.inputs.unwrap_or(0) / one_moment.max(1);
    proposals.add_to_terms(Usual, format!("give every term a history of {history}"), |terms| {
        terms.iter_mut().for_each(|term| term.options.history = Some(history))
    });
    for (place, term) in declared.iter().enumerate() {
        let change = format!("leave out `{}`", term.label());
        proposals.add_to_terms(Occasional, change, |terms| _ = terms.remove(place));
    }
    let usual_terms = ORDERS[0].1.clone().map(Term::plain).into_iter();
    for mut missing in usual_terms.chain([0.8, 0.6, 0.5, 1.0].map(Term::clock)) {
        if declared.iter().any(|term| role(term, subject.scene) == missing.kind) {
            continue;
        }
        missing.options.history = declared[0].options.history;
        for scale in conventional_scales(&missing.kind) {
            for place in 0..=declared.len() {
                let change =
                    format!("add `{}` as term {}, scaled by {scale}", missing.label(), place + 1);
                let added = missing.clone().scaled(scale.clone());
                proposals.add_to_terms(Occasional, change, |terms| terms.insert(place, added));
            }
        }
    }
}
