//! Scenario files and histories, as people really save them.

mod indago;
mod lines;
mod table;

use falter_core::{Error, PastEpisode, Result, Scenario, Space, Warning, refuse, text};
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;
use std::path::Path;

/// How many lines may stand above a header, or above the first line of JSON.
const MAX_TITLE_LINES: usize = 30;

/// One line of a file, in the shape that `export` prints or as a bare scenario.
type Row = Map<String, Value>;

#[derive(Clone, Debug, PartialEq)]
pub struct GivenScenario {
    pub scenario: Scenario,
    pub seed: Option<u64>,
}

pub fn read_scenarios(
    path: &Path,
    space: &Space,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<GivenScenario>> {
    let mut given = Vec::new();
    read(path, space, warnings, |scenario, row| {
        let seed = match entry(row, "seed") {
            None => None,
            Some(value) => match value
                .as_u64()
                .or_else(|| value.as_str()?.trim().parse().ok())
                .or_else(|| whole(value))
            {
                None => {
                    refuse!("field `seed`: {} is not a whole number from 0 up", text::brief(value))
                }
                seed => seed,
            },
        };
        given.push(GivenScenario { scenario, seed });
        Ok(())
    })?;
    Ok(given)
}

pub fn read_history(
    path: &Path,
    space: &Space,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<PastEpisode>> {
    let mut history = Vec::new();
    read(path, space, warnings, |scenario, row| {
        let verdict = entry(row, "verdict").and_then(Value::as_str).map(text::fold);
        if matches!(verdict.as_deref(), Some("error" | "unjudged")) {
            return Ok(());
        }
        let Some(stated) = entry(row, "failed") else { refuse!("field `failed` is missing") };
        let Some(failed) = text::truth(stated) else {
            refuse!("field `failed`: {} is neither true nor false", text::brief(stated));
        };
        let progress = entry(row, "progress").map(text::number).transpose();
        history.push(PastEpisode {
            scenario,
            failed,
            progress: progress.map_err(|e| e.at("field `progress`"))?,
        });
        Ok(())
    })?;
    if history.is_empty() {
        refuse!("{}: no episode in it passed or failed", path.display());
    }
    Ok(history)
}

fn whole(value: &Value) -> Option<u64> {
    text::number(value)
        .ok()
        .filter(|&x| x.fract() == 0.0 && (0.0..9e15).contains(&x))
        .map(|x| x as u64)
}

/// An entry that is there and not empty.
fn entry<'a>(row: &'a Row, name: &str) -> Option<&'a Value> {
    text::lookup(row, name).filter(|value| !value.is_null() && *value != "")
}

/// Disturbances take the place of the seed as a scenario's fields, unless all are held fixed. So a
/// line may have its seed inside its scenario or beside it, whichever this space expects.
fn share_seed(row: &mut Row, space: &Space) {
    let beside = entry(row, "seed").cloned();
    let Some(Value::Object(scenario)) =
        row.get_mut("scenario").filter(|_| space.has_disturbances())
    else {
        return;
    };
    if space.field_names().contains(&"seed") {
        if let Some(seed) = beside.filter(|_| space.is_only_a_seed()) {
            scenario.entry("seed").or_insert(seed);
        }
    } else if let Some(inside) = scenario.shift_remove("seed") {
        row.insert("seed".into(), beside.unwrap_or(inside));
    }
}

fn read(
    path: &Path,
    space: &Space,
    warnings: &mut Vec<Warning>,
    mut take: impl FnMut(Scenario, &Row) -> Result<()>,
) -> Result<()> {
    let (mut rows, mut ignored, fields) = (0, BTreeSet::new(), space.field_names());
    let mut parse = |mut row: Row| {
        rows += 1;
        share_seed(&mut row, space);
        let scenario = match entry(&row, "scenario") {
            Some(Value::Object(entries)) if entries.is_empty() && space.is_only_a_seed() => {
                space.parse(&json!({ fields[0]: entry(&row, "seed") }))?
            }
            Some(value) => {
                let keys = value.as_object().into_iter().flat_map(Map::keys);
                let is_field = |key: &str| {
                    fields.contains(&key)
                        || fields.iter().any(|name| text::fold(name) == text::fold(key))
                };
                ignored.extend(keys.filter(|key| !is_field(key)).cloned());
                space.parse(value)?
            }
            None => space.parse(&Value::Object(row.clone()))?,
        };
        take(scenario, &row)
    };
    if path.join(crate::FILE_NAME).is_file() {
        crate::Reader::open(path)?.for_each(false, |record| match record.to_json() {
            // The other agent of a comparison says nothing of this one.
            Value::Object(row) if record.agent == 0 => parse(row).map_err(|e| e.at(path.display())),
            _ => Ok(()),
        })?;
    } else if path.is_dir() {
        indago::read(path, &mut parse)?;
    } else {
        let content = text::read(path)?;
        let outcome = match () {
            () if is_monitor_log(&content) => Err(Error::input(
                "this is a Stable-Baselines3 monitor log, which holds returns but no scenarios. To record \
                 them, train in `falter.RecordScenarios(env, \"history.jsonl\")`; or hunt with no --history",
            )),
            () if lines::is_json(&content) => lines::read(&content, &mut parse),
            () => match lines::without_title(&content)
                .filter(|_| !table::has_header(&content, &fields))
            {
                Some(untitled) => lines::read(&untitled, &mut parse),
                None => table::read(&content, &fields, &mut parse),
            },
        };
        outcome.map_err(|e| e.at(path.display()))?;
    }
    if rows == 0 {
        refuse!("{}: it holds no scenarios", path.display());
    }
    if !ignored.is_empty() {
        let names = ignored.into_iter().take(8).collect::<Vec<_>>().join("`, `");
        let message = format!("{}: the space has no `{names}`, so that is ignored", path.display());
        warnings.push(Warning::new("fields-ignored", message));
    }
    Ok(())
}

fn is_monitor_log(content: &str) -> bool {
    let is_header = |line: &str| {
        line.to_lowercase()
            .replace(['"', ' '], "")
            .split([',', ';', '\t'])
            .take(3)
            .eq(["r", "l", "t"])
    };
    content.lines().filter(|line| !line.trim().is_empty()).take(4).any(is_header)
}
