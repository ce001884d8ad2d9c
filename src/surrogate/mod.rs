//! `surrogate fit` and `surrogate tune`.

mod fit;
mod settings;
mod tune;

pub use fit::Fit;
pub use settings::{FitSettings, TuneSettings};
pub use tune::Tuning;
pub(crate) use tune::{Scoring, Setting};

use crate::inputs::Inputs;
use crate::method::Guide;
use crate::{Host, Settings};
use falter_core::{Result, refuse};
use falter_search::fitting::{Learner, Recipe};
use falter_search::surrogate::Model;

pub(crate) const SAVED_FILE: &str = "surrogate.json";

/// The history, and the surrogate that is named or else `usual`.
fn prepare<'a>(
    settings: &'a Settings,
    usual: &'a str,
    host: &dyn Host,
) -> Result<(Inputs<'a>, &'a str, Learner)> {
    let (inputs, name) = (
        Inputs::new(settings, host)?.with_history()?,
        settings.surrogate.as_deref().unwrap_or(usual),
    );
    if settings.history.is_none() {
        refuse!("give the episodes to learn from, with --history");
    }
    match Guide::named(name, &inputs.space, host)? {
        Guide::Learner(learner, _) => Ok((inputs, name, learner)),
        Guide::Saved(_) => {
            refuse!("{name} is fitted already; name a model to fit: {}", Model::NAMES.join(", "))
        }
    }
}

fn has_layers(learner: &Learner) -> bool {
    matches!(learner, Learner::Native(Model::Mlp | Model::Bnn | Model::Ensemble))
}

/// A recipe in a few words.
pub(crate) fn describe(recipe: &Recipe, has_layers: bool) -> String {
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
