//! Files that users write.

pub mod toml_file;
