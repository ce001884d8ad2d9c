//! Zip files, with a bound on what they unpack to.

use falter_core::{Error, Result, refuse, text};
use std::io::{Cursor, Read};

/// In bytes, for a member that holds no weights.
const MAX_SETTINGS: u64 = 32 << 20;
/// Trained weights hardly compress, so a large member that packs this well is a bomb.
const MAX_RATIO: u64 = 100;
const ALWAYS_UNPACKED: u64 = 4 << 20;

/// With its own size, which no member's packed size can truly exceed.
pub struct Archive<'a>(zip::ZipArchive<Cursor<&'a [u8]>>, u64);

impl<'a> Archive<'a> {
    pub fn is_one(bytes: &[u8]) -> bool {
        bytes.starts_with(b"PK")
    }

    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        zip::ZipArchive::new(Cursor::new(bytes))
            .map(|zip| Self(zip, bytes.len() as u64))
            .map_err(|cause| Error::input(format!("the zip is truncated or damaged ({cause})")))
    }

    pub fn names(&self) -> Vec<String> {
        self.0.file_names().filter_map(|name| Some(name.ok()?.to_string())).collect()
    }

    /// The folder, with its slash, that holds an entry of this name. Zipping a folder adds one.
    pub fn folder_of(&self, name: &str) -> Option<String> {
        let folders =
            self.0.file_names().filter_map(|path| Some(path.ok()?.strip_suffix(name)?.to_string()));
        folders.filter(|folder| folder.is_empty() || folder.ends_with('/')).min_by_key(String::len)
    }

    pub fn read(&mut self, name: &str) -> Result<Vec<u8>> {
        let damaged = |cause: &dyn std::error::Error| {
            Error::input(format!("`{name}` in the zip cannot be read ({cause})"))
        };
        let entry = self.0.by_name(name).map_err(|cause| damaged(&cause))?;
        let size = entry.size();
        let holds_weights =
            name.ends_with(".pth") || name.contains("data/") || name.contains("constants/");
        let (most, limit) =
            if holds_weights { (text::MAX_FILE, "1 GiB") } else { (MAX_SETTINGS, "32 MiB") };
        if size > most {
            refuse!("`{name}` in the zip unpacks to more than the limit of {limit}");
        }
        if size > ALWAYS_UNPACKED && size / MAX_RATIO > entry.compressed_size().min(self.1) {
            refuse!(
                "`{name}` in the zip unpacks to more than the limit of {MAX_RATIO} times its packed size"
            );
        }
        let mut bytes = Vec::new();
        // One byte more reaches the end, where the checksum is tested.
        entry.take(size + 1).read_to_end(&mut bytes).map_err(|cause| damaged(&cause))?;
        if bytes.len() as u64 != size {
            refuse!("`{name}` in the zip is not of its stated size");
        }
        Ok(bytes)
    }
}
