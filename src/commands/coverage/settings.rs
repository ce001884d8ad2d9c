//! The settings of neuron coverage.

use crate::session::Context;
use crate::spec::{Part, check_count};
use clap::Args;
use falter_core::Result;
use falter_coverage::{Criterion, Plan, Thresholds};
use serde::{Deserialize, Serialize};

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Coverage")]
pub struct ActiveThreshold {
    /// A neuron is active where its output is above this [default: 0]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    threshold: Option<f64>,
}

impl Part for ActiveThreshold {}

impl ActiveThreshold {
    /// With the usual values of the other thresholds.
    pub fn thresholds(&self) -> Thresholds {
        let usual = Thresholds::default();
        Thresholds { threshold: self.threshold.map_or(usual.threshold, |own| own as f32), ..usual }
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Coverage")]
pub struct CoverageSettings {
    /// More to measure: all, or scaled-nc, kmnc, nbc, snac, tknc, tknp, sign-sign, lsa, dsa, deficit.
    /// `nc` alone leaves out the dormant ratio, and is the fastest
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub criteria: Vec<String>,
    /// Also write each step's values, to coverage-steps.csv
    #[arg(long)]
    pub per_step: bool,
    /// Random episodes that are run first, for the criteria that need a reference [default: 500]
    #[arg(long, value_name = "N")]
    pub reference: Option<usize>,
    /// The threshold of scaled NC, from 0 to 1 [default: 0.5]
    #[arg(long, value_name = "X")]
    pub scaled_threshold: Option<f64>,
    /// A neuron is dormant at this share of its layer's mean |output| [default: 0.025]
    #[arg(long, value_name = "X")]
    pub dormant_threshold: Option<f64>,
    /// KMNC's k [default: 10]
    #[arg(long, value_name = "K")]
    pub sections: Option<usize>,
    /// The k of TKNC and TKNP [default: 2]
    #[arg(long, value_name = "K")]
    pub top_k: Option<usize>,
    /// Reference steps that LSA and DSA keep [default: 1000]
    #[arg(long, value_name = "N")]
    pub surprise_sample: Option<usize>,
}

impl Part for CoverageSettings {
    fn check(&self) -> Result<()> {
        check_count("reference", self.reference, 1..=20_000)
    }
}

impl CoverageSettings {
    /// What to measure of layers of these widths. It has no reference yet.
    pub fn plan(
        &self,
        active: &ActiveThreshold,
        widths: &[usize],
        context: &Context,
    ) -> Result<Plan> {
        let mut criteria = Criterion::named(&self.criteria, &Criterion::ALL)?;
        let wants_only_nc = criteria.is_empty() && !self.criteria.is_empty();
        if !wants_only_nc && !criteria.contains(&Criterion::Dormant) {
            criteria.insert(0, Criterion::Dormant);
        }
        let usual = active.thresholds();
        let or = |own: Option<f64>, usual: f32| own.map_or(usual, |own| own as f32);
        let thresholds = Thresholds {
            scaled_threshold: or(self.scaled_threshold, usual.scaled_threshold),
            dormant_threshold: or(self.dormant_threshold, usual.dormant_threshold),
            sections: self.sections.unwrap_or(usual.sections),
            top_k: self.top_k.unwrap_or(usual.top_k),
            surprise_sample: self.surprise_sample.unwrap_or(usual.surprise_sample),
            ..usual
        };
        let plan = Plan::new(widths, thresholds, &criteria)?;
        let lacks = |wanted: &[Criterion]| !wanted.iter().any(|one| criteria.contains(one));
        let is_unused = |key: &str| match key {
            "reference" => !plan.lacks_reference(),
            "scaled_threshold" => lacks(&[Criterion::ScaledNc]),
            "dormant_threshold" => lacks(&[Criterion::Dormant]),
            "sections" => lacks(&[Criterion::Kmnc]),
            "top_k" => lacks(&[Criterion::Tknc, Criterion::Tknp]),
            "surprise_sample" => lacks(&[Criterion::Lsa, Criterion::Dsa]),
            _ => false,
        };
        context.warn_unused(is_unused, "for these --criteria");
        Ok(plan)
    }
}
