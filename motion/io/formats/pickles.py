"""Reading pickles without running what they name.

A pickle may name only what builds plain containers and arrays, and gets our own checked stand-in for each: numpy's own
constructors would let it allocate any amount of memory, or read raw addresses as objects.
"""

import collections
import io
import math
import pickle
import struct
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .files import damaged


class Record:
    """Stands in for an object of which only the stored fields are wanted."""

    state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class TorchArray(np.ndarray):
    """An array that its file holds as a tensor."""


class _JoblibArray(Record):
    """A description of an array whose bytes follow it in the stream."""


class _Dtype(Record):
    def __init__(self, code: str, *_: Any) -> None:
        self.code = code

    def resolve(self) -> np.dtype:
        dtype = np.dtype(str(self.code))
        if dtype.kind not in "biufUSO":
            raise _NotAllowedError(f"numpy.{dtype.name}")
        return dtype.newbyteorder(">") if self.state and self.state[1] == ">" else dtype


def _from_buffer(data: Any, dtype: _Dtype, shape: tuple[int, ...], order: Any = "C") -> np.ndarray:
    data = data.encode("latin-1") if isinstance(data, str) else data  # Python 2 had one type for text and bytes
    if not isinstance(data, bytes | bytearray):
        raise TypeError("an array's data is not bytes")
    return np.frombuffer(data, dtype.resolve()).reshape(shape, order=order)


class _Array(Record):
    """Replaced on the unpickler's stack, and in its memo, once its state is known."""

    def __init__(self, *_: Any) -> None:
        pass

    def build(self) -> np.ndarray:
        *_, shape, dtype, fortran, data = self.state
        if dtype.resolve().kind != "O":
            return _from_buffer(data, dtype, shape, "F" if fortran else "C")
        return np.fromiter(data, dtype=object, count=len(data)).reshape(shape)


def _tensor(storage: np.ndarray, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: Any) -> np.ndarray:
    """A view of a storage, which in torch's older layout is filled only after the pickle has been read."""
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    count = math.prod(shape)
    if min(offset, 0, *shape, *strides) < 0 or (count and last >= len(storage)) or count > 2**20 + 64 * len(storage):
        raise IndexError("a tensor lies outside its storage")
    if storage.ndim != 1 or storage.dtype.kind not in "biuf" or not storage.flags.c_contiguous:
        raise TypeError("a tensor's storage is not plain numbers")
    steps = [stride * storage.itemsize for stride in strides]
    return np.lib.stride_tricks.as_strided(storage[offset:], shape, steps, writeable=False).view(TorchArray)


def _record(kind: Any, *_: Any) -> Record:
    if kind is not Record:
        raise TypeError("an object of an unknown class")
    return Record()


_TORCH_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {"Double": "f8", "Float": "f4", "Half": "f2", "Long": "i8", "Int": "i4", "Short": "i2"}
_STORAGES |= {"Char": "i1", "Byte": "u1", "Bool": "?"}
_ALLOWED: dict[str, Any] = {
    "numpy.ndarray": _Array,
    "numpy.dtype": _Dtype,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, data: _from_buffer(data, dtype, ()).item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": lambda text, _: str.encode(text, "latin-1"),
    "builtins.bytes": lambda: b"",
    "builtins.set": lambda items=(): list(items),
    "builtins.dict": None,  # only ever named as a defaultdict's factory, like the next two
    "builtins.list": None,
    "builtins.object": None,
    "collections.OrderedDict": lambda items=(): collections.OrderedDict(items),
    "collections.defaultdict": lambda *_: {},
    "joblib.numpy_pickle.NumpyArrayWrapper": _JoblibArray,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "torch.storage._load_from_bytes": lambda data: read_pickle(data),  # a tensor's numbers, in a plain pickle
    "torch.Size": lambda sizes: tuple(sizes),
    **{f"torch.{name}Storage": np.dtype(code) for name, code in _STORAGES.items()},
    # SMPL's model files.
    "copyreg._reconstructor": _record,
    "chumpy.ch.Ch": Record,
    "scipy.sparse.csc.csc_matrix": Record,
}
_RENAMED = {"numpy._core": "numpy.core", "__builtin__": "builtins", "copy_reg": "copyreg", "._csc": ".csc"}


