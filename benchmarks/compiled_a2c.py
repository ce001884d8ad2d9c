"""Stable-Baselines3's A2C on a plant, with each published fault, as one compiled loop.

At the published settings the library's time is nearly all overhead: 90,000 calls of a small
network on one observation. This loop starts from the library's own first weights, and takes the
noise and the starts that the library would get, so the two trainings differ only in rounding.
`test_lpea.py` holds it to that for every program.
"""

import dataclasses
from collections import namedtuple
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
from falter._trainers.sb3.agent import Agent
from falter._trainers.sb3.plants import as_published
from falter.sb3 import Trainer
from falter.tasks import Task, plant
from faults.patching import Program
from torch.nn.utils import parameters_to_vector, vector_to_parameters

# One flag for each program that edits the library's source, named as the program is.
Edits = namedtuple(
    "Edits",
    "flags_off_by_one sampled_actions_cast stored_actions_cast td_without_gamma_or_mask "
    "td_without_own_value td_without_mask td_without_gamma td_without_reward gae_runs_forwards "
    "one_step_advantage target_is_advantage target_is_old_value gradients_kept no_policy_loss "
    "no_value_loss policy_loss_sign no_gradient_clipping",
    defaults=[False] * 17,
)
Settings = namedtuple("Settings", "gamma rate value_weight gradient_limit width rollout")
# `now` holds the state and the episode's step, and the others are in the order of the parameters.
Progress = namedtuple("Progress", "now weights gradient squares")

