"""Approximate inverse dynamics: how the ground would have to carry a body for it to move as a clip does.

The ground pushes on the soles' corners, and on other bodies where they are lowest. native/src/fitting/support.h shares
the forces out.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...native.extension import fitting
from ...native.kinematics import ForwardKinematics
from ...native.model.description import RigDescription
from ...native.model.proportions import Proportions
from ..detect.supports import THICKNESS, Surface

SUPPORT_FRACTION = 0.7  # the share of a sole's length and width within which the body can balance
CAPTURE_SLIP = fitting.capture_slip  # m/s: a loaded foot of real capture seems to move about this fast
_CORNERS = np.array([(1, 1, -1), (1, -1, -1), (-1, 1, -1), (-1, -1, -1)]) * (SUPPORT_FRACTION, SUPPORT_FRACTION, 1)


class Support(NamedTuple):
    """A row for each frame."""

    torques: np.ndarray  # (frames, nv)
    lean: np.ndarray  # (frames, 2): how far the capture point must move for the feet to be able to hold the body
    stance: np.ndarray  # (frames, feet): from 0 to 1, how surely the body stands on each foot
    slips: np.ndarray  # (frames, feet, 3): each foot's velocity where it bears, less what real capture has


class Bearing(NamedTuple):
    """The spheres on which a body can bear weight."""

    bodies: np.ndarray
    offsets: np.ndarray
    radii: np.ndarray
    soles: np.ndarray  # (feet, 4): those that are each sole's corners


def find_support(
    kinematics: ForwardKinematics,
    fps: float,
    surfaces: Sequence[Surface] = (),
    bearing: Bearing | None = None,
    ground: float | None = None,
) -> Support:
    """`kinematics` is in the clip's poses, by default a person's. The surfaces carry it as the ground does.

    `ground` is its height, if that is not the rig's.
    """
    own, pose, count = kinematics.proportions, kinematics.measured, len(kinematics.rig.bodies)
    bodies, offsets, radii, soles = bearing or _human_bearing(kinematics.rig, own)
    bodies, mass = np.concatenate([np.arange(count), bodies]), own.masses.sum()
    points = fitting.place_points(pose.positions, pose.rotations, bodies, np.concatenate([own.centres, offsets]))
    lowest = points[:, count:, 2] - radii
    heights = lowest - (own.ground if ground is None else ground)
    for surface in surfaces:
        above = lowest - surface.centre[2]
        over = surface.covers(points[:, count:], 0.02) & (above > -THICKNESS)
        heights = np.where(over, np.minimum(heights, above), heights)
    forces, *found = fitting.find_support(points, heights, own.masses / mass, soles, kinematics.rig.gravity, fps)
    return Support(kinematics.torques(bodies, points, forces) * (9.81 * mass), *found)


def _human_bearing(rig: RigDescription, proportions: Proportions) -> Bearing:
    bodies, geoms, corners, soles = _bearing_geoms(rig)
    sizes, cornered = proportions.geom_sizes[geoms], corners[:, 2:] != 0
    offsets = cornered * (proportions.geom_positions[geoms] + corners * sizes)
    return Bearing(bodies, offsets, ~cornered[:, 0] * sizes[:, 0], soles)


@lru_cache(8)
def _bearing_geoms(rig: RigDescription) -> tuple[np.ndarray, ...]:
    """For each point its body, its geom, and its corner of that if it is a sole; and the soles' points."""
    points = []
    for index, (body, geom) in enumerate((body, geom) for body, own in enumerate(rig.bodies) for geom in own.geoms):
        if geom.kind == "box":
            points += [(body, index, corner) for corner in _CORNERS]
        elif geom.contype and not rig.bodies[body].name.endswith(("collar", "neck")):
            points.append((body, index, np.zeros(3)))
    bodies, geoms, corners = map(np.array, zip(*points, strict=True))
    return bodies, geoms, corners, np.flatnonzero(corners[:, 2]).reshape(2, 4)
