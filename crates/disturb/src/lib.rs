//! Disturbances, signals and rules: what acts and watches at each step of an episode.
//!
//! An environment makes an [`Offer`]. What the user asked for is resolved against it into a
//! [`Setup`], which is plain data, is stored with the run, and adds fields to the space. A [`Plan`]
//! is the setup made ready to play, and begins a [`Playthrough`] for each episode.

mod actions;
mod baseline;
mod catalogue;
mod formula;
mod noise;
mod observations;
mod offer;
mod plan;
mod playthrough;
mod request;
mod rules;
mod scales;
mod schedule;
mod setup;
mod signals;

pub use baseline::{Baseline, NominalEpisode};
pub use formula::InfoEntry;
pub use offer::{ActionEntry, Offer, Shape};
pub use plan::{Activity, External, Plan};
pub use playthrough::Playthrough;
pub use request::{Request, applicable};
pub use rules::{Quantifier, Rule};
pub use scales::{Measurement, Scales};
pub use setup::{Disturbance, Setup};
