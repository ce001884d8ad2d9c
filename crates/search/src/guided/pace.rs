//! How many trials a batch has, and how many candidates they are chosen from.

use falter_core::Request;

const MIN_BATCH: usize = 4;
const MAX_BATCH: usize = 8192;
/// A batch adds one trial for this many already run, since each then teaches less.
const GROWTH: u64 = 25;
const MIN_CANDIDATES: usize = 4000;
const CANDIDATES_PER_TRIAL: usize = 4;
const RESETS_PER_TRIAL: usize = 32;
/// Under a time limit, ranking pays only if an episode costs as much as this many candidates.
const WORTH_RANKING: f64 = 12.0;
const MIN_UNRANKED_BATCH: usize = 256;

/// What thinking last cost, in seconds. Only a hunt with a time limit reads it.
#[derive(Default)]
pub struct Pace {
    pub refit: f64,
    pub candidate: f64,
}

#[derive(Debug, PartialEq)]
pub struct Plan {
    pub trials: usize,
    /// `None` if the batch is to have no surrogate.
    pub candidates: Option<usize>,
}

impl Pace {
    /// If it `screens`, each candidate costs a reset.
    pub fn plan(&self, request: &Request, fixed_batch: Option<usize>, screens: bool) -> Plan {
        let usual = ((request.first_index / GROWTH) as usize).clamp(MIN_BATCH, MAX_BATCH);
        let candidates = |trials: usize| match screens {
            true => RESETS_PER_TRIAL * trials,
            false => MIN_CANDIDATES.max(CANDIDATES_PER_TRIAL * trials),
        };
        let (Some(left), Some(cost)) = (request.time_left, request.trial_cost) else {
            let trials = fixed_batch.unwrap_or(usual).min(request.limit);
            return Plan { trials, candidates: Some(candidates(trials)) };
        };
        let cost = cost.as_secs_f64().max(1e-9);
        let batch = |least: usize| {
            let fitting = (left.as_secs_f64() / cost) as usize;
            fixed_batch.unwrap_or(usual.max(least)).min(fitting.max(1)).min(request.limit)
        };
        if cost < WORTH_RANKING * self.candidate && !screens {
            return Plan { trials: batch(MIN_UNRANKED_BATCH), candidates: None };
        }
        // The refit may take half as long as the batch's episodes, and the ranking as long.
        let trials = batch(
            ((2.0 * self.refit / cost) as usize).min(MAX_BATCH).min(request.first_index as usize),
        );
        let affordable = (trials as f64 * cost / self.candidate.max(1e-9)) as usize;
        Plan { trials, candidates: Some(affordable.clamp(2 * trials, 2 * candidates(trials))) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn only_a_time_limit_trades_thinking_against_episodes() {
        let plan = |time_left, microseconds| {
            let trial_cost = Some(Duration::from_micros(microseconds));
            let request = Request { first_index: 1000, limit: 5000, time_left, trial_cost };
            Pace { refit: 0.05, candidate: 1e-5 }.plan(&request, None, false)
        };
        let minute = Some(Duration::from_secs(60));
        assert_eq!(plan(None, 20), plan(None, 1_000_000));
        assert_eq!(plan(minute, 20).candidates, None);
        let (quick, slow) = (plan(minute, 200), plan(minute, 1_000_000));
        assert!(quick.trials > 10 * slow.trials);
        assert!(
            slow.candidates.unwrap() / slow.trials > 10 * quick.candidates.unwrap() / quick.trials
        );
    }
}
