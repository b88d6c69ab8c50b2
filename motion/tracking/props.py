"""The steps and seats that a clip implies, as terrain under a fitted body."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...native.kinematics import ForwardKinematics
from ...native.model.builtin.anatomy import vector
from ...native.model.description import RigDescription
from ...native.model.parts import Geom
from ...native.rotations import from_rotation_vector
from ..body.joints import SIDES, Array
from ..detect.supports import LOWEST_STEP, THICKNESS, Surface


def settle(
    rig: RigDescription, qpos: Array, fps: float, surfaces: Sequence[Surface], floor: float
) -> tuple[list[Surface], float]:
    """The surfaces, each at the height of the skin that rests on it, and the level of the soles on the floor.

    `rig` has its ground at 0, and `floor` is the one over which the surfaces were found.
    """
    heights = ForwardKinematics(rig, len(qpos)).pose(qpos).clearances
    settled = []
    for surface in surfaces:
        first, last = (round(second * fps) for second in surface.seconds)
        top = np.median(heights[first : last + 1, rig.body_names.index(surface.joint)])
        settled.append(surface._replace(centre=(*surface.centre[:2], float(top))))
    soles = heights[:, [rig.body_names.index(f"{side}_ankle") for side in SIDES]].min(axis=1)
    low = soles[soles < floor + LOWEST_STEP / 2]
    return settled, float(np.quantile(low, 0.3)) if len(low) else floor


def as_terrain(surfaces: Sequence[Surface], ground: Geom) -> tuple[Geom, ...]:
    """Of the ground's material."""
    return tuple(
        replace(
            ground,
            name=f"{surface.kind}_{index}",
            kind="box",
            size=vector((*surface.half_sides, THICKNESS / 2)),
            pos=vector(np.subtract(surface.centre, (0, 0, THICKNESS / 2))),
            quat=vector(from_rotation_vector((0, 0, surface.heading))),
        )
        for index, surface in enumerate(surfaces)
    )
