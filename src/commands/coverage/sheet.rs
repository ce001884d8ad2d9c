//! A table of numbers that grows as the run goes on.

use falter_core::{Error, Result};
use std::fs::File;
use std::io::Write;
use std::path::Path;

pub struct Sheet {
    name: &'static str,
    /// The bytes in the file that belong to stored episodes.
    pub length: u64,
    header: String,
    pending: Vec<u8>,
}

impl Sheet {
    pub fn new(name: &'static str, columns: &[String]) -> Self {
        Self { name, length: 0, header: columns.join(",") + "\n", pending: Vec::new() }
    }

    /// A value that is not finite is an empty cell.
    pub fn add_row(&mut self, counts: &[u64], values: impl IntoIterator<Item = f32>) {
        // Writing a number to a vector cannot fail.
        for count in counts {
            let _ = serde_json::to_writer(&mut self.pending, count);
            self.pending.push(b',');
        }
        for value in values {
            if value.is_finite() {
                let _ = serde_json::to_writer(&mut self.pending, &value);
            }
            self.pending.push(b',');
        }
        self.pending.pop();
        self.pending.push(b'\n');
    }

    /// Drops whatever a stopped run wrote beyond `length`, and adds the new rows.
    pub fn flush(&mut self, folder: &Path) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let path = folder.join(self.name);
        let write = || {
            let mut file = File::options().write(true).create(true).truncate(false).open(&path)?;
            let kept = file.metadata()?.len().min(self.length);
            file.set_len(kept)?;
            std::io::Seek::seek(&mut file, std::io::SeekFrom::End(0))?;
            file.write_all(if kept == 0 { self.header.as_bytes() } else { &[] })?;
            file.write_all(&self.pending)?;
            Ok(file.metadata()?.len())
        };
        self.length = write().map_err(|cause| Error::file(&path, cause))?;
        self.pending.clear();
        Ok(())
    }
}
