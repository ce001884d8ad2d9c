//! One file or folder for each command, with its options, its work and its findings.

pub mod check_trainer;
pub mod compare;
mod completions;
pub mod coverage;
mod demo;
mod diagnose;
mod explain;
mod export;
mod hunt;
mod init;
pub mod inspect;
mod replay;
pub mod report;
mod resume;
mod risk;
mod run;
pub mod shrink;
mod study;
pub mod suite;
mod surrogate;
mod tolerances;
mod watch;

use crate::command::entry;
use crate::session::Entry;

/// Every command, in the order of the help.
pub static ALL: &[Entry] = &[
    entry::<demo::Demo>(),
    entry::<hunt::Hunt>(),
    entry::<run::Run>(),
    entry::<explain::Explain>(),
    entry::<watch::Watch>(),
    entry::<shrink::Shrink>(),
    entry::<risk::EstimateRisk>(),
    entry::<tolerances::MeasureTolerances>(),
    entry::<compare::Compare>(),
    entry::<suite::SaveSuite>(),
    entry::<replay::Replay>(),
    entry::<coverage::Coverage>(),
    entry::<surrogate::FitSurrogate>(),
    entry::<surrogate::TuneSurrogate>(),
    entry::<study::RunStudy>(),
    entry::<resume::ResumeFolder>(),
    entry::<check_trainer::CheckTrainer>(),
    entry::<report::Report>(),
    entry::<export::Export>(),
    entry::<diagnose::Diagnose>(),
    entry::<inspect::Inspect>(),
    entry::<completions::Completions>(),
    entry::<init::Init>(),
];
