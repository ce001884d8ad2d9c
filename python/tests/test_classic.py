"""Each native step, against Gymnasium stepping from the same state."""

import falter
import gymnasium
import numpy as np
import pytest
from falter import _native


def cartpole(core, s):
    core.masscart, core.masspole, core.length, core.force_mag = (
        s["cart_mass"],
        s["pole_mass"],
        s["half_length"],
        s["force"],
    )
    core.total_mass, core.polemass_length = (
        core.masspole + core.masscart,
        core.masspole * core.length,
    )


def mountain_car(core, s):
    core.force, core.gravity = s["force"], s["gravity"]


def mountain_car_continuous(core, s):
    core.power = s["force"]


def pendulum(core, s):
    core.m, core.l, core.g = s["mass"], s["length"], s["gravity"]


def acrobot(core, s):
    core.LINK_MASS_1, core.LINK_MASS_2, core.LINK_MOI = s["mass_1"], s["mass_2"], s["inertia"]


TASKS = {
    "CartPole-v1": cartpole,
    "MountainCar-v0": mountain_car,
    "MountainCarContinuous-v0": mountain_car_continuous,
    "Pendulum-v1": pendulum,
    "Acrobot-v1": acrobot,
}


def pumping(env, seen, rng):
    """Mostly pushes along the last velocity, which reaches walls, speed limits and goals."""
    if rng.random() < 0.2:
        return env.action_space.sample()
    if isinstance(env.action_space, gymnasium.spaces.Discrete):
        return int(env.action_space.n - 1) * int(seen[-1] > 0)
    return np.float32([3 * np.sign(seen[-1])])


@pytest.mark.parametrize("identifier", TASKS)
def test_each_step_matches_gymnasium(identifier):
    env, rng, name = (
        gymnasium.make(identifier),
        np.random.default_rng(0),
        TASKS[identifier].__name__,
    )
    env.action_space.seed(0)
    rules, ends = _native.Rules({"env": name}), set()
    for seed in range(30):
        scenario = rules.sample(seed)
        ours = _native.Simulation(name, list(scenario.values()))
        env.reset(seed=seed)
        TASKS[identifier](env.unwrapped, scenario)
        over = (False, False)
        while not any(over):
            env.unwrapped.state = np.array(ours.rollout(False)["end_state"])
            action = pumping(env, ours.observe(), rng)
            seen, reward, *theirs, _ = env.step(action)
            our_reward, *over = ours.step(np.ravel(action).tolist())
            np.testing.assert_allclose(ours.observe(), seen, rtol=1e-6, atol=1e-6)
            assert our_reward == pytest.approx(reward, abs=1e-6)
            assert over == [theirs[0], theirs[1] and not theirs[0]]
        ends.add(tuple(over))
    assert ((False, True) if name == "pendulum" else (True, False)) in ends


@pytest.mark.parametrize(
    ("env", "agent"),
    [("pendulum", "zoo/a2c/Pendulum-v1_1/Pendulum-v1.zip"), ("parking", "parking/agent.zip")],
)
def test_a_native_episode_is_the_same_when_python_steps_it(env, agent, data):
    native = falter.hunt(env, data / agent, 60)
    stepped = falter.hunt(env, data / agent, 60, apply=lambda env, scenario: None)
    assert native.episodes == stepped.episodes
