//! Finds the file that holds a zip's observation statistics, in the layouts that people use.

use super::vecnormalize;
use super::zoo::Zoo;
use crate::Options;
use crate::options::{as_released, not_normalised, unused};
use falter_core::{Result, Warning, refuse};
use std::path::{Path, PathBuf};

/// The first is in Stable-Baselines3's manual and in the Zoo's published folders. The Zoo trains
/// with the second.
pub const USUAL_NAMES: [&str; 2] = ["vec_normalize.pkl", "vecnormalize.pkl"];
/// What people add to an agent's name to name its statistics, longest first.
const MARKS: [&str; 7] =
    ["vecnormalize", "vecnormalise", "vecnorm", "normalize", "statistics", "stats", "env"];

/// The statistics to use, if any. `saw_vecnormalize` is whether the zip shows traces of training in one.
pub fn find(
    agent: &Path,
    zoo: &Zoo,
    saw_vecnormalize: bool,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<Option<PathBuf>> {
    let zoo_file = zoo.folder.as_ref().map(|folder| {
        let [published, trained] = USUAL_NAMES.map(|name| folder.join(name));
        if published.is_file() { published } else { trained }
    });
    let is_stale =
        zoo.config.get("normalize").is_some() && zoo.config.switched_on("normalize").is_none();
    let in_zoo = zoo_file.clone().filter(|path| path.is_file() && !is_stale);
    let neighbours = Neighbours::of(agent);
    let own =
        neighbours.named_after(agent).or(neighbours.only_pair().filter(|_| zoo.folder.is_none()));

    if options.no_normalize {
        if zoo.normalises() || options.vecnormalize.is_some() || in_zoo.is_some() || own.is_some() {
            warnings.push(not_normalised());
        } else if !saw_vecnormalize && neighbours.statistics.is_empty() {
            warnings.push(unused("--no-normalize", "no statistics were found for this agent"));
        }
        return Ok(None);
    }
    match own {
        _ if options.vecnormalize.is_some() => return Ok(options.vecnormalize.clone()),
        Some(own) if options.released => {
            warnings.push(as_released(&format!("{} is not used", own.display())));
        }
        Some(own) => {
            let message = format!(
                "the agent's observations are normalised by {}, which lies beside it. \
                 --vecnormalize confirms or changes that, and --no-normalize turns it off",
                own.display()
            );
            warnings.push(Warning::new("statistics-found", message));
            return Ok(Some(own.clone()));
        }
        None => {}
    }
    if in_zoo.is_some() {
        return Ok(in_zoo);
    }
    if zoo.normalises() {
        refuse!(
            "{} says `normalize`, but {} is missing. Name the file with --vecnormalize, or \
             insist on raw observations with --no-normalize",
            zoo.config_path.display(),
            zoo_file.unwrap_or_default().display()
        );
    }
    if let Some(stray) = neighbours.statistics.iter().chain(&zoo_file).find(|path| path.is_file()) {
        let message = format!(
            "{} is not used. If it belongs to this agent, pass it with --vecnormalize",
            stray.display()
        );
        warnings.push(Warning::new("unused-statistics", message));
    } else if saw_vecnormalize && zoo.config.entries().is_empty() {
        let message = "the agent was trained in VecNormalize, and is given raw observations. Name its \
                       statistics with --vecnormalize, or pass --no-normalize if only rewards were scaled";
        warnings.push(Warning::new("statistics-missing", message));
    }
    Ok(None)
}

/// The files in an agent's folder.
struct Neighbours {
    zips: usize,
    /// Those that hold a `VecNormalize`, in order of name.
    statistics: Vec<PathBuf>,
}

/// The letters and digits of a file's name, without its ending.
fn letters(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    stem.chars().filter(|letter| letter.is_alphanumeric()).collect()
}

impl Neighbours {
    fn of(agent: &Path) -> Self {
        let entries = std::fs::read_dir(agent.with_file_name(".")).into_iter().flatten().flatten();
        let mut files: Vec<PathBuf> =
            entries.map(|entry| agent.with_file_name(entry.file_name())).collect();
        files.sort();
        let ends_in = |path: &Path, ending: &str| path.extension().is_some_and(|own| own == ending);
        let zips = files.iter().filter(|path| ends_in(path, "zip")).count();
        files.retain(|path| ends_in(path, "pkl") && vecnormalize::is_saved_in(path));
        Self { zips, statistics: files }
    }

    /// `CheckpointCallback` saves `x_vecnormalize_100_steps.pkl` beside `x_100_steps.zip`. By hand,
    /// people write `x_vec_normalize.pkl`, `vecnormalize_x.pkl` or `x.pkl`.
    fn named_after(&self, agent: &Path) -> Option<&PathBuf> {
        let agent = letters(agent);
        self.statistics.iter().find(|path| {
            let name = letters(path);
            let is_marked_copy = |mark: &&str| {
                let mut places = name.match_indices(mark).map(|(place, _)| place);
                places.any(|place| [&name[..place], &name[place + mark.len()..]].concat() == agent)
            };
            name == agent || MARKS.iter().any(is_marked_copy)
        })
    }

    /// A folder with one zip and one `vec_normalize.pkl`, as in Stable-Baselines3's manual.
    fn only_pair(&self) -> Option<&PathBuf> {
        let [only] = &self.statistics[..] else { return None };
        (self.zips == 1 && USUAL_NAMES.iter().any(|name| only.ends_with(name))).then_some(only)
    }
}
