//! The RL Zoo's layout: `NAME.zip` beside a folder `NAME/` with `config.yml` and `vecnormalize.pkl`.

use crate::Options;
use falter_core::{Error, Result, Warning, refuse, text};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use yaml_rust2::parser::{Event, Parser};

const STATISTICS: &str = "vecnormalize.pkl";
/// Its name where the Zoo publishes an agent with all its files in one folder.
const PUBLISHED_STATISTICS: &str = "vec_normalize.pkl";

/// What stood between the environment and the agent in training.
pub struct Training {
    pub statistics: Option<PathBuf>,
    pub frames: usize,
}

impl Training {
    pub fn beside(
        agent: &Path,
        saw_vecnormalize: bool,
        options: &Options,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let folder = settings_folder(agent, warnings)?;
        let config_path =
            folder.as_ref().map(|folder| folder.join("config.yml")).filter(|p| p.is_file());
        let config = config_path.as_deref().map(read_config).transpose()?.unwrap_or_default();
        let shown = config_path.unwrap_or_default();
        let is_on = |words: &str| {
            !["", "null", "none", "~", "false"].contains(&words.to_lowercase().as_str())
        };
        let setting = |key: &str| config.get(key).filter(|words| is_on(words));
        for key in ["env_wrapper", "vec_env_wrapper"] {
            if let Some(wrapper) = setting(key).filter(|_| !options.wrapped) {
                refuse!(
                    "{} has `{key}: {wrapper}`, which falter does not apply. Build the wrapped \
                     environment in Python, and pass `--env py:module:factory --wrapped`",
                    shown.display()
                );
            }
        }
        // Only a warning hangs on the command line's record, so it may be absent or unreadable.
        let command_line = folder
            .as_ref()
            .and_then(|folder| read_config(&folder.join("args.yml")).ok())
            .unwrap_or_default();
        if let Some(arguments) =
            setting("env_kwargs").or(command_line.get("env_kwargs").filter(|words| is_on(words)))
        {
            let message = format!(
                "the agent was trained with `env_kwargs: {arguments}`; give them under [constructor]"
            );
            warnings.push(Warning::new("zoo-env-kwargs", message));
        }
        let frames = match setting("frame_stack").map(|count| count.parse()) {
            None => 1,
            Some(Ok(frames @ 1..)) => frames,
            Some(_) => refuse!("{}: `frame_stack` is not a count", shown.display()),
        };

        let found = folder.map(|folder| {
            Some(folder.join(PUBLISHED_STATISTICS))
                .filter(|path| path.is_file())
                .unwrap_or(folder.join(STATISTICS))
        });
        let is_stale = config.contains_key("normalize") && setting("normalize").is_none();
        let statistics = options
            .vecnormalize
            .clone()
            .or(found.clone().filter(|path| path.is_file() && !is_stale));
        let normalised = setting("normalize").is_some_and(|how| {
            let plain: String = how.to_lowercase().chars().filter(|c| c.is_alphabetic()).collect();
            !plain.contains("normobsfalse")
        });
        if options.no_normalize {
            if normalised || statistics.is_some() {
                let message =
                    "the agent was trained on normalised observations, and is given raw ones";
                warnings.push(Warning::new("not-normalised", message));
            }
            return Ok(Self { statistics: None, frames });
        }
        if statistics.is_none() && normalised {
            refuse!(
                "{} says `normalize`, but {} is missing. Name the file with --vecnormalize, or \
                 insist on raw observations with --no-normalize",
                shown.display(),
                found.unwrap_or_default().display()
            );
        }
        let strays = [STATISTICS, PUBLISHED_STATISTICS].map(|name| agent.with_file_name(name));
        if let Some(stray) =
            strays.iter().chain(&found).find(|path| statistics.is_none() && path.is_file())
        {
            let message = format!(
                "{} is not used. If it belongs to this agent, pass it with --vecnormalize",
                stray.display()
            );
            warnings.push(Warning::new("unused-statistics", message));
        } else if saw_vecnormalize && statistics.is_none() && config.is_empty() {
            let message = "the agent was trained in VecNormalize, and is given raw observations. Name its \
 statistics with --vecnormalize, or pass --no-normalize if only rewards were scaled";
            warnings.push(Warning::new("statistics-missing", message));
        }
        Ok(Self { statistics, frames })
    }
}

/// The folder named after the agent, or else the agent's own if the Zoo's files lie there. The
/// Zoo's checkpoints share the one settings folder beside them.
fn settings_folder(agent: &Path, warnings: &mut Vec<Warning>) -> Result<Option<PathBuf>> {
    let is_from_zoo = |folder: &Path| {
        text::read(&folder.join("config.yml"))
            .is_ok_and(|config| config.contains("collections.OrderedDict"))
    };
    let is_one =
        |folder: &PathBuf| folder.join("config.yml").is_file() || folder.join(STATISTICS).is_file();
    let (named, home) = (agent.with_extension(""), agent.with_file_name("."));
    if is_one(&named) {
        return Ok(Some(named));
    }
    if is_from_zoo(&home) {
        return Ok(Some(home));
    }
    let siblings =
        std::fs::read_dir(&home).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<PathBuf> = siblings.filter(is_one).collect();
    folders.sort();
    let name = agent.file_stem().unwrap_or_default().to_string_lossy();
    match (name == "best_model" || name.starts_with("rl_model_"), &folders[..]) {
        (true, [only]) => return Ok(Some(only.clone())),
        (true, [first, second, ..]) => refuse!(
            "its settings may be in {} or in {}; move away the folder that is not its own",
            first.display(),
            second.display()
        ),
        (false, [only]) if is_from_zoo(only) && !only.with_extension("zip").is_file() => {
            let message = format!(
                "{} is not used. If it belongs to this agent, rename it `{name}`",
                only.display()
            );
            warnings.push(Warning::new("unused-settings", message));
        }
        _ => {}
    }
    Ok(None)
}

/// Each setting's words, joined by spaces. The Zoo writes an `OrderedDict` as nested lists of
/// pairs, and people write a plain mapping.
fn read_config(path: &Path) -> Result<HashMap<String, String>> {
    let source = text::read(path)?;
    let mut parser = Parser::new_from_str(&source);
    let mut settings = HashMap::new();
    let (mut depth, mut key_depth, mut key, mut words) = (0, 3, None, Vec::new());
    loop {
        let (event, _) =
            parser.next_token().map_err(|cause| Error::input(cause).at(path.display()))?;
        match event {
            Event::StreamEnd => return Ok(settings),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                if depth == 0 && matches!(event, Event::MappingStart(..)) {
                    key_depth = 1;
                }
                depth += 1;
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            Event::Scalar(word, ..) if key.is_none() && depth == key_depth => {
                key = Some(word);
                continue;
            }
            Event::Scalar(word, ..) => words.push(word),
            Event::Alias(_) => words.push("(an alias)".into()),
            _ => continue,
        }
        if depth == key_depth
            && let Some(key) = key.take()
        {
            settings.insert(key, std::mem::take(&mut words).join(" "));
        }
    }
}
