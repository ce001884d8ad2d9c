//! Surprise adequacy (Kim, Feldt and Yoo, 2019): how unlike the reference steps with its action a
//! step is, by a kernel density (LSA) and by distances (DSA).

use falter_nn::{Dense, Matrix, exp, vectorised};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::f64::consts::TAU;

/// The density reads at most this many neurons, and one for every few reference steps.
const MAX_DIMENSIONS: usize = 300;
const STEPS_A_DIMENSION: usize = 4;
/// A neuron is left out if the others explain all but this share of the largest variance.
const LEAST_VARIANCE: f64 = 1e-6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surprise(BTreeMap<u32, Class>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Class {
    mean: Vec<f32>,
    density: Option<Density>,
    nearest: Option<Nearest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Density {
    /// Takes centred outputs to where the kernel is a standard normal one.
    whitening: Dense,
    centres: Dense,
    log_normaliser: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Nearest {
    /// Centred.
    points: Matrix,
    products: Dense,
    /// From each point to the nearest with another action.
    to_others: Vec<f32>,
}

fn centred(rows: &[&[f32]], mean: &[f32]) -> Matrix {
    let mut matrix = Matrix::zeros(rows.len(), mean.len());
    for (place, row) in rows.iter().enumerate() {
        let cells = matrix.row_mut(place).iter_mut();
        cells.zip(row.iter().zip(mean)).for_each(|(cell, (output, mean))| *cell = output - mean);
    }
    matrix
}

fn applied(layer: &Dense, input: &Matrix) -> Matrix {
    let mut output = Matrix::default();
    layer.forward(input, &mut output);
    output
}

fn squared_length(row: &[f32]) -> f64 {
    row.iter().map(|&x| f64::from(x) * f64::from(x)).sum()
}

/// Maps x to x·p − |p|²/2 for each point p, which is (|x|² − |x − p|²)/2.
fn closeness(points: &Matrix) -> Dense {
    let mut weights = Matrix::default();
    points.transpose_into(&mut weights);
    let half = |_, point| (-0.5 * squared_length(points.row(point))) as f32;
    Dense { weights, bias: Matrix::from_fn(1, points.rows(), half) }
}

/// The distance from a row to the point that is closest by `products`, and that point's number.
#[inline(always)]
fn closest(row: &[f32], products: &[f32], points: &Matrix) -> (f32, usize) {
    let most = crate::top::span(products).1;
    let point = products.iter().position(|&product| product == most).unwrap_or(0);
    let apart = row.iter().zip(points.row(point)).map(|(a, b)| (a - b) * (a - b));
    (apart.sum::<f32>().sqrt(), point)
}

impl Nearest {
    fn new(points: Matrix, others: &Matrix) -> Option<Self> {
        (others.rows() > 0).then(|| {
            let across = applied(&closeness(others), &points);
            let distance = |row| closest(points.row(row), across.row(row), others).0;
            let to_others = (0..points.rows()).map(distance).collect();
            Self { products: closeness(&points), points, to_others }
        })
    }

    #[inline(always)]
    fn surprises(&self, rows: &Matrix, mut take: impl FnMut(usize, f32)) {
        let products = applied(&self.products, rows);
        for row in 0..rows.rows() {
            let (distance, point) = closest(rows.row(row), products.row(row), &self.points);
            take(row, distance / self.to_others[point]);
        }
    }
}

impl Density {
    /// With the points' full covariance and Scott's bandwidth, as in SciPy's `gaussian_kde`.
    fn new(points: &Matrix) -> Option<Self> {
        let (count, width) = (points.rows(), points.columns());
        let directions = orthonormal(points, MAX_DIMENSIONS.min(count / STEPS_A_DIMENSION));
        let dimensions = directions.len() as f64;
        let bandwidth = libm::pow(count as f64, -1.0 / (dimensions + 4.0));
        let weight = |neuron: usize, axis: usize| (directions[axis].0[neuron] / bandwidth) as f32;
        let whitening = Dense {
            weights: Matrix::from_fn(width, directions.len(), weight),
            bias: Matrix::zeros(1, directions.len()),
        };
        let log_volume: f64 =
            directions.iter().map(|(_, spread)| libm::log(spread * bandwidth * TAU.sqrt())).sum();
        (!directions.is_empty()).then(|| Self {
            centres: closeness(&applied(&whitening, points)),
            log_normaliser: log_volume + libm::log(count as f64),
            whitening,
        })
    }

    #[inline(always)]
    fn surprises(&self, rows: &Matrix, mut take: impl FnMut(usize, f32)) {
        let white = applied(&self.whitening, rows);
        let mut products = applied(&self.centres, &white);
        for row in 0..rows.rows() {
            // The largest term is taken out, so that a far step does not underflow. The floor
            // keeps the sum from subnormal numbers, which are slow.
            let (terms, mut sums) = (products.row_mut(row), [0.0; 8]);
            let most = crate::top::span(terms).1;
            for term in terms.iter_mut() {
                *term = exp((*term - most).max(-60.0));
            }
            for chunk in terms.chunks(8) {
                sums.iter_mut().zip(chunk).for_each(|(sum, term)| *sum += term);
            }
            let log_sum = f64::from(most) + libm::log(sums.iter().sum::<f32>().into());
            take(
                row,
                (self.log_normaliser + 0.5 * squared_length(white.row(row)) - log_sum) as f32,
            );
        }
    }
}

/// Gram–Schmidt on the centred neurons, each time taking the one with the most variance left. A
/// direction has unit variance, and comes with the deviation that its neuron had left.
fn orthonormal(points: &Matrix, most: usize) -> Vec<(Vec<f64>, f64)> {
    let (count, width) = (points.rows(), points.columns());
    let column = |neuron: usize| (0..count).map(|row| points.row(row)[neuron].into()).collect();
    let mut rests: Vec<Vec<f64>> = (0..width).map(column).collect();
    let covariance = |a: &[f64], b: &[f64]| {
        a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / (count - 1) as f64
    };
    let (mut loadings, mut directions) =
        (vec![Vec::<f64>::new(); width], Vec::<(Vec<f64>, f64)>::new());
    let mut variances: Vec<f64> = rests.iter().map(|rest| covariance(rest, rest)).collect();
    while directions.len() < most {
        let pivot = (0..width).max_by(|&a, &b| variances[a].total_cmp(&variances[b])).unwrap_or(0);
        let floor = directions.first().map_or(0.0, |(_, spread)| LEAST_VARIANCE * spread * spread);
        if variances[pivot] <= floor {
            break;
        }
        let (spread, mut direction) = (variances[pivot].sqrt(), vec![0f64; width]);
        direction[pivot] = 1.0 / spread;
        for (loading, (earlier, _)) in loadings[pivot].iter().zip(&directions) {
            let share: f64 = loading / spread;
            direction.iter_mut().zip(earlier).for_each(|(own, earlier)| *own -= share * earlier);
        }
        let unit: Vec<f64> = rests[pivot].iter().map(|rest| rest / spread).collect();
        for (neuron, rest) in rests.iter_mut().enumerate() {
            let loading = covariance(rest, &unit);
            rest.iter_mut().zip(&unit).for_each(|(rest, unit)| *rest -= loading * unit);
            variances[neuron] -= loading * loading;
            loadings[neuron].push(loading);
        }
        directions.push((direction, spread));
    }
    directions
}

impl Surprise {
    /// `steps` holds each reference step's class and outputs.
    pub fn new(steps: &[&(u32, Vec<f32>)], lsa: bool, dsa: bool) -> Self {
        let mut classes = BTreeMap::new();
        for &&(class, ref first) in steps {
            classes.entry(class).or_insert_with(|| {
                let rows = |same: bool| -> Vec<&[f32]> {
                    let chosen = steps.iter().filter(|step| (step.0 == class) == same);
                    chosen.map(|step| &step.1[..]).collect()
                };
                let own = rows(true);
                let mean = |neuron: usize| {
                    (own.iter().map(|row| f64::from(row[neuron])).sum::<f64>() / own.len() as f64)
                        as f32
                };
                let mean: Vec<f32> = (0..first.len()).map(mean).collect();
                let points = centred(&own, &mean);
                Class {
                    density: lsa.then(|| Density::new(&points)).flatten(),
                    nearest: dsa
                        .then(|| Nearest::new(points, &centred(&rows(false), &mean)))
                        .flatten(),
                    mean,
                }
            });
        }
        Self(classes)
    }

    /// Each row's LSA and DSA. One is not finite where the reference has too few steps for it.
    pub fn of(&self, rows: &[&[f32]], classes: &[u32]) -> Vec<[f32; 2]> {
        let mut surprises = vec![[f32::NAN; 2]; rows.len()];
        for (name, class) in &self.0 {
            let places: Vec<_> = (0..rows.len()).filter(|&row| classes[row] == *name).collect();
            if places.is_empty() {
                continue;
            }
            let own =
                centred(&places.iter().map(|&row| rows[row]).collect::<Vec<_>>(), &class.mean);
            vectorised(
                #[inline(always)]
                || {
                    if let Some(density) = &class.density {
                        density.surprises(&own, |row, value| surprises[places[row]][0] = value);
                    }
                    if let Some(nearest) = &class.nearest {
                        nearest.surprises(&own, |row, value| surprises[places[row]][1] = value);
                    }
                },
            );
        }
        surprises
    }
}
