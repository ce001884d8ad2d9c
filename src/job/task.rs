//! What sets apart the commands that store their episodes.

use super::campaign::Limit;
use super::checks::LEAST_BUDGET;
use crate::config::stated;
use crate::coverage::{CoverageSettings, Covering};
use crate::inputs::Inputs;
use crate::method::{Ground, Method};
use crate::origin::Facts;
use crate::settings::Trajectories;
use crate::testbed::Testbed;
use crate::triage::compare::{CompareSettings, Comparison};
use crate::triage::risk::{self, Risk, RiskSettings};
use crate::{Host, Settings, Summary};
use falter_core::{Result, Strategy, Trial, refuse};
use falter_search::Listed;
use falter_store::Reader;
use falter_triage::Duel;
use serde_json::{Map, Value, json};
use std::path::Path;
use std::time::Duration;

pub enum Task {
    Run,
    Hunt,
    Coverage(CoverageSettings),
    Risk(RiskSettings),
    Compare(CompareSettings),
}

impl Task {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Hunt => "hunt",
            Self::Coverage(_) => "coverage",
            Self::Risk(_) => "risk",
            Self::Compare(_) => "compare",
        }
    }

    /// The stated settings of its own group.
    pub(super) fn options(&self) -> Result<Map<String, Value>> {
        match self {
            Self::Run | Self::Hunt => Ok(Map::new()),
            Self::Coverage(own) => stated(own),
            Self::Risk(own) => stated(own),
            Self::Compare(own) => stated(own),
        }
    }

    pub(super) fn takes_scenarios(&self) -> bool {
        matches!(self, Self::Run | Self::Coverage(_) | Self::Compare(_))
    }

    pub(super) fn needs_verdicts(&self) -> bool {
        matches!(self, Self::Risk(_) | Self::Compare(_))
    }

    pub(super) fn takes_history(&self) -> bool {
        matches!(self, Self::Hunt | Self::Risk(_) | Self::Compare(_))
    }

    /// Whether its set-up checks are stored and paid from its budget. Those of a plain run are extra.
    pub(super) fn pays_for_checks(&self) -> bool {
        matches!(self, Self::Hunt | Self::Risk(_))
    }

    /// The episodes that set-up checks must fit in. A comparison has none, since it needs pairs.
    pub(super) fn room_for_checks(&self, limit: Limit) -> u64 {
        match (self, limit) {
            (Self::Compare(_), _) => 0,
            (_, Limit::Episodes(budget)) if self.pays_for_checks() => budget,
            (_, Limit::Episodes(episodes)) => episodes.max(LEAST_BUDGET),
            (_, Limit::Time(_)) => u64::MAX,
        }
    }

    /// A comparison keeps every failure's, since a kind may first be met by the old agent.
    pub(super) fn trajectories(&self, settings: &Settings) -> Trajectories {
        let usual = if matches!(self, Self::Compare(_)) {
            Trajectories::Failures
        } else {
            Trajectories::Kinds
        };
        settings.trajectories.unwrap_or(usual)
    }

    /// How often each scenario is run. An estimate and a test need independent episodes.
    pub(super) fn repeats(&self, settings: &Settings) -> usize {
        settings.repeats.filter(|_| !matches!(self, Self::Risk(_) | Self::Compare(_))).unwrap_or(1)
    }

    pub(super) fn limit(&self, settings: &Settings, given: u64) -> Result<Limit> {
        let repeats = self.repeats(settings) as u64;
        Ok(match (self, settings.random, settings.budget, settings.time) {
            (Self::Compare(_), _, budget, _) if given > 0 => {
                Limit::Episodes(2 * given.min(budget.unwrap_or(u64::MAX) / 2).max(1))
            }
            (Self::Compare(_), _, Some(1), _) => {
                refuse!("--budget counts both agents' episodes, so it must be at least 2")
            }
            (Self::Compare(_), _, Some(episodes), _) => Limit::Episodes(episodes / 2 * 2),
            (Self::Risk(_), _, Some(episodes), _) => Limit::Episodes(episodes),
            (Self::Risk(_) | Self::Compare(_), ..) => {
                refuse!("say how many episodes to spend, with --budget N")
            }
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
            Self::Hunt | Self::Compare(_) => {
                (strategy.as_deref().unwrap_or("default"), surrogate.as_deref())
            }
            _ => ("random", None),
        };
        Method::new(strategy, surrogate.unwrap_or("trees"), ground, host)
    }

    /// It refuses what the task cannot do with the testbed, before any episode is run.
    pub(super) fn testbed(&self, inputs: &mut Inputs, host: &dyn Host) -> Result<Testbed> {
        let Inputs { settings, space, pool, warnings, .. } = inputs;
        let other = if let Self::Compare(own) = self { Some(own.other(settings)?) } else { None };
        let mut testbed = Testbed::new(settings, space, pool, host, warnings)?;
        if let Some(other) = other {
            testbed = testbed.with_agent_of(Testbed::new(&other, space, pool, host, warnings)?);
        }
        let seeks_coverage =
            settings.strategy.as_deref().is_some_and(|name| name.eq_ignore_ascii_case("coverage"));
        match self {
            Self::Coverage(own) => _ = own.plan(&*testbed.runner)?,
            Self::Hunt if seeks_coverage => _ = testbed.runner.layers()?,
            _ => {}
        }
        Ok(testbed)
    }

    pub(super) fn driver(
        &self,
        (method, given, limit): (&Method, Vec<Trial>, Limit),
        ground: &Ground,
        testbed: &mut Testbed,
        host: &dyn Host,
    ) -> Result<Driver> {
        let chooser = || method.start(ground, ground.settings.seed.unwrap_or(0));
        let listed = |given: Vec<Trial>| {
            if given.is_empty() { chooser() } else { Ok(Box::new(Listed(given)) as _) }
        };
        Ok(match (self, limit) {
            (Self::Coverage(own), _) => Driver::Covering(Box::new(Covering::new(
                listed(given)?,
                own,
                ground,
                &mut *testbed.runner,
                host,
            )?)),
            (Self::Compare(own), Limit::Episodes(budget)) => {
                Driver::Duel(own.duel(given, budget / 2, chooser()?, ground)?)
            }
            (Self::Risk(own), _) if own.is_plain(ground.settings) => Driver::Risk(chooser()?),
            (Self::Risk(_), Limit::Episodes(budget)) => Driver::Risk(risk::sampler(ground, budget)),
            _ => Driver::Plain(listed(given)?),
        })
    }
}