class _NotAllowedError(Exception):
    pass


class _Steps(dict[int, Callable[[Any], None]]):
    def __missing__(self, opcode: int) -> Callable[[Any], None]:
        raise pickle.UnpicklingError(f"byte {opcode} is not an instruction")


class _Unpickler(pickle._Unpickler):
    """Python's own implementation, whose steps can be replaced. The one in C sizes its memo as the file tells it."""

    stack: list[Any]
    memo: dict[int, Any]
    dispatch: ClassVar = _Steps(pickle._Unpickler.dispatch)

    def __init__(self, file: io.BytesIO, storage: Callable[[Any], np.ndarray] | None) -> None:
        super().__init__(file, encoding="latin-1")
        self.file, self.storage = file, storage

    def find_class(self, module: str, name: str) -> Any:
        full = f"{module}.{name}"
        for old, new in _RENAMED.items():
            full = full.replace(old, new)
        if full not in _ALLOWED:
            raise _NotAllowedError(f"{module[:80]}.{name[:80]}")
        return _ALLOWED[full]

    def persistent_load(self, pid: Any) -> np.ndarray:
        if not self.storage:
            raise pickle.UnpicklingError("it refers to data outside itself")
        return self.storage(pid)

    def _build(self) -> None:
        state, target = self.stack.pop(), self.stack[-1]
        if isinstance(target, dict):  # a state dict's metadata
            return
        if not isinstance(target, Record):
            raise pickle.UnpicklingError("it sets the state of something that has none")
        target.state = state
        if isinstance(target, _Array | _JoblibArray):
            self.stack[-1] = array = target.build() if isinstance(target, _Array) else self._joblib_array(state)
            key = next((key for key in reversed(self.memo) if self.memo[key] is target), None)
            if key is not None:
                self.memo[key] = array

    def _joblib_array(self, state: dict[str, Any]) -> np.ndarray:
        dtype = state["dtype"].resolve()
        if dtype.kind == "O":
            return unpickle(self.file)
        if state.get("numpy_array_alignment_bytes"):
            self.file.read(self.file.read(1)[0])
        data = self.file.read(math.prod(map(int, state["shape"])) * dtype.itemsize)
        return _from_buffer(data, state["dtype"], state["shape"], state["order"])

    def _byte_array(self) -> None:
        (size,) = struct.unpack("<Q", self.read(8))  # pyright: ignore[reportAttributeAccessIssue]
        self.stack.append(self.read(size))  # pyright: ignore[reportAttributeAccessIssue]

    dispatch[pickle.BUILD[0]] = _build
    dispatch[pickle.BYTEARRAY8[0]] = _byte_array


def unpickle(file: io.BytesIO, storage: Callable[[Any], np.ndarray] | None = None) -> Any:
    """The next object in `file`. `storage` gives the numbers that a torch file keeps outside its pickle."""
    try:
        with damaged("pickle", pickle.UnpicklingError, struct.error, ValueError, SyntaxError, AssertionError):
            return _Unpickler(file, storage).load()
    except _NotAllowedError as name:
        raise ValueError(
            f"this pickle names {name}, which is not on the allow-list: loading it could run code. Save only arrays, "
            "tensors, lists and dicts."
        ) from None


def read_pickle(data: bytes) -> Any:
    """A plain pickle, or a file in torch's older layout, which begins as one."""
    file = io.BytesIO(data)
    value = unpickle(file)
    return _read_old_torch(file, len(data)) if isinstance(value, int) and value == _TORCH_MAGIC else value


def storage_type(dtype: Any) -> np.dtype:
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
            room -= int(count) * storage_type(dtype).itemsize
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
