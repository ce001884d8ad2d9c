//! Starts descents where the margin is lower than the known basins account for, and keeps the
//! basins in which they end.

use super::basin::{Basin, Ceilings};
use super::candidate::Candidate;
use super::descent::{Descent, Outcome};
use super::memory::{Memory, Sample};
use super::proposer::Proposer;
use super::survey::Survey;
use falter_core::{Result, Rng};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const MOST_DESCENTS: usize = 6;
/// How many basins without a cause are remembered.
const MOST_DEAD_ENDS: usize = 16;
/// A dead end is descended again, until this many descents have ended in it.
const MOST_RETRIES: u32 = 2;
/// How many episodes a descent usually has in a batch.
const WIDTH: usize = 3;

/// A failure to isolate, and the axes that moved the margin on the way to it.
#[derive(Serialize, Deserialize)]
pub struct Lead {
    pub failure: u64,
    pub hint: Vec<usize>,
    /// The ids of the descent's other failures, for which this one stands.
    pub others: Vec<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Prospector {
    descents: Vec<Descent>,
    basins: Vec<Basin>,
    /// The ids of the samples that descents have started from.
    starts: BTreeSet<u64>,
    begun: u32,
    /// How many descents in a row have found no failure.
    fruitless: u32,
    /// How many episodes had been told when a descent last began or ended.
    busy_at: u64,
    /// How many episodes descents may spend. It grows with each batch by their share of it.
    credit: f64,
}

impl Prospector {
    pub fn learn(&mut self, id: u32, is_test: bool, sample: &Sample, memory: &Memory) {
        if let Some(descent) = self.descents.iter_mut().find(|descent| descent.id == id) {
            descent.learn(sample, is_test, memory);
        }
    }

    /// Whether a descent that is still under way ran this sample.
    pub fn holds(&self, id: u64) -> bool {
        self.descents.iter().any(|descent| descent.members.contains(&id))
    }

    /// Gives each candidate a basin on its own axes, and fits every basin to the latest episodes.
    pub fn review(&mut self, candidates: &[Candidate], survey: &Survey, rng: &mut Rng) {
        let axes = survey.axes;
        self.basins.retain(|basin| {
            let is_its_own =
                |own: &Candidate| basin.cause == Some(own.id) && basin.axes() == own.zone.axes();
            basin.cause.is_none() || candidates.iter().any(is_its_own)
        });
        for candidate in candidates.iter().filter(|candidate| candidate.zone.is_settable(axes)) {
            if self.basins.iter().any(|basin| basin.cause == Some(candidate.id)) {
                continue;
            }
            let anchor = survey.memory.samples.iter().find(|own| own.point == candidate.anchor);
            let is_broken = |channel: usize| {
                anchor.and_then(|own| own.margin(channel)).is_some_and(|own| own < 0.0)
            };
            for channel in (0..survey.memory.channels()).filter(|&own| own == 0 || is_broken(own)) {
                let mut basin = Basin::new(channel, &candidate.zone.axes(), &candidate.anchor, 0);
                basin.cause = Some(candidate.id);
                self.basins.push(basin);
            }
        }
        self.basins.iter_mut().for_each(|basin| basin.refit(survey.memory, axes, rng));
        self.starts.retain(|&id| survey.memory.get(id).is_some());
    }

    pub fn ceilings(&self, channel: usize, survey: &Survey) -> Ceilings {
        Ceilings::new(self.basins.iter(), channel, survey.memory, survey.axes)
    }

    /// The channel that the next descent will follow.
    pub fn next_channel(&self, survey: &Survey) -> usize {
        self.begun as usize % survey.memory.channels()
    }

