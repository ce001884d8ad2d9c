//! The layout of a run's database. `docs/formats.md` describes each column.

use falter_core::Error;
use std::path::Path;

pub const FILE_NAME: &str = "run.sqlite";
pub const FORMAT_VERSION: u32 = 3;
/// "FLTR", in SQLite's `application_id`.
pub const APPLICATION: u32 = 0x464c_5452;

pub const TABLES: &str = "
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
CREATE TABLE history (scenario TEXT NOT NULL, failed INTEGER NOT NULL, progress REAL) STRICT;
CREATE TABLE given (scenario TEXT NOT NULL, seed INTEGER NOT NULL) STRICT;
CREATE TABLE batches (
    first INTEGER PRIMARY KEY, count INTEGER NOT NULL, checkpoint TEXT NOT NULL
) STRICT;
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY, scenario TEXT NOT NULL, seed INTEGER NOT NULL, purpose TEXT NOT NULL,
    agent INTEGER NOT NULL, repeat INTEGER NOT NULL, weight REAL, parent INTEGER,
    verdict TEXT NOT NULL, outcome TEXT NOT NULL, steps INTEGER NOT NULL,
    total_reward REAL, margin REAL, kind TEXT, error TEXT,
    start BLOB NOT NULL, end_state BLOB NOT NULL, trajectory BLOB
) STRICT;
";

/// Formats 1 and 2 lack this table, and gain it when a note is first written.
pub const NOTES_TABLE: &str =
    "CREATE TABLE IF NOT EXISTS notes (episode INTEGER PRIMARY KEY, entries TEXT NOT NULL) STRICT;";

pub fn failure(path: &Path, cause: rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::*;
    let message = match cause.sqlite_error_code() {
        Some(DiskFull) => "the disk is full; the episodes stored so far are intact".into(),
        Some(SystemIoFailure) => {
            format!("{cause}; is the disk full? The episodes stored so far are intact")
        }
        Some(ReadOnly | CannotOpen) => {
            "it cannot be written or opened; is it or its folder read-only?".into()
        }
        Some(DatabaseBusy) => "another program is using it; try again when that is done".into(),
        Some(NotADatabase) => "this is not a falter run".into(),
        Some(DatabaseCorrupt) => "the file is damaged".into(),
        _ => cause.to_string(),
    };
    Error::input(message).at(path.display())
}
