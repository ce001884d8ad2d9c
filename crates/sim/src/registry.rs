//! The native environments, by name.

use crate::classic::{acrobot, cartpole, mountain_car, pendulum};
use crate::{Environment, parking};
use falter_core::text;

pub static ALL: [&Environment; 6] = [
    &parking::ENVIRONMENT,
    &cartpole::ENVIRONMENT,
    &mountain_car::DISCRETE,
    &mountain_car::CONTINUOUS,
    &pendulum::ENVIRONMENT,
    &acrobot::ENVIRONMENT,
];

/// The environment of the bundled agent.
pub static DEMO: &Environment = &parking::ENVIRONMENT;

/// The environment of the published coverage study.
pub static COVERAGE_STUDY: &Environment = &mountain_car::DISCRETE;

pub fn find(name: &str) -> Option<&'static Environment> {
    let bare = |name: &str| text::fold(name).replace('_', "");
    ALL.into_iter().find(|environment| bare(environment.name) == bare(name))
}

pub fn names() -> Vec<&'static str> {
    ALL.iter().map(|environment| environment.name).collect()
}
