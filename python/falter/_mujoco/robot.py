"""A `mujoco:` environment."""

from typing import Any

import gymnasium
import mujoco
import numpy as np
from numpy.typing import NDArray

from falter._mujoco import anatomy
from falter._mujoco.offers import at_rest
from falter._mujoco.robot_disturbances import RobotSource
from falter._mujoco.scene import Scene
from falter._mujoco.walker import Functions, Walker

Observation = NDArray[np.float32]

_PICTURE = (480, 640)  # rows and columns


class Robot(gymnasium.Env[Observation, Any]):
    """A step's reward is the metres that it gains in the commanded direction. A fall ends it."""

    render_mode = "rgb_array"
    # A scenario sets these, at the start or at any step.
    command_x = 0.5
    command_y = 0.0
    command_yaw = 0.0

    def __init__(self, scene: Scene, table: dict[str, Any], functions: Functions) -> None:
        self.walker = walker = Walker(scene, table, functions)
        self.falter_source = RobotSource(walker)
        self.dt = walker.control_period
        self.max_episode_steps: int = walker.wiring["steps"]
        self.metadata = {
            "render_modes": ["rgb_array"],
            "render_fps": 1 / self.dt,
            "version": f"scene {scene.digest[:16]}",
        }
        self.observation_space = _unbounded(walker.wiring["layout"]["size"])
        self.action_space = _unbounded(len(walker.wiring["drives"]))
        self._steps = 0
        self._camera: _Camera | None = None

    @property
    def model(self) -> mujoco.MjModel:
        return self.walker.rig.model

    @property
    def data(self) -> mujoco.MjData:
        return self.walker.rig.data

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._steps = 0
        # A renderer holds its own copy of the floor's bumps.
        self.close()
        command = (self.command_x, self.command_y, self.command_yaw)
        return self.walker.begin(command, self.falter_source)[0], {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        command = (self.command_x, self.command_y, self.command_yaw)
        observation, gained, has_fallen = self.walker.step(action, command, self.falter_source)
        self._steps += 1
        if has_fallen or self._steps >= self.max_episode_steps:
            return observation, gained, has_fallen, not has_fallen, self.summary()
        return observation, gained, False, False, {}

    def summary(self) -> dict[str, Any]:
        """How the episode has gone, which is its last `info`."""
        controller = self.walker.controller
        walked = controller.walked()
        source = self.falter_source
        return {
            "is_success": walked["fall"] is None,
            "walks": controller.walks(),
            "fall": walked["fall"],
            "distance": walked["distance"],
            **{name: source.signal(name) for name in source.signal_names},
        }

    def render(self) -> Any:
        if self._camera is None:
            self._camera = _Camera(self.model, self.walker.scene.base)
        return self._camera.picture(self.data)

    def close(self) -> None:
        if self._camera is not None:
            self._camera.renderer.close()
            self._camera = None


def _unbounded(size: int) -> gymnasium.Space[Any]:
    return gymnasium.spaces.Box(-np.inf, np.inf, (size,), np.float32)


class _Camera:
    """Follows the base from ahead and to its right."""

    def __init__(self, model: mujoco.MjModel, base: anatomy.Base) -> None:
        model.vis.global_.offheight, model.vis.global_.offwidth = _PICTURE
        self.renderer = mujoco.Renderer(model, *_PICTURE)
        # Shadows and reflections take most of the time without a GPU.
        self.renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self.renderer.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._base = base
        self._view = mujoco.MjvCamera()
        self._view.distance = 3.5 * anatomy.body_size(model, at_rest(model), base)
        self._view.azimuth = 120.0
        self._view.elevation = -15.0
        self._height: float | None = None
        self._shown = mujoco.MjvOption()
        # Group 2 holds the meshes that are for show. A scene without them has only its colliders.
        has_meshes = np.any(
            (model.geom_group == 2) & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)
        )
        self._shown.geomgroup[3] = not has_meshes

    def picture(self, data: mujoco.MjData) -> Any:
        x, y, z = data.xpos[self._base.body]
        self._height = self._height or 0.8 * z
        self._view.lookat[:] = x, y, self._height
        self.renderer.update_scene(data, self._view, self._shown)
        return self.renderer.render()
