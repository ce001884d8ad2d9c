//! Two agents on the same scenarios and seeds: first a paired test, and then a search.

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

impl Verdicts {
    pub fn add(&mut self, fails_now: bool, failed_before: bool) {
        self.pairs += 1;
        self.regressions += u64::from(fails_now && !failed_before);
        self.fixes += u64::from(failed_before && !fails_now);
        self.shared += u64::from(fails_now && failed_before);
    }
}

/// What counts as a failure to the search.
#[derive(Clone, Copy)]
enum Sought {
    /// A scenario that the new agent fails and the old one passes.
    Regressions,
    /// A scenario that either agent fails.
    AnyFailure,
}

impl Sought {
    /// The pair as one episode, for the search to learn from.
    fn lesson(self, new: &Rollout, old: &Rollout) -> Rollout {
        let is_old_worse = match (new.failed(), old.failed()) {
            (false, false) | (true, true) => old.margin < new.margin,
            (_, failed_before) => failed_before,
        };
        match self {
            Self::Regressions if old.failed() => {
                Rollout { verdict: Verdict::Pass, start: new.start.clone(), ..Rollout::default() }
            }
            Self::AnyFailure if is_old_worse => Rollout { trajectory: None, ..old.clone() },
            _ => Rollout { trajectory: None, ..new.clone() },
        }
    }
}

/// A pair is two episodes in a row: the new agent's, and then the old one's.
pub struct PairedTest<Search: ?Sized = dyn Strategy> {
    /// The test's pair of each number.
    draw: Box<dyn Fn(u64) -> Result<Trial>>,
    test_pairs: u64,
    pub search: Box<Search>,
    sought: Sought,
    pub tested: Verdicts,
    pub searched: Verdicts,
    /// Pairs of the test in which only the new agent's episode ended in an error, or only the old one's.
    pub lone_errors: [u64; 2],
    /// For each failure, whether the other agent passed it.
    pub avoidable: BTreeMap<u64, bool>,
}

impl<Search: ?Sized> PairedTest<Search> {
    pub fn new(
        draw: Box<dyn Fn(u64) -> Result<Trial>>,
        test_pairs: u64,
        search: Box<Search>,
    ) -> Self {
        Self {
            draw,
            test_pairs,
            search,
            sought: Sought::Regressions,
            tested: Verdicts::default(),
            searched: Verdicts::default(),
            lone_errors: [0; 2],
            avoidable: BTreeMap::new(),
        }
    }

    /// Has the search seek what either agent fails, and not regressions alone.
    pub fn seeking_any_failure(self) -> Self {
        Self { sought: Sought::AnyFailure, ..self }
    }
}

impl<Search: Strategy + ?Sized> Strategy for PairedTest<Search> {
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
            if !new.rollout.verdict.is_judged() || !old.rollout.verdict.is_judged() {
                let broke = [new, old].map(|one| one.rollout.verdict == Verdict::Error);
                if broke[0] != broke[1] && new.index / 2 < self.test_pairs {
                    self.lone_errors[usize::from(broke[1])] += 1;
                }
                continue;
            }
            let counts =
                if new.index / 2 < self.test_pairs { &mut self.tested } else { &mut self.searched };
            let (fails_now, failed_before) = (new.rollout.failed(), old.rollout.failed());
            counts.add(fails_now, failed_before);
            self.avoidable.extend(fails_now.then_some((new.index, !failed_before)));
            self.avoidable.extend(failed_before.then_some((old.index, !fails_now)));
            let rollout = self.sought.lesson(&new.rollout, &old.rollout);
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
