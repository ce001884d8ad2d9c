"""A SHA-256 for each part of a test that is Python code or an object.

A digest must be the same in any process and folder while its part is unchanged, or else a run
could not be resumed. It must change with the part's code, its numbers and the files that it was
made from, or else a stored answer would be given for another test. So it covers:

- compiled code without file names and line numbers, with the globals that the code mentions;
- the attributes of objects, but not those that they change as they run;
- of installed libraries only the names, since a run records the environment's version apart.
"""

import argparse
import contextlib
import enum
import functools
import hashlib
import importlib.util
import inspect
import os
import re
import site
import sys
import sysconfig
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from falter._agents.sb3 import is_model
from falter._episodes import delivery
from falter._support import bytecode
from falter._support.attributes import data_attributes, is_physics_model

# A part with more objects than this gets no digest, since that would take seconds.
_MAX_OBJECTS = 500_000
# Libraries that are written in C open these without Python seeing it, so a string that names
# such a file stands for its content.
_MODEL_FILE = re.compile(r"\.(onnx|pth?|jit|ckpt|safetensors|np[yz]|zip|xml|urdf)$")
# Numbers from here to the present are taken to be readings of the clock, in seconds.
_EARLIEST_TIME = 1.7e9
_LIBRARY_FOLDERS = tuple(
    os.path.join(os.path.realpath(folder), "")
    for folder in (
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[1]),
    )
)
_NORMALISATION = ("obs_rms", "norm_obs", "norm_obs_keys", "clip_obs", "epsilon")
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/")

# The sets to which `_note_opened` adds the files that are being read.
_recordings: list[set[str]] = []


def digest_of(*parts: Any, files: Iterable[str] = ()) -> str | None:
    """`None` where the parts are too large, or cannot be looked into."""
    try:
        hasher = _Hasher()
        content = sorted(_file_digest(path) for path in files if os.path.isfile(path))
        # What the user names is read even if it is installed as a library.
        code = [part.__code__ for part in parts if isinstance(part, FunctionType)]
        return hasher.digest([parts, code, content]).hex()
    except Exception:
        return None


@contextlib.contextmanager
def recording_reads(files: set[str]) -> Iterator[None]:
    """Adds to `files` the user's own data files that the block reads."""
    _listen_for_opens()
    opened: set[str] = set()
    _recordings.append(opened)
    try:
        yield
    finally:
        _recordings.pop()
    for path in map(os.path.realpath, opened):
        is_code = path.endswith((".py", ".pyc"))
        if not (is_code or path.startswith(_LIBRARY_FOLDERS + _SYSTEM_FOLDERS)):
            files.add(path)


@functools.cache
def _listen_for_opens() -> None:
    sys.addaudithook(_note_opened)


