//! Searches for a surrogate's settings: the published grid, and Bayesian optimisation.

use crate::fitting::Recipe;
use falter_core::{Error, Result, Rng, Stream};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tpe::TpeOptimizer;

const LAYERS: [usize; 4] = [1, 2, 3, 4];
const WIDTHS: [usize; 3] = [32, 64, 128];
const RATIOS: [f64; 3] = [0.0, 0.5, 1.0];
/// The range of the learning rate's logarithm.
const LOG_RATES: [f64; 2] = [-4.0, -1.5];
/// Settings that are drawn at random before the optimiser proposes any.
const OPENING: usize = 10;

/// The settings to search, around a recipe that gives the rest.
pub struct Choices {
    pub base: Recipe,
    /// Without layers, only the handling of imbalance is left to choose.
    pub has_layers: bool,
    /// Whether undersampling is tried beside oversampling.
    pub undersampling: bool,
}

impl Choices {
    fn counts(&self) -> [usize; 6] {
        let if_layered = |count| if self.has_layers { count } else { 1 };
        [
            if_layered(LAYERS.len()),
            if_layered(WIDTHS.len()),
            RATIOS.len(),
            2,
            2,
            1 + usize::from(self.undersampling),
        ]
    }

    fn recipe(
        &self,
        [layers, width, ratio, augment, class_weights, undersample]: [usize; 6],
    ) -> Recipe {
        let base = self.base.clone();
        let (layers, width) = if self.has_layers {
            (LAYERS[layers], WIDTHS[width])
        } else {
            (base.layers, base.width)
        };
        Recipe {
            layers,
            width,
            ratio: RATIOS[ratio],
            augment: augment == 1,
            class_weights: class_weights == 1,
            undersample: undersample == 1,
            ..base
        }
    }

    pub fn grid(&self) -> Vec<Recipe> {
        let counts = self.counts();
        let digits = |mut number: usize| {
            counts.map(|count| {
                let digit = number % count;
                number /= count;
                digit
            })
        };
        (0..counts.iter().product()).map(|number| self.recipe(digits(number))).collect()
    }

    /// Tree-structured Parzen estimation (Bergstra and others, 2011) of the highest `score`, over the
    /// grid's settings and the learning rate.
    pub fn optimise(
        &self,
        trials: usize,
        seed: u64,
        mut score: impl FnMut(Recipe) -> Result<f64>,
    ) -> Result<()> {
        let mut rng = Rng::new(seed, Stream::Search, 0);
        let mut proposals = ChaCha8Rng::seed_from_u64(rng.bits());
        let mut axes = Vec::new();
        for count in self.counts() {
            let range = tpe::categorical_range(count).map_err(Error::input)?;
            axes.push((TpeOptimizer::new(tpe::histogram_estimator(), range), Some(count)));
        }
        let rates = tpe::range(LOG_RATES[0], LOG_RATES[1]).map_err(Error::input)?;
        axes.push((TpeOptimizer::new(tpe::parzen_estimator(), rates), None));
        for trial in 0..trials {
            let propose = |(optimiser, count): &mut (TpeOptimizer, Option<usize>)| match count {
                _ if trial >= OPENING => optimiser.ask(&mut proposals).map_err(Error::input),
                Some(count) => Ok(rng.below(*count) as f64),
                None => Ok(rng.between(LOG_RATES[0], LOG_RATES[1])),
            };
            let point = axes.iter_mut().map(propose).collect::<Result<Vec<f64>>>()?;
            let mut recipe = self.recipe(std::array::from_fn(|axis| point[axis] as usize));
            if self.has_layers {
                // Rounded, so that the printed rate gives the same fit again.
                recipe.rate = (libm::pow(10.0, point[6]) * 1e5).round() / 1e5;
            }
            let loss = -score(recipe)?;
            for ((optimiser, _), value) in axes.iter_mut().zip(point) {
                optimiser.tell(value, loss).map_err(Error::input)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fitting::{Encoding, Learner};
    use crate::surrogate::Model;

    fn choices(undersampling: bool) -> Choices {
        Choices {
            base: Recipe::of(&Learner::Native(Model::Bnn), Encoding::Raw),
            has_layers: true,
            undersampling,
        }
    }

    #[test]
    fn the_grid_has_the_published_size_and_no_repeats() {
        let grid = choices(false).grid();
        assert_eq!((grid.len(), choices(true).grid().len()), (144, 288));
        assert!(grid.iter().enumerate().all(|(place, recipe)| !grid[..place].contains(recipe)));
    }

    #[test]
    fn the_optimiser_closes_in_on_the_best_settings() {
        let mut scores = Vec::new();
        let score = |recipe: Recipe| {
            scores.push(f64::from(recipe.layers == 3) - (recipe.rate.log10() + 2.5).abs());
            Ok(scores[scores.len() - 1])
        };
        choices(false).optimise(60, 0, score).unwrap();
        let mean = |part: &[f64]| part.iter().sum::<f64>() / part.len() as f64;
        assert!(mean(&scores[40..]) > mean(&scores[..OPENING]) + 0.4, "{scores:?}");
    }
}
