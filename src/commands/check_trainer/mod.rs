//! `check-trainer`: sets an oracle on training code, and keeps what it finds.

mod check;
mod page;
mod wording;

pub use check::Check;
pub use wording::explain;

use crate::command::Command;
use crate::engine::StoredSpec;
use crate::findings::Answer;
use crate::session::Context;
use crate::spec::{CheckSettings, Oracle, Parts};
use falter_core::Result;
use falter_oracle::Verdict;
use falter_report::{Document, Findings, Kept};
use std::path::Path;

pub struct CheckTrainer;

impl Command for CheckTrainer {
    const NAME: &str = "check-trainer";
    const ABOUT: &str = "Tell whether training code is correct, and where it is wrong";
    const RESULT_FILES: &[&str] = &[Check::FILE];
    type Options = CheckSettings;

    fn run(settings: CheckSettings, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let (other_heading, oracle) = match settings.oracle.unwrap_or_default() {
            Oracle::Probes => ("LPEA", "the probes"),
            Oracle::Lpea => ("Probes", "LPEA"),
        };
        let mut idle = CheckSettings::settings();
        idle.retain(|own| {
            own.flag.as_ref().and_then(|flag| flag.get_help_heading()) == Some(other_heading)
        });
        context.ignore(&idle, &format!("for {oracle}; see --oracle"));
        let settings = CheckSettings { config: context.config.path(), ..settings };
        let check = Check::perform(&settings, context)?;
        Ok(Answer { holds: check.verdict == Verdict::Pass, ..Answer::of(&check) })
    }

    fn page(folder: &Path) -> Option<Result<Document>> {
        Check::stored_page(folder)
    }
}
