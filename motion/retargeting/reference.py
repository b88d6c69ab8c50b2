"""A motion as the poses of a humanoid rig: the one retargeting, for imitation, the corrector and the moves."""

import math
import os
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...native import Rig
from ...native.extension import fitting
from ...native.kinematics import Coordinates, ForwardKinematics
from ...native.model.description import RigDescription
from ...native.rotations import within
from ...native.util.arguments import choice
from ..body.checks import FEWEST_FRAMES, check_rate
from ..body.joints import INDEX, PARENTS, SIDES, Array, direction, leg_length, length, pair
from ..motion import Motion
from . import inverse_kinematics
from .fitting import fit_rig, mean_offsets
from .rig_joints import RigJoints, rig_joints
from .segments import segment_rotations

ANKLES, TOES = ([INDEX[f"{side}_{joint}"] for side in SIDES] for joint in ("ankle", "foot"))
KNEES = [INDEX[f"{side}_knee"] for side in SIDES]


@dataclass(frozen=True, eq=False)
class Reference:
    """Poses on the ground at height 0. In a loop, the last is the first again, further on."""

    rig: Rig
    qpos: Array  # (frames, nq)
    qvel: Array  # (frames, nv)
    fps: float
    loop: bool
    ground: float  # the height that was subtracted to put the poses on the ground


def retarget(
    motion: Motion,
    rig: Rig | str | os.PathLike[str] = "humanoid",
    *,
    proportions: Literal["rig", "clip"] = "rig",
    fps: float | None = None,
    travel: bool = True,
    refine: bool = True,
) -> Reference:
    """With the rig's proportions, the path is scaled by the legs' length. With the clip's, the rig is fitted to it.

    A loop is stretched to a whole number of frames at `fps`. With `travel`, one in place gets root motion.
    Without `refine`, rotations are copied without inverse kinematics, which is quicker.
    """
    choice("proportions", proportions, ("rig", "clip"))
    rig, fps = Rig.load(rig), motion.fps if fps is None else check_rate(fps)
    rate = max(round(motion.duration * fps), FEWEST_FRAMES) / motion.duration if motion.loop else fps
    positions = motion.resample(rate).positions
    check_legs(leg_length(positions))
    if travel and motion.loop:
        positions = positions + _missing_root_motion(positions)[:, None]
    frames = segment_rotations(positions, fps)
    offsets = mean_offsets(positions, frames)
    if proportions == "clip":
        rig = fit_rig(rig, offsets)
    joints = rig_joints(rig)
    weights, rotation_weights = np.where(joints.real, 1.0, 0.0), np.full(22, 0.03)
    rotation_weights[ANKLES] = 0.1
    if proportions == "rig":
        positions = _with_rig_bones(positions, frames, offsets, joints)
        weights[ANKLES + TOES] *= 6  # what was planted stays so
        weights[KNEES] = 0.3
        rotation_weights[ANKLES] = 0.5
    if not joints.real.all():
        rotation_weights[[INDEX[name] for name in ("pelvis", "spine1", "spine2", "spine3", "neck")]] = 0.15
    iterations = 12 if not joints.real.all() else 5 if proportions == "rig" else 1
    qpos = inverse_kinematics.solve(rig, joints, frames, positions, weights, rotation_weights, iterations * refine)
    sample = qpos[:: math.ceil(len(qpos) / (2000 if refine else 64))]
    ground = ground_height(rig, joints.bodies[ANKLES + TOES], sample)
    qpos[:, 2] -= ground
    return Reference(rig, qpos, Coordinates(rig).speeds(qpos, fps, motion.loop), fps, motion.loop, ground)


def check_legs(legs: float) -> None:
    if not 0.2 < legs < 2:
        raise ValueError(f"The clip's legs are {legs:.3g} m long, which is no person's. Check its unit.")


def _missing_root_motion(positions: Array) -> Array:
    """(frames, 3): the steady movement that keeps the planted foot still, if the loop has none of its own."""
    feet = positions[:, ANKLES + TOES]
    heights = feet[..., 2] - feet[..., 2].min(axis=0)
    planted = np.maximum(heights[1:], heights[:-1]) < 0.02
    if not planted.any() or length(positions[-1, 0] - positions[0, 0]) > 0.05:
        return np.zeros((len(positions), 3))
    path = np.arange(len(positions))[:, None] * -np.median(np.diff(feet, axis=0)[planted], axis=0) * (1, 1, 0)
    return path * (length(path[-1]) > 0.1)


def _with_rig_bones(positions: Array, frames: Array, offsets: Array, joints: RigJoints) -> Array:
    """The rig's bones turned as the clip's are, under hips and over feet that follow the clip's to scale."""
    parents = [0, *PARENTS[1:]]
    own = within(joints.frames[parents], joints.positions - joints.positions[parents])
    bones = np.einsum("fjab,jb->fja", frames[:, parents], own)
    targets = bones.copy()
    for joint, parent in enumerate(PARENTS[1:], start=1):
        targets[:, joint] += targets[:, parent]
    scale = leg_length(joints.positions) / leg_length(positions)
    targets += (scale * pair(positions, "hip") - pair(targets, "hip")).mean(axis=1, keepdims=True)
    # A foot with its heel up turns about its toes, and those are further ahead on a longer foot.
    feet, shortfall = frames[:, ANKLES], scale * offsets[TOES] - own[TOES]
    heading = direction(np.cross(feet[..., 1], (0, 0, 1)))
    if_flat = heading * shortfall[:, :1] + feet[..., 1] * shortfall[:, 1:2] + shortfall * (0, 0, 1)
    heel_up = (feet[..., 2, :1] < 0) * np.clip(2 * feet[..., 2, 2:] + 0.5, 0, 1)
    targets[:, ANKLES] = scale * positions[:, ANKLES] + heel_up * (np.einsum("fsab,sb->fsa", feet, shortfall) - if_flat)
    targets[:, TOES] = targets[:, ANKLES] + bones[:, TOES]
    return targets


def ground_height(rig: RigDescription, feet: np.ndarray, qpos: Array) -> float:
    clearances = ForwardKinematics(rig, len(qpos)).pose(qpos).clearances
    return resting_height(clearances + (rig.ground.pos[2] if rig.ground else 0), feet)


def resting_height(heights: Array, feet: np.ndarray) -> float:
    """From each body's lowest point in each frame: the 30th percentile of the lower sole's, while the body is on its
    feet; else of the whole body's."""
    soles, lowest = heights[:, feet].min(axis=1), heights.min(axis=1)
    on_feet = (soles < lowest + 0.01) & (soles < fitting.quantile(lowest, 0.1) + 0.25)
    return fitting.quantile(soles[on_feet] if np.count_nonzero(on_feet) > 0.15 * len(soles) else lowest, 0.3)
