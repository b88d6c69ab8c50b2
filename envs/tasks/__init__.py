"""The built-in tasks, by name."""

from ..mdp.task import Task
from .gym_humanoid import GYM_HUMANOID
from .imitate import IMITATE
from .stand import STAND
from .track import TRACK
from .walk import WALK

TASKS = {task.name: task for task in (STAND, WALK, IMITATE, TRACK, GYM_HUMANOID)}


def task_of(env_id: str) -> Task | None:
    return next((task for task in TASKS.values() if task.id == env_id), None)
