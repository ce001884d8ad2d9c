//! A list of settings, which reads users' tables and knows which values are paths.

use super::part::{PathUse, Role, Setting, Table};
use super::robot::scene_of;
use super::test::{DEMO_AGENT, is_python_name};
use crate::input::toml_file;
use falter_core::{Result, refuse, text};
use falter_search::surrogate::Model;
use serde_json::Value;
use std::path::{Path, PathBuf};

pub const DEFAULT_FILE: &str = "falter.toml";

/// Where two settings have one key, the first counts.
#[derive(Clone)]
pub struct Catalogue(pub Vec<Setting>);

impl Catalogue {
    pub fn find(&self, key: &str) -> Option<&Setting> {
        self.0.iter().find(|setting| setting.is_named(key))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|setting| setting.key == key)
    }

    /// The table with each key and value in its one spelling. An unknown key is refused.
    pub fn tidy(&self, table: &Table) -> Result<Table> {
        let mut tidy = Table::new();
        for (key, value) in table {
            let Some(setting) = self.find(key) else {
                refuse!("{}", text::unknown("key", key, &self.keys_of_a_file()));
            };
            if tidy.insert(setting.key.clone(), setting.tidied(key, value)?).is_some() {
                refuse!("`{key}` is given twice");
            }
        }
        tidy.retain(|_, value| !value.is_null());
        Ok(tidy)
    }

    /// The settings of a file, with paths that lead from the current folder.
    pub fn read_file(&self, path: &Path) -> Result<Table> {
        let mut allowed = self.clone();
        allowed.0.retain(|setting| setting.role != Role::Argument);
        let written = toml_file::read(path, &|word| allowed.find(word).is_some())?;
        let mut table = allowed.tidy(&written).map_err(|cause| cause.at(path.display()))?;
        self.move_paths(&mut table, |relative| path.with_file_name("").join(relative));
        Ok(table)
    }

    /// Replaces each path in the table by where `moved` says that it is.
    pub fn move_paths(&self, table: &mut Table, moved: impl Fn(&Path) -> PathBuf) {
        for (key, value) in table {
            let path_use = self.find(key).map_or(PathUse::Never, |setting| setting.path_use);
            let is_path = |name: &&str| match path_use {
                PathUse::Never | PathUse::AfterPrefix => false,
                PathUse::Always => true,
                PathUse::UnlessPrefixed => !is_python_name(name) && *name != DEMO_AGENT,
                PathUse::WhereItExists => {
                    Model::named(name).is_none() && moved(Path::new(name)).exists()
                }
            };
            let entries = match value {
                Value::Array(entries) => entries,
                single => std::slice::from_mut(single),
            };
            for entry in entries {
                if let Some(path) = entry.as_str().filter(is_path) {
                    *entry = moved(Path::new(path)).to_string_lossy().into();
                } else if let (PathUse::AfterPrefix, Some(scene)) =
                    (path_use, entry.as_str().and_then(scene_of))
                {
                    *entry = format!("{}{}", falter_robot::PREFIX, moved(scene).display()).into();
                }
            }
        }
    }

    fn keys_of_a_file(&self) -> Vec<&str> {
        let allowed = self.0.iter().filter(|setting| setting.role != Role::Argument);
        let mut keys: Vec<_> = allowed.map(|setting| setting.key.as_str()).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}
