"""Gymnasium environments. Importing this registers surefoot/{Stand,Walk,Imitate,Track,GymHumanoid}-v0, and
surefoot/NAME-v5 for nine of Gymnasium's MuJoCo tasks.
"""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium

from .adapters.recording import RecordMotion
from .core.layout import Layout
from .dropins import DROP_INS
from .mdp.batch import Batch
from .remote.client import RemoteEnv
from .tasks import TASKS

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

__all__ = ["TASKS", "Batch", "Layout", "RecordMotion", "RemoteEnv", "make_sb3"]

for _tasks, _single in ((TASKS, "single:Env"), (DROP_INS, "drop_in:DropInEnv")):
    for _task in _tasks.values():
        gymnasium.register(
            _task.id,
            entry_point=f"{__name__}.adapters.{_single}",
            vector_entry_point=f"{__name__}.adapters.vector:VectorEnv",
            max_episode_steps=_task.max_episode_steps,
            reward_threshold=getattr(_task, "reward_threshold", None),
            kwargs={"task": _task.name},
        )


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
