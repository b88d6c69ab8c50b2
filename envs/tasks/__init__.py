"""The built-in tasks, by name."""

from .gym_humanoid import GYM_HUMANOID
from .stand import STAND
from .walk import WALK

TASKS = {task.name: task for task in (STAND, WALK, GYM_HUMANOID)}
