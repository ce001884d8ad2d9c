//! Turns the fields of a space into axes, and lays out the values that each may try.

use super::axis::{Axis, Motion, SWEEP_VALUES, ends};
use super::requirement::Requirement;
use super::variants::variants;
use super::walk::{Stop, Walk};
use super::{Depth, ToleranceSettings};
use falter_core::space::{Domain, Field, Range, Role};
use falter_core::{Result, Space, text};
use serde_json::{Value, json};

/// A quick search tries this many options of a choice at most, evenly spread.
const QUICK_OPTIONS: usize = 32;
/// It compares two seeds on this many of them.
const QUICK_COMPARED: usize = 2;

/// A field, or a part of a vector, that can be moved.
pub struct Movable<'a> {
    pub name: String,
    pub field: &'a Field,
    slots: std::ops::Range<usize>,
    pub motion: Motion,
}

pub fn movables(space: &Space) -> Vec<Movable<'_>> {
    let mut all = Vec::new();
    for field in space.fields() {
        if field.is_fixed() || matches!(field.role, Role::Detail { .. }) {
            continue;
        }
        let whole = |motion| Movable {
            name: field.name.clone(),
            field,
            slots: field.slots.clone(),
            motion,
        };
        match &field.domain {
            Domain::Seed => {}
            Domain::Number(range) => all.push(whole(Motion::Number(range.clone()))),
            Domain::Vector(points)
                if field.curve.is_some() && points.iter().all(|point| *point == points[0]) =>
            {
                all.push(whole(Motion::Number(points[0].clone())));
            }
            Domain::Vector(parts) => {
                for (part, range) in parts.iter().enumerate().filter(|(_, one)| one.low < one.high)
                {
                    let slot = field.slots.start + part;
                    let name = format!("{}[{part}]", field.name);
                    let motion = Motion::Number(range.clone());
                    all.push(Movable { name, field, slots: slot..slot + 1, motion });
                }
            }
            Domain::Choice { options, weights, nominal } => {
                let others =
                    (0..options.len()).filter(|&one| one != *nominal && weights[one] > 0.0);
                let change =
                    |one: usize| (options[one].clone(), vec![(field.slots.start, one as f64)]);
                all.push(whole(among(field, others.map(change))));
            }
            Domain::Subset { members, sizes, nominal } => {
                let change =
                    |one: usize| (members[one].clone(), toggled(field, sizes, nominal, one));
                all.push(whole(among(field, (0..members.len()).map(change))));
            }
        }
    }
    all
}

fn among(field: &Field, options: impl Iterator<Item = (Value, Vec<(usize, f64)>)>) -> Motion {
    let (labels, changes) = options.unzip();
    let nominal = json!(field.domain.show(&field.domain.nominal()));
    Motion::Among { nominal, labels, changes, untried: Vec::new() }
}

/// Adds a member to the nominal set, or takes it out. Where the size may not change that way,
/// another member goes the other way.
fn toggled(field: &Field, sizes: &Range, nominal: &[usize], member: usize) -> Vec<(usize, f64)> {
    let is_in = nominal.contains(&member);
    let mut changes = vec![(field.slots.start + member, f64::from(!is_in))];
    if !sizes.contains(nominal.len() as f64 + if is_in { -1.0 } else { 1.0 }) {
        let other = (0..field.slots.len()).rfind(|other| nominal.contains(other) != is_in);
        changes.extend(other.map(|other| (field.slots.start + other, f64::from(is_in))));
    }
    changes
}

pub fn axes(space: &Space, repeats: usize, settings: &ToleranceSettings) -> Result<Vec<Axis>> {
    let depth = settings.depth;
    let mut axes = Vec::new();
    for Movable { name, field, slots, motion } in movables(space) {
        let required = settings.requirements.of(&name);
        let walks = match &motion {
            Motion::Number(range) => number_walks(range, required, depth),
            Motion::Among { labels, .. } => option_walks(labels, required, depth),
        };
        let variants = variants(space, field, slots, depth == Depth::Quick);
        let mut axis = Axis { name, motion, variants, repeats, depth, walks: Vec::new() };
        for mut walk in walks {
            for stop in std::mem::take(&mut walk.stops) {
                if space.allows(&axis.scenario_at(space, stop.value, 0))? {
                    walk.stops.push(stop);
                }
            }
            axis.walks.push(walk);
        }
        if let Motion::Among { labels, untried, .. } = &mut axis.motion {
            let mut has_walk = vec![false; labels.len()];
            for stop in axis.walks.iter().flat_map(|walk| &walk.stops) {
                has_walk[stop.value as usize] = true;
            }
            let without_walk = labels.iter().zip(has_walk).filter(|(_, has_walk)| !has_walk);
            *untried = without_walk.map(|(label, _)| label.clone()).collect();
        }
        axes.push(axis);
    }
    Ok(axes)
}

fn number_walks(range: &Range, required: Option<&Requirement>, depth: Depth) -> Vec<Walk> {
    let required = match required {
        Some(Requirement::Between(ends)) => ends.to_vec(),
        _ => Vec::new(),
    };
    let mut values = [grid(range), required.clone()].concat();
    values.sort_by(f64::total_cmp);
    values.dedup();
    let stop = |&value: &f64| Stop::new(value, depth == Depth::Sweep || required.contains(&value));
    let down = values.iter().rev().filter(|&&value| value < range.nominal).map(stop).collect();
    let up = values.iter().filter(|&&value| value > range.nominal).map(stop).collect();
    [down, up].map(|stops| Walk { stops, compares_seeds: true }).into()
}

/// Both ends, and values a hundredth of the range apart, rounded as a person would write them.
fn grid(range: &Range) -> Vec<f64> {
    let [low, high] = ends(range);
    let range = Range { low, high, ..range.clone() };
    let exact = Range { integer: false, decimals: None, ..range.clone() };
    let at = |step: usize| exact.at(step as f64 / SWEEP_VALUES as f64);
    let tidy = |step: usize| {
        let spacing = at(step) - at(step - 1);
        let decimals = (-libm::log10(spacing) - 1e-9).ceil().clamp(-15.0, 300.0);
        range.snap(text::rounded(at(step), decimals as i32))
    };
    (1..SWEEP_VALUES).map(tidy).chain([low, high]).collect()
}

fn option_walks(labels: &[Value], required: Option<&Requirement>, depth: Depth) -> Vec<Walk> {
    let is_required = |option: usize| match required {
        Some(Requirement::Options(options)) => options.contains(&labels[option]),
        _ => false,
    };
    let count = labels.len();
    let most = if depth == Depth::Quick { QUICK_OPTIONS } else { count };
    // This holds for `most` of the options, at even distances.
    let is_picked = |option: usize| option * most % count < most;
    let options = (0..count).filter(|&option| is_picked(option) || is_required(option));
    let walk = |(place, option): (usize, usize)| Walk {
        stops: vec![Stop::new(option as f64, false)],
        compares_seeds: depth != Depth::Quick || place < QUICK_COMPARED || is_required(option),
    };
    options.enumerate().map(walk).collect()
}
