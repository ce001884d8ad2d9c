"""Prints the tables of what `oracles.py` kept in FOLDER, and draws FOLDER/roc.svg.

python benchmarks/oracle_tables.py FOLDER
"""

import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import faults
from common import row
from faults.causes import CAUSES
from matplotlib import pyplot
from sklearn import metrics

Check = dict[str, Any]
STUDIED = ("A2C", "PPO", "TD3")


def load(folder: Path) -> list[Check]:
    groups = {program.key: name for name, group in faults.GROUPS.items() for program in group}
    checks = []
    for path in sorted(folder.glob("*/check.json")):
        key = path.parent.name.rpartition("-")[0]
        facts = {"key": key, "group": groups[key], "algorithm": faults.PROGRAMS[key].algorithm}
        is_faulty = groups[key] in faults.FAULTY
        checks.append({**json.loads(path.read_text()), **facts, "faulty": is_faulty})
    return checks


def fails(check: Check) -> bool:
    return check["verdict"] == "fail"


def lpea_score(check: Check, plant_threshold: float = 75) -> float:
    """100 less the highest ϑ at which it passes. NaN fails at any."""
    if any(plant["diverged"] for plant in check["plants"]):
        return 101
    falls = sorted((plant["falls"] for plant in check["plants"]), reverse=True)
    return 100 - falls[math.ceil(plant_threshold / 100 * len(falls)) - 1]


def by_algorithm(checks: list[Check]) -> dict[str, list[Check]]:
    names = [
        name for name in (*STUDIED, "DQN", "SAC") if any(c["algorithm"] == name for c in checks)
    ]
    return {name: [c for c in checks if c["algorithm"] == name] for name in names} | {"All": checks}


def quality(name: str, checks: list[Check], score: Callable[[Check], float], axes: Any) -> None:
    if not checks:
        return
    for algorithm, own in by_algorithm(checks).items():
        truth, flagged = [c["faulty"] for c in own], [fails(c) for c in own]
        right, alarms, missed, found = metrics.confusion_matrix(truth, flagged).ravel()
        measures = (
            metrics.accuracy_score,
            metrics.precision_score,
            metrics.recall_score,
            metrics.f1_score,
        )
        scores = [score(c) for c in own]
        counts = f"{found} of {found + missed}", f"{alarms} of {alarms + right}"
        rates = alarms / (alarms + right), missed / (missed + found)
        area = metrics.roc_auc_score(truth, scores)
        row(name, algorithm, *counts, *(m(truth, flagged) for m in measures), *rates, area)
        axes.plot(*metrics.roc_curve(truth, scores)[:2], label=algorithm)
    axes.set(title=name, xlabel="False positive rate", ylabel="True positive rate")
    axes.legend(loc="lower right")


def thresholds(checks: list[Check]) -> None:
    """Faults found and then false alarms, on the published faults and the study's algorithms."""
    studied = [c for c in checks if c["algorithm"] in STUDIED and c["group"] != "extra"]
    for steps in (100, 97.5, 95, 92.5, 90):
        for plants in (75, 50, 25):
            cells = []
            for own in by_algorithm(studied).values():
                flagged = [c["faulty"] for c in own if lpea_score(c, plants) > 100 - steps]
                cells.append(f"{sum(flagged)}, {len(flagged) - sum(flagged)}")
            right = sum((lpea_score(c, plants) > 100 - steps) == c["faulty"] for c in studied)
            row(f"{steps}, {plants}", *cells, right / len(studied))


def groups(checks: list[Check]) -> None:
    for group in faults.GROUPS:
        if own := [c for c in checks if c["group"] == group]:
            verdicts = (
                sum(c["verdict"] == v for c in own) for v in ("fail", "inconclusive", "pass")
            )
            seconds = [c["seconds"] for c in own]
            row(group, len(own), *verdicts, f"{median(seconds):.0f}", f"{max(seconds):.0f}")


def naming(checks: list[Check]) -> None:
    """A name is right only if every cause that is named is true of the fault."""
    found = [check for check in checks if check["faulty"] and fails(check)]
    names = right = 0
    for check in found:
        named = {key for probe in check["probes"] for key in probe["faults"]}
        is_right = bool(named) and named <= CAUSES[faults.PROGRAMS[check["key"]].name]
        names, right = names + bool(named), right + is_right
        if not is_right:
            listed = {key for probe in check["probes"] for key in probe["suspects"]}
            row(check["key"], ", ".join(sorted(named)), ", ".join(sorted(listed)))
    print(f"Of {len(found)} found, a cause is named for {names}, and rightly for {right}.")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    probes, lpea = load(folder / "probes"), load(folder / "lpea")
    pyplot.rcParams["svg.fonttype"] = "none"
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 4), layout="constrained")
    print("Runs, fails, inconclusive, passes, and median and most seconds on one core:")
    groups(probes)
    groups(lpea)
    print("Found, false alarms, accuracy, precision, recall, F1, both error rates and AUC:")
    quality("Probes", probes, lambda check: check["suspicion"], left)
    quality("LPEA", lpea, lpea_score, right)
    figure.savefig(folder / "roc.svg", metadata={"Date": None, "Creator": None})
    if lpea:
        print("LPEA by ϑ and θ:")
        thresholds(lpea)
    print("Where no cause was named or a wrong one, with those named and those listed:")
    naming(probes)
    print("Where the probes were wrong or unsure:")
    for check in probes:
        if check["verdict"] != ("fail" if check["faulty"] else "pass"):
            row(check["key"], check["seed"], check["verdict"])
