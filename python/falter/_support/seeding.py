"""The global random generators, which user code often draws from."""

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        (torch.manual_seed if torch.cuda.is_initialized() else torch.default_generator.manual_seed)(
            seed
        )


def global_states() -> tuple[Any, ...]:
    """The generators' states, in a form that `==` compares."""
    numpy_state: Any = np.random.get_state()
    name, key, *rest = numpy_state
    torch = sys.modules.get("torch")
    torch_state = torch.get_rng_state().numpy().tobytes() if torch else None
    return random.getstate(), (name, key.tobytes(), *rest), torch_state


def set_global_states(states: tuple[Any, ...]) -> None:
    python_state, (name, key, *rest), torch_state = states
    random.setstate(python_state)
    np.random.set_state((name, np.frombuffer(key, np.uint32).tolist(), *rest))
    if torch_state is not None:
        torch = sys.modules["torch"]
        torch.set_rng_state(torch.frombuffer(bytearray(torch_state), dtype=torch.uint8))


@contextlib.contextmanager
def borrowed_globals() -> Iterator[None]:
    """Gives the caller's states back afterwards. Until then PyTorch has one thread."""
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
