//! Whatever a user writes is either refused with a message, or plays without a panic.

use falter_core::{
    ActionSpace, Entry, Hooks, Interface, Purpose, Result, Rng, Rollout, Space, Stream, Transition,
    Trial,
};
use falter_disturb::{Offer, Plan, Request, Setup, applicable};
use serde_json::{Map, Value, json};

const STEPS: u64 = 12;

fn offer() -> Offer {
    let interface = Interface {
        observation: vec![Entry::keyed("a", 2), Entry::keyed("b", 1)],
        action: ActionSpace::symmetric(2, 1.0),
    };
    let details = json!({"kick_time": {"low": 1, "high": 3}});
    let kick =
        json!({"low": 0, "high": 2, "nominal": 0, "moment": "kick_time", "details": details});
    Offer {
        max_steps: Some(STEPS),
        seconds_per_step: Some(0.5),
        signals: vec!["height".into()],
        disturbances: Map::from_iter([("kick".to_string(), kick)]),
        ..Offer::of_interface(&interface)
    }
}

/// The setup and the plan each go through the form in which they are stored or sent.
fn prepare(disturb: Value, rules: Value) -> Result<(Space, Plan)> {
    let setup =
        Request::try_from(disturb)?.resolve(offer(), &Space::of_seeds(), &mut Vec::new())?;
    let stored: Setup = serde_json::from_value(json!(setup)).unwrap();
    assert_eq!(stored, setup);
    let space = stored.extend(Space::of_seeds())?;
    let plan = Plan::new(&stored, &space, &Map::new(), rules.as_object().unwrap())?;
    Ok((space, Plan::unpack(&plan.pack()?)?))
}

fn play(space: &Space, plan: &Plan, rng: &mut Rng) {
    let scenario = space.sample(rng).unwrap();
    for written in [&scenario, &space.undisturbed(&scenario)] {
        assert_eq!(&space.parse(&space.to_json(written)).unwrap(), written);
    }
    let mut hook = plan.begin(&Trial::new(scenario, rng.bits(), Purpose::Random));
    for _ in 0..STEPS {
        let mut observation = [rng.normal(), rng.normal(), 0.0];
        hook.change_observation(&mut observation);
        let mut action = [rng.unit() as f32, -1.0];
        hook.change_action(&mut action);
        assert!(action.iter().all(|entry| entry.abs() <= 1.0), "{action:?}");
        hook.watch(&Transition {
            observation: &observation,
            reward: 1.0,
            supplied: &[2.0],
            info: &[],
        });
    }
    hook.finish(&mut Rollout::default());
    hook.signals();
}

#[test]
fn any_entry_is_refused_or_played() {
    let offer = offer();
    let names = applicable(&offer);
    let keys = [
        "low", "high", "value", "nominal", "on", "start", "stop", "duration", "curve", "choices",
        "weights", "type",
    ];
    let values = json!([0, 1, 2, 3, -1, 0.5, 1e15, "none", "a", "integer", "seed", true, [], [0], [0, 1], [2, 9], {"low": 0, "high": 5}]);
    let values = values.as_array().unwrap();
    let mut rng = Rng::new(0, Stream::Checks, 0);
    let mut played = 0;
    for _ in 0..20_000 {
        let count = rng.below(4);
        let entry: Map<_, _> =
            (0..count).map(|_| (rng.pick(&keys).to_string(), rng.pick(values).clone())).collect();
        if let Ok((space, plan)) = prepare(json!({*rng.pick(&names): entry}), json!({})) {
            play(&space, &plan, &mut rng);
            played += u32::from(count > 0);
        }
    }
    assert!(played > 500, "{played}");
}

#[test]
fn any_formula_is_refused_or_computed() {
    fn formula(rng: &mut Rng, depth: usize) -> String {
        let leaves = [
            "observation",
            "observation.a",
            "action",
            "height",
            "step",
            "saturation",
            "0",
            "2",
            "-1",
            "1e308",
            "'a'",
            "[]",
            "none",
        ];
        let forms = [
            "#[#]",
            "#[#:#]",
            "(# + #)",
            "(# / #)",
            "(# ** #)",
            "(# < # < #)",
            "(# in #)",
            "(# if # else #)",
            "max(#)",
            "norm(#, #)",
            "len(#)",
            "[#, #]",
            "-#",
            "#.get(#, #)",
        ];
        if depth == 0 || rng.chance(0.3) {
            return rng.pick(&leaves).to_string();
        }
        let mut text = String::new();
        for letter in rng.pick(&forms).chars() {
            text += &if letter == '#' { formula(rng, depth - 1) } else { letter.into() };
        }
        text
    }
    let mut rng = Rng::new(0, Stream::Checks, 1);
    let mut played = 0;
    for _ in 0..10_000 {
        let rule =
            json!({"rule": {"always": formula(&mut rng, 3), "below": 1, "grace": rng.below(3)}});
        if let Ok((space, plan)) = prepare(json!([]), rule) {
            play(&space, &plan, &mut rng);
            played += 1;
        }
    }
    assert!(played > 1000, "{played}");
}

#[test]
fn activity_says_when_each_disturbance_acted() {
    let disturb = json!({
        "action_drop": {"value": 0.5, "start": 2, "duration": {"low": 1, "high": 20}},
        "action_delay": true,
        "kick": 1,
    });
    let (space, plan) = prepare(disturb, json!({})).unwrap();
    let scenario = space.parse(&json!({"action_drop_duration": 20, "kick_time": 2})).unwrap();
    let expected =
        json!([{"name": "action_drop", "from": 2, "to": 9}, {"name": "kick", "from": 4, "to": 4}]);
    assert_eq!(json!(plan.activity(&scenario, 9)), expected);
}
