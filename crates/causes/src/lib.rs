//! Causes of failure: the few conditions on a scenario that make an agent fail.
//!
//! A [`Cause`] is plain data that names the user's fields, and is what `--json` shows. Against a
//! space it becomes a [`Region`], which tests scenarios, draws them and words itself.
//! [`CauseSearch`] is the strategy that finds them.

mod attribution;
mod cause;
mod drawing;
mod naming;
mod region;
mod search;
mod wording;

pub use attribution::Attribution;
pub use cause::{Cause, CheckedRate, Condition, End, Slant};
pub use region::{Bound, Quantity, Region, Test};
pub use search::{CauseSearch, Settings};
