//! One stage: a new model is trained, and is tested after each episode that reaches the goal.

use super::Training;
use super::dqn::{Dqn, Model, Transition};
use falter_core::{Result, Rng, Stream};
use falter_coverage::{Meter, Plan, Thresholds, Tracker};
use falter_nn::{Matrix, Tape};
use falter_sim::{Environment, Lane};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const TESTS: usize = 20;
/// ε falls by the first after each episode, down to the second.
const EXPLORATION: (f64, f64) = (0.05, 0.01);

#[derive(Serialize, Deserialize)]
pub struct Row {
    /// The training episode that it is, or that it follows.
    pub episode: usize,
    pub total_reward: f32,
    pub succeeded: bool,
    /// NC, CNC, each NLC and each CNLC, over this episode alone.
    pub own: Vec<f32>,
    /// CNC and each CNLC, over the stage so far.
    pub so_far: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct Stage {
    pub training: Vec<Row>,
    pub testing: Vec<Row>,
}

pub struct Task {
    pub environment: &'static Environment,
    pub actions: usize,
    pub episodes: usize,
    pub thresholds: Thresholds,
}

/// One step of a stage, for whoever measures it in other ways than the study does.
pub struct Step<'a> {
    /// The training episode that it is in, or that its test episode follows.
    pub episode: usize,
    /// Its test episode's number among those that are played side by side. `None` in training.
    pub test: Option<usize>,
    /// Each counted layer's outputs.
    pub layers: &'a [&'a [f32]],
    pub reward: f64,
    /// On an episode's last step, whether it has reached the goal.
    pub succeeded: Option<bool>,
}

struct Learner<'a> {
    task: &'a Task,
    training: Training,
    witness: Option<&'a mut dyn FnMut(Step)>,
    model: Model,
    dqn: Dqn,
    plan: Arc<Plan>,
    rng: Rng,
}

/// An episode in progress, with the states that the model sees.
struct Drive {
    number: usize,
    lane: Lane,
    seen: Vec<f32>,
    total_reward: f64,
}

impl Drive {
    fn look(&mut self, observed: &mut [f64]) {
        self.lane.simulation.observe(observed);
        self.seen.drain(..observed.len());
        self.seen.extend(observed.iter().map(|&value| value as f32));
    }

    fn has_succeeded(&self) -> bool {
        !self.lane.simulation.ending(0.0).failed
    }
}

impl Stage {
    /// `poll` is called after each episode, and may stop it.
    pub fn play(
        task: &Task,
        model: Model,
        seed: u64,
        poll: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        Self::play_as(task, model, Training::default(), seed, poll, None)
    }

    /// The same, with other choices in training. A `witness` is shown every step.
    pub fn play_as<'a>(
        task: &'a Task,
        model: Model,
        training: Training,
        seed: u64,
        mut poll: impl FnMut() -> Result<()>,
        witness: Option<&'a mut dyn FnMut(Step)>,
    ) -> Result<Self> {
        let mut rng = Rng::new(seed, Stream::Trainings, model as u64);
        let observed =
            (task.environment.interface)().observation.iter().map(|entry| entry.size).sum();
        let dqn = Dqn::new(model, observed, task.actions, &training, &mut rng);
        let widths: Vec<_> =
            model.counted().iter().map(|&layer| dqn.network.layers[layer].outputs()).collect();
        let plan = Arc::new(Plan::new(&widths, task.thresholds.clone(), &[])?);
        let (mut trained, mut tested) = (Tracker::new(&plan), Tracker::new(&plan));
        let mut learner = Learner { task, training, witness, model, dqn, plan, rng };
        let (mut training, mut testing) = (Vec::<Row>::new(), Vec::new());
        for episode in 0..task.episodes {
            poll()?;
            let exploration = (1.0 - EXPLORATION.0 * episode as f64).max(EXPLORATION.1);
            training.extend(learner.play(episode, 1, Some(exploration), &mut trained));
            learner.dqn.copy_to_target();
            if training[episode].succeeded {
                testing.extend(learner.play(episode, TESTS, None, &mut tested));
            }
        }
        Ok(Self { training, testing })
    }
}

impl Learner<'_> {
    /// Plays episodes side by side. It learns from them where it explores.
    fn play(
        &mut self,
        episode: usize,
        count: usize,
        exploration: Option<f64>,
        stage: &mut Tracker,
    ) -> Vec<Row> {
        let Self { task, training, witness, model, dqn, plan, rng } = self;
        let (mut meter, mut tape, mut input) =
            (Meter::new(plan.clone()), Tape::default(), Matrix::default());
        let inputs = dqn.network.layers[0].inputs();
        let (mut observed, mut rows) = (vec![0.0; inputs / model.states()], Vec::new());
        let begin = |number| {
            let lane = Lane::new(task.environment, &task.environment.usual_scenario(rng));
            let mut drive = Drive { number, lane, seen: vec![0.0; inputs], total_reward: 0.0 };
            (0..model.states()).for_each(|_| drive.look(&mut observed));
            (drive, meter.begin())
        };
        let (mut drives, mut trails): (Vec<_>, Vec<_>) = (0..count).map(begin).unzip();
        while !drives.is_empty() {
            input.reshape(drives.len(), inputs);
            drives
                .iter()
                .enumerate()
                .for_each(|(row, drive)| input.row_mut(row).copy_from_slice(&drive.seen));
            dqn.network.forward(&input, &mut tape);
            let layers: Vec<_> =
                model.counted().iter().map(|&layer| &tape.outputs()[layer]).collect();
            meter.observe(&layers, &mut trails, |_| 0);
            for row in (0..drives.len()).rev() {
                let (drive, values) = (&mut drives[row], layers[layers.len() - 1].row(row));
                let action = match exploration {
                    Some(chance) if rng.chance(chance) => rng.below(task.actions),
                    _ => (0..task.actions)
                        .max_by(|&a, &b| values[a].total_cmp(&values[b]))
                        .unwrap_or(0),
                };
                let usual = drive.lane.step(&[action as f32]);
                let reward = if drive.lane.terminated && drive.has_succeeded() {
                    training.goal_reward
                } else {
                    usual
                };
                drive.total_reward += reward;
                drive.look(&mut observed);
                if let Some(witness) = witness {
                    witness(Step {
                        episode,
                        test: exploration.is_none().then_some(drive.number),
                        layers: &layers.iter().map(|layer| layer.row(row)).collect::<Vec<_>>(),
                        reward,
                        succeeded: drive.lane.is_over().then(|| drive.has_succeeded()),
                    });
                }
                if exploration.is_some() {
                    let has_ended = drive.lane.terminated
                        || training.ends_at_time_limit && drive.lane.is_over();
                    let after = (!has_ended).then(|| drive.seen.clone());
                    dqn.learn(
                        Transition {
                            before: input.row(row).to_vec(),
                            action,
                            reward: reward as f32,
                            after,
                        },
                        rng,
                    );
                }
                if drive.lane.is_over() {
                    let (drive, reading) =
                        (drives.swap_remove(row), meter.finish(trails.swap_remove(row), true));
                    stage.merge(&reading.tracker);
                    rows.push(Row {
                        episode,
                        total_reward: drive.total_reward as f32,
                        succeeded: drive.has_succeeded(),
                        own: reading.values[..2 + 2 * layers.len()].to_vec(),
                        so_far: stage
                            .cumulative(plan)
                            .into_iter()
                            .map(|share| share as f32)
                            .collect(),
                    });
                }
            }
        }
        rows
    }
}
