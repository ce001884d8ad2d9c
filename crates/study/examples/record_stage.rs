//! Trains one stage of the coverage study, and writes down which neurons were active under each
//! meaning of "active". `benchmarks/coverage_study.py` computes every variation from that record.
//!
//! record_stage ENV MODEL SEED TRAINING FOLDER, where TRAINING is JSON such as {"goal_reward": 9}

use falter_nn::{Masker, vectorised};
use falter_study::coverage::{Model, Stage, Step, Task, Training, discrete_environment};
use serde_json::json;
use std::collections::HashMap;
use std::error::Error;
use std::path::Path;

const EPISODES: usize = 1000;
const MOST_LAYERS: usize = 5;

#[derive(Clone, Copy)]
enum Meaning {
    Above(f32),
    /// Above this share of the way from the layer's least output to its greatest, as in DeepXplore.
    Scaled(f32),
    NotZero,
}

const MEANINGS: [(&str, Meaning); 9] = [
    ("above 0", Meaning::Above(0.0)),
    ("above 0.25", Meaning::Above(0.25)),
    ("above 0.5", Meaning::Above(0.5)),
    ("above 0.75", Meaning::Above(0.75)),
    ("scaled, above 0", Meaning::Scaled(0.0)),
    ("scaled, above 0.25", Meaning::Scaled(0.25)),
    ("scaled, above 0.5", Meaning::Scaled(0.5)),
    ("scaled, above 0.75", Meaning::Scaled(0.75)),
    ("not 0", Meaning::NotZero),
];

/// One layer over one episode, under one meaning.
#[derive(Clone, Copy, Default)]
struct Tally {
    /// A bit for each neuron that has been active, and for each that was on the latest step.
    ever: u64,
    last: u64,
    /// Sums over the steps: of the neurons active, and of those that had been so far.
    active: u64,
    so_far: u64,
}

#[derive(Default)]
struct Episode {
    steps: u64,
    total_reward: f64,
    tallies: [[Tally; MEANINGS.len()]; MOST_LAYERS],
}

impl Episode {
    #[inline(always)]
    fn add(&mut self, step: &Step) {
        self.steps += 1;
        self.total_reward += step.reward;
        let masker = Masker::default();
        for (outputs, tallies) in step.layers.iter().zip(&mut self.tallies) {
            let (low, high) = outputs.iter().fold((f32::MAX, f32::MIN), |(low, high), &x| {
                (if x < low { x } else { low }, if x > high { x } else { high })
            });
            for (tally, (_, meaning)) in tallies.iter_mut().zip(MEANINGS) {
                tally.last = match meaning {
                    Meaning::Above(least) => masker.above(outputs, least),
                    Meaning::Scaled(share) => {
                        let mut raised = [0.0; 64];
                        raised.iter_mut().zip(outputs.iter()).for_each(|(own, x)| *own = x - low);
                        masker.above(&raised[..outputs.len()], share * (high - low))
                    }
                    Meaning::NotZero => masker.non_zero(outputs),
                };
                tally.ever |= tally.last;
                tally.active += u64::from(tally.last.count_ones());
                tally.so_far += u64::from(tally.ever.count_ones());
            }
        }
    }
}

/// Little-endian numbers, in the order of the layouts in `benchmarks/coverage_record.py`.
#[derive(Default)]
struct Record {
    widths: Vec<usize>,
    in_progress: HashMap<Option<usize>, Episode>,
    episodes: Vec<u8>,
    /// For each step of training, the return so far, and the neurons above 0 in each layer.
    steps: Vec<u8>,
}

impl Record {
    fn add(&mut self, step: Step) {
        let episode = self.in_progress.entry(step.test).or_default();
        vectorised(
            #[inline(always)]
            || episode.add(&step),
        );
        if step.test.is_none() {
            self.steps.extend((episode.total_reward as f32).to_le_bytes());
            self.steps.extend(episode.tallies.iter().map(|layer| layer[0].last.count_ones() as u8));
        }
        let Some(succeeded) = step.succeeded else { return };
        self.widths = step.layers.iter().map(|outputs| outputs.len()).collect();
        let Episode { steps, total_reward, tallies } = std::mem::take(episode);
        let head = [step.episode as u64, step.test.is_some().into(), succeeded.into(), steps];
        let tallies = tallies[..step.layers.len()].iter().flatten();
        let words = tallies.flat_map(|tally| [tally.ever, tally.last, tally.active, tally.so_far]);
        self.episodes.extend(total_reward.to_le_bytes());
        self.episodes.extend(head.into_iter().chain(words).flat_map(u64::to_le_bytes));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [env, model, seed, training, folder] = &arguments[..] else {
        return Err("give ENV MODEL SEED TRAINING FOLDER".into());
    };
    let (environment, actions) = discrete_environment(env)?;
    let task = Task { environment, actions, episodes: EPISODES, thresholds: Default::default() };
    let model: Model = serde_json::from_value(model.as_str().into())?;
    let training: Training = serde_json::from_str(training)?;
    let mut record = Record::default();
    let mut witness = |step: Step| record.add(step);
    let stage =
        Stage::play_as(&task, model, training, seed.parse()?, || Ok(()), Some(&mut witness))?;

    // The study's own NC of each training episode, against which the record is checked.
    let nc: Vec<f32> = stage.training.iter().map(|row| row.own[0]).collect();
    let about = json!({"widths": record.widths, "meanings": MEANINGS.map(|one| one.0), "nc": nc});
    let folder = Path::new(folder);
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join("episodes"), record.episodes)?;
    std::fs::write(folder.join("steps"), record.steps)?;
    Ok(std::fs::write(folder.join("about.json"), about.to_string())?)
}
