"""The same guesses, for a rig that keeps its own actuators: only what is plainly wrong with its file is changed."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...native import Rig
from ...native.body.feet import LeglessError
from ...native.body.floor import grounded
from ...native.body.servos import direction_of, drives_of, with_plain_servos
from .gains import Gains, find_gains
from .legged import legged, treading_bodies, with_home
from .stance import Stances


def is_tuned(rig: Rig) -> bool:
    """Whether it says itself how tasks are to run it, as the built-in rigs do."""
    return bool(rig.task_dt or rig.task_actions)


def mended(rig: Rig, feet: Any) -> tuple[Rig, Any]:
    """Standing on level ground, with servos if it has no actuators. Also returns the bodies that `feet` stands for."""
    if not rig.actuators and drives_of(rig) and rig.floating:
        return legged(rig, feet=feet)[:2]
    rig = grounded(rig)
    feet = treading_bodies(rig, feet)
    if (stances := _stances(rig, feet)) is None or stances.will_do(rig.home):
        return rig, feet
    posture = stances.choose().posture
    return rig if stances.fault(posture) else with_home(rig, posture), feet


def with_found_gains(motors: Rig, servos: Rig, feet: Any) -> Rig:
    """`servos` is `motors` with those as PD servos. Motors on one axis share its gains as they share its torque."""
    if (stances := _stances(motors, feet)) is None:
        return servos
    drives = drives_of(motors)
    none_given = Gains(*np.full((4, len(drives)), np.nan))
    gains, _ = find_gains(stances.posture(motors.home), drives, none_given, servos.integrator == "momentum")
    places = {(drive.joint.name, drive.direction): index for index, drive in enumerate(drives)}
    joints, actuators = {joint.name: joint for joint in motors.joints}, list(servos.actuators)
    for index, (old, new) in enumerate(zip(motors.actuators, servos.actuators, strict=True)):
        if (
            new.kp
            and not old.kp
            and (place := places.get((old.joint, direction_of(old, joints[old.joint])))) is not None
        ):
            share = min(new.forcerange[1] / gains.torque_limits[place], 1)
            kp, kd = float(share * gains.kp[place]), float(share * gains.kd[place])
            actuators[index] = replace(new, gain=kp, kp=kp, kv=kd)
    return servos.replace(actuators=tuple(actuators))


def _stances(rig: Rig, feet: Any) -> Stances | None:
    """None for a rig that is held in a plane, or has no legs."""
    if not rig.floating or not (drives := drives_of(rig)):
        return None
    try:
        return Stances(with_plain_servos(rig, drives), feet)
    except LeglessError:
        return None
