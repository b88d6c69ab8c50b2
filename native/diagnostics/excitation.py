"""Standard workloads for a rig, which the stability gate and the benchmarks share."""

import numpy as np

from ..model.parts import Geom
from ..rig import Rig
from ..simulator import Simulator

# Shares of the controls' range. A sound robot's motors may be too strong for random controls in any engine.
EASING = (1.0, 0.3, 0.1, 0.03)


def with_floor(rig: Rig) -> Rig:
    """A floating rig that has nothing to land on gets an ordinary floor, as it does in a task."""
    if rig.ground or rig.terrain or not rig.floating:
        return rig
    return rig.replace(ground=Geom("surefoot:floor", "plane", ()))


def random_controls(rig: Rig, shape: tuple[int, ...], rng: np.random.Generator, strength: float = 1.0) -> np.ndarray:
    """Uniform over the middle `strength` of each control's range, or of -1 to 1 where it has none."""
    ranges = np.array([actuator.ctrlrange for actuator in rig.actuators]).reshape(-1, 2)
    low, high = np.where(np.isfinite(ranges), ranges, (-1, 1)).T
    return ((low + high) / 2 + (high - low) / 2 * strength * rng.uniform(-1, 1, (*shape, rig.nu))).astype(np.float32)


def place_on_ground(sim: Simulator, qpos: np.ndarray, clearance: float | np.ndarray = 0.0) -> None:
    """Set the worlds at rest in these poses, with a floating rig's lowest point `clearance` above the ground."""
    sim.set(qpos)
    # On terrain, a rig that is lifted out of one obstacle may still be in another.
    passes = 4 if sim.rig.terrain else bool(sim.rig.ground)
    for _ in range(passes * sim.rig.floating):
        qpos = sim.qpos
        qpos[:, :3] += (clearance - sim.measure().clearances.min(axis=1))[:, None] * sim.rig.ground_normal
        sim.set(qpos)


def lay_down(sim: Simulator, rng: np.random.Generator, strength: float, seconds: float = 3.0) -> None:
    """Let every world fall in its own way, under random controls."""
    place_on_ground(sim, sim.rig.home)
    for _ in range(round(seconds / sim.dt / 5)):
        sim.step(random_controls(sim.rig, (sim.num_worlds,), rng, strength), 5)
