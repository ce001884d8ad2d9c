//! Finished pieces of a long job, one JSON line each, so that the job can go on after a stop.

use crate::lock;
use falter_core::{Error, Result, refuse};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub const FILE: &str = "journal.jsonl";
const FORMAT: u64 = 1;

pub struct Journal {
    path: PathBuf,
    file: Mutex<File>,
    /// Each finished piece, as JSON.
    done: HashMap<String, String>,
    _lock: File,
}

impl Journal {
    /// The plan that the folder's journal was begun with. `None` if it has none, or was stopped as
    /// it wrote that.
    pub fn plan(folder: &Path) -> Result<Option<Value>> {
        let path = folder.join(FILE);
        let mut line = String::new();
        if path.exists() {
            File::open(&path)
                .and_then(|file| BufReader::new(file).read_line(&mut line))
                .map_err(|cause| Error::file(&path, cause))?;
        }
        if !line.ends_with('\n') {
            return Ok(None);
        }
        match serde_json::from_str::<(u64, Value)>(&line) {
            Ok((..=FORMAT, plan)) => Ok(Some(plan)),
            Ok(_) => refuse!("{}: a newer falter wrote this; upgrade to open it", path.display()),
            Err(cause) => refuse!("{}: the file is damaged ({cause})", path.display()),
        }
    }

    /// Begins a journal with this plan, or goes on with the one in the folder.
    pub fn open(folder: &Path, plan: &Value) -> Result<Self> {
        let path = folder.join(FILE);
        let failed = |cause| Error::file(&path, cause);
        std::fs::create_dir_all(folder).map_err(|cause| Error::file(folder, cause))?;
        let lock = lock::take(folder)?;
        // Windows cannot shorten a file that is opened for appending.
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let mut file = options.open(&path).map_err(failed)?;
        let mut done = HashMap::new();
        let mut whole_length = 0;
        let mut line = Vec::new();
        let mut lines = BufReader::new(&file);
        // A last line with no end was cut off, and is done again.
        while lines.read_until(b'\n', &mut line).map_err(failed)? > 0 && line.ends_with(b"\n") {
            if let Ok((key, piece)) = serde_json::from_slice::<(String, Value)>(&line) {
                done.insert(key, piece.to_string());
            }
            whole_length += std::mem::take(&mut line).len() as u64;
        }
        file.set_len(whole_length).and_then(|()| file.seek(SeekFrom::End(0))).map_err(failed)?;
        if whole_length == 0 {
            file.write_all(format!("{}\n", json!([FORMAT, plan])).as_bytes()).map_err(failed)?;
        }
        Ok(Self { file: file.into(), path, done, _lock: lock })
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
        let written = file.write_all(line.as_bytes()).and_then(|()| file.sync_data());
        written.map_err(|cause| Error::file(&self.path, cause))?;
        Ok(piece)
    }
}
