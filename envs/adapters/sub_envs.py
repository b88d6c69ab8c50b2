"""Some worlds of a batch, answering as the single environments inside a `SyncVectorEnv` or a `DummyVecEnv` would."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.episodes import STEERABLE, Episodes

PER_WORLD = ("np_random", "np_random_seed")  # the batch's attribute has a value for each world
SPACES = ("observation_space", "action_space")


class SubEnvs:
    """`stored` holds the user's own attributes, each with a value for every world of the vector environment `envs`."""

    def __init__(
        self, envs: Any, episodes: Episodes, stored: dict[str, list[Any]], indices: Iterable[int] | None
    ) -> None:
        self._envs, self._episodes, self._stored = envs, episodes, stored
        everyone = range(envs.num_envs)
        self._worlds = list(everyone) if indices is None else [everyone[index] for index in indices]

    def get(self, name: str) -> list[Any]:
        if name in self._stored:
            values = self._stored[name]
        elif name in self._episodes.memory:
            values = self._episodes.memory[name].copy()
        elif name in PER_WORLD:
            values = getattr(self._envs, name)
        else:
            return [getattr(self._envs, f"single_{name}" if name in SPACES else name)] * len(self._worlds)
        return [values[world] for world in self._worlds]

    def set(self, name: str, value: Any, one_each: bool = False) -> None:
        if name in STEERABLE:
            self._episodes.steer(name, np.array(self._worlds, int), value)
            return
        self._envs._check_assignment(name)
        if hasattr(self._envs, name):
            raise ValueError(f"{name} is fixed for the whole batch. Only {' and '.join(STEERABLE)} can be set.")
        stored = self._stored.setdefault(name, [None] * self._envs.num_envs)
        for world, own in zip(self._worlds, value if one_each else [value] * len(self._worlds), strict=True):
            stored[world] = own

    def call(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        """A method's result or an attribute's value. A method of the whole batch is called once."""
        if name in ("render", "rig_of", "get_wrapper_attr", "has_wrapper_attr", "set_wrapper_attr"):
            return getattr(self, f"_{name}")(*args, **kwargs)
        is_partial = len(set(self._worlds)) < self._envs.num_envs
        if name in ("reset", "step", "close") or (name == "set_state" and is_partial):
            raise ValueError(f"{name} acts on the whole batch. Call it on the vector environment itself.")
        values = self.get(name)
        if values and name not in self._stored and callable(values[0]):
            return [values[0](*args, **kwargs)] * len(values)
        return [value(*args, **kwargs) if callable(value) else value for value in values]

    def _render(self) -> list[Any]:
        is_drawn = self._envs.render_mode == "rgb_array"
        return self._envs._renderer.draw(self._worlds) if is_drawn else [None] * len(self._worlds)

    def _rig_of(self, world: int | None = None) -> list[Any]:
        return [self._envs.rig_of(own if world is None else world) for own in self._worlds]

    def _get_wrapper_attr(self, name: str) -> list[Any]:
        return self.get(name)

    def _has_wrapper_attr(self, name: str) -> list[bool]:
        return [self._has(name)] * len(self._worlds)

    def _set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> list[bool]:
        self._envs._check_assignment(name)
        if is_set := force or self._has(name):
            self.set(name, value)
        return [is_set] * len(self._worlds)

    def _has(self, name: str) -> bool:
        return name in self._stored or hasattr(self._envs, name)
