"""Gymnasium environments. Importing this registers surefoot/{Stand,Walk,Imitate,Track,GymHumanoid}-v0."""

from typing import TYPE_CHECKING, Any

import gymnasium

from .adapters.recording import RecordMotion
from .core.layout import Layout
from .mdp.batch import Batch
from .remote.client import RemoteEnv
from .tasks import TASKS

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

__all__ = ["TASKS", "Batch", "Layout", "RecordMotion", "RemoteEnv", "make_sb3"]

for _task in TASKS.values():
    gymnasium.register(
        _task.id,
        entry_point=f"{__name__}.adapters.single:Env",
        vector_entry_point=f"{__name__}.adapters.vector:VectorEnv",
        max_episode_steps=_task.max_episode_steps,
        kwargs={"task": _task.name},
    )


def make_sb3(env_id: str, num_envs: int = 1, seed: int | None = None, **options: Any) -> "VecEnv":
    """A task as stable-baselines3's `VecEnv`, inside a `VecMonitor`. The options are those of `gymnasium.make_vec`."""
    from stable_baselines3.common.vec_env import VecMonitor

    from .adapters.sb3 import SB3Env
    from .adapters.vector import VectorEnv

    envs = gymnasium.make_vec(env_id, num_envs, **options)
    if not isinstance(envs, VectorEnv):
        raise ValueError(f"{env_id} is not one of: {', '.join(task.id for task in TASKS.values())}.")
    face = SB3Env(envs)
    if seed is not None:
        face.seed(seed)
    return VecMonitor(face)
