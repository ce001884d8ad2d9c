//! One-step tasks whose risk is known in closed form, and a loop that estimates it with no store.

use falter_core::space::{Distribution, Domain, Range};
use falter_core::{
    Episode, Request, Result, Rng, Rollout, Runner, Scenario, Space, Strategy, Stream, Trial,
    Verdict,
};
use falter_risk::{Assessment, Prior, RiskSampler};
use statrs::distribution::{ContinuousCDF, Normal};
use std::sync::Arc;

pub const FAMILIES: [&str; 11] = [
    "cubes",
    "balls",
    "corners",
    "slants",
    "tails",
    "wide",
    "scales",
    "mixed",
    "constrained",
    "noisy",
    "flat",
];
/// Of the `mixed` family's four options, and of its subsets of 1 to 3 of 6 members.
const OPTION_CHANCE: f64 = 0.25;
const MEMBER_CHANCE: f64 = 1.0 / 3.0;
/// How often an episode of the `noisy` family fails inside a region.
const NOISY_CHANCE: f64 = 0.5;

enum Form {
    Cube {
        centre: Vec<f64>,
        reach: f64,
    },
    Ball {
        centre: Vec<f64>,
        radius: f64,
    },
    /// Each field is within `reach` of its end.
    Corner {
        ends: Vec<f64>,
        reach: f64,
    },
    /// The distances from the ends add up to less than `reach`.
    Slant {
        ends: Vec<f64>,
        reach: f64,
    },
    /// A signed sum of normal fields, scaled to a standard normal, is over a threshold.
    Tail {
        signs: Vec<f64>,
        over: f64,
    },
}

pub struct Planted {
    fields: Vec<usize>,
    form: Form,
    scale: f64,
    /// A slot and the value that it must have too.
    needs: Option<(usize, f64)>,
    pub risk: f64,
}

pub struct Task {
    family: &'static str,
    pub space: Space,
    pub regions: Vec<Planted>,
    numbers: Vec<Range>,
}

fn form(family: &str, count: usize, volume: f64, rng: &mut Rng) -> Form {
    let root = |volume: f64| volume.powf(1.0 / count as f64);
    let ends: Vec<f64> = (0..count).map(|_| rng.below(2) as f64).collect();
    let mut centre = |reach: f64| (0..count).map(|_| rng.between(reach, 1.0 - reach)).collect();
    match family {
        "balls" => {
            let unit_ball = [2.0, std::f64::consts::PI, 4.188_790_205, 4.934_802_201][count - 1];
            let radius = root(volume / unit_ball);
            Form::Ball { centre: centre(radius), radius }
        }
        "corners" => Form::Corner { ends, reach: root(volume) },
        "slants" => {
            Form::Slant { ends, reach: root(volume * (1..=count).product::<usize>() as f64) }
        }
        "tails" => Form::Tail {
            signs: ends.iter().map(|end| 2.0 * end - 1.0).collect(),
            over: -Normal::standard().inverse_cdf(volume),
        },
        _ => Form::Cube { centre: centre(0.5 * root(volume)), reach: 0.5 * root(volume) },
    }
}

