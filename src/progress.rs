//! The progress bar. It is drawn only where standard error is a terminal.

use crate::job::campaign::Limit;
use falter_core::text::counted;
use falter_store::Tally;
use indicatif::{ProgressBar, ProgressStyle};
use std::time::Duration;

const LENGTH: u64 = 1000;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:24} {percent:>3}% {elapsed:>3}  {wide_msg}");
        let bar = ProgressBar::new(LENGTH)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.tick();
        Self(bar)
    }

    pub fn show(&self, tally: &Tally, limit: Limit, elapsed: Duration) {
        let share = match limit {
            Limit::Episodes(all) => tally.episodes as f64 / all as f64,
            Limit::Time(all) => elapsed.div_duration_f64(all),
        };
        let (failures, kinds) =
            (counted(tally.failures, "failure"), counted(tally.kinds.len() as u64, "kind"));
        self.set(share, format!("{}, {failures} of {kinds}", counted(tally.episodes, "episode")));
    }

    pub fn set(&self, share: f64, message: String) {
        self.0.set_position((share * LENGTH as f64) as u64);
        self.0.set_message(message);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
