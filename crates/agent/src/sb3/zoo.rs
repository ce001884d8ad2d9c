//! The RL Zoo's layout: `NAME.zip` beside a folder `NAME/` with `config.yml` and `vecnormalize.pkl`.

use super::statistics::USUAL_NAMES;
use crate::Options;
use crate::options::unused;
use crate::tensor::MAX_WIDTH;
use crate::wrappers::Wrapper;
use crate::yaml::Yaml;
use falter_core::{Error, Result, Warning, refuse, text};
use std::path::{Path, PathBuf};

/// Wrappers that change the rewards, the episode's end or nothing, but never what the agent does.
const WITHOUT_EFFECT: [&str; 6] = [
    "Monitor",
    "DelayedRewardWrapper",
    "TruncatedOnSuccessWrapper",
    "DoneOnSuccessWrapper",
    "ActionNoiseWrapper",
    "TimeLimit",
];
/// The packages whose wrappers these are. `utils` is what the Zoo was called before it was one.
const PACKAGES: [&str; 6] =
    ["sb3_contrib", "rl_zoo3", "utils", "stable_baselines3", "gym", "gymnasium"];

/// The settings that the Zoo saved with an agent. They are empty for an agent from elsewhere.
pub struct Zoo {
    pub folder: Option<PathBuf>,
    pub config_path: PathBuf,
    pub config: Yaml,
}

impl Zoo {
    pub fn beside(agent: &Path, warnings: &mut Vec<Warning>) -> Result<Self> {
        let folder = settings_folder(agent, warnings)?;
        let config_path =
            folder.as_ref().map(|folder| folder.join("config.yml")).filter(|path| path.is_file());
        let config = config_path.as_deref().map(Yaml::read).transpose()?.unwrap_or_default();
        // Only a warning hangs on the command line's record, so it may be absent or unreadable.
        let command_line =
            folder.as_ref().and_then(|folder| Yaml::read(&folder.join("args.yml")).ok());
        let command_line = command_line.unwrap_or_default();
        if let Some(arguments) =
            config.switched_on("env_kwargs").or(command_line.switched_on("env_kwargs"))
        {
            let message = format!(
                "the agent was trained with `env_kwargs: {}`; give them under [constructor]",
                arguments.words()
            );
            warnings.push(Warning::new("zoo-env-kwargs", message));
        }
        Ok(Self { folder, config_path: config_path.unwrap_or_default(), config })
    }

    /// How many observations the agent sees at once.
    pub fn frames(&self) -> Result<usize> {
        match self.config.switched_on("frame_stack").map(|count| count.words().parse()) {
            None => Ok(1),
            Some(Ok(frames @ 1..)) => Ok(frames),
            Some(_) => refuse!("{}: `frame_stack` is not a count", self.config_path.display()),
        }
    }

    /// Whether the config says that observations, and not only rewards, were normalised.
    pub fn normalises(&self) -> bool {
        self.config.switched_on("normalize").is_some_and(|how| {
            let plain: String =
                how.words().to_lowercase().chars().filter(|c| c.is_alphabetic()).collect();
            !plain.contains("normobsfalse")
        })
    }

    /// The wrappers to run with the agent, innermost first.
    pub fn wrappers(&self, options: &Options, warnings: &mut Vec<Warning>) -> Result<Vec<Wrapper>> {
        let keys = ["env_wrapper", "vec_env_wrapper"].into_iter();
        let listed: Vec<_> =
            keys.filter_map(|key| Some((key, self.config.switched_on(key)?))).collect();
        if options.wrapped {
            if listed.is_empty() {
                warnings.push(unused("--wrapped", "no config.yml of this agent names a wrapper"));
            }
            return Ok(Vec::new());
        }
        let mut wrappers = Vec::new();
        for (key, list) in listed {
            for entry in list.items() {
                let (class, arguments) = match entry.entries()[..] {
                    [(class, arguments)] => (class.to_string(), arguments.clone()),
                    _ => (entry.words(), Yaml::default()),
                };
                let name = known_name(&class).filter(|_| key == "env_wrapper").unwrap_or_default();
                if WITHOUT_EFFECT.contains(&name) {
                    let message = format!(
                        "the agent was trained with `{}`, which is left out here. It does not \
                         change what the agent sees, but returns and episode lengths may differ",
                        entry.words()
                    );
                    warnings.extend(
                        (name != "Monitor").then(|| Warning::new("zoo-wrapper-left-out", message)),
                    );
                    continue;
                }
                wrappers.push(wrapper(name, &arguments).ok_or_else(|| {
                    Error::input(format!(
                        "{} has `{key}: {}`, which falter does not apply. Build the wrapped \
                         environment in Python, and pass `--env py:module:factory --wrapped`",
                        self.config_path.display(),
                        entry.words()
                    ))
                })?);
            }
        }
        Ok(wrappers)
    }
}

/// The name of a class, unless it is the user's own, which may do anything.
fn known_name(class: &str) -> Option<&str> {
    let (package, _) = class.split_once('.')?;
    class.rsplit('.').next().filter(|_| PACKAGES.contains(&package))
}

fn wrapper(name: &str, arguments: &Yaml) -> Option<Wrapper> {
    let stated = |key: &str, default: &str| arguments.get(key).map_or(default.into(), Yaml::words);
    let (wrapper, keys): (_, &[&str]) = match name {
        "TimeFeatureWrapper" => {
            let steps = stated("max_steps", "1000").parse().ok().filter(|&steps| steps > 0)?;
            let test_mode = arguments.switched_on("test_mode").is_some();
            (Wrapper::TimeFeature { steps, test_mode }, &["max_steps", "test_mode"])
        }
        "HistoryWrapper" | "HistoryWrapperObsDict" => {
            let horizon = stated("horizon", "2").parse().ok();
            let horizon = horizon.filter(|horizon| (1..=MAX_WIDTH).contains(horizon))?;
            (Wrapper::History { horizon }, &["horizon"])
        }
        "ActionSmoothingWrapper" => {
            let coefficient = stated("smoothing_coef", "0").parse().ok()?;
            (Wrapper::ActionSmoothing { coefficient }, &["smoothing_coef"])
        }
        _ => return None,
    };
    arguments.entries().iter().all(|(key, _)| keys.contains(key)).then_some(wrapper)
}

/// The folder named after the agent, or else the agent's own if the Zoo's files lie there. The
/// Zoo's checkpoints share the one settings folder beside them.
fn settings_folder(agent: &Path, warnings: &mut Vec<Warning>) -> Result<Option<PathBuf>> {
    let is_from_zoo = |folder: &Path| {
        text::read(&folder.join("config.yml"))
            .is_ok_and(|config| config.contains("collections.OrderedDict"))
    };
    let is_one = |folder: &PathBuf| {
        folder.join("config.yml").is_file() || folder.join(USUAL_NAMES[1]).is_file()
    };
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
