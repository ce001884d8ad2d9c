//! What is to be measured, on which layers.

use crate::{Reference, bits};
use falter_core::{Result, refuse, text};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The criteria beside NC, NLC, CNC and CNLC, which are always measured.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Criterion {
    Dormant,
    ScaledNc,
    Kmnc,
    Nbc,
    Snac,
    Tknc,
    Tknp,
    SignSign,
    Lsa,
    Dsa,
    Deficit,
}

use Criterion::*;

impl Criterion {
    pub const ALL: [Self; 11] =
        [Dormant, ScaledNc, Kmnc, Nbc, Snac, Tknc, Tknp, SignSign, Lsa, Dsa, Deficit];
    const NAMES: [&str; 11] = [
        "dormant",
        "scaled_nc",
        "kmnc",
        "nbc",
        "snac",
        "tknc",
        "tknp",
        "sign_sign",
        "lsa",
        "dsa",
        "deficit",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The criteria with these names, in their usual order. `all` stands for those in `every`.
    pub fn named(names: &[String], every: &[Self]) -> Result<Vec<Self>> {
        let basic = ["all", "nc", "nlc", "cnc", "cnlc"];
        let known: Vec<_> = basic.into_iter().chain(every.iter().map(|one| one.name())).collect();
        let names: Vec<_> = names.iter().map(|name| text::fold(name)).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            refuse!("{}", text::unknown("criterion", name, &known));
        }
        let is_named = |one: &Self| names.iter().any(|name| name == "all" || name == one.name());
        Ok(every.iter().copied().filter(is_named).collect())
    }

    pub fn needs_reference(self) -> bool {
        matches!(self, Kmnc | Nbc | Snac | Lsa | Dsa | Deficit)
    }

    /// Whether one step has a value of its own.
    pub(crate) fn is_stepwise(self) -> bool {
        matches!(self, ScaledNc | Kmnc | Nbc | Snac | Lsa | Dsa)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// A neuron is active above this.
    pub threshold: f32,
    /// The same for scaled NC, from 0 to 1.
    pub scaled_threshold: f32,
    /// Sokar's τ.
    pub dormant_threshold: f32,
    /// KMNC's k.
    pub sections: usize,
    /// The k of TKNC and TKNP.
    pub top_k: usize,
    /// How many reference steps LSA and DSA keep.
    pub surprise_sample: usize,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            threshold: 0.0,
            scaled_threshold: 0.5,
            dormant_threshold: 0.025,
            sections: 10,
            top_k: 2,
            surprise_sample: 1000,
        }
    }
}

impl Thresholds {
    pub fn check(&self) -> Result<()> {
        let bounds = [
            ("threshold", f64::from(self.threshold), -1e30, 1e30),
            ("scaled_threshold", self.scaled_threshold.into(), 0.0, 1.0),
            ("dormant_threshold", self.dormant_threshold.into(), 0.0, 1.0),
            ("sections", self.sections as f64, 1.0, 10_000.0),
            ("top_k", self.top_k as f64, 1.0, 10_000.0),
            ("surprise_sample", self.surprise_sample as f64, 2.0, 20_000.0),
        ];
        match bounds.iter().find(|(_, value, low, high)| !(low..=high).contains(&value)) {
            Some((_, _, ..0.0, _)) => {
                refuse!("the threshold is {:?}, and must be from -1e30 to 1e30", self.threshold)
            }
            Some((name, value, low, high)) => {
                refuse!("`{name}` is {}, and must be from {low} to {high}", *value as f32)
            }
            None => Ok(()),
        }
    }
}

/// Where a layer lies in a list of all neurons, and in a set of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layer {
    pub neurons: Range<usize>,
    pub words: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub(crate) layers: Vec<Layer>,
    pub thresholds: Thresholds,
    pub(crate) criteria: Vec<Criterion>,
    /// Without one, the criteria that need it are not measured: a reference is gathered for them.
    pub(crate) reference: Option<Reference>,
    /// Whether each step's values are kept.
    pub per_step: bool,
    /// Whether it notes the half-octaves that each neuron's output has been in, to guide a search.
    pub bands: bool,
}

impl Plan {
    /// `widths` runs from the first hidden layer to the output.
    pub fn new(widths: &[usize], thresholds: Thresholds, criteria: &[Criterion]) -> Result<Self> {
        thresholds.check()?;
        if widths.is_empty() || widths.contains(&0) {
            refuse!("coverage needs at least one layer, and a neuron in each");
        }
        let (mut neuron, mut word) = (0, 0);
        let layer = |&width: &usize| {
            let (neurons, words) = (neuron..neuron + width, word..word + bits::words(width));
            (neuron, word) = (neurons.end, words.end);
            Layer { neurons, words }
        };
        Ok(Self {
            layers: widths.iter().map(layer).collect(),
            thresholds,
            criteria: criteria.to_vec(),
            reference: None,
            per_step: false,
            bands: false,
        })
    }

    pub fn widths(&self) -> Vec<usize> {
        self.layers.iter().map(|layer| layer.neurons.len()).collect()
    }

    pub fn neurons(&self) -> usize {
        self.layers[self.layers.len() - 1].neurons.end
    }

    pub(crate) fn words(&self) -> usize {
        self.layers[self.layers.len() - 1].words.end
    }

    /// The layer that LSA and DSA read: the last hidden one.
    pub(crate) fn surprise_layer(&self) -> usize {
        self.layers.len().saturating_sub(2)
    }

    pub fn lacks_reference(&self) -> bool {
        self.reference.is_none() && self.criteria.iter().any(|one| one.needs_reference())
    }

    pub fn with_reference(self, reference: Reference) -> Self {
        Self { reference: Some(reference), ..self }
    }

    pub(crate) fn wants(&self, any_of: &[Criterion]) -> bool {
        any_of.iter().any(|one| self.criteria.contains(one))
    }

    /// The criteria that it can measure now.
    pub fn measured(&self) -> impl Iterator<Item = Criterion> {
        let can = |one: &Criterion| self.reference.is_some() || !one.needs_reference();
        self.criteria.iter().copied().filter(can)
    }

    /// `nc`, `cnc`, each layer's `nlc`, each layer's `cnlc`, and then the criteria that are kept.
    pub(crate) fn names(&self, keep: impl Fn(Criterion) -> bool) -> Vec<String> {
        let numbered = |name| (1..=self.layers.len()).map(move |layer| format!("{name}_{layer}"));
        let others = self.measured().filter(|&one| keep(one)).map(|one| one.name().into());
        let basic = ["nc".into(), "cnc".into()].into_iter();
        basic.chain(numbered("nlc")).chain(numbered("cnlc")).chain(others).collect()
    }

    /// Where the dormant ratio is the only criterion, it is summed over the run and not by episode.
    pub(crate) fn pools_usage(&self) -> bool {
        self.criteria == [Dormant]
    }

    /// Whether an episode needs only its counts of active neurons, and the set of them.
    pub(crate) fn is_basic(&self) -> bool {
        (self.criteria.is_empty() || self.pools_usage()) && !self.per_step && !self.bands
    }

    /// The names of an episode's values.
    pub fn episode_names(&self) -> Vec<String> {
        self.names(|_| !self.pools_usage())
    }

    /// How many those are.
    pub fn episode_width(&self) -> usize {
        2 + 2 * self.layers.len() + if self.pools_usage() { 0 } else { self.measured().count() }
    }

    /// The names of a step's values.
    pub fn step_names(&self) -> Vec<String> {
        self.names(Criterion::is_stepwise)
    }
}
