//! The folders that results go to.

use crate::findings::quoted;
use crate::session::Context;
use crate::spec::Table;
use falter_core::files::write_whole;
use falter_core::{Error, Result, refuse, text};
use std::path::{Path, PathBuf};

const RUNS_FOLDER: &str = "falter-runs";
/// The folder, within a run's, of the files that Python objects were saved as.
pub const KEPT_FILES: &str = "kept-objects";

/// Makes the next free `falter-runs/<subject>-<number>`.
pub fn new_folder(subject: &str) -> Result<PathBuf> {
    let parent = Path::new(RUNS_FOLDER);
    let name = subject.rsplit(':').next().unwrap_or_default();
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).take(6).collect();
    let stem = if words.is_empty() { "run".into() } else { words.join("-").to_lowercase() };
    std::fs::create_dir_all(parent).map_err(|cause| Error::file(parent, cause))?;
    let mut number = 1;
    loop {
        let folder = parent.join(format!("{stem}-{number:03}"));
        match std::fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            Err(cause) => return Err(Error::file(&folder, cause)),
        }
    }
}

/// Refuses a folder that holds any command's result.
pub fn refuse_if_taken(folder: &Path, context: &Context) -> Result<()> {
    let mut files = context.session.commands.iter().flat_map(|command| command.result_files);
    if let Some(file) = files.find(|file| folder.join(file).exists()) {
        refuse!(
            "{} already holds {file}, which falter never overwrites; choose another --out",
            folder.display()
        );
    }
    falter_store::Writer::refuse_if_taken(folder)
}

pub fn how_to_resume(folder: &Path) -> String {
    format!("What is done is kept. Go on with: falter resume {}", quoted(folder))
}

/// Copies to `folder` the files that the host saved objects as for this call, which would be lost
/// with it. The settings then name each copy by its path within `named_as`.
pub fn keep_scratch_files(
    settings: &mut Table,
    folder: &Path,
    named_as: &Path,
    context: &Context,
) -> Result<()> {
    let Some(scratch) = context.host.scratch_folder() else { return Ok(()) };
    for value in settings.values_mut() {
        let Some(path) = value.as_str().map(PathBuf::from) else { continue };
        if let Ok(within) = path.strip_prefix(&scratch) {
            write_whole(&folder.join(within), text::read_bytes(&path)?)?;
            *value = named_as.join(within).to_string_lossy().into();
        }
    }
    Ok(())
}
