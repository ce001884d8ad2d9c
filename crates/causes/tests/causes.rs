//! A cause's JSON, its words, and drawing inside it.

use falter_causes::{Attribution, Cause};
use falter_core::space::{Distribution, Domain, Range};
use falter_core::{Rng, Space, Stream};
use serde_json::{Value, json};

fn space() -> Space {
    let bell = Distribution::Normal { mean: 0.0, sd: 1.0 };
    let options = vec![json!("dry"), json!("wet"), json!("ice")];
    let mut space = Space::new([
        ("friction", Domain::Number(Range::real(0.05, 1.5, 1.0))),
        ("delay", Domain::Number(Range::integer(0.0, 8.0, 0.0))),
        ("heading", Domain::Number(Range::angle(0.0, 360.0, 0.0))),
        ("wind", Domain::Vector(vec![Range { distribution: bell, ..Range::real(-9., 9., 0.) }; 2])),
        ("ground", Domain::Choice { options, weights: vec![6.0, 3.0, 1.0], nominal: 0 }),
        ("broken", Domain::subset_of_indices(5, 3)),
    ]);
    space.constrain_by_formula("delay < 8").unwrap();
    space
}

fn cause(conditions: Value) -> Cause {
    let cause = json!({"id": 1, "text": "", "conditions": conditions, "checked": false,
                       "rate": null, "failures": 0, "example": null});
    serde_json::from_value(cause).unwrap()
}

#[test]
fn each_type_of_condition_is_worded_drawn_and_read_back() {
    let space = space();
    let cases = [
        (json!({"friction": {"low": 0.05, "high": 0.21}}), "friction is under 0.21"),
        (json!({"delay": {"low": 6.0, "high": 8.0}}), "delay is 6 or more"),
        (json!({"heading": {"low": 350.0, "high": 5.0}}), "heading is over 350 or under 5"),
        (json!({"wind[1]": {"low": 7.0, "high": 8.0}}), "wind[1] is between 7 and 8"),
        (json!({"ground": {"in": ["wet", "ice"]}}), "ground is wet or ice"),
        (
            json!({"broken": {"has": [4], "lacks": [0]}, "len(broken)": {"low": 3.0, "high": 3.0}}),
            "broken has 4, broken lacks 0 and len(broken) is 3",
        ),
    ];
    let mut rng = Rng::new(0, Stream::Search, 0);
    for (conditions, text) in cases {
        let region = cause(conditions.clone()).region(&space).unwrap();
        let written = json!(Cause::new(1, &region, &space));
        assert_eq!((&written["conditions"], &written["text"]), (&conditions, &json!(text)));
        assert!(!region.holds(&space, &space.nominal(), &[]) || text.starts_with("heading"));
        for _ in 0..50 {
            let scenario = region.draw(&space, &mut rng).unwrap().unwrap();
            assert!(region.holds(&space, &scenario, &[]), "{text}");
            space.parse(&space.to_json(&scenario)).unwrap();
        }
    }
}

#[test]
fn draws_follow_the_distribution_inside_the_conditions() {
    let space = space();
    let conditions = json!({"wind[0]": {"low": 0, "high": 9}, "ground": {"in": ["wet", "ice"]}});
    let region = cause(conditions).region(&space).unwrap();
    let mut rng = Rng::new(1, Stream::Search, 0);
    let draws: Vec<_> =
        (0..4000).map(|_| region.draw(&space, &mut rng).unwrap().unwrap()).collect();
    let mean = |slot: usize| draws.iter().map(|draw| draw.0[slot]).sum::<f64>() / 4000.0;
    // A half-normal's mean is √(2/π), and ice has a quarter of the two options' weight.
    assert!((mean(3) - 0.798).abs() < 0.03, "{}", mean(3));
    assert!((mean(5) - 1.25).abs() < 0.03, "{}", mean(5));
}

#[test]
fn conditions_that_do_not_fit_the_space_are_refused_or_empty() {
    let space = space();
    for (conditions, message) in [
        (json!({"fiction": {"low": 0, "high": 1}}), "friction"),
        (json!({"ground": {"in": ["mud"]}}), "`ground` has no \"mud\""),
        (json!({"delay": {"in": [1]}}), "another type"),
        (json!({"delay": {"low": 3, "high": 1}}), "above its high end"),
    ] {
        let error = cause(conditions).region(&space).unwrap_err().to_string();
        assert!(error.starts_with("cause 1: ") && error.contains(message), "{error}");
    }
    for (name, low, high) in [("delay", 8, 8), ("friction", 2, 3)] {
        let region = cause(json!({name: {"low": low, "high": high}})).region(&space).unwrap();
        assert_eq!(region.draw(&space, &mut Rng::new(0, Stream::Search, 0)).unwrap(), None);
    }
}

#[test]
fn a_failure_counts_for_one_cause_and_the_example_meets_no_other() {
    let space = space();
    let slippery = cause(json!({"friction": {"low": 0.05, "high": 0.9}}));
    let late = Cause { id: 2, ..cause(json!({"delay": {"low": 1, "high": 8}})) };
    let mut attribution = Attribution::new(&[slippery, late], &space).unwrap();
    let mut add = |index, friction, delay| {
        let mut scenario = space.nominal();
        scenario.0[..2].copy_from_slice(&[friction, delay]);
        attribution.add_failure(index, &scenario, &[])
    };
    let ids = [add(0, 0.9, 1.0), add(1, 0.1, 0.0), add(2, 1.0, 5.0), add(3, 1.0, 0.0)];
    assert_eq!(ids, [Some(1), Some(1), Some(2), None]);
    let (causes, unexplained) = attribution.finish();
    assert_eq!((causes[0].failures, causes[0].example, unexplained), (2, Some(1), 1));
}
