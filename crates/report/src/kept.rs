//! Results that are not runs, each in a JSON file with a format version.

use falter_core::files::write_whole;
use falter_core::{Error, Result, refuse, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::path::Path;

/// A result that is kept as one JSON file.
pub trait Kept: Serialize + DeserializeOwned {
    const FILE: &str;
    const FORMAT: u64;

    fn keep(&self, folder: &Path) -> Result<()> {
        let mut content = json!(self);
        content["format"] = Self::FORMAT.into();
        write_whole(&folder.join(Self::FILE), content.to_string())
    }

    fn is_in(folder: &Path) -> bool {
        folder.join(Self::FILE).exists()
    }

    fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let place = |cause: Error| cause.at(path.display());
        let content: Value = serde_json::from_str(&text::read(&path)?)
            .map_err(|cause| place(Error::input(format!("it is damaged ({cause})"))))?;
        if content["format"].as_u64() > Some(Self::FORMAT) {
            refuse!("{}: a newer falter wrote this; upgrade to open it", path.display());
        }
        text::from_stored(content).map_err(place)
    }
}
