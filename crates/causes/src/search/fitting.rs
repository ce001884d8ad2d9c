//! Fits a candidate's box to the episodes around it, by likelihood.
//!
//! Inside the box an episode fails often, and outside it as the background does. Each episode then
//! counts for or against holding it, by the logarithm of the ratio of those two chances, and the
//! best box has the greatest sum. Where the background seldom fails, a failure outweighs about three
//! passes. Where it often does, it takes several failures to outweigh one pass.

use super::axes::{Axes, Scale};
use super::memory::Sample;
use super::survey::Survey;
use super::zone::{Extent, Limit, SAME, Zone};

/// What a condition must add to the logarithm of the likelihood to be added.
const WORTH_A_CONDITION: f64 = 7.0;
const WORTH_SHRINKING: f64 = 1.0;
/// What it takes to show that a disturbance does less harm when there is more of it.
const WORTH_A_FAR_END: f64 = 4.0;
const BLURRED_WEIGHT: f64 = 0.25;
/// The share of its box that a cause is taken to fill.
const BOX_FILLING: f64 = 0.65;
/// An episode that a search chose may have failed through its other axes, so it counts for less.
const CHOSEN_WEIGHT: f64 = 0.5;
/// However many such failures there are, together they count for no more than this many do.
const CROWD: f64 = 6.0;

#[derive(Clone, Copy)]
pub struct Witness<'a> {
    pub point: &'a [f64],
    /// Above 0 for a failure, and below 0 for a pass.
    pub weight: f64,
    /// Whether its other axes were chosen with no regard to failing.
    pub is_impartial: bool,
}

impl Witness<'_> {
    pub fn failed(&self) -> bool {
        self.weight > 0.0
    }
}

pub struct Evidence<'a> {
    pub axes: &'a Axes,
    pub witnesses: Vec<Witness<'a>>,
    /// How many passes it takes to show that the cause has ended.
    pub telling_passes: usize,
}

impl<'a> Evidence<'a> {
    /// The episodes that bear on the candidate with this id, whose box is `zone`. `certainty` is
    /// how often its middle fails.
    pub fn gather(
        id: u32,
        zone: &Zone,
        certainty: f64,
        is_impartial: impl Fn(&Sample) -> bool,
        survey: &Survey<'a>,
    ) -> Self {
        let axes = survey.axes;
        let rate = BOX_FILLING * certainty;
        let surroundings = zone.grown(axes, |width| width + 0.15);
        let mut witnesses = Vec::new();
        for sample in survey.evidence(id) {
            let point = &sample.point[..];
            if surroundings.0.iter().filter(|limit| !limit.admits(point, axes)).count() > 1 {
                continue;
            }
            let is_otherwise_nominal = axes.settable > zone.0.len()
                && axes.off_nominal(point).all(|axis| zone.limit(axis).is_some());
            let outside = survey.chance_of_failing(is_otherwise_nominal).min(0.9);
            let inside = outside + rate * (1.0 - outside);
            let ratio = if sample.failed { inside / outside } else { 1.0 - rate };
            // Away from nominal, an edge is where the cause fails by itself. Other disturbances blur it.
            let is_blurred = survey.works_from_nominal()
                && !is_otherwise_nominal
                && axes.settable > zone.0.len();
            let weight = libm::log(ratio)
                * if is_blurred && (sample.failed || !zone.contains(point, axes)) {
                    BLURRED_WEIGHT
                } else {
                    1.0
                };
            let is_impartial = is_impartial(sample) || (is_otherwise_nominal && sample.is_fresh);
            witnesses.push(Witness { point, weight, is_impartial });
        }
        let is_chosen_failure = |own: &&Witness| {
            !own.is_impartial && own.failed() && surroundings.contains(own.point, axes)
        };
        let crowd = witnesses.iter().filter(is_chosen_failure).count() as f64;
        let discount = CHOSEN_WEIGHT * certainty * (CROWD / crowd).min(1.0);
        witnesses.iter_mut().filter(|own| !own.is_impartial).for_each(|own| own.weight *= discount);
        // Inside the cause, this many passes in a row would have a chance of about a third.
        let telling_passes =
            (libm::log(0.35) / libm::log(1.0 - certainty.min(0.9))).ceil() as usize;
        Self { axes, witnesses, telling_passes }
    }