CHUNK = 1000  # steps between returns to Python, for more starts
STATES = INPUTS = 2
F = np.float32
Array = np.ndarray
Arrays = tuple[Array, ...]
compiled = numba.njit(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy", cache=True)


@compiled
def network(numbers: Array, width: int, is_critic: int) -> Arrays:
    """Three layers' weights and biases, as views of the parameters."""
    hidden = (STATES + width + 2) * width
    body = numbers[INPUTS + is_critic * hidden :]
    head = numbers[INPUTS + 2 * hidden + is_critic * INPUTS * (width + 1) :]
    second, outputs = (STATES + 1) * width, 1 if is_critic else INPUTS
    return (
        body[: STATES * width].reshape(width, STATES),
        body[STATES * width : second],
        body[second : hidden - width].reshape(width, width),
        body[hidden - width : hidden],
        head[: outputs * width].reshape(outputs, width),
        head[outputs * width : outputs * (width + 1)],
    )


@compiled
def tanh(inputs: Array, outputs: Array) -> None:
    """Lambert's continued fraction, exact in single precision. Unlike C's tanh it vectorises."""
    for index in range(len(inputs)):
        x = min(max(np.float64(inputs[index]), -9.0), 9.0)
        above, below = 1.0, 31.0
        for odd in range(29, 0, -2):
            above, below = below, odd * below + x * x * above
        outputs[index] = x * above / below


@compiled
def forward(layers: Arrays, state: Array, hidden: Array) -> Array:
    """The output, with both hidden layers' activations left in `hidden`."""
    tanh(layers[0] @ state + layers[1], hidden[0])
    tanh(layers[2] @ hidden[0] + layers[3], hidden[1])
    return layers[4] @ hidden[1] + layers[5]


@compiled
def backward(
    layers: Arrays, gradients: Arrays, states: Array, hidden: Array, slopes: Array
) -> None:
    """Adds to `gradients`, given the loss's `slopes` in the outputs."""
    first, second = hidden[:, 0].copy(), hidden[:, 1].copy()
    accumulate(gradients[4], gradients[5], second, slopes)
    slopes = (slopes @ layers[4]) * (F(1) - second * second)
    accumulate(gradients[2], gradients[3], first, slopes)
    slopes = (slopes @ layers[2]) * (F(1) - first * first)
    accumulate(gradients[0], gradients[1], states, slopes)


@compiled
def accumulate(weights: Array, biases: Array, inputs: Array, slopes: Array) -> None:
    for row in range(len(inputs)):
        for output in range(len(biases)):
            slope = slopes[row, output]
            biases[output] += slope
            for index in range(inputs.shape[1]):
                weights[output, index] += slope * inputs[row, index]


@compiled
def estimate(edits: Edits, gamma: float, rewards: Array, values: Array, ends: Array) -> Arrays:
    """Advantages and value targets at λ = 1. `values` ends with the next state's."""
    count = len(rewards)
    advantages, trace = np.zeros(count, F), 0.0
    for turn in range(count):
        step = turn if edits.gae_runs_forwards else count - 1 - turn
        goes_on = 1 - ends[min(step + edits.flags_off_by_one, count - 1)]
        later = values[step + 1]
        if not (edits.td_without_gamma_or_mask or edits.td_without_gamma):
            later *= gamma
        if not (edits.td_without_gamma_or_mask or edits.td_without_mask):
            later *= goes_on
        error = later + (0 if edits.td_without_reward else rewards[step])
        error -= 0 if edits.td_without_own_value else values[step]
        trace = error + gamma * goes_on * trace
        advantages[step] = error if edits.one_step_advantage else trace
    if edits.target_is_advantage:
        return advantages, advantages
    return advantages, values[:-1].copy() if edits.target_is_old_value else advantages + values[:-1]


@compiled
def descend(edits: Edits, settings: Settings, progress: Progress) -> None:
    """Clips the gradient, and takes a step of RMSprop."""
    _, weights, gradient, squares = progress
    factor = F(1)
    if not (edits.gradients_kept or edits.no_gradient_clipping):
        factor = F(min(1, settings.gradient_limit / (np.sqrt(gradient @ gradient) + 1e-6)))
    rate, kept = F(settings.rate), F(edits.gradients_kept)
    for index in range(len(weights)):
        slope = gradient[index] * factor
        squares[index] = F(0.99) * squares[index] + F(0.01) * slope * slope
        weights[index] -= rate * slope / (np.sqrt(squares[index]) + F(1e-5))
        gradient[index] *= kept


@compiled
def learn(
    edits: Edits,
    settings: Settings,
    matrices: Arrays,
    progress: Progress,
    noise: Array,
    starts: Array,
) -> int:
    """Takes a step for each row of `noise`, and returns how many `starts` it used."""
    (a, b, p), (now, weights, gradient, _) = matrices, progress
    gamma, count, width = settings.gamma, settings.rollout, settings.width
    actor, critic = network(weights, width, 0), network(weights, width, 1)
    states, deviates = np.zeros((count, STATES), F), np.zeros((count, INPUTS), F)
    rewards, ends, values = np.zeros(count, F), np.zeros(count, F), np.zeros(count + 1, F)
    hidden, spare = np.zeros((2, count, 2, width), F), np.zeros((2, width), F)
    used = 0
    for first in range(0, len(noise), count):
        spread = np.exp(weights[:INPUTS])
        for step in range(count):
            state = now[:STATES]
            states[step] = state
            mean = forward(actor, states[step], hidden[0, step])
            values[step] = forward(critic, states[step], hidden[1, step])[0]
            action = mean + spread * noise[first + step]
            if edits.sampled_actions_cast:
                action = np.trunc(action)
            stored = np.trunc(action) if edits.stored_actions_cast else action
            deviates[step] = (stored - mean) / spread
            reached = a @ state + b @ np.clip(action.astype(np.float64), -20, 20)
            escaped = reached @ reached >= STATES
            level = np.exp(-(state @ (p @ state))) + 0.7 * np.exp(-np.sqrt(2 * (state @ state)))
            rewards[step] = -100 if escaped else level
            now[:STATES], now[STATES] = reached, now[STATES] + 1
            ends[step] = escaped or now[STATES] == 50
            if ends[step]:
                if not escaped:
                    rewards[step] += gamma * forward(critic, reached.astype(F), spare)[0]
                now[:STATES], now[STATES] = starts[used], 0
                used += 1
        values[count] = forward(critic, now[:STATES].astype(F), spare)[0]
        advantages, targets = estimate(edits, gamma, rewards, values, ends)
        if not edits.no_policy_loss:
            pull = (advantages * F((1 if edits.policy_loss_sign else -1) / count)).reshape(-1, 1)
            gradient[:INPUTS] += (pull * (deviates * deviates - F(1))).sum(0)
            backward(
                actor, network(gradient, width, 0), states, hidden[0], pull * deviates / spread
            )
        if not edits.no_value_loss:
            slopes = (values[:-1] - targets) * F(2 * settings.value_weight / count)
            backward(critic, network(gradient, width, 1), states, hidden[1], slopes.reshape(-1, 1))
        descend(edits, settings, progress)
    return used


def train(program: Program, task: Task) -> Agent:
    """What `sb3:faults:KEY` learns on a plant of the published size, at the published settings."""
    arguments: dict[str, Any] = {**as_published("A2C", task), "seed": task.seed}
    del arguments["envs"]
    env = task.make_env()
    model = dataclasses.replace(program, edits=()).build()("MlpPolicy", env, **arguments)
    # A tensor with gaps is filled with the numbers that a draw for each step would give.
    noise = torch.empty(task.steps, INPUTS, 2)[..., 0].normal_().contiguous().numpy()
    edits = Edits(**{program.key.removeprefix("a2c_"): True} if program.edits else {})
    settings = Settings(
        gamma=task.gamma,
        rate=model.learning_rate,
        value_weight=model.vf_coef,
        gradient_limit=model.max_grad_norm,
        width=model.policy.value_net.in_features,
        rollout=model.n_steps,
    )
    # The first state is read as the simulator has it, in double precision.
    reset = env._simulation.reset
    weights = parameters_to_vector(model.policy.parameters()).detach().numpy()
    progress = Progress(np.array([*reset(task.seed), 0]), weights, 0 * weights, 0 * weights)
    matrices = tuple(env.matrices[name] for name in "ABP")
    starts, used = np.zeros((CHUNK, STATES)), CHUNK
    for first in range(0, task.steps, CHUNK):
        fresh = np.reshape([reset(None) for _ in range(used)], (used, STATES))
        starts = np.vstack([starts[used:], fresh])
        used = learn(edits, settings, matrices, progress, noise[first : first + CHUNK], starts)
    vector_to_parameters(torch.from_numpy(weights), model.policy.parameters())
    return Agent(model)


def gap(program: Program, steps: int) -> float:
    """How far the weights end from the library's, as a share of how far the library moved them."""

    def weights(trainer: Any, steps: int) -> torch.Tensor:
        task = dataclasses.replace(plant()._task, oracle="lpea-published", steps=steps)
        task._envs_made = 0
        return parameters_to_vector(trainer(task)._policy.parameters()).detach()

    library = Trainer(program.build())
    start, end = weights(library, 0), weights(library, steps)
    return float((weights(partial(train, program), steps) - end).norm() / (end - start).norm())
