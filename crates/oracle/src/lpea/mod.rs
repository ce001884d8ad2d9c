//! LPEA(ϑ, θ), from "A Test Oracle for Reinforcement Learning Software based on Lyapunov Stability
//! Control Theory" (Zhang, Song, Wang, Shen and Pei, ICSE 2025).

mod controller;
mod plant;
mod riccati;

pub use controller::Controller;
pub(crate) use plant::Motion;
pub use plant::{Design, Plant, Reward};

use crate::scheduler::Scheduler;
use crate::task::Subject;
use crate::{Assignment, Outcome, Trainers, Verdict};
use falter_core::{Error, Result, Rng, Stream};
use serde::{Deserialize, Serialize};

/// Stable-Baselines3's default, which the study used.
const GAMMA: f64 = 0.99;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The first plant. The others differ in their index.
    pub design: Design,
    pub plants: usize,
    pub steps: u64,
    /// Whether trainers should keep to the study's settings, however slow.
    pub published: bool,
    /// ϑ: a controller complies if V falls on this percentage of tested steps.
    pub step_threshold: f64,
    /// θ: the trainer passes if this percentage of controllers comply.
    pub plant_threshold: f64,
    /// Whether to go on once the verdict is settled.
    pub all_plants: bool,
}

impl Assignment {
    pub fn of_plant(design: Design, steps: u64, published: bool) -> Self {
        Self {
            oracle: if published { "lpea-published" } else { "lpea" }.into(),
            name: format!("plant-{}", design.index + 1),
            steps,
            seed: Rng::new(design.seed, Stream::Trainings, design.index).bits() >> 33,
            gamma: GAMMA,
            epochs: None,
            subject: Subject::Plant(design),
        }
    }
}

impl Plan {
    pub fn complies(&self, controller: &Controller) -> bool {
        controller.falls >= self.step_threshold
    }

    /// The verdict, once no further controller could change it. NaN fails whatever the rest did.
    pub fn verdict(&self, controllers: &[Controller]) -> Option<Verdict> {
        let complying = controllers.iter().filter(|controller| self.complies(controller)).count();
        let suffices =
            |count: usize| 100.0 * count as f64 >= self.plant_threshold * self.plants as f64;
        let diverged = controllers.iter().any(|controller| controller.diverged.is_some());
        if diverged || !suffices(complying + self.plants - controllers.len()) {
            Some(Verdict::Fail)
        } else {
            suffices(complying).then_some(Verdict::Pass)
        }
    }
}

/// Trains plants in order, as far as the verdict needs. `progress` is told how many are done.
pub fn check(
    plan: &Plan,
    trainers: &mut dyn Trainers,
    progress: &mut dyn FnMut(usize),
) -> Result<Vec<Controller>> {
    for (name, threshold) in [("step", plan.step_threshold), ("plant", plan.plant_threshold)] {
        if threshold <= 1.0 {
            return Err(Error::input(format!(
                "--{name}-threshold is {threshold}%, which hardly any trainer could miss. It is a percentage, such as 95"
            )));
        }
    }
    let assignments: Vec<_> = (0..plan.plants as u64)
        .map(|index| {
            Assignment::of_plant(
                Design { index, ..plan.design.clone() },
                plan.steps,
                plan.published,
            )
        })
        .collect();
    Scheduler::settle(trainers, |scheduler| {
        let mut controllers = Vec::new();
        for (index, assignment) in assignments.iter().enumerate() {
            controllers.push(match scheduler.outcome(assignment)? {
                Some(Outcome::Plant(controller)) => controller,
                Some(Outcome::NotFinite(place)) => Controller { diverged: Some(place), ..Controller::default() },
                Some(Outcome::Unsupported(traceback)) => {
                    return Err(Error::Broken(format!(
                        "LPEA's plants need continuous actions, and this trainer has none; use --oracle probes\n{traceback}"
                    )));
                }
                _ => {
                    assignments[index..].iter().for_each(|later| scheduler.expect(later.clone()));
                    progress(index);
                    return Ok(None);
                }
            });
            if !plan.all_plants && plan.verdict(&controllers).is_some() {
                break;
            }
        }
        Ok(Some(controllers))
    })
}
