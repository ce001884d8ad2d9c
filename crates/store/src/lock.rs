//! Keeps a second writer out of a run's folder. The lock ends with its process, however that ends.

use crate::file_system::is_local;
use falter_core::{Error, Result, refuse};
use std::fs::{File, TryLockError};
use std::path::Path;

pub fn take(folder: &Path) -> Result<File> {
    // SQLite has its own locks on the database. Windows and network file systems cannot lock a
    // folder, and lock a file only if it is open for writing.
    let opened = if cfg!(unix) && is_local(folder) {
        File::open(folder.join("."))
    } else {
        File::options().write(true).create(true).truncate(false).open(folder.join("run.lock"))
    };
    let file = opened.map_err(|cause| Error::file(folder, cause))?;
    // A file system with no locks gives another error, and is written all the same.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        refuse!("another falter is at work in {}; wait for it, or stop it", folder.display());
    }
    Ok(file)
}
