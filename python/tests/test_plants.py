"""LPEA's plants, against SciPy and Gymnasium."""

import falter
import numpy as np
import pytest
from falter.tasks import sample_task
from gymnasium.utils.env_checker import check_env
from scipy import linalg, signal

SIZES = [(1, 1), (2, 2), (2, 1), (3, 2), (5, 7), (12, 12), (40, 40)]


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(("states", "inputs"), SIZES)
def test_the_solvers_agree_with_scipy(states, inputs, continuous):
    for index in range(4):
        found = falter.plant(
            index, states=states, inputs=inputs, continuous_time=continuous
        ).matrices
        a, b, q, r = found["A"], found["B"], np.eye(states), np.eye(inputs)
        modes = np.linalg.eigvals(a)
        if continuous:
            assert modes.real.max() >= 0
            x = linalg.solve_continuous_are(a, b, q, r)
            k = b.T @ x
            p = linalg.solve_continuous_lyapunov((a - b @ k).T, -q)
        else:
            assert abs(modes).max() >= 1
            x = linalg.solve_discrete_are(a, b, q, r)
            k = np.linalg.solve(r + b.T @ x @ b, b.T @ x @ a)
            p = linalg.solve_discrete_lyapunov((a - b @ k).T, q)
        # Hautus's test of controllability.
        assert all(np.linalg.matrix_rank(np.hstack([a - m * q, b])) == states for m in modes)
        for name, expected in {"X": x, "K": k, "P": p}.items():
            assert np.allclose(found[name], expected, rtol=1e-7, atol=1e-7), name


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("reward", ["level", "fall"])
def test_an_episode_follows_the_equations(reward, continuous):
    env = falter.plant(seed=5, continuous_time=continuous, reward=reward)
    a, b, k, p, period = (env.matrices[name] for name in ("A", "B", "K", "P", "period"))
    if continuous:
        a, b, *_ = signal.cont2discrete((a, b, np.eye(2), np.zeros((2, 2))), period)
    x = env.reset(seed=1)[0].astype(float)
    for step in range(1, 51):
        after, paid, terminated, truncated, _ = env.step(-k @ x)
        expected = a @ x - b @ k @ x
        level = np.exp(-x @ p @ x) + 0.7 * np.exp(-np.sqrt(2) * np.linalg.norm(x))
        fall = (x @ p @ x - expected @ p @ expected) / period
        assert np.allclose(after, expected, atol=1e-5)
        assert paid == pytest.approx(level if reward == "level" else fall, abs=1e-4)
        assert (terminated, truncated) == (False, step == 50)
        x = after.astype(float)


def test_an_escape_ends_the_episode():
    env = falter.plant()
    env.reset(seed=0)
    assert env.step([20, 20])[1:4] == (-100, True, False)


def test_the_seed_and_the_index_fix_a_plant():
    def drawn(index, seed):
        return falter.plant(index, seed=seed).matrices["A"].tolist()

    assert drawn(1, 2) == drawn(1, 2)
    assert drawn(1, 2) not in (drawn(0, 2), drawn(1, 3))


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_tasks_are_gymnasium_environments():
    for env in (falter.plant(), *(sample_task(name).make_env() for name in ("chain", "bounds"))):
        check_env(env, skip_render_check=True)
