//! Keeps a second writer out of a run's folder. The lock ends with its process, however that ends.

use falter_core::{Error, Result, refuse};
use std::fs::{File, TryLockError};
use std::path::Path;

pub fn take(folder: &Path) -> Result<File> {
    // SQLite has its own locks on the database. Windows cannot lock a folder.
    let opened = match cfg!(unix) {
        true => File::open(folder.join(".")),
        false => File::options().create(true).append(true).open(folder.join("run.lock")),
    };
    let file = opened.map_err(|cause| Error::file(folder, cause))?;
    // A file system with no locks gives another error, and is written all the same.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        refuse!("another falter is at work in {}; wait for it, or stop it", folder.display());
    }
    Ok(file)
}
