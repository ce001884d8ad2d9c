//! Scenarios to train on: a run's ordinary ones, and those of each of its causes.

use crate::connection::routes_and_curves;
use crate::data::Data;
use crate::errors::raise;
use crate::runner::trial_for_python;
use falter_causes::{Attribution, Region};
use falter_core::{Error, Hooks, Purpose, Result, Rng, Scenario, Space, Stream, Thinned, refuse};
use falter_disturb::Plan;
use falter_store::Reader;
use pyo3::prelude::*;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// How many of a cause's stored failures are kept.
const KEPT_FAILURES: usize = 2000;

struct Source {
    region: Region,
    /// They stand in where no fresh scenario can be drawn, as for a condition on an observation.
    failures: Vec<Scenario>,
}

#[pyclass(module = "falter._native", frozen)]
pub struct CauseDraws {
    space: Space,
    delivery: Value,
    plan: Vec<u8>,
    /// By the cause's id.
    sources: BTreeMap<usize, Source>,
}

impl CauseDraws {
    fn read(run: &Reader) -> Result<Self> {
        let (test, causes) = falter::causes_of_run(run)?;
        let space = test.env.declared_space()?;
        if causes.is_empty() {
            refuse!(
                "{} has no causes to train on; `falter hunt` and `falter risk` find them",
                run.folder().display()
            );
        }
        let attribution = Attribution::new(&causes, &space)?;
        let mut failures: BTreeMap<_, _> =
            causes.iter().map(|cause| (cause.id, Thinned::new(KEPT_FAILURES))).collect();
        run.for_each(true, |record| {
            let scenario = space.parse(&record.scenario)?;
            let cause = attribution.cause_of(&scenario, &record.rollout.start);
            let kept = cause.and_then(|id| failures.get_mut(&id));
            kept.map_or(Ok(()), |kept| kept.try_offer(|| Ok(scenario)))
        })?;
        let mut sources = BTreeMap::new();
        for cause in &causes {
            let failures = failures.remove(&cause.id).map(|kept| kept.items).unwrap_or_default();
            sources.insert(cause.id, Source { region: cause.region(&space)?, failures });
        }
        // Training needs no signals or rules, only what changes an episode.
        let pack = |setup| Plan::new(setup, &space, &Map::new(), &Map::new())?.pack();
        let plan = test.env.resolved.as_ref().map(|own| pack(&own.setup)).transpose()?;
        let (routes, curves) = routes_and_curves(&space);
        let settings: Value = run.fact("settings")?;
        let delivery = json!({
            "routes": routes,
            "curves": curves,
            "own_disturbances": test.env.disturb.unwrap_or_default().own_code(),
            "apply": settings["apply"],
            "objects": run.fact::<Vec<String>>("objects")?,
        });
        Ok(Self { space, delivery, plan: plan.unwrap_or_default(), sources })
    }

    fn draw(&self, cause: usize, rng: &mut Rng) -> Result<Scenario> {
        let unknown = || Error::input(format!("the run has no cause {cause}"));
        let Source { region, failures } = self.sources.get(&cause).ok_or_else(unknown)?;
        let fresh =
            if region.reads_observation() { None } else { region.draw(&self.space, rng)? };
        match fresh {
            Some(scenario) => Ok(scenario),
            None if failures.is_empty() => refuse!("no scenario of cause {cause} could be drawn"),
            None => Ok(rng.pick(failures).clone()),
        }
    }
}

#[pymethods]
impl CauseDraws {
    #[new]
    fn new(folder: PathBuf) -> PyResult<Self> {
        Reader::open(&folder).and_then(|run| Self::read(&run)).map_err(raise)
    }

    fn ids(&self) -> Vec<usize> {
        self.sources.keys().copied().collect()
    }

    /// How the run's scenarios reach an environment.
    fn delivery(&self) -> Data {
        Data(self.delivery.clone())
    }

    /// The run's disturbances and curves, packed. It is empty if there are none.
    fn plan(&self) -> &[u8] {
        &self.plan
    }

    /// A trial of that cause, or else an ordinary one.
    fn trial(&self, cause: Option<usize>, seed: u64) -> PyResult<Data> {
        let rng = &mut Rng::new(seed, Stream::Scenario, 0);
        let scenario = match cause {
            Some(cause) => self.draw(cause, rng),
            None => self.space.sample(rng),
        };
        let trial = self.space.trial(scenario.map_err(raise)?, seed, 0, Purpose::Given);
        Ok(Data(trial_for_python(&self.space, &trial, false)))
    }
}
