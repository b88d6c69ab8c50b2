"""The training page: the best ragdoll so far, beside its clip."""

import queue

import numpy as np

from ...native.kinematics import ForwardKinematics
from ...view import LivePage, rig_figure
from .background import BackgroundTraining
from .export import encode
from .population import Population
from .reference import FPS

SHOVE, SHOVE_STEPS = 250.0, 6  # N, on the trunk
APART = (-0.95, -0.6)  # m: to the left as first seen, away from the panel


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
        if self.population.steps >= self._last_step:
            self._restart()
        if self.population.steps >= self._shoved_until:
            self.population.sim.set_push(1, np.zeros(6))
        self.population.step()
        self._show()
        curves = {name: list(search.rewards) for name, search in self._training.searches.items()}
        if (count := sum(map(len, curves.values()))) != self._plotted:
            self._plotted = count
            self._plot(curves)

    def _choose(self, name: str) -> None:
        self._name, move = name, self._training.moves[name]
        self.population, self._kinematics = (
            Population(move.clip, 1, move.assist, move.solver),
            ForwardKinematics(move.clip.rig, 1),
        )
        self._restart()

    def _restart(self) -> None:
        search = self._training.searches[self._name]
        move, self._generation = search.best, len(search.rewards)
        self.population.start({name: values[..., None] for name, values in move.parameters.items()})
        self._last_step, self._shoved_until = min(move.steps, 5 * FPS + move.clip.frames), 0

    def _shove(self) -> None:
        angle = self._rng.uniform(0, 2 * np.pi)
        self.population.sim.set_push(1, SHOVE * np.array([0, 0, 0, np.cos(angle), np.sin(angle), 0]))
        self._shoves, self._shoved_until = self._shoves + 1, self.population.steps + SHOVE_STEPS
        self._last_step = max(self._last_step, self.population.steps + 2 * FPS)

    def _show(self) -> None:
        clip, now = self.population.clip, self.population.now
        wanted = self._kinematics.pose(clip.poses_at(np.array([self.population.steps])))
        beside = np.r_[now.qpos[0, :2] - wanted.qpos[0, :2] + APART, 0]
        ghost = rig_figure(clip.rig, wanted.positions[0], wanted.rotations[0], ghost=True).moved(beside)
        self._page.show([rig_figure(clip.rig, now.positions[0], now.rotations[0]), ghost])
        assist = "with" if self.population.assist else "without"
        self._say(f"{self._name}, generation {self._generation}, {assist} the assist\nShoves: {self._shoves}")
