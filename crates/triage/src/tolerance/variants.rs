//! The ways in which one value of a field is tried, besides its seeds.

use falter_core::Space;
use falter_core::space::{Domain, Field, Role};
use std::ops::Range;

/// The directions around a circle, where there are few other details and where time is short.
const DIRECTIONS: usize = 8;
const FEW_DIRECTIONS: usize = 4;
/// The most variants that a value is tried in.
const MOST: usize = 24;

#[derive(Clone)]
pub struct Variant {
    /// The slots that take the value. For a curve, those are all of its points or one of them.
    pub moved: Range<usize>,
    /// The slots that say when or where a disturbance acts, with their values.
    pub details: Vec<(usize, f64)>,
}

/// The variants of moving those slots of a field. The first has every detail at nominal.
pub fn variants(space: &Space, field: &Field, slots: Range<usize>, is_quick: bool) -> Vec<Variant> {
    let mut all = vec![Variant { moved: slots.clone(), details: Vec::new() }];
    if field.curve.is_some() && slots.len() > 1 {
        // A sudden gust can do what a steady wind does not.
        all.extend(slots.map(|slot| Variant { moved: slot..slot + 1, details: Vec::new() }));
    }
    let is_its_detail = |other: &&Field| {
        matches!(&other.role, Role::Detail { of, .. } if *of == field.name) && !other.is_fixed()
    };
    for detail in space.fields().iter().filter(is_its_detail) {
        let levels = levels(&detail.domain, if is_quick { FEW_DIRECTIONS } else { DIRECTIONS });
        // Each round shifts the levels by one, so that neighbours in the list differ in every way.
        let mut crossed = Vec::new();
        for round in 0..levels.len() {
            for (place, variant) in all.iter().enumerate() {
                let mut variant = variant.clone();
                variant.details.push((detail.slots.start, levels[(place + round) % levels.len()]));
                crossed.push(variant);
            }
        }
        crossed.truncate(MOST.max(all.len()).max(levels.len()));
        all = crossed;
    }
    all
}

/// The values that a detail is tried at, with the nominal one first.
fn levels(domain: &Domain, directions: usize) -> Vec<f64> {
    let mut levels = vec![domain.nominal()[0]];
    let others: Vec<f64> = match domain {
        Domain::Number(range) if range.wraps => {
            let turned = |step: usize| range.shift(range.nominal, step as f64 / directions as f64);
            (1..directions).map(turned).collect()
        }
        Domain::Number(range) if range.low < range.nominal && range.nominal < range.high => {
            vec![range.low, range.high]
        }
        Domain::Number(range) => vec![range.low, range.high, range.at(0.5)],
        Domain::Choice { weights, .. } => {
            (0..weights.len()).filter(|&option| weights[option] > 0.0).map(|n| n as f64).collect()
        }
        _ => Vec::new(),
    };
    for level in others {
        if !levels.contains(&level) {
            levels.push(level);
        }
    }
    levels
}
