"""The bytes of a glTF 2.0 asset: its container, buffers and accessors."""

import base64
import json
import re
import struct
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from ...body.joints import Array
from ...export.glb import BINARY_CHUNK, COMPONENTS, JSON_CHUNK, MAGIC, WIDTHS
from .files import decode, read_bytes

# Extensions that are read, that are checked where they are used, or that concern only what is seen and heard.
_UNDERSTOOD = re.compile(
    r"KHR_animation_pointer|VRM|constraint|material|texture|image|technique|shader|mesh|light|visibility|audio|xmp",
    re.IGNORECASE,
)


def whole(value: Any, below: float = 2**53) -> int:
    """A count, an offset or an index. Python would take a negative one to mean something."""
    if not isinstance(value, int | float) or not 0 <= value < below or value != int(value):
        raise IndexError(f"{str(value)[:20]} is out of range")
    return int(value)


class Asset:
    def __init__(self, path: Path) -> None:
        data = read_bytes(path)
        chunks = _chunks(data) if data.startswith(MAGIC) else {JSON_CHUNK: data}
        self.folder, self.binary = path.parent.resolve(), chunks.get(BINARY_CHUNK)
        self.document: dict[str, Any] = json.loads(decode(chunks[JSON_CHUNK]))
        if not str(version := self.document["asset"]["version"]).startswith("2"):
            raise ValueError(f"this is glTF {version}, and Surefoot reads glTF 2. Export it again.")
        for name in self.document.get("extensionsRequired", []):
            if not _UNDERSTOOD.search(name):
                raise ValueError(f"it requires the extension {name[:60]}, which is not read. Export it without that.")
        self.room = 2**23 + 4 * len(data)
        self.buffer, self.accessor = cache(self._buffer), cache(self._accessor)

    def item(self, kind: str, index: Any) -> dict[str, Any]:
        return self.document[kind][whole(index)]

    def spend(self, numbers: int) -> None:
        """Accessors of zeros, and ones that many channels share, let a small file stand for any amount of data."""
        self.room -= numbers
        if self.room < 0:
            raise OverflowError("its accessors stand for far more numbers than it has bytes")

    def _buffer(self, index: int) -> bytes:
        uri = self.item("buffers", index).get("uri")
        if uri is None:
            if self.binary is None:
                raise EOFError("a buffer has no data")
            return self.binary
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2], validate=True)
        file = (self.folder / unquote(uri)).resolve()
        if urlsplit(uri).scheme or not file.is_relative_to(self.folder):
            raise ValueError(f"its buffer {uri[:200]!r} lies outside its folder, and is not read. Move it inside.")
        data = read_bytes(file)
        self.room += 4 * len(data)
        return data

    def _elements(self, place: dict[str, Any], component: int, count: int, width: int) -> np.ndarray:
        view, dtype = self.item("bufferViews", place["bufferView"]), np.dtype(COMPONENTS[component])
        if any("meshopt" in name for name in view.get("extensions", {})):
            raise ValueError("its animation is compressed with meshopt. Export it without compression.")
        data = memoryview(self.buffer(view["buffer"]))[whole(view.get("byteOffset", 0)) :][: whole(view["byteLength"])]
        start, size = whole(place.get("byteOffset", 0)), width * dtype.itemsize
        stride = whole(view.get("byteStride", size))
        if stride < size or len(data) < view["byteLength"] or start + (count - 1) * stride + size > len(data):
            raise EOFError(f"an accessor's {count:,} elements do not fit in its buffer")
        return np.ndarray((count, width), dtype, data, start, (stride, dtype.itemsize))

    def _accessor(self, index: int, width: int) -> Array:
        """(count, width) numbers, with quantised ones restored and sparse ones filled in."""
        accessor = self.item("accessors", index)
        count, component = whole(accessor["count"]), accessor["componentType"]
        if WIDTHS.get(accessor["type"]) != width or not count:
            raise TypeError(f"accessor {index} is empty, or of the wrong type")
        stored = self._elements(accessor, component, count, width) if "bufferView" in accessor else 0
        self.spend(count * width)
        values = np.zeros((count, width)) + stored
        if sparse := accessor.get("sparse"):
            changed = whole(sparse["count"] - 1, count) + 1
            rows = self._elements(sparse["indices"], sparse["indices"]["componentType"], changed, 1)[:, 0]
            values[rows] = self._elements(sparse["values"], component, changed, width)
        if accessor.get("normalized") and component != 5126:
            values = np.maximum(values / np.iinfo(COMPONENTS[component]).max, -1)
        if not np.isfinite(values).all():
            raise ValueError(f"accessor {index} holds NaN or infinity.")
        return values


def _chunks(data: bytes) -> dict[bytes, bytes]:
    _, _, total = struct.unpack_from("<4sII", data)
    if total > len(data):
        raise EOFError(f"its header claims {total:,} bytes")
    chunks, at = {}, 12
    while at < total and len(chunks) < 2:
        size, kind = struct.unpack_from("<I4s", data, at)
        if kind in chunks or at + 8 + size > total:
            raise EOFError("a chunk is repeated, or passes the end")
        chunks[kind], at = data[at + 8 : at + 8 + size], at + 8 + size
    return chunks
