//! How many trials a batch has, and how many candidates they are chosen from.

use super::knob;
use falter_core::Request;

const MIN_BATCH: usize = 4;
const MAX_BATCH: usize = 8192;

/// What thinking last cost, in seconds. Only a hunt with a time limit reads it.
#[derive(Default)]
pub struct Pace {
    pub refit: f64,
    pub candidate: f64,
}

pub struct Plan {
    pub trials: usize,
    pub candidates: usize,
}

impl Pace {
    /// `candidates` gives the usual number of candidates for a number of trials.
    pub fn plan(
        &self,
        request: &Request,
        fixed_batch: Option<usize>,
        candidates: fn(usize) -> usize,
    ) -> Plan {
        // Batches grow with the hunt, since each episode then teaches less.
        let usual = (request.first_index as usize / knob("GROW", 25.0) as usize)
            .clamp(knob("MINB", MIN_BATCH as f64) as usize, MAX_BATCH);
        let (Some(left), Some(cost)) = (request.time_left, request.trial_cost) else {
            let trials = fixed_batch.unwrap_or(usual).min(request.limit);
            return Plan { trials, candidates: candidates(trials) };
        };
        // Refitting and ranking may each take a share of the time that the batch takes to run.
        let cost = cost.as_secs_f64().max(1e-9);
        let worth_a_refit = ((knob("TREFIT", 2.0) * self.refit / cost) as usize)
            .min(MAX_BATCH)
            .min(request.first_index as usize);
        let fitting = (left.as_secs_f64() / cost) as usize;
        let trials =
            fixed_batch.unwrap_or(usual.max(worth_a_refit)).min(fitting.max(1)).min(request.limit);
        let affordable =
            (knob("TRANK", 1.0) * trials as f64 * cost / self.candidate.max(1e-9)) as usize;
        let most = if self.candidate > 0.0 { 4 * candidates(trials) } else { candidates(trials) };
        Plan { trials, candidates: affordable.clamp(trials, most) }
    }
}
