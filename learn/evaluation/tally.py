"""Each measure's sums over the first episode of every world, and the figures that follow from them."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from ...envs.core.config import EnvConfig
from ...envs.engines.tracing import traced
from ...envs.mdp.batch import Batch
from ...native import Measurements
from ..runs.playback import Played
from .intervals import proportion, ratio
from .limits import Limits
from .slip import Slip

TRAVELLING = 0.1  # m/s: below this, the work for each metre says nothing of a gait
FALL = 1.0  # m: a body gets this far by toppling


class Tally:
    """Make it after `reset`, and `add` each step."""

    def __init__(self, envs: Any) -> None:
        self._envs, self._episodes, count = envs, envs._episodes, envs.num_envs
        self._batch = batch = traced(envs.simulator)
        parameters = batch.read_parameters(batch.all).view(batch.layouts.parameters.record)[:, 0]
        self._weights = parameters["inertia"]["mass"].sum(axis=1) * math.hypot(*envs.rig.gravity)
        self._limits = Limits(envs.rig, parameters["strength"].astype(float))
        self._slip = Slip([envs.rig_of(world) for world in range(count)])
        self._sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(count))
        self._start = self._place = envs.simulator.measure().centre_of_mass[:, :2].astype(float)
        self._command = self._present_command()
        self._commanded = hasattr(getattr(self._episodes.config, "options", None), "forward")

    def add(self, step: Played) -> None:
        measured, running = self._envs.simulator.measure(), step.running
        place = np.where(running[:, None], measured.centre_of_mass[:, :2], self._place)
        values = {"steps": 1, "return": step.rewards, "failed": step.terminated, "diverged": measured.diverged}
        values["slip"], values["load"] = self._slip(measured)
        values["work"] = self._limits.add(self._batch.trace, running) * self._envs.dt
        values["distance"] = np.linalg.norm(place - self._place, axis=1)
        if self._command is not None:
            self._commanded |= bool(self._command.any())
            values |= self._tracking(measured, self._command)
            moving = np.linalg.norm(self._command[:, :2], axis=1) >= TRAVELLING
            values |= {f"commanded_{name}": moving * values[name] for name in ("work", "distance")}
        if "joint_error" in step.info:
            values["pose_error"] = step.info["joint_error"]
        for name, value in values.items():
            self._sums[name] += np.where(running, value, 0)
        self._place, self._command = place, self._present_command()

    def _present_command(self) -> np.ndarray | None:
        """The one that the policy now sees, and so the one that its next step is judged by."""
        command = self._episodes.memory.get("command") if isinstance(self._episodes.config, EnvConfig) else None
        return command.copy() if command is not None and command.shape[1:] == (3,) else None

    def _tracking(self, measured: Measurements, command: np.ndarray) -> dict[str, np.ndarray]:
        batch = Batch(self._episodes.config, measured, self._episodes.memory)
        velocity = batch.in_heading_frame(measured.velocities[:, 0])
        return {
            "tracking_error": np.linalg.norm(velocity[:, :2] - command[:, :2], axis=1),
            "angular_tracking_error": abs(measured.angular_velocities[:, 0, 2] - command[:, 2]),
        }

    def figures(self) -> dict[str, Any]:
        sums, seconds = self._sums, self._sums["steps"] * self._envs.dt
        figures: dict[str, Any] = proportion("survival", sums["failed"] == 0)
        figures |= ratio("return", sums["return"], least=-math.inf) | ratio("episode_seconds", seconds)
        for name in ["tracking_error", "angular_tracking_error"] * self._commanded + ["pose_error"]:
            figures |= ratio(name, sums[name], sums["steps"]) if name in sums else {}
        if self._commanded:
            figures |= ratio("cost_of_transport", sums["commanded_work"], self._weights * sums["commanded_distance"])
        elif np.linalg.norm(self._place - self._start, axis=1).mean() >= max(TRAVELLING * seconds.mean(), FALL):
            figures |= ratio("cost_of_transport", sums["work"], self._weights * sums["distance"])
        figures |= ratio("foot_slip", sums["slip"], sums["load"])
        return figures | {"diverged": int(np.count_nonzero(sums["diverged"]))} | self._limits.figures()
