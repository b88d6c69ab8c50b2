"""The table of a rig's actuators."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..model.actuation import force_range
from ..model.description import RigDescription
from ..model.parts import Actuator
from .softness import Record


def actuator_records(rig: RigDescription, dt: float) -> Iterator[Record]:
    """Where a servo's damping is solved with the constraints, only its own range bounds it. So it takes its joint's."""
    joints, siblings = {joint.name: joint for joint in rig.joints}, Counter(own.joint for own in rig.actuators)
    as_in_mujoco = rig.contact_model == "soft" and rig.integrator != "momentum"
    for actuator in rig.actuators:
        joint = joints[actuator.joint]
        if not as_in_mujoco and joint.nv == 1 and siblings[joint.name] == 1:
            actuator = replace(actuator, forcerange=force_range(actuator, joint))
        yield _actuator(actuator, rig.qvel_slices[joint.name], dt)


def _actuator(actuator: Actuator, dofs: slice, dt: float) -> Record:
    gear = np.array(actuator.gear[: dofs.stop - dofs.start])
    is_ball = len(gear) == 3
    used = np.flatnonzero(gear) if gear.any() else [0]
    count = used[-1] + 1 - used[0]
    gear = np.pad(gear[used[0] : used[-1] + 1], (0, 3 - count))
    steps = dt / actuator.timeconst if actuator.filter != "none" else 1.0
    if actuator.filter == "filter" and steps >= 2:
        raise ValueError(
            f"The filter of the actuator {actuator.name!r} is unstable at steps of {dt} s, twice its time constant "
            'or more. Use a shorter step, or dyntype="filterexact".'
        )
    return {
        "dof": dofs.start + used[0],
        "dofs": count,
        "servo": bool(actuator.kp or actuator.kv),
        "filtered": actuator.filter != "none",
        "gear": gear,
        "gear_squared": np.abs(gear) * np.abs(gear).sum(),
        "gain": actuator.gain,
        "bias": actuator.bias,
        "stiffness": actuator.kp,
        "damping": actuator.kv,
        "control_range": actuator.ctrlrange,
        "force_range": actuator.forcerange,
        "activation_range": actuator.actrange,
        "period": math.tau * np.linalg.norm(gear) if is_ball and actuator.gain == actuator.kp > 0 else 0.0,
        "filter_step": -math.expm1(-steps) if actuator.filter == "filterexact" else steps,
        "filter_rate": steps if actuator.filter != "none" else 0.0,
    }
