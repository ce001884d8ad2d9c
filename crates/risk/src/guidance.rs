//! What the episodes so far say about where to draw the next round.

use crate::bell::Bell;
use crate::interval::Weights;
use crate::mixture::{Mixture, best_shares};
use crate::point::Point;
use crate::ranking::{Scorer, TILTS, tilted_density};
use crate::round::{Draw, Ranked, Recipe};
use crate::seeking::{COMMON_RISK, is_unsettable};
use crate::shape::Shape;
use crate::target::Target;
use falter_causes::Region;
use falter_core::{PastEpisode, Rollout, Scenario, Space, Verdict};
use falter_search::start_code;
use falter_triage::{Experience, Ranker};
use rayon::ThreadPool;
use std::collections::VecDeque;

/// The share of a round that is drawn plainly. It is least in a lesson on rare failures, and where
/// the ranking does the work, which reaches everywhere itself. It is most where no margin leads to
/// failures, so that only plain draws can meet a new region.
const LEAST_PLAIN: f64 = 0.12;
const USUAL_PLAIN: f64 = 0.4;
const PLAIN_IF_BLIND: f64 = 0.7;
/// Each shape keeps this much of its usual share, however little it seems to help.
const KEPT_IF_COMMON: f64 = 0.1;
const KEPT_IF_RARE: f64 = 0.5;
/// How many of the latest failures, and of the latest margins of each sort, are remembered.
const REMEMBERED: usize = 2000;
/// Shares are fitted to no fewer failures than this.
const ENOUGH_TO_FIT: usize = 12;
/// The shapes have settled once a round's failures are worth this many of equal weight.
const SETTLED_FAILURES: f64 = 10.0;
/// A target learns from a failure where its density is over this, and within this factor of the
/// highest.
const CLAIMING_DENSITY: f64 = 2.0;
const RIVALRY: f64 = 10.0;
/// A failure is a stray if its weight would be over this many times the risk.
const STRAY_WEIGHT: f64 = 300.0;
const MOST_STRAY_TARGETS: usize = 6;
/// Random scenarios that are ranked for each one that is run. A seed's rank costs a reset.
const CANDIDATES: usize = 64;
const SEED_CANDIDATES: usize = 14;
/// A past episode was played by an earlier agent, so it teaches less.
const PAST_WEIGHT: f32 = 0.3;

struct Failure {
    point: Point,
    /// `None` for one that the search chose.
    weight: Option<f64>,
    place: Option<f64>,
}

#[derive(Default)]
pub struct Guidance {
    /// The causes' targets come first, in the causes' order.
    targets: Vec<Target>,
    /// The shapes of each target in the latest round.
    shapes: Vec<Vec<(Shape, f64)>>,
    failures: VecDeque<Failure>,
    experience: Experience,
    /// With how much experience it was fitted.
    ranker: Option<(Ranker, usize)>,
    /// Whether a failure lay where the shapes do not help.
    has_scattered_failures: bool,
    /// The margins of passes that were drawn plainly, and of those drawn near failures.
    plain_margins: Vec<f64>,
    guided_margins: Vec<f64>,
    /// The episodes of all rounds, and their failures.
    drawn: usize,
    all: Weights,
    /// The failures since the last fit.
    latest: Weights,
    is_common: bool,
}

