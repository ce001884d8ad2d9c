//! The checks that set the exit status. A gate passes only on evidence.

use falter_core::text::counted;
use serde::{Deserialize, Serialize};

pub const NO_RULE: &str = "nothing says what a failure is; declare [failure] in falter.toml";

/// The episodes that a gate rests on.
#[derive(Clone, Copy)]
pub struct Evidence {
    pub episodes: u64,
    /// Those that broke, unless the gate has counted them as failures.
    pub errors: u64,
    /// Those that ran to their end, and to which no failure rule applied.
    pub unjudged: u64,
}

impl Evidence {
    /// Why no gate may pass on it.
    pub fn gap(self) -> Option<String> {
        let all = counted(self.episodes, "episode");
        if self.episodes == 0 {
            Some("no episode was run, so nothing was tested".into())
        } else if self.unjudged > 0 {
            Some(format!(
                "{} of {all} had no verdict. Say what a failure is under [failure] in falter.toml, \
                 such as `truncated = true`, or set info[\"is_success\"] at the end of every episode",
                self.unjudged
            ))
        } else if self.errors > 0 {
            Some(format!("{} of {all} ended in an error, and so had no verdict", self.errors))
        } else {
            None
        }
    }
}

/// One check that the user asked for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Gate {
    /// The setting that asked for it, or else the command.
    pub name: String,
    pub holds: bool,
    /// Why it does not hold.
    pub reason: Option<String>,
}

impl Gate {
    /// It holds only if there is no `breach` and the evidence has no gap.
    pub fn new(name: &str, breach: Option<String>, evidence: Evidence) -> Self {
        let reasons: Vec<_> = breach.into_iter().chain(evidence.gap()).collect();
        let reason = (!reasons.is_empty()).then(|| reasons.join("; and "));
        Self { name: name.into(), holds: reason.is_none(), reason }
    }

    /// A line for the terminal, where it does not hold.
    pub fn complaint(&self) -> Option<String> {
        let reason = self.reason.as_ref()?;
        Some(format!("The check `{}` does not hold: {reason}.\n", self.name))
    }
}
