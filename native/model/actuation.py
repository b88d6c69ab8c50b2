"""Three ways to drive the same joints with the same strength."""

import math
from dataclasses import replace

import numpy as np

from .description import RigDescription
from .parts import UNLIMITED, Actuator, Joint, Vector

MUSCLE_TIME = 0.04  # s; between a muscle's rise and its slower fall
PD_STIFFNESS = 1.0  # full torque at an error of one radian
PD_DAMPING = 0.08  # s; kv over kp


def convert_actuators(rig: RigDescription, kind: str) -> tuple[Actuator, ...]:
    if kind not in ("torque", "muscle", "pd"):
        raise ValueError(f"The kind of actuator is {kind!r}, but must be 'torque', 'muscle' or 'pd'.")
    joints = {joint.name: joint for joint in rig.joints}
    return tuple(_convert(actuator, joints[actuator.joint], kind) for actuator in rig.actuators)


def force_range(actuator: Actuator, joint: Joint) -> Vector:
    """What the actuator can give its joint alone, before the gear: its own range, within the joint's."""
    if joint.forcerange == UNLIMITED or not actuator.gear[0]:
        return actuator.forcerange
    low, high = sorted(end / actuator.gear[0] for end in joint.forcerange)
    return tuple(min(max(end, low), high) for end in actuator.forcerange)


def peak_force(actuator: Actuator, joint: Joint | None = None) -> float:
    """The largest force, before the gear. Infinite if nothing bounds it. With the joint, its `forcerange` counts."""
    limit = max(map(abs, force_range(actuator, joint) if joint else actuator.forcerange))
    if actuator.kp or actuator.kv or not actuator.gain:
        return limit
    return min(limit, max(abs(actuator.gain * control + actuator.bias) for control in actuator.ctrlrange))


def _convert(actuator: Actuator, joint: Joint, kind: str) -> Actuator:
    is_motor = not (actuator.kp or actuator.kv)
    if kind == "pd" and actuator.kp:
        return actuator
    if kind == "torque" and is_motor:
        return replace(actuator, filter="none", timeconst=1.0, actrange=UNLIMITED)
    if kind == "muscle" and is_motor:
        return actuator if actuator.filter != "none" else replace(actuator, filter="filterexact", timeconst=MUSCLE_TIME)
    leverage = float(np.linalg.norm(actuator.gear[: joint.nv]))
    torque = peak_force(actuator, joint) * leverage
    if not 0 < torque < math.inf:
        raise ValueError(
            f"The actuator {actuator.name!r} has no torque limit to keep. Give it a ctrlrange or forcerange."
        )
    direction = tuple(component / leverage for component in actuator.gear)
    if kind != "pd":
        motor = Actuator(actuator.name, joint.name, tuple(torque * d for d in direction), ctrlrange=(-1.0, 1.0))
        return _convert(motor, joint, kind)
    kp = PD_STIFFNESS * torque
    return Actuator(actuator.name, joint.name, direction, kp, kp=kp, kv=PD_DAMPING * kp, forcerange=(-torque, torque))
