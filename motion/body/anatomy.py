"""What a human body can do: the range, strength and speed of each joint.

Ranges start from the clinical norms of the American Academy of Orthopaedic Surgeons, given beside each. Dancers and
gymnasts pass those, and skeletons place their joints differently, so each is widened until real capture keeps to it.
Angles are between segments whose frames are the world's in a T-pose: x forward, y left, z up.
"""

from typing import NamedTuple

import numpy as np

from ...native.rotations import from_rotation_vector
from .joints import SIDES, Array


class Hinge(NamedTuple):
    name: str  # of a positive turn
    axis: tuple[int, int, int]  # on the left side
    degrees: tuple[float, float]
    torque: float  # N m: an athlete's peak, at 70 kg
    speed: float  # rad/s, at which no torque is left


class Ball(NamedTuple):
    """Any turn of up to `degrees` from the middle of its range. So it twists least at the ends of its reach."""

    middle: tuple[float, float, float]  # a rotation vector in degrees, on the left side
    degrees: float
    torques: tuple[float, float, float]
    speed: float


_SPINE = (  # in all three together: flexion 80, extension 25, 35 to the side, and a twist of 45
    Hinge("flexion", (0, 1, 0), (-30, 40), 300, 20),
    Hinge("bend", (1, 0, 0), (-28, 28), 300, 20),
    Hinge("twist", (0, 0, 1), (-20, 20), 150, 20),
)
# A joint's hinges turn one after another, as in the International Society of Biomechanics' conventions.
_JOINTS: dict[str, tuple[Hinge, ...] | Ball] = {
    "spine1": _SPINE,
    "spine2": _SPINE,
    "spine3": _SPINE,
    "neck": (  # 45 each way. The 22 joints do not show its twist
        Hinge("flexion", (0, 1, 0), (-55, 75), 60, 25),
        Hinge("bend", (1, 0, 0), (-45, 45), 60, 25),
    ),
    "collar": (  # about 25 each way, and 40 up
        Hinge("protraction", (0, 0, -1), (-35, 40), 120, 25),
        Hinge("elevation", (1, 0, 0), (-30, 60), 120, 25),
    ),
    "shoulder": Ball((-50, 0, -35), 115, (120, 60, 120), 35),  # flexion 180, extension 60, twist 70 in and 90 out
    "elbow": (Hinge("flexion", (0, 0, -1), (-8, 160), 80, 35),),  # 0 to 150
    "hip": (
        Hinge("flexion", (0, -1, 0), (-50, 150), 300, 22),  # -30 to 120
        Hinge("abduction", (1, 0, 0), (-45, 80), 250, 22),  # -30 to 45
        Hinge("turnout", (0, 0, 1), (-55, 70), 120, 25),  # 45 each way
    ),
    "knee": (Hinge("flexion", (0, 1, 0), (-6, 165), 300, 28),),  # 0 to 135
    "ankle": (
        Hinge("plantarflexion", (0, 1, 0), (-60, 75), 220, 25),  # -20 to 50; more under load
        Hinge("turnout", (0, 0, 1), (-45, 50), 60, 25),  # with the shank's own twist, about 30 each way
        Hinge("eversion", (1, 0, 0), (-45, 40), 100, 25),  # -35 to 15
    ),
}
_MIRRORED = np.array([-1, 1, -1])  # of an axis


def _sided(joint: tuple[Hinge, ...] | Ball, side: str) -> tuple[Hinge, ...] | Ball:
    if side == "left":
        return joint
    if isinstance(joint, Ball):
        return joint._replace(middle=tuple(np.multiply(joint.middle, _MIRRORED).tolist()))
    return tuple(hinge._replace(axis=tuple(np.multiply(hinge.axis, _MIRRORED).tolist())) for hinge in joint)


JOINTS = {name: joint for name, joint in _JOINTS.items() if name.startswith(("spine", "neck"))}
JOINTS |= {f"{side}_{name}": _sided(_JOINTS[name], side) for name in _JOINTS if name not in JOINTS for side in SIDES}
"""By the name of the segment that each moves."""


def middle_of(ball: Ball) -> Array:
    """As a quaternion."""
    return from_rotation_vector(np.radians(ball.middle))
