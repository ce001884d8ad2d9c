//! Strategies and classifiers that users write in Python.

use crate::data::Data;
use crate::errors::{in_python, raise};
use falter::{SearchInputs, StrategyMaker};
use falter_core::{
    Episode, Error, Purpose, Request, Result, Rng, Runner, Space, Strategy, Stream, Trial,
};
use falter_nn::Matrix;
use falter_search::surrogate::{Classifier, Examples, Prediction, Surrogate};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::{Value, json};
use std::sync::OnceLock;

/// The space, as a user's strategy may use it.
#[pyclass(module = "falter._native")]
pub struct SearchContext {
    space: Space,
    rng: Rng,
}

#[pymethods]
impl SearchContext {
    fn sample(&mut self) -> PyResult<Data> {
        self.space
            .sample(&mut self.rng)
            .map(|scenario| Data(self.space.to_json(&scenario)))
            .map_err(raise)
    }

    fn mutate(&mut self, scenario: Data, reach: f64) -> PyResult<Data> {
        let mut mutate = || {
            let parent = self.space.parse(&scenario.0)?;
            let child = self.space.mutate(&parent, reach, &mut self.rng)?;
            Ok(Data(self.space.to_json(&child.unwrap_or(parent))))
        };
        mutate().map_err(raise)
    }

    fn encode(&self, scenario: Data) -> PyResult<Vec<f32>> {
        self.space.parse(&scenario.0).map(|scenario| self.space.encode(&scenario)).map_err(raise)
    }
}

/// Wraps a `falter._bridge.extensions.StrategyMaker`.
pub struct PythonStrategyMaker(pub Py<PyAny>);

impl StrategyMaker for PythonStrategyMaker {
    fn make(&self, inputs: &SearchInputs, seed: u64) -> Result<Box<dyn Strategy>> {
        let space = inputs.space.clone();
        let history = inputs.history.iter().map(|past| {
            let scenario = space.show(&past.scenario);
            json!({"scenario": scenario, "failed": past.failed, "progress": past.progress})
        });
        let history = Data(history.collect::<Value>());
        let context =
            SearchContext { space: space.clone(), rng: Rng::new(seed, Stream::Search, 0) };
        let strategy = in_python(|py| self.0.call_method1(py, "make", (context, seed, history)))?;
        Ok(Box::new(PythonStrategy { strategy, space, seed, told: Vec::new() }))
    }
}

struct PythonStrategy {
    strategy: Py<PyAny>,
    space: Space,
    seed: u64,
    /// Episodes wait for the next `ask`, which can report an error.
    told: Vec<Value>,
}

impl Strategy for PythonStrategy {
    fn ask(&mut self, request: &Request, _: &mut dyn Runner) -> Result<Vec<Trial>> {
        let told = Data(std::mem::take(&mut self.told));
        let asked: Vec<Data> = in_python(|py| {
            self.strategy.call_method1(py, "tell_and_ask", (told, request.limit))?.extract(py)
        })?;
        let trial = |(scenario, number): (&Data, u64)| {
            let scenario = self
                .space
                .parse(&scenario.0)
                .map_err(|cause| cause.at("a scenario that the strategy asked for"))?;
            Ok(self.space.trial(scenario, self.seed, number, Purpose::Search))
        };
        asked.iter().zip(request.first_index..).map(trial).collect()
    }

    fn learns_by_asking(&self) -> bool {
        true
    }

    fn tell(&mut self, episodes: &[Episode]) -> Result<()> {
        self.told.extend(episodes.iter().map(|Episode { trial, rollout, .. }| {
            json!({
                "scenario": self.space.show(&trial.scenario),
                "verdict": rollout.verdict.name(),
                "failed": rollout.failed(),
                "kind": rollout.kind,
                "margin": rollout.margin,
                "steps": rollout.steps,
                "return": rollout.total_reward,
            })
        }));
        Ok(())
    }
}

/// A matrix's float32 bytes, with its number of columns.
fn packed<'py>(py: Python<'py>, matrix: &Matrix) -> (Bound<'py, PyBytes>, usize) {
    let bytes: Vec<u8> = (0..matrix.rows())
        .flat_map(|row| matrix.row(row))
        .flat_map(|value| value.to_ne_bytes())
        .collect();
    (PyBytes::new(py, &bytes), matrix.columns())
}

/// Wraps a `falter._bridge.extensions.Classifier`.
pub struct PythonClassifier(pub Py<PyAny>);

impl Classifier for PythonClassifier {
    fn fit(
        &self,
        Examples { inputs, targets, weights }: &Examples,
        seed: u64,
    ) -> Result<Box<dyn Surrogate>> {
        let predict = in_python(|py| {
            self.0.call_method1(py, "fit", (packed(py, inputs), targets, weights, seed))
        })?;
        Ok(Box::new(PythonSurrogate { predict, error: OnceLock::new() }))
    }
}

struct PythonSurrogate {
    predict: Py<PyAny>,
    error: OnceLock<Error>,
}

impl Surrogate for PythonSurrogate {
    fn predict(&self, inputs: &Matrix) -> Vec<Prediction> {
        let probabilities =
            in_python(|py| self.predict.call1(py, (packed(py, inputs),))?.extract(py));
        let probabilities: Vec<f32> = probabilities.unwrap_or_else(|error| {
            let _ = self.error.set(error);
            vec![0.0; inputs.rows()]
        });
        probabilities
            .into_iter()
            .map(|probability| Prediction { probability, uncertainty: None })
            .collect()
    }

    fn soundness(&self) -> Result<()> {
        match self.error.get() {
            None => Ok(()),
            Some(Error::Interrupted) => Err(Error::Interrupted),
            Some(error) => Err(Error::Broken(error.to_string())),
        }
    }
}
