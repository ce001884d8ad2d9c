//! `check-trainer` from Python, and the Python workers that hold a trainer.

use crate::errors::{from_json, in_python, raise};
use crate::host::PythonHost;
use falter::trainer::{Check, CheckSettings, explain};
use falter::{Findings, Group, Kept};
use falter_core::{Error, Result, text};
use falter_oracle::{Assignment, Outcome, Trainers, probe};
use pyo3::prelude::*;
use serde_json::json;
use std::path::PathBuf;

/// Wraps a `falter._trainers.Trainers`.
pub struct PythonTrainers {
    pub pool: Py<PyAny>,
    pub width: usize,
}

impl Trainers for PythonTrainers {
    fn width(&self) -> usize {
        self.width
    }

    fn start(&mut self, ticket: usize, assignment: &Assignment) -> Result<()> {
        in_python(|py| self.pool.call_method1(py, "start", (ticket, json!(assignment).to_string())))
            .map(drop)
    }

    fn next(&mut self) -> Result<(usize, Outcome)> {
        let (ticket, outcome): (usize, String) =
            in_python(|py| self.pool.call_method0(py, "next")?.extract(py))?;
        Ok((ticket, serde_json::from_str(&outcome).map_err(Error::input)?))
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
    settings: &str,
    config: Option<PathBuf>,
    host: Py<PyAny>,
) -> PyResult<String> {
    let work = || {
        let host = PythonHost(host.into());
        let mut settings: CheckSettings = text::from_table(&from_json(settings)?)?;
        if config.is_some() {
            settings = settings.over_file(config.as_deref(), &host)?;
        }
        Ok(Check::run(&CheckSettings { config, ..settings }, &host)?.footer.out)
    };
    py.detach(work).map_err(raise)
}

/// A stored check as JSON, with a `message` for each probe, and as text.
#[pyfunction]
pub fn stored_check(folder: PathBuf) -> PyResult<(String, String)> {
    let check = Check::open(&folder).map_err(raise)?;
    let mut described = json!(check);
    for (index, finding) in check.probes.iter().enumerate() {
        described["probes"][index]["message"] = explain(finding).into();
    }
    Ok((described.to_string(), check.text()))
}

#[pyfunction]
pub fn probe_names() -> Vec<&'static str> {
    probe::PROBES.iter().map(|probe| probe.name).collect()
}
