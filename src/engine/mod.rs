//! The engine owns the runner, the store and the progress bar. Nothing else plays episodes or resumes.

mod attachment;
mod campaign;
mod checks;
mod destination;
mod disturbances;
mod filming;
mod folder;
mod identity;
mod method;
mod nominal;
mod player;
mod playing;
mod progress;
mod recording;
mod saved_surrogate;
mod setup;
mod spread;
mod stored;
mod stretching;
mod testbed;

pub use attachment::{Attachment, EachEpisode};
pub use campaign::{Campaign, Limit, Pace};
pub use destination::{Destination, UNFINISHED};
pub use disturbances::offer_of;
pub use folder::{how_to_resume, keep_scratch_files};
pub use identity::{Difference, Identity, Subject, setting_differences};
pub use method::{Guide, Method};
pub use nominal::Need;
pub use player::Engine;
pub use progress::Progress;
pub use recording::{Concluded, Played, Recording};
pub use saved_surrogate::SAVED_SURROGATE;
pub use setup::Setup;
pub use spread::Spread;
pub use stored::StoredSpec;
pub use testbed::load_agent;
