//! A way of choosing scenarios, from the names of its strategy and its surrogate.

use super::saved_surrogate::{SAVED_SURROGATE, saved_file};
use crate::host::{Host, SearchInputs, StrategyMaker};
use crate::session::Context;
use crate::spec::{Edition, Test, is_python_name};
use falter_causes::CauseSearch;
use falter_core::{Error, PastEpisode, Result, Space, Strategy, refuse, text};
use falter_search::fitting::{Encoding, Fitted, Learner, Recipe};
use falter_search::published::{self, Failures, Published, Replay};
use falter_search::surrogate::Model;
use falter_search::{Ablation, Fuzzer, Guided, GuidedSettings, Random};
use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

/// Each strategy's name, and the options that may follow it after a `+`.
const STRATEGIES: [(&str, Kind, &[&str]); 8] = [
    ("default", Kind::Default, &["raw", "frozen", "greedy", "doubt"]),
    ("kinds", Kind::Kinds, &["raw", "frozen", "greedy", "doubt"]),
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
    /// The search for kinds, until [`Method::seeking_causes`] makes it the search for causes.
    Default,
    Causes {
        has_declared_kinds: bool,
    },
    Kinds,
    Random,
    Coverage,
    Replay,
    Search(published::Method),
}

/// The surrogate that guides a search.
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
        if let Some(model) = Model::named(name) {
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
    pub fn new(
        strategy: &str,
        surrogate: &str,
        inputs: &SearchInputs,
        host: &dyn Host,
    ) -> Result<Self> {
        let chooser = if is_python_name(strategy) {
            Chooser::Python(host.strategy(strategy)?)
        } else {
            parse(strategy)?
        };
        let mut method = Self {
            name: strategy.into(),
            chooser,
            guide: Guide::named(surrogate, inputs.space, host)?,
        };
        let is = |wanted: fn(Kind) -> bool| matches!(method.chooser, Chooser::Builtin(kind, _) if wanted(kind));
        let needs_failures = is(|kind| kind == Kind::Replay) || method.has("failures");
        let needs_fit = is(|kind| matches!(kind, Kind::Search(_)))
            && matches!(method.guide, Guide::Learner(..));
        if (needs_failures || needs_fit) && inputs.history.is_empty() {
            refuse!(
                "the strategy `{strategy}` learns from earlier episodes; give them with --history"
            );
        }
        if needs_fit {
            inputs.dataset()?;
        }
        if needs_failures && failures(inputs).is_empty() {
            refuse!(
                "the strategy `{strategy}` starts from failures, and the history has 0 from {}% of training on. Lower --seed-progress, or record some with `falter hunt`",
                inputs.search.tuning.seed_progress()
            );
        }
        if is(|kind| matches!(kind, Kind::Default | Kind::Kinds | Kind::Search(_))) {
            // A saved surrogate keeps its name wherever the study is resumed from.
            let is_saved = matches!(method.guide, Guide::Saved(_));
            let parts: Vec<_> = surrogate
                .split(['/', '\\'])
                .filter(|part| !part.is_empty() && *part != SAVED_SURROGATE)
                .collect();
            let label = parts.last().filter(|_| is_saved).unwrap_or(&surrogate);
            method.name = format!("{strategy} ({label})");
        }
        Ok(method)
    }

    /// The one method that the settings name.
    pub fn chosen(inputs: &SearchInputs, context: &Context) -> Result<Self> {
        let search = inputs.search;
        let method =
            Self::new(search.strategy.name(), search.surrogate.name(), inputs, context.host)?;
        Self::warn_of_unused(std::slice::from_ref(&method), context);
        Ok(method)
    }

    /// Makes `default` the search for causes. With an option after it, or in a run that the first
    /// edition began, it stays the search for kinds.
    pub fn seeking_causes(mut self, test: &Test, context: &Context) -> Result<Self> {
        if let Chooser::Builtin(kind @ Kind::Default, options) = &mut self.chooser
            && options.is_empty()
            && context.edition.get() > Edition::FIRST
        {
            let has_declared_kinds = test.env.native()?.is_some()
                || !test.episode.failure_rule()?.kind.is_empty()
                || context.host.objects().iter().any(|name| name == "kind");
            *kind = Kind::Causes { has_declared_kinds };
        }
        Ok(self)
    }

    pub fn with_recipe(mut self, recipe: Recipe) -> Self {
        if let Guide::Learner(_, own) = &mut self.guide {
            *own = Some(recipe);
        }
        self
    }

    /// Whether it reads the agent's layers, which not every agent shows.
    pub fn needs_layers(&self) -> bool {
        matches!(self.chooser, Chooser::Builtin(Kind::Coverage, _))
    }

    /// Whether a setting of the search can change what it does.
    fn uses(&self, key: &str) -> bool {
        let Chooser::Builtin(kind, _) = self.chooser else {
            return !matches!(
                key,
                "surrogate" | "min_progress" | "seed_progress" | "predictions" | "batch"
            );
        };
        let is_published = matches!(kind, Kind::Search(_));
        let is_guided = matches!(kind, Kind::Default | Kind::Causes { .. } | Kind::Kinds);
        let is_fitted_here = matches!(self.guide, Guide::Learner(..));
        match key {
            "history" => !matches!(kind, Kind::Random | Kind::Coverage),
            "surrogate" | "surrogates" => is_guided || is_published,
            "batch" => is_guided,
            "predictions" => is_published,
            "min_progress" => is_published && is_fitted_here,
            "seed_progress" => kind == Kind::Replay || self.has("failures"),
            _ => true,
        }
    }

    /// Warns of each setting of the search that none of these methods uses.
    pub fn warn_of_unused(methods: &[Self], context: &Context) {
        let names: Vec<_> = methods.iter().map(|method| method.name.as_str()).collect();
        let reason = format!("for the strategy `{}`", names.join("` or `"));
        context.warn_unused(|key| !methods.iter().any(|method| method.uses(key)), &reason);
    }

    /// User code may draw from a global generator, so it must not run beside itself.
    pub fn calls_python(&self) -> bool {
        matches!(self.chooser, Chooser::Python(_))
            || matches!(self.guide, Guide::Learner(Learner::Foreign(_), _))
    }

    fn has(&self, option: &str) -> bool {
        matches!(&self.chooser, Chooser::Builtin(_, options) if options.iter().any(|own| own == option))
    }

    pub fn start(&self, inputs: &SearchInputs, seed: u64) -> Result<Box<dyn Strategy>> {
        let space = inputs.space.clone();
        let pool = inputs.pool.clone();
        Ok(match &self.chooser {
            Chooser::Python(maker) => maker.make(inputs, seed)?,
            Chooser::Builtin(Kind::Random, _) => Box::new(Random { space, seed, pool }),
            Chooser::Builtin(Kind::Coverage, _) => Box::new(Fuzzer::new(space, seed)),
            Chooser::Builtin(Kind::Replay, _) => {
                Box::new(Replay::new(space, &failures(inputs), seed))
            }
            Chooser::Builtin(Kind::Default | Kind::Kinds, _) => {
                Box::new(self.guided(inputs, seed)?)
            }
            &Chooser::Builtin(Kind::Causes { has_declared_kinds }, _) => {
                Box::new(self.causes(has_declared_kinds, inputs, seed)?)
            }
            &Chooser::Builtin(Kind::Search(method), _) => Box::new(Published {
                fitted: self.fitted(inputs, seed)?,
                failures: self.has("failures").then(|| failures(inputs)),
                saliency: self.has("saliency"),
                predictions: inputs.search.tuning.predictions(),
                space,
                method,
                seed,
                pool,
            }),
        })
    }

    /// The same as [`Self::start`], if this is the search for causes.
    pub fn start_on_causes(&self, inputs: &SearchInputs, seed: u64) -> Result<Option<CauseSearch>> {
        let Chooser::Builtin(Kind::Causes { has_declared_kinds }, _) = self.chooser else {
            return Ok(None);
        };
        self.causes(has_declared_kinds, inputs, seed).map(Some)
    }

    fn causes(
        &self,
        has_declared_kinds: bool,
        inputs: &SearchInputs,
        seed: u64,
    ) -> Result<CauseSearch> {
        let batch = inputs.search.tuning.batch;
        let mut settings =
            falter_causes::Settings { seed, batch, has_declared_kinds, ..Default::default() };
        match &self.guide {
            Guide::Learner(Learner::Native(model), _) => settings.model = *model,
            Guide::Learner(Learner::Foreign(classifier), _) => {
                settings.classifier = Some(classifier.clone())
            }
            Guide::Saved(_) => {}
        }
        CauseSearch::new(
            inputs.space.clone(),
            &self.history(inputs, seed)?,
            settings,
            inputs.pool.clone(),
        )
    }

    /// The history, and after it what a saved surrogate believes.
    fn history<'a>(&self, inputs: &SearchInputs<'a>, seed: u64) -> Result<Cow<'a, [PastEpisode]>> {
        let Guide::Saved(fitted) = &self.guide else { return Ok(inputs.history.into()) };
        Ok([inputs.history, &Guided::imagined_history(inputs.space, fitted, seed)?].concat().into())
    }

    fn guided(&self, inputs: &SearchInputs, seed: u64) -> Result<Guided> {
        let space = if self.has("raw") {
            inputs.space.clone().plainly_encoded()
        } else {
            inputs.space.clone()
        };
        let model = match self.guide {
            Guide::Learner(Learner::Native(model), _) => model,
            _ => Model::default(),
        };
        let settings = GuidedSettings { seed, model, batch: inputs.search.tuning.batch };
        let mut guided =
            Guided::new(space, &self.history(inputs, seed)?, settings, inputs.pool.clone());
        if let Guide::Learner(Learner::Foreign(classifier), _) = &self.guide {
            guided = guided.with_classifier(classifier.clone());
        }
        if self.has("doubt") {
            guided = guided.with_doubt();
        }
        Ok(guided.without(Ablation { frozen: self.has("frozen"), greedy: self.has("greedy") }))
    }

    fn fitted(&self, inputs: &SearchInputs, seed: u64) -> Result<Fitted> {
        match &self.guide {
            Guide::Saved(fitted) => Ok(fitted.clone()),
            Guide::Learner(learner, recipe) => {
                let encoding = if self.has("raw") { Encoding::Raw } else { Encoding::Features };
                let recipe = recipe.clone().unwrap_or_else(|| Recipe::of(learner, encoding));
                let parts = inputs.dataset()?.split(seed);
                Ok(inputs
                    .pool
                    .install(|| Fitted::train(inputs.space, &parts, &recipe, learner, seed))?
                    .0)
            }
        }
    }
}

/// The failures of the history that a published search starts from.
fn failures(inputs: &SearchInputs) -> Failures {
    Failures::new(inputs.history, inputs.search.tuning.seed_progress())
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
