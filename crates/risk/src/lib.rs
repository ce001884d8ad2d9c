//! The failure probability under a space's distribution, and each cause's share of it.
//!
//! [`RiskSampler`] first seeks the causes. Then it draws rounds of scenarios from a mixture of the
//! space's own distribution, of shapes around each cause, and of scenarios that a surrogate ranks
//! high. The mixture's density is known, and changes only between rounds, so the weighted mean of
//! the failures has no bias whatever it has learned.

mod bell;
mod condition;
mod dive;
mod diver;
mod guidance;
mod interval;
mod ledger;
mod level;
mod likeliest;
mod mixture;
mod point;
mod ranking;
mod round;
mod sampler;
mod seeking;
mod shape;
mod target;

pub use interval::plain_bound;
pub use ledger::{Assessment, CauseShare, PartialRisk, Share};
pub use sampler::{Prior, RiskSampler};
