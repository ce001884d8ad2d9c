use falter_core::{Rng, Scenario, Space, Stream};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn declare(table: Value) -> falter_core::Result<Space> {
    Space::declared(table.as_object().unwrap())
}

fn every_type() -> Space {
    let mut space = declare(json!({
        "mass": {"low": 0.1, "high": 10, "distribution": "log-uniform", "nominal": 1},
        "count": {"type": "integer", "low": 0, "high": 5},
        "heading": {"type": "angle", "decimals": 2},
        "weather": {"choices": ["dry", "wet", 3, true], "weights": [5, 1, 1, 1]},
        "start": {"low": [-1, 0], "high": [1, 4], "sd": 0.5},
        "blocked": {"subset_of": 6, "low": 1, "high": 5},
        "seed": {"type": "seed"},
    }))
    .unwrap();
    space.constrain_by_formula("count not in blocked").unwrap();
    space
}

fn draws(field: Value) -> Vec<Scenario> {
    let (space, mut rng) =
        (declare(json!({"x": field})).unwrap(), Rng::new(1, Stream::Scenario, 0));
    (0..20_000).map(|_| space.sample(&mut rng).unwrap()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn made_scenarios_are_valid_and_survive_json(seed: u64, reach in 0.001..2.0) {
        let (space, mut rng) = (every_type(), Rng::new(seed, Stream::Scenario, 0));
        let (a, b) = (space.sample(&mut rng).unwrap(), space.sample(&mut rng).unwrap());
        let mutant = space.mutate(&a, reach, &mut rng).unwrap().unwrap();
        let child = space.cross(&a, &b, &mut rng).unwrap().unwrap();
        prop_assert_ne!(&mutant, &a);
        for scenario in [a, mutant, child, space.nominal()] {
            let text = serde_json::to_string(&space.show(&scenario)).unwrap();
            prop_assert_eq!(&space.parse(&serde_json::from_str(&text).unwrap()).unwrap(), &scenario);
            prop_assert_eq!(space.encode(&scenario).len(), space.code_weights().len());
        }
    }

    #[test]
    fn distance_is_a_metric(seed: u64) {
        let (space, mut rng) = (every_type(), Rng::new(seed, Stream::Scenario, 0));
        let [a, b, c] = [(); 3].map(|()| space.sample(&mut rng).unwrap());
        prop_assert_eq!(space.distance(&a, &a), 0.0);
        prop_assert_eq!(space.distance(&a, &b), space.distance(&b, &a));
        prop_assert!(space.distance(&a, &b) > 0.0 && space.distance(&a, &b) <= 1.0);
        prop_assert!(space.distance(&a, &c) <= space.distance(&a, &b) + space.distance(&b, &c) + 1e-12);
    }
}

#[test]
fn distributions_have_their_closed_form_means() {
    let cases = [
        (json!({"low": 2, "high": 4}), 3.0),
        (json!({"type": "integer", "low": 0, "high": 3}), 1.5),
        (json!({"low": 1, "high": 4, "distribution": "log-uniform"}), 3.0 / 4f64.ln()),
        (json!({"low": 0, "high": 3, "nominal": 0.6, "distribution": "triangular"}), 1.2),
        // Half a normal curve: σ·√(2/π).
        (json!({"low": 0, "high": 50, "mean": 0, "sd": 1}), (2.0 / std::f64::consts::PI).sqrt()),
        // Cut at one σ: (φ(0) − φ(1)) / (Φ(1) − ½) · σ.
        (json!({"low": 0, "high": 2, "mean": 0, "sd": 2}), 0.919_72),
        (json!({"choices": ["a", "b"], "weights": [1, 3]}), 0.75),
        // The first member's bit: a mean size of 2, over 4 members.
        (json!({"subset_of": 4, "low": 1, "high": 3}), 0.5),
    ];
    for (field, expected) in cases {
        let mean = draws(field.clone()).iter().map(|s| s.0[0]).sum::<f64>() / 20_000.0;
        assert!((mean - expected).abs() < 0.02, "{field}: {mean}");
    }
}

#[test]
fn angles_wrap() {
    let space = declare(json!({"x": {"type": "angle", "low": 0, "high": 360}})).unwrap();
    let apart = space.distance(&Scenario(vec![351.0]), &Scenario(vec![9.0]));
    assert!((apart - 0.1).abs() < 1e-12);
}

#[test]
fn bad_declarations_name_the_field_and_the_cause() {
    let cases = [
        (json!({"low": 2, "high": 1}), "above `high`"),
        (json!({"low": 0, "hihg": 1}), "did you mean `high`"),
        (json!({"low": 0}), "needs `low` and `high`"),
        (json!({"low": 0, "high": 1, "nominal": 4}), "outside 0 to 1"),
        (json!({"low": 0, "high": 1, "via": "constructer"}), "did you mean `constructor`"),
        (json!({"low": [0, 0], "high": [1, 1, 1]}), "`low` has 2 numbers"),
        (json!({"low": 0, "high": 1, "distribution": "log-uniform"}), "above 0"),
        (json!({"choices": []}), "empty"),
        (json!({"subset_of": 3, "high": 4}), "within 0 to 3"),
        (json!(3), "expected a table"),
    ];
    for (field, cause) in cases {
        let message = declare(json!({"wind": field})).err().unwrap().to_string();
        assert!(message.contains("`wind`") && message.contains(cause), "{message}");
    }
}

#[test]
fn an_impossible_constraint_is_named() {
    let mut space = declare(json!({"x": {"low": 0, "high": 1}})).unwrap();
    space.constrain_by_formula("x > 2").unwrap();
    let message = space.sample(&mut Rng::new(0, Stream::Scenario, 0)).unwrap_err().to_string();
    assert!(message.contains("x > 2"), "{message}");
}
