use crate::blob::{pack, pack_trajectory};
use crate::file_system::is_local;
use crate::lock;
use crate::schema::{self, APPLICATION, FILE_NAME, FORMAT_VERSION, NOTES_TABLE, TABLES};
use falter_core::files::with_ending;
use falter_core::{Episode, Error, PastEpisode, Result, Scenario, Space, Trial, refuse};
use rusqlite::{Connection, Transaction, params};
use serde::Serialize;
use serde_json::{Value, json};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A transaction waits for the disk unless another has done so within this time. A power cut can
/// then lose no more work than was done in it.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);
/// With no write-ahead log, a transaction waits this long for readers to finish.
const READER_TIMEOUT: Duration = Duration::from_secs(600);

/// Adds to a run. Each call is one transaction.
pub struct Writer {
    connection: Connection,
    path: PathBuf,
    /// `None` while the run is a draft.
    lock: Option<File>,
    /// When the write-ahead log was last synced. `None` where there is no log, so that every
    /// transaction is synced.
    synced: Option<Instant>,
}

pub struct Reservation {
    path: PathBuf,
    lock: File,
}

impl Reservation {
    /// Goes on with the run, in the format that it has. Close any reader of it first.
    pub fn open(self) -> Result<Writer> {
        Writer::connect(self.path, self.lock)
    }
}

impl Writer {
    pub fn refuse_if_taken(folder: &Path) -> Result<()> {
        if folder.join(FILE_NAME).exists() {
            refuse!(
                "{} already holds a run, which falter never overwrites; choose another --out. If that \
                 run was stopped, `falter resume` finishes it",
                folder.display()
            );
        }
        if folder.exists() && !folder.is_dir() {
            refuse!("{} is a file, and --out names a folder", folder.display());
        }
        Ok(())
    }

    /// Starts a run with its facts, such as its settings.
    pub fn create(folder: &Path, facts: &[(&str, Value)]) -> Result<Self> {
        Self::create_with(folder, facts, |_| Ok(()))
    }

    /// The same, with what `fill` adds. The run appears with all of that, or not at all.
    pub fn create_with(
        folder: &Path,
        facts: &[(&str, Value)],
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        Self::refuse_if_taken(folder)?;
        std::fs::create_dir_all(folder).map_err(|cause| Error::file(folder, cause))?;
        let (lock, path) = (lock::take(folder)?, folder.join(FILE_NAME));
        Self::refuse_if_taken(folder)?;
        let draft = with_ending(&path, ".partial");
        let discard = || {
            for ending in ["", "-journal", "-wal", "-shm"] {
                let _ = std::fs::remove_file(with_ending(&draft, ending));
            }
        };
        discard();
        let build = || {
            File::create_new(&draft).map_err(|cause| Error::file(folder, cause))?;
            let connection =
                Connection::open(&draft).map_err(|cause| schema::failure(&path, cause))?;
            let mut writer = Self { connection, path: path.clone(), lock: None, synced: None };
            writer.transact(|transaction| {
                transaction.pragma_update(None, "application_id", APPLICATION)?;
                transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
                transaction.execute_batch(TABLES)?;
                transaction.execute_batch(NOTES_TABLE)?;
                put_facts(transaction, facts)
            })?;
            fill(&mut writer)?;
            drop(writer);
            std::fs::rename(&draft, &path).map_err(|cause| Error::file(&path, cause))
        };
        build().inspect_err(|_| discard())?;
        Self::connect(path, lock)
    }

    /// Keeps other writers from a stored run, and changes nothing yet.
    pub fn reserve(folder: &Path) -> Result<Reservation> {
        let folder = crate::Reader::open(folder)?.folder().to_path_buf();
        Ok(Reservation { lock: lock::take(&folder)?, path: folder.join(FILE_NAME) })
    }

    fn connect(path: PathBuf, lock: File) -> Result<Self> {
        let has_log = is_local(path.parent().unwrap_or(Path::new("")));
        Self::connect_with(path, lock, has_log)
    }

    /// A write-ahead log lets others read while the run goes on, with neither waiting.
    fn connect_with(path: PathBuf, lock: File, has_log: bool) -> Result<Self> {
        let open = || {
            let connection = Connection::open(&path)?;
            if !has_log {
                connection.busy_timeout(READER_TIMEOUT)?;
            }
            connection.pragma_update(
                None,
                "journal_mode",
                if has_log { "WAL" } else { "DELETE" },
            )?;
            connection.execute_batch("BEGIN IMMEDIATE; COMMIT;")?;
            Ok(connection)
        };
        let connection = open().map_err(|cause| schema::failure(&path, cause))?;
        Ok(Self { connection, path, lock: Some(lock), synced: has_log.then(Instant::now) })
    }

    fn transact(&mut self, work: impl FnOnce(&Transaction) -> rusqlite::Result<()>) -> Result<()> {
        if let Some(synced) = &mut self.synced {
            let is_due = synced.elapsed() >= SYNC_INTERVAL;
            if is_due {
                *synced = Instant::now();
            }
            self.connection
                .pragma_update(None, "synchronous", if is_due { "FULL" } else { "NORMAL" })
                .map_err(|cause| schema::failure(&self.path, cause))?;
        }
        let attempt = |transaction| work(&transaction).and_then(|()| transaction.commit());
        self.connection
            .transaction()
            .and_then(attempt)
            .map_err(|cause| schema::failure(&self.path, cause))
    }

    pub fn set_facts(&mut self, facts: &[(&str, Value)]) -> Result<()> {
        self.transact(|transaction| put_facts(transaction, facts))
    }

