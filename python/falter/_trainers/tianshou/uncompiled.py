"""Runs the functions that Tianshou gives to Numba as the Python that they are written in."""

import contextlib
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def uncompiled() -> Iterator[None]:
    """Compiling them takes each worker ten seconds, and on batches this small it saves nothing."""
    compiled = [
        (module, name, function)
        for path, module in list(sys.modules.items())
        if path.startswith("tianshou.")
        for name, function in vars(module).items()
        if type(function).__name__ == "CPUDispatcher"
    ]
    for module, name, function in compiled:
        setattr(module, name, function.py_func)
    try:
        yield
    finally:
        for module, name, function in compiled:
            setattr(module, name, function)
