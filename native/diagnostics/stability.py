"""The stability gate: a rig is dropped limp, and then thrashed by its own motors, while every step is watched."""

import math
from dataclasses import dataclass

import numpy as np

from ..rig import Rig
from ..rotations import to_matrix
from ..simulator import Simulator
from .excitation import place_on_ground, random_controls

DROP_HEIGHT = 0.5  # m
HOLD = 0.05  # s between new controls: about the pace of a policy
LONGEST = 3600  # s


@dataclass(frozen=True)
class Reading:
    name: str
    value: float
    most: float  # that passes
    unit: str = ""

    @property
    def passed(self) -> bool:
        return self.value <= self.most


def run_trial(sim: Simulator, powered: bool, seconds: float, rng: np.random.Generator) -> list[Reading]:
    """Drop every world, with its motors off or under full-range random controls. docs/solver.md explains the limits."""
    if not 0 < seconds <= LONGEST:
        raise ValueError(f"The trial is {seconds} s long, but must be positive and at most {LONGEST} s.")
    _drop(sim, rng)
    sim.set_scales(strength=float(powered))
    steps, held = math.ceil(seconds / sim.dt), math.ceil(HOLD / sim.dt)
    worst, total = np.zeros((2, 3, sim.num_worlds))
    for first in range(0, steps, held):
        ctrl = random_controls(sim.rig, (sim.num_worlds,), rng)
        for _ in range(min(held, steps - first)):
            sim.step(ctrl)
            deepest = [overlaps.deepest for overlaps in sim.overlaps().values()]
            worst, total = np.maximum(worst, deepest), total + deepest
    (limits, _, ground), (usual_limits, usual_self, usual_ground) = worst.max(1), total.max(1) / steps
    size = extent(sim.rig) * 1000
    return [
        Reading("diverged", int(sim.diverged.sum()), 0, "worlds"),
        Reading("dropped_contacts", int(sim.dropped_contacts.sum()), 0),
        Reading("ground_worst", ground * 1000, 0.1 * size, "mm"),
        Reading("ground_mean", usual_ground * 1000, 0.01 * size, "mm"),
        Reading("self_mean", usual_self * 1000, 0.01 * size, "mm"),
        Reading("limit_worst", limits, 0.35, "rad or m"),
        Reading("limit_mean", usual_limits, 0.05, "rad or m"),
    ]


def extent(rig: Rig) -> float:
    """The longest side of the box around the rig's shapes, in its natural pose."""
    sim = Simulator(rig, 1, threads=1, precision="float64")
    sim.set(rig.home)
    now, corners = sim.measure(), []
    for body, position, rotation in zip(rig.bodies, now.positions[0], now.rotations[0], strict=True):
        corners.append(position)
        for geom in body.geoms:
            axes, centre = abs(rotation @ to_matrix(geom.quat)), position + rotation @ geom.pos
            half = axes @ geom.size if geom.kind == "box" else geom.size[0] + axes[:, 2] * sum(geom.size[1:])
            corners += [centre - half, centre + half]
    return float(np.ptp(corners, axis=0).max())


def _drop(sim: Simulator, rng: np.random.Generator) -> None:
    """A floating rig starts at any attitude. One on rails is lifted as far as they allow. Every joint gets a nudge."""
    rig, qpos = sim.rig, np.tile(sim.rig.home, (sim.num_worlds, 1))
    if rig.floating:
        qpos[:, 3:7] = rng.normal(size=(sim.num_worlds, 4))
    for joint in rig.joints:
        if joint.nv == 1:  # `qpos0` need not be within the limits
            own, (low, high) = rig.qpos_slices[joint.name], joint.range
            qpos[:, own] = qpos[:, own].clip(low, high)
    for joint in rig.bodies[0].joints:
        if joint.kind == "slide" and not joint.limited:
            rise = rig.ground_normal @ to_matrix(rig.bodies[0].quat) @ joint.axis
            qpos[:, rig.qpos_slices[joint.name]] += DROP_HEIGHT * rise
    place_on_ground(sim, qpos, DROP_HEIGHT)
    sim.set(sim.qpos, rng.normal(scale=0.3, size=(sim.num_worlds, rig.nv)))
