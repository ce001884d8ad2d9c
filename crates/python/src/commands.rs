//! falter's commands as functions. Each releases the GIL.

use crate::data::Data;
use crate::errors::raise;
use crate::host::PythonHost;
use falter_core::Result;
use falter_store::{Export, Reader};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::{Map, Value};
use std::ffi::OsString;
use std::path::PathBuf;

/// A Python binary file.
struct Output(Py<PyAny>);

impl std::io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        Ok(Python::attach(|py| {
            py.check_signals()?;
            self.0.call_method1(py, "write", (PyBytes::new(py, bytes),))?.extract(py)
        })?)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The command line. `out` is unbuffered.
#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>, host: Py<PyAny>, out: Py<PyAny>) -> u8 {
    py.detach(|| falter::cli::main(arguments, &PythonHost(host.into()), &mut Output(out)))
}

/// Performs a command, and returns the result as data and as text.
#[pyfunction]
pub fn request(
    py: Python,
    command: &str,
    settings: Data<Map<String, Value>>,
    config: Option<PathBuf>,
    host: Py<PyAny>,
) -> PyResult<(Data, String)> {
    let call = || falter::call(command, settings.0, config.as_deref(), &PythonHost(host.into()));
    let answer = py.detach(call).map_err(raise)?;
    Ok((Data(answer.data), answer.text))
}

#[pyfunction]
pub fn suite_cases(path: PathBuf) -> PyResult<Vec<String>> {
    falter::Suite::read(&path).map(|suite| suite.kinds()).map_err(raise)
}

#[pyfunction]
pub fn runs_natively(py: Python, agent: PathBuf, stochastic: bool) -> bool {
    py.detach(|| {
        falter_agent::load(&agent, &falter_agent::Options { stochastic, ..Default::default() })
            .is_ok()
    })
}

fn reading<T: Send>(
    py: Python,
    folder: PathBuf,
    read: impl FnOnce(&Reader) -> Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| read(&Reader::open(&folder)?)).map_err(raise)
}

/// The summary as data, and as text.
#[pyfunction]
pub fn stored_summary(py: Python, folder: PathBuf) -> PyResult<(Data, String)> {
    let answer = reading(py, folder, falter::describe_run)?;
    Ok((Data(answer.data), answer.text))
}

/// JSON lines.
#[pyfunction]
pub fn export(
    py: Python,
    folder: PathBuf,
    failures_only: bool,
    by_scenario: bool,
) -> PyResult<Vec<u8>> {
    let mut lines = Vec::new();
    reading(py, folder, |run| {
        Export { failures_only, by_scenario, ..Export::default() }.write(run, &mut lines)
    })?;
    Ok(lines)
}

#[pyfunction]
pub fn report_html(py: Python, folder: PathBuf, cards: usize) -> PyResult<String> {
    reading(py, folder, |run| falter::report::render(run, cards))
}

#[pyfunction]
pub fn write_report(py: Python, folder: PathBuf) -> PyResult<PathBuf> {
    py.detach(|| falter::report::write(&folder, None)).map_err(raise)
}
