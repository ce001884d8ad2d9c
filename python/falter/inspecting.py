"""What falter understands of an agent, and whether two files hold the same policy."""

# The function here is a signature, and `implemented_by` gives it its body.
# mypy: disable-error-code="empty-body"

from collections.abc import Sequence
from typing import Any

from falter import _commands
from falter._support.keywords import implemented_by
from falter.api import File
from falter.findings import Inspection


@implemented_by(_commands.inspect)
def inspect(
    agent: File,
    *,
    against: File | None = None,
    observations: Any = None,
    sequence: bool | None = None,
    stochastic: bool | None = None,
    vecnormalize: File | None = None,
    no_normalize: bool | None = None,
    wrapped: bool | None = None,
    observation_keys: Sequence[str] | None = None,
    rescale_actions: bool | None = None,
    action_output: str | None = None,
    activation: str | None = None,
    against_vecnormalize: File | None = None,
    against_action_output: str | None = None,
    config: File | None = None,
    seed: int | None = None,
) -> Inspection:
    """Describe an agent. With `against`, say whether the two are the same policy.

    Args:
        agent: An agent file, or a `py:module:factory` name.
        against: Another one, such as the export of the first.
        observations: Raw observations to act on, as an array, a list or a JSON file.
        sequence: The observations are the steps of one episode, as they always are for `against`.
        against_action_output: Which of the other agent's outputs is its action.
    """