impl Task {
    /// One to four regions, whose risks differ up to fourfold and add up to 1e-3, 1e-4, 1e-5 or 1e-6.
    pub fn new(family: &'static str, layout: u64) -> Self {
        let family_number = FAMILIES.iter().position(|own| *own == family).unwrap();
        let mut rng = Rng::new(layout, Stream::Plants, family_number as u64);
        let risk = if family == "flat" { 1e-3 } else { 0.1f64.powi(3 + (layout / 4 % 4) as i32) };
        let count = if family == "wide" { 30 } else { 6 + rng.below(7) };
        let number = |field: usize| match (family, field % 3) {
            ("tails", _) => Range {
                distribution: Distribution::Normal { mean: 0.0, sd: 1.0 },
                ..Range::real(-7.0, 7.0, 0.0)
            },
            ("mixed", 0) => {
                Range { distribution: Distribution::LogUniform, ..Range::real(0.1, 10.0, 1.0) }
            }
            ("mixed", 1) => Range { nominal_share: 0.5, ..Range::real(0.0, 1.0, 0.0) },
            _ => Range::real(0.0, 1.0, 0.5),
        };
        let numbers: Vec<Range> = (0..count).map(number).collect();
        let mut domains: Vec<Domain> = numbers.iter().cloned().map(Domain::Number).collect();
        if family == "mixed" {
            let options = (0..4).map(Into::into).collect();
            domains.push(Domain::Choice { options, weights: vec![1.0; 4], nominal: 0 });
            let members = (0..6).map(Into::into).collect();
            domains.push(Domain::Subset {
                members,
                sizes: Range::integer(1.0, 3.0, 1.0),
                nominal: vec![0],
            });
        }
        let mut space =
            Space::new(domains.into_iter().zip(0..).map(|(own, n)| (format!("x{n}"), own)));
        if family == "constrained" {
            space.constrain("x0 < x1", |_, scenario| Ok(scenario.0[0] < scenario.0[1]));
        }

        let sizes: Vec<f64> = (0..=layout % 4).map(|_| rng.between(1.0, 4.0)).collect();
        let mut regions: Vec<Planted> = Vec::new();
        while regions.len() < sizes.len() {
            let risk = risk * sizes[regions.len()] / sizes.iter().sum::<f64>();
            let mut fields: Vec<usize> = (0..count).collect();
            let used = 2 + rng.below(if family == "tails" { 5 } else { 3 });
            let mut fields = rng.choose(&mut fields, used).to_vec();
            fields.sort_unstable();
            let mut chance = if family == "noisy" { NOISY_CHANCE } else { 1.0 };
            let mut needs = None;
            if family == "mixed" {
                let by_option = (count, rng.below(4) as f64, OPTION_CHANCE);
                let by_member = (count + 1 + rng.below(6), 1.0, MEMBER_CHANCE);
                let &(slot, value, own) = rng.pick(&[by_option, by_member]);
                needs = Some((slot, value));
                chance = own
                    * fields.iter().map(|&own| 1.0 - numbers[own].nominal_share).product::<f64>();
            }
            let form = form(family, used, risk / chance, &mut rng);
            let scale = if family == "scales" { 10f64.powf(rng.unit()) } else { 1.0 };
            let mut region = Planted { fields, form, scale, needs, risk };
            if family == "constrained" && !region.keep_to_the_constraint() {
                continue;
            }
            if regions.iter().all(|other| other.fields != region.fields) {
                regions.push(region);
            }
        }
        Self { family, space, regions, numbers }
    }

    /// The regions overlap in far less than a thousandth of this, except for corners and tails
    /// that share fields. So that overlap is measured, on draws from each region.
    pub fn risk(&self) -> f64 {
        const DRAWS: usize = 4000;
        let mut rng = Rng::new(0, Stream::Plants, 0);
        let mut risk = 0.0;
        for (place, region) in self.regions.iter().enumerate() {
            let is_shared = |_: &usize| {
                region.draw(self.numbers.len(), &mut rng).is_some_and(|values| {
                    self.regions[..place].iter().any(|other| other.distance(&values) < 0.0)
                })
            };
            risk +=
                region.risk * (1.0 - (0..DRAWS).filter(is_shared).count() as f64 / DRAWS as f64);
        }
        risk
    }

    /// Each region's margin.
    pub fn margins(&self, scenario: &Scenario) -> impl Iterator<Item = f64> {
        let value = |(range, &value): (&Range, &f64)| match self.family {
            "tails" => value,
            _ => range.position(value),
        };
        let values: Vec<f64> = self.numbers.iter().zip(&scenario.0).map(value).collect();
        self.regions.iter().map(move |region| {
            let distance = region.scale * region.distance(&values);
            let is_barred = region.needs.is_some_and(|(slot, value)| scenario.0[slot] != value);
            if is_barred { distance.max(0.0) + 0.1 } else { distance }
        })
    }

