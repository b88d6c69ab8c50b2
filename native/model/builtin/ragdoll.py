"""A game's ragdoll: 13 capsules on ball joints, with the humanoid's size and T-pose.

A control is the target of a servo, as one component of its joint's rotation vector. The capsules pass through each
other, and, as is usual in games, a small one has more inertia than its shape gives: iterative solvers need that.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...rotations import from_rotation_vector
from ..description import RigDescription
from ..inertia import solid, tensor
from ..parts import IDENTITY, Actuator, Body, Joint, Vector
from .anatomy import GROUND, ball, capsule, vector
from .humanoid import COLOURS


class Part(NamedTuple):
    parent: str
    offset: Vector  # of the left one, where there are two
    ends: tuple[Vector, Vector]
    radius: float
    mass: float
    degrees: float = 0.0
    stiffness: float = 0.0  # N m/rad
    torque: float = 0.0


TRUNK = {
    "pelvis": Part("", (0, 0, 0.97), ((0, -0.05, -0.02), (0, 0.05, -0.02)), 0.11, 11.0),
    "spine": Part("pelvis", (0, 0, 0.11), ((0, 0, 0.11), (0, 0, 0.28)), 0.125, 19.0, 100, 1000, 300),
    "head": Part("spine", (0, 0, 0.41), ((0.01, 0, 0.11), (0.01, 0, 0.16)), 0.09, 5.0, 80, 150, 60),
}
LIMBS = {
    "upper_arm": Part("spine", (0, 0.18, 0.35), ((0, 0.02, 0), (0, 0.26, 0)), 0.045, 2.2, 170, 400, 120),
    "lower_arm": Part("upper_arm", (0, 0.28, 0), ((0, 0.02, 0), (0, 0.255, 0)), 0.038, 1.8, 160, 250, 80),
    "upper_leg": Part("pelvis", (0, 0.085, -0.08), ((0, 0, -0.05), (0, 0, -0.37)), 0.068, 7.5, 155, 1000, 300),
    "lower_leg": Part("upper_leg", (0, 0, -0.41), ((0, 0, -0.04), (0, 0, -0.36)), 0.05, 4.0, 160, 1000, 300),
    "foot": Part("lower_leg", (0, 0, -0.41), ((-0.06, 0, -0.035), (0.16, 0, -0.035)), 0.035, 2.0, 75, 700, 180),
}
STEP = 1 / 120
SERVO_LAG = 0.06  # s: damping over stiffness
SMALLEST_MOMENT = 0.04  # kg m^2


def build_ragdoll() -> RigDescription:
    parts = [("", name, part) for name, part in TRUNK.items()]
    parts += [(side, name, part) for side in ("left", "right") for name, part in LIMBS.items()]
    parts.sort(key=lambda row: "leg" in row[1] or row[1] == "foot")  # depth first: the arms hang from the spine
    names = [f"{side}_{name}".lstrip("_") for side, name, _ in parts]
    bodies, actuators = [], []
    for name, (side, _, part) in zip(names, parts, strict=True):
        mirror = np.array([1, -1 if side == "right" else 1, 1])
        start, end = mirror * part.ends
        geom = replace(capsule(name, start, end, part.radius, COLOURS[side]), conaffinity=0)
        inertial = solid(geom, part.mass)
        moments = vector(np.maximum(tensor(inertial).diagonal(), SMALLEST_MOMENT))
        inertial = replace(inertial, quat=IDENTITY, moments=moments)
        joint, parent = Joint("root", "free"), -1
        if part.parent:
            joint = ball(name, part.degrees, damping=part.torque / 80)
            parent = names.index(f"{side}_{part.parent}" if part.parent in LIMBS else part.parent)
            actuators += _servos(name, part)
        bodies.append(Body(name, parent, vector(mirror * part.offset), IDENTITY, inertial, (joint,), (geom,)))
    rig = RigDescription("ragdoll", tuple(bodies), tuple(actuators), GROUND, dt=STEP)
    home = rig.qpos0
    for side, sign in (("left", -1), ("right", 1)):
        home[rig.qpos_slices[f"{side}_upper_arm"]] = from_rotation_vector((sign * math.radians(76), 0, 0))
    return rig.replace(keyframes=(("stand", vector(home)),))


def _servos(joint: str, part: Part) -> list[Actuator]:
    kp, torque, reach = float(part.stiffness), float(part.torque), math.radians(part.degrees)
    servo = Actuator("", joint, gain=kp, kp=kp, kv=SERVO_LAG * kp, forcerange=(-torque, torque))
    return [
        replace(servo, name=f"{joint}_{axis}", gear=vector(gear), ctrlrange=(-reach, reach))
        for axis, gear in zip("xyz", np.eye(3), strict=True)
    ]
