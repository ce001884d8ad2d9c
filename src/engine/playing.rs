//! Plays episodes that no run keeps.

use super::attachment::{Attachment, EachEpisode};
use super::campaign::{Campaign, Pace};
use super::nominal::Need;
use super::player::Engine;
use super::progress::Progress;
use falter_core::text::counted;
use falter_core::{Episode, Result, Strategy, Trial, Warning};
use falter_search::Listed;
use falter_store::Tally;

impl Engine<'_> {
    /// Plays a strategy's episodes, and stores none of them.
    pub fn play(
        &mut self,
        strategy: &mut dyn Strategy,
        pace: Pace,
        attachment: Option<&mut dyn Attachment>,
    ) -> Result<Tally> {
        self.measure_nominal(Need::Scales, u64::MAX)?;
        let mut campaign = Campaign::new(&mut *self.testbed.runner, strategy, pace);
        if let Some(attachment) = attachment {
            campaign = campaign.with(attachment);
        }
        campaign.run(&|| self.context.host.poll(), &Progress::new())?;
        Ok(campaign.tally)
    }

    /// Plays these trials, each of which needs a verdict, and gives their episodes in order.
    pub fn play_all(&mut self, trials: Vec<Trial>) -> Result<Vec<Episode>> {
        let pace = Pace::episodes(trials.len() as u64).with_verdicts();
        let mut episodes = Vec::with_capacity(trials.len());
        let mut collect = EachEpisode(|episode: &mut Episode| {
            episodes.push(episode.clone());
            Ok(())
        });
        let tally = self.play(&mut Listed(trials), pace, Some(&mut collect))?;
        self.warn_of_errors(&tally);
        Ok(episodes)
    }

    /// For a command whose result does not list the episodes that it played.
    pub fn warn_of_errors(&self, tally: &Tally) {
        if let Some((_, first)) = &tally.first_error {
            let errors = counted(tally.errors, "episode");
            let message = format!("{errors} ended in an error. The first:\n{}", first.trim_end());
            self.context.warn(Warning::new("episode-errors", message));
        }
    }
}
