"""The built-in tasks, by name."""

from ..mdp.imports import import_function
from ..mdp.task import Task
from .gym_humanoid import GYM_HUMANOID
from .imitate import IMITATE
from .stand import STAND
from .track import TRACK
from .velocity import VELOCITY
from .walk import WALK

TASKS = {task.name: task for task in (STAND, WALK, VELOCITY, IMITATE, TRACK, GYM_HUMANOID)}


def find_task(task: str | Task) -> Task:
    """A built-in one by its name, or a user's own by "module:name"."""
    found = task if isinstance(task, Task) else import_function(task) if ":" in str(task) else TASKS.get(task)
    if not isinstance(found, Task):
        raise ValueError(f'{task!r} is not a task. Give a surefoot.envs.Task, or "module:name" where one is.')
    return found


def task_of(env_id: str) -> Task | None:
    return next((task for task in TASKS.values() if task.id == env_id), None)
