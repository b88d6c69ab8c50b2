"""An ONNX graph, for one row of inputs, as a short program that controller.js runs.

The program works on one array of numbers. Here a tensor is the addresses of its entries in that array, so an operator
that only rearranges them is applied to the addresses, and leaves nothing to run. Nor does one of constants alone.
"""

from typing import Any

import numpy as np

from ...native.util.extras import import_extra
from .arrays import pack_array

REARRANGING = {"Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Tile", "Unsqueeze"}
ELEMENTWISE = {"Abs", "Add", "Clip", "Cos", "Div", "Equal", "Exp", "Floor", "Greater", "Max", "Min", "Mul", "Neg"}
ELEMENTWISE |= {"Relu", "Sigmoid", "Sin", "Softplus", "Sub", "Where"}


def pack_program(model: Any) -> dict[str, Any]:
    """From an `onnx.ModelProto`, as plain JSON data."""
    onnx, lowering = import_extra("onnx", "web"), _Lowering({own.domain: own.version for own in model.opset_import})
    lowering.constants |= {own.name: onnx.numpy_helper.to_array(own) for own in model.graph.initializer}
    for own in model.graph.input:
        lowering.addresses[own.name] = lowering.place(np.zeros((1, own.type.tensor_type.shape.dim[1].dim_value)))
    for node in model.graph.node:
        lowering.add(node, {own.name: onnx.helper.get_attribute_value(own) for own in node.attribute})
    inputs, outputs = (
        {own.name: lowering.addresses_of(own.name).ravel().tolist() for own in ends}
        for ends in (model.graph.input, model.graph.output)
    )
    memory = pack_array(np.concatenate(lowering.memory), np.float32)
    return {"memory": memory, "steps": lowering.steps, "inputs": inputs, "outputs": outputs}


class _Lowering:
    def __init__(self, opsets: dict[str, int]) -> None:
        self._opsets = opsets
        self.constants: dict[str, np.ndarray] = {}
        self.addresses: dict[str, np.ndarray] = {}
        self.memory: list[np.ndarray] = []
        self.steps: list[dict[str, Any]] = []

    def place(self, values: np.ndarray) -> np.ndarray:
        first = sum(map(len, self.memory))
        self.memory.append(np.ravel(values))
        return first + np.arange(np.size(values)).reshape(np.shape(values))

    def addresses_of(self, name: str) -> np.ndarray:
        if name not in self.addresses:
            self.addresses[name] = self.place(self.constants[name])
        return self.addresses[name]

    def add(self, node: Any, attributes: dict[str, Any]) -> None:
        kind, names = node.op_type, list(node.input)
        if all(name in self.constants for name in names) or kind == "Shape":
            self.constants |= self._evaluate(node, self.addresses | self.constants)
        elif kind in REARRANGING or kind == "Concat":
            moved = {name: self.addresses_of(name) for name in (names if kind == "Concat" else names[:1])}
            self.addresses |= self._evaluate(node, self.constants | moved)
        else:
            self.addresses[node.output[0]] = self._compute(kind, names, attributes)

    def _evaluate(self, node: Any, values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        evaluator = import_extra("onnx.reference", "web").ReferenceEvaluator(node, opsets=self._opsets)
        return dict(zip(node.output, evaluator.run(None, {name: values[name] for name in node.input}), strict=True))

    def _compute(self, kind: str, names: list[str], attributes: dict[str, Any]) -> np.ndarray:
        first = self.addresses_of(names[0])
        if kind in ELEMENTWISE:
            return self._elementwise(kind, *map(self.addresses_of, names))
        if kind == "Cast":  # torch's exporter casts only truth values, which are 0 and 1 here
            return first
        if kind == "ReduceSum":
            (axis,) = self.constants[names[1]]
            terms = np.moveaxis(first, axis, -1)
            sums = self._step("Sum", terms.shape[:-1], [terms])
            return np.expand_dims(sums, axis) if attributes.get("keepdims", 1) else sums
        if kind == "Gemm" and attributes == {"alpha": 1, "beta": 1, "transB": 1}:  # an nn.Linear
            weights = self.place(self.constants[names[1]])
            products = self._step("Linear", (1, len(weights)), [first, weights[:, 0]])
            return self._elementwise("Add", products, self.addresses_of(names[2]))
        raise ValueError(f"The controller has the ONNX operator {kind}, which a page cannot run.")

    def _elementwise(self, kind: str, *arguments: np.ndarray) -> np.ndarray:
        spread = np.broadcast_arrays(*arguments)
        return self._step(kind, spread[0].shape, list(spread))

    def _step(self, kind: str, shape: tuple[int, ...], arguments: list[np.ndarray]) -> np.ndarray:
        results = self.place(np.zeros(shape))
        packed = [pack_array(own, np.int32) for own in arguments]
        self.steps.append({"kind": kind, "first": int(results.min()), "count": results.size, "arguments": packed})
        return results