    /// Keeps the history with the run, since the strategy cannot go on without it.
    pub fn add_history(&mut self, space: &Space, history: &[PastEpisode]) -> Result<()> {
        self.transact(|transaction| {
            let mut insert = transaction.prepare("INSERT INTO history VALUES (?, ?, ?)")?;
            for past in history {
                insert.execute(params![
                    written(space, &past.scenario)?,
                    past.failed,
                    past.progress
                ])?;
            }
            Ok(())
        })
    }

    /// Keeps the scenarios that were given, so that the run can go on without their file.
    pub fn add_given(&mut self, space: &Space, trials: &[Trial]) -> Result<()> {
        self.transact(|transaction| {
            let mut insert = transaction.prepare("INSERT INTO given VALUES (?, ?)")?;
            trials.iter().try_for_each(|trial| {
                insert
                    .execute(params![written(space, &trial.scenario)?, trial.seed as i64])
                    .map(drop)
            })
        })
    }

    /// Stores a batch with the strategy's checkpoint after it, which replaces the one before.
    pub fn add_batch(
        &mut self,
        space: &Space,
        episodes: &[Episode],
        checkpoint: &Value,
    ) -> Result<()> {
        let Some(first) = episodes.first() else { return Ok(()) };
        self.transact(|transaction| {
            let batch = params![first.index as i64, episodes.len() as i64, checkpoint.to_string()];
            transaction.execute(
                "UPDATE batches SET checkpoint = 'null' WHERE first = (SELECT max(first) FROM batches)",
                [],
            )?;
            transaction.execute("INSERT INTO batches VALUES (?, ?, ?)", batch)?;
            let mut insert = transaction.prepare_cached(
                "INSERT INTO episodes VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
            )?;
            for Episode { index, trial, rollout } in episodes {
                insert.execute(params![
                    *index as i64,
                    written(space, &trial.scenario)?,
                    trial.seed as i64,
                    trial.purpose.name(),
                    trial.agent,
                    trial.repeat,
                    trial.weight,
                    trial.parent.map(|parent| parent as i64),
                    rollout.verdict.name(),
                    rollout.outcome,
                    rollout.steps as i64,
                    rollout.total_reward,
                    rollout.margin,
                    rollout.kind,
                    rollout.error,
                    pack(&rollout.start, f32::to_le_bytes),
                    pack(&rollout.end_state, f64::to_le_bytes),
                    rollout.trajectory.as_ref().map(pack_trajectory),
                ])?;
            }
            let noted = episodes.iter().filter(|episode| !episode.rollout.notes.is_empty());
            put_notes(transaction, noted.map(|episode| (episode.index, json!(episode.rollout.notes))))
        })
    }

    /// Gives stored episodes a note that could not be known when they were played.
    pub fn add_notes(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = (u64, impl Serialize)>,
    ) -> Result<()> {
        let entries = values.into_iter().map(|(index, value)| (index, json!({ name: value })));
        self.transact(|transaction| put_notes(transaction, entries))
    }
}

impl Drop for Writer {
    /// Leaves one plain file, which also opens from a read-only folder. While someone is reading,
    /// this fails and the log stays, which loses nothing.
    fn drop(&mut self) {
        if self.lock.is_some() {
            let _ = self
                .connection
                .execute_batch("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;");
        }
    }
}

fn put_facts(transaction: &Transaction, facts: &[(&str, Value)]) -> rusqlite::Result<()> {
    for (name, value) in facts {
        transaction.execute(
            "INSERT OR REPLACE INTO facts VALUES (?, ?)",
            params![name, value.to_string()],
        )?;
    }
    Ok(())
}

/// Merges each table of notes into those that its episode has.
fn put_notes(
    transaction: &Transaction,
    notes: impl Iterator<Item = (u64, Value)>,
) -> rusqlite::Result<()> {
    let mut notes = notes.peekable();
    if notes.peek().is_none() {
        return Ok(());
    }
    transaction.execute_batch(NOTES_TABLE)?;
    transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
    let mut upsert = transaction.prepare_cached(
        "INSERT INTO notes VALUES (?, ?) \
         ON CONFLICT DO UPDATE SET entries = json_patch(entries, excluded.entries)",
    )?;
    for (index, entries) in notes {
        upsert.execute(params![index as i64, entries.to_string()])?;
    }
    Ok(())
}

fn written(space: &Space, scenario: &Scenario) -> rusqlite::Result<String> {
    serde_json::to_string(&space.show(scenario))
        .map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reader;

    #[test]
    fn without_a_log_a_live_run_is_one_file_and_waits_for_its_reader() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        drop(Writer::create(folder, &[]).unwrap());
        let Reservation { path, lock } = Writer::reserve(folder).unwrap();
        let mut writer = Writer::connect_with(path, lock, false).unwrap();
        writer.set_facts(&[("answer", json!(1))]).unwrap();
        assert!(!folder.join("run.sqlite-wal").exists() && !folder.join("run.sqlite-shm").exists());

        let reader = Reader::open(folder).unwrap();
        let writing = std::thread::spawn(move || writer.set_facts(&[("answer", json!(2))]));
        std::thread::sleep(Duration::from_millis(50));
        assert_eq!(reader.fact::<u32>("answer").unwrap(), 1);
        drop(reader);
        writing.join().unwrap().unwrap();
        assert_eq!(Reader::open(folder).unwrap().fact::<u32>("answer").unwrap(), 2);
    }
}
