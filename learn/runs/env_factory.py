"""Naming a task and its options, making its environments, and reading their layout."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from ...envs import TASKS, Layout
from ...native.model.builtin import BUILT_IN


def task_id(task: str) -> str:
    """The id that a built-in task's name stands for, in any letter case. Any other text is returned as it is."""
    for own in TASKS.values():
        if task.lower() in (own.name.lower(), f"{own.name.lower()}-v0", own.id.lower()):
            return own.id
    return task


def make_envs(env_id: str, worlds: int, threads: int | None, options: Mapping[str, Any]) -> Any:
    ids = [own.id for own in TASKS.values()]
    if env_id not in ids:
        raise ValueError(f"There is no task {env_id!r}. The tasks are: {', '.join(TASKS)}.")
    if fixed := sorted(options.keys() & {"id", "task", "num_envs", "threads", "autoreset_mode", "render_mode"}):
        raise ValueError(f"{fixed[0]} cannot be among the task's options here. Leave it out.")
    return gymnasium.make_vec(env_id, worlds, threads=threads, **options)


def layout_of(envs: Any) -> Layout:
    """Of a single, vector or SB3 environment. One that is not ours is known by its sizes alone."""
    for own in (envs, getattr(envs, "unwrapped", None)):
        if isinstance(layout := getattr(own, "layout", None), Layout):
            return layout
    return Layout({"observation": envs.observation_space.shape[-1]}, {"actions": envs.action_space.shape[-1]})


def storable(options: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON holds them, with files by their full paths, so that the run opens from any folder."""
    try:
        plain = json.loads(json.dumps(dict(options), default=os.fspath))
    except TypeError as error:
        raise ValueError(
            f"A run stores its task's options as JSON, but: {error}. Name files by their paths, and your own blocks "
            'and terms as "module:function"; or make the environments yourself, and pass them as `envs`.'
        ) from error
    return plain | {name: _full_paths(plain[name]) for name in ("rig", "motion") if name in plain}


def _full_paths(value: Any) -> Any:
    if isinstance(value, list):
        return [_full_paths(own) for own in value]
    is_path = isinstance(value, str) and value not in BUILT_IN and (Path(value).exists() or "*" in value)
    return str(Path(value).expanduser().absolute()) if is_path else value
