//! Follows the margin down from one episode, until that fails or stops falling.
//!
//! Its episodes share a seed, so that their margins differ only by their scenarios. Some of them
//! test whether the axes that seem idle really are. The others move the active axes to where a
//! local model hopes for the lowest margin, within a trust region.

use super::basin::{Basin, Ceilings};
use super::local_model::LocalModel;
use super::memory::{Memory, Sample};
use super::proposer::{Proposal, Proposer, Role};
use super::survey::Survey;
use falter_core::{Result, Rng};
use serde::{Deserialize, Serialize};

/// How many of its latest episodes the model reads.
const WINDOW: usize = 36;
/// No descent runs more episodes than this.
const LONGEST: usize = 120;
const FIRST_RADIUS: f64 = 0.2;
/// How far a test moves an idle axis. A long move might reach another basin.
const TEST_STEP: f64 = 0.08;
/// How many points the model weighs for each step.
const STEPS_WEIGHED: usize = 60;
/// It stalls after this many episodes with no clear gain, and one more for every four axes.
const PATIENCE: usize = 13;
/// A gain is clear if it covers this share of the way that is left to failing.
const CLEAR_GAIN: f64 = 0.12;
/// It goes on for this many episodes after a failure, since one on the very edge is hard to isolate.
const DEEPENING: usize = 3;
const DEEPENING_UNDER_NOISE: usize = 15;

#[derive(Serialize, Deserialize)]
pub struct Descent {
    pub id: u32,
    pub channel: usize,
    /// The ids of its samples.
    pub members: Vec<u64>,
    /// The id of the sample that it stands at.
    pub best: u64,
    pub active: Vec<usize>,
    radius: f64,
    /// The share of the idle axes that a test moves at once.
    tested_share: f64,
    /// Whether moving all the idle axes has lately changed nothing.
    is_sure_of_axes: bool,
    /// The margin at the last clear gain, and the episodes since then.
    milestone: f64,
    since_gain: usize,
    since_failure: usize,
    proposed: usize,
    /// The margin's noise, as the model last judged it.
    noise: f64,
    /// The range of the margins that the model last read.
    spread: f64,
    /// How many descents have ended where this one began.
    pub earlier_descents: u32,
}

pub enum Outcome {
    /// The id of its deepest failure.
    Failure(u64),
    /// The bottom of a basin that does not fail.
    Bottom,
    /// It slid into a known basin, or the margin is flat.
    Nothing,
}

impl Descent {
    pub fn new(id: u32, channel: usize, start: &Sample) -> Self {
        Self {
            id,
            channel,
            members: vec![start.id],
            best: start.id,
            active: Vec::new(),
            radius: FIRST_RADIUS,
            tested_share: 0.3,
            is_sure_of_axes: false,
            milestone: start.margin(channel).unwrap_or_default(),
            since_gain: 0,
            since_failure: 0,
            proposed: 0,
            noise: 0.0,
            spread: 0.0,
            earlier_descents: 0,
        }
    }

    /// Takes in the earlier episodes that differ from its start in an axis or two, as those of the
    /// set-up checks do. They show which axes matter as well as its own tests would.
    pub fn adopt_neighbours(&mut self, start: &Sample, survey: &Survey) {
        let settable = survey.axes.settable;
        let is_neighbour = |sample: &&Sample| {
            let differences = (0..settable).filter(|&axis| sample.point[axis] != start.point[axis]);
            sample.seed == start.seed && (1..=2).contains(&differences.count())
        };
        let neighbours = survey.memory.samples.iter().filter(is_neighbour);
        self.members.extend(neighbours.take(WINDOW).map(|sample| sample.id));
    }

    /// The basin that it is in, as far as it knows.
    pub fn basin(&self, memory: &Memory) -> Option<Basin> {
        let mut basin =
            Basin::new(self.channel, &self.active, &memory.get(self.best)?.point, self.best);
        basin.descents += self.earlier_descents;
        Some(basin)
    }

    fn is_noisy(&self) -> bool {
        self.noise > 0.08 * self.spread
    }

    /// Takes in one of its episodes. A test moved idle axes alone.
    pub fn learn(&mut self, sample: &Sample, is_test: bool, memory: &Memory) {
        self.members.push(sample.id);
        let best = memory.get(self.best).and_then(|best| best.margin(self.channel));
        let (Some(margin), Some(best)) = (sample.margin(self.channel), best) else { return };
        if !is_test {
            let growth = if margin < best { 1.2 } else { 0.85 };
            let least = if self.is_noisy() { 0.12 } else { 0.01 };
            self.radius = (self.radius * growth).clamp(least, 0.5);
        } else if (margin - best).abs() <= 0.02 * self.spread + 2.0 * self.noise {
            self.is_sure_of_axes = self.tested_share == 1.0 && !self.is_noisy();
            self.tested_share = (self.tested_share * 1.5).min(1.0);
        } else {
            self.is_sure_of_axes = false;
            self.tested_share = (self.tested_share * 0.75).max(0.25);
        }
    }

