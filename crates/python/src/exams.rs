//! An oracle's task, as a worker trains on it.

use crate::errors::{from_json, in_python, raise};
use falter::trainer::CheckSettings;
use falter_core::{Error, Result, text};
use falter_oracle::{Agent, Array, Assignment, Method, lpea};
use pyo3::prelude::*;
use serde_json::json;

#[pyclass(frozen, module = "falter._native")]
pub struct Exam(falter_oracle::Exam);

#[pymethods]
impl Exam {
    #[new]
    fn new(assignment: &str) -> PyResult<Self> {
        let assignment = serde_json::from_str(assignment).map_err(Error::input);
        assignment
            .and_then(|assignment| falter_oracle::Exam::new(&assignment))
            .map(Self)
            .map_err(raise)
    }

    /// The assignment of one of the plants that these settings give LPEA.
    #[staticmethod]
    fn plant_assignment(settings: &str, index: u64) -> PyResult<String> {
        let settings: CheckSettings =
            from_json(settings).and_then(|table| text::from_table(&table)).map_err(raise)?;
        Ok(json!(Assignment::of_plant(lpea::Design { index, ..settings.design() }, 0, false))
            .to_string())
    }

    #[staticmethod]
    fn probe_assignment(name: &str, continuous: bool, steps: u64) -> String {
        json!(Assignment::of_probe(name, continuous, &Default::default(), steps, 0)).to_string()
    }

    /// The bounds and size of an observation.
    fn observations(&self) -> (f64, f64, usize) {
        self.0.observations()
    }

    /// The action space, and a plant's matrices, as JSON.
    fn describe(&self) -> String {
        let plant = match &self.0 {
            falter_oracle::Exam::Plant(plant) => plant.describe(),
            falter_oracle::Exam::Probe(_) => json!({}),
        };
        json!({"actions": self.0.actions(), "plant": plant}).to_string()
    }

    fn sitting(&self, seed: u64) -> Sitting {
        Sitting(self.0.simulation(seed))
    }

    /// The outcome as JSON. `ask(method, observations)` gives a shape and its numbers, or `None`.
    fn grade(&self, ask: Py<PyAny>) -> PyResult<String> {
        self.0.grade(&mut Asked(ask)).map(|outcome| json!(outcome).to_string()).map_err(raise)
    }
}

struct Asked(Py<PyAny>);

impl Agent for Asked {
    fn call(&mut self, method: Method, observations: &[Vec<f64>]) -> Result<Option<Array>> {
        let answer: Option<_> =
            in_python(|py| self.0.call1(py, (method.name(), observations))?.extract(py))?;
        Ok(answer.map(|(shape, values)| Array { shape, values }))
    }
}

/// A running copy of an exam's task.
#[pyclass(module = "falter._native")]
pub struct Sitting(falter_oracle::Simulation);

#[pymethods]
impl Sitting {
    fn reset(&mut self, seed: Option<u64>) -> Vec<f64> {
        self.0.reset(seed)
    }

    fn step(&mut self, action: Vec<f64>) -> PyResult<(Vec<f64>, f64, bool, bool)> {
        let step = self.0.step(action).map_err(raise)?;
        Ok((step.observation, step.reward, step.terminated, step.truncated))
    }
}
