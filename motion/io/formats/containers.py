"""The files that arrays are saved in: numpy's, pickles and torch's. Each becomes arrays, lists and dicts."""

import io
import math
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .files import damaged, read_bytes, unpacked_limit
from .pickles import read_pickle, storage_type, unpickle


def read_container(path: Path) -> Any:
    data = read_bytes(path)
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _read_npy(data)
    if data.startswith(b"PK"):
        return _read_zip(data)
    if ".np" in path.name.lower()[-7:]:
        raise ValueError("this is not a numpy file: it does not begin as one does. Is it empty, or a Git LFS pointer?")
    return read_pickle(_inflate(data) if data.startswith((b"x", b"\x1f\x8b")) else data)


def _inflate(data: bytes) -> bytes:
    """What joblib compresses, with zlib or gzip. No pickle begins as those do."""
    stream = zlib.decompressobj(zlib.MAX_WBITS + 32)  # either header
    with damaged("joblib"):
        unpacked = stream.decompress(data, unpacked_limit(len(data)))
    if stream.unconsumed_tail:
        raise ValueError(f"it unpacks to more than {len(unpacked):,} bytes. If that is right, save it uncompressed.")
    return unpacked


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
        return np.frombuffer(members[f"{main.removesuffix('.pkl')}/{key}"], storage_type(dtype))

    return unpickle(io.BytesIO(members[main]), storage)
