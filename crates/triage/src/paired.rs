//! Two agents on the same scenarios and seeds: first a paired test, and then a search for
//! scenarios that the new one fails and the old one passes.

use falter_core::{Episode, Purpose, Request, Result, Rollout, Runner, Strategy, Trial, Verdict};
use serde_json::Value;
use std::collections::BTreeMap;

/// Pairs in a batch of the test. The search learns from each batch, so its size follows no clock.
const FIRST_BATCH: u64 = 16;
const MAX_BATCH: u64 = 4096;

/// Pairs in which both agents had a verdict.
#[derive(Clone, Copy, Default)]
pub struct Verdicts {
    pub pairs: u64,
    /// Only the new agent failed, only the old one did, or both did.
    pub regressions: u64,
    pub fixes: u64,
    pub shared: u64,
}

/// A pair is two episodes in a row: the new agent's, and then the old one's.
pub struct PairedTest {
    /// The test's pair of each number.
    draw: Box<dyn Fn(u64) -> Result<Trial>>,
    test_pairs: u64,
    search: Box<dyn Strategy>,
    pub tested: Verdicts,
    pub searched: Verdicts,
    /// Pairs of the test in which only the new agent's episode ended in an error, or only the old one's.
    pub lone_errors: [u64; 2],
    /// For each failure, whether the other agent passed it.
    pub avoidable: BTreeMap<u64, bool>,
}

impl PairedTest {
    pub fn new(
        draw: Box<dyn Fn(u64) -> Result<Trial>>,
        test_pairs: u64,
        search: Box<dyn Strategy>,
    ) -> Self {
        Self {
            draw,
            test_pairs,
            search,
            tested: Verdicts::default(),
            searched: Verdicts::default(),
            lone_errors: [0; 2],
            avoidable: BTreeMap::new(),
        }
    }
}

impl Strategy for PairedTest {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        let first_index = request.first_index / 2;
        let limit = request.limit / 2;
        let chosen: Vec<Trial> = if first_index < self.test_pairs {
            let end = self.test_pairs.min(first_index + first_index.clamp(FIRST_BATCH, MAX_BATCH));
            (first_index..end).take(limit).map(&self.draw).collect::<Result<_>>()?
        } else {
            // Whatever the search chooses, random draws too, stays out of the test.
            let searched = |trial| Trial { purpose: Purpose::Search, weight: None, ..trial };
            let chosen = self.search.ask(&Request { first_index, limit, ..*request }, runner)?;
            chosen.into_iter().take(limit).map(searched).collect()
        };
        Ok(chosen
            .into_iter()
            .flat_map(|trial| [trial.clone(), Trial { agent: 1, ..trial }])
            .collect())
    }

    fn tell(&mut self, episodes: &[Episode]) -> Result<()> {
        let mut lessons = Vec::new();
        for [new, old] in episodes.as_chunks().0 {
            let is_judged =
                |one: &Episode| matches!(one.rollout.verdict, Verdict::Pass | Verdict::Fail);
            if !is_judged(new) || !is_judged(old) {
                let broke = [new, old].map(|one| one.rollout.verdict == Verdict::Error);
                if broke[0] != broke[1] && new.index / 2 < self.test_pairs {
                    self.lone_errors[usize::from(broke[1])] += 1;
                }
                continue;
            }
            let counts =
                if new.index / 2 < self.test_pairs { &mut self.tested } else { &mut self.searched };
            let (fails_now, failed_before) = (new.rollout.failed(), old.rollout.failed());
            counts.pairs += 1;
            counts.regressions += u64::from(fails_now && !failed_before);
            counts.fixes += u64::from(failed_before && !fails_now);
            counts.shared += u64::from(fails_now && failed_before);
            self.avoidable.extend(fails_now.then_some((new.index, !failed_before)));
            self.avoidable.extend(failed_before.then_some((old.index, !fails_now)));
            // To the search, only a regression is a failure.
            let rollout = match failed_before {
                true => Rollout {
                    verdict: Verdict::Pass,
                    start: new.rollout.start.clone(),
                    ..Rollout::default()
                },
                false => Rollout { trajectory: None, ..new.rollout.clone() },
            };
            lessons.push(Episode { index: new.index, trial: new.trial.clone(), rollout });
        }
        self.search.tell(&lessons)
    }

    fn learns_by_asking(&self) -> bool {
        self.search.learns_by_asking()
    }

    fn checkpoint(&self) -> Value {
        self.search.checkpoint()
    }

    fn restore(&mut self, checkpoint: &Value) -> Result<()> {
        self.search.restore(checkpoint)
    }

    fn screened(&self) -> u64 {
        self.search.screened()
    }
}
