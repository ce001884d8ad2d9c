use falter_core::{Rng, Stream};
use falter_nn::Matrix;
use falter_search::surrogate::{Examples, Model, Prediction};

const MODELS: [Model; 4] = [Model::Trees, Model::Mlp, Model::Bnn, Model::Ensemble];

/// The true failure probability. The third input is noise.
fn truth(row: &[f32]) -> f32 {
    1.0 / (1.0 + (3.0 * (row[0] * row[0] + row[1] * row[1]) - 3.0).exp())
}

fn draw(count: usize, seed: u64) -> Examples {
    let mut rng = Rng::new(seed, Stream::Checks, 0);
    let inputs = Matrix::from_fn(count, 3, |_, _| rng.between(-2.0, 2.0) as f32);
    let targets =
        (0..count).map(|row| f32::from(rng.chance(truth(inputs.row(row)).into()))).collect();
    Examples { inputs, targets, weights: vec![1.0; count] }
}

#[test]
fn every_model_learns_a_known_probability() {
    let (training, test) = (draw(3000, 1), draw(500, 2).inputs);
    for model in MODELS {
        let predictions = model.fit(&training, 0).predict(&test);
        let errors = predictions
            .iter()
            .enumerate()
            .map(|(row, p)| (p.probability - truth(test.row(row))).abs());
        // The best constant is off by 0.19.
        let error = errors.sum::<f32>() / 500.0;
        assert!(error < 0.07, "{model:?}: {error}");
        assert_eq!(
            predictions[0].uncertainty.is_some(),
            matches!(model, Model::Bnn | Model::Ensemble)
        );
    }
}

#[test]
fn uncertainty_falls_as_examples_come_in() {
    for model in [Model::Bnn, Model::Ensemble] {
        let doubt = |count| -> f32 {
            let predictions = model.fit(&draw(count, 1), 0).predict(&draw(500, 2).inputs);
            predictions.iter().filter_map(|prediction: &Prediction| prediction.uncertainty).sum()
        };
        assert!(doubt(40) > 1.3 * doubt(3000), "{model:?}: {} and {}", doubt(40), doubt(3000));
    }
}

#[test]
fn a_guide_draws_rare_failures_often_without_believing_them_common() {
    let targets = (0..2000).map(|row| f32::from(row % 20 == 0)).collect();
    let examples = Examples { inputs: Matrix::zeros(2000, 1), targets, weights: vec![1.0; 2000] };
    for model in MODELS {
        let guide = model.fit_to_guide(&examples, 0);
        let probability = guide.predict(&Matrix::zeros(1, 1))[0].probability;
        // Drawn that way but not weighted back, the failures would be half of the examples.
        assert!((0.03..0.25).contains(&probability), "{model:?}: {probability}");
    }
}

#[test]
fn weights_move_the_probability() {
    let examples = Examples {
        inputs: Matrix::zeros(400, 1),
        targets: [1.0, 0.0].repeat(200),
        weights: [3.0, 1.0].repeat(200),
    };
    for model in MODELS {
        let probability = model.fit(&examples, 0).predict(&Matrix::zeros(1, 1))[0].probability;
        assert!((probability - 0.75).abs() < 0.06, "{model:?}: {probability}");
    }
}
