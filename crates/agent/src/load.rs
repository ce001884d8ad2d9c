//! Finds out what an agent file is, and hands it to its reader.

use crate::archive::Archive;
use crate::head::Head;
use crate::input::{Coding, Input};
use crate::network::Network;
use crate::{onnx, sb3, unsupported};
use falter_core::{Entry, Result, Warning, refuse, text};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub vecnormalize: Option<PathBuf>,
    /// Run without observation statistics, even where training used them.
    pub no_normalize: bool,
    /// The environment already has the wrappers that the Zoo's `config.yml` names.
    pub wrapped: bool,
    /// Sample actions as in training.
    pub stochastic: bool,
    /// The entries of a dict observation that a flat input joins, in order.
    pub observation_keys: Vec<String>,
    /// Whether an ONNX graph's outputs lie within ±1 and are to be stretched to the action
    /// bounds. By default, they are if the graph ends in tanh.
    pub rescale_actions: Option<bool>,
}

/// What was understood of an agent file.
#[derive(Clone, Debug)]
pub struct Agent {
    pub(crate) format: String,
    pub(crate) algorithm: String,
    pub(crate) inputs: Vec<Input>,
    pub(crate) frames: usize,
    pub(crate) network: Network,
    pub(crate) output: Output,
    pub(crate) statistics: Option<PathBuf>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug)]
pub(crate) enum Output {
    Stated(Head),
    /// An ONNX graph does not state its action space. It may end by taking the best score.
    Unstated {
        argmax: bool,
    },
}

pub enum Loaded {
    Native(Box<Agent>),
    /// A sound ONNX graph that needs `onnxruntime`, and why.
    Graph {
        reason: String,
        ends_in_tanh: bool,
    },
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The agent in a file, and the file's SHA-256.
pub fn load(path: &Path, options: &Options) -> Result<(Loaded, String)> {
    let mut path = path.to_path_buf();
    // `model.save("lander")` writes `lander.zip`, and people then name it as they saved it.
    if !path.is_file() && path.extension().is_none() && path.with_extension("zip").is_file() {
        path.set_extension("zip");
    }
    let bytes = text::read_bytes(&path)?;
    Ok((load_bytes(&bytes, &path, options)?, sha256(&bytes)))
}

/// The same for a file's contents. Files that belong to it are looked for beside `path`.
pub fn load_bytes(bytes: &[u8], path: &Path, options: &Options) -> Result<Loaded> {
    let read = || {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if bytes.is_empty() {
            refuse!("the file is empty");
        }
        if bytes.starts_with(b"version https://git-lfs") {
            refuse!("this is a Git LFS pointer; `git lfs pull` fetches the agent itself");
        }
        match extension.as_str() {
            "pt" | "pth" | "pkl" | "ckpt" | "safetensors" | "cleanrl_model" => {
                Err(unsupported("a bare checkpoint, which does not say how its weights are used,"))
            }
            _ if Archive::is_one(bytes) => {
                sb3::read(bytes, path, options).map(|a| Loaded::Native(Box::new(a)))
            }
            "onnx" => onnx::read(bytes, path, options),
            _ => refuse!("this is neither a Stable-Baselines3 zip nor an ONNX file"),
        }
    };
    read().map_err(|cause| cause.at(path.display()))
}

impl Agent {
    /// The observation that the agent takes.
    pub fn entries(&self) -> Vec<Entry> {
        self.inputs.iter().map(|input| input.entry.clone()).collect()
    }

    /// The file of observation statistics that it uses.
    pub fn statistics(&self) -> Option<&Path> {
        let normalised = |input: &Input| matches!(input.coding, Coding::Normalised { .. });
        self.statistics.as_deref().filter(|_| self.inputs.iter().any(normalised))
    }

    pub fn describe(&self) -> Value {
        let (actions, output) = match &self.output {
            Output::Stated(head) => (head.space.to_string(), head.describe()),
            Output::Unstated { argmax: true } => {
                ("the environment's".into(), "the best score".into())
            }
            Output::Unstated { .. } => {
                ("the environment's".into(), "fitted to the action space".into())
            }
        };
        json!({
            "format": self.format,
            "algorithm": self.algorithm,
            "observation": Entry::describe(&self.entries()),
            "normalisation": self.statistics().map(|path| path.display().to_string()),
            "frame_stack": self.frames,
            "layers": self.network.describe(),
            "widths": self.network.widths(),
            "action_space": actions,
            "output": output,
        })
    }
}
