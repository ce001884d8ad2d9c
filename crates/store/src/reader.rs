use crate::blob::{unpack, unpack_trajectory};
use crate::record::{AVOIDABLE, Record};
use crate::schema::{self, APPLICATION, FILE_NAME, FORMAT_VERSION};
use falter_core::{
    Error, PastEpisode, Purpose, Result, Rollout, Space, Trial, Verdict, refuse, text,
};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Params, Row};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Reads a run as it stood when opened, even while it goes on.
pub struct Reader {
    connection: Connection,
    path: PathBuf,
}

#[derive(Debug, PartialEq)]
pub struct Batch {
    pub first: u64,
    pub count: u64,
    pub checkpoint: Value,
}

impl Reader {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = if folder.is_file() { folder.into() } else { folder.join(FILE_NAME) };
        if !path.is_file() {
            let cause = if folder.is_dir() {
                format!("it holds no {FILE_NAME}")
            } else {
                "no such folder".into()
            };
            refuse!("{} is not a falter run: {cause}", folder.display());
        }
        // A kill as the run opens or closes leaves a journal, which only a writer can roll back.
        let access = match falter_core::files::with_ending(&path, "-journal").exists() {
            true => OpenFlags::SQLITE_OPEN_READ_WRITE,
            false => OpenFlags::SQLITE_OPEN_READ_ONLY,
        };
        let connection = Connection::open_with_flags(&path, access)
            .and_then(|connection| connection.execute_batch("BEGIN").map(|()| connection))
            .map_err(|cause| schema::failure(&path, cause))?;
        let reader = Self { connection, path };
        let header = "SELECT * FROM pragma_application_id, pragma_user_version";
        match reader.all(header, [], |row| Ok((row.get(0)?, row.get::<_, u32>(1)?)))?[..] {
            [(APPLICATION, ..=FORMAT_VERSION)] => Ok(reader),
            [(APPLICATION, version)] => refuse!(
                "{}: this run has format {version}, and this falter reads up to {FORMAT_VERSION}; upgrade falter",
                reader.path.display()
            ),
            _ => refuse!("{}: this is not a falter run", reader.path.display()),
        }
    }

    /// The folder that holds the run.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    fn each<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl Fn(&Row) -> rusqlite::Result<T>,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let failure = |cause| schema::failure(&self.path, cause);
        let mut statement = self.connection.prepare(query).map_err(failure)?;
        statement
            .query_map(parameters, read)
            .map_err(failure)?
            .try_for_each(|row| take(row.map_err(failure)?))
    }

    fn all<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl Fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(query, parameters, read, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// A fact about the run, or its type's default where none is stored.
    pub fn fact<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let values =
            self.all("SELECT value FROM facts WHERE name = ?", [name], |row| json(row, 0))?;
        let parsed = values.into_iter().next().map(text::from_stored).transpose();
        let place = |cause: Error| cause.at(format!("{}: `{name}`", self.path.display()));
        parsed.map(Option::unwrap_or_default).map_err(place)
    }

    fn has_table(&self, name: &str) -> Result<bool> {
        Ok(!self.all("SELECT 1 FROM sqlite_schema WHERE name = ?", [name], |_| Ok(()))?.is_empty())
    }

    /// The start of a query for episodes, whose last column is their notes.
    fn select_episodes(&self) -> Result<&'static str> {
        Ok(match self.has_table("notes")? {
            true => "SELECT episodes.*, entries FROM episodes LEFT JOIN notes ON episode = id",
            false => "SELECT *, NULL FROM episodes",
        })
    }

    /// The names of the notes that any episode has.
    pub fn note_names(&self) -> Result<Vec<String>> {
        if !self.has_table("notes")? {
            return Ok(Vec::new());
        }
        let query = "SELECT DISTINCT key FROM notes, json_each(entries) ORDER BY key";
        self.all(query, [], |row| row.get(0))
    }

    /// Hands over each episode in order, holding one at a time.
    pub fn for_each(
        &self,
        failures_only: bool,
        mut take: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        // Format 2 kept these notes as one fact.
        let avoidable: BTreeMap<u64, bool> = self.fact(AVOIDABLE)?;
        let query =
            format!("{} WHERE NOT ? OR verdict = 'fail' ORDER BY id", self.select_episodes()?);
        self.each(&query, [failures_only], record, |mut record| {
            if let Some(&mark) = avoidable.get(&record.index) {
                record.rollout.notes.entry(AVOIDABLE).or_insert(mark.into());
            }
            take(record)
        })
    }

    pub fn batches(&self) -> Result<Vec<Batch>> {
        let batch = |row: &Row| {
            Ok(Batch { first: count(row, 0)?, count: count(row, 1)?, checkpoint: json(row, 2)? })
        };
        self.all("SELECT * FROM batches ORDER BY first", [], batch)
    }

    /// The scenarios that were given. Format 1 does not keep them.
    pub fn given(&self, space: &Space) -> Result<Vec<Trial>> {
        let mut trials = Vec::new();
        if self.has_table("given")? {
            let read = |row: &Row| Ok((json(row, 0)?, count(row, 1)?));
            self.each("SELECT * FROM given ORDER BY rowid", [], read, |(scenario, seed)| {
                trials.push(Trial::new(space.parse(&scenario)?, seed, Purpose::Given));
                Ok(())
            })?;
        }
        Ok(trials)
    }

    pub fn episode(&self, index: u64) -> Result<Record> {
        let query = format!("{} WHERE id = ?", self.select_episodes()?);
        let found = self.all(&query, [index as i64], record)?.pop();
        found.ok_or_else(|| {
            Error::input(format!("there is no episode {index}")).at(self.folder().display())
        })
    }

    pub fn history(&self, space: &Space) -> Result<Vec<PastEpisode>> {
        let rows = self.all("SELECT * FROM history ORDER BY rowid", [], |row| {
            Ok((json(row, 0)?, row.get(1)?, row.get(2)?))
        })?;
        let past = |(scenario, failed, progress)| {
            Ok(PastEpisode { scenario: space.parse(&scenario)?, failed, progress })
        };
        rows.into_iter().map(past).collect()
    }
}

