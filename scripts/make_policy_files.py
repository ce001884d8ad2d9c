"""Writes small policy files in the forms that robot teams export, with the actions they must give.

    python scripts/make_policy_files.py FOLDER

It needs a PyTorch that still has `torch.jit`; the tests' files come from versions 1.10 and 2.5.
Each TorchScript file is loaded again by PyTorch, and FOLDER/expected.json holds what that computes
over one episode. The networks have random weights, and the layouts of legged_gym, Isaac Lab and
rsl_rl.
"""

# TorchScript compiles the annotations, and version 1.10 knows only these forms.
# ruff: noqa: UP006, UP035

import json
import sys
import zipfile
from pathlib import Path
from typing import Any, Callable, Tuple

import torch
from torch import Tensor, nn

OBSERVATIONS = 7
ACTIONS = 3
MEMORY = 4
STEPS = 5


def mlp(inputs: int, outputs: int = ACTIONS, activation: Any = nn.ELU) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, 6), activation(), nn.Linear(6, 5), activation(), nn.Linear(5, outputs)
    )


class Normaliser(nn.Module):
    """It has the buffers of rsl_rl's, and like that would go on learning in training mode."""

    def __init__(self) -> None:
        super().__init__()
        self.eps = 0.01
        self.register_buffer("_mean", torch.randn(1, OBSERVATIONS))
        self.register_buffer("_var", 0.2 + torch.rand(1, OBSERVATIONS))
        self.register_buffer("_std", self._var.sqrt())
        self.register_buffer("count", torch.tensor(100))

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            self.update(x)
        return (x - self._mean) / (self._std + self.eps)

    @torch.jit.unused
    def update(self, x: Tensor) -> None:
        self._mean += x


class Lstm(nn.Module):
    def __init__(self, layers: int = 1, normaliser: Any = nn.Identity) -> None:
        super().__init__()
        self.normalizer = normaliser()
        self.rnn = nn.LSTM(OBSERVATIONS, MEMORY, layers)
        self.actor = mlp(MEMORY)
        self.register_buffer("hidden_state", torch.zeros(layers, 1, MEMORY))
        self.register_buffer("cell_state", torch.zeros(layers, 1, MEMORY))

    def forward(self, x: Tensor) -> Tensor:
        before = (self.hidden_state, self.cell_state)
        output, after = self.rnn(self.normalizer(x).unsqueeze(0), before)
        self.hidden_state[:] = after[0]
        self.cell_state[:] = after[1]
        return self.actor(output.squeeze(0))

    @torch.jit.export
    def reset_memory(self) -> None:
        self.hidden_state[:] = 0.0
        self.cell_state[:] = 0.0


class Gru(nn.Module):
    """It keeps its state by assignment, and takes its batch first."""

    def __init__(self, layers: int = 2) -> None:
        super().__init__()
        self.normalizer = Normaliser()
        self.rnn = nn.GRU(OBSERVATIONS, MEMORY, layers, batch_first=True)
        self.actor = mlp(MEMORY, activation=nn.Tanh)
        self.register_buffer("hidden_state", torch.zeros(layers, 1, MEMORY))

    def forward(self, x: Tensor) -> Tensor:
        output, hidden = self.rnn(self.normalizer(x)[:, None], self.hidden_state)
        self.hidden_state = hidden
        return self.actor(output[:, -1])


