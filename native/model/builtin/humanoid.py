"""An adult of 70 kg and 1.75 m, with a body at each of SMPL's 22 joints.

At `qpos0` it stands in a T-pose facing +x, and every body's frame is the world's. Knees and elbows are hinges. The
head, wrists and toes are fixed to their parents, since the 22 joints' positions say nothing of how they turn.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...rotations import from_rotation_vector
from ..description import RigDescription
from ..inertia import solid
from ..parts import IDENTITY, Actuator, Body, Geom, Joint, Vector
from .anatomy import FIRM, GROUND, STEP, TASK_STEP, ball, capsule, hinge, motors, pairs_within, vector


class Segment(NamedTuple):
    parent: str
    offset: Vector  # of the left one, where there are two
    mass: float
    radius: float
    degrees: float | Vector | None = None  # a ball's cone, or a hinge's range
    torque: float | Vector = 0.0  # about x, y and z
    armature: float = 0.02


# Masses follow the usual shares of an adult's segments. Torques are an athlete's peaks: running needs them.
TRUNK = {
    "pelvis": Segment("", (0.0, 0.0, 0.0), 8.5, 0.09),
    "spine1": Segment("pelvis", (-0.01, 0.0, 0.11), 6.5, 0.085, 45, (300, 300, 150), 0.05),
    "spine2": Segment("spine1", (0.0, 0.0, 0.13), 4.5, 0.085, 40, (300, 300, 150), 0.05),
    "spine3": Segment("spine2", (0.0, 0.0, 0.07), 9.0, 0.09, 40, (300, 300, 150), 0.05),
    "neck": Segment("spine3", (0.0, 0.0, 0.21), 1.0, 0.045, 75, (60, 60, 30)),
    "head": Segment("neck", (0.02, 0.0, 0.09), 4.3, 0.095),
}
ARM = {
    "collar": Segment("spine3", (0.0, 0.07, 0.12), 1.0, 0.05, 50, 120),
    "shoulder": Segment("collar", (0.0, 0.11, 0.03), 1.9, 0.042, 165, (120, 60, 120)),
    "elbow": Segment("shoulder", (0.0, 0.28, 0.0), 1.15, 0.034, (-5, 160), 80),
    "wrist": Segment("elbow", (0.0, 0.255, 0.0), 0.45, 0.034),
}
LEG = {
    "hip": Segment("pelvis", (0.0, 0.085, -0.08), 9.5, 0.062, 150, (250, 300, 120), 0.05),
    "knee": Segment("hip", (0.0, 0.0, -0.41), 3.1, 0.046, (-5, 165), 300, 0.05),
    "ankle": Segment("knee", (0.0, 0.0, -0.41), 0.85, 0.045, 75, (100, 200, 60), 0.04),
    "foot": Segment("ankle", (0.13, 0.0, -0.05), 0.15, 0.02),
}
SOLE = 0.02  # under the toe joint
DAMPING = 1 / 25  # s/rad: like real muscles, a motor has nothing left to give at 25 rad/s
COLOURS = {"": (0.86, 0.62, 0.36, 1.0), "left": (0.3, 0.52, 0.8, 1.0), "right": (0.82, 0.38, 0.33, 1.0)}


def _sided(limb: dict[str, Segment], side: str) -> dict[str, Segment]:
    return {
        f"{side}_{name}": segment._replace(
            parent=f"{side}_{segment.parent}" if segment.parent in limb else segment.parent,
            offset=vector(np.multiply(segment.offset, (1, 1 if side == "left" else -1, 1))),
        )
        for name, segment in limb.items()
    }


SEGMENTS = TRUNK | _sided(ARM, "left") | _sided(ARM, "right") | _sided(LEG, "left") | _sided(LEG, "right")
_CHILDREN = {name: [child for child, own in SEGMENTS.items() if own.parent == name] for name in SEGMENTS}
_HALF_WIDTHS = {"pelvis": 0.07, "waist": 0.04, "spine1": 0.045, "spine2": 0.055, "spine3": 0.07}
_X, _Y, _Z = np.eye(3)
_WAIST = -0.035 * _Z
Bones = Mapping[str, np.ndarray]  # each body's (..., 3) offset: of one humanoid, or of many
Size = float | np.ndarray  # (..., 1)


def build_humanoid(offsets: Mapping[str, ArrayLike] | None = None) -> RigDescription:
    """`offsets` moves bodies within their parents. Girth, mass and strength then follow the body's size."""
    bones, sizes = standing(
        {name: np.array((offsets or {}).get(name, own.offset), float) for name, own in SEGMENTS.items()}
    )
    names, size = list(SEGMENTS), sizes.item()
    bodies: list[Body] = []
    actuators: list[Actuator] = []
    for name, segment in SEGMENTS.items():
        geom = _shape(name, bones, size)
        joints = (Joint("root", "free"),) if name == "pelvis" else ()
        if segment.degrees is not None:
            joints = (_joint(name, segment, size),)
            actuators += motors(joints[0], vector(np.full(joints[0].nv, segment.torque) * size**4))
        parent = names.index(segment.parent) if segment.parent else -1
        geoms = () if name.endswith("foot") else (geom,)  # the toes lie inside the ankle's box
        if name == "spine1":
            geoms += (_waist(bones, size),)
        inertial = solid(geom, segment.mass * size**3)
        bodies.append(Body(name, parent, vector(bones[name]), inertial=inertial, joints=joints, geoms=geoms))
    # Neighbours whose shapes overlap in ordinary poses.
    groups = [[*TRUNK, "left_collar", "right_collar"]]
    for side in ("left", "right"):
        groups += [["spine2", "spine3", "neck", f"{side}_shoulder"], ["spine1", f"{side}_hip"]]
    keyframes = (("stand", _arms_down(bodies)),)
    rig = RigDescription(
        "humanoid", tuple(bodies), tuple(actuators), GROUND, pairs_within(groups), STEP, keyframes=keyframes
    )
    return rig.replace(task_dt=TASK_STEP, task_actions="pd")


