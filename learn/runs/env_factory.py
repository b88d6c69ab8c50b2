"""Naming a task, making its environments, and reading their layout."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import gymnasium

from ...envs import TASKS, Layout, register
from ...envs.dropins import DROP_INS
from ...envs.tasks import find_task, task_of

# Arguments of `gymnasium.make_vec` and of the vector environment, which are the trainer's to choose.
FIXED = {"id", "task", "num_envs", "threads", "autoreset_mode", "render_mode", "vectorization_mode", "vector_kwargs"}
IDS = {name: task.id for name, task in (TASKS | DROP_INS).items()}


def task_id(task: str) -> str:
    """The id that a built-in task's name stands for, in any letter case. Any other text is returned as it is."""
    if not isinstance(task, str):
        raise ValueError(
            f'The task is a {type(task).__name__}, but a run stores its name. Give that, or for your own "module:name".'
        )
    if ".py:" in task:
        return type(task)(task.replace(".py:", ":"))  # a stored name stays marked
    for name, own in IDS.items():
        if task.lower() in (name.lower(), own.lower().removeprefix("surefoot/"), own.lower()):
            return own
    return task


def make_envs(env_id: str, worlds: int, threads: int | None, options: Mapping[str, Any]) -> Any:
    """`env_id` is a built-in task's, or "module:name" where a user's own is."""
    if ":" in env_id:
        env_id = register(env_id)
    elif env_id not in IDS.values():
        raise ValueError(f"There is no task {env_id!r}. The tasks are: {', '.join(IDS)}, or your own as module:name.")
    if fixed := sorted(options.keys() & FIXED):
        raise ValueError(f"{fixed[0]} cannot be among the task's options here. Leave it out.")
    return gymnasium.make_vec(env_id, worlds, threads=threads, **options)


def without_curriculum(env_id: str) -> dict[str, Any]:
    """The option, if the task has it, with which a new environment draws from all levels and not from the easiest."""
    task = find_task(env_id) if ":" in env_id else task_of(env_id)
    return {"curriculum": False} if task and any(own.name == "curriculum" for own in fields(task.options)) else {}


def layout_of(envs: Any) -> Layout:
    """Of a single, vector or SB3 environment. One that is not ours is known by its sizes alone."""
    for own in (envs, getattr(envs, "unwrapped", None)):
        if isinstance(layout := getattr(own, "layout", None), Layout):
            return layout
    return Layout({"observation": envs.observation_space.shape[-1]}, {"actions": envs.action_space.shape[-1]})
