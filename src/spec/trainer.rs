//! The settings of `check-trainer`. A host is given them whole, to start its workers.

use super::limits::{MAX_PARALLEL, check_count, check_seconds};
use super::part::Part;
use clap::{Args, ValueEnum};
use falter_core::{Error, Result, refuse};
use falter_oracle::{Declared, lpea};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Plants and steps on each. The published steps are the study's for A2C and TD3.
const QUICK: (usize, u64) = (8, 20_000);
const PUBLISHED: (usize, u64) = (20, 90_000);
/// ϑ and θ, in percent: the study's most accurate pair among those with no false alarm.
const STEP_THRESHOLD: f64 = 95.0;
const PLANT_THRESHOLD: f64 = 75.0;

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckSettings {
    /// The training code: LIBRARY:ALGORITHM (such as sb3:ppo), LIBRARY:module:Subclass or
    /// py:module:function. The libraries are sb3, sb3_contrib, rsl_rl, skrl and tianshou
    #[arg(long)]
    pub trainer: Option<String>,
    /// [default: probes]
    #[arg(long, ignore_case = true)]
    pub oracle: Option<Oracle>,
    /// Steps of a first try at a probe, or on a plant [default: what the trainer declares]
    #[arg(long, value_name = "N")]
    pub steps: Option<usize>,
    /// Fixes the result [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The folder for the result and its report [default: a new one under falter-runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print one JSON object, and send all else to standard error
    #[arg(long)]
    pub json: bool,
    /// Worker processes; 0 stays in this process [default: one for each core]
    #[arg(long, value_name = "N")]
    pub workers: Option<usize>,
    /// Run the workers on a Ray cluster: auto, or its address
    #[arg(long, value_name = "ADDRESS")]
    pub ray: Option<String>,
    /// A trainer that takes no step for this long has hung [default: 60]
    #[arg(long, alias = "episode-timeout", value_name = "SECONDS")]
    pub timeout: Option<f64>,
    // Scripts pass this to every command. Each training has one thread.
    #[arg(long, hide = true)]
    pub threads: Option<usize>,

    /// Leave out probes that the trainer fails knowingly
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Probes")]
    pub waive: Vec<String>,
    /// Run only these probes
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Probes")]
    pub probes: Vec<String>,

    /// How long to train: about a minute in all, or as in the study [default: quick]
    #[arg(long, ignore_case = true, help_heading = "LPEA")]
    pub effort: Option<Effort>,
    /// [default: 8 when quick, and else 20]
    #[arg(long, value_name = "N", help_heading = "LPEA")]
    pub plants: Option<usize>,
    /// The size of a plant's state [default: 2]
    #[arg(long, value_name = "N", help_heading = "LPEA")]
    pub states: Option<usize>,
    /// The size of its action [default: that of its state]
    #[arg(long, value_name = "N", help_heading = "LPEA")]
    pub inputs: Option<usize>,
    /// Use plants in continuous time
    #[arg(long, help_heading = "LPEA")]
    pub continuous_time: bool,
    /// Reward a low V, or its fall [default: level]
    #[arg(long, ignore_case = true, help_heading = "LPEA")]
    pub reward: Option<Reward>,
    /// ϑ: a controller complies if V falls on this share of steps [default: 95]
    #[arg(long, value_name = "PERCENT", help_heading = "LPEA")]
    pub step_threshold: Option<f64>,
    /// θ: the trainer passes if this share of controllers comply [default: 75]
    #[arg(long, value_name = "PERCENT", help_heading = "LPEA")]
    pub plant_threshold: Option<f64>,
    /// Train every plant, even once the verdict is settled
    #[arg(long, help_heading = "LPEA")]
    pub all_plants: bool,

    /// The file that these came from. Python modules are also looked for beside it.
    #[arg(skip)]
    #[serde(skip)]
    pub config: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Oracle {
    #[default]
    #[serde(alias = "probe")]
    #[value(alias = "probe")]
    Probes,
    Lpea,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Quick,
    Published,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Reward {
    Level,
    Fall,
}

impl Part for CheckSettings {
    fn check(&self) -> Result<()> {
        self.trainer()?;
        check_count("steps", self.steps, 1..=1_000_000_000)?;
        check_count("plants", self.plants, 1..=10_000)?;
        check_count("workers", self.workers, usize::from(self.ray.is_some())..=MAX_PARALLEL)?;
        check_seconds("timeout", self.timeout)?;
        for (flag, share) in [("step", self.step_threshold), ("plant", self.plant_threshold)] {
            if let Some(share) = share.filter(|&share| !(share > 1.0 && share <= 100.0)) {
                refuse!(
                    "--{flag}-threshold is {share}, and must be a percentage above 1 and up to 100"
                );
            }
        }
        for name in self.waive.iter().chain(&self.probes) {
            falter_oracle::probe::position(name)?;
        }
        if self.oracle == Some(Oracle::Lpea) {
            lpea::Plant::draw(&self.design())?;
        }
        Ok(())
    }
}

impl CheckSettings {
    pub fn trainer(&self) -> Result<&str> {
        let advice = "name the training code, with --trainer or `trainer` in falter.toml";
        self.trainer.as_deref().ok_or_else(|| Error::input(advice))
    }

    /// The first plant.
    pub fn design(&self) -> lpea::Design {
        let states = self.states.unwrap_or(2);
        lpea::Design {
            seed: self.seed.unwrap_or(0),
            index: 0,
            states,
            inputs: self.inputs.unwrap_or(states),
            continuous: self.continuous_time,
            reward: if self.reward == Some(Reward::Fall) {
                lpea::Reward::Fall
            } else {
                lpea::Reward::Level
            },
        }
    }

    pub(crate) fn lpea_plan(&self, declared: &Declared) -> lpea::Plan {
        let published = self.effort == Some(Effort::Published);
        let (plants, steps) = if published { PUBLISHED } else { QUICK };
        let own_steps = if published { declared.published_steps } else { declared.quick_steps };
        lpea::Plan {
            design: self.design(),
            plants: self.plants.unwrap_or(plants),
            steps: self.steps.map(|steps| steps as u64).or(own_steps).unwrap_or(steps),
            published,
            step_threshold: self.step_threshold.unwrap_or(STEP_THRESHOLD),
            plant_threshold: self.plant_threshold.unwrap_or(PLANT_THRESHOLD),
            all_plants: self.all_plants,
        }
    }
}
