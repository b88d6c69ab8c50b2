"""Plainly broken motion, for testing a score. No training clip is made by any of these."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from surefoot.metrics import faults
from surefoot.motion import Motion
from surefoot.motion.body.joints import INDEX, MIRROR, SIDES, Array, direction

Break = Callable[[Motion], Motion]


def mirrored_elbows(motion: Motion) -> Motion:
    return _mirrored_hinges(motion, "shoulder", "elbow", "wrist")


def mirrored_knees(motion: Motion) -> Motion:
    return _mirrored_hinges(motion, "hip", "knee", "ankle")


def head_in_chest(motion: Motion) -> Motion:
    at = joints_of(motion)
    return moved(motion, {"head": 2 * at["neck"] - at["head"]})


def arms_through_trunk(motion: Motion) -> Motion:
    """Each points straight at the other side's hip."""
    at, places = joints_of(motion), {}
    for side, other in (SIDES, SIDES[::-1]):
        shoulder, elbow, wrist = (at[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist"))
        along = direction(at[f"{other}_hip"] - shoulder)
        upper, lower = (np.linalg.norm(bone, axis=-1, keepdims=True) for bone in (elbow - shoulder, wrist - elbow))
        places |= {f"{side}_elbow": shoulder + upper * along, f"{side}_wrist": shoulder + (upper + lower) * along}
    return moved(motion, places)


def long_arm(motion: Motion) -> Motion:
    at = joints_of(motion)
    return moved(motion, {name: 1.7 * at[name] - 0.7 * at["left_shoulder"] for name in ("left_elbow", "left_wrist")})


def swapped_legs(motion: Motion) -> Motion:
    """From halfway."""
    legs = [index for name, index in INDEX.items() if name.endswith(("hip", "knee", "ankle", "foot"))]
    positions, half = motion.positions.copy(), len(motion.positions) // 2
    positions[half:, legs] = positions[half:, np.take(MIRROR, legs)]
    return motion.with_positions(positions)


def alternating(motion: Motion) -> Motion:
    """At 40 frames a second, 5 cm one way and then the other."""
    motion = motion.resample(40)
    return motion.with_positions(
        motion.positions + (-1) ** np.arange(len(motion.positions))[:, None, None] * (0.05, 0, 0)
    )


def sliding(motion: Motion) -> Motion:
    return faults.sliding(motion, 0.6, np.random.default_rng(0))


def leap(motion: Motion) -> Motion:
    """By 100 m, halfway."""
    later = np.arange(len(motion.positions))[:, None, None] >= len(motion.positions) // 2
    return motion.with_positions(motion.positions + later * (100, 0, 0))


def raised(motion: Motion) -> Motion:
    """By 30 cm, over a stated floor."""
    return replace(motion, floor=motion.floor_height - 0.3)


KNOWN: tuple[Break, ...] = (
    mirrored_elbows, head_in_chest, arms_through_trunk, long_arm, mirrored_knees, swapped_legs, alternating, sliding,
    leap, raised,
)  # fmt: skip
"""Those that fooled version 1. The exact measures were written with them in mind."""


def joints_of(motion: Motion) -> dict[str, Array]:
    return {name: motion.positions[:, index] for name, index in INDEX.items()}


def moved(motion: Motion, places: dict[str, Array]) -> Motion:
    return motion.with_positions(np.stack(list((joints_of(motion) | places).values()), axis=1))


def _mirrored_hinges(motion: Motion, *limb: str) -> Motion:
    """About the line between the limb's ends."""
    at, places = joints_of(motion), {}
    for side in SIDES:
        first, middle, last = (at[f"{side}_{name}"] for name in limb)
        along = direction(last - first)
        places[f"{side}_{limb[1]}"] = 2 * (first + np.vecdot(middle - first, along)[:, None] * along) - middle
    return moved(motion, places)
