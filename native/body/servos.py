"""One position servo for each way in which a rig's joints are driven."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..model.actuation import force_range, peak_force
from ..model.parts import UNLIMITED, Actuator, Coupling, Joint, Vector
from ..rig import Rig


class Drive(NamedTuple):
    """All of a file's actuators on one axis of a joint, as torques."""

    name: str
    joint: Joint
    direction: Vector
    limit: float = math.inf
    kp: float = 0.0
    kd: float = 0.0


def drives_of(rig: Rig) -> list[Drive]:
    """In the order of the joints. A file with no actuator is driven at every hinge that does not follow another."""
    drives = []
    followers = {own.first for own in rig.equalities if isinstance(own, Coupling)}
    for joint in rig.joints[1:]:
        actuators = [own for own in rig.actuators if own.joint == joint.name and any(own.gear[: joint.nv])]
        if not rig.actuators and joint.kind == "hinge" and joint.name not in followers:
            actuators = [Actuator(joint.name, joint.name)]
        on_axis: dict[Vector, list[Actuator]] = {}
        for own in actuators:
            on_axis.setdefault(direction_of(own, joint), []).append(own)
        drives += [_merged(joint, direction, own) for direction, own in on_axis.items()]
    return drives


def direction_of(actuator: Actuator, joint: Joint) -> Vector:
    return tuple(part / math.hypot(*actuator.gear) for part in actuator.gear) if joint.nv > 1 else (1.0, 0.0, 0.0)


def _merged(joint: Joint, direction: Vector, actuators: list[Actuator]) -> Drive:
    levers = np.array([math.hypot(*own.gear[: joint.nv]) for own in actuators])
    limit = min(levers @ [_both_ways(own, joint) for own in actuators], max(map(abs, joint.forcerange)))
    kp, kd = levers**2 @ [(own.kp, own.kv) for own in actuators]
    return Drive(actuators[0].name, joint, direction, float(limit) or math.inf, float(kp), float(kd))


def _both_ways(actuator: Actuator, joint: Joint) -> float:
    """Its peak force or, if its range is lopsided, what it can give in either direction."""
    low, high = force_range(actuator, joint)
    return min(peak_force(actuator, joint), min(-low, high) if low < 0 < high else math.inf)


def with_servos(rig: Rig, drives: list[Drive]) -> Rig:
    """Each gives clip(kp (control - position) - kd speed, limit), and no range of a joint's cuts that further."""
    servos = tuple(
        Actuator(
            own.name, own.joint.name, own.direction, own.kp, kp=own.kp, kv=own.kd, forcerange=(-own.limit, own.limit)
        )
        for own in drives
    )
    bodies = tuple(
        replace(body, joints=tuple(replace(joint, forcerange=UNLIMITED) for joint in body.joints))
        for body in rig.bodies
    )
    return rig.replace(bodies=bodies, actuators=servos, key_ctrl=(), key_activations=(), task_actions=None)


def with_plain_servos(rig: Rig, drives: list[Drive]) -> Rig:
    """Until the gains are known. They are all alike, so that a file's own do not hide a symmetry."""
    return with_servos(rig, [drive._replace(kp=1.0, kd=0.0) for drive in drives])
