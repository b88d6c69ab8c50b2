"""The training page: the best ragdoll so far, beside its clip."""

import queue

import numpy as np

from ...native.kinematics import ForwardKinematics
from ...view import LivePage, rig_figure
from .background import BackgroundTraining
from .export import encode
from .move import Move
from .performer import Performer
from .reference import FPS

SHOVE, SHOVE_STEPS = 250.0, 6  # N, on the trunk
WATCHED_STEPS = 2 * FPS  # after a shove
APART = (-0.95, -0.6)  # m: to the left as first seen, away from the panel


def shown_steps(move: Move) -> int:
    """How long it plays before it starts again."""
    return min(move.steps, 5 * FPS + move.clip.frames)


class TrainingPage:
    """Call `advance` 30 times a second."""

    def __init__(self, page: LivePage, training: BackgroundTraining, filename: str) -> None:
        self._page, self._training, self._rng = page, training, np.random.default_rng(0)
        self._clicks: queue.SimpleQueue[str | None] = queue.SimpleQueue()  # a move's name, or None for a shove
        names = list(training.searches)
        page.add_dropdown("Move", names, self._clicks.put)
        page.add_button("Shove", lambda: self._clicks.put(None))
        page.add_download("Download", filename, lambda: encode(training.moves))
        self._say, self._plot = page.add_text(), page.add_plot("Reward", names, "generation")
        self._plotted, self._shoves = 0, 0
        self._choose(names[0])

    def advance(self) -> None:
        while not self._clicks.empty():
            if (name := self._clicks.get()) is None:
                self._shove()
            else:
                self._choose(name)
        if self.performer.steps >= self._last_step:
            self._restart()
        if self.performer.steps >= self._shoved_until:
            self.performer.shove(0, 0, 0)
        self.performer.step()
        self._show()
        curves = {name: list(search.rewards) for name, search in self._training.searches.items()}
        if (count := sum(map(len, curves.values()))) != self._plotted:
            self._plotted = count
            self._plot(curves)

    def _choose(self, name: str) -> None:
        self._name, move = name, self._training.moves[name]
        self._kinematics = ForwardKinematics(move.clip.rig, 1)
        self._restart()

    def _restart(self) -> None:
        search = self._training.searches[self._name]
        move, self._generation = search.best, search.generation
        self._move, self.performer = move, Performer(move.clip, move.parameters, move.assist, move.solver)
        self._last_step, self._shoved_until = shown_steps(move), 0

    def _shove(self) -> None:
        angle = self._rng.uniform(0, 2 * np.pi)
        self.performer.shove(SHOVE * np.cos(angle), SHOVE * np.sin(angle), 0)
        self._shoves, self._shoved_until = self._shoves + 1, self.performer.steps + SHOVE_STEPS
        self._last_step = max(self._last_step, self.performer.steps + WATCHED_STEPS)

    def _show(self) -> None:
        clip, now = self._move.clip, self.performer.measure()
        wanted = self._kinematics.pose(clip.poses_at(np.array([self.performer.steps])))
        beside = np.r_[now.qpos[0, :2] - wanted.qpos[0, :2] + APART, 0]
        ghost = rig_figure(clip.rig, wanted.positions[0], wanted.rotations[0], ghost=True).moved(beside)
        self._page.show([rig_figure(clip.rig, now.positions[0], now.rotations[0]), ghost])
        assist = "with" if self._move.assist else "without"
        self._say(f"{self._name}, generation {self._generation}, {assist} the assist\nShoves: {self._shoves}")