    /// Proposes up to `count` episodes, and gives the failures that descents have ended in.
    /// `pending` are the basins of failures that are still being isolated.
    pub fn advance(
        &mut self,
        count: usize,
        pending: &[Basin],
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<Vec<Lead>> {
        // A margin that keeps leading nowhere gets less of the budget.
        let share = (1.0 / (1.0 + 0.2 * f64::from(self.fruitless))).max(0.25);
        self.credit = (self.credit + share * count as f64).min(2.0 * count as f64 + 4.0);
        let mut room = count.min(self.credit as usize);

        let mut leads = Vec::new();
        let mut place = 0;
        while room >= WIDTH.min(count).max(1) && place < MOST_DESCENTS {
            if place == self.descents.len() && !self.begin(pending, survey) {
                break;
            }
            let descent = &mut self.descents[place];
            let basins = self.basins.iter().chain(pending);
            let ceilings = Ceilings::new(basins, descent.channel, survey.memory, survey.axes);
            let own = if room < 2 * WIDTH {
                room.min(WIDTH + 1)
            } else {
                (count / MOST_DESCENTS).clamp(WIDTH, 8).min(room)
            };
            match descent.advance(own, survey, &ceilings, proposer)? {
                None => {
                    room -= own;
                    self.credit -= own as f64;
                    place += 1;
                }
                Some(outcome) => {
                    let descent = self.descents.remove(place);
                    let has_failed = matches!(outcome, Outcome::Failure(_));
                    leads.extend(self.conclude(&descent, outcome, survey));
                    // The next start must wait until this failure's basin is among the pending.
                    if has_failed || descent.members.len() == 1 {
                        break;
                    }
                }
            }
        }
        Ok(leads)
    }

    fn conclude(&mut self, descent: &Descent, outcome: Outcome, survey: &Survey) -> Option<Lead> {
        self.busy_at = survey.memory.told;
        if let Outcome::Failure(failure) = outcome {
            self.fruitless = 0;
            let is_other =
                |id: &u64| *id != failure && survey.memory.get(*id).is_some_and(|own| own.failed);
            let others = descent.members.iter().copied().filter(is_other).collect();
            return Some(Lead { failure, hint: descent.active.clone(), others });
        }
        self.fruitless += 1;
        if matches!(outcome, Outcome::Bottom) {
            self.basins.extend(descent.basin(survey.memory));
            let dead_ends = self.basins.iter().filter(|basin| basin.cause.is_none()).count();
            if dead_ends > MOST_DEAD_ENDS
                && let Some(oldest) = self.basins.iter().position(|basin| basin.cause.is_none())
            {
                self.basins.remove(oldest);
            }
        }
        None
    }

    /// Begins a descent from the pass that lies farthest below the ceilings. False if none does.
    fn begin(&mut self, pending: &[Basin], survey: &Survey) -> bool {
        let Survey { axes, memory, .. } = *survey;
        // A descent that has only just begun cannot say which basin it is in.
        if self.descents.last().is_some_and(|latest| latest.members.len() < 3 * WIDTH) {
            return false;
        }
        let under_way: Vec<Basin> =
            self.descents.iter().filter_map(|own| own.basin(memory)).collect();
        for turn in 0..memory.channels() {
            let channel = (self.next_channel(survey) + turn) % memory.channels();
            let basins = self.basins.iter().chain(pending).chain(&under_way);
            let ceilings = Ceilings::new(basins, channel, memory, axes);
            let surprise = |sample: &Sample| {
                let ceiling =
                    if ceilings.is_empty() { 0.0 } else { ceilings.at(&sample.point, axes) };
                Some(ceiling - sample.margin(channel)?)
            };
            let is_free = |sample: &&Sample| {
                !sample.failed && sample.is_fresh && !self.starts.contains(&sample.id)
            };
            let surprises =
                survey.unexplained().filter(is_free).filter_map(|own| Some((own, surprise(own)?)));
            let most = surprises.max_by(|a, b| a.1.total_cmp(&b.1));
            if let Some((start, _)) = most.filter(|(_, own)| ceilings.is_empty() || *own > 0.0) {
                self.start(channel, start, 0, survey);
                return true;
            }
        }
        self.retry_a_dead_end(survey)
    }

    /// Begins a descent from a failure, which under noise is likely to lie on the fringe of its cause.
    pub fn deepen(&mut self, failure: &Sample, survey: &Survey) {
        self.start(0, failure, 0, survey);
    }

    pub fn has_room(&self) -> bool {
        self.descents.len() < 2
    }

    /// A descent may have stalled because it moved too few axes, or by bad luck.
    fn retry_a_dead_end(&mut self, survey: &Survey) -> bool {
        let is_open = |basin: &Basin| basin.cause.is_none() && basin.descents < MOST_RETRIES;
        let is_idle = self.descents.is_empty() && survey.memory.told >= self.busy_at + 24;
        let Some(place) = self.basins.iter().position(is_open).filter(|_| is_idle) else {
            return false;
        };
        let Some(bottom) = survey.memory.get(self.basins[place].bottom) else {
            self.basins[place].descents = MOST_RETRIES;
            return false;
        };
        let basin = self.basins.remove(place);
        self.start(basin.channel, bottom, basin.descents, survey);
        true
    }

    fn start(&mut self, channel: usize, from: &Sample, earlier_descents: u32, survey: &Survey) {
        let mut descent = Descent::new(self.begun, channel, from);
        descent.earlier_descents = earlier_descents;
        if self.begun == 0 {
            descent.adopt_neighbours(from, survey);
        }
        self.descents.push(descent);
        self.starts.insert(from.id);
        self.begun += 1;
        self.busy_at = survey.memory.told;
    }
}
