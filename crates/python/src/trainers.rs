//! `check-trainer` from Python, and the Python workers that hold a trainer.

use crate::data::Data;
use crate::errors::{in_python, raise};
use crate::host::PythonHost;
use falter::trainer::{Check, CheckSettings, explain};
use falter::{Findings, Group, Kept};
use falter_core::{Result, text};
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

/// Checks a trainer, and returns the result's folder.
#[pyfunction]
pub fn check_trainer(
    py: Python,
    settings: Data,
    config: Option<PathBuf>,
    host: Py<PyAny>,
) -> PyResult<String> {
    let work = || {
        let host = PythonHost(host.into());
        let mut settings: CheckSettings = text::from_table(&settings.0)?;
        if config.is_some() {
            settings = settings.over_file(config.as_deref(), &host)?;
        }
        Ok(Check::run(&CheckSettings { config, ..settings }, &host)?.footer.out)
    };
    py.detach(work).map_err(raise)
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