    pub fn within<'b>(&'b self, zone: &'b Zone) -> impl Iterator<Item = &'b Witness<'a>> + Clone {
        self.witnesses.iter().filter(|witness| zone.contains(witness.point, self.axes))
    }

    pub fn score(&self, zone: &Zone) -> f64 {
        self.within(zone).map(|witness| witness.weight).sum()
    }

    /// Moves each limit to its best place around the anchor. An end moves outwards by at most
    /// `reach` of its span's width, so that it does not leap to another cause's failures.
    pub fn fit_limits(&self, zone: &mut Zone, anchor: &[f64], reach: impl Fn(f64) -> f64) {
        let allowed = zone.grown(self.axes, |width| 1.05 * reach(width));
        self.take_in_corners(zone, &allowed);
        for _ in 0..2 {
            for allowed in &allowed.0 {
                let others = zone.without(allowed.axis);
                let (mut best, score) = self.best_limit(allowed, anchor, self.within(&others));
                // A chancy cause has few failures to show, so a box shrinks only for good reason.
                if self.telling_passes > 1
                    && let Some(present) = zone.limit(allowed.axis)
                {
                    let mut both = best.clone();
                    both.take_in(present, self.axes);
                    let admitted =
                        self.within(&others).filter(|own| both.admits(own.point, self.axes));
                    if admitted.map(|witness| witness.weight).sum::<f64>() > score - WORTH_SHRINKING
                    {
                        best = both;
                    }
                }
                zone.add(best);
            }
        }
    }

    /// Runs each range of a disturbance's size to its harsher end, unless that part clearly passes.
    /// Near its limit an agent's falls are chaotic, and one pass beyond a failure shows no gap.
    pub fn run_to_harsher_ends(&self, zone: &mut Zone, anchor: &[f64]) {
        for axis in zone.axes() {
            let Some(end) = self.axes.harsher_end(axis, anchor[axis]) else { continue };
            let mut longer = zone.clone();
            let own = longer.0.iter_mut().filter(|limit| limit.axis == axis);
            own.for_each(|limit| limit.take_in(&Limit::at(axis, end, self.axes), self.axes));
            if self.score(&longer) > self.score(zone) - WORTH_A_FAR_END {
                *zone = longer;
            }
        }
    }

    /// A failure that lies outside two limits is taken in by moving neither of them alone.
    fn take_in_corners(&self, zone: &mut Zone, allowed: &Zone) {
        let mut score = self.score(zone);
        let outside: Vec<&Witness> = self
            .within(allowed)
            .filter(|witness| witness.failed() && !zone.contains(witness.point, self.axes))
            .collect();
        for witness in outside.iter().rev().take(16) {
            let mut wider = zone.clone();
            wider.0.iter_mut().for_each(|limit| limit.include(witness.point, self.axes));
            let wider_score = self.score(&wider);
            if wider_score > score {
                score = wider_score;
                *zone = wider;
            }
        }
    }

    /// The limit with the best score that admits the anchor, and that score. A span stays within
    /// `allowed`, or one value beyond it.
    fn best_limit<'b>(
        &self,
        allowed: &Limit,
        anchor: &[f64],
        witnesses: impl Iterator<Item = &'b Witness<'b>>,
    ) -> (Limit, f64) {
        let axis = &self.axes.list[allowed.axis];
        let centre = allowed.position(anchor, self.axes);
        let mut placed: Vec<(f64, f64)> = witnesses
            .map(|witness| (allowed.position(witness.point, self.axes), witness.weight))
            .collect();
        placed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let tied = placed.chunk_by(|a, b| b.0 - a.0 <= SAME);
        let totals: Vec<(f64, f64)> =
            tied.map(|tied| (tied[0].0, tied.iter().map(|entry| entry.1).sum())).collect();
        let is_centre = |position: f64| (position - centre).abs() <= SAME;
        let Some(bounds) = allowed.span() else {
            let kept = totals.iter().filter(|(option, total)| *total > 0.0 || is_centre(*option));
            let mut options: Vec<usize> = kept.clone().map(|entry| entry.0 as usize).collect();
            if let Err(place) = options.binary_search(&(centre as usize)) {
                options.insert(place, centre as usize);
            }
            let limit = Limit { axis: allowed.axis, extent: Extent::Options(options) };
            return (limit, kept.map(|entry| entry.1).sum());
        };
        let best_end = |side: usize, outwards: &mut dyn Iterator<Item = &(f64, f64)>| {
            let most = (bounds[side] - centre).abs() + axis.resolution(bounds[side]) + SAME;
            let mut best = (centre, 0.0);
            let mut sum = 0.0;
            for &(position, total) in outwards.take_while(|entry| (entry.0 - centre).abs() <= most)
            {
                sum += total;
                if sum > best.1 {
                    best = (position, sum);
                }
            }
            best
        };
        let low = best_end(0, &mut totals.iter().rev().filter(|entry| entry.0 < centre - SAME));
        let high = best_end(1, &mut totals.iter().filter(|entry| entry.0 > centre + SAME));
        let at_centre: f64 = totals.iter().filter(|entry| is_centre(entry.0)).map(|e| e.1).sum();
        let limit = Limit { axis: allowed.axis, extent: Extent::Span([low.0, high.0]) };
        (limit, low.1 + at_centre + high.1)
    }

    /// The axis of a limit that does no good: it admits everything, or what it shuts out fails too.
    pub fn needless_axis(&self, zone: &Zone) -> Option<usize> {
        let is_needless = |limit: &&Limit| {
            let others = zone.without(limit.axis);
            let shut_out = self.within(&others).filter(|own| !limit.admits(own.point, self.axes));
            // What it shuts out may all lie in other causes.
            let is_wide = limit.span().is_some_and(|[low, high]| high - low > 0.5);
            let shuts_out_no_pass = zone.0.len() > 1 && shut_out.clone().all(Witness::failed);
            let fresh = shut_out.filter(|witness| witness.is_impartial);
            let failures = fresh.clone().filter(|witness| witness.failed()).count();
            let score: f64 = fresh.map(|witness| witness.weight).sum();
            let is_nearly_whole =
                limit.span().is_some_and(|[low, high]| high - low > 0.8) && zone.0.len() > 1;
            limit.admits_everything(self.axes)
                || (is_wide && shuts_out_no_pass)
                || (failures >= 3 && score > 0.0 && zone.0.len() > 1)
                || (is_nearly_whole && score > -3.0)
        };
        zone.0.iter().find(is_needless).map(|limit| limit.axis)
    }

    /// A limit on a further axis that shuts out many of the box's passes and few of its failures.
    pub fn missing_limit(&self, zone: &Zone, anchor: &[f64]) -> Option<Limit> {
        let inside: Vec<Witness> =
            self.within(zone).filter(|own| own.is_impartial).copied().collect();
        let score: f64 = inside.iter().map(|witness| witness.weight).sum();
        let failures = inside.iter().filter(|witness| witness.failed()).count();
        if failures < 3 || 3 * failures > 2 * inside.len() {
            return None;
        }
        let free = (0..self.axes.list.len()).filter(|&axis| zone.limit(axis).is_none());
        let limits = free.map(|axis| {
            let extent = match self.axes.list[axis].scale {
                Scale::Number(_) => Extent::Span([anchor[axis] - 1.0, anchor[axis] + 1.0]),
                Scale::Options(_) => Extent::Options(Vec::new()),
            };
            self.best_limit(&Limit { axis, extent }, anchor, inside.iter())
        });
        // A few failures huddle together on some axis by chance, so the more there are the better.
        let is_telling = |limit: &Limit| {
            let admitted = inside.iter().filter(|own| limit.admits(own.point, self.axes));
            let share = admitted.count() as f64 / inside.len() as f64;
            let tries = (self.axes.list.len() * failures) as f64;
            -(failures as f64 - 1.0) * libm::log(share) > libm::log(tries) + 3.0
        };
        let best = limits.max_by(|a, b| a.1.total_cmp(&b.1))?;
        (best.1 > score + WORTH_A_CONDITION && is_telling(&best.0)).then_some(best.0)
    }

    /// For each end of a span, how far beyond it there have been enough passes, among the episodes
    /// in the middle of the other limits. `None` where there have not.
    pub fn gaps(&self, zone: &Zone, limit: &Limit) -> [Option<f64>; 2] {
        let Some([low, high]) = limit.span() else { return [None; 2] };
        let others = zone.without(limit.axis).core(0.12, self.axes);
        let passes = self.within(&others).filter(|witness| !witness.failed());
        let positions = passes.map(|witness| limit.position(witness.point, self.axes));
        let nearest = |beyond: &dyn Fn(f64) -> f64| {
            let mut gaps: Vec<f64> =
                positions.clone().map(beyond).filter(|&gap| gap > SAME).collect();
            gaps.sort_by(f64::total_cmp);
            gaps.get(self.telling_passes - 1).copied()
        };
        [nearest(&|position| low - position), nearest(&|position| position - high)]
    }

    /// The box with each end moved from its last failure towards the next pass.
    pub fn padded(&self, zone: &Zone) -> Zone {
        let mut padded = zone.clone();
        for limit in &zone.0 {
            let Some([low, high]) = limit.span() else { continue };
            let axis = &self.axes.list[limit.axis];
            let most =
                (0.08 * (high - low)).max(if self.telling_passes > 1 { 0.02 } else { 0.001 });
            let rooms =
                if axis.wraps() { [0.5 * (1.0 - high + low); 2] } else { [low, 1.0 - high] };
            let gaps = self.gaps(zone, limit);
            let pads = [0, 1].map(|side| match gaps[side] {
                Some(gap) => (0.4 * gap).min(most),
                None if rooms[side] < (0.5 * (high - low)).max(0.02) && !axis.wraps() => {
                    rooms[side]
                }
                None => most.min(rooms[side]),
            });
            let extent = Extent::Span([low - pads[0], high + pads[1]]);
            padded.add(Limit { axis: limit.axis, extent });
        }
        padded
    }

    /// The failure in the box that lies nearest to the middle of them all.
    pub fn central_failure(&self, zone: &Zone) -> Option<&'a [f64]> {
        let failures: Vec<&[f64]> =
            self.within(zone).filter(|own| own.failed()).map(|own| own.point).collect();
        let spread = |point: &&'a [f64]| -> f64 {
            let others = failures.iter().rev().take(32);
            let apart = |other: &&[f64]| -> f64 {
                let along = |limit: &Limit| {
                    self.axes.list[limit.axis].offset(point[limit.axis], other[limit.axis]).abs()
                };
                zone.0.iter().map(along).sum()
            };
            others.map(apart).sum()
        };
        failures.iter().rev().take(32).min_by(|a, b| spread(a).total_cmp(&spread(b))).copied()
    }
}
