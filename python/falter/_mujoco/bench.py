"""Plays the episodes with which `falter diagnose` tries one wiring after another."""

from typing import Any

from falter._agents.files import FilePolicy
from falter._agents.python import PythonAgent
from falter._mujoco.robot import Robot
from falter._mujoco.scene import Scene
from falter._mujoco.walker import Functions, scene_facts

# A robot is getting nowhere if, after these seconds, it has covered under this share of the way.
_PATIENCE = 3.0
_HOPELESS_SHARE = 0.15


class Bench:
    """`Bench` in `crates/robot/src/diagnose/mod.rs` describes what `play` takes and gives."""

    def __init__(
        self, scene: Scene, functions: Functions, agent: FilePolicy | PythonAgent | None
    ) -> None:
        self._scene = scene
        self._functions = functions
        self._agent = agent
        self.scene_facts = scene_facts(scene, functions)
        self.policy_facts: dict[str, Any] = {}
        if isinstance(agent, FilePolicy):
            self.policy_facts = {
                "inputs": agent.observation_size,
                "outputs": agent.action_size,
                "statistics": agent.normaliser and [part.tolist() for part in agent.normaliser],
            }

    def play(self, table: dict[str, Any], walk: dict[str, Any]) -> dict[str, Any]:
        agent = self._agent
        assert agent is not None
        robot = Robot(self._scene, table, self._functions)
        robot.command_x, robot.command_y, robot.command_yaw = walk["command"]
        robot.walker.rig.reset()
        clearance = robot.walker.rig.clearance()
        robot.falter_source.begin(walk["disturbances"] or {}, seed=0)
        observation, info = robot.reset()
        agent.begin(0)
        observations: list[list[float]] = []
        review_step = round(_PATIENCE / robot.dt) if walk["may_give_up"] else None
        for step in range(robot.max_episode_steps):
            if step < walk["observations"]:
                observations.append(observation.tolist())
            if step == review_step and _is_hopeless(robot.walker.controller.walked()):
                break
            if isinstance(agent, FilePolicy):
                action = agent.act(observation.astype(float))
            else:
                action = agent.act(observation, robot, info)
            observation, _, has_fallen, _, info = robot.step(action)
            if has_fallen:
                break
        walked = robot.walker.controller.walked()
        return {"walked": walked, "observations": observations, "clearance": clearance}


def _is_hopeless(walked: dict[str, Any]) -> bool:
    return bool(walked["distance"] < _HOPELESS_SHARE * walked["commanded_distance"])
