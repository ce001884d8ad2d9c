//! The folders that results go to.

use crate::report::RESULT_FILES;
use falter_core::files::write_whole;
use falter_core::{Error, Result, refuse, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const RUNS_FOLDER: &str = "falter-runs";

/// Makes the next free `falter-runs/<subject>-<number>`.
pub fn new_folder(subject: &str) -> Result<PathBuf> {
    let (parent, name) = (Path::new(RUNS_FOLDER), subject.rsplit(':').next().unwrap_or_default());
    let words: Vec<&str> = name
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(6)
        .collect();
    let stem = if words.is_empty() { "run".into() } else { words.join("-").to_lowercase() };
    std::fs::create_dir_all(parent).map_err(|cause| Error::file(parent, cause))?;
    let mut number = 1;
    loop {
        let folder = parent.join(format!("{stem}-{number:03}"));
        match std::fs::create_dir(&folder) {
            Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            outcome => {
                return outcome.map_err(|cause| Error::file(&folder, cause)).map(|()| folder);
            }
        }
    }
}

/// Refuses a folder that holds any result.
pub fn refuse_if_taken(folder: &Path) -> Result<()> {
    if let Some(file) = RESULT_FILES.iter().find(|file| folder.join(file).exists()) {
        refuse!(
            "{} already holds {file}, which falter never overwrites; choose another --out",
            folder.display()
        );
    }
    falter_store::Writer::refuse_if_taken(folder)
}

/// The folder that is named, if it is free or has a journal to go on with, or else a new one.
pub fn for_journal(named: Option<&Path>, subject: &str) -> Result<PathBuf> {
    let Some(folder) = named else { return new_folder(subject) };
    if !folder.join(crate::journal::FILE).exists() {
        refuse_if_taken(folder)?;
    }
    Ok(folder.into())
}

pub fn how_to_resume(folder: &Path) -> String {
    format!("What is done is kept. Go on with: falter resume {}", quoted(folder))
}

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
        let damaged =
            |cause| Error::input(format!("{}: the file is damaged ({cause})", path.display()));
        let content: Value = serde_json::from_str(&text::read(&path)?).map_err(damaged)?;
        if content["format"].as_u64() > Some(Self::FORMAT) {
            refuse!("{}: a newer falter wrote this; upgrade to open it", path.display());
        }
        serde_json::from_value(content).map_err(damaged)
    }
}

/// A path as one word of a shell command.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text = if text.starts_with('-') { format!("./{text}") } else { text.into_owned() };
    let is_plain = |letter: char| {
        letter.is_alphanumeric() || "-_./:".contains(letter) || letter == std::path::MAIN_SEPARATOR
    };
    if text.chars().all(is_plain) { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
