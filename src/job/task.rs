//! What sets apart the commands that store their episodes.

use super::campaign::Limit;
use crate::config::stated;
use crate::coverage::{CoverageSettings, Covering};
use crate::inputs::Inputs;
use crate::method::{Ground, Method};
use crate::testbed::Testbed;
use crate::{Host, Settings, Summary};
use falter_core::{Episode, Request, Result, Runner, Strategy, Trial, refuse};
use falter_search::Listed;
use serde_json::{Map, Value};
use std::path::Path;
use std::time::Duration;

pub enum Task {
    Run,
    Hunt,
    Coverage(CoverageSettings),
}

/// A strategy that may have a result of its own.
pub trait Driver: Strategy {
    /// Learns the run's folder, before it is told any episode.
    fn settle(&mut self, _folder: &Path) {}

    /// Adds its result to the summary, and returns any more facts to store.
    fn conclude(&mut self, _summary: &mut Summary) -> Result<Vec<(&'static str, Value)>> {
        Ok(Vec::new())
    }
}

impl Task {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Hunt => "hunt",
            Self::Coverage(_) => "coverage",
        }
    }

    /// The stated settings of its own group.
    pub(super) fn options(&self) -> Result<Map<String, Value>> {
        match self {
            Self::Run | Self::Hunt => Ok(Map::new()),
            Self::Coverage(own) => stated(own),
        }
    }

    pub(super) fn takes_scenarios(&self) -> bool {
        matches!(self, Self::Run | Self::Coverage(_))
    }

    /// Whether it chooses scenarios within a budget, with the help of any history.
    pub(super) fn learns(&self) -> bool {
        matches!(self, Self::Hunt)
    }

    pub(super) fn limit(&self, settings: &Settings, given: u64) -> Result<Limit> {
        let repeats = settings.repeats.unwrap_or(1) as u64;
        Ok(match (self, settings.random, settings.budget, settings.time) {
            (Self::Hunt, _, Some(episodes), None) => Limit::Episodes(episodes),
            (Self::Hunt, _, None, Some(seconds)) => Limit::Time(Duration::from_secs_f64(seconds)),
            (Self::Hunt, ..) => {
                refuse!("say when to stop, with either --budget N or --time SECONDS")
            }
            (_, None, ..) if given > 0 => Limit::Episodes(given * repeats),
            (_, Some(scenarios), ..) if given == 0 => Limit::Episodes(scenarios * repeats),
            _ => refuse!("say what to run, with either --scenarios FILE or --random N"),
        })
    }

    pub(super) fn method(&self, ground: &Ground, host: &dyn Host) -> Result<Method> {
        let Settings { strategy, surrogate, .. } = ground.settings;
        let (strategy, surrogate) = match self {
            Self::Hunt => (strategy.as_deref().unwrap_or("default"), surrogate.as_deref()),
            _ => ("random", None),
        };
        Method::new(strategy, surrogate.unwrap_or("trees"), ground, host)
    }

    /// Refuses what it cannot do with this testbed, before any episode is run.
    pub(super) fn prepare(
        &self,
        testbed: &mut Testbed,
        inputs: &mut Inputs,
        _host: &dyn Host,
    ) -> Result<()> {
        let is_guided_by_coverage = matches!(self, Self::Hunt)
            && inputs
                .settings
                .strategy
                .as_deref()
                .is_some_and(|name| name.eq_ignore_ascii_case("coverage"));
        match self {
            Self::Coverage(own) => own.plan(&*testbed.runner).map(drop),
            _ if is_guided_by_coverage => testbed.runner.layers().map(drop),
            _ => Ok(()),
        }
    }

    pub(super) fn driver(
        &self,
        method: &Method,
        given: Vec<Trial>,
        ground: &Ground,
        testbed: &mut Testbed,
        host: &dyn Host,
    ) -> Result<Box<dyn Driver>> {
        let strategy = match given.is_empty() {
            true => method.start(ground, ground.settings.seed.unwrap_or(0))?,
            false => Box::new(Listed(given)),
        };
        Ok(match self {
            Self::Run | Self::Hunt => Box::new(Plain(strategy)),
            Self::Coverage(own) => {
                Box::new(Covering::new(strategy, own, ground, &mut *testbed.runner, host)?)
            }
        })
    }
}

/// A strategy whose episodes are the whole result.
struct Plain(Box<dyn Strategy>);

impl Driver for Plain {}

impl Strategy for Plain {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        self.0.ask(request, runner)
    }

    fn tell(&mut self, episodes: &[Episode]) {
        self.0.tell(episodes);
    }

    fn soundness(&mut self) -> Result<()> {
        self.0.soundness()
    }

    fn learns_by_asking(&self) -> bool {
        self.0.learns_by_asking()
    }

    fn checkpoint(&self) -> Value {
        self.0.checkpoint()
    }

    fn restore(&mut self, checkpoint: &Value) -> Result<()> {
        self.0.restore(checkpoint)
    }

    fn screened(&self) -> u64 {
        self.0.screened()
    }
}
