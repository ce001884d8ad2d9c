"""Disturbances of your own, which act at each step."""

from typing import TYPE_CHECKING, Any

from falter.fields import Field

if TYPE_CHECKING:
    import numpy as np


class Disturbance:
    """Subclass this, override any of its methods, and pass an instance in `disturb=`.

    ```python
    class Gust(falter.Disturbance):
        def before_step(self, env, value, step):
            env.unwrapped.state[1] += value * self.rng.normal()


    falter.hunt(env, agent, budget=500, disturb={"gust": Gust(falter.Real(0, 0.5))})
    ```

    `field` says which values it takes, and may have a window or a curve. It is nominal at 0 unless
    it states otherwise. Each method gets the value in force at that step, which is the nominal one
    outside the window, and the number of steps taken so far.
    """

    field: Field | None = None
    # Made anew for each episode, from the episode's seed and the disturbance's name.
    rng: "np.random.Generator"

    def __init__(self, field: Field | None = None) -> None:
        if field is not None:
            self.field = field

    def begin(self, env: Any) -> None:
        """Called after `reset`."""

    def change_observation(self, observation: Any, value: Any, step: int) -> Any:
        """Returns what the agent sees. `observation` is a copy, so it may be changed in place."""
        return observation

    def change_action(self, action: Any, value: Any, step: int) -> Any:
        """Returns what the environment gets."""
        return action

    def before_step(self, env: Any, value: Any, step: int) -> None:
        """Acts on the environment, just before its `step`."""

    def end(self, env: Any) -> None:
        """Called after the episode, even one that raised. Undo here what `reset` would not."""