impl Guidance {
    pub fn learn_history<'a>(
        &mut self,
        history: impl Iterator<Item = &'a PastEpisode>,
        space: &Space,
    ) {
        for past in history.filter(|_| !space.is_only_a_seed()) {
            let verdict = if past.failed { Verdict::Fail } else { Verdict::Pass };
            self.experience.add(space.encode(&past.scenario), verdict, None, PAST_WEIGHT);
        }
    }

    /// Teaches the surrogate an episode, however it was chosen.
    pub fn learn(&mut self, scenario: &Scenario, rollout: &Rollout, space: &Space) {
        let code = match space.is_only_a_seed() {
            true => start_code(&rollout.start),
            false => space.encode(scenario),
        };
        self.experience.add(code, rollout.verdict, rollout.margin, 1.0);
    }

    pub fn aim_at(
        &mut self,
        regions: Vec<Region>,
        anchors: Vec<Bell>,
        is_common: bool,
        space: &Space,
    ) {
        self.targets = regions.into_iter().map(|region| Target::of_cause(region, space)).collect();
        self.targets.extend(anchors.into_iter().map(Target::of_anchor));
        self.is_common = is_common;
    }

    /// The place of the cause that a failure here is put down to.
    pub fn cause_of(&self, scenario: &Scenario, start: &[f32], space: &Space) -> Option<usize> {
        let regions = || self.targets.iter().map_while(|target| target.region.as_ref());
        regions()
            .position(|region| region.holds(space, scenario, start))
            .or_else(|| regions().position(|region| region.explains(space, scenario, start)))
            .or_else(|| self.targets.iter().position(|target| target.is_near(scenario, space)))
    }

    /// Takes in a failure of the search.
    pub fn add_found(&mut self, point: Point, cause: Option<usize>) {
        if let Some(cause) = cause {
            self.targets[cause].add(point.clone(), None);
        }
        self.has_scattered_failures |= self.is_common && cause.is_none();
        self.remember(Failure { point, weight: None, place: None });
    }

    /// Takes in an episode of a round.
    pub fn add_drawn(&mut self, draw: Draw, rollout: &Rollout, cause: Option<usize>) {
        let Draw { point, weight, is_plain, place } = draw;
        self.drawn += 1;
        let margins = if is_plain { &mut self.plain_margins } else { &mut self.guided_margins };
        if rollout.verdict == Verdict::Pass && margins.len() < REMEMBERED {
            margins.push(rollout.margin.unwrap_or(f64::INFINITY));
        }
        if !rollout.failed() {
            return;
        }
        self.all.add(weight);
        self.latest.add(weight);
        self.has_scattered_failures |= weight > 0.5;
        let densities = (0..self.shapes.len()).map(|target| self.density(target, &point));
        let densities: Vec<f64> = densities.collect();
        // The search may have cut one region into several causes, so a failure can teach several.
        let least = densities.iter().fold(CLAIMING_DENSITY, |least, own| least.max(own / RIVALRY));
        let claimants: Vec<usize> =
            (0..densities.len()).filter(|&own| densities[own] >= least).collect();
        for target in claimants.iter().copied().chain(cause.filter(|_| claimants.is_empty())) {
            self.targets[target].add(point.clone(), Some(weight));
        }
        self.remember(Failure { point, weight: Some(weight), place });
    }

    fn remember(&mut self, failure: Failure) {
        self.failures.push_back(failure);
        self.failures.drain(..self.failures.len().saturating_sub(REMEMBERED));
    }

    fn density(&self, target: usize, point: &Point) -> f64 {
        self.shapes[target].iter().map(|(shape, share)| share * shape.density(point)).sum()
    }

    /// Whether there is anything to aim a round at.
    pub fn has_aim(&self) -> bool {
        !self.targets.is_empty() || !self.failures.is_empty()
    }

    pub fn is_common(&self) -> bool {
        self.is_common
    }

    pub fn known_failures(&self) -> Vec<&Point> {
        self.failures.iter().map(|failure| &failure.point).collect()
    }

    /// Whether a region that matters could fail with nothing to lead the search there: most random
    /// passes have one and the same margin, or passes near failures have no lower ones.
    pub fn is_blind(&self) -> bool {
        let mut plain = self.plain_margins.clone();
        plain.sort_by(f64::total_cmp);
        let longest_tie = plain.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(0);
        let share_below = |&margin: &f64| {
            plain.partition_point(|&other| other <= margin) as f64 / plain.len() as f64
        };
        let guided = &self.guided_margins;
        let is_flat = 2 * longest_tie > plain.len();
        let is_unrelated = guided.iter().map(share_below).sum::<f64>() > 0.42 * guided.len() as f64;
        plain.len() > 2 && (is_flat || is_unrelated)
    }

    /// Fits the shapes and the surrogate to the episodes so far. False if the shapes have yet to
    /// settle: a new target has begun, or a few of the last round's failures had most of its weight.
    pub fn refit(&mut self, seed: u64, space: &Space, pool: &ThreadPool) -> bool {
        // The search may not have seen how common failures are, where it could name no cause.
        let least_risk = self.all.rate(self.drawn.max(1) as f64, 0.0, 0.0).low;
        self.is_common |= least_risk > 0.5 * COMMON_RISK;
        self.shapes = self.targets.iter().map(|target| target.shapes(space)).collect();
        let stray_target = self.target_of_strays(space);
        let has_new_target = stray_target.is_some();
        self.shapes.extend(stray_target.iter().map(|target| target.shapes(space)));
        self.targets.extend(stray_target);

        let is_shapeless = self.shapes.is_empty() || self.shapes.iter().any(Vec::is_empty);
        let reads_more_than_fields = |region: &Region| {
            region.bounds.iter().any(|bound| bound.quantity.field(space).is_none())
        };
        let mut regions = self.targets.iter().filter_map(|target| target.region.as_ref());
        let needs_ranker =
            is_shapeless || self.has_scattered_failures || regions.any(reads_more_than_fields);
        let added = self.experience.added;
        let is_stale = self.ranker.as_ref().is_none_or(|(_, then)| added > then + self.drawn / 6);
        if self.has_aim() && needs_ranker && is_stale {
            self.ranker = pool.install(|| Ranker::fit(&self.experience, seed)).zip(Some(added));
        }
        let latest = std::mem::take(&mut self.latest);
        let is_even = latest.sum * latest.sum > SETTLED_FAILURES * latest.squares;
        let is_near_common = self.all.sum > 0.5 * COMMON_RISK * self.drawn as f64;
        self.is_common || is_near_common || (is_even && !has_new_target)
    }

    fn target_of_strays(&self, space: &Space) -> Option<Target> {
        let unnamed = self.targets.iter().filter(|target| target.region.is_none()).count();
        if self.drawn == 0 || self.is_common || unnamed >= MOST_STRAY_TARGETS {
            return None;
        }
        let risk = self.all.sum / self.drawn as f64;
        let is_stray = |point: &&Point| {
            let density: f64 =
                (0..self.shapes.len()).map(|target| self.density(target, point)).sum();
            STRAY_WEIGHT * risk * (1.0 + density) < 1.0
        };
        let strays: Vec<&Point> =
            self.known_failures().into_iter().rev().filter(is_stray).take(200).collect();
        Target::of_strays(&strays, space)
    }

    /// How to draw a round of this size, as things were last fitted.
    pub fn recipe<'a>(
        &'a self,
        size: usize,
        is_lesson: bool,
        plain_acceptance: f64,
        space: &'a Space,
        pool: &'a ThreadPool,
    ) -> Recipe<'a> {
        let (shapes, mut usual): (Vec<Shape>, Vec<f64>) =
            self.shapes.iter().flatten().cloned().unzip();
        let ranker = self.ranker.as_ref().map(|(ranker, _)| ranker);
        if ranker.is_some() {
            // The ranking begins with twice the shapes' share if failures are common, or else half.
            let all_shapes = usual.iter().sum::<f64>().max(1.0);
            usual.extend([all_shapes * if self.is_common { 1.0 } else { 0.25 }; 2]);
        }
        let plain = match () {
            () if is_unsettable(space) || (is_lesson && !self.is_common) => LEAST_PLAIN,
            () if self.is_blind() && !self.is_common => PLAIN_IF_BLIND,
            () => USUAL_PLAIN,
        };
        let scale = (1.0 - plain) / usual.iter().sum::<f64>();
        usual.iter_mut().for_each(|share| *share *= scale);

        let candidates = if space.is_only_a_seed() { SEED_CANDIDATES } else { CANDIDATES };
        let evidence = |failure: &Failure| {
            let weight = failure.weight?;
            let mut densities: Vec<f64> =
                shapes.iter().map(|own| own.density(&failure.point)).collect();
            if ranker.is_some() {
                // The surrogate has since learned this failure, so only its place of then is fair.
                let place = failure.place?;
                densities.extend(TILTS.map(|tilt| tilted_density(place, tilt, candidates)));
            }
            Some((weight, densities))
        };
        let evidence: Vec<_> = self.failures.iter().filter_map(evidence).collect();
        let mut shares = usual;
        if evidence.len() >= ENOUGH_TO_FIT {
            let kept = if self.is_common { KEPT_IF_COMMON } else { KEPT_IF_RARE };
            let best = best_shares(&shares, &evidence);
            for (share, best) in shares.iter_mut().zip(best) {
                *share = kept * *share + (1.0 - kept) * best;
            }
        }
        let (shaped, tilted) = shares.split_at(shapes.len());
        let ranked = ranker.map(|ranker| Ranked {
            scorer: Scorer { ranker, space, pool },
            shares: [tilted[0], tilted[1]],
            candidates,
        });
        let mixture = Mixture::new(shapes, shaped);
        Recipe { size, mixture, shaped_share: shaped.iter().sum(), ranked, plain_acceptance }
    }
}
