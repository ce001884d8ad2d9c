//! `check-trainer` from Python, and the Python workers that hold a trainer.

use crate::data::Data;
use crate::errors::{in_python, raise};
use falter::trainer::{Check, explain};
use falter::{Findings, Kept};
use falter_core::Result;
use falter_oracle::{Assignment, Outcome, Trainers, probe};
use pyo3::prelude::*;
use serde_json::json;
use std::path::PathBuf;

/// Wraps a `falter._trainers.pool.TrainerPool`.
pub struct PythonTrainers {
    pub pool: Py<PyAny>,
    pub width: usize,
}

impl Trainers for PythonTrainers {
    fn width(&self) -> usize {
        self.width
    }

    fn start(&mut self, ticket: usize, assignment: &Assignment) -> Result<()> {
        in_python(|py| self.pool.call_method1(py, "start", (ticket, Data(assignment)))).map(drop)
    }

    fn next(&mut self) -> Result<(usize, Outcome)> {
        let (ticket, Data(outcome)) =
            in_python(|py| self.pool.call_method0(py, "next")?.extract(py))?;
        Ok((ticket, outcome))
    }
}

impl Drop for PythonTrainers {
    fn drop(&mut self) {
        let _ = in_python(|py| self.pool.call_method0(py, "close"));
    }
}

/// A stored check as data, with a `message` for each probe, and as text.
#[pyfunction]
pub fn stored_check(folder: PathBuf) -> PyResult<(Data, String)> {
    let check = Check::open(&folder).map_err(raise)?;
    let mut described = json!(check);
    for (index, finding) in check.probes.iter().enumerate() {
        described["probes"][index]["message"] = explain(finding).into();
    }
    Ok((Data(described), check.text()))
}

#[pyfunction]
pub fn probe_names() -> Vec<&'static str> {
    probe::PROBES.iter().map(|probe| probe.name).collect()
}