    /// Its samples' points and margins. Those that a known basin pulled down would mislead it.
    fn data<'a>(&self, survey: &Survey<'a>, ceilings: &Ceilings) -> Vec<(&'a Sample, f64)> {
        let samples = self.members.iter().filter_map(|&id| survey.memory.get(id));
        let mut data: Vec<(&Sample, f64)> =
            samples.filter_map(|sample| Some((sample, sample.margin(self.channel)?))).collect();
        let is_own = |(sample, margin): &(&Sample, f64)| {
            !survey.is_near_a_cause(&sample.point)
                && (self.earlier_descents > 0 || *margin < ceilings.at(&sample.point, survey.axes))
        };
        let own = data.iter().filter(|entry| is_own(entry));
        let lowest = own.map(|entry| entry.1).fold(f64::INFINITY, f64::min);
        data.retain(|entry| entry.1 >= lowest && (!entry.0.failed || is_own(entry)));
        data
    }

    /// Proposes up to `count` episodes, or else says how it ended.
    pub fn advance(
        &mut self,
        count: usize,
        survey: &Survey,
        ceilings: &Ceilings,
        proposer: &mut Proposer,
    ) -> Result<Option<Outcome>> {
        let mut data = self.data(survey, ceilings);
        data.sort_by(|a, b| a.1.total_cmp(&b.1));
        let Some(&(lowest, _)) = data.first() else { return Ok(Some(Outcome::Nothing)) };
        let failures: Vec<(&Sample, f64)> =
            data.iter().filter(|entry| entry.0.failed).copied().collect();
        data[1..].sort_by_key(|(sample, _)| std::cmp::Reverse(sample.id));
        data.truncate(WINDOW);
        let pairs: Vec<_> =
            data.iter().map(|(sample, margin)| (&sample.point[..], *margin)).collect();

        let model = LocalModel::fit(&pairs, &self.active, survey.axes, &mut proposer.rng);
        self.spread = data.iter().map(|entry| entry.1 - data[0].1).fold(0.0, f64::max);
        let mut best = (lowest, data[0].1);
        if let Some(model) = &model {
            self.active.clone_from(&model.active);
            self.noise = model.noise();
            if self.is_noisy() {
                let smoothed =
                    data.iter().map(|&(sample, _)| (sample, model.expected(&sample.point)));
                best = smoothed.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or(best);
            }
        }
        self.best = best.0.id;
        let depth = |&(sample, margin): &(&Sample, f64)| {
            model
                .as_ref()
                .filter(|_| self.is_noisy())
                .map_or(margin, |model| model.expected(&sample.point))
        };
        let failure =
            failures.iter().min_by(|a, b| depth(a).total_cmp(&depth(b))).map(|entry| entry.0.id);
        self.note_progress(best.1, survey);

        let deepening = if survey.noise > 0.0 { DEEPENING_UNDER_NOISE } else { DEEPENING };
        let patience = PATIENCE + survey.axes.settable.min(60) / 4;
        let patience = if self.is_noisy() { patience + patience / 2 } else { patience };
        let is_stalled = self.since_gain >= patience || self.proposed >= LONGEST;
        match failure {
            Some(id) if is_stalled || self.since_failure >= deepening => {
                return Ok(Some(Outcome::Failure(id)));
            }
            Some(_) => self.since_failure += count,
            None if model.is_none() && self.proposed >= 6 => return Ok(Some(Outcome::Nothing)),

            None if is_stalled => return Ok(Some(Outcome::Bottom)),
            None => {}
        }
        self.propose(count, best, model.as_ref(), survey, ceilings, proposer)?;
        Ok(None)
    }

    fn note_progress(&mut self, margin: f64, survey: &Survey) {
        let way_left = match survey.threshold(self.channel) {
            Some(threshold) if threshold < self.milestone => self.milestone - threshold,
            _ => f64::INFINITY,
        };
        if self.milestone - margin > CLEAR_GAIN * way_left.min(self.spread) {
            self.milestone = margin;
            self.since_gain = 0;
        }
    }

    fn propose(
        &mut self,
        count: usize,
        (best, margin): (&Sample, f64),
        model: Option<&LocalModel>,
        survey: &Survey,
        ceilings: &Ceilings,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let axes = survey.axes;
        let is_open = |point: &[f64], hoped: f64| {
            !survey.is_near_a_cause(point)
                && (self.earlier_descents > 0 || hoped < ceilings.at(point, axes))
        };
        let mut taken = vec![best.point.clone()];
        let mut tests = 0;
        for slot in 0..count {
            let turn = self.proposed + slot;
            let is_opening = self.members.len() + slot <= 1 + axes.settable.ilog2() as usize;
            let is_due = turn.is_multiple_of(3)
                && turn > 0
                && (!self.is_sure_of_axes || self.since_gain >= 6);
            let mover = model.filter(|model| {
                !model.active.is_empty()
                    && !is_opening
                    && (!is_due || model.active.len() == axes.settable)
            });
            for attempt in 0..12 {
                let rng = &mut proposer.rng;
                let point = match mover {
                    Some(model) if attempt < 4 => {
                        let daring = ((taken.len() - 1 - tests) % 3) as f64;
                        let point = self.step(model, daring, &taken, survey, &is_open, rng);
                        // While in doubt, a step may test idle axes as well, and the model parts the two.
                        let is_in_doubt =
                            !self.is_sure_of_axes && self.active.len() < axes.settable;
                        if slot > 0 && is_in_doubt && rng.chance(0.5) {
                            point.map(|own| self.test(&own, survey, rng))
                        } else {
                            point
                        }
                    }
                    _ => Some(self.test(&best.point, survey, rng))
                        .filter(|point| attempt >= 8 || is_open(point, margin)),
                };
                let Some(point) = point.filter(|point| !taken.contains(point)) else { continue };
                if let Some(scenario) = axes.scenario(&point, &best.scenario)? {
                    let is_test = self.active.iter().all(|&axis| point[axis] == best.point[axis]);
                    let role = Role::Descent { id: self.id, is_test };
                    proposer.push(Proposal::variation(scenario, best, role));
                    taken.push(point);
                    tests += usize::from(is_test);
                    break;
                }
            }
        }
        self.proposed += count;
        self.since_gain += count;
        Ok(())
    }

    /// The point with some of its idle axes moved, or some of all if none is idle.
    fn test(&self, from: &[f64], survey: &Survey, rng: &mut Rng) -> Vec<f64> {
        let settable = survey.axes.settable;
        let mut idle: Vec<usize> = (0..settable)
            .filter(|axis| !self.active.contains(axis) || self.active.len() == settable)
            .collect();
        let count = (self.tested_share * idle.len() as f64 + rng.unit()) as usize;
        let mut point = from.to_vec();
        for &mut axis in rng.choose(&mut idle, count.max(1)) {
            let size = rng.between(0.5, 1.5) * TEST_STEP * if self.is_noisy() { 3.0 } else { 1.0 };
            let step = if rng.chance(0.5) { size } else { -size };
            let is_blocked = !(0.0..=1.0).contains(&(from[axis] + 0.5 * step));
            point[axis] = survey.axes.list[axis].moved(
                from[axis],
                if is_blocked { -step } else { step },
                rng,
            );
        }
        point
    }

    /// The most hopeful point in the trust region around the first of `taken`, away from them all.
    fn step(
        &self,
        model: &LocalModel,
        daring: f64,
        taken: &[Vec<f64>],
        survey: &Survey,
        is_open: &impl Fn(&[f64], f64) -> bool,
        rng: &mut Rng,
    ) -> Option<Vec<f64>> {
        let list = &survey.axes.list;
        let apart = |a: &[f64], b: &[f64]| {
            let along = |&axis: &usize| list[axis].offset(a[axis], b[axis]).abs();
            self.active.iter().map(along).fold(0.0, f64::max)
        };
        let mut chosen: Option<(Vec<f64>, f64)> = None;
        for draw in 0..STEPS_WEIGHED {
            let refined = chosen.as_ref().filter(|_| draw >= 20);
            let reach = self.radius * if refined.is_some() { rng.between(0.05, 0.5) } else { 0.7 };
            let mut point = refined.map_or(&taken[0], |(point, _)| point).clone();
            for &axis in &self.active {
                if list[axis].range().is_some() {
                    let offset =
                        list[axis].offset(taken[0][axis], point[axis]) + reach * rng.normal();
                    let most = self.radius.max(list[axis].resolution(point[axis]));
                    point[axis] = list[axis].snap(taken[0][axis] + offset.clamp(-most, most));
                }
                if rng.chance(0.15) && list[axis].resolution(point[axis]) > reach {
                    point[axis] = list[axis].moved(point[axis], reach * rng.normal(), rng);
                }
            }
            if taken.iter().any(|other| apart(&point, other) < 0.1 * self.radius) {
                continue;
            }
            let hoped = model.hoped(&point, daring);
            if chosen.as_ref().is_none_or(|(_, least)| hoped < *least) && is_open(&point, hoped) {
                chosen = Some((point, hoped));
            }
        }
        chosen.map(|(point, _)| point)
    }
}
