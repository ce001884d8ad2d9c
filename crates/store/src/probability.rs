//! Each scenario's failure probability, over its repeats.

use crate::Reader;
use falter_core::{Purpose, Rate, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScenarioRate {
    /// That of the scenario's first episode.
    pub index: u64,
    pub scenario: Value,
    /// Episodes that passed or failed.
    pub runs: u64,
    pub failures: u64,
    #[serde(flatten)]
    pub rate: Option<Rate>,
}

impl Reader {
    /// Hands over each scenario in order. Set-up checks are left out.
    pub fn for_each_scenario(
        &self,
        mut take: impl FnMut(ScenarioRate) -> Result<()>,
    ) -> Result<()> {
        let mut current: Option<ScenarioRate> = None;
        self.for_each(false, |record| {
            if record.purpose == Purpose::Check {
                return Ok(());
            }
            if record.repeat == 0 {
                let next = ScenarioRate {
                    index: record.index,
                    scenario: record.scenario,
                    runs: 0,
                    failures: 0,
                    rate: None,
                };
                current.replace(next).map_or(Ok(()), &mut take)?;
            }
            if let Some(current) = &mut current {
                current.runs += u64::from(record.rollout.verdict.is_judged());
                current.failures += u64::from(record.rollout.failed());
                current.rate = Rate::of(current.failures, current.runs);
            }
            Ok(())
        })?;
        current.map_or(Ok(()), take)
    }
}
