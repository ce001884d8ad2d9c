//! Where a study's methods meet: one testbed, one budget and one journal.

use super::run::Run;
use crate::journal::Journal;
use crate::method::{Ground, Method};
use crate::spread::Spread;
use falter_core::{Result, refuse};
use serde_json::json;

pub struct Arena<'a> {
    pub ground: &'a Ground<'a>,
    pub journal: &'a Journal,
    pub spread: Spread<'a>,
    pub budget: u64,
    /// The places in a state that output diversity reads.
    pub signals: Vec<usize>,
}

impl Arena<'_> {
    /// Each method's runs, one after another. The run with a seed is the hunt with that seed.
    pub fn play(&mut self, methods: &[Method], runs: usize) -> Result<Vec<Run>> {
        let Self { ground, journal, spread, budget, signals } = self;
        let first = ground.settings.seed.unwrap_or(0);
        let seeds = || (0..runs as u64).map(|offset| first.wrapping_add(offset));
        let jobs: Vec<_> =
            methods.iter().flat_map(|method| seeds().map(move |seed| (method, seed))).collect();
        spread.map("runs", &jobs, |&(method, seed), runner| {
            journal.piece(&json!(["run", method.name, seed]).to_string(), || {
                let run = Run::play(method, seed, *budget, signals, ground, runner).map_err(|cause| cause.at(&method.name))?;
                if run.unjudged + run.errors == *budget {
                    refuse!("nothing says what a failure is, so there is nothing to compare; declare [failure] in falter.toml");
                }
                Ok(run)
            })
        })
    }
}
