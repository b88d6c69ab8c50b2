"""Bringing the environment that a version 1 policy, run or recording describes up to the present."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...envs.core.config import EnvConfig
from ...envs.core.layout_hash import body_parts, is_version_1
from ...envs.core.migration import implied_by_version_1
from ...envs.mdp.task import Task, TaskLogic
from ...envs.tasks import task_of
from ...native import Rig
from .stored_options import shareable

# They decide the layout's `rig` and `actions`.
BODY_OPTIONS = ("rig", "feet", "guesses", "actions", "action_scale", "action_centre", "stiffness")


def options_from_version_1(env_id: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options with which a task is today what `options` made it in version 1. Any rig's file must be there."""
    task = task_of(env_id)
    if not task:
        return dict(options)
    implied = implied_by_version_1(task.name, Rig.load(options["rig"]) if options.get("rig") is not None else None)
    today = dict(options) | {name: value for name, value in implied.items() if options.get(name) is None}
    # Version 1 accepted these two where they did nothing.
    if today.get("motion") is None:
        today.pop("read", None)
    if "stiffness" in today and not _body_config(task, today | {"stiffness": None}).makes_servos:
        del today["stiffness"]
    return today


def parts_from_version_1(env_id: str, options: Mapping[str, Any], parts: Mapping[str, str]) -> dict[str, str]:
    """With the digests of the rig and its actions taken anew from `options`, which are today's.

    Where they say nothing of the body, the environments were the caller's own, and the old digests are left.
    """
    task = task_of(env_id)
    stale = [name for name in ("rig", "actions") if "rig" in parts and is_version_1(parts.get(name))]
    if not (task and options.keys() & BODY_OPTIONS and stale):
        return dict(parts)
    config = _body_config(task, options)
    anew = body_parts(config.anatomy, config.action_map)
    return dict(parts) | {name: anew[name] for name in stale}


def _body_config(task: Task, options: Mapping[str, Any]) -> EnvConfig:
    """Of the body alone, so that no clip is read, and no module imported."""
    defaults = {**(task.defaults() if callable(task.defaults) else task.defaults), **task.logic.defaults_for(options)}
    bare = replace(task, logic=TaskLogic, defaults=defaults)
    return EnvConfig(bare, {name: options[name] for name in BODY_OPTIONS if name in options})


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