    pub fn estimate(
        &mut self,
        prior: Prior,
        budget: usize,
        seed: u64,
    ) -> (Vec<Episode>, Assessment) {
        let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
        let mut sampler = RiskSampler::new(self.space.clone(), prior, seed, budget, pool).unwrap();
        let mut episodes: Vec<Episode> = Vec::new();
        while episodes.len() < budget {
            let first_index = episodes.len() as u64;
            let limit = budget - episodes.len();
            let request = Request { first_index, limit, time_left: None, trial_cost: None };
            let trials = sampler.ask(&request, self).unwrap();
            let played = self.run(&trials).unwrap().into_iter().zip(trials).zip(first_index..);
            episodes.extend(played.map(|((rollout, trial), index)| Episode {
                index,
                trial,
                rollout,
            }));
            sampler.tell(&episodes[first_index as usize..]).unwrap();
        }
        (episodes, sampler.assessment().unwrap())
    }
}

impl Planted {
    fn distance(&self, values: &[f64]) -> f64 {
        let own = || self.fields.iter().map(|&field| values[field]);
        let apart = |from: &[f64]| own().zip(from).map(|(a, b)| (a - b).abs()).collect::<Vec<_>>();
        match &self.form {
            Form::Cube { centre: from, reach } | Form::Corner { ends: from, reach } => {
                apart(from).into_iter().fold(0.0, f64::max) - reach
            }
            Form::Ball { centre, radius } => {
                apart(centre).iter().map(|own| own * own).sum::<f64>().sqrt() - radius
            }
            Form::Slant { ends, reach } => apart(ends).iter().sum::<f64>() - reach,
            Form::Tail { signs, over } => {
                let sum: f64 = own().zip(signs).map(|(value, sign)| value * sign).sum();
                over - sum / (signs.len() as f64).sqrt()
            }
        }
    }

    /// Values from the space's distribution within a corner, a slant or a tail.
    fn draw(&self, count: usize, rng: &mut Rng) -> Option<Vec<f64>> {
        match &self.form {
            Form::Cube { .. } | Form::Ball { .. } => None,
            Form::Corner { ends, reach } | Form::Slant { ends, reach } => loop {
                let mut values: Vec<f64> = (0..count).map(|_| rng.unit()).collect();
                for (&field, end) in self.fields.iter().zip(ends) {
                    values[field] = (end - reach * rng.unit()).abs();
                }
                if self.distance(&values) < 0.0 {
                    break Some(values);
                }
            },
            Form::Tail { signs, over } => {
                let mut values: Vec<f64> = (0..count).map(|_| rng.normal()).collect();
                let wanted = -Normal::standard().inverse_cdf(self.risk * (1.0 - rng.unit()));
                let shift = (wanted - over + self.distance(&values)) / (signs.len() as f64).sqrt();
                for (&field, sign) in self.fields.iter().zip(signs) {
                    values[field] += sign * shift;
                }
                Some(values)
            }
        }
    }

    /// Corrects a cube's risk for the constraint x0 < x1. False if the constraint cuts it.
    fn keep_to_the_constraint(&mut self) -> bool {
        let Form::Cube { centre, reach } = &self.form else { return false };
        let factor = match self.fields[..2] {
            [0, 1] => 2.0 * f64::from(centre[0] + 2.0 * reach < centre[1]),
            [0, _] => 2.0 * (1.0 - centre[0]),
            [1, _] => 2.0 * centre[0],
            _ => 1.0,
        };
        self.risk *= factor;
        factor > 0.5
    }
}

impl Runner for Task {
    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        let play = |trial: &Trial| {
            let mut rng = Rng::new(trial.seed, Stream::Actions, 0);
            let mut margin = self.margins(&trial.scenario).fold(f64::INFINITY, f64::min);
            let mut failed = margin < 0.0;
            if self.family == "noisy" {
                failed &= rng.chance(NOISY_CHANCE);
                margin = if failed { margin } else { margin.abs() * (0.1 * rng.normal()).exp() };
            }
            if self.family == "flat" {
                margin = f64::from(!failed);
            }
            let verdict = if failed { Verdict::Fail } else { Verdict::Pass };
            let kind = failed.then(|| "failed".into());
            Rollout { verdict, margin: Some(margin), kind, steps: 1, ..Rollout::default() }
        };
        Ok(trials.iter().map(play).collect())
    }

    fn width(&self) -> usize {
        1
    }
}