fn count(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(|value: i64| value as u64)
}

fn parsed<T>(row: &Row, column: usize, parse: fn(&str) -> Option<T>) -> rusqlite::Result<T> {
    let damaged = || {
        rusqlite::Error::FromSqlConversionFailure(
            column,
            rusqlite::types::Type::Text,
            "it is damaged".into(),
        )
    };
    row.get_ref(column)?.as_str().ok().and_then(parse).ok_or_else(damaged)
}

fn json(row: &Row, column: usize) -> rusqlite::Result<Value> {
    parsed(row, column, |text| serde_json::from_str(text).ok())
}

fn record(row: &Row) -> rusqlite::Result<Record> {
    let rollout = Rollout {
        verdict: parsed(row, 8, Verdict::from_name)?,
        outcome: row.get(9)?,
        steps: count(row, 10)?,
        // SQLite stores NaN as NULL.
        total_reward: row.get::<_, Option<f64>>(11)?.unwrap_or(f64::NAN),
        margin: row.get(12)?,
        kind: row.get(13)?,
        error: row.get(14)?,
        start: unpack(&row.get::<_, Vec<u8>>(15)?, f32::from_le_bytes),
        end_state: unpack(&row.get::<_, Vec<u8>>(16)?, f64::from_le_bytes),
        trajectory: row.get::<_, Option<Vec<u8>>>(17)?.and_then(|bytes| unpack_trajectory(&bytes)),
        notes: match row.get_ref(18)? {
            ValueRef::Null => Map::new(),
            _ => parsed(row, 18, |text| serde_json::from_str(text).ok())?,
        },
        ..Rollout::default()
    };
    Ok(Record {
        index: count(row, 0)?,
        scenario: json(row, 1)?,
        seed: count(row, 2)?,
        purpose: parsed(row, 3, Purpose::from_name)?,
        agent: row.get(4)?,
        repeat: row.get(5)?,
        weight: row.get(6)?,
        parent: row.get::<_, Option<i64>>(7)?.map(|parent| parent as u64),
        rollout,
    })
}
