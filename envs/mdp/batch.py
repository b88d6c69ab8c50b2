"""What every block, term and termination is a function of."""

import math
from dataclasses import fields
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ...native import Measurements, Rig, Simulator
from ..body.anatomy import Anatomy
from ..util import rng
from ..util.arrays import column, total
from .actions import ActionMap
from .settings import Settings

Memory = dict[str, np.ndarray]

FIELDS = tuple(own.name for own in fields(Measurements))
LOWEST_HEIGHT = 0.6  # of the target
LEAST_UPRIGHT = 0.5  # the cosine of 60 degrees


class Constants(Protocol):
    """What this layer reads of an environment's configuration."""

    rig: Rig
    dt: float
    settings: Settings
    anatomy: Anatomy
    action_map: ActionMap
    logic: Any


class Batch:
    """Some worlds at one moment. Every array has the worlds first. Read them, and write to none.

    It has each field of `Measurements`, each of the episode's variables (`action`, `command`, ...) and what follows.
    """

    simulator: Simulator
    """Whose first worlds these are. A function that is traced has none."""

    def __init__(
        self, config: Constants, measured: Measurements | None, memory: Memory, simulator: Simulator | None = None
    ) -> None:
        """Without `measured`, the simulator is measured when that is first needed."""
        self.memory, self.rig, self.dt = memory, config.rig, config.dt
        self.anatomy, self.action_map = config.anatomy, config.action_map
        self.logic, self.settings = config.logic, config.settings
        if measured is not None:
            self.measured = measured
        if simulator is not None:
            self.simulator = simulator

    @cached_property
    def measured(self) -> Measurements:
        return self.simulator.measure()

    def __getattr__(self, name: str) -> Any:
        if name in FIELDS:
            return getattr(self.measured, name)
        if name in (memory := vars(self).get("memory", {})):
            return memory[name]
        known = ", ".join([*FIELDS, *memory, *(own for own in vars(Batch) if own[0] != "_")])
        raise AttributeError(f"A batch has no {name!r}. It has: {known}.")

    def __len__(self) -> int:
        return len(self.memory["steps"])

    def uniform(self, name: str, count: int = 1) -> np.ndarray:
        """(N, count) random numbers between 0 and 1. They follow from the episode's seed, its step and `name`."""
        return rng.named(self.key, self.steps, name, count).T

    def every(self, seconds: float) -> np.ndarray:
        """Where another such interval of the episode has just passed. With 0 seconds, none does."""
        steps = math.ceil(seconds / self.dt - 1e-6)
        return (self.steps % steps == 0) & (self.steps > 0) if steps else self.steps < 0

    @property
    def time(self) -> np.ndarray:
        """Seconds since the episode began."""
        return self.steps * self.dt

    @property
    def height(self) -> np.ndarray:
        """The root's, over the ground below it. Without terrain, that is at 0."""
        height = self.measured.positions[:, 0, 2]
        return height - self.measured.ground_height if self.rig.terrain else height

    @cached_property
    def root_rotation(self) -> np.ndarray:
        """(N, 3, 3): the root's turn away from its home pose."""
        rotation, home = self.measured.rotations[:, 0], self.anatomy.root_axes
        if home is None:
            return rotation
        x, y, z = (axis * column(shares)[:, None] for axis, shares in zip(rotation.T, home.T, strict=True))
        return (x + y + z).T

    @cached_property
    def heading(self) -> np.ndarray:
        """(N, 2): the level direction in which the root faces. It is steady in every pose but upside down."""
        x_axis, y_axis, _ = self.root_rotation.T
        cosine, sine = x_axis[0] + y_axis[1] + 1e-9, x_axis[1] - y_axis[0]
        return (np.stack([cosine, sine]) / np.sqrt(cosine * cosine + sine * sine)).T

    def in_heading_frame(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors (N, ..., 3) of the world's frame, with x now forward, y to the left and z still up."""
        cosine, sine = self.heading.T
        turned = vectors.T.copy()
        x, y = turned[0], turned[1]
        turned[0], turned[1] = cosine * x + sine * y, cosine * y - sine * x
        return turned.T

    def in_root_frame(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors (N, 3) of the world's frame, along the axes of the root's body."""
        x, y, z = (self.measured.rotations[:, 0] * vectors[:, :, None]).swapaxes(0, 1)
        return x + y + z

    @cached_property
    def travel_velocity(self) -> np.ndarray:
        """(N, 3): the centre of mass's, in the heading frame."""
        return self.in_heading_frame(self.measured.centre_velocity)

    @cached_property
    def foot_loads(self) -> np.ndarray:
        """(N, feet): the ground's greatest upward force on a part of each foot."""
        return np.maximum.reduce(self.measured.ground_forces.T[2][self.anatomy.soles]).T

    @cached_property
    def foot_contacts(self) -> np.ndarray:
        """(N, feet): 1 where a foot is on the ground, else 0."""
        return (self.foot_loads > 0).astype(np.float32)

    @cached_property
    def fallen(self) -> np.ndarray:
        """Whether the root is low or tilted, more than the lower legs is on the ground, or the world has diverged."""
        touching = total(self.measured.ground_forces.T[2][self.anatomy.upper_bodies]) > 0
        low = self.height < LOWEST_HEIGHT * self.target_height
        return touching | low | (self.root_rotation[:, 2, 2] < LEAST_UPRIGHT) | (self.measured.diverged > 0)
