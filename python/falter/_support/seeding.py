"""The global random generators, which user code often draws from."""

import contextlib
import random
import sys
from collections.abc import Iterator

import numpy as np


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        (torch.manual_seed if torch.cuda.is_initialized() else torch.default_generator.manual_seed)(
            seed
        )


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