def _note_opened(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _recordings:
        path, _, flags = arguments
        is_read = not flags & (os.O_WRONLY | os.O_RDWR)
        if is_read and not isinstance(path, int) and not _is_importing():
            _recordings[-1].add(os.path.abspath(os.fsdecode(path)))


def _is_importing() -> bool:
    """A module is imported only once, so what it reads then would count in some runs only. Its
    globals hold the result."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
    return "<frozen importlib._bootstrap>" in files


def _file_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def _is_library_file(path: str | None) -> bool:
    return path is None or os.path.realpath(path).startswith(_LIBRARY_FOLDERS)


@functools.cache
def _is_library(module_name: str | None) -> bool:
    """Code that a script or a notebook defines has no module that a worker knows."""
    module = sys.modules.get(module_name or "")
    if module is None or module_name == "__main__":
        return False
    return _is_library_file(getattr(module, "__file__", None))


class _Hasher:
    def __init__(self) -> None:
        # Each object met, kept alive so that no other gets its id, with its digest.
        self._known: dict[int, tuple[Any, bytes]] = {}
        self._running_state: Callable[[type], set[str]] = functools.cache(bytecode.running_state)

    def digest(self, value: Any) -> bytes:
        if isinstance(value, float) and _EARLIEST_TIME < value <= time.time():
            return b"a time"
        if isinstance(value, str | os.PathLike):
            return _text_digest(os.fsdecode(value))
        if isinstance(value, bytes):
            return hashlib.sha256(value).digest()
        if value is None or isinstance(value, int | float | complex | range | slice | enum.Enum):
            return _text_digest(repr(value))
        if id(value) not in self._known:
            if len(self._known) > _MAX_OBJECTS:
                raise MemoryError
            self._known[id(value)] = value, b"a cycle"
            joined = b"".join(self.digest(part) for part in self._parts(value))
            self._known[id(value)] = value, hashlib.sha256(joined).digest()
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterable[Any]:
        """The values that stand for this one."""
        torch = sys.modules.get("torch")
        if isinstance(value, np.ndarray | np.generic):
            content = value.tolist() if value.dtype.kind == "O" else value.tobytes()
            return [str(value.dtype), value.shape, content]
        if torch is not None and isinstance(value, torch.Tensor):
            return [value.detach().to("cpu", torch.float64).numpy()]
        if torch is not None and isinstance(value, torch.jit.ScriptModule):
            return [value.original_name, dict(value.state_dict()), getattr(value, "code", None)]
        if isinstance(value, list | tuple | deque):
            return value
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, dict):
            return [part for entry in value.items() for part in entry]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, type):
            return _class_parts(value)
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, ModuleType | np.ufunc) or inspect.isbuiltin(value):
            return [value.__name__]
        if is_physics_model(value):
            return [value.__getstate__()]
        if is_model(value):
            return [type(value), value.policy]
        if hasattr(type(value), "normalize_obs") and "norm_obs" in vars(value):
            # The other attributes of a `VecNormalize` are what it last saw in training.
            return [type(value), [vars(value).get(name) for name in _NORMALISATION]]
        if hasattr(type(value), "reset") and hasattr(type(value), "step"):
            return self._environment_parts(value)
        return self._object_parts(value)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        code = function.__code__
        outer = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # the variable has no value yet
                outer[name] = cell.cell_contents
        if _is_library(function.__globals__.get("__name__")):
            # A library's decorator holds the user's function.
            return [function.__qualname__, [held for held in outer.values() if callable(held)]]
        used = bytecode.names_used(code)
        read = bytecode.globals_read(code) & function.__globals__.keys()
        outer |= {name: function.__globals__[name] for name in read}
        # What a function changes, such as a counter or a log, is its running state.
        constant = sorted(outer.keys() - bytecode.names_changed(code) - {"__file__", "__name__"})
        return [
            code,
            function.__defaults__,
            function.__kwdefaults__,
            [_used_part(outer[name], used) for name in constant],
            [_source_of(name) for name in bytecode.modules_imported(code)],
        ]

    def _environment_parts(self, env: Any) -> Iterator[Any]:
        """Each layer's class and settings. Its other attributes may be a simulator's state."""
        for layer in delivery.wrapper_layers(env):
            yield type(layer)
            settings = data_attributes(layer)
            for name in sorted(settings.keys() - self._running_state(type(layer))):
                # Gymnasium fills these caches when they are first asked for.
                if settings[name] is not None and not name.startswith(("_cached", "_np_random")):
                    yield name, settings[name]

    def _object_parts(self, value: Any) -> list[Any]:
        kind = type(value)
        package = kind.__module__.partition(".")[0]
        if package == "gymnasium" and hasattr(value, "sample"):
            return [repr(value)]
        is_record = isinstance(value, SimpleNamespace | argparse.Namespace)
        is_generator = kind.__module__.startswith("numpy.random")
        if is_generator or (package in sys.stdlib_module_names and not is_record):
            # Files, locks, loggers and random generators say nothing of what is tested.
            return [kind, inspect.getattr_static(value, "__wrapped__", None)]
        if not hasattr(value, "__dict__"):
            with contextlib.suppress(TypeError):  # an object of C that cannot be pickled
                return [kind, value.__reduce_ex__(4)[1:3]]
            return [kind]
        # A module's mode is set for each episode.
        state = self._running_state(kind) | {"training"}
        attributes = {name: part for name, part in vars(value).items() if name not in state}
        for group in ("_buffers", "_parameters"):
            if isinstance(held := attributes.get(group), Mapping):
                attributes[group] = {name: held[name] for name in held if name not in state}
        return [kind, sorted(attributes.items(), key=lambda entry: entry[0])]


def _text_digest(text: str) -> bytes:
    if _MODEL_FILE.search(text) and os.path.isfile(text):
        return _file_digest(text)
    if os.path.isabs(text):
        return b"a path"  # it changes when the project is moved
    return hashlib.sha256(text.encode(errors="replace")).digest()


def _class_parts(kind: type) -> list[Any]:
    if _is_library(kind.__module__):
        return [kind.__qualname__]
    methods = [member for member in vars(kind).values() if isinstance(member, FunctionType)]
    changed = {name for method in methods for name in bytecode.names_changed(method.__code__)}
    members = [
        (name, member)
        for name, member in sorted(vars(kind).items())
        if isinstance(member, FunctionType)
        or not (name.startswith(("__", "_abc_")) or name in changed)
    ]
    return [kind.__bases__, members]


def _used_part(value: Any, used: set[str]) -> Any:
    """Of the user's module or their parsed arguments, only the names that the code mentions."""
    is_own_module = isinstance(value, ModuleType) and not _is_library(value.__name__)
    if is_own_module or isinstance(value, SimpleNamespace | argparse.Namespace):
        return [vars(value)[name] for name in sorted(used & vars(value).keys())]
    return value


def _source_of(module_name: str) -> bytes | None:
    """The source of one of the user's modules, which may not be imported yet."""
    package = importlib.util.find_spec(module_name.partition(".")[0])
    if package is None or (package.origin and _is_library_file(package.origin)):
        return None
    spec = importlib.util.find_spec(module_name)
    if spec is None or spec.origin is None or not spec.has_location:
        return None
    return Path(spec.origin).read_bytes()
