//! One-step tasks whose causes are known, and a hunt on them with no store.

use falter_causes::{Cause, CauseSearch, Settings};
use falter_core::space::{Distribution, Domain, Range};
use falter_core::{
    Episode, Request, Result, Rng, Rollout, Runner, Scenario, Space, Strategy, Stream, Trial,
    Verdict,
};
use std::sync::Arc;

pub const FAMILIES: [&str; 10] =
    ["pockets", "wide", "corners", "decoy", "noise", "slanted", "mixed", "common", "none", "robot"];

type Margin = Box<dyn Fn(&[f64]) -> f64>;

pub struct Planted {
    pub fields: Vec<usize>,
    /// Under 0 inside it.
    pub margin: Margin,
}

pub struct Task {
    pub space: Space,
    pub causes: Vec<Planted>,
    decoys: Vec<Planted>,
    /// The standard deviation of the margin's noise.
    noise: f64,
    is_noise_by_seed: bool,
    /// The share of seeds that fail whatever the scenario.
    unlucky_seeds: f64,
    /// What the search is shown in place of the margin. It rises with the margin.
    shown: fn(f64) -> f64,
}

struct Planter {
    rng: Rng,
    reals: Vec<usize>,
}

impl Planter {
    fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.rng.below(most - least + 1)
    }

    /// Of random scenarios, from 0.01% to 1%.
    fn share(&mut self) -> f64 {
        10f64.powf(self.rng.between(-4.0, -2.0))
    }

    fn fields(&mut self, least: usize, most: usize) -> Vec<usize> {
        let count = self.between(least, most);
        let mut fields = self.rng.choose(&mut self.reals, count).to_vec();
        fields.sort_unstable();
        fields
    }

    fn several(
        &mut self,
        least: usize,
        most: usize,
        plant: impl Fn(&mut Self) -> Planted,
    ) -> Vec<Planted> {
        let wanted = self.between(least, most);
        let mut causes: Vec<Planted> = Vec::new();
        while causes.len() < wanted {
            let cause = plant(self);
            if causes.iter().all(|other| other.fields != cause.fields) {
                causes.push(cause);
            }
        }
        causes
    }

    /// A ball, an ellipsoid or a cube.
    fn pocket(&mut self) -> Planted {
        let fields = self.fields(2, 4);
        let shape = self.rng.below(4);
        let unit_volume = if shape == 0 {
            2f64.powi(fields.len() as i32)
        } else {
            [3.15, 4.19, 4.93][fields.len() - 2]
        };
        let radius = (self.share() / unit_volume).powf(1.0 / fields.len() as f64);
        let mut legs = Vec::new();
        for &field in &fields {
            let stretch = if shape == 1 { self.rng.between(0.6, 1.6) } else { 1.0 };
            legs.push((field, self.rng.between(radius, 1.0 - radius), stretch));
        }
        let margin = move |x: &[f64]| {
            let parts =
                legs.iter().map(|&(field, centre, stretch)| stretch * (x[field] - centre).abs());
            let distance =
                if shape == 0 { parts.fold(0.0, f64::max) } else { parts.fold(0.0, f64::hypot) };
            distance - radius
        };
        Planted { fields, margin: Box::new(margin) }
    }

    fn corner(&mut self, is_slanted: bool) -> Planted {
        let fields = self.fields(2, if is_slanted { 5 } else { 4 });
        let mut volume = self.share();
        let mut legs = Vec::new();
        for (&field, count) in fields.iter().zip(1..) {
            let weight = if is_slanted { self.rng.between(0.5, 1.5) } else { 1.0 };
            volume *= if is_slanted { weight * f64::from(count) } else { 1.0 };
            legs.push((field, self.rng.below(2) as f64, weight));
        }
        let depth = volume.powf(1.0 / fields.len() as f64);
        let scale = *self.rng.pick(&[1.0, 3.0, 10.0]);
        let margin = move |x: &[f64]| {
            let parts = legs.iter().map(|&(field, end, weight)| weight * (x[field] - end).abs());
            scale * (if is_slanted { parts.sum() } else { parts.fold(0.0, f64::max) } - depth)
        };
        Planted { fields, margin: Box::new(margin) }
    }

    /// Fields 0 and 1 are choices of 4, and fields 2 and 3 are integers from 0 to 11.
    fn mixture(&mut self) -> Planted {
        let fields = vec![self.between(0, 1), self.between(2, 3), self.fields(1, 1)[0]];
        let [choice, integer, real] = fields[..] else { unreachable!() };
        let option = self.rng.below(4) as f64;
        let middle = self.rng.below(11) as f64 + 0.5;
        let reach = (12.0 * self.share()).max(0.006);
        let centre = self.rng.between(reach, 1.0 - reach);
        let penalty = self.rng.between(0.1, 0.6);
        let margin = move |x: &[f64]| {
            let off =
                (((x[integer] - middle).abs() - 1.0) / 12.0).max((x[real] - centre).abs() - reach);
            if x[choice] == option { off } else { off.max(0.0) + penalty }
        };
        Planted { fields, margin: Box::new(margin) }
    }

    /// Disturbances that are each too much past some point, and two pairs that are together.
    fn tolerances(&mut self) -> Vec<Planted> {
        let mut causes = Vec::new();
        for size in [1, 1, 1, 1, 1, 2, 2] {
            let fields = self.fields(size, size);
            self.reals.retain(|field| !fields.contains(field));
            let limit = self.rng.between(0.45, 0.85) / size as f64;
            let own = fields.clone();
            let margin =
                move |x: &[f64]| limit - own.iter().map(|&field| x[field]).fold(1.0, f64::min);
            causes.push(Planted { fields, margin: Box::new(margin) });
        }
        causes
    }
}

