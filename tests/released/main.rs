//! Whatever worked in release 0.1.0 still works. Additions pass, and removals and renames fail.
//!
//! `scripts/pin_release` wrote the files in `pins/` by running the released build.

mod flags;
mod library;
mod outputs;
mod stored;
mod workspace;
