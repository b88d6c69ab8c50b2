"""The built-in tasks, by name."""

from .gym_humanoid import GYM_HUMANOID
from .imitate import IMITATE
from .stand import STAND
from .track import TRACK
from .walk import WALK

TASKS = {task.name: task for task in (STAND, WALK, IMITATE, TRACK, GYM_HUMANOID)}
