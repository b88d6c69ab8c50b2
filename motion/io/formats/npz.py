"""Surefoot's own file: a `Motion`'s positions and facts, as arrays that `numpy.load` opens without pickle."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...body.checks import as_array
from ...body.joints import INDEX, JOINT_NAMES
from ...motion import Motion
from ..clip import Clip

VERSION_KEY = "surefoot_motion_version"
VERSION = 1


def fields(motion: Motion) -> dict[str, Any]:
    optional = {"prompt": motion.prompt, "floor": motion.floor}
    return {
        VERSION_KEY: VERSION,
        "positions": motion.positions,
        "fps": motion.fps,
        "joint_names": np.array(JOINT_NAMES),
        "name": motion.name,
        "loop": motion.loop,
        "notes": np.array(motion.notes, dtype=str),
        **{key: value for key, value in optional.items() if value is not None},
    }


def write(motion: Motion, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, **fields(motion))


def read(stored: Mapping[str, Any]) -> Clip:
    if stored[VERSION_KEY] != VERSION:
        raise ValueError(f"its format is version {stored[VERSION_KEY]}, and this reads {VERSION}. Update Surefoot.")
    positions = as_array(stored["positions"])
    if positions.shape[1:] != (len(JOINT_NAMES), 3):
        raise ValueError(f"its positions have shape {positions.shape}, but a motion takes (frames, 22, 3).")
    return Clip(
        positions,
        float(stored["fps"]),
        "as saved",
        INDEX,
        up="z",
        floor=float(stored["floor"]) if "floor" in stored else None,
        name=str(stored["name"]),
        prompt=str(stored["prompt"]) if "prompt" in stored else None,
        loop=bool(stored["loop"]),
        notes=tuple(map(str, stored["notes"])),
        finished=True,
    )
