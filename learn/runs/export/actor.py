"""A policy's deterministic actor, with its normaliser, as an ONNX graph."""

from pathlib import Path

import torch
from torch import Tensor, nn

from ...ppo.networks import Network
from .graph import write_graph


class _Actor(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        state, starts = memory or (torch.zeros(0), torch.zeros(0))
        actions, state = self.network.act(observations, state, starts)
        actions = self.network.to_bounds(actions)
        return (actions, state) if memory else (actions,)


def write_actor(network: Network, metadata: dict[str, str], path: Path) -> None:
    inputs, outputs = {"observations": torch.zeros(2, network.shape["inputs"])}, ["actions"]
    if network.memory:
        inputs |= {"state": network.blank_state(2), "episode_start": torch.zeros(2, dtype=torch.bool)}
        outputs.append("next_state")
    write_graph(_Actor(network), inputs, outputs, metadata, path)
