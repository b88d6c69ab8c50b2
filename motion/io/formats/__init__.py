"""The readers. A format is a module with `SUFFIXES` and `read(path, options) -> list[Clip]`, listed here.

One whose suffix other files share also has `claims(path)`, which a search of folders asks.
"""

from pathlib import Path

from ..clip import Clip, Options
from . import amc, bvh, deepmimic, fbx, gltf, json_files, values
from .files import MissingFileError, suffix_of
from .robot_files import TABLES

_MODULES = (bvh, amc, gltf, fbx, deepmimic, json_files, values)
READERS = {suffix: module for module in _MODULES for suffix in module.SUFFIXES}


def read_file(path: Path, options: Options) -> list[Clip]:
    if not path.is_file():
        raise MissingFileError(f"{path}: {'a folder, where a file was expected' if path.is_dir() else 'no such file'}.")
    suffix = suffix_of(path)
    if suffix == ".asf":
        raise ValueError("this is a skeleton, with no motion in it. Open one of its .amc files.")
    if suffix not in READERS:
        robots = " A robot's table needs that robot's file, as --rig." * (suffix in TABLES)
        raise ValueError(
            f"{suffix or 'a name with no suffix'} is not a motion format. Those are {' '.join(READERS)}.{robots}"
        )
    return READERS[suffix].read(path, options)
