"""`watch`, checked on the pixels of what it writes."""

import os
import subprocess
import sys
from typing import ClassVar

import falter
import gymnasium as gym
import imageio.v3 as imageio
import numpy as np
import pytest

STEPS = 20
TITLE_HEIGHT = 20


class Lamp(gym.Env):
    """Its picture's red counts the steps, and its green is the last action."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space = gym.spaces.Box(0, STEPS, (1,))
    action_space = gym.spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.level = 0, 1.0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        self.level = float(action[0])
        info = {"is_success": self.level > 0.5}
        return np.array([self.steps], np.float32), self.level, False, self.steps == STEPS, info

    def render(self):
        if self.render_mode == "rgb_array":
            return np.full((30, 40, 3), (10 * self.steps, 200 * self.level, 0), np.uint8)
        return None


class Blind(Lamp):
    render = gym.Env.render


def bright(observation):
    return np.ones(1)


def dimmed(env=Lamp, **settings):
    disturb = {"action_scale": {"low": 0.2, "high": 1}}
    scenarios = [{"action_scale": 0.25}]
    return falter.run(env, bright, scenarios=scenarios, disturb=disturb, workers=0, **settings)


def colours(path, across):
    """The colour in each frame, at that share of its width and below the title."""
    frames = imageio.imread(path, index=None) if path.suffix == ".gif" else imageio.imiter(path)
    return np.array(
        [frame[TITLE_HEIGHT + 50, int(across * frame.shape[1]), :3] for frame in frames]
    )


def first_failure(run):
    return run.failures[0].index


@pytest.mark.parametrize("name", ["clip.mp4", "clip.gif"])
def test_a_clip_shows_each_step_disturbed_beside_the_nominal_episode(name, tmp_path):
    run = dimmed()
    clip = falter.watch(run, episode=first_failure(run), out=name, beside_nominal=True, workers=0)
    assert (clip["frames"], clip["repeated"], clip.warnings) == (STEPS + 1, True, [])
    for across, green in [(0.25, 50), (0.75, 200)]:
        expected = [(10 * step, green if step else 200, 0) for step in range(STEPS + 1)]
        shown = colours(tmp_path / name, across)[: STEPS + 1]
        assert np.abs(shown.astype(int) - expected).max() <= 8


def test_an_episode_that_does_not_repeat_is_warned_of_and_kept_out_of_the_report():
    run = dimmed()
    clip = falter.watch(run, out="clip.gif", agent=lambda observation: np.zeros(1), workers=0)
    assert "replay-differs" in [warning["code"] for warning in clip.warnings]
    assert not clip["repeated"]
    assert "data:image" not in run.report().read_text()


def test_a_suite_case_is_watched():
    falter.save_suite(dimmed(), out="cases.toml", no_shrink=True, workers=0)
    clip = falter.watch("cases.toml", case=1, env=Lamp, agent=bright, out="a.gif", workers=0)
    assert abs(int(colours(clip.out, 0.5)[5, 1]) - 50) <= 8
    with pytest.raises(falter.InputError, match="has no case 2"):
        falter.watch("cases.toml", case=2, env=Lamp, agent=bright)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"out": "clip.avi"}, "must end in .mp4 or .gif"),
        ({"episode": 999}, "999"),
        ({"cause": 1}, "lists no causes"),
        ({"case": 1}, "is for a suite"),
        ({"cause": 1, "episode": 0}, "only one of"),
    ],
)
def test_what_cannot_be_shown_is_refused(settings, message):
    with pytest.raises(falter.InputError, match=message):
        falter.watch(dimmed(), workers=0, **settings)


def test_an_environment_with_no_renderer_says_so(tmp_path):
    with pytest.raises(falter.InputError, match="has no renderer"):
        falter.watch(dimmed(Blind), out="clip.gif", workers=0)
    assert not (tmp_path / "clip.gif").exists()


def test_a_missing_encoder_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(falter.InputError, match="pip install imageio-ffmpeg"):
        falter.watch(dimmed(), out="clip.mp4")


def test_the_report_embeds_a_clip_of_each_cause():
    disturb = {"action_scale": {"low": 0.2, "high": 1}}
    hunt = falter.hunt(Lamp, bright, budget=150, disturb=disturb, workers=0)
    watched = falter.watch(hunt, workers=0)
    examples = [cause["example"] for cause in hunt.causes]
    assert examples
    assert [clip["episode"] for clip in watched.clips] == examples
    page = watched.report.read_text()
    assert page.count("data:video/mp4;base64,") == len(examples)
    assert "<h2>Clips</h2>" not in page, "a clip belongs under its cause"


def test_a_native_episode_is_drawn():
    run = falter.run("parking", "builtin:demo", random=1, threads=1)
    first, *_, last = imageio.imiter(falter.watch(run, episode=0).out)
    assert np.abs(first.astype(int) - last)[TITLE_HEIGHT:-50].max() > 100


def test_a_plot_names_its_signal_its_rule_and_the_disturbance():
    rules = {"lit": {"always": "level", "above": 0.5}}
    disturb = {"action_scale": {"low": 0.2, "high": 1, "start": 5, "stop": 10}}
    run = falter.run(
        Lamp,
        bright,
        scenarios=[{"action_scale": 0.25}],
        disturb=disturb,
        signals={"level": "reward"},
        rules=rules,
        workers=0,
    )
    timeline = run.report().read_text().partition('<svg class="timeline"')[2].partition("</svg>")[0]
    for words in [">level<", "lit broke at step 6: always over 0.5", ">action_scale<"]:
        assert words in timeline
    # The axis runs from 220 to 592, so each of the 20 steps is 18.6 wide.
    assert '<path class="broken" d="M332 ' in timeline
    assert '<path class="acting solid" d="M313 ' in timeline
    assert "h93v12" in timeline


@pytest.mark.parametrize(
    ("env", "agent"),
    [
        ("Hopper-v5", "ppo/Hopper-v3_1/Hopper-v3.zip"),
        ("CartPole-v1", "ppo/CartPole-v1_1/CartPole-v1.zip"),
    ],
)
def test_gymnasium_renders_with_no_display(env, agent, data, tmp_path):
    run = falter.run(f"gym:{env}", data / "zoo" / agent, random=1, max_steps=15, workers=0)
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL", "PYOPENGL_PLATFORM", "SDL_VIDEODRIVER")
    variables = {name: value for name, value in os.environ.items() if name not in unset}
    command = [sys.executable, "-m", "falter", "watch", run.out, "--episode", "0"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    assert (run.out / "clips" / "episode-0.mp4").exists()
    first, *_, last = imageio.imiter(tmp_path / "episode-0.mp4")
    scene = slice(TITLE_HEIGHT, -50)
    assert first[scene].std() > 10
    assert np.abs(first.astype(int) - last)[scene].max() > 50
