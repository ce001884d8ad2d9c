//! A study's hunts, which share one runner, one budget and one journal.

use crate::engine::{Campaign, EachEpisode, Method, Pace, Progress, Spread};
use crate::host::SearchInputs;
use falter_core::{Episode, Result, Runner};
use falter_store::journal::Journal;
use falter_study::{Run, RunRecorder};
use serde_json::json;
use std::time::Instant;

pub struct Hunts<'a> {
    pub inputs: &'a SearchInputs<'a>,
    pub journal: &'a Journal,
    pub budget: u64,
    pub first_seed: u64,
    /// The places in a state that output diversity reads.
    pub signals: Vec<usize>,
}

impl Hunts<'_> {
    /// Each method's runs, one after another. The run with a seed is the hunt with that seed.
    pub fn play(&self, methods: &[Method], runs: usize, spread: &mut Spread) -> Result<Vec<Run>> {
        let seeds = || (0..runs as u64).map(|offset| self.first_seed.wrapping_add(offset));
        let jobs: Vec<_> =
            methods.iter().flat_map(|method| seeds().map(move |seed| (method, seed))).collect();
        spread.map_until_stopped("runs", &jobs, |&(method, seed), runner, poll| {
            let key = json!(["run", method.name, seed]).to_string();
            self.journal.piece(&key, || {
                self.hunt(method, seed, runner, poll).map_err(|cause| cause.at(&method.name))
            })
        })
    }

    fn hunt(
        &self,
        method: &Method,
        seed: u64,
        runner: &mut dyn Runner,
        poll: &dyn Fn() -> Result<()>,
    ) -> Result<Run> {
        let started = Instant::now();
        let mut strategy = method.start(self.inputs, seed)?;
        let mut recorder = RunRecorder::new(self.inputs.space, &self.signals);
        let mut record = EachEpisode(|episode: &mut Episode| recorder.add(episode));
        let pace = Pace::episodes(self.budget).with_verdicts();
        let mut campaign = Campaign::new(runner, &mut *strategy, pace).with(&mut record);
        campaign.run(poll, &Progress::hidden())?;
        let tally = campaign.tally;
        Ok(recorder.finish(tally.errors, tally.unjudged, started.elapsed().as_secs_f64()))
    }
}
