//! How well the search finds causes, on seeded tasks whose causes are known.

mod planted;

use falter_causes::{Condition, Settings};
use falter_core::space::{Domain, Range};
use falter_core::{Result, Rng, Rollout, Runner, Space, Strategy, Stream, Trial, Verdict};
use planted::{FAMILIES, Task, hunt, search, step};
use serde_json::json;

/// A task that is a function of the trial.
struct Played<F>(F);

impl<F: Fn(&Trial) -> Rollout> Runner for Played<F> {
    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        Ok(trials.iter().map(&self.0).collect())
    }

    fn width(&self) -> usize {
        1
    }

    fn screen(&mut self, trials: &[Trial]) -> Result<Vec<Option<Vec<f32>>>> {
        Ok(trials.iter().map(|trial| Some(self.0(trial).start)).collect())
    }
}

fn judged(margin: f64) -> Rollout {
    let verdict = if margin < 0.0 { Verdict::Fail } else { Verdict::Pass };
    let kind = (margin < 0.0).then(|| "failure".into());
    Rollout { verdict, margin: Some(margin), kind, ..Rollout::default() }
}

fn reals(count: usize) -> Vec<(String, Domain)> {
    (0..count)
        .map(|place| (format!("x{place}"), Domain::Number(Range::real(0.0, 1.0, 0.5))))
        .collect()
}

#[test]
fn most_planted_causes_are_found_and_named_once() {
    let [mut planted, mut found, mut named, mut reported] = [0; 4];
    for (family, layout) in FAMILIES.iter().flat_map(|family| [(family, 500), (family, 503)]) {
        let mut task = Task::new(family, layout);
        let (episodes, causes) = hunt(&task.space.clone(), &mut task, 800, layout);
        assert_eq!(episodes.len(), 800);
        assert!(causes.is_empty() || !task.causes.is_empty(), "{causes:?}");
        planted += task.causes.len();
        found += task.found(&episodes);
        named += task.named(&causes);
        reported += causes.len();
    }
    let counts = format!("{planted} planted, {found} found, {named} named, {reported} reported");
    assert!(100 * found >= 88 * planted, "{counts}");
    assert!(100 * named >= 82 * planted, "{counts}");
    assert!(100 * named >= 88 * reported, "{counts}");
}

#[test]
fn a_checked_rate_holds_on_further_draws_and_the_ranges_hold_most_failures() {
    let space = Space::new(reals(6));
    let margin = |x: &[f64]| (x[1] - 0.3).hypot(x[4] - 0.7) - 0.1;
    let mut rng = Rng::new(0, Stream::Tasks, 0);
    let mut honest = 0;
    for seed in 0..10 {
        let mut task = Played(|own: &Trial| judged(margin(&own.scenario.0)));
        let (_, causes) = hunt(&space, &mut task, 400, seed);
        let [cause] = &causes[..] else { panic!("{causes:?}") };
        let region = cause.region(&space).unwrap();
        let inside = (0..1000).map(|_| region.draw(&space, &mut rng).unwrap().unwrap());
        let truth = inside.filter(|scenario| margin(&scenario.0) < 0.0).count() as f64 / 1000.0;
        let rate = cause.rate.unwrap();
        honest += usize::from((rate.low..=rate.high).contains(&truth));
        let draws = std::iter::repeat_with(|| space.sample(&mut rng).unwrap());
        let failures = draws.filter(|scenario| margin(&scenario.0) < 0.0).take(200);
        let held = failures.filter(|scenario| region.holds(&space, scenario, &[])).count();
        assert!(held > 150, "{held} of 200 in {cause:?}");
    }
    assert!(honest >= 8, "{honest} of 10 intervals hold the truth");
}

