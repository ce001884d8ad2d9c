"""Repeats the LPEA study, and prints the rows of docs/benchmarks/lpea-study.md.

    python benchmarks/lpea.py FOLDER quick ALGORITHM   each published program at the quick budget
    python benchmarks/lpea.py FOLDER published         A2C's, at the published budget
    python benchmarks/lpea.py FOLDER settings          what each of TD3's quick settings is for
    python benchmarks/lpea.py FOLDER compiled          the compiled A2C beside the library's

At the quick budget the stock algorithm runs once for each fault, as in the study. Each check is
kept in FOLDER, and one that is already there is not run again.
"""

import sys
import warnings
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import falter
import faults
import numpy as np
import torch
from common import row
from falter._trainers.pace import falling
from falter._trainers.sb3.plants import PLANT_STEPS, ScaledDownPlant
from falter.sb3 import Trainer
from faults.patching import Program
from stable_baselines3.common.noise import NormalActionNoise

# Tuning used seeds below 1,000.
FIRST_SEED = 50_000

_NOISE = {"action_noise": NormalActionNoise(np.zeros(2), np.full(2, 0.2))}
_LONG_HORIZON = {"gamma": 0.99, "tau": 0.05, "learning_rate": falling(1e-2)}
# Each differs from the one before in one respect.
TD3_SETTINGS: dict[str, dict[str, Any]] = {
    "general": {**_NOISE, **_LONG_HORIZON, "wrapper": ScaledDownPlant},
    "no-penalty": {**_NOISE, **_LONG_HORIZON},
    "short-horizon": _NOISE,
    "no-noise": {},
}
TD3_PROGRAMS = ("td3_stock", "td3_target_is_reward", "td3_stored_actions_cast")


def programs(algorithm: str, effort: str = "quick") -> list[tuple[str, Program]]:
    """The group and the program of each check."""

    def group(name: str) -> list[tuple[str, Program]]:
        return [(name, each) for each in faults.GROUPS[name] if each.algorithm == algorithm]

    stock_runs = 3 if effort == "published" else len(group("published"))
    return group("published") + group("legal") + group("stock") * stock_runs


def check(out: Path, trainer: Any, **options: Any) -> falter.Check:
    if (out / "check.json").exists():
        return falter.Check(out)
    return falter.check_trainer(trainer, oracle="lpea", out=out, workers=0, **options)


def compiled(program: Program) -> Any:
    # Imported here because nothing else needs Numba.
    import compiled_a2c

    # A saturated unit's mean square decays through the denormal numbers, which are slow.
    torch.set_flush_denormal(True)
    declare = falter.declare(published_steps=PLANT_STEPS["A2C"][1])
    return declare(partial(compiled_a2c.train, program))


def complying(result: falter.Check) -> str:
    return f"{sum(plant['falls'] >= 95 for plant in result.plants)} of {len(result.plants)}"


def verdicts(folder: Path, effort: str, algorithm: str = "A2C") -> None:
    if effort == "published" and algorithm != "A2C":
        sys.exit("only A2C has a compiled form, and the others would take days")
    failed: dict[str, list[bool]] = {"published": [], "legal": [], "stock": []}
    print("Program, verdict, controllers that comply, and the median share on which V falls:")
    for number, (group, program) in enumerate(programs(algorithm, effort)):
        seed = FIRST_SEED + number
        trainer = compiled(program) if effort == "published" else Trainer(program.build())
        result = check(folder / effort / f"{program.key}-{seed}", trainer, effort=effort, seed=seed)
        failed[group].append(result.verdict == "fail")
        middle = median(plant["falls"] for plant in result.plants)
        row(program.name, result.verdict, complying(result), f"{middle:.0f}%")
    for group, fails in failed.items():
        print(f"{group}: {sum(fails)} of {len(fails)} fail")
    accuracy = (1 + np.mean(failed["published"]) - np.mean(failed["stock"])) / 2
    print(f"Accuracy on the faults and the stock runs: {accuracy:.3f}")


class OnPlantsWith(Trainer):
    """The probes keep their own settings, since the trainer reads its declarations there."""

    def __init__(self, algorithm: type, on_plants: dict[str, Any]) -> None:
        super().__init__(algorithm)
        self._on_plants = on_plants

    def _chosen(self, task: falter.Task) -> dict[str, Any]:
        return super()._chosen(task) | (self._on_plants if task.oracle == "lpea" else {})


def settings(folder: Path) -> None:
    print("Controllers that comply, on the same plants:")
    row("Settings", *TD3_PROGRAMS)
    for name, arguments in TD3_SETTINGS.items():
        results = [
            check(
                folder / "settings" / f"{key}-{name}",
                OnPlantsWith(faults.PROGRAMS[key].build(), arguments),
                seed=FIRST_SEED + 100,
                all_plants=True,
            )
            for key in TD3_PROGRAMS
        ]
        row(name, *map(complying, results))


def beside_the_library(folder: Path) -> None:
    import compiled_a2c

    print("The gap between the weights after 500 steps, as a share of how far they moved:")
    for program in {program.key: program for _, program in programs("A2C")}.values():
        row(program.name, f"{compiled_a2c.gap(program, 500):.0e}")
    print("A whole training of one plant: the share on which V falls, and the controller's cost:")
    program = faults.PROGRAMS["a2c_stock"]
    for name, trainer in {"compiled": compiled(program), "library": "sb3:a2c"}.items():
        options = {"effort": "published", "seed": FIRST_SEED + 100, "plants": 1}
        (plant,) = check(folder / "compiled" / name, trainer, **options).plants
        row(name, plant["falls"], plant["cost"])


if __name__ == "__main__":
    warnings.simplefilter("ignore", falter.GateWarning)
    folder, part, *algorithm = sys.argv[1:]
    if part == "settings":
        settings(Path(folder))
    elif part == "compiled":
        beside_the_library(Path(folder))
    else:
        verdicts(Path(folder), part, *algorithm)
