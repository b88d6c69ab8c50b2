"""The files that arrays are saved in: numpy's, pickles and torch's. Each becomes arrays, lists and dicts."""

import io
import math
import tokenize
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from .files import damaged, read_bytes, unpacked_limit
from .pickles import unpickle

_TORCH_MAGIC = 0x1950A86A20F9469CFC6C


def read_container(path: Path) -> Any:
    data = read_bytes(path)
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _read_npy(data)
    if data.startswith(b"PK"):
        return _read_zip(data)
    if ".np" in path.name.lower()[-7:]:
        raise ValueError("this is not a numpy file: it does not begin as one does. Is it empty, or a Git LFS pointer?")
    file = io.BytesIO(data)
    value = unpickle(file)
    return _read_old_torch(file, len(data)) if isinstance(value, int) and value == _TORCH_MAGIC else value


def _read_npy(data: bytes) -> Any:
    """As `numpy.load`, which would believe the header's size, and unpickle anything or nothing."""
    file, npy = io.BytesIO(data), np.lib.format
    with damaged("numpy", ValueError, SyntaxError, tokenize.TokenError):
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(file)
    if dtype.hasobject:
        array = unpickle(file)
    elif min(shape, default=0) < 0 or not dtype.itemsize or math.prod(shape) * dtype.itemsize > len(data) - file.tell():
        raise ValueError(
            f"its header claims an array of shape {shape}, but it has {len(data):,} bytes. Is it cut short?"
        )
    else:
        array = np.frombuffer(data, dtype, math.prod(shape), file.tell()).reshape(shape, order="F" if fortran else "C")
    return array.item() if isinstance(array, np.ndarray) and array.ndim == 0 else array


def _read_zip(data: bytes) -> Any:
    with (
        damaged("zip", zipfile.BadZipFile, RuntimeError, OSError, ValueError),
        zipfile.ZipFile(io.BytesIO(data)) as archive,
    ):
        if (size := sum(member.file_size for member in archive.infolist())) > unpacked_limit(len(data)):
            raise OverflowError(f"it unpacks to {size:,} bytes, and the limit is {unpacked_limit(len(data)):,}")
        members = {}
        for member in archive.infolist():
            with archive.open(member) as file:
                members[member.filename] = file.read(member.file_size)
    main = next((name for name in members if name.endswith("data.pkl")), None)
    if main is None:
        return {name.removesuffix(".npy"): _read_npy(data) for name, data in members.items() if name.endswith(".npy")}

    def storage(reference: Any) -> np.ndarray:
        _, dtype, key, *_ = reference
        return np.frombuffer(members[f"{main.removesuffix('.pkl')}/{key}"], _storage_type(dtype))

    return unpickle(io.BytesIO(members[main]), storage)


def _storage_type(dtype: Any) -> np.dtype:
    if not isinstance(dtype, np.dtype):
        raise TypeError("a storage of an unknown type")
    return dtype


def _read_old_torch(file: io.BytesIO, room: int) -> Any:
    """Before torch 1.6: two pickles of settings, the object, its storages' keys, then each one's length and bytes."""
    storages: dict[str, np.ndarray] = {}

    def storage(reference: Any) -> np.ndarray:
        nonlocal room
        _, dtype, key, _, count, *_ = reference
        if key not in storages:
            room -= int(count) * _storage_type(dtype).itemsize
            if room < 0:
                raise EOFError("its tensors are larger than it is")
            storages[key] = np.zeros(count, dtype)
        return storages[key]

    _, _, value, keys = (unpickle(file, storage) for _ in range(4))
    with damaged("torch", ValueError):
        if sorted(keys) != sorted(storages):
            raise EOFError("a tensor has no data")
        for key in keys:
            file.read(8)
            storages[key][:] = np.frombuffer(file.read(storages[key].nbytes), storages[key].dtype, len(storages[key]))
    return value
