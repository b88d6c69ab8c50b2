"""Bringing the environment that a version 1 policy, run or recording describes up to the present."""

import json
import math
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...envs import TASKS
from ...envs.core.config import EnvConfig
from ...envs.core.layout_hash import body_parts, is_version_1
from ...envs.mdp.task import TaskLogic
from ...native import Rig
from .stored_options import shareable

# They decide the layout's `rig` and `actions`.
BODY_OPTIONS = ("rig", "feet", "actions", "action_scale", "action_centre", "stiffness")


def options_from_version_1(env_id: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options with which a task is today what `options` made it in version 1. Any rig's file must be there."""
    implied: dict[str, Any] = {"standing": 0} if env_id == TASKS["Walk"].id else {}
    if env_id in (task.id for task in TASKS.values()) and options.get("rig") is not None:
        implied |= _implied_by(Rig.load(options["rig"]))
    return dict(options) | {name: value for name, value in implied.items() if options.get(name) is None}


def _implied_by(rig: Rig) -> dict[str, Any]:
    implied: dict[str, Any] = {}
    if any(own.kp and own.gain and math.isfinite(own.ctrlrange[1] - own.ctrlrange[0]) for own in rig.actuators):
        implied["action_centre"] = "middle"
    if rig.task_dt is None and _passed_for_built_in(rig):
        implied["dt"] = 2 * rig.dt
        if all(own.filter == "none" for own in rig.actuators):
            implied["actions"] = "pd"
    return implied


def parts_from_version_1(env_id: str, options: Mapping[str, Any], parts: Mapping[str, str]) -> dict[str, str]:
    """With the digests of the rig and its actions taken anew from `options`, which are today's.

    Where they say nothing of the body, the environments were the caller's own, and the old digests are left.
    """
    task = next((own for own in TASKS.values() if own.id == env_id), None)
    given = {name: options[name] for name in BODY_OPTIONS if name in options}
    stale = [name for name in ("rig", "actions") if "rig" in parts and is_version_1(parts.get(name))]
    if not (task and given and stale):
        return dict(parts)
    config = EnvConfig(replace(task, logic=TaskLogic), given)  # so that no clip is read, and no module imported
    anew = body_parts(config.anatomy, config.action_map)
    return dict(parts) | {name: anew[name] for name in stale}


def training_from_version_1(training: Mapping[str, Any]) -> dict[str, Any]:
    """With names in place of the paths in its command and its data, and in those of what it started from."""
    mended, (before, heading, clips) = dict(training), training.get("data", "").partition("of the clips: ")
    if heading:
        mended["data"] = before + heading + ", ".join(Path(clip).name for clip in clips.split(", "))
    if "command" in training:
        mended["command"] = shlex.join(map(_without_paths, shlex.split(training["command"])))
    return mended | ({"start": training_from_version_1(training["start"])} if "start" in training else {})


def _without_paths(word: str) -> str:
    name, _, value = word.partition("=")
    if name not in ("rig", "motion", "read"):
        return word
    return f"{name}={json.dumps(shareable({name: json.loads(value)})[name], separators=(',', ':'))}"


def _passed_for_built_in(rig: Rig) -> bool:
    """Version 1 gave PD servos and twice the step to any rig with the step and the ground of its built-in ones."""
    if not (ground := rig.ground) or ground.name != "ground":
        return False
    softness = ground.softness
    found = [rig.dt, *ground.pos, ground.friction, *softness.solref, *softness.solimp, softness.margin, *ground.rgba]
    built_in = [1 / 240, 0, 0, 0, 1, 1 / 60, 1, 0.95, 0.99, 0.001, 0.5, 2, 0, 0.85, 0.85, 0.85, 1]
    collides_alike = (ground.condim, ground.contype, ground.conaffinity, ground.priority) == (3, 1, 1, 0)
    return collides_alike and np.allclose(found, built_in, rtol=1e-7, atol=0)
