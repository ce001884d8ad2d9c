//! Paths, and writing files so that a stop or a full disk damages nothing.

use crate::{Error, Result};
use std::fs::File;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

/// The path with this added to its name.
pub fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut longer = path.as_os_str().to_owned();
    longer.push(ending);
    longer.into()
}

/// Writes a file whole or not at all.
pub fn write_whole(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    // A device or a pipe must not be replaced.
    if path.metadata().is_ok_and(|about| !about.is_file()) {
        return std::fs::write(path, content).map_err(|cause| Error::file(path, cause));
    }
    let partial = with_ending(path, &format!(".{}.partial", std::process::id()));
    let written = std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
        .and_then(|()| File::create(&partial))
        .and_then(|mut file| file.write_all(content.as_ref()).and_then(|()| file.sync_data()))
        .and_then(|()| std::fs::rename(&partial, path));
    written.map_err(|cause| {
        let _ = std::fs::remove_file(&partial);
        Error::file(path, cause)
    })
}

/// The way from a folder to a target, with forward slashes. It is absolute where they share only the root.
pub fn relative_to(target: &Path, folder: &Path) -> PathBuf {
    let whole = |path: &Path| {
        let absolute = std::path::absolute(path.join(""))
            .unwrap_or_else(|_| std::env::current_dir().unwrap_or_default());
        absolute.components().fold(PathBuf::new(), |mut whole, part| {
            if part == Component::ParentDir {
                _ = whole.pop()
            } else {
                whole.push(part)
            }
            whole
        })
    };
    let (target, folder) = (whole(target), whole(folder));
    let Some(shared) =
        folder.ancestors().find(|shared| shared.parent().is_some() && target.starts_with(shared))
    else {
        return target;
    };
    let depth = shared.components().count();
    let ups = folder.iter().skip(depth).map(|_| "..".into());
    let parts: Vec<_> =
        ups.chain(target.iter().skip(depth).map(|part| part.to_string_lossy())).collect();
    if parts.is_empty() { ".".into() } else { parts.join("/").into() }
}
