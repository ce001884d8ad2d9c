//! Scores a surrogate's recipes, each on the same splits of the history.

use super::learner::{describe, has_layers};
use crate::engine::Spread;
use crate::spec::Seed;
use falter_core::{Result, Space};
use falter_report::Table;
use falter_search::fitting::{Dataset, Fitted, Learner, Parts, Recipe, Scores};
use falter_stats::{Interval, student};
use falter_store::journal::Journal;
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The published seeds are 21 to 25.
const FIRST_SEED: u64 = 21;
const FITS: usize = 5;

/// One recipe, fitted with each seed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scored {
    pub name: String,
    pub recipe: Recipe,
    pub validation_auc: Interval,
    pub test_auc: Interval,
    pub fits: Vec<Scores>,
}

/// Fits recipes on the same splits.
pub struct Scoring<'a> {
    space: &'a Space,
    pool: &'a ThreadPool,
    journal: &'a Journal,
    splits: Vec<(u64, Parts)>,
}

impl<'a> Scoring<'a> {
    /// Each recipe is fitted `fits` times, with seeds from `seed` on.
    pub fn new(
        space: &'a Space,
        pool: &'a ThreadPool,
        dataset: &Dataset,
        seed: &Seed,
        fits: Option<usize>,
        journal: &'a Journal,
    ) -> Self {
        let first = seed.seed.unwrap_or(FIRST_SEED);
        let seeds = (0..fits.unwrap_or(FITS) as u64).map(|offset| first.wrapping_add(offset));
        Self {
            space,
            pool,
            journal,
            splits: seeds.map(|seed| (seed, dataset.split(seed))).collect(),
        }
    }

    /// `name` tells the learner from others in the journal.
    pub fn score(
        &self,
        name: &str,
        learner: &Learner,
        recipes: &[Recipe],
        spread: &mut Spread,
    ) -> Result<Vec<Scored>> {
        let jobs: Vec<_> = recipes
            .iter()
            .flat_map(|recipe| self.splits.iter().map(move |split| (recipe, split)))
            .collect();
        let fits = spread.map("fits", &jobs, |&(recipe, (seed, parts)), _| {
            let fit = || Ok(Fitted::train(self.space, parts, recipe, learner, *seed)?.1);
            // Only a forest is fitted in parallel. A network's job would wait for the pool in vain.
            let fit = || if has_layers(learner) { fit() } else { self.pool.install(fit) };
            self.journal.piece(&json!(["fit", name, recipe, seed]).to_string(), fit)
        })?;
        let setting = |(recipe, fits): (&Recipe, &[Scores])| {
            let interval = |auc: fn(&Scores) -> f64| {
                let Interval { mean, low, high } =
                    student(&fits.iter().map(auc).collect::<Vec<_>>());
                Interval { mean, low: low.max(0.0), high: high.min(1.0) }
            };
            Scored {
                name: describe(recipe, has_layers(learner)),
                recipe: recipe.clone(),
                validation_auc: interval(|fit| fit.validation.auc),
                test_auc: interval(|fit| fit.test.auc),
                fits: fits.to_vec(),
            }
        };
        Ok(recipes.iter().zip(fits.chunks(self.splits.len())).map(setting).collect())
    }
}

impl Scored {
    pub fn rank(settings: &mut [Self]) {
        settings.sort_by(|a, b| b.validation_auc.mean.total_cmp(&a.validation_auc.mean));
    }

    pub fn table(settings: &[Self]) -> Table {
        let cells = |auc: Interval| {
            [format!("{:.3}", auc.mean), format!("{:.3} to {:.3}", auc.low, auc.high)]
        };
        let row = |(setting, rank): (&Self, u32)| {
            [
                [rank.to_string(), setting.name.clone()],
                cells(setting.validation_auc),
                cells(setting.test_auc),
            ]
            .concat()
        };
        Table::new(
            &["Rank", "Setting", "Validation AUC", "95% interval", "Test AUC", "95% interval"],
            settings.iter().zip(1..).map(row),
        )
    }
}
