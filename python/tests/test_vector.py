"""A task's vector forms give what its single environments give."""

import numpy as np
import pytest
import torch
from falter import InputError
from falter.tasks import sample_task
from gymnasium.vector import AutoresetMode

COUNT = 3
STEPS = 40
TASKS = [("chain", False), ("truncation", False), ("truncation", True), ("bounds", True)]


def singles_and_starts(probe, continuous):
    """Twins of the environments that a new task's vector form holds."""
    task = sample_task(probe, continuous)
    singles = [task.make_env() for _ in range(COUNT)]
    return singles, [env.reset()[0] for env in singles]


@pytest.mark.parametrize("autoreset", ["next-step", "same-step", "disabled"])
@pytest.mark.parametrize(("probe", "continuous"), TASKS)
def test_a_vector_env_steps_as_single_ones_do(probe, continuous, autoreset):
    singles, starts = singles_and_starts(probe, continuous)
    envs = sample_task(probe, continuous).make_vector_env(COUNT, autoreset)
    envs.action_space.seed(0)
    assert np.array_equal(envs.reset()[0], starts)
    ended = np.zeros(COUNT, bool)
    ends = 0
    for _ in range(STEPS):
        actions = envs.action_space.sample()
        observations, rewards, terminated, truncated, infos = envs.step(actions)
        for index, single in enumerate(singles):
            if autoreset == "next-step" and ended[index]:
                observation, outcome = single.reset()[0], [0.0, False, False]
            else:
                observation, *outcome, _ = single.step(actions[index])
            if autoreset == "same-step" and any(outcome[1:]):
                assert np.array_equal(infos["final_obs"][index], observation)
                observation = single.reset()[0]
            assert np.array_equal(observations[index], observation)
            assert [rewards[index], terminated[index], truncated[index]] == outcome
        ended = terminated | truncated
        ends += ended.sum()
        if autoreset == "disabled" and ended.any():
            observations, _ = envs.reset(options={"reset_mask": ended})
            for index in np.flatnonzero(ended):
                assert np.array_equal(observations[index], singles[index].reset()[0])
    assert ends > COUNT


@pytest.mark.parametrize(("probe", "continuous"), TASKS)
def test_a_tensor_env_steps_as_single_ones_do(probe, continuous):
    singles, starts = singles_and_starts(probe, continuous)
    envs = sample_task(probe, continuous).make_tensor_env(COUNT)
    envs.action_space.seed(0)
    assert np.array_equal(envs.reset()[0]["policy"], starts)
    time_outs = 0
    for _ in range(STEPS):
        actions = envs.action_space.sample()
        # Libraries give a discrete action as a column.
        observations, rewards, terminated, truncated, extras = envs.step(
            torch.tensor(actions).reshape(COUNT, -1)
        )
        assert rewards.dtype == torch.float32 and terminated.dtype == torch.bool
        for index, single in enumerate(singles):
            final, reward, is_terminal, is_cut_off, _ = single.step(actions[index])
            following = single.reset()[0] if is_terminal or is_cut_off else final
            assert np.array_equal(observations["policy"][index], following)
            assert np.array_equal(extras["final_obs"]["policy"][index], final)
            assert rewards[index] == np.float32(reward)
            assert (terminated[index], truncated[index]) == (is_terminal, is_cut_off)
            assert extras["time_outs"][index] == (is_cut_off and not is_terminal)
        time_outs += extras["time_outs"].sum()
    assert time_outs > 0 or probe != "truncation"


def test_the_mode_is_gymnasiums_default_unless_one_is_given():
    task = sample_task("chain")
    assert task.make_vector_env(2).metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    assert task.make_vector_env(2, AutoresetMode.DISABLED).autoreset_mode == AutoresetMode.DISABLED


def test_a_wrong_mode_or_count_is_named():
    task = sample_task("chain")
    with pytest.raises(InputError, match="next-step, same-step, disabled, not 'never'"):
        task.make_vector_env(2, "never")
    with pytest.raises(InputError, match="1 or more, not 0"):
        task.make_tensor_env(0)
