"""What is for robots alone. Every other function takes a `mujoco:` environment too."""

# The function here is a signature, and `implemented_by` gives it its body.
# mypy: disable-error-code="empty-body"

from collections.abc import Mapping
from typing import Any

from falter import _commands
from falter._support.keywords import implemented_by
from falter.api import File, Space
from falter.findings import Diagnosis


@implemented_by(_commands.diagnose)
def diagnose(
    env: str | None = None,
    agent: Any = None,
    *,
    robot: Mapping[str, Any] | None = None,
    deploy: File | None = None,
    space: Space | None = None,
    vecnormalize: File | None = None,
    action_output: str | None = None,
    activation: str | None = None,
    config: File | None = None,
) -> Diagnosis:
    """Check that a robot walks as it is wired, and if not, look for the change that makes it walk.

    Args:
        env: The scene, as "mujoco:scene.xml".
        space: It is tried at the nominal values of the commands here; 0.5 m/s ahead by default.
    """
