//! Reads a candidate off the failures that no cause explains, with no further episodes.
//!
//! Isolation needs axes that can be set and a failure that can be reproduced. This needs neither,
//! so it serves features, first observations, and fields that only make failure more likely.

use super::axes::{Axes, Scale};
use super::survey::Survey;
use super::zone::{Extent, Limit, SAME, Zone};
use falter_core::{Result, Rng};
use std::collections::HashSet;

pub const FEWEST_FAILURES: usize = 8;
const MOST_LIMITS: usize = 4;
/// What a limit must add to the logarithm of the likelihood.
const WORTH_A_LIMIT: f64 = 8.0;
/// A numeric axis is cut at up to this many places.
const CUTS: usize = 24;
/// How many failures, and how many passes, are read.
const MOST_READ: usize = 600;
/// How many passes a scenario that was never run stands for.
const UNPLAYED_WEIGHT: f64 = 4.0;

struct Example {
    point: Vec<f64>,
    failed: bool,
    weight: f64,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    failures: f64,
    all: f64,
}

impl Tally {
    fn of<'a>(examples: impl Iterator<Item = &'a Example>) -> Self {
        examples.fold(Self::default(), |tally, example| Self {
            failures: tally.failures + f64::from(example.failed),
            all: tally.all + example.weight,
        })
    }

    fn less(self, part: Self) -> Self {
        Self { failures: self.failures - part.failures, all: self.all - part.all }
    }

    fn rate(self) -> f64 {
        self.failures / self.all.max(1.0)
    }

    fn log_likelihood(self) -> f64 {
        let term = |count: f64| if count > 0.0 { count * libm::log(count / self.all) } else { 0.0 };
        term(self.failures) + term(self.all - self.failures)
    }

    /// How much better two rates explain the whole than one does, if this part's is the higher.
    fn gain(self, whole: Self) -> f64 {
        let rest = whole.less(self);
        match self.rate() > rest.rate() && self.failures >= 5.0 {
            true => self.log_likelihood() + rest.log_likelihood() - whole.log_likelihood(),
            false => 0.0,
        }
    }
}

pub struct Induced {
    pub zone: Zone,
    pub anchor: Vec<f64>,
    /// The share of the examples in the zone that failed.
    pub rate: f64,
}

/// The box of a few limits that best parts the unexplained failures from the passes. Failures in
/// the `refuted` boxes are left out, so that those are not found again.
pub fn induce(survey: &Survey, refuted: &[Zone], rng: &mut Rng) -> Result<Option<Induced>> {
    let axes = survey.axes;
    let examples = examples(survey, refuted, rng)?;
    let whole = Tally::of(examples.iter());
    let inside = |zone: &Zone| -> Vec<&Example> {
        examples.iter().filter(|example| zone.contains(&example.point, axes)).collect()
    };
    let mut zone = Zone::default();
    let mut gain = 0.0;
    // A search's failures come in families, so they weigh less than their number says.
    let least_gain = |gain: f64| WORTH_A_LIMIT.max(0.15 * gain);
    while zone.0.len() < MOST_LIMITS - usize::from(axes.has_features()) {
        let members = inside(&zone);
        let free = (0..axes.list.len()).filter(|&axis| zone.limit(axis).is_none());
        let limits = free.filter_map(|axis| best_limit(axis, &members, whole, axes));
        match limits.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((limit, more)) if more > gain + least_gain(gain) => {
                zone.add(limit);
                gain = more;
            }
            _ => break,
        }
        for axis in zone.axes() {
            if let Some((limit, more)) = best_limit(axis, &inside(&zone.without(axis)), whole, axes)
            {
                zone.add(limit);
                gain = more;
            }
        }
    }
    let members = inside(&zone);
    let rate = Tally::of(members.iter().copied()).rate();
    let anchor = members.iter().find(|example| example.failed).filter(|_| !zone.0.is_empty());
    Ok(anchor.map(|anchor| Induced { anchor: anchor.point.clone(), zone, rate }))
}

