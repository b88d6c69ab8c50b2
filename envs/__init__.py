"""Gymnasium environments. Importing this registers surefoot/{Stand,Walk,Velocity,Imitate,Track,GymHumanoid}-v0,
and surefoot/NAME-v5 for nine of Gymnasium's MuJoCo tasks.
"""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium

from .adapters.recording import RecordMotion
from .core.layout import Layout
from .dropins import DROP_INS
from .mdp.batch import Batch
from .mdp.sensing import sensor, unsensed
from .mdp.task import Start, Task, TaskLogic
from .remote.client import RemoteEnv
from .tasks import TASKS, find_task
from .util.arrays import closeness
from .util.options import Options, option

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

__all__ = [
    "TASKS",
    "Batch",
    "Layout",
    "Options",
    "RecordMotion",
    "RemoteEnv",
    "Start",
    "Task",
    "TaskLogic",
    "closeness",
    "make_sb3",
    "option",
    "register",
    "sensor",
    "unsensed",
]


def _register(task: Any, source: Any) -> None:
    gymnasium.register(
        task.id,
        entry_point=f"{__name__}.adapters.{'single:Env' if isinstance(task, Task) else 'drop_in:DropInEnv'}",
        vector_entry_point=f"{__name__}.adapters.vector:VectorEnv",
        max_episode_steps=task.max_episode_steps,
        reward_threshold=getattr(task, "reward_threshold", None),
        kwargs={"task": source},
    )


for _task in (TASKS | DROP_INS).values():
    _register(_task, _task.name)


def register(task: Task | str) -> str:
    """Make a task of your own, or the one at "module:name", known to Gymnasium. Returns its id."""
    found = find_task(task)
    if found is not TASKS.get(found.name):
        if found.name in TASKS | DROP_INS:
            raise ValueError(f"A task is named {found.name!r}, as a built-in one is. Give it a name of its own.")
        gymnasium.registry.pop(found.id, None)
        _register(found, task)
    return found.id


def make_sb3(
    env_id: str,
    n_envs: int | None = None,
    seed: int | None = None,
    start_index: int = 0,
    monitor_dir: str | os.PathLike[str] | None = None,
    wrapper_class: None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    vec_env_cls: type | None = None,
    vec_env_kwargs: Mapping[str, Any] | None = None,
    monitor_kwargs: Mapping[str, Any] | None = None,
    wrapper_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> "VecEnv":
    """stable-baselines3's `make_vec_env`, with the worlds in one batch inside a `VecMonitor`.

    `options` are those of `gymnasium.make_vec`, `num_envs` among them, and may also be given in `env_kwargs`.
    """
    from stable_baselines3.common.vec_env import DummyVecEnv

    from .adapters.sb3 import make_vec_env

    if wrapper_class or wrapper_kwargs:
        raise ValueError(
            "wrapper_class and wrapper_kwargs wrap single environments, but these worlds are one batch. Put a "
            "VecEnvWrapper around the result, or use stable-baselines3's own make_vec_env, which is slower."
        )
    if vec_env_cls not in (None, DummyVecEnv) or vec_env_kwargs:
        raise ValueError(
            "vec_env_cls and vec_env_kwargs choose how single environments are run, but these worlds are one batch in "
            "this process. Leave them out, and choose its cores with `threads`."
        )
    for name, value in {**(env_kwargs or {}), **({} if n_envs is None else {"num_envs": n_envs})}.items():
        if options.setdefault(name, value) is not value and options[name] != value:
            raise ValueError(f"{name} is given twice, as {value!r} and as {options[name]!r}. Give it once.")
    return make_vec_env(env_id, options, seed, start_index, monitor_dir, monitor_kwargs or {})
