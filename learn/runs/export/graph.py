"""A torch module as an ONNX file, for any number of worlds."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ....native.util.extras import import_extra
from ....native.util.files import replacing

OPSET = 17


def write_graph(
    module: nn.Module, inputs: Mapping[str, Tensor], outputs: list[str], metadata: dict[str, str], path: Path
) -> None:
    """`inputs` has an example of each, by its name. The file takes them all, even one that the module ignores."""
    onnx = import_extra("onnx", "onnx")
    graph: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # the newer exporter needs onnxscript
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            graph,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "worlds"} for name in (*inputs, *outputs)},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    for index, (name, example) in enumerate(inputs.items()):
        if name not in [own.name for own in model.graph.input]:
            unused = onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["worlds", *example.shape[1:]])
            model.graph.input.insert(index, unused)
    with torch.no_grad():  # the exporter loses track of some widths
        for output, example in zip(model.graph.output, module(*inputs.values()), strict=True):
            output.type.tensor_type.shape.dim[1].dim_value = example.shape[1]
    onnx.helper.set_model_props(model, metadata)
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
