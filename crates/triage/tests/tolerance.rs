//! The search for tolerances, on made-up tasks whose limits are known.

use falter_core::space::{Field, Role};
use falter_core::{
    Episode, Request, Result, Rng, Rollout, Runner, Space, Strategy, Stream, Trial, Verdict,
};
use falter_triage::tolerance::{
    Depth, Requirements, ToleranceSearch, ToleranceSettings, Tolerances,
};
use serde_json::{Value, json};

/// Fails where its function says so. With `shows_seed`, each seed leaves another trace.
struct Task<'a> {
    space: Space,
    fails: &'a dyn Fn(&Value, u64) -> bool,
    shows_seed: bool,
}

impl Runner for Task<'_> {
    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        let play = |trial: &Trial| {
            // Reading it back checks each field's range, and the constraints.
            let scenario = self.space.to_json(&trial.scenario);
            self.space.parse(&scenario)?;
            let failed = (self.fails)(&scenario, trial.seed);
            Ok(Rollout {
                verdict: if failed { Verdict::Fail } else { Verdict::Pass },
                total_reward: if self.shows_seed { trial.seed as f64 } else { 0.0 },
                ..Rollout::default()
            })
        };
        trials.iter().map(play).collect()
    }

    fn width(&self) -> usize {
        1
    }
}

fn space(table: Value) -> Space {
    Space::declared(table.as_object().unwrap()).unwrap()
}

fn unit_space(nominal: f64) -> Space {
    space(json!({"x": {"low": 0, "high": 1, "nominal": nominal}}))
}

/// The tolerances, and the episodes that they took.
fn measure(mut task: Task, settings: &ToleranceSettings) -> (Tolerances, u64) {
    let mut search = ToleranceSearch::new(&task.space, 1, settings).unwrap();
    let request = Request { first_index: 0, limit: usize::MAX, time_left: None, trial_cost: None };
    let mut played = 0;
    loop {
        let trials = search.ask(&request, &mut task).unwrap();
        if trials.is_empty() {
            return (search.tolerances(0), played);
        }
        let rollouts = task.run(&trials).unwrap();
        let episodes: Vec<Episode> = (trials.into_iter().zip(rollouts).zip(played..))
            .map(|((trial, rollout), index)| Episode { index, trial, rollout })
            .collect();
        played += episodes.len() as u64;
        search.tell(&episodes).unwrap();
    }
}

fn by_name(found: &Tolerances) -> Value {
    found.fields.iter().map(|field| (field.name.clone(), json!(field.tolerance))).collect()
}

