//! Running totals over a run's episodes.

use falter_core::{Purpose, Rate, Rollout, Verdict};
use std::collections::HashMap;

#[derive(Default)]
pub struct Tally {
    pub episodes: u64,
    pub steps: u64,
    pub failures: u64,
    pub errors: u64,
    pub unjudged: u64,
    pub checks: u64,
    /// Failures by kind, and by outcome.
    pub kinds: HashMap<String, u64>,
    pub outcomes: HashMap<String, u64>,
    /// The index and message of the first error.
    pub first_error: Option<(u64, String)>,
    /// The index and return of the episode with the lowest.
    pub lowest: Option<(u64, f64)>,
    total_return: f64,
    /// Judged episodes drawn from the space's distribution, and the failures among them.
    random: (u64, u64),
    chosen: u64,
}

impl Tally {
    /// Counts the next episode, and says whether it is the first of its kind.
    pub fn add(&mut self, purpose: Purpose, rollout: &Rollout) -> bool {
        let index = self.episodes;
        self.episodes += 1;
        self.steps += rollout.steps;
        self.checks += u64::from(purpose == Purpose::Check);
        self.chosen +=
            u64::from(matches!(purpose, Purpose::Search | Purpose::Given | Purpose::Shrunk));
        if rollout.verdict == Verdict::Error {
            self.errors += 1;
            self.first_error
                .get_or_insert_with(|| (index, rollout.error.clone().unwrap_or_default()));
            return false;
        }
        self.total_return += rollout.total_reward;
        if self.lowest.is_none_or(|(_, lowest)| rollout.total_reward < lowest) {
            self.lowest = Some((index, rollout.total_reward));
        }
        if rollout.verdict == Verdict::Unjudged {
            self.unjudged += 1;
        } else if purpose == Purpose::Random {
            self.random = (self.random.0 + 1, self.random.1 + u64::from(rollout.failed()));
        }
        let Some(kind) = &rollout.kind else { return false };
        self.failures += 1;
        count(&mut self.outcomes, &rollout.outcome);
        count(&mut self.kinds, kind) == 1
    }

    /// Whether there are episodes, and every one is an error.
    pub fn all_broke(&self) -> bool {
        self.errors > 0 && self.errors == self.episodes
    }

    /// Whether episodes ran to their end, and none had a verdict.
    pub fn lacks_a_rule(&self) -> bool {
        self.unjudged > 0 && self.unjudged + self.errors == self.episodes
    }

    pub fn mean_return(&self) -> Option<f64> {
        self.lowest.map(|_| self.total_return / (self.episodes - self.errors) as f64)
    }

    /// The failure rate of a run that drew every scenario at random.
    pub fn failure_rate(&self) -> Option<Rate> {
        Rate::of(self.random.1, self.random.0).filter(|_| self.chosen == 0)
    }

    /// Counts from the largest down.
    pub fn ranked(counts: &HashMap<String, u64>) -> Vec<(&str, u64)> {
        let mut ranked: Vec<_> =
            counts.iter().map(|(name, &count)| (name.as_str(), count)).collect();
        ranked.sort_by_key(|&(name, count)| (std::cmp::Reverse(count), name));
        ranked
    }
}

fn count(counts: &mut HashMap<String, u64>, name: &str) -> u64 {
    let count = counts.entry(name.into()).or_default();
    *count += 1;
    *count
}