#[test]
fn angles_members_and_logarithms_get_their_ranges_under_a_constraint() {
    let scale = falter_core::space::Distribution::LogUniform;
    let mut space = Space::new([
        ("heading", Domain::Number(Range::angle(0.0, 360.0, 180.0))),
        ("gain", Domain::Number(Range { distribution: scale, ..Range::real(1e-3, 10.0, 1.0) })),
        ("fixed", Domain::Number(Range::real(2.0, 2.0, 2.0))),
        ("wind", Domain::Vector(vec![Range::real(-9.0, 9.0, 0.0); 2])),
        ("broken", Domain::subset_of_indices(4, 2)),
        ("terrain", Domain::Seed),
    ]);
    space.constrain_by_formula("wind[0] + wind[1] < 12").unwrap();
    let play = |trial: &Trial| {
        let x = &trial.scenario.0;
        space.parse(&space.to_json(&trial.scenario)).unwrap();
        let north = (x[0].min(360.0 - x[0]) / 180.0 - 0.1).max((x[1].log10() + 2.0) / 4.0);
        judged(north.min(((x[4] + 6.0) / 18.0).max(0.5 - x[7])))
    };
    let (_, causes) = hunt(&space, &mut Played(play), 700, 1);
    let with = |name: &str| causes.iter().find_map(|cause| cause.conditions.get(name).cloned());
    let range = |name: &str| match with(name) {
        Some(Condition::Range { low, high, .. }) => (low, high),
        _ => panic!("no range of {name} in {causes:?}"),
    };
    assert_eq!(causes.iter().map(|cause| cause.conditions.len()).collect::<Vec<_>>(), [2, 2]);
    assert!((range("heading").0 - 342.0).abs() < 6.0 && (range("heading").1 - 18.0).abs() < 6.0);
    assert!(range("gain").0 == 1e-3 && (0.006..0.016).contains(&range("gain").1));
    assert!(range("wind[1]").0 == -9.0 && (range("wind[1]").1 + 6.0).abs() < 0.8);
    assert_eq!(with("broken"), Some(Condition::Members { has: vec![json!(2)], lacks: vec![] }));
}

#[test]
fn where_a_scenario_is_a_seed_the_conditions_read_the_first_observation() {
    let play = |trial: &Trial| {
        let mut rng = Rng::new(trial.seed, Stream::Tasks, 0);
        let start: Vec<f32> = (0..5).map(|_| rng.normal() as f32).collect();
        Rollout { start: start.clone(), ..judged(1.8 - f64::from(start[3])) }
    };
    let (_, causes) = hunt(&Space::of_seeds(), &mut Played(play), 400, 0);
    let [cause] = &causes[..] else { panic!("{causes:?}") };
    assert!(
        cause.checked && cause.text.starts_with("first observation[3] is over 1."),
        "{cause:?}"
    );
    assert_eq!(cause.conditions.len(), 1);
}

#[test]
fn a_restored_search_asks_for_the_same_episodes() {
    for family in ["slanted", "robot", "noise"] {
        let mut task = Task::new(family, 1);
        let space = task.space.clone();
        let mut first = search(&space, Settings::default());
        let mut episodes = Vec::new();
        let mut ends = vec![0];
        while episodes.len() < 150 {
            step(&mut first, &mut task, &mut episodes, 300);
            ends.push(episodes.len());
        }
        let mut second = search(&space, Settings::default());
        ends.windows(2).for_each(|batch| second.tell(&episodes[batch[0]..batch[1]]).unwrap());
        second.restore(&serde_json::from_str(&first.checkpoint().to_string()).unwrap()).unwrap();
        let mut resumed = episodes.clone();
        for (search, episodes) in [(&mut first, &mut episodes), (&mut second, &mut resumed)] {
            while episodes.len() < 300 {
                step(search, &mut task, episodes, 300);
            }
        }
        assert!(episodes == resumed && first.causes() == second.causes(), "{family}");
    }
}

#[test]
fn errors_flat_margins_and_constant_verdicts_give_no_cause() {
    let plays: [fn(&Trial) -> Rollout; 5] = [
        |_| judged(1.0),
        |_| judged(-1.0),
        |_| Rollout { margin: None, ..judged(1.0) },
        |trial| judged(if Rng::new(trial.seed, Stream::Tasks, 0).chance(0.4) { -1.0 } else { 1.0 }),
        |trial| {
            if trial.scenario.0[0] > 0.3 {
                Rollout::broken("no")
            } else {
                judged(trial.scenario.0[1] + 0.1)
            }
        },
    ];
    for (number, play) in plays.into_iter().enumerate() {
        for (fields, budget) in [(1, 1), (2, 20), (7, 400)] {
            let (episodes, causes) = hunt(&Space::new(reals(fields)), &mut Played(play), budget, 0);
            assert_eq!((episodes.len(), causes), (budget, vec![]), "task {number}");
        }
    }
}

#[test]
fn with_no_failure_rule_it_seeks_the_lowest_return() {
    let depth = |trial: &Trial| trial.scenario.0.iter().map(|x| (x - 0.3).powi(2)).sum::<f64>();
    let play = |trial: &Trial| Rollout { margin: Some(depth(trial)), ..Rollout::default() };
    let (episodes, causes) = hunt(&Space::new(reals(6)), &mut Played(play), 200, 0);
    // A random scenario comes this near once in 200,000 draws.
    assert!(causes.is_empty() && episodes.iter().any(|episode| depth(&episode.trial) < 0.01));
}
