"""Records training episodes as a history for later hunts."""

import contextlib
import copy
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from falter import _native
from falter._episodes import delivery
from falter._episodes.info import InfoReader
from falter._episodes.judging import describe_ending, judge
from falter._support.conversion import to_plain
from falter._support.snapshots import snapshot
from falter.episode import Episode
from falter.errors import InputError
from falter.fields import Field


class RecordScenarios(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Appends a line to `path` for each finished episode. Several processes may share the file.

    An episode's scenario is the first of these that there is:

    - what `scenario(env)` returns just after `reset`, where the environment draws its own;
    - a draw from `space`, which the wrapper delivers as a hunt would;
    - the options given to `reset`;
    - the seed given to `reset`, which the wrapper draws if there is none.

    `failure` is a function or a table, as in `falter.hunt`. With `total_steps`, the steps that
    this environment will take in all, each line also has the training's `progress` in percent.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        path: str | os.PathLike[str],
        *,
        scenario: Callable[[Any], Mapping[str, Any]] | None = None,
        space: Mapping[str, Field | Mapping[str, Any]] | None = None,
        constraints: Sequence[str] = (),
        failure: Callable[[Episode], bool] | Mapping[str, Any] | None = None,
        total_steps: int | None = None,
    ) -> None:
        super().__init__(env)
        table = {} if failure is None or callable(failure) else failure
        stated = {
            "env": "object:",
            "space": space or {},
            "constraints": constraints,
            "failure": table,
        }
        settings = to_plain(stated, "the arguments")
        self._rules = _native.Rules(settings)
        declared = {} if scenario else settings["space"]
        self._routes = {
            name: "seed" if field.get("type") == "seed" else field.get("via", "options")
            for name, field in declared.items()
        }
        for name, via in self._routes.items():
            if via in ("constructor", "function"):
                raise InputError(
                    f"a wrapper cannot set `{name}` via {via}; pass `scenario` to read it"
                )
        self._path = Path(path)
        self._scenario = scenario
        self._total_steps = total_steps
        self._failure = failure if callable(failure) else None
        has_condition = callable(failure) or bool(table.keys() - {"margin", "kind"})
        self._info_reader = InfoReader(settings["failure"], has_condition)
        self._draws = np.random.default_rng()
        self._steps_taken = 0
        self._episode: Episode | None = None
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.touch()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._draws = np.random.default_rng(seed)
        draw = int(self._draws.integers(2**31))
        routes = self._routes
        scenario = self._rules.sample(draw) if routes else copy.deepcopy(options or {})
        if drawn := delivery.routed(scenario, routes, "options"):
            options = delivery.nested(drawn, options or {})
        if not scenario and self._scenario is None:
            seed = draw if seed is None else seed
            scenario = {"seed": seed}
        seed = next(iter(delivery.routed(scenario, routes, "seed").values()), seed)
        delivery.set_attributes(self.env, delivery.routed(scenario, routes, "attribute"))
        observation, info = self.env.reset(seed=seed, options=options)
        observation = delivery.set_state(
            self.env, delivery.routed(scenario, routes, "state"), observation
        )
        if self._scenario is not None:
            scenario = to_plain(self._scenario(self.env), "the scenario")
        self._episode = Episode(scenario, seed, observations=[copy.deepcopy(observation)])
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        # The environment may change the action in place.
        chosen = snapshot(action) if self._failure else None
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps_taken += 1
        if (episode := self._episode) is not None:
            episode.steps += 1
            episode.total_reward += float(reward)
            if self._failure is not None:
                episode.add(observation, chosen, float(reward), info)
            if terminated or truncated:
                episode.end(terminated)
                # An episode whose verdict rests on NaN is left out, and the training goes on.
                with contextlib.suppress(FloatingPointError):
                    self._write(
                        episode, describe_ending(episode, observation, info, self._info_reader)
                    )
                self._episode = None
        return observation, reward, terminated, truncated, info

    def _write(self, episode: Episode, rollout: dict[str, Any]) -> None:
        scenario = to_plain(episode.scenario, "the scenario")
        judged = (
            judge(self._failure, episode)
            if self._failure
            else self._rules.verdict(scenario, rollout)
        )
        line = {
            "scenario": episode.scenario,
            "failed": judged == "fail",
            "verdict": judged,
            "seed": episode.seed,
            "steps": episode.steps,
        }
        if np.isfinite(episode.total_reward):
            line["return"] = episode.total_reward
        if self._total_steps:
            line["progress"] = min(100.0, 100 * self._steps_taken / self._total_steps)
        # One unbuffered write in append mode keeps lines from different processes whole.
        with self._path.open("ab", buffering=0) as history:
            history.write(f"{json.dumps(to_plain(line, 'the scenario'))}\n".encode())
