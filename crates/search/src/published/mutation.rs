//! The published mutations, for any space, and the gradients that steer them.

use crate::fitting::{Encoding, Fitted};
use falter_core::space::{Domain, Field, Range};
use falter_core::{Result, Rng, Scenario, Space};

/// The distribution index of polynomial mutation.
const ETA: f64 = 20.0;
/// The longest step of an angle, in turns.
const ANGLE_STEP: f64 = 0.1;
/// A real's step in a finite difference, as a share of its range. A tree is flat over much less.
const PROBE_STEP: f64 = 0.05;

/// Changes one field. With a gradient, a slot is drawn in proportion to its size, and moves uphill.
pub fn mutate(
    space: &Space,
    parent: &Scenario,
    gradient: Option<&[f64]>,
    rng: &mut Rng,
) -> Scenario {
    let mut child = parent.clone();
    let salient =
        gradient.filter(|slopes| slopes.iter().any(|&slope| slope != 0.0)).and_then(|slopes| {
            let slot = rng.weighted(&Rng::totals(slopes.iter().map(|slope| slope.abs())));
            let field = space.fields().iter().find(|field| field.slots.contains(&slot))?;
            Some((field, slot - field.slots.start, slopes[slot] > 0.0))
        });
    let field = salient.map_or_else(|| rng.pick(space.fields()), |(field, ..)| field);
    let slots = &mut child.0[field.slots.clone()];
    match (&field.domain, salient) {
        (Domain::Choice { .. } | Domain::Seed, _) => field.domain.sample(slots, rng),
        (Domain::Subset { sizes, .. }, _) => {
            match salient {
                Some((_, member, upwards)) => slots[member] = upwards.into(),
                None => change_members(slots, rng),
            }
            if !sizes.contains(slots.iter().sum()) {
                return parent.clone();
            }
        }
        (domain, Some((_, part, upwards))) => {
            slots[part] = stepped(&domain.ranges()[part], slots[part], upwards, rng)
        }
        (domain, None) => {
            for (slot, range) in slots.iter_mut().zip(domain.ranges()) {
                *slot = stepped(range, *slot, rng.chance(0.5), rng);
            }
        }
    }
    child
}

/// Adds a member, removes one, or moves one.
fn change_members(bits: &mut [f64], rng: &mut Rng) {
    let (mut present, mut absent): (Vec<usize>, Vec<usize>) =
        (0..bits.len()).partition(|&i| bits[i] == 1.0);
    let (added, removed) = *rng.pick(&[(1, 0), (0, 1), (1, 1)]);
    rng.choose(&mut absent, added).iter().for_each(|&i| bits[i] = 1.0);
    rng.choose(&mut present, removed).iter().for_each(|&i| bits[i] = 0.0);
}

fn stepped(range: &Range, value: f64, upwards: bool, rng: &mut Rng) -> f64 {
    let (sign, position) = (if upwards { 1.0 } else { -1.0 }, range.position(value));
    if range.integer {
        return range.snap(value + sign);
    }
    let share = if range.wraps {
        ANGLE_STEP * rng.unit()
    } else {
        // One side of Deb's bounded polynomial mutation.
        let (room, u) = (if upwards { 1.0 - position } else { position }, rng.unit());
        1.0 - libm::pow(u + (1.0 - u) * libm::pow(1.0 - room, ETA + 1.0), 1.0 / (ETA + 1.0))
    };
    range.shift(value, sign * share)
}

/// The probability's slope along each slot of each scenario: exact for a network on the raw
/// encoding, and otherwise from finite differences.
pub fn gradients(space: &Space, fitted: &Fitted, scenarios: &[Scenario]) -> Result<Vec<Vec<f64>>> {
    if fitted.encoding == Encoding::Raw
        && let Some(slopes) = fitted.surrogate().gradients(&Encoding::Raw.matrix(space, scenarios))
    {
        return Ok((0..scenarios.len())
            .map(|row| slopes.row(row).iter().map(|&slope| slope.into()).collect())
            .collect());
    }
    let slots = || {
        space.fields().iter().flat_map(|field| field.slots.clone().map(move |slot| (field, slot)))
    };
    let mut probes = Vec::new();
    for scenario in scenarios {
        probes.push(scenario.clone());
        probes.extend(slots().map(|(field, slot)| {
            let mut probe = scenario.clone();
            probe.0[slot] = neighbour(field, slot, scenario.0[slot]);
            probe
        }));
    }
    let (probabilities, each) = (fitted.probabilities(space, &probes)?, 1 + space.slots());
    let differences = |(probes, heights): (&[Scenario], &[f64])| {
        let slope = |slot: usize| {
            let step = probes[slot + 1].0[slot] - probes[0].0[slot];
            if step == 0.0 { 0.0 } else { (heights[slot + 1] - heights[0]) / step }
        };
        (0..space.slots()).map(slope).collect()
    };
    Ok(probes.chunks(each).zip(probabilities.chunks(each)).map(differences).collect())
}

/// A near value that the slot may take.
fn neighbour(field: &Field, slot: usize, value: f64) -> f64 {
    match &field.domain {
        Domain::Subset { .. } => 1.0 - value,
        Domain::Choice { options, .. } => (value + 1.0) % options.len() as f64,
        Domain::Seed => value,
        domain => {
            let range = &domain.ranges()[slot - field.slots.start];
            range.shift(value, if range.position(value) > 0.5 { -PROBE_STEP } else { PROBE_STEP })
        }
    }
}
