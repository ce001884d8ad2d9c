//! A way of choosing scenarios, from the names of its strategy and its surrogate.

use crate::testbed::is_python_name;
use crate::{Host, Settings, surrogate};
use falter_core::{Error, PastEpisode, Result, Space, Strategy, refuse, text};
use falter_search::fitting::{Dataset, Encoding, Fitted, Learner, Recipe};
use falter_search::published::{self, Failures, Published, Replay};
use falter_search::surrogate::Model;
use falter_search::{Ablation, Fuzzer, Guided, GuidedSettings, Random};
use rayon::ThreadPool;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What the published searches could do in their 3 s.
const PREDICTIONS: usize = 1100;
/// Searches start from failures from this percentage of training on.
const SEED_PROGRESS: f64 = 30.0;

/// Each strategy's name, and the options that may follow it after a `+`.
const STRATEGIES: [(&str, Kind, &[&str]); 7] = [
    ("default", Kind::Default, &["raw", "frozen", "greedy"]),
    ("random", Kind::Random, &[]),
    ("coverage", Kind::Coverage, &[]),
    ("replay", Kind::Replay, &[]),
    ("sampling", Kind::Search(published::Method::Sampling), &["raw"]),
    (
        "hill-climbing",
        Kind::Search(published::Method::HillClimbing),
        &["raw", "failures", "saliency"],
    ),
    ("genetic", Kind::Search(published::Method::Genetic), &["raw", "failures", "saliency"]),
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Default,
    Random,
    Coverage,
    Replay,
    Search(published::Method),
}

/// Makes a user's strategy for one run.
pub trait StrategyMaker: Send + Sync {
    fn make(&self, ground: &Ground, seed: u64) -> Result<Box<dyn Strategy>>;
}

/// What every method in a hunt or a study is given.
pub struct Ground<'a> {
    pub space: &'a Space,
    pub history: &'a [PastEpisode],
    pub settings: &'a Settings,
    pub pool: &'a Arc<ThreadPool>,
}

pub enum Guide {
    /// Fitted on the history, by this recipe or else by its usual one.
    Learner(Learner, Option<Recipe>),
    Saved(Fitted),
}

impl Guide {
    /// A model's name, a classifier in Python, or the path of a saved surrogate.
    pub fn named(name: &str, space: &Space, host: &dyn Host) -> Result<Self> {
        if is_python_name(name) {
            return Ok(Self::Learner(Learner::Foreign(host.classifier(name)?), None));
        }
        if let Some(model) = model(name) {
            return Ok(Self::Learner(Learner::Native(model), None));
        }
        let path = Path::new(name);
        if !path.exists() && !name.contains(['/', '\\', '.']) {
            let known =
                [&Model::NAMES[..], &["py:module:factory", "a saved surrogate's path"]].concat();
            refuse!("{}", text::unknown("surrogate", name, &known));
        }
        let file = saved_file(path);
        Fitted::from_json(&text::read(&file)?, space)
            .map(Self::Saved)
            .map_err(|cause| cause.at(file.display()))
    }
}

fn saved_file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(surrogate::SAVED_FILE) } else { path.into() }
}

/// The SHA-256 of a surrogate that is a file.
pub fn saved_digest(name: &str) -> Option<String> {
    crate::testbed::file_digest(&saved_file(Path::new(name))).ok().filter(|_| model(name).is_none())
}

pub fn model(name: &str) -> Option<Model> {
    serde_json::from_value(text::fold(name).into()).ok()
}

enum Chooser {
    Builtin(Kind, Vec<String>),
    Python(Arc<dyn StrategyMaker>),
}

pub struct Method {
    pub name: String,
    chooser: Chooser,
    guide: Guide,
}

impl Method {
    /// It refuses at once what the history cannot support.
    pub fn new(strategy: &str, surrogate: &str, ground: &Ground, host: &dyn Host) -> Result<Self> {
        let chooser = if is_python_name(strategy) {
            Chooser::Python(host.strategy(strategy)?)
        } else {
            parse(strategy)?
        };
        let mut method = Self {
            name: strategy.into(),
            chooser,
            guide: Guide::named(surrogate, ground.space, host)?,
        };
        let is = |wanted: fn(Kind) -> bool| matches!(method.chooser, Chooser::Builtin(kind, _) if wanted(kind));
        let needs_failures = is(|kind| kind == Kind::Replay) || method.has("failures");
        let needs_fit = is(|kind| matches!(kind, Kind::Search(_)))
            && matches!(method.guide, Guide::Learner(..));
        if (needs_failures || needs_fit) && ground.history.is_empty() {
            refuse!(
                "the strategy `{strategy}` learns from earlier episodes; give them with --history"
            );
        }
        if needs_fit {
            ground.dataset()?;
        }
        if needs_failures && ground.failures().is_empty() {
            refuse!(
                "the strategy `{strategy}` starts from failures, and the history has 0 from {}% of training on. Lower --seed-progress, or record some with `falter hunt`",
                ground.settings.seed_progress.unwrap_or(SEED_PROGRESS)
            );
        }
        if is(|kind| matches!(kind, Kind::Default | Kind::Search(_))) {
            // A saved surrogate keeps its name wherever the study is resumed from.
            let is_saved = matches!(method.guide, Guide::Saved(_));
            let parts: Vec<_> = surrogate
                .split(['/', '\\'])
                .filter(|part| !part.is_empty() && *part != surrogate::SAVED_FILE)
                .collect();
            let label = parts.last().filter(|_| is_saved).unwrap_or(&surrogate);
            method.name = format!("{strategy} ({label})");
        }
        Ok(method)
    }

