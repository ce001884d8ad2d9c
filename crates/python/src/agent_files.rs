//! Agent files on their own, with no environment.

use crate::data::Data;
use crate::errors::{in_python, raise};
use falter_agent::{Loaded, Options};
use falter_core::{Result, Warning};
use pyo3::prelude::*;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// What is known of an agent file, and the binding that a `Policy` is made from. A graph that needs
/// `onnxruntime` has no binding.
#[pyfunction]
#[pyo3(signature = (path, *, vecnormalize = None, action_output = None, activation = None))]
pub fn read_agent(
    py: Python,
    path: PathBuf,
    vecnormalize: Option<PathBuf>,
    action_output: Option<String>,
    activation: Option<String>,
) -> PyResult<(Data, Option<Vec<u8>>)> {
    let options = Options { vecnormalize, action_output, activation, ..Options::default() };
    let read = || {
        let (loaded, _) = falter_agent::load(&path, &options)?;
        let mut facts =
            json!({"metadata": falter_agent::metadata(&path)?, "normaliser": Value::Null});
        facts["warnings"] = json!(loaded.warnings());
        let agent = match loaded {
            Loaded::Native(agent) => agent,
            Loaded::Graph { wiring, .. } => {
                facts["wiring"] = json!(wiring);
                return Ok((Data(facts), None));
            }
        };
        facts["wiring"] = json!(agent.wiring());
        let policy = agent.standalone()?;
        facts["observation_size"] = policy.observation_size().into();
        facts["action_size"] = policy.action_size().into();
        facts["normaliser"] =
            json!(agent.normaliser().map(|scaling| [scaling.mean, scaling.spread]));
        Ok((Data(facts), Some(crate::episodes::binding(&policy, &[])?)))
    };
    py.detach(read).map_err(raise)
}

/// A warning if an ONNX file that runs natively acts otherwise in ONNX Runtime.
pub fn check_against_onnx_runtime(agent: &Loaded, path: &str) -> Result<Option<Warning>> {
    let Loaded::Native(agent) = agent else { return Ok(None) };
    let Some(wiring) = agent.wiring().filter(|_| Path::new(path).is_file()) else {
        return Ok(None);
    };
    let largest: Option<f64> = in_python(|py| {
        let module = py.import("falter._agents.onnx_check")?;
        module.call_method1("largest_disagreement", (path, &wiring.action))?.extract()
    })?;
    Ok(largest.map(|largest| {
        let message = format!(
            "{path} gives actions natively that differ from ONNX Runtime's by up to {largest:.3}. \
             To test what ONNX Runtime computes, load it in Python and pass `--agent py:module:factory`"
        );
        Warning::new("runtimes-differ", message)
    }))
}
