//! Whatever else is recorded about episodes, besides what the runner and the strategy do.

use crate::spec::Trajectories;
use falter_core::{Episode, Result, Verdict};
use serde_json::Value;
use std::collections::HashSet;
use std::path::Path;

/// Sees each batch after it is played and before it is stored, and may change what is stored of it,
/// as by adding to an episode's `notes`. When a run is resumed, it first sees the stored batches.
pub trait Attachment {
    /// Learns the run's folder, before it sees any episode.
    fn begin(&mut self, _folder: &Path) {}

    fn attach(&mut self, episodes: &mut [Episode]) -> Result<()>;

    /// The most trials that a batch may have, where each episode brings it much to hold.
    fn largest_batch(&self) -> usize {
        usize::MAX
    }

    /// Adds to a checkpoint the state that does not follow from the stored episodes.
    fn save(&self, _checkpoint: &mut Value) {}

    fn restore(&mut self, _checkpoint: &Value) -> Result<()> {
        Ok(())
    }
}

/// A function that is shown each episode.
pub struct EachEpisode<F>(pub F);

impl<F: FnMut(&mut Episode) -> Result<()>> Attachment for EachEpisode<F> {
    fn attach(&mut self, episodes: &mut [Episode]) -> Result<()> {
        episodes.iter_mut().try_for_each(&mut self.0)
    }
}

/// Drops the trajectories that `--trajectories` does not ask for.
pub struct KeptTrajectories {
    which: Trajectories,
    kinds: HashSet<String>,
    lowest_return: f64,
}

impl KeptTrajectories {
    pub fn new(which: Trajectories) -> Self {
        Self { which, kinds: HashSet::new(), lowest_return: f64::INFINITY }
    }

    /// Whether it is the first of its kind or, with no verdict, has the lowest return so far.
    fn is_new(&mut self, Episode { rollout, .. }: &Episode) -> bool {
        if rollout.verdict == Verdict::Error {
            return false;
        }
        let is_lowest = rollout.total_reward < self.lowest_return;
        self.lowest_return = self.lowest_return.min(rollout.total_reward);
        match &rollout.kind {
            Some(kind) => !self.kinds.contains(kind) && self.kinds.insert(kind.clone()),
            None => is_lowest && rollout.verdict == Verdict::Unjudged,
        }
    }
}

impl Attachment for KeptTrajectories {
    fn attach(&mut self, episodes: &mut [Episode]) -> Result<()> {
        for episode in episodes {
            let is_kept = match self.which {
                Trajectories::None => false,
                Trajectories::Kinds => self.is_new(episode),
                Trajectories::Failures => episode.rollout.failed(),
                Trajectories::All => true,
            };
            episode.rollout.trajectory.take_if(|_| !is_kept);
        }
        Ok(())
    }
}
