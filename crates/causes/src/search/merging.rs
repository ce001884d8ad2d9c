//! Keeps the list of candidates free of duplicates.

use super::axes::Axes;
use super::candidate::Candidate;
use super::survey::Survey;
use super::zone::Limit;

/// How many tiny boxes on many axes are listed.
const MOST_SPECKS: usize = 2;

/// The credible candidates, without the small patches beside larger ones.
pub fn worth_listing<'a>(candidates: &'a [Candidate], survey: &Survey) -> Vec<&'a Candidate> {
    let is_checked = |own: &Candidate| own.passed_check(survey.background).is_some();
    let credible: Vec<&Candidate> =
        candidates.iter().flat_map(|own| own.reportable(survey)).collect();
    let mut specks = 0;
    let is_listed = |own: &&Candidate| {
        let outshines = |other: &&Candidate| {
            (is_checked(other) || !is_checked(own)) && own.is_a_satellite_of(other, survey.axes)
        };
        if credible.iter().any(outshines) || (own.is_a_speck() && !is_checked(own)) {
            return false;
        }
        specks += usize::from(own.is_a_speck());
        !own.is_a_speck() || specks <= MOST_SPECKS
    };
    credible.iter().copied().filter(is_listed).collect()
}

/// Removes one candidate that is the same cause as another, if there is one.
pub fn merge_one(candidates: &mut Vec<Candidate>, survey: &Survey) -> bool {
    for kept in 0..candidates.len() {
        for other in (0..candidates.len()).filter(|&other| other != kept) {
            let is_twin =
                kept < other && are_twins(&candidates[kept], &candidates[other], survey.axes);
            if is_twin && candidates[other].is_confirmed() {
                let twin = candidates[other].clone();
                take_in(&mut candidates[kept], &twin, survey.axes);
            }
            if is_twin || covers(&candidates[kept], &candidates[other], survey) {
                candidates.remove(other);
                return true;
            }
        }
    }
    false
}

/// Whether the two have the same axes, and ranges that touch or nearly so.
fn are_twins(first: &Candidate, second: &Candidate, axes: &Axes) -> bool {
    let halo = first.territory(axes).halo;
    let apart = halo.0.iter().zip(&second.zone.0).filter(|(own, its)| !own.meets(its, axes));
    let apart: Vec<&Limit> = apart.map(|(own, _)| own).collect();
    // Two options of one choice, with the same ranges otherwise, are one cause too.
    let is_one_choice = |limit: &Limit| {
        limit.span().is_none()
            && matches!(axes.list[limit.axis].quantity, crate::Quantity::Choice(_))
    };
    first.zone.axes() == second.zone.axes()
        && (apart.is_empty() || (apart.len() == 1 && is_one_choice(apart[0])))
}

fn take_in(kept: &mut Candidate, twin: &Candidate, axes: &Axes) {
    for zone in [&mut kept.tight, &mut kept.zone] {
        zone.0.iter_mut().zip(&twin.tight.0).for_each(|(own, its)| own.take_in(its, axes));
    }
    kept.confirmations.failures += twin.confirmations.failures;
    kept.confirmations.episodes += twin.confirmations.episodes;
}

/// Whether `wide` is a credible cause that accounts for `narrow`: it has only some of its axes, or
/// axes that follow from them, and lies around nearly all of its failures.
fn covers(wide: &Candidate, narrow: &Candidate, survey: &Survey) -> bool {
    let axes = survey.axes;
    let has_fewer_axes = wide.zone.0.len() < narrow.zone.0.len()
        && wide.zone.0.iter().all(|limit| narrow.zone.limit(limit.axis).is_some());
    let territory = wide.territory(axes);
    let is_around = if has_fewer_axes {
        territory.is_near(&narrow.anchor, axes)
    } else if !wide.zone.is_settable(axes) && wide.zone.0.len() <= narrow.zone.0.len() {
        let own = survey
            .memory
            .samples
            .iter()
            .filter(|sample| sample.failed && narrow.zone.contains(&sample.point, axes));
        let near = own.clone().filter(|sample| territory.is_near(&sample.point, axes));
        10 * near.count() >= 9 * own.count()
    } else {
        false
    };
    is_around && wide.is_credible(survey)
}
