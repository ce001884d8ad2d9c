//! An oracle's task, as a worker trains on it.

use crate::data::Data;
use crate::errors::{in_python, raise};
use falter::trainer::CheckSettings;
use falter_core::{Result, text};
use falter_oracle::{Agent, Array, Assignment, Method, Outcome, lpea};
use pyo3::prelude::*;
use serde_json::json;

#[pyclass(frozen, module = "falter._native")]
pub struct OracleTask(falter_oracle::Task);

#[pymethods]
impl OracleTask {
    #[new]
    fn new(assignment: Data<Assignment>) -> PyResult<Self> {
        falter_oracle::Task::new(&assignment.0).map(Self).map_err(raise)
    }

    /// The assignment of one of the plants that these settings give LPEA.
    #[staticmethod]
    fn plant_assignment(settings: Data, index: u64) -> PyResult<Data<Assignment>> {
        let settings: CheckSettings = text::from_table(&settings.0).map_err(raise)?;
        Ok(Data(Assignment::of_plant(lpea::Design { index, ..settings.design() }, 0, false)))
    }

    #[staticmethod]
    fn probe_assignment(name: &str, continuous: bool, steps: u64) -> Data<Assignment> {
        Data(Assignment::of_probe(name, continuous, &Default::default(), steps, 0))
    }

    /// The bounds and size of an observation.
    fn observations(&self) -> (f64, f64, usize) {
        self.0.observations()
    }

    /// The action space, and a plant's matrices.
    fn describe(&self) -> Data {
        let plant = match &self.0 {
            falter_oracle::Task::Plant(plant) => plant.describe(),
            falter_oracle::Task::Probe(_) => json!({}),
        };
        Data(json!({"actions": self.0.actions(), "plant": plant}))
    }

    fn simulation(&self, seed: u64) -> OracleSimulation {
        OracleSimulation(self.0.simulation(seed))
    }

    /// Records that an optimiser stepped `seen` times, `stale` of them with an old gradient.
    fn note_optimiser(&self, seen: u64, stale: u64) {
        self.0.note_optimiser(seen, stale);
    }

    /// `ask(method, observations)` gives the agent's answer as a shape and its numbers, or `None`.
    fn grade(&self, ask: Py<PyAny>) -> PyResult<Data<Outcome>> {
        self.0.grade(&mut PythonAgent(ask)).map(Data).map_err(raise)
    }
}

struct PythonAgent(Py<PyAny>);

impl Agent for PythonAgent {
    fn call(&mut self, method: Method, observations: &[Vec<f64>]) -> Result<Option<Array>> {
        let answer: Option<_> =
            in_python(|py| self.0.call1(py, (method.name(), observations))?.extract(py))?;
        Ok(answer.map(|(shape, values)| Array { shape, values }))
    }
}

/// A running copy of an oracle's task.
#[pyclass(module = "falter._native")]
pub struct OracleSimulation(falter_oracle::Simulation);

#[pymethods]
impl OracleSimulation {
    fn reset(&mut self, seed: Option<u64>) -> Vec<f64> {
        self.0.reset(seed)
    }

    fn step(&mut self, action: Vec<f64>) -> PyResult<(Vec<f64>, f64, bool, bool)> {
        let step = self.0.step(action).map_err(raise)?;
        Ok((step.observation, step.reward, step.terminated, step.truncated))
    }
}
