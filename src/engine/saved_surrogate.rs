//! Where a saved surrogate lies.

use std::path::{Path, PathBuf};

/// The file that `surrogate fit` saves in its folder.
pub const SAVED_SURROGATE: &str = "surrogate.json";

/// A surrogate may be named by its folder.
pub fn saved_file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(SAVED_SURROGATE) } else { path.into() }
}
