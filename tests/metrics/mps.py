"""A stand-in for Apple's MPS device. It computes on the CPU, but refuses float64 and tensors of two devices."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

MPS, CPU = torch.device("mps"), torch.device("cpu")


def is_there(value):
    return getattr(value, "on_mps", False)


class StandInMps(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.operations = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, leaves = function.__name__, tree_leaves((args, kwargs))
        if name == "__get__" and is_there(args[0]) and function.__self__.__name__ in ("device", "is_cpu"):
            return MPS if function.__self__.__name__ == "device" else False
        if name == "__set__" and function.__self__.__name__ == "data":
            args[0].on_mps = is_there(args[1])
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        named = [
            torch.device(leaf)
            for leaf in leaves
            if isinstance(leaf, str | torch.device) and str(leaf) in ("mps", "cpu")
        ]
        there = named == [MPS] if named else name != "cpu" and any(map(is_there, tensors))
        if there and name == "numpy":
            raise TypeError("can't convert mps:0 device type tensor to numpy")
        # As in torch, indices and single numbers may stay on the CPU.
        moves = name in ("to", "copy_", "__set__", "__getitem__", "_has_compatible_shallow_copy_type")
        if there and not (named or moves) and any(tensor.ndim and not is_there(tensor) for tensor in tensors):
            raise RuntimeError(f"{name} expected all tensors to be on the same device")
        if name not in ("device", "_parse_to"):
            args, kwargs = tree_map(_on_cpu, (args, kwargs))
        result = function(*args, **kwargs or {})
        if name in ("to", "cpu") and is_there(result) != there:
            result = result.clone()
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and there:
                if tensor.dtype == torch.float64:
                    raise TypeError(f"{name} made a float64 tensor, which the MPS framework doesn't support")
                tensor.on_mps = True
                self.operations += 1
        return result


def _on_cpu(leaf):
    return CPU if isinstance(leaf, str | torch.device) and str(leaf) == "mps" else leaf
