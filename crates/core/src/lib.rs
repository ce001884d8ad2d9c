//! The plain data and the traits that every other part of falter shares.

mod episode;
mod error;
mod expression;
pub mod files;
mod hook;
mod interface;
mod judge;
pub mod kind;
mod pipeline;
mod rate;
mod rng;
pub mod space;
pub mod text;
mod thinned;
mod trajectory;

pub use episode::{Episode, PastEpisode, Purpose, Rollout, Trial, Verdict};
pub use error::{Error, Result, Warning};
pub use expression::Expression;
pub use hook::{Hooks, RuleResults, StepHook, Transition};
pub use interface::{ActionSpace, Entry, Interface};
pub use judge::{FailureRule, Judge};
pub use pipeline::{Request, Runner, Strategy, hidden_layers};
pub use rate::Rate;
pub use rng::{Rng, Stream, episode_seed};
pub use space::{Scenario, Space};
pub use thinned::Thinned;
pub use trajectory::{Recorder, Trajectory};