impl Task {
    pub fn new(family: &str, layout: u64) -> Self {
        let number = FAMILIES.iter().position(|own| *own == family).unwrap() as u64;
        let mut planter =
            Planter { rng: Rng::new(layout, Stream::Tasks, number), reals: Vec::new() };
        let count = match family {
            "wide" => 40,
            "robot" => planter.between(12, 18),
            _ => planter.between(6, 12),
        };
        planter.reals = (if family == "mixed" { 4 } else { 0 }..count).collect();
        let domain = |field: usize| match (family, field) {
            ("mixed", 0 | 1) => Domain::Choice {
                options: (0..4).map(Into::into).collect(),
                weights: vec![1.0; 4],
                nominal: 0,
            },
            ("mixed", 2 | 3) => Domain::Number(Range::integer(0.0, 11.0, 5.0)),
            ("robot", _) => {
                let distribution = Distribution::Triangular { mode: 0.0 };
                Domain::Number(Range { distribution, ..Range::real(0.0, 1.0, 0.0) })
            }
            _ => Domain::Number(Range::real(0.0, 1.0, 0.5)),
        };
        let shapes: [fn(f64) -> f64; 4] = [
            |margin| margin,
            |margin| 200.0 + 80.0 * margin,
            |margin| (3.0 * margin).tanh() - 2.0,
            |margin| margin * (0.2 + margin.abs()),
        ];
        let mut task = Self {
            space: Space::new((0..count).map(|field| (format!("x{field}"), domain(field)))),
            causes: Vec::new(),
            decoys: Vec::new(),
            noise: 0.0,
            is_noise_by_seed: layout % 2 == 1,
            unlucky_seeds: 0.0,
            shown: shapes[(layout / 2 % 4) as usize],
        };
        task.causes = task.plant(family, &mut planter);
        task
    }

