"""Runs both oracles over the corpus of faults. `oracle_tables.py` prints what they found.

    python benchmarks/oracles.py FOLDER probes|lpea [GROUP ...]

Each check is kept in FOLDER, and one that is already there is not run again.
"""

import os
import sys
from multiprocessing import get_context
from pathlib import Path

import falter
import faults

# Tuning used seeds below 50,000.
FIRST_SEED = 60_000
SEEDS = {"probes": {"stock": 4, "correct": 4}, "lpea": {"stock": 5}}


def is_for(oracle: str, group: str, algorithm: str) -> bool:
    """LPEA gets the programs of its study, which has three algorithms."""
    is_studied = group in ("published", "legal", "stock") and algorithm in faults.STUDIED
    return oracle == "probes" or is_studied


def checks(oracle: str, groups: list[str]) -> list[tuple[str, str, int]]:
    """Each check's oracle, program and seed. No two programs share a seed."""
    return [
        (oracle, program.key, FIRST_SEED + 10 * number + repeat)
        for number, (group, program) in enumerate(
            (group, program) for group, programs in faults.GROUPS.items() for program in programs
        )
        if group in groups and is_for(oracle, group, program.algorithm)
        for repeat in range(SEEDS[oracle].get(group, 1))
    ]


def run(folder: Path, oracle: str, key: str, seed: int) -> None:
    out = folder / oracle / f"{key}-{seed}"
    if not (out / "check.json").exists():
        # In this process, so that PyTorch is imported once and not for every check.
        trainer = faults.PROGRAMS[key].build()
        check = falter.check_trainer(
            trainer, oracle=oracle, seed=seed, out=out, workers=0, all_plants=True
        )
        failed = [name for name, found in check.probes.items() if found.status == "fail"]
        print(key, seed, check.verdict, *failed, f"{check.summary['seconds']:.0f} s", flush=True)


if __name__ == "__main__":
    folder, oracle, *groups = sys.argv[1:]
    os.environ["OMP_NUM_THREADS"] = "1"
    work = [(Path(folder), *check) for check in checks(oracle, groups or list(faults.GROUPS))]
    with get_context("spawn").Pool() as pool:
        pool.starmap(run, work, chunksize=1)
