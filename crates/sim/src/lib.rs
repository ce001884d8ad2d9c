//! Native simulators, and the runner that steps many of their episodes at once.

mod classic;
mod drawing;
mod environment;
mod lane;
mod parking;
pub mod registry;
mod runner;

pub use drawing::{Drawing, Point, Role, Shape};
pub use environment::{Ending, Environment, Simulation, Step};
pub use lane::Lane;
pub use runner::NativeRunner;
