//! Agent files on their own, with no environment.

use crate::data::Data;
use crate::errors::raise;
use falter_agent::{Loaded, Options};
use pyo3::prelude::*;
use serde_json::{Value, json};
use std::path::PathBuf;

/// What is known of an agent file, and the binding that a `Policy` is made from. A graph that needs
/// `onnxruntime` has its `wiring` instead, and no binding.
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
        let policy = agent.standalone()?;
        facts["observation_size"] = policy.observation_size().into();
        facts["action_size"] = policy.action_size().into();
        facts["normaliser"] =
            json!(agent.normaliser().map(|scaling| [scaling.mean, scaling.spread]));
        Ok((Data(facts), Some(crate::episodes::binding(&policy, &[])?)))
    };
    py.detach(read).map_err(raise)
}
