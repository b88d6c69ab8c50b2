"""Surefoot's own file: a `Motion`'s positions and facts, as arrays that `numpy.load` opens without pickle."""

from pathlib import Path
from typing import Any

import numpy as np

from ..body.data import MotionData
from ..body.joints import JOINT_NAMES

VERSION_KEY = "surefoot_motion_version"
VERSION = 1


def stored_fields(motion: MotionData) -> dict[str, Any]:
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


def write(motion: MotionData, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, **stored_fields(motion))
