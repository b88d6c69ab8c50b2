"""The stability gate: a rig is dropped limp, and then thrashed by its own motors, while every step is watched."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..model.parts import Geom
from ..rig import Rig
from ..rotations import to_matrix
from ..simulator import Simulator
from .excitation import place_on_ground, random_controls

if TYPE_CHECKING:
    from .reference import Reference

DROP_HEIGHT = 0.5  # m
HOLD = 0.05  # s between new controls: about the pace of a policy
LONGEST = 3600  # s
# A file may overlap by three times what it does in MuJoCo, since two chaotic runs differ. If its own weight sinks it
# there by ten times a built-in rig's limit, it is broken. Motors may push a sound one further.
SPREAD, BROKEN = 3, 10


@dataclass(frozen=True)
class Reading:
    name: str
    value: float
    most: float  # that passes
    unit: str = ""
    mujoco: float | None = None  # the same reading there, from the same starts and controls

    @property
    def passed(self) -> bool:
        return self.value <= self.most

    @property
    def fails_in_mujoco(self) -> bool:
        return self.mujoco is not None and self.mujoco > self.most

    def beside(self, mujoco: float, powered: bool) -> "Reading":
        broken = math.inf if powered else BROKEN * self.most
        return replace(self, mujoco=mujoco, most=broken if mujoco > broken else max(self.most, SPREAD * mujoco))


class Depths:
    """The worst and the mean, over time, of each world's deepest overlap of each kind."""

    def __init__(self, worlds: int) -> None:
        self._worst, self._total, self._steps = np.zeros((3, worlds)), np.zeros((3, worlds)), 0

    def watch(self, sim: Simulator) -> None:
        deepest = [overlaps.deepest for overlaps in sim.overlaps().values()]
        self._worst, self._total, self._steps = np.maximum(self._worst, deepest), self._total + deepest, self._steps + 1

    def readings(self, size: float) -> list[Reading]:
        """Of the worst world, with the limits for a rig of this size."""
        (limits, _, ground), usual = self._worst.max(1).tolist(), (self._total.max(1) / self._steps).tolist()
        return [
            Reading("ground_worst", ground * 1000, 100 * size, "mm"),
            Reading("ground_mean", usual[2] * 1000, 10 * size, "mm"),
            Reading("self_mean", usual[1] * 1000, 10 * size, "mm"),
            Reading("limit_worst", limits, 0.35, "rad or m"),
            Reading("limit_mean", usual[0], 0.05, "rad or m"),
        ]


def run_trial(
    sim: Simulator, strength: float, seconds: float, rng: np.random.Generator, reference: "Reference | None" = None
) -> list[Reading]:
    """Drop every world, under random controls from this share of their range. At 0 its motors are off.

    The `reference` takes the same trial, and its poses are measured with the same ruler. docs/robots.md explains
    the limits.
    """
    if not 0 < seconds <= LONGEST:
        raise ValueError(f"The trial is {seconds} s long, but must be positive and at most {LONGEST} s.")
    rig, worlds = sim.rig, sim.num_worlds
    _drop(sim, rng)
    sim.set_scales(strength=float(strength > 0))
    if reference:
        reference.set(sim.qpos, sim.qvel, powered=strength > 0)
    ruler = Simulator(rig, worlds, threads=1) if reference else sim
    steps, held, ours, theirs = math.ceil(seconds / sim.dt), math.ceil(HOLD / sim.dt), Depths(worlds), Depths(worlds)
    for first in range(0, steps, held):
        ctrl, count = random_controls(rig, (worlds,), rng, strength), min(held, steps - first)
        for _ in range(count):
            sim.step(ctrl)
            ours.watch(sim)
        for qpos in reference.step(ctrl, count) if reference else ():
            ruler.set(qpos)
            theirs.watch(ruler)
    diverged, depths = Reading("diverged", int(sim.diverged.sum()), 0, "worlds"), ours.readings(size := extent(rig))
    if reference:
        diverged = replace(diverged, mujoco=int(reference.diverged.sum()))
        depths = [
            own.beside(other.value, strength > 0) for own, other in zip(depths, theirs.readings(size), strict=True)
        ]
    return [diverged, Reading("dropped_contacts", int(sim.dropped_contacts.sum()), 0), *depths]


def extent(rig: Rig) -> float:
    """The longest side of the box around the rig's shapes, in its natural pose."""
    sim = Simulator(rig, 1, threads=1, precision="float64")
    sim.set(rig.home)
    now, corners = sim.measure(), []
    for body, position, rotation in zip(rig.bodies, now.positions[0], now.rotations[0], strict=True):
        corners.append(position)
        for geom in body.geoms:
            corners += list(position + rotation @ geom.pos + _outline(geom, rotation @ to_matrix(geom.quat)))
    return float(np.ptp(corners, axis=0).max())


def _outline(geom: Geom, axes: np.ndarray) -> np.ndarray:
    """Points about its centre that have the same box around them as the geom."""
    if geom.kind == "mesh":
        return geom.vertices @ axes.T
    if geom.kind == "box":
        half = abs(axes) @ geom.size
    elif geom.kind == "ellipsoid":
        half = np.linalg.norm(axes * geom.size, axis=1)
    else:
        rim = np.hypot(axes[:, 0], axes[:, 1]) if geom.kind == "cylinder" else 1
        half = geom.size[0] * rim + abs(axes[:, 2]) * sum(geom.size[1:])
    return np.array([-half, half])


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
