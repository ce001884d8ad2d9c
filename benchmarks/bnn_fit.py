"""Times one fit of the published BNN beside the same network in PyTorch, on one thread each."""

import json
import time

import numpy as np
import torch
from common import DATA, falter
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits

HISTORY = DATA / "parking" / "training-episodes.jsonl"
EPOCHS, BATCH = 40, 128


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = torch.nn.Sequential(torch.nn.Linear(24, 64), torch.nn.Linear(64, 1))
        self.means = torch.nn.ParameterList(layers.parameters())
        self.log_sigmas = torch.nn.ParameterList(torch.full_like(m, -4.0) for m in self.means)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        pairs = zip(self.means, self.log_sigmas, strict=True)
        w1, b1, w2, b2 = (mean + log.exp() * torch.randn_like(mean) for mean, log in pairs)
        return (torch.relu(inputs @ w1.T + b1) @ w2.T + b2).squeeze(1)

    def divergence(self) -> torch.Tensor:
        pairs = zip(self.means, self.log_sigmas, strict=True)
        return sum(((mean**2 + (2 * log).exp() - 1) / 2 - log).sum() for mean, log in pairs)

    @torch.no_grad()
    def predict(self, inputs: torch.Tensor, samples: int) -> torch.Tensor:
        return torch.stack([self(inputs).sigmoid() for _ in range(samples)]).mean(0)


def raw(episode: dict) -> list[float]:
    scenario = episode["scenario"]
    bits = [spot in scenario["parked_vehicles_lane_indices"] for spot in range(20)]
    numbers = [scenario["goal_lane_idx"], scenario["heading_ego"], *scenario["position_ego"]]
    return [*numbers, *bits, episode["failed"]]


def in_pytorch(seed: int) -> tuple[float, float]:
    """The seconds of the training loop alone, and the test AUC."""
    torch.manual_seed(seed)
    episodes = map(json.loads, HISTORY.read_text().splitlines())
    rows = np.array([raw(e) for e in episodes if e["progress"] >= 50], np.float32)
    rest, test = train_test_split(rows, test_size=0.2, stratify=rows[:, -1], random_state=seed)
    parts = train_test_split(rest, test_size=0.1, stratify=rest[:, -1], random_state=seed)
    train, validation, test = map(torch.tensor, (*parts, test))
    passes, failures = train[train[:, -1] == 0], train[train[:, -1] == 1]
    copies = failures.clone()
    copies[:, 1:4] += torch.tensor([0.02, 0.4, 0.2]) * (2 * torch.rand(len(copies), 3) - 1)
    failures = torch.cat([failures, copies])
    train = torch.cat([passes, failures[torch.randint(len(failures), (len(passes) // 2,))]])
    network = Network()
    optimizer = torch.optim.Adam(network.parameters(), 0.001)

    started = time.perf_counter()
    for _ in range(EPOCHS):
        for batch in train[torch.randperm(len(train))].split(BATCH):
            inputs, targets = batch[:, :-1], batch[:, -1]
            loss = binary_cross_entropy_with_logits(network(inputs), targets, 0.75 + 0.75 * targets)
            optimizer.zero_grad()
            (loss + network.divergence() / len(train)).backward()
            optimizer.step()
        targets = validation[:, -1]
        binary_cross_entropy(network.predict(validation[:, :-1], 5), targets, 0.75 + 0.75 * targets)
    seconds = time.perf_counter() - started
    return seconds, roc_auc_score(test[:, -1], network.predict(test[:, :-1], 30))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for seed in (21, 22, 23):
        flags = f"--surrogate bnn --encoding raw --patience {EPOCHS} --threads 1 --seed {seed}"
        ours = falter("surrogate", "fit", "--env", "parking", "--history", HISTORY, *flags.split())
        seconds, auc = in_pytorch(seed)
        print(
            f"falter's whole process {ours['wall']:.2f} s (AUC {ours['test']['auc']:.3f}); "
            f"PyTorch's loop {seconds:.2f} s (AUC {auc:.3f}); {seconds / ours['wall']:.1f} times"
        )
