"""A run's newest checkpoint on the live page."""

import math
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..envs.mdp.events import PUSH_SECONDS
from ..native.kinematics import ForwardKinematics
from ..view import LivePage
from .runs.policy import load_policy, policy_file
from .runs.recordings import figures_of, poses_of
from .runs.run_folder import read_log


class Watcher:
    """Each `step` moves one world on, and shows it. `push` is the speed in m/s that the button gives the body."""

    def __init__(self, source: str, seed: int, push: float, options: Mapping[str, Any]) -> None:
        self._source, self._speed, self._rng = source, push, np.random.default_rng(seed)
        self._file = policy_file(source)
        self.policy = load_policy(self._file)
        self.envs = self.policy.make_envs(1, 1, **options)
        self._observations, self._state = self.envs.reset(seed=seed)[0], None
        self._steps = self._pushing = 0
        self._push, self._restart = threading.Event(), threading.Event()

    def attach(self, page: LivePage) -> None:
        self._page, self._say = page, page.add_text()
        page.add_button("Push", self._push.set)
        page.add_button("New episode", self._restart.set)
        self._plot = page.add_plot("Return in training", ["return"], "update") if Path(self._source).is_dir() else None
        self._describe()

    def step(self) -> None:
        self._steps += 1
        if self._steps % math.ceil(1 / self.envs.dt) == 0 and (newest := policy_file(self._source)) != self._file:
            self._file, self.policy = newest, load_policy(newest)
            self.policy.check(self.envs)
            self._describe()
        if self._restart.is_set():
            self._restart.clear()
            self._observations, self._state = self.envs.reset()[0], None
        self._apply_push()
        actions, self._state = self.policy.predict(self._observations, self._state)
        self._observations, _, terminated, truncated, _ = self.envs.step(actions)
        if terminated[0] or truncated[0]:
            self._restart.set()
        self._page.show(figures_of(ForwardKinematics(self.envs.rig_of(), 2), poses_of(self.envs)))

    def _apply_push(self) -> None:
        rig, dt = self.envs.rig, self.envs.dt
        if self._push.is_set():
            self._push.clear()
            self._pushing, turn = max(1, round(PUSH_SECONDS / dt)), self._rng.uniform(0, math.tau)
            forces = np.zeros((1, len(rig.bodies), 3))
            forces[0, 0, :2] = np.multiply(
                [math.cos(turn), math.sin(turn)], self._speed * rig.mass / self._pushing / dt
            )
            self.envs.simulator.set_pushes(forces)
        elif self._pushing:
            self._pushing -= 1
            if not self._pushing:
                self.envs.simulator.set_pushes()

    def _describe(self) -> None:
        training = self.policy.training
        self._say(f"After {training['samples']:,} samples, in {training['seconds'] / 60:.1f} minutes")
        if self._plot:
            self._plot({"return": [row["return"] for row in read_log(Path(self._source))]})
