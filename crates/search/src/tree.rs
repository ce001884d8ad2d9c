//! One extremely randomised regression tree (Geurts, Ernst and Wehenkel, 2006).

use falter_core::Rng;
use falter_nn::Matrix;
use serde::{Deserialize, Serialize};

/// A node whose targets all lie this close together is a leaf.
const SAME_TARGET: f32 = 0.01;
const MAX_DEPTH: u32 = 40;
/// Rows that descend together, so that their loads overlap.
const ABREAST: usize = 8;

/// A leaf is its own lower child and has an infinite threshold, so a walk may stay on it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "Saved", into = "Saved")]
struct Node {
    feature: u32,
    threshold: f32,
    /// The upper child follows it.
    lower: u32,
    value: f32,
}

/// A node in a file, where a leaf has no threshold.
type Saved = (u32, Option<f32>, u32, f32);

impl From<Saved> for Node {
    fn from((feature, threshold, lower, value): Saved) -> Self {
        Self { feature, threshold: threshold.unwrap_or(f32::INFINITY), lower, value }
    }
}

impl From<Node> for Saved {
    fn from(Node { feature, threshold, lower, value }: Node) -> Self {
        (feature, threshold.is_finite().then_some(threshold), lower, value)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tree(Vec<Node>);

#[derive(Clone, Copy)]
pub struct Member {
    pub row: u32,
    pub weight: f32,
    pub target: f32,
}

pub struct Growth<'a> {
    /// One row for each feature.
    pub columns: &'a Matrix,
    /// A node whose members weigh less is a leaf.
    pub min_weight: f32,
    /// How many features are tried at each node.
    pub tries: usize,
    /// The targets are labels, so a leaf gives one of them and not their mean.
    pub labels: bool,
}

impl Growth<'_> {
    pub fn grow(&self, mut members: Vec<Member>, rng: Rng) -> Tree {
        let features = (0..self.columns.rows()).collect();
        let mut grower = Grower {
            growth: self,
            rng,
            features,
            values: Vec::new(),
            nodes: vec![Node::default()],
        };
        grower.grow(0, &mut members, 0);
        Tree(grower.nodes)
    }
}

struct Grower<'a> {
    growth: &'a Growth<'a>,
    rng: Rng,
    features: Vec<usize>,
    values: Vec<f32>,
    nodes: Vec<Node>,
}

impl Grower<'_> {
    fn grow(&mut self, node: usize, members: &mut [Member], depth: u32) {
        let (weight, sum) =
            members.iter().fold((0.0, 0.0), |(w, s), m| (w + m.weight, s + m.weight * m.target));
        let value = if self.growth.labels {
            members[0].target
        } else {
            sum / weight.max(f32::MIN_POSITIVE)
        };
        self.nodes[node] = Node { feature: 0, threshold: f32::INFINITY, lower: node as u32, value };
        let is_mixed =
            members.iter().any(|member| (member.target - members[0].target).abs() > SAME_TARGET);
        if weight < self.growth.min_weight || depth == MAX_DEPTH || !is_mixed {
            return;
        }
        let Some((feature, threshold)) = self.best_cut(members, weight, sum) else { return };
        let (column, mut below) = (self.growth.columns.row(feature), 0);
        for i in 0..members.len() {
            let is_below = column[members[i].row as usize] <= threshold;
            members.swap(i, below);
            below += usize::from(is_below);
        }
        let lower = self.nodes.len();
        self.nodes[node] = Node { feature: feature as u32, threshold, lower: lower as u32, value };
        self.nodes.extend([Node::default(); 2]);
        let (low, high) = members.split_at_mut(below);
        self.grow(lower, low, depth + 1);
        self.grow(lower + 1, high, depth + 1);
    }

    /// Of one random cut on each of a few features, the one that leaves the least squared error.
    fn best_cut(&mut self, members: &[Member], weight: f32, sum: f32) -> Option<(usize, f32)> {
        let count = self.features.len();
        let (mut tries, mut best) = (self.growth.tries, None);
        for drawn in 0..count {
            self.features.swap(drawn, drawn + self.rng.below(count - drawn));
            let column = self.growth.columns.row(self.features[drawn]);
            self.values.clear();
            self.values.extend(members.iter().map(|member| column[member.row as usize]));
            let span = |(low, high): (f32, f32), &x: &f32| {
                (if x < low { x } else { low }, if x > high { x } else { high })
            };
            let (low, high) = self.values.iter().fold((f32::MAX, f32::MIN), span);
            let threshold = low + (high - low) * self.rng.unit() as f32;
            if threshold >= high || threshold.is_nan() {
                continue;
            }
            let (mut low_weight, mut low_sum) = (0.0, 0.0);
            for (member, &value) in members.iter().zip(&self.values) {
                let share = member.weight * f32::from(value <= threshold);
                low_weight += share;
                low_sum += share * member.target;
            }
            let high_sum = sum - low_sum;
            let explained = low_sum * low_sum / low_weight.max(1e-6)
                + high_sum * high_sum / (weight - low_weight).max(1e-6);
            if best.is_none_or(|(most, _)| explained > most) {
                best = Some((explained, (self.features[drawn], threshold)));
            }
            tries -= 1;
            if tries == 0 {
                break;
            }
        }
        best.map(|(_, cut)| cut)
    }
}

impl Tree {
    /// Whether every walk ends in a leaf with a probability, on rows of this many numbers.
    pub fn reads(&self, inputs: usize) -> bool {
        let is_sound = |(place, node): (usize, &Node)| {
            let lower = node.lower as usize;
            let leads_on = if node.threshold == f32::INFINITY {
                lower == place
            } else {
                lower > place && lower + 1 < self.0.len()
            };
            leads_on && (node.feature as usize) < inputs && (0.0..=1.001).contains(&node.value)
        };
        !self.0.is_empty() && self.0.iter().enumerate().all(is_sound)
    }

    /// Hands over each row's number with the value of its leaf.
    #[inline]
    pub fn predict(&self, inputs: &Matrix, mut take: impl FnMut(usize, f32)) {
        for first in (0..inputs.rows()).step_by(ABREAST) {
            let rows: [&[f32]; ABREAST] =
                std::array::from_fn(|i| inputs.row((first + i).min(inputs.rows() - 1)));
            let (mut places, mut moved) = ([0u32; ABREAST], self.0.len() > 1);
            while std::mem::take(&mut moved) {
                for (place, row) in places.iter_mut().zip(rows) {
                    let node = self.0[*place as usize];
                    let next = node.lower + u32::from(row[node.feature as usize] > node.threshold);
                    moved |= next != std::mem::replace(place, next);
                }
            }
            (first..inputs.rows())
                .zip(places)
                .for_each(|(row, leaf)| take(row, self.0[leaf as usize].value));
        }
    }
}
