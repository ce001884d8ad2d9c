//! The names that version 0.1 exported, each in terms of today's code. Nothing else uses them.

mod modules;
mod request;
mod settings;
mod summary;

pub use modules::{inspect, report, trainer};
pub use request::{Job, Request};
pub use settings::{Group, declared_space};
pub use summary::Summary;

#[deprecated = "it is now `SearchInputs`"]
pub type Ground<'a> = crate::host::SearchInputs<'a>;
