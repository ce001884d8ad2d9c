//! `compare`: two agents on the same scenarios and seeds.

use crate::method::Ground;
use crate::{Group, Settings};
use clap::Args;
use falter_core::text::counted;
use falter_core::{Error, Rate, Result, Strategy, Trial, refuse};
use falter_search::Random;
use falter_triage::Duel;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const SEARCH_SHARE: f64 = 0.25;
const SIGNIFICANCE: f64 = 0.05;

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Comparison")]
pub struct CompareSettings {
    /// The other agent, usually the older one
    #[arg(long, value_name = "AGENT")]
    pub against: Option<String>,
    /// Its observation statistics [default: found in the RL Zoo's layout]
    #[arg(long, value_name = "FILE")]
    pub against_vecnormalize: Option<PathBuf>,
    /// The share of the budget that searches for regressions, and is kept out of the test [default: 0.25]
    #[arg(long, value_name = "SHARE")]
    pub search_share: Option<f64>,
    /// Exit with status 1 if --agent fails more often, with p under 0.05
    #[arg(long)]
    pub fail_if_worse: bool,
}

impl Group for CompareSettings {
    const PATHS: &[&str] = &["against", "against_vecnormalize"];
}

impl CompareSettings {
    /// The same test, with the other agent.
    pub fn other(&self, settings: &Settings) -> Result<Settings> {
        let agent = self
            .against
            .clone()
            .ok_or_else(|| Error::input("name the other agent, with --against"))?;
        Ok(Settings {
            agent: Some(agent),
            vecnormalize: self.against_vecnormalize.clone(),
            ..settings.clone()
        })
    }

    /// Given scenarios are all in the test.
    pub fn duel(
        &self,
        given: Vec<Trial>,
        pairs: u64,
        search: Box<dyn Strategy>,
        ground: &Ground,
    ) -> Result<Duel> {
        let share = self.search_share.unwrap_or(SEARCH_SHARE);
        if !(0.0..1.0).contains(&share) {
            refuse!("--search-share is {share}, and must be from 0 to below 1");
        }
        if !given.is_empty() {
            return Ok(Duel::new(
                Box::new(move |number| Ok(given[number as usize].clone())),
                pairs,
                search,
            ));
        }
        let (space, seed) = (ground.space.clone(), ground.settings.seed.unwrap_or(0));
        let draw = Box::new(move |number| Random::trial(&space, seed, number));
        Ok(Duel::new(draw, pairs - (share * pairs as f64) as u64, search))
    }
}

/// All but `searched_*` are of the paired test alone.
#[derive(Clone, Serialize, Deserialize)]
pub struct Comparison {
    /// `worse`, `better` or `no difference`.
    pub verdict: String,
    pub pairs: u64,
    pub regressions: u64,
    pub fixes: u64,
    /// McNemar's exact test, two-sided.
    pub p_value: f64,
    pub new_failure_rate: Rate,
    pub old_failure_rate: Rate,
    /// Scenarios in which only that agent's episode ended in an error. They are not among the pairs.
    pub new_errors: u64,
    pub old_errors: u64,
    pub searched_pairs: u64,
    pub searched_regressions: u64,
}

fn breaks_more(new_errors: u64, old_errors: u64) -> bool {
    new_errors > old_errors && falter_stats::mcnemar(new_errors, old_errors) < SIGNIFICANCE
}

impl Comparison {
    pub fn of(
        Duel { tested, searched, lone_errors, .. }: &Duel,
        first_error: Option<&str>,
    ) -> Result<Self> {
        let rates = [tested.regressions, tested.fixes]
            .map(|own| Rate::of(own + tested.shared, tested.pairs));
        let [Some(new_failure_rate), Some(old_failure_rate)] = rates else {
            return Err(first_error.map_or(Error::input(super::NO_RULE), |cause| {
                Error::Broken(format!(
                    "in every pair, an episode ended in an error, such as:\n{}",
                    cause.trim_end()
                ))
            }));
        };
        let p_value = falter_stats::mcnemar(tested.regressions, tested.fixes);
        let verdict = match () {
            () if breaks_more(lone_errors[0], lone_errors[1]) => "worse",
            () if p_value >= SIGNIFICANCE => "no difference",
            () if tested.regressions > tested.fixes => "worse",
            () => "better",
        };
        Ok(Self {
            verdict: verdict.into(),
            pairs: tested.pairs,
            regressions: tested.regressions,
            fixes: tested.fixes,
            p_value,
            new_failure_rate,
            old_failure_rate,
            new_errors: lone_errors[0],
            old_errors: lone_errors[1],
            searched_pairs: searched.pairs,
            searched_regressions: searched.regressions,
        })
    }

    pub fn has_new_failures(&self) -> bool {
        self.new_failure_rate.probability > 0.0 || self.searched_regressions > 0
    }

    pub fn is_worse(&self) -> bool {
        self.verdict == "worse"
    }

    pub fn headline(&self) -> String {
        let p = falter_report::p_value(self.p_value);
        match self.verdict.as_str() {
            _ if breaks_more(self.new_errors, self.old_errors) => {
                "The new agent is worse than the old one: more of its episodes end in an error"
                    .into()
            }
            "no difference" => format!("No difference was found between the agents (p = {p})"),
            other => format!("The new agent is {other} than the old one (p = {p})"),
        }
    }

    pub fn details(&self) -> Vec<String> {
        let (pairs, regressions) =
            (counted(self.pairs, "scenario"), counted(self.regressions, "regression"));
        let fixes = format!("{} {}", self.fixes, if self.fixes == 1 { "fix" } else { "fixes" });
        let mut lines = vec![
            format!("On the same {pairs}, there are {regressions} and {fixes}."),
            format!("The new agent fails at {}.", self.new_failure_rate),
            format!("The old agent fails at {}.", self.old_failure_rate),
        ];
        if self.new_errors + self.old_errors > 0 {
            let (new, old) = (counted(self.new_errors, "more scenario"), self.old_errors);
            lines.push(format!(
                "Only the new agent met an error in {new}, and only the old one in {old}."
            ));
        }
        if self.searched_pairs > 0 {
            let (found, tried) = (
                counted(self.searched_regressions, "more regression"),
                counted(self.searched_pairs, "scenario"),
            );
            lines.push(format!("A search, which the test leaves out, found {found} in {tried}."));
        }
        lines
    }
}
