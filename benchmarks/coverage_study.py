"""The coverage study under each reading of the paper, computed from one record of each training.

cargo build --release --workspace --example record_stage
python benchmarks/coverage_study.py [correlations] [drops] [trainings] [tasks]
"""

from collections.abc import Callable, Iterable
from functools import cache, partial

import numpy as np
from common import main, row
from coverage_record import Stage, stages
from numpy.typing import NDArray
from scipy.stats import spearmanr

PUBLISHED_TASK = "mountain-car"
GOAL_REWARD = 10
Numbers = NDArray[np.float64]
Episodes = NDArray[np.void]
#: Points to correlate: the neurons covered in each layer, and what they are set against.
Points = tuple[Numbers, Numbers]
recorded = cache(stages)


def active(episodes: Episodes, meaning: int = 0) -> Numbers:
    """The neurons of each layer that are active on an average step of each episode."""
    return episodes["tallies"]["active"][:, :, meaning] / episodes["steps"][:, None]


def counted(episodes: Episodes, bits: str, meaning: int = 0) -> Numbers:
    return np.bitwise_count(episodes["tallies"][bits][:, :, meaning]).astype(float)


def so_far(episodes: Episodes, meaning: int = 0) -> Numbers:
    """The neurons of each layer that have been active in these episodes, up to each one."""
    ever = np.bitwise_or.accumulate(episodes["tallies"]["ever"][:, :, meaning])
    return np.bitwise_count(ever).astype(float)


def points(
    stage: Stage,
    chosen: Callable[[Stage], Episodes] = lambda stage: stage.training,
    coverage: Callable[[Episodes], Numbers] = active,
    against: Callable[[Episodes], Numbers] = lambda episodes: episodes["return"],
) -> Points:
    episodes = chosen(stage)
    return coverage(episodes), against(episodes)


def each_step(stage: Stage, against: Numbers) -> Points:
    return stage.steps["active"][:, : len(stage.widths)].astype(float), against


def pooled(parts: Iterable[Points]) -> Points:
    coverage, against = zip(*parts, strict=True)
    return np.concatenate(coverage), np.concatenate(against)


def pearson(first: Numbers, second: Numbers) -> float:
    is_constant = not len(first) or np.ptp(first) == 0 or np.ptp(second) == 0
    return np.nan if is_constant else float(np.corrcoef(first, second)[0, 1])


def span(values: Iterable[float]) -> str:
    known = [value for value in values if not np.isnan(value)]
    return f"{min(known):.2f} to {max(known):.2f}" if known else "–"


def correlation(coverage: Numbers, against: Numbers) -> str:
    """Pearson and Spearman for the network, and then Pearson's range over the layers."""
    whole = coverage.sum(axis=1)
    if np.isnan(plain := pearson(whole, against)):
        return "– | –"
    layers = span(pearson(layer, against) for layer in coverage.T)
    return f"{plain:.2f}, {spearmanr(whole, against)[0]:.2f} | {layers}"


def by_stage(played: list[Stage]) -> list[float]:
    return [pearson(coverage.sum(axis=1), against) for coverage, against in map(points, played)]


def readings(meanings: list[str]) -> dict[str, Callable[[Stage], Points]]:
    """The study's reading, and then others that each differ from it in one choice."""
    episodes = {
        "Test episodes": lambda stage: stage.testing,
        "Training and test episodes": lambda stage: stage.episodes,
        "Training episodes that reach the goal": lambda stage: stage.training[
            stage.training["succeeded"] == 1
        ],
    }
    coverages = {
        "NC summed over the steps": lambda played: active(played) * played["steps"][:, None],
        "NC of the last step": partial(counted, bits="last"),
        "CNC of the episode": partial(counted, bits="ever"),
        "CNC of the stage so far": so_far,
        "NC of the hidden layers": lambda played: active(played)[:, :-1],
    }
    thresholds = {
        f"Active: {name}": partial(active, meaning=place) for place, name in enumerate(meanings)
    }
    rewards = {
        "Return with -1 at the goal": lambda played: (
            played["return"] - (GOAL_REWARD + 1) * played["succeeded"]
        ),
        "Mean reward of a step": lambda played: played["return"] / played["steps"],
        "Reward summed over the stage so far": lambda played: played["return"].cumsum(),
        "Return negated": lambda played: -played["return"],
    }
    return {
        "The study": points,
        **{name: partial(points, chosen=one) for name, one in episodes.items()},
        **{name: partial(points, coverage=one) for name, one in coverages.items()},
        "Each step, against its episode's return": lambda stage: each_step(
            stage, np.repeat(stage.training["return"], stage.training["steps"])
        ),
        "Each step, against the return so far": lambda stage: each_step(
            stage, stage.steps["return_so_far"]
        ),
        **{name: partial(points, coverage=one) for name, one in list(thresholds.items())[1:]},
        **{name: partial(points, against=one) for name, one in rewards.items()},
    }


