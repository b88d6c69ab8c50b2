"""Telling a robot's motion from a person's. `motion/robot/` reads it, given the robot."""

import gzip
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .containers import read_container
from .files import suffix_of

TABLES, CONTAINERS = (".csv",), (".npz", ".npy", ".pkl", ".pickle", ".pt", ".pth")
KEYS = ({"root_pos", "root_rot", "dof_pos"}, {"joint_pos", "body_pos_w", "body_quat_w"})
NEEDS_RIG = "this looks like a robot's motion, which only the robot's file can explain. Name that with --rig."
_NUMBERS = re.compile(rb'^[ \t]*(?:"?[-+]?[0-9][0-9.,eE+-]*"?[ \t]*[,; \t][ \t]*){8}', re.MULTILINE)
_LOG = re.compile(rb"\b(samples|status)\b")  # columns of a run's log and of a table of scores


def holds_robot_motion(content: Any) -> bool:
    return isinstance(content, Mapping) and any(keys <= content.keys() for keys in KEYS)


def is_robot_file(path: Path) -> bool:
    """A file that cannot be opened is not, and is left to the usual readers to report."""
    if suffix_of(path) in CONTAINERS:
        with suppress(ValueError, OSError):
            return holds_robot_motion(read_container(path))
    return suffix_of(path) in TABLES


def claims_table(path: Path) -> bool:
    """For a search of folders: whether it begins as rows of numbers, and is none of Surefoot's own tables."""
    with suppress(OSError, EOFError), gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        start = file.read(1 << 14)
        return bool(_NUMBERS.search(start)) and not _LOG.search(start)
    return True