class Cells(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.LSTMCell(OBSERVATIONS, MEMORY)
        self.second = nn.GRUCell(MEMORY, ACTIONS, bias=False)
        self.register_buffer("state", torch.zeros(2, 1, MEMORY))
        self.register_buffer("action", torch.zeros(1, ACTIONS))

    def forward(self, x: Tensor) -> Tensor:
        hidden, cell = self.first(x, (self.state[0], self.state[1]))
        self.state.copy_(torch.stack([hidden, cell]))
        self.action.copy_(self.second(hidden, self.action))
        return self.action.clone()


class Estimator(nn.Module):
    """It keeps a history, estimates a latent from that, and acts on both."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = mlp(3 * OBSERVATIONS, 5, nn.SiLU)
        self.actor = mlp(OBSERVATIONS + 5, 2 * ACTIONS, nn.SELU)
        self.register_buffer("history", torch.ones(1, 3, OBSERVATIONS))

    def forward(self, x: Tensor) -> Tensor:
        x = x.clamp(-1.5, 1.5)
        x[:, 1:3] *= 0.25
        self.history[:] = torch.cat([self.history[:, 1:], x.unsqueeze(1)], dim=1)
        speed, latent = self.encoder(self.history.flatten(1)).split([2, 3], dim=-1)
        latent = nn.functional.normalize(latent, dim=-1)
        outputs = self.actor(torch.cat((x, speed, latent), -1)).view(-1, 2, 3)
        return 0.5 - 2 * torch.tanh(outputs[..., 0, :])


class WithValue(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.critic = mlp(OBSERVATIONS, 1)
        self.actor = mlp(OBSERVATIONS)

    def forward(self, x: Tensor) -> Tuple[Tensor, Tensor]:
        return self.critic(x), self.actor(x)


class Noisy(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x + torch.randn_like(x), self.weight)


class Branching(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x if float(x.sum()) > 0 else -x, self.weight)


def every_layer() -> nn.Sequential:
    batch_norm = nn.BatchNorm1d(5)
    layer_norm = nn.LayerNorm(5)
    for values in (batch_norm.running_mean, *batch_norm.parameters(), *layer_norm.parameters()):
        nn.init.normal_(values)
    activations = [nn.ReLU(inplace=True), nn.LeakyReLU(0.2), nn.CELU(0.5), nn.GELU(), nn.Mish()]
    activations += [nn.Softplus(), nn.Sigmoid(), nn.PReLU(), nn.Hardtanh(), nn.ELU(0.3, True)]
    layers = [nn.Flatten(), nn.Linear(OBSERVATIONS, 5, bias=False), batch_norm, nn.Dropout(0.5)]
    for activation in activations:
        layers += [activation, nn.Linear(5, 5), layer_norm]
    return nn.Sequential(*layers, nn.Softmax(-1), nn.Linear(5, ACTIONS))


def scripted(module: nn.Module) -> Any:
    return torch.jit.script(module)


def traced(module: nn.Module) -> Any:
    return torch.jit.trace(module.eval(), torch.randn(1, OBSERVATIONS), check_trace=False)


def frozen(module: nn.Module) -> Any:
    return torch.jit.freeze(torch.jit.script(module.eval()))


def used(module: nn.Module) -> Any:
    """Saved part-way through an episode."""
    module = torch.jit.script(module.eval())
    module(torch.randn(1, OBSERVATIONS))
    return module


def normalised_mlp() -> nn.Module:
    return nn.Sequential(Normaliser(), mlp(OBSERVATIONS))


SCRIPTS: "dict[str, tuple[Callable[[], nn.Module], Callable[[nn.Module], Any]]]" = {
    "mlp": (lambda: mlp(OBSERVATIONS), scripted),
    "normalised": (normalised_mlp, scripted),
    "normalised-traced": (normalised_mlp, traced),
    "normalised-frozen": (normalised_mlp, frozen),
    "lstm": (Lstm, used),
    "lstm-two-layers": (lambda: Lstm(2, Normaliser), scripted),
    "lstm-traced": (Lstm, traced),
    "gru": (Gru, scripted),
    "cells": (Cells, scripted),
    "estimator": (Estimator, scripted),
    "layers": (every_layer, scripted),
    "layers-traced": (every_layer, traced),
    "with-value": (WithValue, scripted),
    "noisy": (lambda: Noisy(OBSERVATIONS, ACTIONS), scripted),
    "branching": (lambda: Branching(OBSERVATIONS, ACTIONS), scripted),
}


def without_sources(path: Path) -> None:
    """Drops the debugging records, which hold the paths of this machine's source files."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            if not name.endswith(".debug_pkl"):
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def episode(module: Any, observations: Tensor) -> "list[list[float]]":
    for name, buffer in module.named_buffers():
        if name.endswith("_state"):
            buffer.zero_()
    results = [module(observation[None].clone()) for observation in observations]
    return [(one[-1] if isinstance(one, tuple) else one)[0].tolist() for one in results]


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    observations = 2 * torch.randn(STEPS, OBSERVATIONS)
    actions = {}
    for name, (make, export) in SCRIPTS.items():
        torch.manual_seed(1)
        path = folder / f"{name}.pt"
        export(make()).save(str(path))
        without_sources(path)
        if name not in ("noisy", "branching"):
            actions[name] = episode(torch.jit.load(str(path)).eval(), observations)
    # These two are only there to be damaged by the fuzz test.
    if torch.__version__.startswith("1."):
        policy = Lstm(2, Normaliser)
        torch.onnx.export(
            policy.rnn,
            (observations[:1, None], (policy.hidden_state, policy.cell_state)),
            str(folder / "lstm.onnx"),
            input_names=["obs", "h_in", "c_in"],
            output_names=["actions", "h_out", "c_out"],
            opset_version=11,
        )
        parts = {"actor_obs_normalizer": policy.normalizer, "actor": policy.actor}
        model = nn.ModuleDict({**parts, "memory_a": nn.ModuleDict({"rnn": policy.rnn})})
        torch.save({"model_state_dict": model.state_dict()}, str(folder / "model_0.pt"))
    expected = {"observations": observations.tolist(), "actions": actions}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    with torch.no_grad():
        main(Path(sys.argv[1]))
