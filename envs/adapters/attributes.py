"""Assigning to an environment: a name that looks as if it would change the task is applied or refused."""

from collections.abc import Collection
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from ..core.episodes import STEERABLE
from ..mdp.settings import Settings
from ..tasks import TASKS

OPTIONS = frozenset(own.name for each in (Settings, *(task.options for task in TASKS.values())) for own in fields(each))
FIXED = OPTIONS | {"task", "num_envs", "threads", "autoreset_mode", "max_episode_steps", "gravity"}
LIKENESS = 0.75  # difflib's ratio for a word of four letters with two of them swapped


class GuardedAttributes:
    """Set `_guarded` at the end of `__init__`. Any name unlike an option's stays free for the user's own data."""

    _guarded = False

    def __setattr__(self, name: str, value: Any) -> None:
        if self._guarded:
            if name in STEERABLE:
                return self._steer(name, value)
            self._check_assignment(name)
        return super().__setattr__(name, value)

    def _steer(self, name: str, values: Any) -> None:
        raise NotImplementedError

    def _variables(self) -> Collection[str]:
        """The names of an episode's variables."""
        return ()

    def _constants(self) -> Collection[str]:
        """The names of what can be read, and is fixed, besides `FIXED`."""
        return ()

    def _check_assignment(self, name: str) -> None:
        if name in STEERABLE:
            return
        settable = f"Only {' and '.join(STEERABLE)} can be set."
        if name in FIXED or name in self._constants():
            raise ValueError(f"{name} is fixed when the environment is made. Make a new one. {settable}")
        if name in self._variables():
            raise ValueError(f"{name} is fixed by the episode's course. {settable}")
        if name in vars(self) or hasattr(type(self), name):
            return
        known = [*FIXED, *self._constants(), *STEERABLE, "render_mode"]
        if alike := get_close_matches(name.lower().strip("_"), known, 1, LIKENESS):
            raise ValueError(f"Setting {name} would change nothing. Was {alike[0]} meant? {settable}")
