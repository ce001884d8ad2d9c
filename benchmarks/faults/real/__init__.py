"""Real faults from libraries' trackers and changelogs, which the probes were not designed for.

A fault is here if:

- a report or a changelog of Stable-Baselines3, sb3-contrib, rsl_rl, skrl, Tianshou or CleanRL says
  what was wrong exactly enough to re-create it, if need be from the faulty release's source;
- it is silent, and changes what a trainer of a supported kind computes on flat observations;
- what it computes is not just what another legal setting would, such as no policy delay;
- it is not in the rest of the corpus.

Whether falter could find it played no part, and those that it misses stay. Each is re-created in
the installed library, with the settings that bring the faulty code into play. Where the installed
library has a fault of its own, the re-creation starts from the class in `mended.py`.

With `benchmarks` on the path, `py:faults.real:KEY` names a fault, and `py:faults.real:KEY_fixed`
its twin.
"""

from typing import Any

from faults.real import cleanrl, contrib, rsl_rl, sb3, skrl, tianshou

FAULTS = [
    fault for library in (sb3, contrib, rsl_rl, skrl, tianshou, cleanrl) for fault in library.FAULTS
]


def __getattr__(name: str) -> Any:
    for fault in FAULTS:
        if name.removesuffix("_fixed") == fault.key:
            return fault.build() if name == fault.key else fault.build_fixed()
    raise AttributeError(name)
