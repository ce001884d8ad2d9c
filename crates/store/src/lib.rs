//! The run store, and the files that episodes are read from and written to.

mod blob;
mod export;
mod file_system;
mod files;
pub mod journal;
mod lock;
mod probability;
mod reader;
mod record;
mod schema;
mod tally;
mod writer;

pub use export::{Export, FORMULA_STARTS, Format};
pub use files::{GivenScenario, read_history, read_scenarios};
pub use probability::ScenarioRate;
pub use reader::{Batch, Reader};
pub use record::{AVOIDABLE, Record};
pub use schema::{FILE_NAME, FORMAT_VERSION};
pub use tally::Tally;
pub use writer::{Reservation, Writer};
