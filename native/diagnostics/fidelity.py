"""How closely a rig follows MuJoCo: both take 20 ms from each of MuJoCo's states, and their speeds are compared."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..simulator import Simulator
from .excitation import EASING, random_controls

if TYPE_CHECKING:
    from .reference import Reference

INTERVAL = 0.02  # s
RUNS, INTERVALS = 4, 100  # 2 s from the natural pose, in which a robot falls and then flails on the ground
# A rig at rest has no speed for an error to be a share of. Its contacts are then undoing what gravity adds: this much.
STILL = 9.81 * INTERVAL


class Samples(NamedTuple):
    """States along MuJoCo's runs, each with the control that followed and the speeds that this led to."""

    qpos: np.ndarray
    qvel: np.ndarray
    activations: np.ndarray
    ctrl: np.ndarray
    next_qvel: np.ndarray
    steps: int


def sample_runs(sim: Simulator, reference: "Reference", rng: np.random.Generator) -> Samples:
    """Controls are drawn for each interval, from as much of their range as MuJoCo withstands."""
    for strength in EASING[:-1]:
        samples = _sample_runs(sim, reference, rng, strength)
        if not reference.diverged.any():
            return samples
    return _sample_runs(sim, reference, rng, EASING[-1])


def _sample_runs(sim: Simulator, reference: "Reference", rng: np.random.Generator, strength: float) -> Samples:
    """A run ends if it diverges."""
    rig, steps, rows = sim.rig, max(1, round(INTERVAL / sim.dt)), []
    reference.set(np.tile(rig.home, (RUNS, 1)), np.zeros((RUNS, rig.nv)))
    for ctrl in random_controls(rig, (INTERVALS, RUNS), rng, strength):
        start = reference.qpos, reference.qvel, reference.activations, ctrl
        reference.step(ctrl, steps)
        rows.append([values[~reference.diverged] for values in (*start, reference.qvel)])
    return Samples(*map(np.concatenate, zip(*rows, strict=True)), steps=steps)


def speed_errors(sim: Simulator, samples: Samples, least_speed: float = STILL) -> np.ndarray:
    """For each sample, the norm of the error in `qvel` over that of MuJoCo's. The worlds take the samples in turns."""
    count, speeds = len(samples.qpos), [np.zeros((0, sim.rig.nv))]
    for first in range(0, count, sim.num_worlds):
        rows = np.arange(first, first + sim.num_worlds) % count
        sim.set(samples.qpos[rows], samples.qvel[rows], activations=samples.activations[rows])
        sim.step(samples.ctrl[rows], samples.steps)
        speeds.append(sim.qvel)
    errors = np.linalg.norm(np.concatenate(speeds)[:count] - samples.next_qvel, axis=1)
    return errors / np.maximum(np.linalg.norm(samples.next_qvel, axis=1), least_speed)
