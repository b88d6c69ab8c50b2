"""Checks that the parts of a rig share. `name` starts the message, as in "The joint 'knee'"."""

import math

from .parts import UNLIMITED, Softness, Vector

LARGEST = 1e15


def require(holds: bool, message: str) -> None:
    if not holds:
        raise ValueError(message)


def check_numbers(name: str, *values: float, vectors: tuple[Vector, ...] = (), units: tuple[Vector, ...] = ()) -> None:
    """`vectors` have three numbers each, and `units` a length of 1."""
    for vector in vectors:
        if len(vector) != 3:
            raise ValueError(f"{name} has {vector} where three numbers are wanted.")
        values += tuple(vector)
    if not math.hypot(*values) < LARGEST:
        raise ValueError(f"{name} has a number that is not finite, or is too large.")
    for unit in units:
        if not abs(math.hypot(*unit) - 1) < 1e-6:
            raise ValueError(f"{name} has the axis or quaternion {unit}, whose length is not 1.")


def check_range(name: str, kind: str, ends: Vector) -> None:
    if ends != UNLIMITED:
        require(
            len(ends) == 2 and ends[0] < ends[1], f"{name} is limited, but its {kind} does not go from low to high."
        )
        check_numbers(name, *ends)


def check_softness(name: str, softness: Softness, margin: bool = True) -> None:
    check_numbers(name, *softness.solref, *softness.solimp, softness.margin)
    if (len(softness.solref), len(softness.solimp)) != (2, 5):
        raise ValueError(f"{name} needs two numbers in solref, and five in solimp.")
    if min(softness.solref) <= 0 < max(softness.solref):
        raise ValueError(f"{name} has a solref of mixed signs.")
    if softness.margin and not margin:
        raise ValueError(f"{name} has a margin, which only contacts and limits take.")
