"""What a trajectory optimiser asks of the solver: rollouts under linear feedback, and the derivatives of a step.

A state here is a row of `Simulator.get_state`, which begins with `qpos` and `qvel`.
"""

from typing import Literal

import numpy as np

from .kinematics import Coordinates
from .rig import Rig
from .simulator import Simulator


class TrajectoryRollout:
    """For a floating rig on level ground. It takes `rollouts` at once."""

    def __init__(
        self, rig: Rig, substeps: int, rollouts: int, threads: int, precision: Literal["float32", "float64"] = "float32"
    ) -> None:
        self.rig, self.substeps, self.coordinates = rig, substeps, Coordinates(rig)
        self.size = rig.nq + rig.nv
        self._simulator = Simulator(rig, rollouts, threads=threads, precision=precision)
        self._dtype = np.dtype(precision)

    @property
    def diverged(self) -> np.ndarray:
        """Which of the last rollouts did."""
        return self._simulator.diverged

    def start(self, qpos: np.ndarray, qvel: np.ndarray) -> np.ndarray:
        """A fresh state for each rollout."""
        self._simulator.set(qpos, qvel)
        return self._simulator.get_state()

    def state_gains(self, feedback: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Feedback on a change of position and speed, (steps, nu, 2 nv), as the same on `qpos` and `qvel`."""
        maps = self.coordinates.tangent_map(states[:, : self.rig.nq])
        return np.concatenate([feedback[..., : self.rig.nv] @ maps, feedback[..., self.rig.nv :]], axis=2)

    def roll_out(
        self, starts: np.ndarray, controls: np.ndarray, gains: np.ndarray, nominal: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Applies `controls[t] + gains[t] @ (state - nominal[t])`. Returns the states and the controls applied.

        `controls` is (steps, rollouts, nu), and `gains` (steps, nu, nq + nv).
        """
        batch, worlds = self._simulator.batch, self._simulator.batch.all
        states = np.empty((len(controls) + 1, len(worlds), starts.shape[-1]), self._dtype)
        states[0] = starts
        batch.write_state(worlds, states[0])
        applied = controls.astype(self._dtype)
        for step, control in enumerate(applied):
            control += (states[step, :, : self.size] - nominal[step, : self.size]) @ gains[step].T
            np.clip(control, -10, 10, out=control)  # radians: far into saturation
            batch.step(control, self.substeps)
            states[step + 1] = batch.read_state(worlds)
        return states, applied

    def linearise(self, states: np.ndarray, controls: np.ndarray, nudges: np.ndarray) -> np.ndarray:
        """(steps, 2 nv + nu, 2 nv): a row for each position, speed and control, with its effect on the next state.

        These are one-sided differences by `nudges`, (steps, 2 nv + nu), all from the same warm start.
        """
        nq, nv, nu = self.rig.nq, self.rig.nv, self.rig.nu
        maps = self.coordinates.tangent_map(states[:, :nq])
        # The rows for x and y are known without a step. The first variant is left as it is.
        rows = np.repeat(states[:-1, None, : self.size], nudges.shape[1] - 1, axis=1)
        pushed = np.repeat(controls[:, None], rows.shape[1], axis=1)
        rows[..., :2] = 0
        rows[:, 1 : nv - 1, :nq] += maps[:-1, 2:] * (nudges[:, :nv] / (maps[:-1] ** 2).sum(axis=2))[:, 2:, None]
        np.einsum("tii->ti", rows[:, nv - 1 : -nu, nq:])[:] += nudges[:, nv:-nu]
        np.einsum("tii->ti", pushed[:, -nu:])[:] += nudges[:, -nu:]
        self._simulator.batch.probe(states[:-1], rows, pushed, self.substeps)
        rows -= rows[:, :1].copy()
        effects = np.empty((*nudges.shape, 2 * nv), self._dtype)
        np.matmul(rows[:, 1:, :nq], maps[1:].swapaxes(1, 2), out=effects[:, 2:, :nv])
        effects[:, 2:, nv:] = rows[:, 1:, nq:]
        effects[:, 2:] *= 1 / nudges[:, 2:, None]
        effects[:, :2] = np.eye(2, 2 * nv)
        return effects
