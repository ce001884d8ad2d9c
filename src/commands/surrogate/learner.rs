//! What `surrogate fit` and `surrogate tune` both begin with.

use crate::engine::{Guide, Setup};
use crate::session::Context;
use crate::spec::{
    EnvSettings, History, Seed, Setting, SurrogateName, Threads, parts, shared_settings, without,
};
use falter_core::{Result, refuse};
use falter_search::fitting::{Dataset, Learner, Recipe};
use falter_search::surrogate::Model;

parts! {
    pub struct Learning {
        env: EnvSettings,
        pub history: History,
        pub surrogate: SurrogateName,
        pub seed: Seed,
        threads: Threads,
    }
}

pub struct Prepared<'a> {
    pub setup: Setup,
    pub dataset: Dataset,
    pub name: &'a str,
    pub learner: Learner,
}

impl Learning {
    /// Reads the history, and finds the surrogate that is named or else `usual`.
    pub fn prepare<'a>(&'a self, usual: &'a str, context: &Context) -> Result<Prepared<'a>> {
        let mut setup = Setup::new(&self.env, &self.threads, context)?;
        if self.history.history.is_none() {
            refuse!("give the episodes to learn from, with --history");
        }
        setup.read_history(&self.history, context)?;
        let name = self.surrogate.surrogate.as_deref().unwrap_or(usual);
        let Guide::Learner(learner, _) = Guide::named(name, &setup.space, context.host)? else {
            refuse!("{name} is fitted already; name a model to fit: {}", Model::NAMES.join(", "))
        };
        let is_native = matches!(learner, Learner::Native(_));
        let is_unused = |key: &str| match key {
            "layers" | "width" | "learning_rate" | "batch_size" => !has_layers(&learner),
            "epochs" | "patience" => !is_native,
            _ => false,
        };
        context.warn_unused(is_unused, &format!("for the surrogate `{name}`"));
        let dataset = Dataset::new(&setup.space, &setup.history, self.history.min_progress())?;
        Ok(Prepared { setup, dataset, name, learner })
    }
}

/// The shared flags that a command with these settings accepts, and has no use for.
pub fn idle_flags(taken: &[Setting]) -> Vec<Setting> {
    without(shared_settings(), taken)
}

pub fn has_layers(learner: &Learner) -> bool {
    matches!(learner, Learner::Native(Model::Mlp | Model::Bnn | Model::Ensemble))
}

/// A recipe in a few words.
pub fn describe(recipe: &Recipe, has_layers: bool) -> String {
    let resampling = if recipe.undersample { "undersample" } else { "oversample" };
    let parts = [
        has_layers.then(|| format!("{} × {}, rate {}", recipe.layers, recipe.width, recipe.rate)),
        (recipe.ratio > 0.0).then(|| format!("{resampling} {}", recipe.ratio)),
        recipe.class_weights.then(|| "class weights".into()),
        recipe.augment.then(|| "augment".into()),
    ];
    parts
        .into_iter()
        .flatten()
        .reduce(|all, part| format!("{all}, {part}"))
        .unwrap_or_else(|| "plain".into())
}
