//! The short clips that `watch` leaves in a run's folder, as parts of a page.

use base64::prelude::{BASE64_STANDARD, Engine};
use falter_core::{Error, Result};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const FOLDER: &str = "clips";
const PREFIX: &str = "episode-";
/// In the order of preference, each with its media type.
const FORMATS: [(&str, &str); 2] = [("mp4", "video/mp4"), ("gif", "image/gif")];
/// A page embeds this much of clips, so that it stays small enough to pass around.
const MAX_BYTES: u64 = 4_000_000;

/// Where the clip of an episode belongs.
pub fn clip_path(run: &Path, episode: u64, ending: &str) -> PathBuf {
    run.join(FOLDER).join(format!("{PREFIX}{episode}.{ending}"))
}

#[derive(Serialize)]
pub(crate) struct Clip {
    media_type: &'static str,
    /// In Base64.
    content: String,
}

/// The clips of a run that have not been embedded yet.
pub(crate) struct Clips {
    /// By episode: the file, its media type and its size.
    files: BTreeMap<u64, (PathBuf, &'static str, u64)>,
    bytes: u64,
    /// How many were too large for what was left of the page's allowance.
    pub left_out: usize,
}

impl Clips {
    pub fn of_run(run: &Path) -> Self {
        let mut files = BTreeMap::new();
        let entries: Vec<_> = run.join(FOLDER).read_dir().into_iter().flatten().flatten().collect();
        for (ending, media_type) in FORMATS {
            for entry in &entries {
                let name = entry.file_name().to_string_lossy().into_owned();
                let index = name.strip_prefix(PREFIX).and_then(|rest| rest.split_once('.'));
                // A link is not followed, since it could put any file of this machine in the page.
                if let Some((index, _)) = index.filter(|(_, own)| *own == ending)
                    && let (Ok(index), Ok(about)) = (index.parse::<u64>(), entry.metadata())
                    && about.is_file()
                {
                    files.entry(index).or_insert((entry.path(), media_type, about.len()));
                }
            }
        }
        Self { files, bytes: 0, left_out: 0 }
    }

    pub fn episodes(&self) -> Vec<u64> {
        self.files.keys().copied().collect()
    }

    pub fn take(&mut self, episode: u64) -> Result<Option<Clip>> {
        let Some((path, media_type, size)) = self.files.remove(&episode) else { return Ok(None) };
        if self.bytes + size > MAX_BYTES {
            self.left_out += 1;
            return Ok(None);
        }
        self.bytes += size;
        let content = std::fs::read(&path).map_err(|cause| Error::file(&path, cause))?;
        Ok(Some(Clip { media_type, content: BASE64_STANDARD.encode(content) }))
    }
}