fn tolerances(space: Space, fails: &dyn Fn(&Value) -> bool) -> Value {
    let task = Task { space, fails: &|scenario, _| fails(scenario), shows_seed: false };
    by_name(&measure(task, &ToleranceSettings::default()).0)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn sharp_limits_are_found_to_a_fiftieth_in_a_fifth_of_a_sweep() {
    let mut rng = Rng::new(0, Stream::Search, 0);
    let mut episodes = 0;
    for _ in 0..100 {
        let (low, high) = (rng.between(0.0, 0.5), rng.between(0.5, 1.0));
        let fails = |scenario: &Value, _| !(low..=high).contains(&number(&scenario["x"]));
        let task = Task { space: unit_space(0.5), fails: &fails, shows_seed: false };
        let (found, played) = measure(task, &ToleranceSettings::default());
        let x = &by_name(&found)["x"];
        assert!((0.0..0.02).contains(&(number(&x["low"]) - low)), "{low}: {x}");
        assert!((0.0..0.02).contains(&(high - number(&x["high"]))), "{high}: {x}");
        assert!(number(&x["fails_below"]) < low && number(&x["fails_above"]) > high, "{x}");
        assert_eq!(found.fields[0].repeats, 1);
        episodes += played;
    }
    assert!(episodes <= 100 * 20, "{episodes}");
}

#[test]
fn the_weakest_seed_sets_the_limit_even_if_only_the_verdict_shows_the_seed() {
    let limit_of = |seed: u64| Rng::new(seed, Stream::Checks, 0).between(0.2, 0.9);
    let fails = |scenario: &Value, seed| number(&scenario["x"]) > limit_of(seed);
    for seed in 0..40 {
        let limits = (0..5).map(|repeat| limit_of(falter_core::episode_seed(seed, repeat)));
        let weakest = limits.fold(1.0, f64::min);
        let task = Task { space: unit_space(0.0), fails: &fails, shows_seed: seed % 2 == 0 };
        let (found, played) = measure(task, &ToleranceSettings { seed, ..Default::default() });
        let high = number(&by_name(&found)["x"]["high"]);
        assert!((0.0..0.01).contains(&(weakest - high)), "seed {seed}: {high} for {weakest}");
        assert!(played <= 100, "{played}");
    }
}

#[test]
fn a_tolerance_ends_at_the_nearest_failure_though_values_beyond_it_hold() {
    let band = |from: f64, width: f64| {
        move |scenario: &Value, _| {
            let x = number(&scenario["x"]);
            (from..from + width).contains(&x) || x > 0.9
        }
    };
    let cases =
        [(0.08, false, Depth::Normal), (0.03, true, Depth::Normal), (0.01, false, Depth::Sweep)];
    for step in 0..70 {
        let from = 0.055 + 0.01 * f64::from(step);
        for (width, shows_seed, depth) in cases {
            let task = Task { space: unit_space(0.0), fails: &band(from, width), shows_seed };
            let found = measure(task, &ToleranceSettings { depth, ..Default::default() }).0;
            let high = number(&by_name(&found)["x"]["high"]);
            assert!((0.0..0.02).contains(&(from - high)), "{high} for {width} from {from}");
        }
    }
}

#[test]
fn every_type_of_field_has_a_tolerance() {
    let fields = space(json!({
        "delay": {"type": "integer", "low": 0, "high": 6, "nominal": 0},
        "floor": {"choices": ["wood", "ice", "sand"]},
        "wind": {"low": [-1, 0], "high": [1, 10], "nominal": [0, 0]},
        "heading": {"type": "angle", "low": 0, "high": 360, "nominal": 0},
        "gust": {"low": 0, "high": 1, "nominal": 0, "curve": 3},
        "broken": {"subset_of": ["left", "right"]},
        "held": {"low": 2, "high": 2},
        "seed": {"type": "seed"},
    }));
    let found = tolerances(fields, &|scenario| {
        let gust = |point: usize| number(&scenario["gust"][point]);
        scenario["delay"] == 3
            || scenario["floor"] == "ice"
            || number(&scenario["wind"][0]) < -0.5
            || (90.5..324.5).contains(&number(&scenario["heading"]))
            || gust(1) - gust(0) > 0.4
            || scenario["broken"] == json!(["right"])
    });
    let interval = |nominal: f64, low: f64, high: f64, below: Option<f64>, above: Option<f64>| {
        json!({
            "nominal": nominal, "low": low, "high": high,
            "fails_below": below, "fails_above": above,
        })
    };
    let expected = json!({
        "delay": {"nominal": 0, "low": 0, "high": 2, "fails_below": null, "fails_above": 3},
        "floor": {"nominal": "wood", "holds": ["sand"], "fails": ["ice"], "untried": []},
        "wind[0]": interval(0.0, -0.5, 1.0, Some(-0.52), None),
        "wind[1]": interval(0.0, 0.0, 10.0, None, None),
        "heading": interval(0.0, -32.0, 90.0, Some(-36.0), Some(94.0)),
        "gust": interval(0.0, 0.0, 0.4, None, Some(0.41)),
        "broken": {"nominal": [], "holds": ["left"], "fails": ["right"], "untried": []},
    });
    assert_eq!(found, expected);
}

#[test]
fn a_push_is_tried_over_its_directions_and_times_unless_they_are_fixed() {
    let with_direction = |direction: Value| {
        let declared =
            |name, entry: Value, role| Field { role, ..Field::declared(name, &entry).unwrap() };
        let detail = Role::Detail { of: "push".into(), shortest: None };
        let push = json!({"low": 0, "high": 2, "nominal": 0});
        let fields = Space::of_seeds().with_disturbances(vec![
            declared("push", push, Role::Disturbance { off: vec![0.0] }),
            declared("time", json!({"low": 1, "high": 6, "nominal": 3}), detail.clone()),
            declared("direction", direction, detail),
        ]);
        tolerances(fields, &|scenario| {
            let is_late = number(&scenario["time"]) > 5.0;
            let weakness = 1.0 + f64::from(is_late) * -libm::sin(number(&scenario["direction"]));
            number(&scenario["push"]) * weakness > 1.01
        })
    };
    let any = with_direction(json!({"type": "angle"}));
    assert_eq!((any.as_object().unwrap().len(), &any["push"]["high"]), (1, &json!(0.5)));
    assert_eq!(with_direction(json!({"low": 0, "high": 0}))["push"]["high"], 1.0);
}

#[test]
fn values_that_a_constraint_forbids_are_not_tried() {
    let mut fields = unit_space(0.0);
    fields.constrain_by_formula("x < 0.3 or x > 0.6 and x <= 0.8").unwrap();
    let found = tolerances(fields, &|scenario| (0.3..0.6).contains(&number(&scenario["x"])));
    assert_eq!((&found["x"]["high"], &found["x"]["fails_above"]), (&json!(0.8), &Value::Null));
}

#[test]
fn a_required_value_is_tried_itself() {
    let table = json!({"x": 0.4567});
    let requirements = Requirements::new(table.as_object().unwrap(), &unit_space(0.0)).unwrap();
    let settings = ToleranceSettings { requirements, ..Default::default() };
    let shortfalls = |fails: &dyn Fn(f64) -> bool| {
        let fails = |scenario: &Value, _| fails(number(&scenario["x"]));
        let task = Task { space: unit_space(0.0), fails: &fails, shows_seed: true };
        settings.requirements.shortfalls(&measure(task, &settings).0.fields)
    };
    assert_eq!(shortfalls(&|x| x > 0.457), [""; 0]);
    assert_eq!(shortfalls(&|x| x == 0.4567), ["`x` holds up to 0.45, and must reach 0.4567"]);
    assert_eq!(shortfalls(&|_| true), ["`x` has no tolerance"]);
}
