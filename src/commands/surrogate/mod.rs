//! `surrogate fit` and `surrogate tune`.

mod fit;
mod learner;
mod scoring;
mod settings;
mod tune;

pub use fit::FitSurrogate;
pub use scoring::{Scored, Scoring};
pub use tune::TuneSurrogate;
