"""A run's checkpoints, and which of them are whole."""

import warnings
import zlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

CHECKPOINTS = "checkpoints"


def checkpoints(folder: Path) -> list[Path]:
    """The oldest first, whole or not."""
    return sorted((folder / CHECKPOINTS).glob("[0-9]*.safetensors"))


def last_checkpoint(folder: Path) -> Path:
    """The newest that is whole. It warns of each newer one."""
    saved = checkpoints(folder)
    for index, file in reversed(list(enumerate(saved))):
        if is_whole(file):
            for damaged in saved[index + 1 :]:
                warnings.warn(f"{damaged} is damaged. Going on from the last good one, {file.name}.", stacklevel=1)
            return file
    raise ValueError(f"Every checkpoint in {folder / CHECKPOINTS} is damaged. Remove them to train from the start.")


def is_whole(file: Path) -> bool:
    try:
        status = file.stat()
        return _is_whole(file.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except FileNotFoundError:
        return False


def tensors_checksum(tensors: Mapping[str, np.ndarray]) -> str:
    """After a power cut a file may have its full length, and zeros in place of some numbers."""
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].tobytes(), checksum)
    return str(checksum)


@lru_cache(8)
def _is_whole(file: Path, *version: int) -> bool:
    try:
        with safe_open(file, "np") as opened:
            stored = (opened.metadata() or {}).get("crc32")
            return stored in (None, tensors_checksum({name: opened.get_tensor(name) for name in opened.keys()}))  # noqa: SIM118
    except SafetensorError:
        return False
