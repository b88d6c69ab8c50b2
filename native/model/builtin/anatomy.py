"""The pieces that the built-in rigs are put together from."""

import itertools
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ...rotations import between
from ..parts import Actuator, Geom, Joint, Softness, Vector

STEP = 1 / 240
TASK_STEP = 2 * STEP  # at which the stability gate still passes
FIRM = Softness(solref=(1 / 60, 1.0), solimp=(0.95, 0.99, 0.001, 0.5, 2.0))
# The ground has friction. Bodies slide past each other, which saves two rows for each contact between them.
GROUND = Geom("ground", "plane", (), softness=FIRM, rgba=(0.85, 0.85, 0.85, 1.0))


def vector(values: ArrayLike) -> Vector:
    return tuple((np.asarray(values, float) + 0.0).tolist())


def capsule(name: str, start: ArrayLike, end: ArrayLike, radius: float, rgba: Vector) -> Geom:
    start, end = np.asarray(start, float), np.asarray(end, float)
    centre, half_length = vector((start + end) / 2), math.dist(start, end) / 2
    if half_length < 1e-6:
        return Geom(name, "sphere", (float(radius),), centre, condim=1, softness=FIRM, rgba=rgba)
    orientation = vector(between((0, 0, 1), end - start))
    return Geom(name, "capsule", (float(radius), half_length), centre, orientation, condim=1, softness=FIRM, rgba=rgba)


def ball(name: str, degrees: float, **passive: float) -> Joint:
    return Joint(name, "ball", range=(0.0, math.radians(degrees)), softness=FIRM, **passive)  # pyright: ignore[reportArgumentType]


def hinge(name: str, axis: ArrayLike, degrees: Vector, **passive: float) -> Joint:
    return Joint(name, "hinge", axis=vector(axis), range=vector(np.radians(degrees)), softness=FIRM, **passive)  # pyright: ignore[reportArgumentType]


def motors(joint: Joint, torques: float | Vector) -> list[Actuator]:
    """One for each of the joint's axes. A control of 1 gives the full torque."""
    torques = torques if isinstance(torques, tuple) else (torques,) * joint.nv
    names = [joint.name] if joint.nv == 1 else [f"{joint.name}_{axis}" for axis in "xyz"]
    gears = [(0.0,) * axis + (float(torque),) + (0.0,) * (2 - axis) for axis, torque in enumerate(torques)]
    return [Actuator(name, joint.name, gear, ctrlrange=(-1.0, 1.0)) for name, gear in zip(names, gears, strict=True)]


def pairs_within(groups: Iterable[Iterable[str]]) -> tuple[tuple[str, str], ...]:
    return tuple(dict.fromkeys(pair for group in groups for pair in itertools.combinations(group, 2)))
