//! Finished pieces of a long job, one JSON line each, so that the job can go on after a stop.

use falter_core::{Error, Result, refuse};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub const FILE: &str = "journal.jsonl";
const FORMAT: u64 = 1;

pub struct Journal {
    path: PathBuf,
    file: Mutex<File>,
    /// Each finished piece, as JSON.
    done: HashMap<String, String>,
}

impl Journal {
    /// The plan that the folder's journal was begun with.
    pub fn plan(folder: &Path) -> Result<Value> {
        let (path, mut line) = (folder.join(FILE), String::new());
        File::open(&path)
            .and_then(|file| BufReader::new(file).read_line(&mut line))
            .map_err(|cause| Error::file(&path, cause))?;
        match serde_json::from_str::<(u64, Value)>(&line) {
            Ok((..=FORMAT, plan)) => Ok(plan),
            Ok(_) => refuse!("{}: a newer falter wrote this; upgrade to open it", path.display()),
            Err(cause) => refuse!("{}: the file is damaged ({cause})", path.display()),
        }
    }

    /// Begins a journal, or goes on with one that has the same plan.
    pub fn open(folder: &Path, plan: &Value) -> Result<Self> {
        let path = folder.join(FILE);
        let failed = |cause| Error::file(&path, cause);
        std::fs::create_dir_all(folder).map_err(|cause| Error::file(folder, cause))?;
        let mut file =
            File::options().read(true).append(true).create(true).open(&path).map_err(failed)?;
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            refuse!("another falter is at work in {}", folder.display());
        }
        let (mut done, mut whole, mut line) = (HashMap::new(), 0, Vec::new());
        let mut lines = BufReader::new(&file);
        // A last line with no end was cut off, and is done again.
        while lines.read_until(b'\n', &mut line).map_err(failed)? > 0 && line.ends_with(b"\n") {
            if let Ok((key, piece)) = serde_json::from_slice::<(String, Value)>(&line) {
                done.insert(key, piece.to_string());
            }
            whole += std::mem::take(&mut line).len() as u64;
        }
        if whole > 0
            && let Some(key) = first_difference(&Self::plan(folder)?, plan)
        {
            refuse!(
                "{} was begun with another `{key}`; give the same again, or choose another --out",
                folder.display()
            );
        }
        file.set_len(whole).map_err(failed)?;
        if whole == 0 {
            file.write_all(format!("{}\n", json!([FORMAT, plan])).as_bytes()).map_err(failed)?;
        }
        Ok(Self { file: file.into(), path, done })
    }

    /// The piece with this key, from the journal or else from `work`.
    pub fn piece<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(Ok(piece)) = self.done.get(key).map(|piece| serde_json::from_str(piece)) {
            return Ok(piece);
        }
        let piece = work()?;
        let line = serde_json::to_string(&(key, &piece)).map_err(Error::input)? + "\n";
        let mut file = self.file.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        file.write_all(line.as_bytes()).map_err(|cause| Error::file(&self.path, cause))?;
        Ok(piece)
    }
}

fn first_difference(a: &Value, b: &Value) -> Option<String> {
    let mut keys = [a, b].into_iter().filter_map(Value::as_object).flat_map(|table| table.keys());
    // Files may move. Their hashes stand beside the settings.
    let may_move = |key: &str| ["history", "agent", "modules"].contains(&key);
    // A journal may have been begun without these.
    let is_unknown = |key: &str| a[key].is_null() && ["objects", "saved surrogate"].contains(&key);
    let differs = |key: &&String| match a[key].is_object() {
        true if b[key].is_object() => first_difference(&a[key], &b[key]).is_some(),
        _ => a[key] != b[key] && !may_move(key) && !is_unknown(key),
    };
    let key = keys.find(differs)?;
    Some(first_difference(&a[key], &b[key]).unwrap_or_else(|| key.clone()))
}
