"""The digests by which a run knows its Python parts again."""

import sys

import numpy as np
import pytest
import torch
import toys
from falter._bridge.arguments import prepared
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

PROJECT = """
import json, os, time
from pathlib import Path
import numpy as np
import helper, toys

LIMIT = 0.5
calls = []

class Env(toys.Echo):
    def __init__(self):
        super().__init__(scale=json.loads(Path("scale.json").read_text()))
        self.started, self.pid = time.monotonic(), os.getpid()

    def step(self, action):
        return super().step(action * 1)

class Agent:
    def __init__(self):
        self.weights = np.load(Path(__file__).parent / "weights.npy")
        self.made, self.names, self.rng = time.time(), {"a", "b", "c"}, np.random.default_rng()

    def act(self, seen):
        return helper.squash(seen * self.weights)

def apply(env, scenario):
    calls.append(scenario)
    env.offset = 2

def failure(episode):
    return episode.total_reward < LIMIT

def unused():
    return 7
"""


def digests(**arguments):
    """What the first worker says of the test that these arguments make."""
    with prepared(arguments) as call:
        idle = dict.fromkeys(["constructor", "apply", "max_steps", "stochastic", "ray", "robot"])
        request = {
            "settings": {
                **idle,
                "episode_timeout": None,
                "workers": 0,
                "edition": 2,
                **call.settings,
            },
            "sample": {"scenario": {}, "slots": [], "reset_seed": 0, "seed": 0, "fresh": True},
            "routes": {},
            "curves": [],
            "own_disturbances": {},
            "native": None,
            "user_judges": False,
            "agent_form": "python",
        }
        pool = call.host.connect(request)
        try:
            return pool.probe()["digests"]
        finally:
            pool.close()


def digests_of_project(folder, monkeypatch, workers=0, changes=()):
    files = {"project.py": PROJECT, "helper.py": "def squash(x):\n    return x / 2\n"}
    files |= {"scale.json": "1.5", "weights.npy": "0.25"}
    folder.mkdir()
    for name, text in files.items():
        text = text.replace(*changes) if changes else text
        if name == "weights.npy":
            np.save(folder / name, [float(text)])
        else:
            (folder / name).write_text(text)
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(folder)
        import project

        try:
            names = {name.lower(): f"py:project:{name}" for name in ("Env", "Agent", "apply")}
            return digests(**names, failure=project.failure, workers=workers)
        finally:
            del sys.modules["project"], sys.modules["helper"]


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("return 7", "return 8", set()),
        ("import helper", "# A comment\n\nimport helper", set()),
        ("calls = []", "calls = [{}]", set()),
        ("action * 1", "action * -1", {"env"}),
        ("1.5", "1.6", {"env"}),
        ("0.25", "0.26", {"agent"}),
        ("x / 2", "x / 3", {"agent"}),
        ("offset = 2", "offset = 3", {"apply"}),
        ("LIMIT = 0.5", "LIMIT = 0.4", {"failure"}),
    ],
)
def test_only_the_part_that_changed_gets_another_digest(tmp_path, monkeypatch, old, new, changed):
    before = digests_of_project(tmp_path / "before", monkeypatch)
    after = digests_of_project(tmp_path / "after", monkeypatch, changes=(old, new))
    assert set(before) == set(after) == {"env", "agent", "apply", "failure"}
    assert {part for part in before if before[part] != after[part]} == changed


def test_a_digest_is_the_same_in_a_worker(tmp_path, monkeypatch):
    here = digests_of_project(tmp_path / "here", monkeypatch)
    assert digests_of_project(tmp_path / "there", monkeypatch, workers=1) == here


def test_an_instance_s_settings_count_and_its_episodes_do_not():
    env = toys.Uneven()
    before = digests(env=env, agent=toys.constant())
    env.reset(seed=1)
    env.step([0])
    assert digests(env=env, agent=toys.constant()) == before
    env.scale = 2
    assert digests(env=env, agent=toys.constant())["env"] != before["env"]


@pytest.mark.parametrize("form", [lambda net: net, lambda net: lambda x: net(x)])
def test_a_module_s_weights_count(form):
    def of(seed):
        torch.manual_seed(seed)
        network = torch.nn.Sequential(torch.nn.Linear(1, 2), torch.nn.LSTM(2, 1))
        return digests(env=toys.Echo, agent=form(network))["agent"]

    assert of(0) == of(0) != of(1)


def test_a_model_s_weights_and_statistics_count():
    def of(seed, mean):
        envs = VecNormalize(VecFrameStack(DummyVecEnv([toys.Echo]), 2))
        envs.obs_rms.mean += mean
        return digests(env=toys.Echo, agent=PPO("MlpPolicy", envs, seed=seed))["agent"]

    assert of(0, 0) == of(0, 0)
    assert len({of(0, 0), of(1, 0), of(0, 1)}) == 3
