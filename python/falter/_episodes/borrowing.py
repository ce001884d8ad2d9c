"""Leaves an environment that belongs to the user as it was."""

import contextlib
import copy
from collections.abc import Mapping
from typing import Any

from falter._episodes import delivery
from falter._support.attributes import data_attributes, put_attributes
from falter._support.bytecode import running_state


class SavedSettings:
    """What scenarios, `apply` and `max_steps` may change in an environment, as it is now.

    What the environment's own `reset` and `step` change is left out, unless `with_state` is set.
    """

    def __init__(self, env: Any, routes: Mapping[str, str], with_state: bool = False) -> None:
        self._env = env
        self._layers = []
        for layer in delivery.wrapper_layers(env):
            left_out = set() if with_state else running_state(type(layer))
            attributes = data_attributes(layer)
            kept = {name: attributes[name] for name in attributes.keys() - left_out}
            self._layers.append((layer, copy.deepcopy(kept)))
        self._fields = {}
        for name in (name for name, via in routes.items() if via == "attribute"):
            # A field may name an attribute that does not exist yet.
            with contextlib.suppress(AttributeError, LookupError, TypeError):
                self._fields[name] = copy.deepcopy(delivery.get_attribute(env, name))

    def restore(self) -> None:
        for layer, attributes in self._layers:
            put_attributes(layer, attributes)
        delivery.set_attributes(self._env, self._fields)
