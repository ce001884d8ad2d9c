//! Indago's log folder: one `avf_log_<environment>_<episode>.json` for each training episode.

use super::{Row, lines};
use falter_core::{Error, Result, refuse, text};
use std::path::{Path, PathBuf};

pub fn read(folder: &Path, take: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
    let mut logs: Vec<(Vec<u64>, PathBuf)> = Vec::new();
    for entry in std::fs::read_dir(folder).map_err(|cause| Error::file(folder, cause))? {
        let path = entry.map_err(|cause| Error::file(folder, cause))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if let Some(numbers) =
            name.strip_prefix("avf_log_").and_then(|rest| rest.strip_suffix(".json"))
        {
            logs.push((numbers.split('_').filter_map(|part| part.parse().ok()).collect(), path));
        }
    }
    if logs.is_empty() {
        refuse!(
            "{}: this folder has none of Indago's avf_log_*.json files. To use a falter run, pass what `falter export` prints",
            folder.display()
        );
    }
    logs.sort();
    for (_, path) in logs {
        let content = text::read(&path)?;
        row(&content).and_then(&mut *take).map_err(|e| e.at(path.display()))?;
    }
    Ok(())
}

fn row(content: &str) -> Result<Row> {
    let log = lines::parse(content)
        .map_err(|cause| Error::input(format!("this is not JSON ({cause})")))?;
    let Some(success) = text::truth(&log["is_success"]) else {
        refuse!("field `is_success` is neither true nor false")
    };
    if !log["env_config"].is_object() {
        refuse!("field `env_config` is missing");
    }
    let entries = [
        ("scenario", log["env_config"].clone()),
        ("failed", (!success).into()),
        ("progress", log["agent_state"]["training_progress"].clone()),
    ];
    Ok(entries.into_iter().map(|(name, value)| (name.into(), value)).collect())
}
