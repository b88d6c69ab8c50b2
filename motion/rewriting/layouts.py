"""Any motion in the layouts that other people's code reads."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...native.rotations import inverse, multiply, rotate, to_quaternion, to_rotation_vector
from ..body import quaternions
from ..body.joints import ADULT_OFFSETS, INDEX, JOINT_NAMES, PARENTS, Array, direction, leg_length, length, pair
from ..body.landmarks import complete
from ..body.skeleton import Skeleton
from ..detect.axes import AXES
from ..export.humanml3d import encode
from ..io.formats import smpl
from ..io.formats.body_model import rest_joints
from ..motion import Motion
from ..retargeting.fitting import mean_offsets
from ..retargeting.reference import ANKLES, TOES
from ..retargeting.segments import segment_rotations
from .posing import fit_skeleton

RATE = 20.0  # HumanML3D's, and what a bare array is read at
_LANDMARKS = complete(INDEX, len(INDEX))
_LIMBS = [index for name, index in INDEX.items() if name.endswith(("knee", "ankle", "elbow", "wrist"))]
_SMPL_AXES = [1, 2, 0]  # left, up and forward, among a segment's forward, left and up
_NEAR_FLOOR, _NEAR_HEADING = 0.05, 0.35  # m and radians: generators' own clips are no nearer to the convention


def as_joints(motion: Motion) -> np.ndarray:
    """(frames, 22, 3) in metres with Y up, as HumanML3D's and MDM's."""
    return (motion.positions @ AXES["y"]).astype(np.float32)


def as_humanml3d(motion: Motion) -> np.ndarray:
    """(frames, 263), not normalised. The clip starts at the origin, facing +Z, on a floor at 0."""
    points, floor = motion.positions @ AXES["y"], motion.floor_height
    left = np.subtract(*(pair(points[0], "hip") + pair(points[0], "shoulder")))
    if abs(heading := np.arctan2(left[2], left[0])) > _NEAR_HEADING:
        points = rotate(quaternions.from_euler("y", np.array([heading])), points)
    return encode(points - (0, floor * (abs(floor) > _NEAR_FLOOR), 0)).astype(np.float32)


def as_smpl(motion: Motion, body_model: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """AMASS's keys, with Z up. The bones are the model's, or else the clip's own, and `rest_joints` has them."""
    skeleton = _fitted_smpl_skeleton(motion, body_model)
    poses = np.zeros((len(motion.positions), 24, 3))
    poses[:, : len(INDEX)] = to_rotation_vector(skeleton.rotations)
    return {
        "poses": poses.reshape(len(poses), -1).astype(np.float32),
        "trans": (skeleton.shift(0) - skeleton.offsets[0]).astype(np.float32),
        "betas": np.zeros(10, np.float32),
        "gender": "neutral",
        "mocap_framerate": motion.fps,
        "up_axis": "z",
        smpl.REST_JOINTS: skeleton.at_rest().world()[0][0],
    }


def as_smpl_holds(motion: Motion, body_model: str | os.PathLike[str] | None = None) -> Motion:
    """What `as_smpl` keeps of the clip, since its bones are rigid."""
    return motion.with_positions(_fitted_smpl_skeleton(motion, body_model).world()[0])


def on_body_model(motion: Motion, body_model: str | os.PathLike[str]) -> Motion:
    """The clip as the model's mean body performs it: its path is scaled by the legs, and its feet follow that."""
    own = _smpl_skeleton(motion, body_model).world()[0]
    floor = np.array([0, 0, motion.floor_height])
    scaled = floor + (motion.positions - floor) * leg_length(own) / leg_length(motion.positions)
    targets = own + (pair(scaled, "hip") - pair(own, "hip")).mean(axis=1, keepdims=True)
    targets[:, TOES] += scaled[:, ANKLES] - targets[:, ANKLES]
    targets[:, ANKLES] = scaled[:, ANKLES]
    return motion.with_positions(_smpl_skeleton(motion, body_model, targets).world()[0])


def _fitted_smpl_skeleton(motion: Motion, body_model: str | os.PathLike[str] | None) -> Skeleton:
    return _own_smpl_skeleton(motion) or _smpl_skeleton(motion, body_model, motion.positions)


def _own_smpl_skeleton(motion: Motion) -> Skeleton | None:
    """The source's rotations, which know more than positions do, if its joints are SMPL's and its bones rigid."""
    skeleton = motion.skeleton
    if not skeleton or (skeleton.names, skeleton.parents) != (JOINT_NAMES, PARENTS) or any(skeleton.translations):
        return None
    axes = min(AXES.values(), key=lambda axes: np.abs(skeleton.offsets[1:] @ axes - ADULT_OFFSETS[1:]).sum())
    own = skeleton.transformed(axes.T, 1)
    if own.rest_rotations is not None or length(own.offsets - ADULT_OFFSETS)[1:].max() > 0.1:
        return None
    rotations = own.rotations.copy()
    rotations[:, 0] = multiply(to_quaternion(axes), rotations[:, 0])
    offsets = np.vstack([smpl.SMPL.rest_pelvis, own.offsets[1:]])
    return replace(own, offsets=offsets, rotations=rotations, translations={0: motion.positions[:, 0]})


def _smpl_skeleton(motion: Motion, body_model: str | os.PathLike[str] | None, targets: Array | None = None) -> Skeleton:
    """With the rotations of the clip's segments, refined to reach `targets`."""
    frames = segment_rotations(motion.positions, motion.fps)
    offsets = mean_offsets(motion.positions, frames)[:, _SMPL_AXES]
    offsets[0] = smpl.SMPL.rest_pelvis
    offsets[_LIMBS] = direction(ADULT_OFFSETS[_LIMBS]) * length(offsets[_LIMBS])[:, None]  # as SMPL's lie at rest
    world = to_quaternion(frames[..., _SMPL_AXES])
    if body_model:
        offsets = smpl.offsets_of(rest_joints(Path(body_model), None))
    local = multiply(inverse(world[:, PARENTS]), world)
    local[:, 0] = world[:, 0]
    skeleton = Skeleton(JOINT_NAMES, PARENTS, offsets, local, {0: motion.positions[:, 0]})
    return skeleton if targets is None else fit_skeleton(skeleton, _LANDMARKS, targets)
