"""The Zoo's PPO agent for LunarLander as a plain PyTorch module, which falter calls in Python."""

import io
import zipfile

import torch
from common import zoo
from torch import nn


class Greedy(nn.Sequential):
    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return super().forward(observations).argmax(dim=1)


def module() -> nn.Module:
    with zipfile.ZipFile(zoo("ppo/LunarLander-v2")) as archive:
        weights = torch.load(io.BytesIO(archive.read("policy.pth")), map_location="cpu")

    def layer(name: str) -> nn.Linear:
        linear = nn.Linear(*reversed(weights[f"{name}.weight"].shape))
        linear.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
        return linear

    hidden = "mlp_extractor.policy_net"
    return Greedy(
        layer(f"{hidden}.0"), nn.Tanh(), layer(f"{hidden}.2"), nn.Tanh(), layer("action_net")
    )
