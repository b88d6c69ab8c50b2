"""Reading Surefoot's own .npz file."""

from collections.abc import Mapping
from typing import Any

from ...body.checks import as_array
from ...body.joints import INDEX, JOINT_NAMES
from ...export.npz import VERSION, VERSION_KEY
from ..clip import Clip
from ..storing import moving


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
        store=moving(positions),
    )
