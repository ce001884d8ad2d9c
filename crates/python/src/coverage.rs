//! The state behind `falter.coverage.Tracker`.

use crate::data::Data;
use crate::errors::raise;
use falter_core::{Result, refuse, text};
use falter_coverage::{Criterion, Plan, Reference, Tracker, pack, unpack};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use serde_json::json;

#[pyclass(module = "falter._native")]
pub struct Coverage {
    plan: Plan,
    tracker: Tracker,
}

impl Coverage {
    fn of(plan: Plan) -> Self {
        Self { tracker: Tracker::new(&plan), plan }
    }

    fn check_shapes(&self, layers: &[PyReadonlyArray2<f32>], rows: usize) -> Result<()> {
        let widths: Vec<_> = layers.iter().map(|layer| layer.shape()[1]).collect();
        if widths != self.plan.widths() {
            refuse!("the layers had widths {:?}, and now have {widths:?}", self.plan.widths());
        }
        if layers.iter().any(|layer| layer.shape()[0] != rows || !layer.is_c_contiguous()) {
            refuse!("every layer and the actions need one row for each step");
        }
        Ok(())
    }
}

#[pymethods]
impl Coverage {
    /// Until it is `calibrated`, it gathers a reference if it needs one.
    #[new]
    fn new(widths: Vec<usize>, criteria: Vec<String>, thresholds: Data) -> PyResult<Self> {
        let plan = || {
            // The deficit needs episodes and their returns.
            let every: Vec<_> =
                Criterion::ALL.into_iter().filter(|&one| one != Criterion::Deficit).collect();
            let criteria = Criterion::named(&criteria, &every)?;
            let mut plan = Plan::new(&widths, text::from_table(&thresholds.0)?, &criteria)?;
            plan.per_step = true;
            Ok(plan)
        };
        plan().map(Self::of).map_err(raise)
    }

    fn lacks_reference(&self) -> bool {
        self.plan.lacks_reference()
    }

    /// An empty one, whose reference is the steps that this has seen.
    fn calibrated(&self, py: Python) -> PyResult<Self> {
        if !self.plan.lacks_reference() {
            return Ok(self.emptied());
        }
        let reference = py.detach(|| Reference::of(&self.plan, &self.tracker)).map_err(raise)?;
        Ok(Self::of(self.plan.clone().with_reference(reference)))
    }

    fn emptied(&self) -> Self {
        Self::of(self.plan.clone())
    }

    fn step_names(&self) -> Vec<String> {
        self.plan.step_names()
    }

    /// Each step's values, one row after another.
    fn update<'py>(
        &mut self,
        py: Python<'py>,
        layers: Vec<PyReadonlyArray2<f32>>,
        classes: PyReadonlyArray1<u32>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let classes = classes.as_slice()?;
        self.check_shapes(&layers, classes.len()).map_err(raise)?;
        let layers = layers.iter().map(|layer| layer.as_slice()).collect::<Result<Vec<_>, _>>()?;
        Ok(PyArray1::from_vec(py, self.tracker.observe_all(&self.plan, &layers, classes)))
    }

    fn merge(&mut self, other: &Self) -> PyResult<()> {
        if self.plan != other.plan {
            let cause =
                "trackers merge only with the same layers, criteria, thresholds and reference";
            return Err(raise(falter_core::Error::input(cause)));
        }
        self.tracker.merge(&other.tracker);
        Ok(())
    }

    fn scores(&self) -> Data {
        let mut scores = json!(self.tracker.scores(&self.plan));
        scores["steps"] = self.tracker.steps.into();
        scores["invalid_steps"] = self.tracker.invalid.into();
        Data(scores)
    }

    /// For a worker of the same version. It is not a file format.
    fn packed(&self) -> Vec<u8> {
        pack(&(&self.plan, &self.tracker))
    }

    #[staticmethod]
    fn unpacked(bytes: &[u8]) -> PyResult<Self> {
        unpack(bytes).map(|(plan, tracker)| Self { plan, tracker }).map_err(raise)
    }
}
