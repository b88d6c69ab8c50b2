"""Giving a rig the proportions of a clip."""

from dataclasses import replace

import numpy as np

from ...native import Rig
from ...native.extension import fitting
from ...native.model.builtin.anatomy import vector
from ...native.model.builtin.humanoid import build_humanoid
from ...native.model.parts import Geom
from ...native.rig import checked
from ...native.rotations import to_matrix
from ..body.joints import INDEX, JOINT_NAMES, PARENTS, SIDES, Array, direction, length, pair
from .rig_joints import rig_joints


def mean_offsets(positions: Array, frames: Array) -> Array:
    """(22, 3): each joint's mean place in its parent's segment. A bone that stretches is not followed."""
    return fitting.mean_offsets(positions, frames, [0, *PARENTS[1:]])


def fit_rig(rig: Rig, offsets: Array) -> Rig:
    """The built-in humanoid gets exactly these offsets. Another rig has its limbs, trunk and widths stretched."""
    built_in = Rig.load("humanoid")
    if rig.bodies == built_in.bodies:
        fitted = checked(build_humanoid(dict(zip(JOINT_NAMES, offsets, strict=True))))
        if rig is built_in:
            return fitted
        actuators = fitted.actuators if rig.actuators == built_in.actuators else rig.actuators
        return rig.replace(bodies=fitted.bodies, actuators=actuators, keyframes=fitted.keyframes)
    joints, wanted = rig_joints(rig), offsets.copy()
    for joint, parent in enumerate(PARENTS[1:], start=1):
        wanted[joint] += wanted[parent]

    def stretch(span: Array, wanted_span: Array) -> Array:
        return (length(wanted_span) / length(span) - 1) * np.outer(direction(span), direction(span))

    def between(positions: Array, first: str, second: str) -> Array:
        return pair(positions, second) - pair(positions, first)

    stretches = {}
    for first, second in (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist")):
        for side, *spans in zip(
            SIDES, between(joints.positions, first, second), between(wanted, first, second), strict=True
        ):
            stretches[INDEX[f"{side}_{first}"]] = stretch(*spans)
    taller = stretch(*(between(positions, "hip", "shoulder").mean(axis=0) for positions in (joints.positions, wanted)))
    for name, width in (("pelvis", "hip"), ("spine1", "hip"), ("spine2", "shoulder"), ("spine3", "shoulder")):
        stretches[INDEX[name]] = taller + stretch(*(np.subtract(*pair(p, width)) for p in (joints.positions, wanted)))

    scalings: list[Array] = []  # in the world at qpos0; a body without a joint is part of its parent
    for body, segment in zip(rig.bodies, joints.segments, strict=True):
        scalings.append(np.eye(3) + stretches.get(segment, 0) if body.joints or segment >= 0 else scalings[body.parent])
    scalings = [rotation.T @ world @ rotation for world, rotation in zip(scalings, joints.body_rotations, strict=True)]
    bodies = []
    for body, own in zip(rig.bodies, scalings, strict=True):
        position = body.pos
        if body.parent >= 0:  # its joint goes where the parent's stretch takes it
            anchor, rotation = np.array(body.joints[0].pos if body.joints else (0, 0, 0)), to_matrix(body.quat)
            position = vector(scalings[body.parent] @ (body.pos + rotation @ anchor) - rotation @ own @ anchor)
        bodies.append(
            replace(
                body,
                pos=position,
                inertial=replace(body.inertial, pos=vector(own @ body.inertial.pos)),
                joints=tuple(replace(joint, pos=vector(own @ joint.pos)) for joint in body.joints),
                geoms=tuple(_stretched(geom, own) for geom in body.geoms),
            )
        )
    return rig.replace(bodies=tuple(bodies))


def _stretched(geom: Geom, stretch: Array) -> Geom:
    scales = length((stretch @ to_matrix(geom.quat)).T)
    factors = {"sphere": 1, "capsule": (1, scales[2]), "box": scales}[geom.kind]
    return replace(geom, pos=vector(stretch @ geom.pos), size=vector(np.multiply(geom.size, factors)))
