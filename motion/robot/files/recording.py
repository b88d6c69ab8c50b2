"""What a robot's file holds, before it is matched to the robot."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...body.joints import Array

QuaternionOrder = Literal["xyzw", "wxyz"]
JointOrder = Literal["model", "isaac"]


class Layout(NamedTuple):
    suffix: str
    title: str
    fps: float | None = None  # where it stores none


LAYOUTS = {
    "lafan1": Layout(".csv", "LAFAN1's", 30.0),
    "bones": Layout(".csv", "BONES-SEED's", 120.0),
    "gmr": Layout(".pkl", "GMR's"),
    "mjlab": Layout(".npz", "mjlab's"),
    "beyondmimic": Layout(".npz", "BeyondMimic's"),
    "holosoma": Layout(".npz", "Holosoma's"),
}
BONES_ROOT = tuple(f"root_{kind}{axis}" for kind in ("translate", "rotate") for axis in "XYZ")


@dataclass(frozen=True, eq=False)
class Recording:
    """In the file's own units and orders. None stands for what it does not say."""

    layout: str
    positions: Array  # (frames, 3): the root's
    quaternions: Array  # (frames, 4)
    angles: Array  # (frames, joints)
    quaternion_order: QuaternionOrder  # the layout's
    joint_order: JointOrder | None = "model"  # the layout's, for a file without names
    names: list[str] | None = None
    fps: float | None = None
    unit: float = 1.0  # m
    degrees: bool = False
    bodies: Array | None = None  # (frames, bodies, 3), in any order
