"""Saving arrays, lists and dicts in the container that a suffix names. It is here since a tensor needs torch."""

import gzip
import io
import json
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...motion.io.formats.files import suffix_of
from ...motion.io.formats.pickles import TorchArray
from ...native.util.files import replacing


def save_content(content: Any, path: Path) -> None:
    """Bytes are written as they are. A name that ends in .gz is gzipped."""
    data = content if isinstance(content, bytes) else _encoded(content, suffix_of(path))
    with replacing(path) as draft:
        draft.write_bytes(gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data)


def _encoded(content: Any, suffix: str) -> bytes:
    if suffix == ".json":
        return json.dumps(content, default=np.ndarray.tolist).encode()
    file, content = io.BytesIO(), _with_tensors(content)
    if suffix == ".npz":
        arrays: dict[str, Any] = {key: _as_array(value) for key, value in content.items()}
        np.savez(file, **arrays)
    elif suffix == ".npy":
        np.save(file, _as_array(content))
    elif suffix in (".pt", ".pth"):
        import torch

        torch.save(content, file)
    else:
        pickle.dump(content, file, protocol=4)
    return file.getvalue()


def _as_array(value: Any) -> np.ndarray:
    return np.fromiter(value, object, len(value)) if isinstance(value, list) else np.asarray(value)


def _with_tensors(value: Any) -> Any:
    if isinstance(value, TorchArray):
        import torch

        return torch.from_numpy(np.array(value))
    if isinstance(value, Mapping):
        return {key: _with_tensors(item) for key, item in value.items()}
    return type(value)(map(_with_tensors, value)) if isinstance(value, list | tuple) else value
