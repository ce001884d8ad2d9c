//! The one place where a stored run, a file, and flags or keywords are merged.

use super::catalogue::Catalogue;
use super::common::{Budget, Out};
use super::part::{Parts, Role, Table};
use falter_core::{Result, Warning};
use serde_json::Value;
use std::path::PathBuf;

/// The settings that one file or stored run states.
#[derive(Clone)]
pub struct Layer {
    pub path: PathBuf,
    pub table: Table,
}

/// A command's settings. What is given wins over the file, and that over what is stored.
#[derive(Clone)]
pub struct Spec {
    /// The settings that the command takes.
    pub taken: Catalogue,
    /// What the command assumes where no layer says otherwise.
    pub assumed: Table,
    pub stored: Option<Layer>,
    /// What a deploy config stands for. It lies over what is stored, and under the file.
    pub implied: Table,
    pub file: Option<Layer>,
    /// The flags, or the Python keywords.
    pub given: Table,
}

impl Spec {
    /// The command's options, typed and checked. A fault that the file brought names the file.
    pub fn parts<P: Parts>(&self) -> Result<P> {
        P::take(&self.merged()).map_err(|cause| {
            let without_file = P::take(&Self { file: None, ..self.clone() }.merged());
            let is_elsewhere =
                without_file.is_err_and(|other| other.to_string() == cause.to_string());
            match &self.file {
                Some(file) if !is_elsewhere => cause.at(file.path.display()),
                _ => cause,
            }
        })
    }

    /// The taken settings of every layer, less those that are at their defaults.
    pub fn merged(&self) -> Table {
        let mut merged = self.assumed.clone();
        let [stored, file] =
            [&self.stored, &self.file].map(|layer| layer.as_ref().map(|own| &own.table));
        for table in [stored, Some(&self.implied), file].into_iter().flatten() {
            self.lay_over(&mut merged, table);
        }
        self.lay_over(&mut merged, &self.given);
        merged.retain(|key, value| self.taken.find(key).is_some_and(|own| !own.is_default(value)));
        merged
    }

    /// Those of the merged settings that a run keeps.
    pub fn lasting(&self) -> Table {
        let mut lasting = self.merged();
        lasting.retain(|key, _| self.taken.find(key).is_some_and(|own| own.role != Role::Local));
        lasting
    }

    /// What the user says in this call, through the file or directly.
    pub fn stated(&self) -> Table {
        let mut stated = self.file.as_ref().map(|file| file.table.clone()).unwrap_or_default();
        self.lay_over(&mut stated, &self.given);
        stated
    }

    /// For a command that starts from a stored test. A file's budget and folder are those of its
    /// hunt, so they are dropped, with a warning.
    pub fn drop_effort_of_file(&mut self) -> Option<Warning> {
        let file = self.file.as_mut()?;
        let effort = [Budget::settings(), Out::settings()].concat();
        let mut dropped = Vec::new();
        for setting in effort {
            if file.table.shift_remove(&setting.key).is_some()
                && !self.given.contains_key(&setting.key)
            {
                dropped.push(setting.key);
            }
        }
        let message = format!(
            "`{}` in {} is for a hunt, and does nothing for a command that starts from a run",
            dropped.join("`, `"),
            file.path.display()
        );
        (!dropped.is_empty()).then(|| Warning::new("setting-unused", message))
    }

    /// Says which code a file or a stored run names, unless a later layer replaces it.
    pub fn imports(&self) -> Vec<String> {
        let merged = self.merged();
        let is_code = |name: &&str| ["py:", "gym:", "sb3:"].iter().any(|own| name.starts_with(own));
        let mut notices = Vec::new();
        for (key, value) in merged.iter().filter(|(key, _)| !self.given.contains_key(*key)) {
            let Some(layer) = self.layers().rfind(|layer| layer.table.contains_key(key)) else {
                continue;
            };
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            // A disturbance of the user's own names its code within its entry.
            let entries = value.as_object().into_iter().flat_map(|table| table.values());
            let used = entries.filter_map(|entry| entry.get("use"));
            let terms = value["observation"].as_array().into_iter().flatten();
            let used = used.chain(terms.map(|term| term.get("term").unwrap_or(term)));
            for name in values.iter().chain(used).filter_map(Value::as_str).filter(is_code) {
                let path = layer.path.display();
                notices.push(format!("Importing {name}, which {path} names as `{key}`."));
            }
        }
        notices
    }

    fn layers(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.stored.iter().chain(&self.file)
    }

    /// Tables such as `[space]` are merged entry by entry, and a setting also replaces its rivals.
    fn lay_over(&self, lower: &mut Table, upper: &Table) {
        for (key, value) in upper {
            if let Some(setting) = self.taken.find(key).filter(|own| !own.is_default(value)) {
                lower.retain(|key, _| !setting.rivals.contains(key));
            }
        }
        for (key, value) in upper {
            match (lower.entry(key).or_insert(Value::Null), value.clone()) {
                (Value::Object(entries), Value::Object(more)) => entries.extend(more),
                (old, new) => *old = new,
            }
        }
    }
}