    pub fn with_recipe(mut self, recipe: Recipe) -> Self {
        if let Guide::Learner(_, own) = &mut self.guide {
            *own = Some(recipe);
        }
        self
    }

    /// User code may draw from a global generator, so it must not run beside itself.
    pub fn calls_python(&self) -> bool {
        matches!(self.chooser, Chooser::Python(_))
            || matches!(self.guide, Guide::Learner(Learner::Foreign(_), _))
    }

    fn has(&self, option: &str) -> bool {
        matches!(&self.chooser, Chooser::Builtin(_, options) if options.iter().any(|own| own == option))
    }

    pub fn start(&self, ground: &Ground, seed: u64) -> Result<Box<dyn Strategy>> {
        let (space, pool) = (ground.space.clone(), ground.pool.clone());
        Ok(match &self.chooser {
            Chooser::Python(maker) => maker.make(ground, seed)?,
            Chooser::Builtin(Kind::Random, _) => Box::new(Random { space, seed, pool }),
            Chooser::Builtin(Kind::Coverage, _) => Box::new(Fuzzer::new(space, seed)),
            Chooser::Builtin(Kind::Replay, _) => {
                Box::new(Replay::new(space, &ground.failures(), seed))
            }
            Chooser::Builtin(Kind::Default, _) => Box::new(self.guided(ground, seed)?),
            &Chooser::Builtin(Kind::Search(method), _) => Box::new(Published {
                fitted: self.fitted(ground, seed)?,
                failures: self.has("failures").then(|| ground.failures()),
                saliency: self.has("saliency"),
                predictions: ground.settings.predictions.unwrap_or(PREDICTIONS),
                space,
                method,
                seed,
                pool,
            }),
        })
    }

    fn guided(&self, ground: &Ground, seed: u64) -> Result<Guided> {
        let space = if self.has("raw") {
            ground.space.clone().plainly_encoded()
        } else {
            ground.space.clone()
        };
        let mut settings =
            GuidedSettings { seed, model: Model::default(), batch: ground.settings.batch };
        let start = |history, settings| Guided::new(space, history, settings, ground.pool.clone());
        let imagined;
        let guided = match &self.guide {
            Guide::Learner(Learner::Native(model), _) => {
                settings.model = *model;
                start(ground.history, settings)
            }
            Guide::Learner(Learner::Foreign(classifier), _) => {
                start(ground.history, settings).with_classifier(classifier.clone())
            }
            Guide::Saved(fitted) => {
                imagined = [ground.history, &Guided::imagined_history(ground.space, fitted, seed)?]
                    .concat();
                start(&imagined, settings)
            }
        };
        Ok(guided.without(Ablation { frozen: self.has("frozen"), greedy: self.has("greedy") }))
    }

    fn fitted(&self, ground: &Ground, seed: u64) -> Result<Fitted> {
        match &self.guide {
            Guide::Saved(fitted) => Ok(fitted.clone()),
            Guide::Learner(learner, recipe) => {
                let encoding = if self.has("raw") { Encoding::Raw } else { Encoding::Features };
                let recipe = recipe.clone().unwrap_or_else(|| Recipe::of(learner, encoding));
                let parts = ground.dataset()?.split(seed);
                Ok(ground
                    .pool
                    .install(|| Fitted::train(ground.space, &parts, &recipe, learner, seed))?
                    .0)
            }
        }
    }
}

impl Ground<'_> {
    pub fn dataset(&self) -> Result<Dataset> {
        Dataset::new(self.space, self.history, self.settings.min_progress())
    }

    fn failures(&self) -> Failures {
        Failures::new(self.history, self.settings.seed_progress.unwrap_or(SEED_PROGRESS))
    }
}

fn parse(strategy: &str) -> Result<Chooser> {
    let mut words = strategy.split('+').map(text::fold);
    let name = words
        .next()
        .map(|name| if name == "ga" { "genetic".into() } else { name })
        .unwrap_or_default();
    let Some(&(name, kind, known)) = STRATEGIES.iter().find(|entry| text::fold(entry.0) == name)
    else {
        let known: Vec<_> =
            STRATEGIES.iter().map(|entry| entry.0).chain(["py:module:factory"]).collect();
        refuse!("{}", text::unknown("strategy", &name, &known))
    };
    let options: Vec<String> = words.collect();
    match options.iter().find(|option| !known.contains(&option.as_str())) {
        Some(option) => {
            Err(Error::input(text::unknown("option", option, known))
                .at(format!("strategy `{name}`")))
        }
        None => Ok(Chooser::Builtin(kind, options)),
    }
}
