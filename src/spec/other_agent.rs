//! A second agent, which is set beside the one that is tested.

use super::part::Part;
use super::test::{AgentSettings, Test};
use clap::{Args, ValueHint};
use falter_core::{Error, Result};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Comparison")]
pub struct OtherAgent {
    /// The other agent, usually the older one
    #[arg(long, value_name = "AGENT", value_hint = ValueHint::FilePath)]
    against: Option<String>,
    /// The other agent's observation statistics [default: found beside a zip]
    #[arg(long, value_name = "FILE")]
    against_vecnormalize: Option<PathBuf>,
}

impl Part for OtherAgent {}

impl OtherAgent {
    pub fn is_named(&self) -> bool {
        self.against.is_some()
    }

    /// The same test, with this agent.
    pub fn in_test(&self, test: &Test) -> Result<Test> {
        let name = self
            .against
            .clone()
            .ok_or_else(|| Error::input("name the other agent, with --against"))?;
        let vecnormalize = self.against_vecnormalize.clone();
        let agent = AgentSettings { agent: Some(name), vecnormalize, ..test.agent.clone() };
        Ok(Test { agent, ..test.clone() })
    }
}
