"""A task's worlds as frames, or on the live page. Nothing is loaded until the first is asked for."""

import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...native.kinematics import ForwardKinematics
from ..core.episodes import Episodes

if TYPE_CHECKING:
    from ...view import Figure, LivePage

RENDER_MODES = ("rgb_array", "human")


class EnvRenderer:
    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self._page: LivePage | None = None
        self._shown = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return EnvRenderer, (self._episodes,)  # a copy opens its own page

    def draw(self, worlds: Iterable[int]) -> list[np.ndarray]:
        from ...view import Renderer

        renderer = Renderer(**self._episodes.view)
        return [renderer.draw(self._figures(world)) for world in worlds]

    def show(self) -> None:
        """The first world, no faster than real time."""
        from ...view import LivePage

        config = self._episodes.config
        if not self._page:
            self._page = LivePage(config.task.id)
            print(f"Watch at {self._page.url}", file=sys.stderr)
        time.sleep(max(0.0, self._shown + config.dt - time.perf_counter()))
        self._shown = time.perf_counter()
        self._page.show(self._figures(0))

    def close(self) -> None:
        if self._page:
            self._page.close()

    def _figures(self, world: int) -> "list[Figure]":
        from ...view import rig_figure

        episodes = self._episodes
        own, ghost = episodes.running_simulator().qpos[world], episodes.ghost()
        rig = episodes.rig_of(world)
        posed = ForwardKinematics(rig, 2).pose(np.array([own] if ghost is None else [own, ghost[world]]))
        return [rig_figure(rig, own, posed.rotations[i], ghost=i > 0) for i, own in enumerate(posed.positions)]
