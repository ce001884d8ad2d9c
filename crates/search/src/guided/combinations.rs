//! A kind's name has parts, such as "crash, left lane". Trees predict each part on its own, so
//! that they can foresee a combination of parts that no failure has had yet.

use super::archive::{Archive, Known};
use super::lessons::matrix;
use crate::tree::{Growth, Member, Tree};
use falter_core::{Rng, Stream};
use falter_nn::Matrix;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};

const PARTS: usize = 6;
const GUESSES: u64 = 16;

/// The number of each part's value, counted in the order that values were first seen.
pub type Combination = [u32; PARTS];

/// Every combination seen.
#[derive(Default)]
pub struct Catalogue {
    values: [HashMap<String, u32>; PARTS],
    seen: HashSet<Combination>,
}

impl Catalogue {
    pub fn add(&mut self, kind: &str) -> Combination {
        let mut parts = kind.splitn(PARTS, [',', '/']);
        let combination = self.values.each_mut().map(|values| {
            let next = values.len() as u32;
            *values.entry(parts.next().unwrap_or_default().into()).or_insert(next)
        });
        self.seen.insert(combination);
        combination
    }
}

/// One guess at a kind: a tree for each part, and the value that each of its labels stands for.
type Guess = Vec<(usize, Tree, Vec<u32>)>;

pub struct Forecast<'a> {
    catalogue: &'a Catalogue,
    guesses: Vec<Guess>,
}

impl<'a> Forecast<'a> {
    pub fn fit(archive: &'a Archive, failures: &[&Known], inputs: usize, seed: u64) -> Self {
        let catalogue = &archive.catalogue;
        let varying: Vec<usize> =
            (0..PARTS).filter(|&part| catalogue.values[part].len() > 1).collect();
        let mut columns = Matrix::default();
        matrix(&failures.iter().map(|known| &known.code[..]).collect::<Vec<_>>(), inputs)
            .transpose_into(&mut columns);
        let growth = Growth {
            columns: &columns,
            min_weight: 0.0,
            tries: (3 * inputs).div_ceil(5),
            labels: true,
        };
        let tree = |guess: u64, part: usize| {
            let mut rng = Rng::new(seed, Stream::Surrogate, guess * PARTS as u64 + part as u64);
            let value =
                |known: &&Known| known.kind.map_or(0, |kind| archive.kinds[kind].combination[part]);
            let mut values: Vec<u32> = failures.iter().map(value).collect();
            values.sort_unstable();
            values.dedup();
            // Values have no order, so each tree regresses on a random one.
            rng.shuffle(&mut values);
            let labels: HashMap<u32, f32> =
                values.iter().enumerate().map(|(label, &value)| (value, label as f32)).collect();
            let member = |(known, row)| Member { row, weight: 1.0, target: labels[&value(known)] };
            (part, growth.grow(failures.iter().zip(0..).map(member).collect(), rng), values)
        };
        let count = if varying.len() > 1 { GUESSES } else { 0 };
        let guesses = (0..count)
            .into_par_iter()
            .map(|guess| varying.iter().map(|&part| tree(guess, part)).collect());
        Self { catalogue, guesses: guesses.collect() }
    }

    /// For each row, the share of guesses that name a kind not yet seen.
    pub fn unseen(&self, inputs: &Matrix) -> Vec<f32> {
        let (mut shares, mut kinds) = (vec![0.0; inputs.rows()], vec![[0; PARTS]; inputs.rows()]);
        for guess in &self.guesses {
            for (part, tree, values) in guess {
                tree.predict(inputs, |row, label| kinds[row][*part] = values[label as usize]);
            }
            for (share, kind) in shares.iter_mut().zip(&kinds) {
                *share +=
                    f32::from(!self.catalogue.seen.contains(kind)) / self.guesses.len() as f32;
            }
        }
        shares
    }
}
