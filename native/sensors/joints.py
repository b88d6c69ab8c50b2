"""Sensors of joints, their limits and their actuators."""

import numpy as np

from ..model.sensors import Sensor
from ..rotations import to_rotation_vector
from .contact_list import FORCE, KEY, NORMAL
from .parts import object_name
from .snapshot import Snapshot
from .volumes import dot


def _position(now: Snapshot, sensor: Sensor) -> np.ndarray:
    return now.kinematics.qpos[:, now.rig.qpos_slices[object_name(sensor)]]


def _speed(now: Snapshot, sensor: Sensor) -> np.ndarray:
    return now.kinematics.qvel[:, now.rig.qvel_slices[object_name(sensor)]]


def _actuation(now: Snapshot, sensor: Sensor) -> np.ndarray:
    return now.forward("qfrc_actuator")[0][:, now.rig.qvel_slices[object_name(sensor)]]


def _limit(now: Snapshot, sensor: Sensor) -> np.ndarray:
    """The distance from the limit's margin, or its rate. Both are 0 until the joint is within that margin."""
    joint, position, speed = now.parts.joints[object_name(sensor)], _position(now, sensor), _speed(now, sensor)
    if not joint.limited:
        return np.zeros(1)
    low, high = joint.range
    if joint.kind == "ball":
        turn = to_rotation_vector(position)
        angle = np.sqrt(dot(turn, turn))
        distance, rate = high - angle, -dot(turn, speed) / np.maximum(angle, 1e-15)
    else:
        above, below = position[:, 0] - low, high - position[:, 0]
        distance, rate = np.minimum(above, below), np.where(above < below, 1, -1) * speed[:, 0]
    distance = distance - joint.softness.margin
    return np.where(distance < 0, distance if sensor.kind == "jointlimitpos" else rate, 0)[:, None]


def _limit_force(now: Snapshot, sensor: Sensor) -> np.ndarray:
    (slots,), last_dof = now.forward("limit_contacts"), now.rig.qvel_slices[object_name(sensor)].stop - 1
    own = np.isin(slots[..., KEY], 1 + np.flatnonzero(now.limited_joints == last_dof))
    return (own * dot(slots[..., FORCE], slots[..., NORMAL])).sum(axis=1, keepdims=True)


def _actuator(now: Snapshot, sensor: Sensor) -> np.ndarray:
    index = now.parts.actuators[object_name(sensor)]
    if sensor.kind == "actuatorfrc":
        return now.forward("actuator_force")[0][:, index, None]
    actuator, state = now.rig.actuators[index], now.kinematics
    values = (state.coordinates if sensor.kind == "actuatorpos" else state.qvel)[:, now.rig.qvel_slices[actuator.joint]]
    return np.cumsum(values * actuator.gear[: values.shape[1]], axis=1)[:, -1:]


READERS = {
    **dict.fromkeys(("jointpos", "ballquat"), _position),
    **dict.fromkeys(("jointvel", "ballangvel"), _speed),
    **dict.fromkeys(("jointlimitpos", "jointlimitvel"), _limit),
    **dict.fromkeys(("actuatorpos", "actuatorvel", "actuatorfrc"), _actuator),
    "jointactuatorfrc": _actuation,
    "jointlimitfrc": _limit_force,
}
