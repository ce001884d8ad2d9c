"""Each ready-made disturbance against a plain hand-made one, with real agents."""

from collections import deque

import falter
import gymnasium
import numpy as np
import pytest

SEEDS = (3, 4)
AGENTS = {
    "Pendulum-v1": "a2c/Pendulum-v1_1/Pendulum-v1.zip",
    "CartPole-v1": "ppo/CartPole-v1_1/CartPole-v1.zip",
    "Hopper-v5": "ppo/Hopper-v3_1/Hopper-v3.zip",
}


class Tap(gymnasium.Wrapper):
    """Keeps what passes it, on the environment's side of falter."""

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        self.observations, self.actions = [observation], []
        return observation, info

    def step(self, action):
        step = self.env.step(action)
        self.observations.append(step[0])
        self.actions.append(action)
        return step


class HandMade(gymnasium.Wrapper):
    """`act` and `see` each get everything so far, and give the next action or observation."""

    def __init__(self, env, act=None, see=None):
        super().__init__(env)
        self.act = act or (lambda chosen, sent, space: chosen[-1])
        self.see = see or (lambda true: true[-1])

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        self.true, self.chosen, self.sent = [observation], [], []
        return self.see(self.true), info

    def step(self, action):
        self.chosen.append(action)
        self.sent.append(self.act(self.chosen, self.sent, self.action_space))
        observation, *rest = self.env.step(self.sent[-1])
        self.true.append(observation)
        return self.see(self.true), *rest


def at_rest(chosen, space):
    return chosen[0] if isinstance(space, gymnasium.spaces.Discrete) else np.zeros_like(chosen[0])


def with_entries(array, entries, source):
    changed = np.array(array)
    changed[entries] = np.broadcast_to(source, changed.shape)[entries]
    return changed


def delayed(chosen, sent, space):
    return chosen[-3] if len(chosen) > 2 else at_rest(chosen, space)


def scaled(chosen, sent, space):
    return np.clip(chosen[-1] * 1.3, space.low, space.high)


def scaled_for_a_while(chosen, sent, space):
    return scaled(chosen, sent, space) if 10 <= len(sent) < 40 else chosen[-1]


def ramped(chosen, sent, space):
    factor = float(np.interp(len(sent), [16, 48], [1.0, 0.5]))
    return np.clip(chosen[-1] * factor, space.low, space.high)


def held_for_a_while(chosen, sent, space):
    return sent[-1] if 5 <= len(sent) < 12 else chosen[-1]


def late(true):
    return true[max(len(true) - 3, 0)]


CASES = [
    ("action_delay", 2, None, {"act": delayed}, AGENTS),
    ("observation_delay", 2, None, {"see": late}, AGENTS),
    ("observation_delay", {"value": 2, "on": [0, 2]}, None,
     {"see": lambda true: with_entries(true[-1], [0, 2], late(true))}, ["Hopper-v5"]),
    ("action_drop", {"value": 1, "start": 5, "stop": 12}, None, {"act": held_for_a_while}, AGENTS),
    ("action_scale", 1.3, None, {"act": scaled}, ["Pendulum-v1", "Hopper-v5"]),
    ("action_scale", {"value": 1.3, "start": 10, "duration": 30}, None,
     {"act": scaled_for_a_while}, ["Hopper-v5"]),
    ("action_scale", {"low": 0.5, "high": 1, "curve": [16, 48]}, [1, 0.5],
     {"act": ramped}, ["Hopper-v5"]),
    ("stuck_sensor", 2, None, {"see": lambda true: with_entries(true[-1], [2], true[0])}, AGENTS),
    ("stuck_sensor", {"value": 1, "start": 7}, None,
     {"see": lambda true: with_entries(true[-1], [1], true[:8][-1])}, ["Pendulum-v1"]),
    ("dead_actuator", 1, None,
     {"act": lambda chosen, sent, space: with_entries(chosen[-1], [1], 0)}, ["Hopper-v5"]),
]  # fmt: skip


def tapped(name, agent, scenario=None, wrap=lambda env: env, seed=SEEDS[0], **options):
    """What the environment itself saw of one episode."""
    tap = Tap(gymnasium.make(name, max_episode_steps=options.pop("steps", 80)))
    row = {"scenario": scenario or {}, "seed": seed}
    falter.run(wrap(tap), agent, scenarios=[row], workers=0, no_checks=True, **options)
    return tap


@pytest.mark.parametrize(
    ("name", "disturbance", "entry", "value", "by_hand"),
    [(name, *case[:-1]) for case in CASES for name in case[-1]],
)
def test_a_disturbance_is_the_hand_made_one(data, name, disturbance, entry, value, by_hand):
    agent = data / "zoo" / AGENTS[name]
    scenario = {disturbance: value} if value else {}
    ours = tapped(name, agent, scenario, disturb={disturbance: entry})
    theirs = tapped(name, agent, wrap=lambda env: HandMade(env, **by_hand))
    assert np.array_equal(ours.actions, theirs.actions)
    assert np.array_equal(ours.observations, theirs.observations)
    assert not np.array_equal(ours.observations, tapped(name, agent).observations)


