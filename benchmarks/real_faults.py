"""Runs the probes on the real faults, and prints the rows of docs/benchmarks/real-faults.md.

    python benchmarks/real_faults.py FOLDER faulty|fixed [KEY ...]

Each check is kept in FOLDER, and one that is already there is not run again.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import falter
from common import row
from faults.real import FAULTS
from faults.real.entry import RealFault

# No tuning used a seed from here on.
FIRST_SEED = 70_000


def check(out: Path, build: Any, seed: int) -> falter.Check:
    if (out / "check.json").exists():
        return falter.Check(out)
    return falter.check_trainer(build(), seed=seed, out=out, workers=0)


def named(result: falter.Check) -> set[str]:
    return {key for finding in result.probes.values() for key in finding.faults}


def unmet(result: falter.Check) -> str:
    probes = result.probes.values()
    return ", ".join(f"`{each.name}`" for each in probes if each.status == result.verdict != "pass")


def faulty(folder: Path, faults: list[RealFault]) -> None:
    found = names = right = 0
    print("Fault, verdict, the probes that gave it, the causes named, and the true ones:")
    for fault in faults:
        result = check(folder / fault.key, fault.build, FIRST_SEED + FAULTS.index(fault))
        causes = named(result)
        found += result.verdict == "fail"
        names += bool(causes)
        right += bool(causes) and causes <= set(fault.causes)
        row(
            fault.key,
            result.verdict,
            unmet(result),
            *map(", ".join, (sorted(causes), fault.causes)),
        )
    print(f"Found {found} of {len(faults)}. A cause is named for {names}, and rightly for {right}.")


def fixed(folder: Path, faults: list[RealFault]) -> None:
    """Faults that share a fixed form share its `build_fixed`, which runs once."""
    firsts = {fault.build_fixed: fault for fault in reversed(FAULTS)}
    for fault in faults:
        if firsts[fault.build_fixed] is fault:
            seed = FIRST_SEED + 100 + FAULTS.index(fault)
            result = check(folder / f"{fault.key}_fixed", fault.build_fixed, seed)
            row(fault.key, result.verdict, unmet(result), ", ".join(sorted(named(result))))


if __name__ == "__main__":
    warnings.simplefilter("ignore", falter.GateWarning)
    folder, form, *keys = sys.argv[1:]
    chosen = [fault for fault in FAULTS if fault.key in keys or not keys]
    {"faulty": faulty, "fixed": fixed}[form](Path(folder), chosen)
