"""Other libraries' searches, each on the same margin. Each runs until its budget is spent."""

import contextlib
import io
from typing import Any

import numpy as np
from task import Task


class BudgetSpent(Exception):
    pass


class Recorder:
    """Plays a task's episodes, each with a new seed, and keeps the failures by their index."""

    def __init__(self, task: Task, budget: int, seed: int) -> None:
        self.task = task
        self.budget = budget
        self.seed = seed
        self.rng = np.random.default_rng([seed, 1])
        self.size = len(task.fields)
        self.episodes = 0
        self.highest = 0.0
        self.failures: dict[int, list[float]] = {}

    def play(self, point: Any) -> tuple[float, bool]:
        """An invalid scenario costs no budget, and gets the highest margin seen."""
        point = np.clip(np.asarray(point, dtype=float), 0, 1)
        if self.episodes == self.budget:
            raise BudgetSpent
        if not self.task.is_valid(point):
            return self.highest, False
        margin, failed = self.task.play(point, int(self.rng.integers(2**31)))
        self.highest = max(self.highest, margin)
        if failed:
            self.failures[self.episodes] = point.tolist()
        self.episodes += 1
        return margin, failed


def random(run: Recorder) -> None:
    while True:
        run.play(run.task.draw(run.rng))


def cma_es(run: Recorder) -> None:
    """From a random start with σ = 0.25, and again at each failure or when it has converged."""
    import cma

    while True:
        options = {"bounds": [0, 1], "seed": int(run.rng.integers(1, 2**31)), "verbose": -9}
        search = cma.CMAEvolutionStrategy(run.task.draw(run.rng), 0.25, options)
        has_failed = False
        while not has_failed and not search.stop():
            points = search.ask()
            margins, verdicts = zip(*map(run.play, points), strict=True)
            search.tell(points, list(margins))
            has_failed = any(verdicts)


def tpe(run: Recorder) -> None:
    """Optuna's default sampler, with each field's own type."""
    import optuna

    def suggest(trial: optuna.Trial, field: Any) -> float:
        if field.is_choice:
            return (trial.suggest_categorical(field.name, range(field.count)) + 0.5) / field.count
        if field.count:
            return field.position(trial.suggest_int(field.name, 0, field.count - 1))
        return trial.suggest_float(field.name, 0, 1)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=run.seed))
    while True:
        trial = study.ask()
        study.tell(trial, run.play([suggest(trial, field) for field in run.task.fields])[0])


def cma_mae(run: Recorder) -> None:
    """As in pyribs' tutorial, with 3 emitters in place of 15 to suit the budget. The measures are
    the fields themselves where there are up to four, and else the means of their two halves."""
    from ribs.archives import GridArchive
    from ribs.emitters import EvolutionStrategyEmitter
    from ribs.schedulers import Scheduler

    def measures(points: np.ndarray) -> np.ndarray:
        halves = np.array_split(points, 2, axis=1)
        return points if run.size <= 4 else np.stack([half.mean(axis=1) for half in halves], 1)

    dimensions = [8] * run.size if run.size <= 4 else [20, 20]
    worst = max(run.play(run.task.draw(run.rng))[0] for _ in range(10))
    archive = GridArchive(
        solution_dim=run.size,
        dims=dimensions,
        ranges=[(0, 1)] * len(dimensions),
        learning_rate=0.01,
        threshold_min=-worst - 0.1 * abs(worst),
        seed=run.seed,
    )
    emitters = [
        EvolutionStrategyEmitter(
            archive,
            x0=run.task.draw(run.rng),
            sigma0=0.25,
            ranker="imp",
            selection_rule="mu",
            restart_rule="basic",
            seed=3 * run.seed + number,
        )
        for number in range(3)
    ]
    scheduler = Scheduler(archive, emitters)
    while True:
        asked = scheduler.ask()
        points = np.clip(asked, 0, 1)
        # pyribs advises clipping and a penalty, rather than its own bounds.
        penalties = abs(worst) * np.abs(asked - points).sum(axis=1)
        margins = np.array([run.play(point)[0] for point in points])
        scheduler.tell(-margins - penalties, measures(points))


def mdpfuzz(run: Recorder) -> None:
    """The package's fuzzer without its coverage model. That did better in its authors' study,
    and the model needs more states than these tasks give. Its pool is a tenth of the budget."""
    from mdpfuzz.executor import Executor
    from mdpfuzz.mdpfuzz import Fuzzer

    class Player(Executor):
        def generate_input(self, rng: np.random.Generator) -> np.ndarray:
            return run.task.draw(rng)

        def generate_inputs(self, rng: np.random.Generator, n: int) -> np.ndarray:
            return np.array([run.task.draw(rng) for _ in range(n)])

        def mutate(self, input: np.ndarray, rng: np.random.Generator, **_: Any) -> np.ndarray:
            while not run.task.is_valid(child := np.clip(rng.normal(input, 0.05), 0, 1)):
                pass
            return child

        def load_policy(self, **_: Any) -> None:
            return None

        def execute_policy(self, input: np.ndarray, policy: Any) -> tuple[Any, ...]:
            return *run.play(input), np.array([input]), 0.0

    fuzzer = Fuzzer(run.seed, k=10, tau=0.01, gamma=0.01, executor=Player(sim_steps=1))
    with contextlib.redirect_stderr(io.StringIO()):
        fuzzer.fuzzing_no_coverage(
            run.budget // 10, test_budget=2 * run.budget, local_sensitivity=True, light_pool=True
        )


PEERS = {"random": random, "cma": cma_es, "tpe": tpe, "cma-mae": cma_mae, "mdpfuzz": mdpfuzz}


def search(peer: str, task: Task, budget: int, seed: int) -> dict[int, list[float]]:
    """The positions of each failure that the peer found, by its episode's index."""
    run = Recorder(task, budget, seed)
    with contextlib.suppress(BudgetSpent):
        PEERS[peer](run)
    return run.failures
