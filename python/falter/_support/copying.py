"""Pickles users' objects so that the copy behaves as the original does."""

import io
import sys
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import cloudpickle

# Packages whose own ways of pickling lose nothing that could change an episode.
_FAITHFUL = sys.stdlib_module_names | {"numpy", "torch", "stable_baselines3", "falter"}


@dataclass
class Pickled:
    content: bytes
    # Whether some object chose for itself what to save, so that the copy may lack something.
    may_be_lossy: bool


def pickled(value: Any, carries_attributes: bool = True) -> Pickled:
    """Gymnasium's `EzPickle` saves only the arguments of an environment's constructor, and so
    loses what the user set later. With `carries_attributes`, the copy gets those attributes too.
    """
    buffer = io.BytesIO()
    pickler = _Pickler(buffer, carries_attributes)
    pickler.dump(value)
    return Pickled(buffer.getvalue(), pickler.may_be_lossy)


def is_pickled_as_arguments(value: Any) -> bool:
    save = getattr(type(value), "__getstate__", None)
    return getattr(save, "__qualname__", None) == "EzPickle.__getstate__"


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, carries_attributes: bool) -> None:
        super().__init__(file)
        self._carries_attributes = carries_attributes
        self.may_be_lossy = False

    def reducer_override(self, value: Any) -> Any:
        for name in ("__getstate__", "__reduce__", "__reduce_ex__"):
            save = getattr(type(value), name, None)
            if isinstance(save, FunctionType):
                self.may_be_lossy |= save.__module__.partition(".")[0] not in _FAITHFUL
        if self._carries_attributes and is_pickled_as_arguments(value):
            # Imported here, since NumPy is slow to import and only an environment gets this far.
            from falter._support.attributes import data_attributes, put_attributes

            arguments = (type(value), value.__getstate__())
            return _construct, arguments, data_attributes(value), None, None, put_attributes
        return super().reducer_override(value)


def _construct(kind: Any, arguments: dict[str, Any]) -> Any:
    made = kind.__new__(kind)
    made.__setstate__(arguments)
    return made