def correlations() -> None:
    models = [recorded(PUBLISHED_TASK, model) for model in "AB"]
    row("Reading", "A", "A, layers", "B", "B, layers")
    for name, reading in readings(models[0][0].meanings).items():
        row(name, *(correlation(*pooled(map(reading, played))) for played in models))
    means = [
        [np.mean(part, axis=0) for part in zip(*map(points, played), strict=True)]
        for played in models
    ]
    row("Means over the stages, by episode", *(correlation(*one) for one in means))
    for model, played in zip("AB", models, strict=True):
        print(f"Model {model}, each stage alone:", np.round(by_stage(played), 2))
        for first, last in ((0, 20), (300, 1000)):
            shares = [active(one.training[first:last]).sum(axis=1).mean() for one in played]
            percent = np.round(100 * np.array(shares) / played[0].widths.sum())
            print(f"  NC in episodes {first + 1} to {last}:", percent)


def shares(played: list[Stage], covered: Callable[[Stage], Numbers]) -> Numbers:
    """The mean percentage covered: of the network, and then of each layer."""
    counts, widths = np.concatenate(list(map(covered, played))).mean(axis=0), played[0].widths
    return 100 * np.array([counts.sum() / widths.sum(), *(counts / widths)])


def trained(stage: Stage, meaning: int = 0) -> Numbers:
    return so_far(stage.training, meaning)


def tested(stage: Stage, meaning: int = 0) -> Numbers:
    return so_far(stage.testing, meaning)


def drop(
    played: list[Stage],
    testing: Callable[[Stage], Numbers] = tested,
    training: Callable[[Stage], Numbers] = trained,
    is_relative: bool = False,
) -> str:
    """CNC in training, and then the drops in testing of CNC and of the mean CNLC."""
    before = shares(played, training)
    if not any(len(stage.testing) for stage in played):
        return f"{before[0]:.0f} | –"
    after = shares(played, testing)
    pairs = [(before[0], after[0]), (before[1:].mean(), after[1:].mean())]
    drops = [(high - low) * (100 / high if is_relative else 1) for high, low in pairs]
    return f"{before[0]:.0f} | {drops[0]:.0f}, {drops[1]:.0f}"


def in_each_round(stage: Stage) -> Numbers:
    """CNC starts afresh with each round of test episodes."""
    rounds = np.split(stage.testing, np.flatnonzero(np.diff(stage.testing["number"])) + 1)
    return np.concatenate(list(map(so_far, rounds)))


def drops() -> None:
    models = [recorded(PUBLISHED_TASK, model) for model in "AB"]
    tests = {
        "The study": tested,
        "Afresh in each 20 test episodes": in_each_round,
        "Afresh in each test episode": lambda stage: counted(stage.testing, "ever"),
        "The same, averaged over its steps": lambda stage: (
            stage.testing["tallies"]["so_far"][:, :, 0] / stage.testing["steps"][:, None]
        ),
        "Afresh on each test step": lambda stage: active(stage.testing),
    }
    variations = {name: {"testing": one} for name, one in tests.items()}
    variations["Afresh in each episode of both"] = {
        "training": lambda stage: counted(stage.training, "ever"),
        "testing": tests["Afresh in each test episode"],
    }
    variations["As a share of training's"] = {"is_relative": True}
    for place, name in list(enumerate(models[0][0].meanings))[1:]:
        variations[f"Active: {name}"] = {
            "training": partial(trained, meaning=place),
            "testing": partial(tested, meaning=place),
        }
    row("Reading", "A, CNC", "A, drop", "B, CNC", "B, drop")
    for name, variation in variations.items():
        row(name, *(drop(played, **variation) for played in models))


def summary(name: str, played: list[Stage]) -> None:
    succeeded = np.concatenate([stage.testing["succeeded"] for stage in played])
    tests = f"{len(succeeded):,}, {succeeded.mean():.0%}" if len(succeeded) else "0"
    layers = ", ".join(f"{share:.0f}" for share in shares(played, trained)[1:])
    found = correlation(*pooled(map(points, played)))
    row(name, layers, drop(played), tests, found, span(by_stage(played)))


SUMMARY = ("CNLC", "CNC", "Drop", "Tests", "NC against return", "Layers", "Stages")


def trainings() -> None:
    """Choices that change what is learnt, so that each needs its own record."""
    row("Training", *SUMMARY)
    for model, training in [
        ("B", {}),
        ("B", {"goal_reward": -1}),
        ("B", {"ends_at_time_limit": False}),
        ("A", {}),
        ("A", {"initial_reach": 0.05}),
        ("A", {"has_target_network": False}),
    ]:
        summary(f"{model} {training}", recorded(PUBLISHED_TASK, model, **training))


def tasks() -> None:
    row("Task", *SUMMARY)
    for env in ("cartpole", "acrobot"):
        for model in "AB":
            summary(f"{env}, {model}", recorded(env, model))


if __name__ == "__main__":
    main(correlations, drops, trainings, tasks)
