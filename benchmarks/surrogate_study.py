"""Why the surrogate study's figures differ from the published ones.

python benchmarks/surrogate_study.py [chosen] [test_sets]
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from common import BINARY, DATA, falter, main
from numpy.typing import NDArray
from scipy.special import expit
from scipy.stats import mannwhitneyu
from sklearn import metrics
from sklearn.model_selection import train_test_split

FOLDER = DATA / "parking"
HISTORY = FOLDER / "training-episodes.jsonl"
GA = "genetic+failures+saliency+raw"
MODELS = ("mlp", "bnn")
#: The paper chose among ten networks, by three runs of each.
FITS, TRIAL_RUNS = range(21, 31), 3
#: The runs that choose a network share no seed with the runs that judge it.
TRIAL_SEED = 1000
SPOTS = 20
Episode = dict[str, Any]


def fit(model: str, seed: int, history: Path, out: Path) -> Path:
    """A network with the published settings."""
    flags = ["--env", "parking", "--history", history, "--encoding", "raw", "--out", out]
    command = [*BINARY, "surrogate", "fit", "--surrogate", model, "--seed", seed, *flags]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return out


def study(networks: list[Path], runs: int, seed: int = 0) -> list[dict[str, NDArray[np.float64]]]:
    """For each network, every measure in each run of the GA. Random search is in the pool too."""
    found = falter(
        *("study", "--env", "parking", "--agent", FOLDER / "agent.zip", "--history", HISTORY),
        *("--strategies", GA, "--surrogates", ",".join(map(str, networks))),
        *("--runs", runs, "--seed", seed),
    )
    return [
        {measure["name"]: np.array(measure["values"]) for measure in method["measures"]}
        for method in found["methods"][1:]
    ]


def compare(mlp: Path, bnn: Path) -> None:
    print(f"Measure | {mlp.name} | {bnn.name} | p | A12", flush=True)
    first, second = study([mlp, bnn], runs=50)
    for name in first:
        test = mannwhitneyu(second[name], first[name])
        cells = [f"{one[name].mean():.2f} ± {one[name].std(ddof=1):.2f}" for one in (first, second)]
        print(name, *cells, f"{test.pvalue:.2g}", f"{test.statistic / 50**2:.3f}", sep=" | ")


def chosen() -> None:
    """One network of each kind guides all 50 runs."""
    with tempfile.TemporaryDirectory() as folder:
        best, usual = {}, {}
        for model in MODELS:
            networks = [fit(model, seed, HISTORY, Path(folder, f"{model}-{seed}")) for seed in FITS]
            trials = [one["Failures"].mean() for one in study(networks, TRIAL_RUNS, TRIAL_SEED)]
            print(f"{model}, failures of each fit: {np.round(trials, 1)}, {np.mean(trials):.1f}")
            best[model], usual[model] = networks[int(np.argmax(trials))], networks[0]
        print("Only the BNN is chosen by its failures, as published")
        compare(usual["mlp"], best["bnn"])
        print("Both are chosen by their failures")
        compare(best["mlp"], best["bnn"])


def raw(episode: Episode) -> list[float]:
    scenario = episode["scenario"]
    taken = [spot in scenario["parked_vehicles_lane_indices"] for spot in range(SPOTS)]
    return [scenario["goal_lane_idx"], scenario["heading_ego"], *scenario["position_ego"], *taken]


def predict(network: Path, episodes: list[Episode]) -> NDArray[np.float64]:
    saved = json.loads((network / "surrogate.json").read_text())["model"]["networks"]
    centres, scales = np.transpose(saved["scaler"])
    inputs, chances = (np.array(list(map(raw, episodes))) - centres) * scales, []
    for layers in saved["networks"]:
        flow = inputs
        for *weights, bias in layers:
            sums = flow @ np.array(weights) + bias
            flow = np.maximum(sums, 0)
        chances.append(expit(sums[:, 0]))
    return np.mean(chances, axis=0)


def scores(network: Path, episodes: list[Episode]) -> list[float]:
    failed, chances = [episode["failed"] for episode in episodes], predict(network, episodes)
    judges = metrics.accuracy_score, metrics.precision_score, metrics.recall_score, metrics.f1_score
    at_half = [judge(failed, chances >= 0.5) for judge in judges]
    return [float(np.mean(failed)), *at_half, metrics.roc_auc_score(failed, chances)]


def test_sets() -> None:
    """The same networks, scored on test episodes from 50% and from 5% of training on."""
    episodes = [json.loads(line) for line in HISTORY.read_text().splitlines()]
    episodes = [episode for episode in episodes if episode["progress"] >= 5]
    rows: dict[tuple[str, int], list[list[float]]] = {}
    for seed in FITS[:5]:
        failed = [episode["failed"] for episode in episodes]
        kept, held = train_test_split(episodes, test_size=0.2, stratify=failed, random_state=seed)
        with tempfile.TemporaryDirectory() as folder:
            history = Path(folder, "history.jsonl")
            history.write_text("".join(json.dumps(episode) + "\n" for episode in kept))
            for model in MODELS:
                network = fit(model, seed, history, Path(folder, model))
                for least in (50, 5):
                    test = [episode for episode in held if episode["progress"] >= least]
                    rows.setdefault((model, least), []).append(scores(network, test))
    print("Surrogate | From | Failure rate | Accuracy | Precision | Recall | F1 | AUC")
    for names, values in rows.items():
        print(*names, *(f"{mean:.3f}" for mean in np.mean(values, axis=0)), sep=" | ")


if __name__ == "__main__":
    main(chosen, test_sets)
