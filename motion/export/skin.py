"""The mannequin as a triangle mesh, skinned to a skeleton."""

from typing import NamedTuple

import numpy as np

from ...native.rotations import rotate
from ..body.joints import PARENTS, Array
from ..body.landmarks import Landmarks
from ..body.mannequin import PIECES, Piece, capsule_colours, capsule_rotations, capsules
from ..body.skeleton import Skeleton

_COLOUR = np.array([0.8, 0.5, 0.25])
_MERIDIANS, _RINGS = 10, 8


class Mesh(NamedTuple):
    vertices: Array  # (vertices, 3) in the rest pose
    normals: Array
    colours: Array
    joints: np.ndarray  # (vertices,): the skeleton's joint that each is bound to
    triangles: np.ndarray  # (triangles, 3)


def skinned_mannequin(skeleton: Skeleton, landmarks: Landmarks) -> Mesh:
    """Each capsule is a sphere about +Z whose upper half has been moved to the far end."""
    starts, ends, radii = capsules(landmarks.follow(skeleton.at_rest())[0])
    sphere, triangles = _unit_sphere()
    upper = sphere[:, 2] > 0
    normals = rotate(capsule_rotations(starts, ends)[:, None], sphere)
    vertices = np.where(upper[:, None], ends[:, None], starts[:, None]) + radii[:, None, None] * normals
    joints = np.array([_bound_joints(piece, skeleton, landmarks) for piece in PIECES])[:, upper.astype(int)]
    triangles = triangles + len(sphere) * np.arange(len(PIECES))[:, None, None]
    colours = capsule_colours(_COLOUR).repeat(len(sphere), axis=0)
    return Mesh(vertices.reshape(-1, 3), normals.reshape(-1, 3), colours, joints.ravel(), triangles.reshape(-1, 3))


def _bound_joints(piece: Piece, skeleton: Skeleton, landmarks: Landmarks) -> list[int]:
    """The skeleton's joints that a capsule's start and end move with."""

    def source(joint: int) -> int:
        return int(np.flatnonzero(landmarks.weights[joint])[-1])

    def bone_to(joint: int) -> int:
        has_no_bone = joint == 0 or landmarks.offsets[joint].any()
        return source(joint) if has_no_bone else max(skeleton.parents[source(joint)], 0)

    if piece.start > 1:  # the skull or a hand
        return [source(piece.second)] * 2
    if PARENTS[piece.second] == piece.first:
        return [bone_to(piece.second)] * 2
    return [bone_to(piece.first if fraction < 0.5 else piece.second) for fraction in (piece.start, piece.end)]


def _unit_sphere() -> tuple[Array, np.ndarray]:
    latitude, longitude = np.meshgrid(
        np.linspace(-np.pi / 2, np.pi / 2, _RINGS), np.arange(_MERIDIANS) * 2 * np.pi / _MERIDIANS, indexing="ij"
    )
    vertices = [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    here = np.arange((_RINGS - 1) * _MERIDIANS)
    beside = here - here % _MERIDIANS + (here + 1) % _MERIDIANS
    triangles = [here, beside, beside + _MERIDIANS, here, beside + _MERIDIANS, here + _MERIDIANS]
    return np.stack(vertices, axis=-1).reshape(-1, 3), np.stack(triangles, axis=1).reshape(-1, 3)
