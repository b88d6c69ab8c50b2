"""A policy's deterministic actor, with its normaliser, as an ONNX graph."""

import io
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ....native.util.extras import import_extra
from ....native.util.files import replacing
from ...ppo.networks import Network

OPSET = 17


class _Actor(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, ...]:
        actions, state = self.network.act(observations, state, starts)
        actions = self.network.to_bounds(actions)
        return (actions, state) if self.network.memory else (actions,)


def write_actor(network: Network, metadata: dict[str, str], path: Path) -> None:
    onnx = import_extra("onnx", "onnx")
    graph: Any = io.BytesIO()
    example = torch.zeros(2, network.shape["inputs"]), network.blank_state(2), torch.zeros(2, dtype=torch.bool)
    inputs, outputs = ["observations"], ["actions"]
    if network.memory:
        inputs, outputs = [*inputs, "state", "episode_start"], [*outputs, "next_state"]
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # the newer exporter needs onnxscript
        torch.onnx.export(
            _Actor(network),
            example,
            graph,
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={name: {0: "worlds"} for name in inputs + outputs},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    onnx.helper.set_model_props(model, metadata)
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