/// A task's strategy, which may have a result of its own.
pub enum Driver {
    Plain(Box<dyn Strategy>),
    Covering(Box<Covering>),
    Risk(Box<dyn Strategy>),
    Duel(Duel),
}

impl Driver {
    /// For the run in this folder.
    pub fn strategy(&mut self, folder: &Path) -> &mut dyn Strategy {
        match self {
            Self::Plain(strategy) | Self::Risk(strategy) => &mut **strategy,
            Self::Covering(covering) => {
                covering.settle(folder);
                &mut **covering
            }
            Self::Duel(duel) => duel,
        }
    }

    /// Adds its result to the summary, and returns any more facts to store.
    pub fn conclude(self, summary: &mut Summary) -> Result<Facts> {
        match self {
            Self::Plain(_) => {}
            Self::Covering(mut covering) => return covering.conclude(summary),
            Self::Risk(_) => summary.risk = Some(Risk::of_run(&Reader::open(&summary.out)?)?),
            Self::Duel(duel) => {
                let comparison = Comparison::of(&duel, summary.first_error.as_deref())?;
                summary.failure_rate = summary.failure_rate.and(Some(comparison.new_failure_rate));
                summary.comparison = Some(comparison);
                return Ok(vec![("avoidable", json!(duel.avoidable))]);
            }
        }
        Ok(Vec::new())
    }
}
