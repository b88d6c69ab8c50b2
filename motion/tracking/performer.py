"""What every performer has, and a plain one: the built-in humanoid with PD motors, on a floor that gives a little."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from ...native import Rig
from ...native.model.actuation import convert_actuators
from ...native.model.builtin.anatomy import GROUND
from ...native.model.parts import Actuator, Body, Geom, Softness, Vector

CONTROL_RATE = 30
SUBSTEPS = 2
PHYSICS_RATE = CONTROL_RATE * SUBSTEPS

# Contact begins early and firms up, so that the search's derivatives see it coming. A softer one lets feet skate.
SOLE = Softness(solref=(2 / PHYSICS_RATE, 1.0), solimp=(0.6, 0.95, 0.008, 0.5, 2.0), margin=0.003)


class Gains(NamedTuple):
    """Of PD motors."""

    stiffness: float  # in torque limits a radian
    spine_stiffness: float  # three in series
    damping: float  # s: kv over kp

    def servo(self, name: str, joint: str, gear: Vector, torque: float) -> Actuator:
        kp = torque * (self.spine_stiffness if joint.startswith("spine") else self.stiffness)
        return Actuator(name, joint, gear, kp, kp=kp, kv=self.damping * kp, forcerange=(-torque, torque))


GAINS = Gains(1.5, 3.0, 0.06)


def floor_at(height: float, softness: Softness = SOLE) -> Geom:
    return replace(GROUND, pos=(0.0, 0.0, height), priority=1, softness=softness)


@cache
def usual_performer() -> Rig:
    """It passes through itself, and its joints have the humanoid's wide ranges."""
    rig = Rig.load("humanoid")
    bodies = [
        # Most of the rig's damping stands for a muscle's limit of speed, which the motors' own damping now gives.
        _without_self_collision(body, joints=tuple(replace(joint, damping=joint.damping / 4) for joint in body.joints))
        for body in rig.bodies
    ]
    motors = tuple(
        GAINS.servo(own.name, own.joint, own.gear, own.forcerange[1]) for own in convert_actuators(rig, "pd")
    )
    return rig.replace(
        bodies=tuple(bodies),
        actuators=motors,
        ground=floor_at(0.0),
        excludes=(),
        dt=1 / PHYSICS_RATE,
        task_actions=None,
    )


def _without_self_collision(body: Body, **changes: Any) -> Body:
    return replace(body, geoms=tuple(replace(geom, conaffinity=0) for geom in body.geoms), **changes)
