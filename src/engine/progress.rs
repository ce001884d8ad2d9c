//! The progress bar. It is drawn only where standard error is a terminal.

use indicatif::{ProgressBar, ProgressStyle};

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

    /// For work that is one of many jobs under another bar.
    pub fn hidden() -> Self {
        Self(ProgressBar::hidden())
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
