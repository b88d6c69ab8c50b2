"""A quadruped the size of a large dog: 41 bodies on 11 ball joints and 29 hinges, driven by 62 muscles.

At `qpos0` it stands facing +x. Ligaments carry its neck, tail and paws; only its muscles can hold up its legs.
"""

from typing import NamedTuple

import numpy as np

from ..actuation import convert_actuators
from ..description import RigDescription
from ..inertia import solid, volume
from ..parts import Actuator, Body, Joint, Vector
from .anatomy import GROUND, STEP, TASK_STEP, ball, capsule, hinge, motors, pairs_within, vector

PITCH, YAW = (0, 1, 0), (0, 0, 1)
DENSITY = 750  # kg/m^3; less than flesh, because neighbouring capsules overlap
DAMPING = 1 / 20  # s/rad: like a real one, a muscle has nothing left to give at 20 rad/s
COAT, LIMB, TIP = (0.78, 0.55, 0.3, 1.0), (0.66, 0.44, 0.24, 1.0), (0.33, 0.25, 0.2, 1.0)


class Bone(NamedTuple):
    """A capsule from its joint to `tip`. It hangs from the tip of the bone before it, unless it names a `mount`."""

    name: str
    tip: Vector
    radius: float
    degrees: float | Vector  # a ball's cone, or a hinge's range
    torque: float
    stiffness: float = 0.0
    axis: Vector = PITCH
    mount: tuple[str, Vector] | None = None
    colour: Vector = COAT


def _leg(side: str, front: bool) -> list[Bone]:
    y = 1 if side == "left" else -1
    if front:
        bones = [
            Bone("scapula", (0.05, 0.01 * y, -0.1), 0.04, (-25, 25), 40, 60, mount=("chest", (0.08, 0.1 * y, 0.02))),
            Bone("upper_arm", (-0.07, 0, -0.16), 0.038, 70, 45),
            Bone("forearm", (0.01, 0, -0.21), 0.028, (-90, 25), 40),
            Bone("pastern", (0.01, 0, -0.088), 0.022, (-15, 100), 16, 20),
            Bone("front_paw", (0.055, 0, 0), 0.022, (-40, 50), 6, 8),
        ]
    else:
        bones = [
            Bone("thigh", (0.09, 0.01 * y, -0.21), 0.048, 70, 55, mount=("pelvis", (0.0, 0.1 * y, -0.02))),
            Bone("shin", (-0.12, 0, -0.18), 0.03, (-40, 80), 45),
            Bone("hock", (0.02, 0, -0.128), 0.022, (-80, 35), 28, 10),
            Bone("hind_paw", (0.04, 0, 0), 0.022, (-50, 50), 6, 8),
            Bone("toes", (0.025, 0, 0.002), 0.02, (-45, 30), 2, 4),
        ]
    return [
        bone._replace(name=f"{side}_{bone.name}", colour=TIP if i > 2 + front else LIMB) for i, bone in enumerate(bones)
    ]


def _tail() -> list[Bone]:
    bones = []
    for index in range(9):
        strength = 0.7**index
        degrees = 45 if index in (0, 3) else (-35, 35)
        mount = ("pelvis", (-0.08, 0, 0.04)) if index == 0 else None
        tip, radius = (-0.06, 0, 0.015 - 0.004 * index), 0.024 - 0.0014 * index
        bones.append(
            Bone(f"tail{index + 1}", tip, radius, degrees, 3 * strength, 8 * strength, (PITCH, YAW)[index % 2], mount)
        )
    return bones


BONES = [
    Bone("loin", (0.11, 0, 0), 0.085, 25, 70, 150),
    Bone("waist", (0.11, 0, 0), 0.09, (-20, 20), 70, 200),
    Bone("ribs", (0.12, 0, 0), 0.105, 25, 70, 200),
    Bone("chest", (0.11, 0, 0), 0.11, 25, 70, 200),
    Bone("neck1", (0.06, 0, 0.05), 0.06, 40, 20, 60, mount=("chest", (0.16, 0, 0.04))),
    Bone("neck2", (0.05, 0, 0.05), 0.052, (-30, 30), 14, 45),
    Bone("neck3", (0.04, 0, 0.04), 0.048, (-35, 35), 10, 25, YAW),
    Bone("head", (0.11, 0, -0.01), 0.055, 45, 8, 15),
    Bone("jaw", (0.13, 0, -0.005), 0.022, (-2, 40), 2, 3, mount=("head", (0.06, 0, -0.04)), colour=LIMB),
    Bone(
        "left_ear", (-0.01, 0.015, 0.05), 0.014, (-40, 40), 0.2, 0.5, mount=("head", (0.01, 0.035, 0.045)), colour=TIP
    ),
    Bone(
        "right_ear",
        (-0.01, -0.015, 0.05),
        0.014,
        (-40, 40),
        0.2,
        0.5,
        mount=("head", (0.01, -0.035, 0.045)),
        colour=TIP,
    ),
    *_leg("left", front=True),
    *_leg("right", front=True),
    *_leg("left", front=False),
    *_leg("right", front=False),
    *_tail(),
]


def build_creature() -> RigDescription:
    hips = capsule("pelvis", (0, 0, 0), (0.09, 0, 0), 0.095, COAT)
    bodies = [
        Body(
            "pelvis",
            -1,
            (0, 0, 0.56),
            inertial=solid(hips, DENSITY * volume(hips)),
            joints=(Joint("root", "free"),),
            geoms=(hips,),
        )
    ]
    actuators: list[Actuator] = []
    tip: Vector = (0.09, 0, 0)
    for bone in BONES:
        holder, position = bone.mount or (bodies[-1].name, tip)
        passive = {
            "stiffness": bone.stiffness,
            "damping": DAMPING * bone.torque,
            "armature": 0.001 + 4e-4 * bone.torque,
        }
        if isinstance(bone.degrees, tuple):
            joint = hinge(bone.name, bone.axis, bone.degrees, **passive)
        else:
            joint = ball(bone.name, bone.degrees, **passive)
        geom = capsule(bone.name, np.zeros(3), tip := bone.tip, bone.radius, bone.colour)
        parent = [body.name for body in bodies].index(holder)
        inertial = solid(geom, DENSITY * volume(geom))
        bodies.append(Body(bone.name, parent, vector(position), inertial=inertial, joints=(joint,), geoms=(geom,)))
        actuators += motors(joint, bone.torque)
    # Neighbours whose shapes overlap in ordinary poses.
    groups = [["pelvis", "loin", "waist", "ribs", "chest", "neck1"], ["chest", "neck1", "neck2", "neck3", "head"]]
    groups += [["neck2", "neck3", "jaw", "left_ear", "right_ear"], ["pelvis", "tail1", "tail2"]]
    for side in ("left", "right"):
        groups += [["ribs", "chest", "neck1", f"{side}_scapula", f"{side}_upper_arm"], ["loin", f"{side}_thigh"]]
        groups += [[f"{side}_hock", f"{side}_toes"]]
    rig = RigDescription(
        "creature", tuple(bodies), tuple(actuators), GROUND, pairs_within(groups), STEP, task_dt=TASK_STEP
    )
    return rig.replace(actuators=convert_actuators(rig, "muscle"))