def standing(bones: Bones) -> tuple[Bones, np.ndarray]:
    """The bones with the pelvis at the height at which they stand, and their size as a multiple of the usual."""
    size = _stature(bones) / _USUAL_STATURE
    left, right = (sum(bones[f"{side}_{name}"][..., 2:] for name in LEG) - SOLE * size for side in ("left", "right"))
    return {**bones, "pelvis": -np.minimum(left, right) * _Z}, size


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))


def _stature(bones: Bones) -> np.ndarray:
    """From the ankles to the shoulders, along the bones."""
    legs = sum(_length(bones[f"{side}_{name}"]) for side in ("left", "right") for name in ("knee", "ankle")) / 2
    trunk = sum(_length(bones[name]) for name in ("spine1", "spine2", "spine3"))
    trunk += sum(bones[f"{side}_{name}"][..., 2:] for side in ("left", "right") for name in ("collar", "shoulder")) / 2
    return legs + trunk - (bones["left_hip"][..., 2:] + bones["right_hip"][..., 2:]) / 2


_USUAL_STATURE = _stature({name: np.array(segment.offset) for name, segment in SEGMENTS.items()})


def _joint(name: str, segment: Segment, size: float) -> Joint:
    torque = max(segment.torque) if isinstance(segment.torque, tuple) else segment.torque
    passive = {"damping": DAMPING * torque * size**4, "armature": segment.armature * size**5}
    if not isinstance(segment.degrees, tuple):
        return ball(name, float(segment.degrees or 0), **passive)
    axis = (0, 1, 0) if name.endswith("knee") else (0, 0, -1 if name.startswith("left") else 1)
    return hinge(name, axis, segment.degrees, **passive)


def outline(name: str, bones: Bones, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """The ends of a segment's capsule, or of the "waist"; or the corners of an ankle's box."""
    part = name.rpartition("_")[2]
    children = [bones[child] for child in _CHILDREN.get(name, ())]
    if part == "ankle":  # from 6 cm behind the ankle to 4 cm past the toe joint
        toe, half_width = children[0], SEGMENTS[name].radius
        low = toe * _Z + size * np.array([-0.06, -half_width, -SOLE])
        return low, toe * _X + low * _Z + size * np.array([0.04, half_width, 0.055])
    if part in _HALF_WIDTHS:  # lying across the body
        centre = children[0] * 0.45 if children else size * _WAIST
        centre = (children[1] + children[2]) / 3 if part == "pelvis" else centre
        across = size * _HALF_WIDTHS[part] * _Y
        return centre - across, centre + across
    if not children:  # the head, a fist, or the toes
        centre = (np.array([0.01, 0, 0.075]) if part == "head" else bones[name] / _length(bones[name]) * 0.015) * size
        return centre, centre
    bone = np.where(_length(children[0]) > 1e-3, children[0], 1e-3 * _Z)  # a capsule even so
    return bone * 0.1, bone * (0.85 if part == "knee" else 0.92)


def _shape(name: str, bones: Bones, size: float) -> Geom:
    side, _, part = name.rpartition("_")
    low, high = outline(name, bones, size)
    if part != "ankle":
        return capsule(name, low, high, SEGMENTS[name].radius * size, COLOURS[side])
    half, centre = vector((high - low) / 2), vector((high + low) / 2)
    return Geom(name, "box", half, centre, condim=1, softness=FIRM, rgba=COLOURS[side])


def _waist(bones: Bones, size: float) -> Geom:
    """Only for the eye: it fills the gap between the pelvis and the spine, and touches nothing."""
    return replace(capsule("waist", *outline("waist", bones, size), 0.08 * size, COLOURS[""]), contype=0, conaffinity=0)


def _arms_down(bodies: list[Body]) -> Vector:
    poses = {"root": (*bodies[0].pos, *IDENTITY)}
    for side, sign in (("left", -1), ("right", 1)):
        poses[f"{side}_shoulder"] = vector(from_rotation_vector((sign * np.radians(76), 0, 0)))
        poses[f"{side}_elbow"] = (np.radians(15),)
    joints = (joint for body in bodies for joint in body.joints)
    return vector([value for own in joints for value in poses.get(own.name, IDENTITY if own.nq == 4 else (0,))])
