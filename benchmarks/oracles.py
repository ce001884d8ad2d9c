"""Runs both oracles over the corpus of faults. `oracle_tables.py` prints what they found.

    python benchmarks/oracles.py FOLDER probes|lpea [GROUP ...]

Each check is kept in FOLDER, and one that is already there is not run again.
"""

import os
import sys
import warnings
from multiprocessing import get_context
from pathlib import Path

import falter
import faults
from faults.patching import Program, Written

# No tuning of either oracle used a seed from its first on.
FIRST_SEEDS = {"probes": 100_000, "lpea": 40_000}


def repeats(oracle: str, group: str, program: Program | Written) -> int:
    """How many seeds a program gets. A recurrent one takes four times as long as the others."""
    if oracle == "lpea":
        suits = group not in ("field", "correct") and program.algorithm != "DQN"
        return suits * (2 if group == "stock" else 1)
    is_recurrent = "recurrent" in program.key or "rnn" in program.key
    return 4 if group in ("stock", "correct") and not is_recurrent else 1


def checks(oracle: str, groups: list[str]) -> list[tuple[str, str, int]]:
    """Each check's oracle, program and seed. No two programs share a seed."""
    return [
        (oracle, program.key, FIRST_SEEDS[oracle] + 100 * number + repeat)
        for number, (group, program) in enumerate(
            (group, program) for group, programs in faults.GROUPS.items() for program in programs
        )
        if group in groups
        for repeat in range(repeats(oracle, group, program))
    ]


def run(folder: Path, oracle: str, key: str, seed: int) -> None:
    out = folder / oracle / f"{key}-{seed}"
    if not (out / "check.json").exists():
        warnings.simplefilter("ignore", falter.GateWarning)
        # In this process, so that PyTorch is imported once and not for every check.
        trainer = faults.PROGRAMS[key].build()
        own = {"all_plants": True} if oracle == "lpea" else {}
        check = falter.check_trainer(trainer, oracle=oracle, seed=seed, out=out, workers=0, **own)
        failed = [name for name, found in check.probes.items() if found.status == "fail"]
        print(key, seed, check.verdict, *failed, f"{check.summary['seconds']:.0f} s", flush=True)


if __name__ == "__main__":
    folder, oracle, *groups = sys.argv[1:]
    os.environ["OMP_NUM_THREADS"] = "1"
    work = [(Path(folder), *check) for check in checks(oracle, groups or list(faults.GROUPS))]
    with get_context("spawn").Pool() as pool:
        pool.starmap(run, work, chunksize=1)