    fn plant(&mut self, family: &str, planter: &mut Planter) -> Vec<Planted> {
        match family {
            "corners" => return planter.several(3, 6, |own| own.corner(false)),
            "slanted" => return planter.several(1, 3, |own| own.corner(true)),
            "mixed" => return planter.several(2, 4, Planter::mixture),
            "robot" => {
                self.noise = 0.05;
                self.unlucky_seeds = 0.02;
                self.shown =
                    |margin| if margin < 0.0 { -100.0 } else { 1.0 + 0.01 * margin.min(0.05) };
                return planter.tolerances();
            }
            "common" => {
                let field = planter.reals.remove(0);
                let mut causes = planter.several(2, 2, Planter::pocket);
                causes.push(Planted {
                    fields: vec![field],
                    margin: Box::new(move |x| 0.7 - x[field]),
                });
                return causes;
            }
            "decoy" | "none" => {
                let Planted { fields, margin } = planter.pocket();
                self.decoys.push(Planted {
                    fields,
                    margin: Box::new(move |x| 0.02 + 0.25 * margin(x).max(0.0)),
                });
            }
            "noise" => self.noise = 0.05,
            _ => {}
        }
        if family == "none" {
            self.unlucky_seeds =
                if self.is_noise_by_seed { *planter.rng.pick(&[0.05, 0.35]) } else { 0.0 };
            return Vec::new();
        }
        planter.several(
            2,
            if matches!(family, "pockets" | "wide") { 8 } else { 4 },
            Planter::pocket,
        )
    }

    fn play(&self, scenario: &Scenario, seed: u64) -> Rollout {
        let parts = self.causes.iter().chain(&self.decoys);
        let exact = parts.map(|part| (part.margin)(&scenario.0)).fold(f64::INFINITY, f64::min);
        let source = if self.is_noise_by_seed { seed } else { scenario.fingerprint() };
        let is_unlucky = Rng::new(seed, Stream::Plants, 1).chance(self.unlucky_seeds);
        let margin = if is_unlucky {
            -0.1
        } else {
            exact + self.noise * Rng::new(source, Stream::Plants, 0).normal()
        };
        Rollout {
            verdict: if margin < 0.0 { Verdict::Fail } else { Verdict::Pass },
            margin: Some((self.shown)(margin)),
            kind: (margin < 0.0).then(|| "failure".into()),
            ..Rollout::default()
        }
    }

    /// How many causes have a failure inside them.
    pub fn found(&self, episodes: &[Episode]) -> usize {
        let is_in = |cause: &Planted, own: &Episode| {
            own.rollout.failed() && (cause.margin)(&own.trial.scenario.0) < 0.0
        };
        self.causes.iter().filter(|cause| episodes.iter().any(|own| is_in(cause, own))).count()
    }

    /// How many causes are reported with exactly their fields. Any other report is false or repeated.
    pub fn named(&self, reported: &[Cause]) -> usize {
        let names = |cause: &Planted, report: &Cause| {
            report.conditions.len() == cause.fields.len()
                && cause
                    .fields
                    .iter()
                    .all(|field| report.conditions.contains_key(&format!("x{field}")))
        };
        self.causes
            .iter()
            .filter(|cause| reported.iter().any(|report| names(cause, report)))
            .count()
    }
}

impl Runner for Task {
    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        Ok(trials.iter().map(|trial| self.play(&trial.scenario, trial.seed)).collect())
    }

    fn width(&self) -> usize {
        1
    }
}

pub fn search(space: &Space, settings: Settings) -> CauseSearch {
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    CauseSearch::new(space.clone(), &[], settings, pool).unwrap()
}

/// Runs one more batch of a hunt with this budget.
pub fn step(
    search: &mut CauseSearch,
    runner: &mut dyn Runner,
    episodes: &mut Vec<Episode>,
    budget: usize,
) {
    let first = episodes.len();
    let request = Request {
        first_index: first as u64,
        limit: budget - first,
        time_left: None,
        trial_cost: None,
    };
    let trials = search.ask(&request, runner).unwrap();
    assert!((1..=request.limit).contains(&trials.len()));
    let rollouts = runner.run(&trials).unwrap();
    let played = trials.into_iter().zip(rollouts).zip(first as u64..);
    episodes.extend(played.map(|((trial, rollout), index)| Episode { index, trial, rollout }));
    search.tell(&episodes[first..]).unwrap();
}

pub fn hunt(
    space: &Space,
    runner: &mut dyn Runner,
    budget: usize,
    seed: u64,
) -> (Vec<Episode>, Vec<Cause>) {
    let mut search = search(space, Settings { seed, ..Settings::default() });
    let mut episodes = Vec::new();
    while episodes.len() < budget {
        step(&mut search, runner, &mut episodes, budget);
    }
    (episodes, search.causes())
}
