"""What version 1 did without being asked, as today's options."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...native import Rig
from ...native.migration import VERSION_1_PHYSICS
from ..body.mending import is_tuned

BY_TASK: dict[str, Mapping[str, Any]] = {
    "Walk": {"standing": 0},
    "GymHumanoid": VERSION_1_PHYSICS,
    "Track": {
        "body": "humanoid",
        "mirror": True,
        "lookahead": [3, 8, 16],
        "focus": 0.3,
        "reward": {
            "match_places": 0.35,
            "match_bodies": 0.25,
            "match_root": 0.2,
            "match_pose": 0.1,
            "match_speeds": 0.1,
        },
    },
}


def implied_by_version_1(task: str, rig: Rig | None) -> dict[str, Any]:
    """The options in which that differs from today's defaults. `rig` is None for the task's own."""
    implied = dict(BY_TASK.get(task, {}))
    if rig is None:
        return implied
    if task in ("Stand", "Walk") and not is_tuned(rig):
        implied["guesses"] = False
    if any(getattr(rig, name) != value for name, value in VERSION_1_PHYSICS.items()):
        implied |= VERSION_1_PHYSICS
    if any(own.kp and own.gain and math.isfinite(own.ctrlrange[1] - own.ctrlrange[0]) for own in rig.actuators):
        implied["action_centre"] = "middle"
    if rig.task_dt is None and _passed_for_built_in(rig):
        implied["dt"] = 2 * rig.dt
        if all(own.filter == "none" for own in rig.actuators):
            implied["actions"] = "pd"
    return implied


def _passed_for_built_in(rig: Rig) -> bool:
    """Version 1 gave PD servos and twice the step to any rig with the step and the ground of its built-in ones."""
    if not (ground := rig.ground) or ground.name != "ground":
        return False
    softness = ground.softness
    found = [rig.dt, *ground.pos, ground.friction, *softness.solref, *softness.solimp, softness.margin, *ground.rgba]
    built_in = [1 / 240, 0, 0, 0, 1, 1 / 60, 1, 0.95, 0.99, 0.001, 0.5, 2, 0, 0.85, 0.85, 0.85, 1]
    collides_alike = (ground.condim, ground.contype, ground.conaffinity, ground.priority) == (3, 1, 1, 0)
    return collides_alike and np.allclose(found, built_in, rtol=1e-7, atol=0)
