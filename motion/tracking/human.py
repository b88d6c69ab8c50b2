"""The body that the search moves: a person's ranges, strength, girths and proportions, fitted to a clip."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...native.kinematics import Coordinates, ForwardKinematics
from ...native.model.builtin.anatomy import ball, capsule, hinge, vector
from ...native.model.builtin.humanoid import SEGMENTS, build_humanoid
from ...native.model.description import RigDescription
from ...native.model.parts import Actuator, Body, Geom, Joint, Pair, Softness
from ...native.rotations import to_quaternion, to_rotation_vector
from ...native.search import Markers, follow_markers
from ..body.anatomy import JOINTS, Ball, middle_of
from ..body.bones import bone_lengths, human_offsets, size_of
from ..body.girths import CORES, PAIRS, Core
from ..body.joints import INDEX, JOINT_NAMES, Array
from ..retargeting.angles import angles_of
from ..retargeting.fitting import mean_offsets
from ..retargeting.reference import check_legs, ground_height
from ..retargeting.segments import segment_rotations
from .performer import PHYSICS_RATE, Gains, floor_at

MASS = 70.0  # kg, for which the torques are given
GAINS = Gains(2.5, 4.0, 0.04)
SOLE = Softness(solref=(2 / PHYSICS_RATE, 1.0), solimp=(0.3, 0.95, 0.012, 0.5, 2.0), margin=0.006)
FLESH = Softness(solref=(2 / PHYSICS_RATE, 1.0), solimp=(0.6, 0.95, 0.01, 0.5, 2.0))
HIDDEN = 3  # a group of geoms that is not drawn
TURN_WEIGHT, FOOT_TURN_WEIGHT = 0.03, 0.1  # m/rad: how much a segment's inferred rotation counts in fitting
_PAIRS = tuple(Pair(*pair, condim=1, softness=FLESH) for pair in PAIRS)
ORDER = np.array([INDEX[name] for name in SEGMENTS])  # the joint at each body
SOLES = np.array([name.endswith("ankle") for name in SEGMENTS])  # a mask of the bodies that have one
_LEGS = np.array([name.endswith(("knee", "ankle")) for name in JOINT_NAMES])
_JOINTED = tuple(name for name in SEGMENTS if name in JOINTS)


class Observed(NamedTuple):
    """What a clip's joints show of its body."""

    rotations: Array  # (frames, 22, 3, 3): of the segments
    offsets: Array  # (22, 3): each joint's mean place in its parent's segment
    lengths: Array  # (22,): of the bones
    coordinates: Array  # (frames, nv): a flattened `qpos`, which may be past the joints' ranges


def observe(positions: Array, fps: float) -> Observed:
    lengths = bone_lengths(positions)
    check_legs(lengths[_LEGS].sum() / 2)
    frames = segment_rotations(positions, fps, anatomical=True)
    coordinates = [positions[:, 0], to_rotation_vector(to_quaternion(frames[:, 0])), angles_of(frames, _JOINTED)]
    return Observed(frames, mean_offsets(positions, frames), lengths, np.concatenate(coordinates, 1))


def fit_human(positions: Array, fps: float) -> tuple[RigDescription, Array, float]:
    """The body, its nearest pose in each frame, and the height at which its soles rest."""
    seen = observe(positions, fps)
    rig = build_human(human_offsets(seen.offsets, seen.lengths), size_of(seen.lengths).item())
    markers = Markers(range(len(ORDER)), np.zeros((len(ORDER), 3)), np.ones(len(ORDER)), positions[:, ORDER])
    weights = np.where(SOLES, FOOT_TURN_WEIGHT, TURN_WEIGHT) * [bool(body.joints) for body in rig.bodies]
    kinematics, guesses = ForwardKinematics(rig, 1, "float32"), Coordinates(rig).unflatten(seen.coordinates)
    qpos = follow_markers(kinematics, guesses, markers, seen.rotations[:, ORDER], weights).astype(float)
    return rig, qpos, ground_height(rig, SOLES, qpos[:: math.ceil(len(qpos) / 2000)])


def build_human(offsets: Array, size: float) -> RigDescription:
    """The built-in humanoid's masses and skin, with each of the 22 joints at its offset from its parent.

    The skin meets the floor, and the cores within it meet each other.
    """
    humanoid = build_humanoid(dict(zip(JOINT_NAMES, offsets, strict=True)))
    scale = (humanoid.mass / MASS) ** (1 / 3)
    bodies: list[Body] = []
    motors: list[Actuator] = []
    for body in humanoid.bodies:
        skin = tuple(replace(geom, conaffinity=0) for geom in body.geoms)
        cores = tuple(_core(name, core, offsets, size) for name, core in CORES.items() if core.segment == body.name)
        joints, quat = body.joints, body.quat
        if own := JOINTS.get(body.name):
            joints, driving = _joints(body.name, scale, body.joints[0].armature)
            quat = vector(middle_of(own)) if isinstance(own, Ball) else quat
            motors += driving
        bodies.append(replace(body, quat=quat, joints=joints, geoms=skin + cores))
    return RigDescription(
        "human", tuple(bodies), tuple(motors), floor_at(0.0, SOLE), (), 1 / PHYSICS_RATE, pairs=_PAIRS
    )


def _joints(name: str, scale: float, armature: float) -> tuple[tuple[Joint, ...], list[Actuator]]:
    """Damping takes a motor's whole torque at the joint's top speed: Hill's force-velocity relation, as a line."""
    own, strength = JOINTS[name], scale**4
    if isinstance(own, Ball):
        joint = ball(name, own.degrees, damping=strength * max(own.torques) / own.speed, armature=armature)
        axes = zip("xyz", np.eye(3), own.torques, strict=True)
        return (joint,), [
            GAINS.servo(f"{name}_{axis}", name, vector(gear), strength * most) for axis, gear, most in axes
        ]
    joints, motors = [], []
    for part, axis, degrees, torque, speed in own:
        joints.append(hinge(f"{name}_{part}", axis, degrees, damping=strength * torque / speed, armature=armature))
        motors.append(GAINS.servo(joints[-1].name, joints[-1].name, (1.0, 0.0, 0.0), strength * torque))
    return tuple(joints), motors


def core_ends(core: Core, offsets: Array) -> tuple[Array, ...]:
    """In its segment, from (..., 22, 3) offsets."""
    start, end = (offsets[..., INDEX[joint], :] * (joint != core.segment) for joint in (core.start, core.end))
    return tuple(start + share * (end - start) for share in core.span)


def _core(name: str, core: Core, offsets: Array, size: float) -> Geom:
    first, last = core_ends(core, offsets)
    shape = capsule(name, first, last, size * core.radius, (0, 0, 0, 0))
    return replace(shape, contype=0, conaffinity=0, group=HIDDEN)
