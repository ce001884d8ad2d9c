//! A run or a hunt, from its settings to its summary.

use crate::campaign::{Campaign, Limit};
use crate::checks::Checks;
use crate::folder::{self, new_folder};
use crate::inputs::Inputs;
use crate::method::{Ground, Method};
use crate::testbed::Testbed;
use crate::{Host, Settings, Summary};
use falter_core::{Purpose, Result, Space, Strategy, Trial, episode_seed, refuse};
use falter_search::{Listed, Random};
use falter_store::{GivenScenario, Tally, Writer};
use serde_json::json;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    /// Given or random scenarios.
    Run,
    Hunt,
}

impl Job {
    pub fn execute(self, settings: &Settings, host: &dyn Host) -> Result<Summary> {
        let (seed, repeats) = (settings.seed.unwrap_or(0), settings.repeats.unwrap_or(1));
        settings.out.as_deref().map_or(Ok(()), folder::refuse_if_taken)?;
        let mut inputs = Inputs::new(settings, host)?;
        let given = match settings.scenarios.as_ref().filter(|_| self == Self::Run) {
            Some(path) => given_trials(
                falter_store::read_scenarios(path, &inputs.space, &mut inputs.warnings)?,
                &inputs.space,
                seed,
            ),
            None => Random::trial(&inputs.space, seed, 0).map(|_| Vec::new())?,
        };
        let limit = self.limit(settings, given.len() as u64, repeats as u64)?;
        let (inputs, strategy, surrogate) = match self {
            Self::Run => (inputs, Some("random"), None),
            Self::Hunt => (
                inputs.with_history()?,
                settings.strategy.as_deref(),
                settings.surrogate.as_deref(),
            ),
        };
        let method = Method::new(
            strategy.unwrap_or("default"),
            surrogate.unwrap_or("trees"),
            &inputs.ground(),
            host,
        )?;
        let Inputs { space, history, pool, started, mut warnings, .. } = inputs;
        let mut testbed = Testbed::new(settings, &space, &pool, host, &mut warnings)?;

        // A hunt pays for its checks from the budget. A run's are extra, and are not stored.
        let room = match limit {
            Limit::Episodes(budget) if self == Self::Hunt => budget,
            Limit::Episodes(episodes) => episodes.max(5),
            Limit::Time(_) => u64::MAX,
        };
        let checks = if testbed.is_native || settings.no_checks {
            None
        } else {
            Checks::plan(&space, &given, seed, room)?
        };
        let checked =
            checks.map(|checks| checks.run(&mut *testbed.runner, &mut warnings)).transpose()?;
        host.warn(&warnings);

        let mut strategy: Box<dyn Strategy> = match given.is_empty() {
            true => method
                .start(&Ground { space: &space, history: &history, settings, pool: &pool }, seed)?,
            false => Box::new(Listed(given)),
        };
        let out = settings.out.clone().map_or_else(|| new_folder(settings.env()?), Ok)?;
        let facts = [
            ("falter", json!(env!("CARGO_PKG_VERSION"))),
            ("command", json!(if self == Self::Hunt { "hunt" } else { "run" })),
            ("settings", settings.stated()?.into()),
            ("environment", testbed.environment),
            ("agents", json!([testbed.agent])),
            ("fields", json!(space.field_names())),
            ("warnings", json!(warnings)),
        ];
        let mut store = Writer::create(&out, &facts)?;
        store.add_history(&space, &history)?;
        let mut campaign = Campaign {
            space: &space,
            runner: &mut *testbed.runner,
            strategy: &mut *strategy,
            store: &mut store,
            pool: &pool,
            limit,
            started,
            repeats,
            trajectories: settings.trajectories.unwrap_or_default(),
            tally: Tally::default(),
            errors_in_a_row: 0,
        };
        if let Some((trials, rollouts)) = checked.filter(|_| self == Self::Hunt) {
            campaign.admit(trials, rollouts)?;
        }
        campaign
            .run(host)
            .inspect_err(|_| host.say(&format!("The episodes so far are in {}.", out.display())))?;

        let tally = campaign.tally;
        let mut summary = Summary::new(&tally, out, strategy.screened(), warnings);
        summary.add_probabilities(repeats)?;
        summary.seconds = started.elapsed().as_secs_f64();
        store.set_facts(&[("summary", json!(summary))])?;
        Ok(summary)
    }

    fn limit(self, settings: &Settings, given: u64, repeats: u64) -> Result<Limit> {
        Ok(match (self, settings.random, settings.budget, settings.time) {
            (Self::Run, None, ..) if given > 0 => Limit::Episodes(given * repeats),
            (Self::Run, Some(scenarios), ..) if given == 0 => Limit::Episodes(scenarios * repeats),
            (Self::Run, ..) => {
                refuse!("say what to run, with either --scenarios FILE or --random N")
            }
            (Self::Hunt, _, Some(episodes), None) => Limit::Episodes(episodes),
            (Self::Hunt, _, None, Some(seconds)) => Limit::Time(Duration::from_secs_f64(seconds)),
            (Self::Hunt, ..) => {
                refuse!("say when to stop, with either --budget N or --time SECONDS")
            }
        })
    }
}

fn given_trials(given: Vec<GivenScenario>, space: &Space, run_seed: u64) -> Vec<Trial> {
    let trial = |(GivenScenario { scenario, seed }, index)| {
        let seed = Option::unwrap_or_else(seed, || {
            space.seed_or(&scenario, episode_seed(run_seed, index))
        });
        Trial::new(scenario, seed, Purpose::Given)
    };
    given.into_iter().zip(0..).map(trial).collect()
}
