"""A verdict is read in whatever form it comes, and NaN never passes an episode."""

import json
from pathlib import Path

import falter
import gymnasium
import numpy as np
import pytest
import torch
import toys


class Reports(toys.Echo):
    """Ends with this info and this observation."""

    def __init__(self, info, last=0.0):
        super().__init__()
        self.info = info
        self.last = last

    def step(self, action):
        return np.array([self.last, 0.0]), 0.0, True, False, self.info


def only_episode(env, **options):
    return falter.run(
        env, toys.constant(), random=1, workers=0, no_checks=True, **options
    ).episodes[0]


FORMS = [
    np.bool_,
    np.float32,
    np.array,
    torch.tensor,
    lambda value: [value],
    lambda value: np.array([value]),
    lambda value: np.array([[value]], np.uint8),
    lambda value: torch.tensor([float(value)]),
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("failed", [True, False])
def test_a_verdict_is_read_from_scalars_and_arrays_of_one_element(form, failed):
    """stable-baselines3 #954."""
    env = Reports({"is_success": form(not failed), "crashed": form(failed)})
    rules = [None, {"info": "crashed"}, {"when": "info.crashed"}, lambda episode: form(failed)]
    verdicts = [only_episode(env, failure=rule).verdict for rule in rules]
    assert verdicts == ["fail" if failed else "pass"] * 4


@pytest.mark.parametrize(
    ("info", "formula"),
    [
        ({"gap": np.array([0.3])}, "info.gap > 0.2"),
        ({"gap": np.array([0.3])}, "info.gap[0] > 0.2"),
        ({"gap": np.array([0.3])}, "info['gap'][0] > 0.2"),
        ({"gap": np.inf}, "info.gap > 1e300"),
        ({"gap": -np.inf}, "info.gap < -1e300"),
        ({"robot": {"gap": 0.3, "handle": object(), "spare": np.nan}}, "info.robot.gap > 0.2"),
    ],
)
def test_a_formula_reads_what_used_to_vanish(info, formula):
    rule = {"when": formula}
    assert only_episode(Reports({**info, "unread": np.nan}), failure=rule).verdict == "fail"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"failure": {"info": "gap"}},
        {"failure": {"when": "info.gap > 0.2"}},
        {"failure": {"when": "info['gap'] > 0.2"}},
        {"failure": lambda episode: episode.info["gap"] > 0.2},
        {"failure": lambda episode: episode.observation[0] < -0.2},
        {"failure": lambda episode: abs(episode.observation[0] - 0.05) < 0.1},
        {"failure": lambda episode: np.array(episode.observations[1:]).max() > 5},
        {"failure": lambda episode: False, "margin": lambda episode: episode.observation[:1]},
    ],
)
def test_a_verdict_that_rests_on_nan_is_an_error(options):
    with pytest.raises(falter.BrokenError, match=r"(?s)every episode ended in an error.*NaN"):
        only_episode(Reports({"is_success": np.nan, "gap": np.nan}, np.nan), **options)


def test_nan_that_a_function_does_not_read_or_does_test_for_leaves_its_verdict():
    env = Reports({"gap": np.nan})
    assert only_episode(env, failure=lambda episode: episode.observation[1] > 1).verdict == "pass"
    diverged = only_episode(
        Reports({}, np.nan),
        failure=lambda episode: np.isnan(episode.observation).any(),
        margin=lambda episode: episode.observation[0],
    )
    assert diverged.verdict == "fail"


class Thrifty(toys.Echo):
    """Reuses its arrays, and overwrites the action."""

    def reset(self, **arguments):
        self.position = np.zeros(1)
        self.info = {"position": self.position, "inner": {"log": []}, "tensor": torch.zeros(1)}
        super().reset(**arguments)
        return self.position, {}

    def step(self, action):
        self.position += 1
        self.info["inner"]["log"].append(0)
        self.info["tensor"] += 1
        action *= 0
        return self.position, 0.0, self.position[0] == 3, False, self.info


@pytest.mark.parametrize("through", ["run", "wrapper"])
def test_each_step_keeps_its_own_info_and_action(through):
    """dm_control #34."""
    kept = []
    if through == "run":
        only_episode(Thrifty(), failure=lambda episode: bool(kept.append(episode)))
    else:
        env = falter.RecordScenarios(Thrifty(), "h.jsonl", failure=lambda e: bool(kept.append(e)))
        env.reset()
        for _ in range(3):
            env.step(np.ones(1))
    (episode,) = kept
    steps = [(i["position"][0], len(i["inner"]["log"]), i["tensor"].item()) for i in episode.infos]
    assert steps == [(1, 1, 1), (2, 2, 2), (3, 3, 3)]
    assert np.ravel(episode.actions).tolist() == [1, 1, 1]
    assert np.ravel(episode.observations).tolist() == [0, 1, 2, 3]


def test_a_recorded_history_reads_the_same_verdicts():
    for info in ({"is_success": np.array([False])}, {"is_success": np.nan}):
        env = falter.RecordScenarios(Reports(info), "history.jsonl")
        env.reset()
        env.step([0.0])
    (line,) = Path("history.jsonl").read_text().splitlines()
    assert json.loads(line)["failed"]


@pytest.mark.parametrize("max_steps", [50, 300])
def test_max_steps_replaces_the_registered_limit(max_steps):
    own = gymnasium.make("Pendulum-v1")
    for env in ("gym:Pendulum-v1", lambda: gymnasium.make("Pendulum-v1"), own):
        assert only_episode(env, max_steps=max_steps).steps == max_steps
    assert only_episode(own).steps == 200
