"""Saving a motion in the format that a path's suffix names."""

import os
from pathlib import Path

from ...native.util.files import replacing
from ..body.data import MotionData
from . import bvh, glb, npz

WRITERS = {".bvh": bvh.write, ".glb": glb.write, ".npz": npz.write}


def save(motion: MotionData, path: str | os.PathLike[str]) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in WRITERS:
        raise ValueError(f"{os.fspath(path)}: a motion can be saved as {', '.join(WRITERS)}. End its name in one.")
    with replacing(path) as draft:
        WRITERS[suffix](motion, draft)
