"""Worlds that each follow a script, seen as the task Track sees them."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...envs.core.config import EnvConfig
from ...envs.mdp.batch import Batch
from ...envs.tasks.motion_library import Library
from ...envs.tasks.track import TRACK, as_clip
from ...motion.tracking.performer import SUBSTEPS
from ...motion.tracking.trajectory import ReferenceTrajectory
from ...native import Simulator

MEANING = ("observe", "lookahead", "action_scale")  # the options on which a policy depends


def track_config(options: Mapping[str, Any]) -> EnvConfig:
    return EnvConfig(TRACK, {"mirror": False} | {name: options[name] for name in MEANING if name in options})


class TrackingWorlds:
    """There is a world for each script, or `worlds` for a single one. Each has its script's own body and floor."""

    def __init__(
        self, config: EnvConfig, scripts: Sequence[ReferenceTrajectory], worlds: int | None = None, threads: int = 1
    ) -> None:
        self._config, self.clips = copy.copy(config), np.arange(worlds or len(scripts)) % len(scripts)
        self._goal: Any = copy.copy(config.logic)
        self._config.logic = self._goal
        self._goal.use(Library([as_clip("", script) for script in scripts]))
        self._floors = np.array([script.ground for script in scripts], np.float32)[self.clips]
        self.simulator = Simulator(scripts[0].rig, len(self.clips), threads=threads)
        if len(scripts) > 1:
            self.simulator.set_rigs([script.rig for script in scripts])

    def begin(self, frames: np.ndarray, states: np.ndarray | None = None) -> None:
        """In these rows of `Simulator.get_state`, or else in the script's poses."""
        start = self._goal.start_at(self.clips, np.array(frames))
        self.memory = start.memory
        if states is None:
            start.qpos[:, 2] += self._floors
            self.simulator.set(start.qpos, start.qvel)
        else:
            self.simulator.set_state(states)
        self._measured = self.simulator.measure()

    @property
    def positions(self) -> np.ndarray:
        """(worlds, bodies, 3), in the scripts' coordinates."""
        return self._measured.positions.copy()

    def batch(self) -> Batch:
        """With each floor at 0."""
        lowered = {name: getattr(self._measured, name).copy("K") for name in ("positions", "centre_of_mass")}
        lowered["positions"][..., 2] -= self._floors[:, None]
        lowered["centre_of_mass"][..., 2] -= self._floors
        return Batch(self._config, replace(self._measured, **lowered), self.memory)

    def observe(self) -> np.ndarray:
        batch = self.batch()
        return np.hstack([block(batch) for block in self._config.blocks.values()]).clip(-TRACK.clamp, TRACK.clamp)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Gives the controls, and the positions after each physics step."""
        self._goal.pre_physics_step(self.memory)
        controls, positions = self._config.action_map.span * actions + self._goal.control_centre(self.memory), []
        for _ in range(SUBSTEPS):
            self._measured = self.simulator.step_and_measure(controls)
            positions.append(self._measured.positions)
        return controls, np.array(positions)
