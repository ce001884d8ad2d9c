"""An agent in Python that acts in many episodes with one call."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from falter._agents.base import Question
from falter._agents.python import PythonAgent
from falter._support import batches, spaces
from falter._support.seeding import global_states
from falter._support.tracebacks import describe_error
from falter.errors import InputError

# The agent is questioned again after each of its first calls, and from then on after one in many.
_FIRST_CHECKED = 64
_CHECK_INTERVAL = 128

DRAWS_NUMBERS = "the agent draws random numbers, from a generator that the episodes would share"


def refuse_batches(reason: str) -> NoReturn:
    raise InputError(f"`agent_batch` cannot be used here: {reason}")


class BatchedAgent:
    """Every call has `size` rows, however few episodes are running.

    A library picks its kernel by the shapes, and may treat a matrix's last rows apart. With one
    shape, and an episode always in the same row, an action's bits depend on no other episode.
    An agent for which that does not hold is refused.
    """

    def __init__(self, agent: PythonAgent, size: int, action_space: Any) -> None:
        if agent.stochastic and agent.uses("stochastic"):
            refuse_batches("with `stochastic`, one generator would sample for several episodes")
        if agent.has_reset():
            refuse_batches("the agent has a `reset`, so it holds one episode's state at a time")
        self.size = size
        self._agent = agent
        self._space = copy.deepcopy(action_space)
        # The rows that are at their episode's first step, and those with other actions.
        self._starting: set[int] = set()
        self._unusual: set[int] = set()
        self._preprocessing: dict[int, list[Any]] = {}
        self._calls = 0
        self._held: dict[tuple[int, str], Any] | None = None
        # The inputs of the last call that was checked, and its actions.
        self._earlier: tuple[list[Any], Any] | None = None

    def begin(self, row: int, env: Any) -> None:
        """Starts an episode in this row."""
        self._starting.add(row)
        is_usual = batches.are_same_space(getattr(env, "action_space", None), self._space)
        (self._unusual.discard if is_usual else self._unusual.add)(row)
        if self._agent.preprocessing and row not in self._preprocessing:
            self._preprocessing[row] = [step.for_another() for step in self._agent.preprocessing]

    def act(self, asked: Mapping[int, Question]) -> dict[int, Any]:
        """For each row, its action, or else the exception that is its episode's error."""
        if self._held is None:
            self._agent.begin(0)
            self._held = self._agent.modules.numbers()
        answers: dict[int, Any] = {}
        inputs = self._inputs(asked, answers)
        if not inputs:
            return answers
        filler = next(iter(inputs.values()))
        actions = self._try([inputs.get(row, filler) for row in range(self.size)])
        usual = None if self._unusual else batches.all_actions(actions, self._space)
        if usual is not None and not answers:
            return {row: usual[row] for row in inputs}
        for row, own in inputs.items():
            space = getattr(asked[row][1], "action_space", None)
            try:
                if isinstance(actions, BaseException):
                    answers[row] = self._alone(row, own, space)
                else:
                    answers[row] = spaces.only_action(batches.row_of(actions, row), space)
            except _RefusalError as refusal:
                refuse_batches(str(refusal))
            except TimeoutError:
                raise
            except (Exception, SystemExit) as error:
                answers[row] = error
        return answers

    def _inputs(self, asked: Mapping[int, Question], errors: dict[int, Any]) -> dict[int, Any]:
        """For each row, its observation, whether that is its first, and any action mask."""
        starting, self._starting = self._starting, set()
        if not (self._preprocessing or self._agent.takes_masks):
            return {row: (question[0], row in starting, None) for row, question in asked.items()}
        inputs = {}
        for row, (observation, env, info) in asked.items():
            try:
                if row in self._preprocessing:
                    batch = spaces.batch_of_one(observation)
                    for step in self._preprocessing[row]:
                        batch = step.apply(batch, row in starting)
                    observation = batches.row_of(batch, 0, keeps_axis=False)
                inputs[row] = observation, row in starting, self._agent.mask_of(env, info)
            except (Exception, SystemExit) as error:
                errors[row] = error
        return inputs

    def _try(self, rows: list[Any]) -> Any:
        """The batch of actions, or the exception that came in its place."""
        self._calls += 1
        try:
            actions = self._call(rows)
            if self._calls <= _FIRST_CHECKED or self._calls % _CHECK_INTERVAL == 0:
                self._check(rows, actions)
        except _RefusalError as refusal:
            refuse_batches(str(refusal))
        except TimeoutError:
            raise
        except (Exception, SystemExit) as error:
            return error
        return actions

    def _alone(self, row: int, own: Any, space: Any) -> Any:
        """One row's action when the batch has failed, so that only its own fault is its error."""
        actions = self._try([own] * self.size)
        if not isinstance(actions, BaseException):
            return spaces.only_action(batches.row_of(actions, row), space)
        observation, is_first, mask = own
        masks = None if mask is None else mask[None]
        single, _ = self._agent.call(spaces.batch_of_one(observation), None, [is_first], masks)
        spaces.only_action(single, space)
        cause = str(actions) if isinstance(actions, InputError) else describe_error(actions)
        raise _RefusalError(f"the agent acts on one observation, but not on {self.size}:\n{cause}")

    def _call(self, rows: Sequence[Any]) -> Any:
        observations, starts, masks = zip(*rows, strict=True)
        has_masks = self._agent.takes_masks and any(mask is not None for mask in masks)
        actions, state = self._agent.call(
            batches.stacked(observations),
            None,
            starts,
            batches.stacked(masks) if has_masks else None,
        )
        if state is not None:
            raise _RefusalError("the agent returns a state, so it has a memory")
        return batches.as_batch(actions, self._space, self.size)

    def _check(self, rows: list[Any], actions: Any) -> None:
        """Asks again, with every second row from an earlier call. No action may have changed."""
        for key, value in self._agent.modules.numbers().items():
            if self._held is not None and self._held.get(key) != value:
                raise _RefusalError(f"the agent changes its `{key[1]}`, so it may have a memory")
        # An environment may write its next observation into the same array.
        latest = copy.deepcopy(rows), actions
        earlier, self._earlier = self._earlier or latest, latest
        sources = [(earlier, latest)[(row + self._calls) % 2] for row in range(self.size)]
        generators = global_states()
        try:
            again = self._call([source[0][row] for row, source in enumerate(sources)])
        except batches.UnevenError:
            return
        if global_states() != generators:
            raise _RefusalError(DRAWS_NUMBERS)
        for row, source in enumerate(sources):
            if not batches.are_equal(batches.row_of(again, row), batches.row_of(source[1], row)):
                raise _RefusalError(
                    "the agent gave two actions for one observation, so it has a memory, "
                    "samples its actions, or lets a batch's rows affect each other"
                )


class _RefusalError(Exception):
    """Why the agent cannot be given batches. It must not pass for one episode's error."""
