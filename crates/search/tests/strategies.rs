//! Search quality on made-up tasks whose failures are known.

use falter_core::{
    Episode, Request, Result, Rng, Rollout, Runner, Space, Strategy, Stream, Trial, Verdict,
};
use falter_search::{Guided, GuidedSettings, Random};
use serde_json::json;
use std::collections::HashSet;
use std::sync::Arc;

/// Fails where `x` is within `reach` of a corner. The kind is the choice with a band of `free`.
struct Corner {
    reach: f64,
}

impl Corner {
    /// A seed stands for a random point.
    fn point(trial: &Trial) -> Vec<f64> {
        let mut rng = Rng::new(trial.seed, Stream::Checks, 0);
        if trial.scenario.0.len() == 1 {
            vec![rng.unit(), rng.unit(), rng.unit(), rng.unit(), 0.0]
        } else {
            trial.scenario.0.clone()
        }
    }
}

impl Runner for Corner {
    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        let play = |trial: &Trial| {
            let point = Self::point(trial);
            let margin =
                point[..3].iter().map(|x| (x - 0.8).powi(2)).sum::<f64>().sqrt() - self.reach;
            Rollout {
                verdict: if margin < 0.0 { Verdict::Fail } else { Verdict::Pass },
                kind: (margin < 0.0).then(|| format!("{} {}", point[4], (point[3] * 7.99) as u8)),
                margin: Some(margin),
                start: point.iter().map(|&x| x as f32).collect(),
                ..Rollout::default()
            }
        };
        Ok(trials.iter().map(play).collect())
    }

    fn width(&self) -> usize {
        8
    }

    fn screen(&mut self, trials: &[Trial]) -> Result<Vec<Option<Vec<f32>>>> {
        Ok(self.run(trials)?.into_iter().map(|rollout| Some(rollout.start)).collect())
    }
}

fn declared(table: serde_json::Value) -> Space {
    Space::declared(table.as_object().unwrap()).unwrap()
}

fn fields() -> Space {
    declared(
        json!({"x": {"low": [0, 0, 0], "high": 1}, "free": {"low": 0, "high": 1}, "mode": {"choices": ["a", "b", "c", "d"]}}),
    )
}

fn pool() -> Arc<rayon::ThreadPool> {
    Arc::new(rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap())
}

fn guided(space: &Space) -> Guided {
    Guided::new(space.clone(), &[], GuidedSettings::default(), pool())
}

/// The batches from episode `first` up to `budget`.
fn hunt(
    strategy: &mut dyn Strategy,
    runner: &mut Corner,
    first: u64,
    budget: u64,
) -> Vec<(Vec<Episode>, serde_json::Value)> {
    let (mut batches, mut next) = (Vec::new(), first);
    while next < budget {
        let request = Request {
            first_index: next,
            limit: (budget - next) as usize,
            time_left: None,
            trial_cost: None,
        };
        let trials = strategy.ask(&request, runner).unwrap();
        let rollouts = runner.run(&trials).unwrap();
        let episodes: Vec<_> = trials
            .into_iter()
            .zip(rollouts)
            .zip(next..)
            .map(|((trial, rollout), index)| Episode { index, trial, rollout })
            .collect();
        next += episodes.len() as u64;
        strategy.tell(&episodes).unwrap();
        batches.push((episodes, strategy.checkpoint()));
    }
    assert_eq!(next, budget);
    batches
}

fn failures_and_kinds(strategy: &mut dyn Strategy, reach: f64, budget: u64) -> (usize, usize) {
    let episodes = hunt(strategy, &mut Corner { reach }, 0, budget)
        .into_iter()
        .flat_map(|(episodes, _)| episodes);
    let kinds: Vec<String> = episodes.filter_map(|episode| episode.rollout.kind).collect();
    (kinds.len(), kinds.iter().collect::<HashSet<_>>().len())
}

#[test]
fn the_margin_leads_to_failures_that_random_search_never_sees() {
    // One random scenario in 4,000 fails.
    let random =
        failures_and_kinds(&mut Random { space: fields(), seed: 0, pool: pool() }, 0.04, 600);
    let found = failures_and_kinds(&mut guided(&fields()), 0.04, 600);
    assert!(random.0 <= 2 && found.0 >= 100 && found.1 >= 28, "{random:?} {found:?}");
}

#[test]
fn seeds_are_screened_by_their_first_observation() {
    // One seed in 70 fails.
    let mut strategy = guided(&Space::of_seeds());
    let (failures, _) = failures_and_kinds(&mut strategy, 0.15, 400);
    assert!(failures > 60 && strategy.screened() > 400, "{failures}");
}

#[test]
fn a_restored_strategy_goes_on_as_it_would_have() {
    for space in [fields(), Space::of_seeds()] {
        let runner = &mut Corner { reach: 0.2 };
        let (whole, mut restored) = (hunt(&mut guided(&space), runner, 0, 120), guided(&space));
        whole[..12].iter().for_each(|(episodes, _)| restored.tell(episodes).unwrap());
        restored.restore(&whole[11].1).unwrap();
        assert_eq!(hunt(&mut restored, runner, whole[12].0[0].index, 120), whole[12..]);
    }
}

#[test]
fn a_space_smaller_than_the_budget_is_covered() {
    let space = declared(json!({"x": {"type": "integer", "low": [0, 0, 0, 0, 0], "high": 1}}));
    let batches = hunt(&mut guided(&space), &mut Corner { reach: 0.4 }, 0, 60);
    let tried: HashSet<_> = batches
        .iter()
        .flat_map(|(episodes, _)| episodes)
        .map(|episode| episode.trial.scenario.fingerprint())
        .collect();
    assert_eq!(tried.len(), 32);
}
