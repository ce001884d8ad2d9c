//! Trains a surrogate once, on a history, as the published studies do.

mod bayesian;
mod data;
mod recipe;
mod regularised;
mod saved;

pub use data::{Dataset, Parts};
pub use recipe::{Encoding, Learner, Recipe};

use crate::surrogate::network::Committee;
use crate::surrogate::trees::Forest;
use crate::surrogate::{Examples, Model, Surrogate};
use falter_core::{Result, Rng, Scenario, Space, Stream};
use falter_stats::{Curves, Metrics};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A forest gains this many trees in an epoch.
const TREES_AN_EPOCH: u64 = 10;

/// A model that can be saved as plain numbers.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Native {
    Trees(Forest),
    Networks(Committee),
}

impl Native {
    fn surrogate(&self) -> &dyn Surrogate {
        match self {
            Self::Trees(forest) => forest,
            Self::Networks(committee) => committee,
        }
    }
}

#[derive(Clone)]
enum Held {
    Native(Arc<Native>),
    Foreign(Arc<dyn Surrogate>),
}

/// A trained surrogate, with the encoding that it reads.
#[derive(Clone)]
pub struct Fitted {
    pub encoding: Encoding,
    held: Held,
}

/// A model in training.
trait Student: Clone {
    fn study_an_epoch(&mut self, examples: &Examples, rng: &mut Rng);
    /// The model as it stands. One that is not `last` may be a cheaper estimate.
    fn model(&self, last: bool) -> Native;
}

impl Student for Forest {
    fn study_an_epoch(&mut self, examples: &Examples, rng: &mut Rng) {
        self.grow(examples, TREES_AN_EPOCH, rng.bits());
    }

    fn model(&self, _: bool) -> Native {
        Native::Trees(self.clone())
    }
}

/// How a fit went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scores {
    pub validation: Metrics,
    pub test: Metrics,
    /// The validation loss after each epoch. The model is that of the lowest.
    pub losses: Vec<f64>,
}

impl Fitted {
    pub fn surrogate(&self) -> &dyn Surrogate {
        match &self.held {
            Held::Native(native) => native.surrogate(),
            Held::Foreign(foreign) => foreign.as_ref(),
        }
    }

    pub fn probabilities<'a>(
        &self,
        space: &Space,
        scenarios: impl IntoIterator<Item = &'a Scenario>,
    ) -> Result<Vec<f64>> {
        let predictions = self.surrogate().predict(&self.encoding.matrix(space, scenarios));
        self.surrogate().soundness()?;
        Ok(predictions.iter().map(|prediction| prediction.probability.into()).collect())
    }

    /// Trains on the training part, stops by the validation part, and scores both that and the test
    /// part. The seed fixes the result.
    pub fn train(
        space: &Space,
        parts: &Parts,
        recipe: &Recipe,
        learner: &Learner,
        seed: u64,
    ) -> Result<(Self, Scores)> {
        let mut rng = Rng::new(seed, Stream::Surrogate, 0);
        let training = parts.training(space, recipe, &mut rng)?;
        let examples = recipe.examples(space, &training, &training);
        let (inputs, judge) =
            (examples.inputs.columns(), recipe.examples(space, &parts.validation, &training));
        let lesson = Lesson { examples: &examples, judge: &judge, recipe };
        let widths = [&[inputs][..], &vec![recipe.width; recipe.layers], &[1]].concat();
        let native = |(model, losses)| (Held::Native(Arc::new(model)), losses);
        let (held, losses) = match learner {
            Learner::Foreign(classifier) => {
                (Held::Foreign(classifier.fit(&examples, seed)?.into()), Vec::new())
            }
            Learner::Native(Model::Trees) => native(lesson.teach(Forest::default(), &mut rng)),
            Learner::Native(Model::Bnn) => {
                native(lesson.teach(bayesian::Student::new(&widths, recipe, &mut rng), &mut rng))
            }
            Learner::Native(model) => {
                let members =
                    if *model == Model::Ensemble { crate::surrogate::network::ENSEMBLE } else { 1 };
                let students: Vec<_> = (0..members)
                    .map(|_| regularised::Student::new(&widths, recipe, &mut rng))
                    .collect();
                native(lesson.teach(students, &mut rng))
            }
        };
        let fitted = Self { encoding: recipe.encoding, held };
        let (validation, test) = (
            fitted.judged(space, &parts.validation, Metrics::of)?,
            fitted.judged(space, &parts.test, Metrics::of)?,
        );
        Ok((fitted, Scores { validation, test, losses }))
    }

    pub fn curves(&self, space: &Space, rows: &[data::Row]) -> Result<Curves> {
        self.judged(space, rows, Curves::of)
    }

    fn judged<T>(
        &self,
        space: &Space,
        rows: &[data::Row],
        by: fn(&[f64], &[bool]) -> T,
    ) -> Result<T> {
        let failed: Vec<bool> = rows.iter().map(|row| row.failed).collect();
        Ok(by(&self.probabilities(space, rows.iter().map(|row| &row.scenario))?, &failed))
    }
}

struct Lesson<'a> {
    examples: &'a Examples,
    judge: &'a Examples,
    recipe: &'a Recipe,
}

impl Lesson<'_> {
    /// Early stopping. It gives the best epoch's model, and each epoch's loss.
    fn teach(&self, mut student: impl Student, rng: &mut Rng) -> (Native, Vec<f64>) {
        let (mut best, mut best_epoch, mut losses) = (student.clone(), 0, Vec::new());
        for epoch in 0..self.recipe.epochs {
            student.study_an_epoch(self.examples, rng);
            losses.push(self.loss(student.model(false).surrogate()));
            if epoch == 0 || losses[epoch] < losses[best_epoch] {
                (best, best_epoch) = (student.clone(), epoch);
            } else if epoch - best_epoch >= self.recipe.patience {
                break;
            }
        }
        (best.model(true), losses)
    }

    /// The cross-entropy that training lowers, class weights included.
    fn loss(&self, model: &dyn Surrogate) -> f64 {
        let Examples { inputs, targets, weights } = self.judge;
        let term =
            |((prediction, target), weight): ((crate::surrogate::Prediction, &f32), &f32)| {
                -f64::from(*weight)
                    * libm::log(f64::from(1.0 - (prediction.probability - target).abs()).max(1e-4))
            };
        let sum: f64 = model.predict(inputs).into_iter().zip(targets).zip(weights).map(term).sum();
        sum / weights.iter().map(|&weight| f64::from(weight)).sum::<f64>()
    }
}
