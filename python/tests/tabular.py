"""Trainers of tables, which need no PyTorch and take a fraction of a second."""

import time

import gymnasium
import numpy as np


class Table:
    def __init__(self, q):
        self.q = q

    def q_values(self, observations):
        return self.q[observations.argmax(1)]

    def act(self, observations):
        return self.q_values(observations).argmax(1)

    def value(self, observations):
        return self.q_values(observations).max(1)


def q_learning(task, fault=None):
    env, rng = task.make_env(), np.random.default_rng(task.seed)
    if not isinstance(env.action_space, gymnasium.spaces.Discrete):
        raise NotImplementedError
    q = np.zeros((env.observation_space.shape[0], env.action_space.n))
    visits, state = np.zeros_like(q), env.reset()[0].argmax()
    for _ in range(task.steps):
        explores = fault != "greedy" and rng.random() < 0.3
        action = rng.integers(q.shape[1]) if explores else q[state].argmax()
        seen, reward, terminated, truncated, _ = env.step(action)
        after = seen.argmax()
        following = env.reset()[0].argmax() if terminated or truncated else after
        stops = {"no mask": False, "time-outs": terminated or truncated}.get(fault, terminated)
        later = q[following if fault == "reset observation" else after]
        later = later.mean() if fault == "mean" else later.max()
        target = reward + (1 if fault == "no discount" else task.gamma) * later * (not stops)
        visits[state, action] += 1
        q[state, action] += (target - q[state, action]) / visits[state, action] ** 0.6
        state = following
    return Table(q)


def times_out(task):
    return q_learning(task, "time-outs")


def raises(task):
    raise KeyError("no such layer")


def hangs(task):
    time.sleep(1000)


def dies(task):
    import os

    os._exit(7)


def learns_nan(task):
    agent = q_learning(task)
    agent.q[:] = np.nan
    return agent


def returns_a_matrix(task):
    agent = q_learning(task)
    agent.act = agent.q_values
    return agent


def returns_nothing(task):
    pass


def handles_nothing(task):
    raise NotImplementedError("only images")


class Linear:
    def __init__(self, gain):
        self.gain = gain

    def act(self, observations):
        return -observations @ self.gain.T


def identifies_the_plant(task):
    """Fits A and B to random steps, and returns their LQR controller."""
    from scipy.linalg import solve_discrete_are

    env, before, after = task.make_env(), [], []
    for _ in range(50):
        state, action = env.reset()[0], env.action_space.sample() / 20
        before.append([*state, *action])
        after.append(env.step(action)[0])
    a, b = np.hsplit(np.linalg.lstsq(before, after, rcond=None)[0].T, [len(state)])
    x = solve_discrete_are(a, b, np.eye(len(a)), np.eye(b.shape[1]))
    return Linear(np.linalg.solve(np.eye(b.shape[1]) + b.T @ x @ b, b.T @ x @ a))


def does_nothing(task):
    env = task.make_env()
    return Linear(np.zeros((*env.action_space.shape, *env.observation_space.shape)))