@pytest.mark.parametrize("name", AGENTS)
def test_at_nominal_an_episode_is_as_it_was(data, name):
    agent = data / "zoo" / AGENTS[name]
    disturbed = tapped(name, agent, disturb="all")
    assert np.array_equal(disturbed.observations, tapped(name, agent).observations)


class Waves(gymnasium.Env):
    """Its observations ignore the actions, and have standard deviations of 1, 10 and 0."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,), np.float64)

    def __init__(self, action_space=None):
        self.action_space = action_space or gymnasium.spaces.Box(-4, 4, (2,))

    def reset(self, *, seed=None, options=None):
        self.steps, self.received = 0, []
        return self.at(0), {}

    @staticmethod
    def at(step):
        return np.array([1.0, 10.0, 0.0]) * (-1) ** step + 5

    def step(self, action):
        self.steps += 1
        self.received.append(action)
        return self.at(self.steps), 0.0, False, self.steps == 1000, {}


def through_waves(disturb, action_space=None, choose=lambda step: [0.0, 0.0], seed=0):
    """The error in what the agent saw, and the actions that arrived."""
    env, seen = Waves(action_space), deque(maxlen=1000)

    def agent(batch):
        seen.append(batch[0] - Waves.at(env.steps))
        return np.array([choose(env.steps)])

    row = {"scenario": {}, "seed": seed}
    falter.run(env, agent, scenarios=[row], disturb=disturb, workers=0, no_checks=True)
    return np.array(seen), np.array(env.received)


def test_noise_has_its_stated_size():
    errors, actions = through_waves({"observation_noise": 0.1, "action_noise": 0.05})
    assert errors.std(axis=0) == pytest.approx([0.1, 1, 0], rel=0.08)
    assert actions.std(axis=0) == pytest.approx([0.2, 0.2], rel=0.08)
    assert abs(np.corrcoef(errors[:, 0], actions[:, 0])[0, 1]) < 0.1
    assert (np.abs(errors[:, 1]) < 1).mean() == pytest.approx(0.683, abs=0.04)


def test_unbounded_actions_get_noise_by_their_nominal_spread():
    space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    _, actions = through_waves({"action_noise": 0.1}, space, lambda step: [30.0 * (-1) ** step])
    assert np.abs(actions).std() == pytest.approx(3, rel=0.08)


def test_discrete_noise_and_drops_come_by_their_chances():
    space = gymnasium.spaces.Discrete(4, start=-1)
    _, actions = through_waves({"action_noise": 0.4}, space, lambda step: 2)
    assert np.bincount(actions + 1) / 1000 == pytest.approx([0.1, 0.1, 0.1, 0.7], abs=0.04)
    space = gymnasium.spaces.Discrete(1000)
    _, actions = through_waves({"action_drop": 0.3}, space, lambda step: step)
    is_held = actions[1:] == actions[:-1]
    assert is_held.mean() == pytest.approx(0.3, abs=0.04)
    assert np.array_equal(actions[1:][~is_held], np.arange(1, 1000)[~is_held])


def test_a_bias_is_constant_and_its_direction_follows_the_seed():
    directions = set()
    for seed in range(3):
        errors, _ = through_waves({"observation_bias": 0.2}, seed=seed)
        assert np.abs(errors) == pytest.approx(np.tile([0.2, 2, 0], (1000, 1)))
        directions |= {tuple(row) for row in np.sign(errors)}
    assert 1 < len(directions) <= 3


def test_changing_one_leaves_the_draws_of_the_others():
    alone, _ = through_waves({"observation_noise": 0.1})
    joined, _ = through_waves({"action_drop": 0.5, "action_noise": 0.1, "observation_noise": 0.2})
    assert joined == pytest.approx(2 * alone)
    windowed, _ = through_waves({"observation_noise": {"value": 0.1, "start": 5, "stop": 9}})
    assert np.array_equal(windowed[5:9], alone[5:9])
    assert not windowed[:5].any()
    assert not windowed[9:].any()


def test_a_native_environment_is_disturbed_alike_in_rust_and_through_python(data):
    agent = data / "zoo" / AGENTS["Pendulum-v1"]
    options = {
        "random": 40,
        "disturb": "all",
        "rules": {"slow": {"mean": "abs(angular_velocity) + action_change", "below": 1.5}},
    }
    in_rust = falter.run("pendulum", agent, **options).episodes
    through_python = falter.run("pendulum", agent, kind=lambda _: "", workers=0, **options).episodes
    assert [(each.total_reward, each.margins) for each in in_rust] == [
        (each.total_reward, each.margins) for each in through_python
    ]


class Nested(gymnasium.Env):
    observation_space = gymnasium.spaces.Dict(
        image=gymnasium.spaces.Box(0, 255, (2, 2), np.uint8),
        pair=gymnasium.spaces.Tuple([gymnasium.spaces.Discrete(9), gymnasium.spaces.Box(0, 9)]),
    )
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps = -1
        return self.step(0)[0], {}

    def step(self, action):
        self.steps += 1
        image = np.full((2, 2), 255 * (self.steps % 2), np.uint8)
        pair = (self.steps, np.array([self.steps], np.float32))
        return {"image": image, "pair": pair}, 0.0, False, self.steps == 6, {}


def test_nested_observations_keep_their_form_and_labels_get_no_noise():
    seen = deque(maxlen=6)
    result = falter.run(
        Nested(),
        lambda batch: seen.append(batch) or np.zeros(1, int),
        random=1,
        disturb={"observation_noise": 0.5, "observation_delay": {"value": 2, "on": ["pair"]}},
        rules={"low": {"always": "observation.pair[1] + observation.image[1][0]", "below": 300}},
        workers=0,
        no_checks=True,
    )
    assert [int(batch["pair"][0][0]) for batch in seen] == [0, 0, 0, 1, 2, 3]
    assert all(batch["image"].dtype == np.uint8 for batch in seen)
    assert len(np.unique([batch["image"] for batch in seen])) > 2
    assert result.episodes[0].margins == {"low": 300 - 260}


class Cart(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,), np.float64)
    wind = shove = 0.0

    def reset(self, *, seed=None, options=None):
        self.steps, self.felt = 0, []
        return np.zeros(1), {}

    def step(self, action):
        self.steps += 1
        self.felt.append(self.wind + self.shove + action[0])
        return np.array([self.felt[-1]]), 0.0, False, self.steps == 8, {}


def idle(batch):
    return np.zeros((1, 1))


class Shove(falter.Disturbance):
    def before_step(self, env, value, step):
        env.shove = value

    def end(self, env):
        env.shove = 0.0


def test_curves_and_own_disturbances_are_delivered_at_each_step():
    env = Cart()
    falter.run(
        env,
        idle,
        scenarios=[{"wind": [1, 3, 0], "shove": 100, "shove_start": 6}],
        space={"wind": falter.Real(0, 5, curve=[1, 3, 6], via="attribute")},
        disturb={"shove": Shove(falter.Real(0, 100).limited(start=falter.Integer(0, 7)))},
        workers=0,
        no_checks=True,
    )
    assert env.felt == [1, 1, 2, 3, 2, 1, 100, 100]
    assert (env.wind, env.shove) == (0, 0)


def test_shrinking_flattens_curves_and_shortens_windows():
    window = {"start": falter.Integer(0, 7), "stop": falter.Integer(1, 8)}
    found = falter.run(
        Cart,
        idle,
        scenarios=[{"wind": [4, 4, 4], "shove": 9, "shove_start": 0, "shove_stop": 8}],
        space={"wind": falter.Real(0, 5, nominal=0, curve=[0, 4, 7], via="attribute")},
        disturb={"shove": Shove(falter.Real(0, 10).limited(**window))},
        rules={"calm": {"always": "observation[0]", "below": 12, "after": 4, "within": 5}},
        workers=0,
    )
    (simplest,) = falter.shrink(found, workers=0).episodes
    assert simplest.scenario["wind"][::2] == [0, 0]
    assert (simplest.scenario["shove_start"], simplest.scenario["shove_stop"]) == (4, 5)
    assert simplest.broken == ["calm"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"disturb": "action_dely"}, "did you mean `action_delay`"),
        ({"disturb": "friction"}, "holds no MuJoCo model"),
        ({"disturb": ["action_scale"]}, "its actions are discrete"),
        ({"disturb": {"action_delay": 1.5}}, "whole number"),
        ({"disturb": {"action_drop": {"low": 0, "high": 2}}}, "cannot be over 1"),
        ({"disturb": {"action_drop": {"hihg": 1}}}, "did you mean `high`"),
        ({"disturb": {"observation_noise": {"on": [4]}}}, "entries 0 to 3"),
        ({"disturb": {"action_noise": {"start": 500}}}, "would never act"),
        ({"signals": {"x": "observation[4]"}}, "entries are 0 to 3"),
        ({"signals": {"x": "obsevation[0]"}}, "did you mean `observation`"),
        (
            {"signals": {"tilt": "1"}, "rules": {"up": {"always": "tlit", "below": 1}}},
            "did you mean `tilt`",
        ),
        ({"rules": {"up": {"always": "reward"}}}, "needs a bound"),
    ],
)
def test_what_does_not_fit_is_refused_before_any_step(options, message):
    tap = Tap(gymnasium.make("CartPole-v1"))
    with pytest.raises(falter.InputError, match=message):
        falter.hunt(tap, lambda batch: np.zeros(1, int), budget=50, workers=0, **options)
    assert not hasattr(tap, "observations")
