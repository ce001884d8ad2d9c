"""Gets pictures from an environment's own renderer."""

import contextlib
import numbers
import sys
from typing import Any

import gymnasium
import numpy as np
from PIL import Image

from falter._episodes.hooks import StepHook
from falter._support.importing import resolve
from falter._support.signatures import ANY_KEYWORD, parameter_names
from falter._video.headless import NO_OPENGL
from falter._video.reel import USUAL_SECONDS_PER_STEP, Cut, Reel, steps_of
from falter._workers import heartbeat
from falter.errors import InputError

MODE = "rgb_array"
_HOW_TO_RENDER = (
    'To be filmed, it must return an array of height × width × 3 from render(), with render_mode "'
    f'{MODE}". Without that, `falter report` plots its signals'
)


def takes_render_mode(env: Any) -> bool:
    """Whether the function that makes this environment has a `render_mode` parameter."""
    if isinstance(env, str) and env.startswith("gym:"):
        return _registered_takes_render_mode(env)
    factory = resolve(env) if isinstance(env, str) and env.startswith("py:") else env
    is_instance = not isinstance(factory, type) and hasattr(factory, "step")
    return callable(factory) and not is_instance and "render_mode" in parameter_names(factory)


def _registered_takes_render_mode(name: str) -> bool:
    # Whatever is wrong with the name is said once the environment is made.
    with contextlib.suppress(Exception):
        module, _, identifier = name.removeprefix("gym:").rpartition(":")
        if module:
            __import__(module)
        maker: Any = gymnasium.spec(identifier).entry_point
        if isinstance(maker, str):
            maker = gymnasium.envs.registration.load_env_creator(maker)
        modes = getattr(maker, "metadata", {}).get("render_modes") or ()
        return MODE in modes and bool({"render_mode", ANY_KEYWORD} & parameter_names(maker))
    return False


class FilmHook(StepHook):
    """Takes a picture after each step of a cut, into `reel`."""

    def __init__(self, env: Any, cut: Cut, last_step: int, has_opengl: bool) -> None:
        self._env = env
        self._core = getattr(env, "unwrapped", env)
        self._has_opengl = has_opengl
        self.reel = _empty_reel(self._core)
        self._steps = steps_of(cut, self.reel.seconds_per_step)
        self._last_step = min(last_step, cut["until"])
        self._step = 0

    def begin(self, observation: Any, info: dict[str, Any]) -> None:
        mujoco = sys.modules.get("mujoco")
        holds_a_model = mujoco and isinstance(getattr(self._core, "model", None), mujoco.MjModel)
        if holds_a_model and not self._has_opengl:
            raise InputError(NO_OPENGL)
        if holds_a_model:
            _follow_the_robot(self._core)
        self._take_if_due()

    def watch(self, observation: Any, action: Any, reward: float, info: dict[str, Any]) -> None:
        self._step += 1
        self._take_if_due()

    def _take_if_due(self) -> None:
        if self._step in self._steps or self._step == self._last_step:
            self.reel.add(self._step, _as_image(self._render()))
            # Drawing is slow, and must not count towards the episode's time limit.
            heartbeat.beat()

    def _render(self) -> Any:
        try:
            if not callable(getattr(self._env, "render", None)):
                raise NotImplementedError
            if "mode" in parameter_names(self._core.render):
                return self._core.render(mode=MODE)
            return self._render_in_mode()
        except NotImplementedError:
            raise InputError(f"the environment has no renderer. {_HOW_TO_RENDER}") from None
        except (ImportError, gymnasium.error.DependencyNotInstalled) as cause:
            raise InputError(f"the environment's renderer lacks a package: {cause}") from None
        except Exception as cause:
            if "mujoco" in sys.modules and not self._has_opengl:
                raise InputError(f"{NO_OPENGL} ({cause})") from None
            raise

    def _render_in_mode(self) -> Any:
        """Most environments read their mode as they render, so any factory's can be filmed."""
        before = getattr(self._core, "render_mode", None)
        if before == MODE:
            return self._env.render()
        self._core.render_mode = MODE
        try:
            # The wrappers that Gymnasium adds have noted the other mode.
            return self._core.render()
        finally:
            self._core.render_mode = before


def _follow_the_robot(core: Any) -> None:
    """Gymnasium's default camera stands still, so that a robot walks out of the picture."""
    renderer = getattr(core, "mujoco_renderer", None)
    is_chosen = any(getattr(core, name, None) is not None for name in ("camera_id", "camera_name"))
    if renderer is not None and not is_chosen:
        with contextlib.suppress(KeyError):
            renderer.camera_id = core.model.camera("track").id


def _empty_reel(core: Any) -> Reel:
    def is_positive(value: Any) -> bool:
        return isinstance(value, numbers.Real) and 0 < float(value) < np.inf

    if is_positive(getattr(core, "dt", None)):
        return Reel(float(core.dt), is_timed=True)
    rate: Any = (getattr(core, "metadata", None) or {}).get("render_fps")
    return Reel(1 / float(rate) if is_positive(rate) else USUAL_SECONDS_PER_STEP, is_timed=False)


def _as_image(rendered: Any) -> Image.Image:
    if isinstance(rendered, Image.Image):
        return rendered.convert("RGB")
    pixels = np.asarray(rendered)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    has_colours = pixels.ndim == 3 and pixels.shape[2] in (3, 4)
    if pixels.dtype.kind not in "uif" or pixels.size == 0 or not (has_colours or pixels.ndim == 2):
        what = f"an array of shape {pixels.shape}" if pixels.ndim else repr(rendered)[:40]
        raise InputError(f"the environment's render() gave {what}. {_HOW_TO_RENDER}")
    if pixels.dtype.kind == "f" and pixels.max() <= 1:
        pixels = 255 * pixels
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).convert("RGB")
