"""The body that performs a clip: the humanoid with the clip's bones, PD motors, and a floor that gives a little."""

from dataclasses import replace
from functools import cache
from typing import Any

from ...native import Rig
from ...native.model.actuation import convert_actuators
from ...native.model.builtin.anatomy import GROUND
from ...native.model.inertia import scaled
from ...native.model.parts import Body, Geom, Softness

CONTROL_RATE = 30
SUBSTEPS = 2
PHYSICS_RATE = CONTROL_RATE * SUBSTEPS

# Contact begins early and firms up, so that the search's derivatives see it coming. A softer one lets feet skate.
SOLE = Softness(solref=(2 / PHYSICS_RATE, 1.0), solimp=(0.6, 0.95, 0.008, 0.5, 2.0), margin=0.003)
STIFFNESS = 1.5  # of a motor, in torque limits a radian
SPINE_STIFFNESS = 2 * STIFFNESS  # three in series
DAMPING = 0.06  # s: kv over kp


def build_performer(fitted: Rig, ground: float) -> Rig:
    """`ground` is the floor's height, so that the performance has the clip's own coordinates.

    The body passes through itself: its girth is a guess, and real people's limbs brush each other all the time.
    """
    bodies = [
        # Most of the rig's damping stands for a muscle's limit of speed, which the motors' own damping now gives.
        _without_self_collision(body, joints=tuple(replace(joint, damping=joint.damping / 4) for joint in body.joints))
        for body in fitted.bodies
    ]
    motors = []
    for motor in convert_actuators(fitted, "pd"):
        kp = motor.forcerange[1] * (SPINE_STIFFNESS if motor.joint.startswith("spine") else STIFFNESS)
        motors.append(replace(motor, gain=kp, kp=kp, kv=DAMPING * kp))
    return fitted.replace(
        bodies=tuple(bodies),
        actuators=tuple(motors),
        ground=_floor(ground),
        excludes=(),
        dt=1 / PHYSICS_RATE,
        task_actions=None,
    )


@cache
def usual_performer() -> Rig:
    return build_performer(Rig.load("humanoid"), 0.0)


def build_batched_performer(fitted: Rig, ground: float) -> Rig:
    """With the usual performer's weight, joints and motors, so that any two can share a simulator."""
    usual = usual_performer()
    weight = usual.mass / fitted.mass
    bodies = [
        _without_self_collision(body, joints=like.joints, inertial=scaled(body.inertial, weight))
        for body, like in zip(fitted.bodies, usual.bodies, strict=True)
    ]
    return usual.replace(bodies=tuple(bodies), ground=_floor(ground), keyframes=fitted.keyframes)


def _without_self_collision(body: Body, **changes: Any) -> Body:
    return replace(body, geoms=tuple(replace(geom, conaffinity=0) for geom in body.geoms), **changes)


def _floor(height: float) -> Geom:
    return replace(GROUND, pos=(0.0, 0.0, height), priority=1, softness=SOLE)
