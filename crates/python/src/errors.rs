//! falter's errors as Python exceptions, and back.

use falter_core::Error;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

pyo3::import_exception!(falter.errors, InputError);
pyo3::import_exception!(falter.errors, BrokenError);

pub fn raise(error: Error) -> PyErr {
    match error {
        Error::Broken(message) => BrokenError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        other => InputError::new_err(other.to_string()),
    }
}

/// Runs Python code from Rust.
pub fn in_python<T>(work: impl FnOnce(Python) -> PyResult<T>) -> Result<T, Error> {
    Python::attach(|py| {
        work(py).map_err(|raised| match raised.value(py).to_string() {
            _ if raised.is_instance_of::<PyKeyboardInterrupt>(py) => Error::Interrupted,
            message if raised.is_instance_of::<InputError>(py) => Error::Input(message),
            message if raised.is_instance_of::<BrokenError>(py) => Error::Broken(message),
            _ => {
                let frames = raised.traceback(py).and_then(|frames| frames.format().ok());
                Error::Broken(format!("{}{raised}", frames.unwrap_or_default()))
            }
        })
    })
}