fn examples(survey: &Survey, refuted: &[Zone], rng: &mut Rng) -> Result<Vec<Example>> {
    let axes = survey.axes;
    let (mut failures, mut passes): (Vec<_>, Vec<_>) =
        survey.unexplained().partition(|sample| sample.failed);
    failures.retain(|sample| !refuted.iter().any(|zone| zone.contains(&sample.point, axes)));
    // A search breeds families of failures that share most of their values. One of each is enough.
    rng.shuffle(&mut failures);
    let mut seen = HashSet::new();
    failures.retain(|sample| {
        let is_telltale = |&axis: &usize| {
            let position = sample.point[axis];
            axes.list[axis].resolution(position) == 0.0
                && ![0.0, 1.0, axes.nominal[axis]].contains(&position)
        };
        let marks: Vec<_> = (0..axes.settable)
            .filter(is_telltale)
            .map(|axis| (axis, sample.point[axis].to_bits()))
            .collect();
        let is_first = !marks.iter().any(|mark| seen.contains(mark));
        if is_first {
            seen.extend(marks);
        }
        is_first
    });
    let samples =
        rng.choose(&mut failures, MOST_READ).iter().chain(&*rng.choose(&mut passes, MOST_READ));
    let mut examples: Vec<Example> = samples
        .map(|own| Example { point: own.point.clone(), failed: own.failed, weight: 1.0 })
        .collect();
    // The search's passes lie near its failures. Where failures are rare, scenarios that were never
    // run can stand for the passes of the rest of the space.
    if axes.settable > 0 && !survey.are_failures_common() {
        for _ in 0..(4 * failures.len()).clamp(MOST_READ / 2, 2 * MOST_READ) {
            let point = axes.point(&axes.space.sample(rng)?, &[]);
            if !survey.is_near_a_cause(&point) {
                examples.push(Example { point, failed: false, weight: UNPLAYED_WEIGHT });
            }
        }
    }
    Ok(examples)
}

/// The limit on this axis that gains most among the members, and its gain.
fn best_limit(
    axis: usize,
    members: &[&Example],
    whole: Tally,
    axes: &Axes,
) -> Option<(Limit, f64)> {
    let mut sorted = members.to_vec();
    sorted.sort_by(|a, b| a.point[axis].total_cmp(&b.point[axis]));
    let position = |example: &Example| example.point[axis];
    let mut groups: Vec<&[&Example]> =
        sorted.chunk_by(|a, b| position(b) - position(a) <= SAME).collect();
    let tally = |group: &[&Example]| Tally::of(group.iter().copied());
    let is_choice = matches!(axes.list[axis].scale, Scale::Options(_));
    if is_choice {
        groups.sort_by(|a, b| tally(b).rate().total_cmp(&tally(a).rate()));
    }
    // Each cut is the number of groups before it, with their tally. Cuts are spaced by failures as
    // well as by examples, since the failures may crowd into a narrow range.
    let all = tally(&sorted);
    let mut cuts = vec![(0, Tally::default())];
    let mut sum = Tally::default();
    for (place, group) in groups.iter().enumerate() {
        let part = tally(group);
        sum = Tally { failures: sum.failures + part.failures, all: sum.all + part.all };
        let since = sum.less(cuts[cuts.len() - 1].1);
        let progress = since.all / all.all + since.failures / all.failures.max(1.0);
        if is_choice || progress * CUTS as f64 >= 1.0 || place + 1 == groups.len() {
            cuts.push((place + 1, sum));
        }
    }
    let mut best: Option<(usize, usize, f64)> = None;
    for (place, &(first, before)) in
        cuts.iter().enumerate().take(if is_choice { 1 } else { cuts.len() })
    {
        for &(last, until) in &cuts[place + 1..] {
            let ends = usize::from(first > 0) + usize::from(last < groups.len());
            let gain = until.less(before).gain(whole) * if ends == 2 { 0.93 } else { 1.0 };
            if ends > 0 && best.is_none_or(|best| gain > best.2) {
                best = Some((first, last, gain));
            }
        }
    }
    let (first, last, gain) = best?;
    let extent = if is_choice {
        let mut options: Vec<usize> =
            groups[..last].iter().map(|own| position(own[0]) as usize).collect();
        options.sort_unstable();
        Extent::Options(options)
    } else {
        let low = if first == 0 { 0.0 } else { position(groups[first][0]) };
        let high = if last == groups.len() { 1.0 } else { position(groups[last - 1][0]) };
        Extent::Span([low, high])
    };
    Some((Limit { axis, extent }, gain))
}
