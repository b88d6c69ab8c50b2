"""A plain body to hang on a skeleton: one rounded piece for each bone."""

from typing import NamedTuple

import numpy as np

from ...native.rotations import between, rotate
from ..body.joints import JOINT_NAMES, PARENTS, Array, direction, leg_length, length
from ..body.landmarks import Landmarks
from ..body.proportions import ADULT_LEG
from ..body.skeleton import Skeleton

# The radius of an adult's piece that ends at each joint, in metres.
_RADII = {"hip": 0.07, "knee": 0.06, "ankle": 0.045, "foot": 0.03, "spine1": 0.095, "spine2": 0.095, "spine3": 0.105}
_RADII |= {"neck": 0.06, "head": 0.045, "collar": 0.07, "shoulder": 0.05, "elbow": 0.04, "wrist": 0.033}
_SKULL, _SIDES, _RINGS = 0.095, 10, 8


class Mesh(NamedTuple):
    vertices: Array  # (vertices, 3) in the rest pose
    normals: Array
    joints: np.ndarray  # (vertices,): the skeleton's joint that carries each
    triangles: np.ndarray  # (triangles, 3)


def mannequin(skeleton: Skeleton, landmarks: Landmarks) -> Mesh:
    points = landmarks.follow(skeleton.at_rest())[0]
    size = leg_length(points) / ADULT_LEG
    nearest = [int(np.flatnonzero(weights)[-1]) for weights in landmarks.weights]
    pieces = []
    for joint, name in enumerate(JOINT_NAMES[1:], start=1):
        start, end = points[PARENTS[joint]], points[joint]
        carrier = nearest[joint] if landmarks.offsets[joint].any() else max(skeleton.parents[nearest[joint]], 0)
        pieces.append((start, end, size * _RADII[name.split("_")[-1]], carrier))
        if name == "head":
            centre = end + 0.5 * size * _SKULL * direction(end - start)
            pieces.append((centre, centre + 0.02 * size * direction(end - start), size * _SKULL, nearest[joint]))

    # A capsule is a sphere about +Z whose upper half has been moved to the far end.
    latitude, longitude = np.meshgrid(
        np.linspace(-np.pi / 2, np.pi / 2, _RINGS), np.arange(_SIDES) * 2 * np.pi / _SIDES, indexing="ij"
    )
    sphere = np.stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)], -1
    )
    sphere = sphere.reshape(-1, 3)
    here = np.arange((_RINGS - 1) * _SIDES)
    beside = here - here % _SIDES + (here + 1) % _SIDES
    triangles = np.stack([here, beside, beside + _SIDES, here, beside + _SIDES, here + _SIDES], axis=1).reshape(-1, 3)
    starts, ends, radii, carriers = (np.array(column) for column in zip(*pieces, strict=True))
    along = np.where(length(ends - starts)[:, None] > 0, ends - starts, (0, 0, 1))
    normals = rotate(between(np.array([0, 0, 1.0]), along)[:, None], sphere)
    vertices = np.where(sphere[:, 2:] > 0, ends[:, None], starts[:, None]) + radii[:, None, None] * normals
    triangles = triangles + len(sphere) * np.arange(len(pieces))[:, None, None]
    return Mesh(vertices.reshape(-1, 3), normals.reshape(-1, 3), carriers.repeat(len(sphere)), triangles.reshape(-1, 3))
