//! Tries changes, and ranks those with which the robot walks.
//!
//! A wrong change can make up for the true mistake well enough to walk straight ahead: halving the
//! gains makes up for a doubled action scale. It seldom also follows other commands and takes a
//! push or a delay, so those trials decide the ranking.

use super::candidates::{self, Candidate, Rarity};
use super::{Bench, Concern, Subject, Walk};
use crate::geometry::Vector;
use crate::{RobotTable, Walked};
use falter_core::Result;
use serde_json::{Value, json};

/// The simulated seconds that may go on single changes, and then on pairs. Counting these and not
/// the clock gives every machine the same result.
const BUDGET_FOR_SINGLES: f64 = 700.0;
const BUDGET_FOR_PAIRS: f64 = 1000.0;
/// How many of the changes that help most are each paired with every other.
const PAIRED: usize = 3;
const FINALISTS: usize = 12;
const MOST_FIXES: usize = 5;
/// A change that costs this much more than the best is not worth the reader's time.
const CLOSE_CALL: f64 = 0.25;
const HARD_TRIAL_SECONDS: f64 = 5.0;
/// What a step in rarity counts for, beside a strain from 0 to 3.
const RARITY_COST: f64 = 0.08;

pub struct Search<'a> {
    bench: &'a mut dyn Bench,
    command: Vector,
    seconds_spent: f64,
    pub tried: usize,
}

impl<'a> Search<'a> {
    pub fn new(bench: &'a mut dyn Bench, command: Vector) -> Self {
        Self { bench, command, seconds_spent: 0.0, tried: 0 }
    }

    /// The changes with which it walks, best first, each with its strain.
    pub fn run(
        &mut self,
        subject: &Subject,
        concerns: &[Concern],
    ) -> Result<Vec<(Candidate, Walked, f64)>> {
        let mut tried = self.screen(candidates::all(subject, concerns), BUDGET_FOR_SINGLES)?;
        if !tried.iter().any(|(_, walked)| walked.walks()) {
            let pairs = pairs(subject, tried)?;
            tried = self.screen(pairs, BUDGET_FOR_PAIRS)?;
        }
        tried.retain(|(_, walked)| walked.walks());
        let promise = |(candidate, walked): &(Candidate, Walked)| {
            tracking_error(walked, self.command) + rarity_cost(candidate)
        };
        tried.sort_by(|one, other| promise(one).total_cmp(&promise(other)));

        let mut ranked = Vec::new();
        for (candidate, walked) in tried.into_iter().take(FINALISTS) {
            let strain = self.strain(&candidate.table, &walked)?;
            ranked.push((candidate, walked, strain));
        }
        let cost =
            |(candidate, _, strain): &(Candidate, Walked, f64)| strain + rarity_cost(candidate);
        ranked.sort_by(|one, other| cost(one).total_cmp(&cost(other)));
        let best = ranked.first().map_or(0.0, cost);
        ranked.retain(|fix| cost(fix) <= best + CLOSE_CALL);
        ranked.truncate(MOST_FIXES);
        Ok(ranked)
    }

    fn screen(
        &mut self,
        candidates: Vec<Candidate>,
        budget: f64,
    ) -> Result<Vec<(Candidate, Walked)>> {
        let walk = Walk {
            command: self.command,
            disturbances: Value::Null,
            may_give_up: true,
            observations: 0,
        };
        let mut tried = Vec::new();
        for candidate in candidates {
            if self.seconds_spent > budget {
                break;
            }
            let walked = self.bench.play(&candidate.table, &walk)?.walked;
            self.seconds_spent += walked.seconds;
            self.tried += 1;
            tried.push((candidate, walked));
        }
        Ok(tried)
    }

    /// The mean over the trials of the error in following the command, from 0 to 1, or of 1 to 3
    /// for a fall.
    fn strain(&mut self, table: &RobotTable, nominal: &Walked) -> Result<f64> {
        let table = RobotTable { seconds: Some(HARD_TRIAL_SECONDS), ..table.clone() };
        let trials = [
            ([0.3, 0.3, 0.0], Value::Null),
            ([0.8, 0.0, 0.0], Value::Null),
            ([-0.4, 0.0, 0.0], json!({"latency": 0.02})),
            ([0.4, 0.0, 0.4], json!({"push": 0.8, "push_time": 2.0, "push_direction": 1.5})),
        ];
        let mut strains = vec![tracking_error(nominal, self.command)];
        for (command, disturbances) in trials {
            let walk = Walk { command, disturbances, may_give_up: false, observations: 0 };
            let walked = self.bench.play(&table, &walk)?.walked;
            strains.push(match walked.fall {
                Some(_) => 3.0 - 2.0 * (walked.seconds / HARD_TRIAL_SECONDS).min(1.0),
                None => tracking_error(&walked, command),
            });
        }
        Ok(strains.iter().sum::<f64>() / strains.len() as f64)
    }
}

fn rarity_cost(candidate: &Candidate) -> f64 {
    RARITY_COST * f64::from(candidate.rarity as u8)
}

/// How far the mean velocity is from the command, where 1 is as far as a walking pace.
fn tracking_error(walked: &Walked, command: Vector) -> f64 {
    const PACE: f64 = 0.5;
    let squares = (0..3).map(|axis| (walked.mean_velocity[axis] - command[axis]).powi(2));
    (squares.sum::<f64>().sqrt() / PACE).min(1.0)
}

/// Each of the most promising single changes, followed by each other change.
fn pairs(subject: &Subject, mut singles: Vec<(Candidate, Walked)>) -> Result<Vec<Candidate>> {
    // A missing armature hides the effect of every other change, so it goes first whatever it did.
    let is_certain =
        |candidate: &Candidate| candidate.key == "armature" && candidate.rarity == Rarity::Usual;
    singles.retain(|(candidate, _)| candidate.rarity == Rarity::Usual || !subject.sizes_fit());
    singles.sort_by(|(one, its_walk), (other, other_walk)| {
        let by_certainty = is_certain(other).cmp(&is_certain(one));
        by_certainty.then(other_walk.seconds.total_cmp(&its_walk.seconds))
    });
    let mut pairs = Vec::new();
    for (first, _) in singles.into_iter().take(PAIRED) {
        let changed = Subject::new(&first.table, subject.scene, subject.policy)?;
        let seconds = candidates::all(&changed, &[]).into_iter();
        pairs.extend(seconds.filter(|second| second.rarity != Rarity::Rare).map(|second| {
            Candidate { change: format!("{}; and {}", second.change, first.change), ..second }
        }));
    }
    Ok(pairs)
}
