//! Finds out what an agent file is, and hands it to its reader.

use crate::archive::Archive;
use crate::options::{as_released, unused};
use crate::{Agent, Options, Wiring, onnx, rsl_rl, sb3, torchscript, unsupported};
use falter_core::{Result, Warning, refuse, text};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const CHECKPOINT_ENDINGS: [&str; 6] = ["pt", "pth", "pkl", "ckpt", "safetensors", "cleanrl_model"];
/// How `torch.save` began a file before version 1.6: a pickle of its magic number.
const OLD_TORCH_START: &[u8] = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46";

pub enum Loaded {
    Native(Box<Agent>),
    /// A sound ONNX graph that needs `onnxruntime`, and why.
    Graph {
        reason: String,
        ends_in_tanh: bool,
        ends_in_sigmoid: bool,
        wiring: Wiring,
        warnings: Vec<Warning>,
    },
}

impl Loaded {
    pub fn warnings(&self) -> &[Warning] {
        match self {
            Self::Native(agent) => &agent.warnings,
            Self::Graph { warnings, .. } => warnings,
        }
    }

    fn warnings_mut(&mut self) -> &mut Vec<Warning> {
        match self {
            Self::Native(agent) => &mut agent.warnings,
            Self::Graph { warnings, .. } => warnings,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    StableBaselines,
    Onnx,
    TorchScript,
    Checkpoint,
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `model.save("lander")` writes `lander.zip`, and people then name it as they saved it.
fn locate(path: &Path) -> PathBuf {
    let zip = path.with_extension("zip");
    if !path.is_file() && path.extension().is_none() && zip.is_file() { zip } else { path.into() }
}

fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The agent in a file, and its hash.
///
/// For an agent that is one file, that is the file's SHA-256. Otherwise it also covers external
/// weights and the settings from other files that change how the agent runs. Observation
/// statistics are left out, since they have a hash of their own.
pub fn load(path: &Path, options: &Options) -> Result<(Loaded, String)> {
    let path = locate(path);
    let bytes = text::read_bytes(&path)?;
    let (mut loaded, other_parts) =
        read(&bytes, &path, options).map_err(|e| e.at(path.display()))?;
    let own = sha256(&bytes);
    if other_parts.is_empty() {
        return Ok((loaded, own));
    }
    if options.released {
        let what =
            format!("only {} is checked for changes, and not the files beside it", path.display());
        loaded.warnings_mut().push(as_released(&what));
        return Ok((loaded, own));
    }
    Ok((loaded, sha256(format!("{own}\n{}", other_parts.join("\n")).as_bytes())))
}

/// The agent in a file's contents. Files that belong to it are looked for beside `path`.
pub fn load_bytes(bytes: &[u8], path: &Path, options: &Options) -> Result<Loaded> {
    read(bytes, path, options).map(|(loaded, _)| loaded).map_err(|cause| cause.at(path.display()))
}

/// The keys and values that an exporter attached to an ONNX file. Other files have none.
pub fn metadata(path: &Path) -> Result<BTreeMap<String, String>> {
    if ending(path) != "onnx" {
        return Ok(BTreeMap::new());
    }
    onnx::metadata(&text::read_bytes(path)?).map_err(|cause| cause.at(path.display()))
}

/// The agent, and a line for each of its parts that is not in its own file.
fn read(bytes: &[u8], path: &Path, options: &Options) -> Result<(Loaded, Vec<String>)> {
    if bytes.is_empty() {
        refuse!("the file is empty");
    }
    if bytes.starts_with(b"version https://git-lfs") {
        refuse!("this is a Git LFS pointer; `git lfs pull` fetches the agent itself");
    }
    let native = |format, agent: Agent| {
        let parts = agent.settings_from_elsewhere();
        (format, (Loaded::Native(Box::new(agent)), parts))
    };
    let bare = || unsupported("a bare checkpoint, which does not say how its weights are used,");
    let checkpoint = || rsl_rl::read(bytes, path, options)?.ok_or_else(bare);
    let (format, (mut loaded, other_parts)) = if Archive::is_one(bytes) {
        let mut archive = Archive::open(bytes)?;
        if let Some(folder) = torchscript::folder(&archive) {
            native(Format::TorchScript, torchscript::read(&mut archive, &folder, options)?)
        } else if archive.folder_of("data.pkl").is_some() {
            native(Format::Checkpoint, checkpoint()?)
        } else {
            native(Format::StableBaselines, sb3::read(&mut archive, path, options)?)
        }
    } else if bytes.starts_with(OLD_TORCH_START) {
        native(Format::Checkpoint, checkpoint()?)
    } else if ending(path) == "onnx" {
        (Format::Onnx, onnx::read(bytes, path, options)?)
    } else if CHECKPOINT_ENDINGS.contains(&ending(path).as_str()) {
        return Err(bare());
    } else {
        refuse!(
            "this is neither a Stable-Baselines3 zip nor an ONNX file, a TorchScript file or an \
             rsl_rl checkpoint"
        )
    };
    let unused = unused_options(format, &loaded, options);
    loaded.warnings_mut().extend(unused);
    Ok((loaded, other_parts))
}

/// A warning for each option that this format has no use for. A reader warns of the others itself.
fn unused_options(format: Format, loaded: &Loaded, options: &Options) -> Vec<Warning> {
    use Format::{Checkpoint, Onnx, StableBaselines, TorchScript};
    let names_statistics = options.vecnormalize.is_some();
    let uses_statistics = matches!(loaded, Loaded::Native(agent) if agent.statistics().is_some());
    let cases = [
        (
            options.rescale_actions.is_some() && format == StableBaselines,
            "--rescale-actions",
            "a Stable-Baselines3 zip states how its actions are scaled",
        ),
        (
            options.wrapped && format != StableBaselines,
            "--wrapped",
            "only a zip from the RL Zoo comes with wrappers",
        ),
        (
            options.no_normalize && !names_statistics && matches!(format, Onnx | TorchScript),
            "--no-normalize",
            "whatever normalisation this agent has is part of its network",
        ),
        (
            names_statistics && !uses_statistics && !options.no_normalize,
            "--vecnormalize",
            "that VecNormalize scaled only rewards",
        ),
        (
            options.action_output.is_some() && matches!(format, StableBaselines | Checkpoint),
            "--action-output",
            "it is for ONNX and TorchScript files",
        ),
        (
            options.activation.is_some() && format != Checkpoint,
            "--activation",
            "this agent's file states its activations",
        ),
    ];
    cases.into_iter().filter(|case| case.0).map(|(_, flag, reason)| unused(flag, reason)).collect()
}
