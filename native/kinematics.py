"""The geometry of a rig's poses: where its bodies are, how they move with its joints, and differences of poses."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import rotations
from .candidates import last_dofs
from .measurements import Measurements
from .rig import Rig
from .simulator import Simulator


class Coordinates:
    """Where a rig's plain numbers and its quaternions lie in `qpos` and in `qvel`."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        turning = [joint.name for joint in rig.joints if joint.nq > 1]
        self.quaternions = np.array([rig.qpos_slices[name].stop for name in turning], int)[:, None] + np.arange(-4, 0)
        self.spins = np.array([rig.qvel_slices[name].stop for name in turning], int)[:, None] + np.arange(-3, 0)
        self.scalars = np.setdiff1d(np.arange(rig.nq), self.quaternions)
        self.scalar_speeds = np.setdiff1d(np.arange(rig.nv), self.spins)

    def advance(self, qpos: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The pose reached by moving at the speeds `change` for one second."""
        result = qpos.copy()
        result[..., self.scalars] += change[..., self.scalar_speeds]
        turns = rotations.from_rotation_vector(change[..., self.spins])
        result[..., self.quaternions] = rotations.multiply(qpos[..., self.quaternions], turns)
        return result

    def difference(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The inverse of `advance`."""
        scalars = end[..., self.scalars] - start[..., self.scalars]
        change = np.empty((*scalars.shape[:-1], self.rig.nv), scalars.dtype)
        change[..., self.scalar_speeds] = scalars
        turns = rotations.multiply(rotations.inverse(start[..., self.quaternions]), end[..., self.quaternions])
        change[..., self.spins] = rotations.to_rotation_vector(turns)
        return change

    def flatten(self, qpos: np.ndarray) -> np.ndarray:
        """One number for each degree of freedom: a quaternion becomes its rotation vector."""
        flat = np.empty((*qpos.shape[:-1], self.rig.nv), qpos.dtype)
        flat[..., self.scalar_speeds] = qpos[..., self.scalars]
        flat[..., self.spins] = rotations.to_rotation_vector(qpos[..., self.quaternions])
        return flat

    def unflatten(self, flat: np.ndarray) -> np.ndarray:
        qpos = np.empty((*flat.shape[:-1], self.rig.nq), flat.dtype)
        qpos[..., self.scalars] = flat[..., self.scalar_speeds]
        qpos[..., self.quaternions] = rotations.from_rotation_vector(flat[..., self.spins])
        return qpos

    def within_limits(self, qpos: np.ndarray) -> np.ndarray:
        flat = self.flatten(qpos)
        for joint in self.rig.joints:
            values = flat[..., self.rig.qvel_slices[joint.name]]
            if joint.limited and joint.kind == "ball":
                values *= joint.range[1] / np.maximum(np.linalg.norm(values, axis=-1, keepdims=True), joint.range[1])
            elif joint.limited:
                np.clip(values, *joint.range, out=values)
        return self.unflatten(flat)

    def speeds(self, qpos: np.ndarray, fps: float, loop: bool = False) -> np.ndarray:
        """The `qvel` of each of a sequence of poses, by central differences. A loop's last pose is its first."""
        steps = self.difference(qpos[:-1], qpos[1:]) * fps
        before, after = (steps[-1:], steps[:1]) if loop else (steps[:1], steps[-1:])
        return (np.concatenate([before, steps]) + np.concatenate([steps, after])) / 2

    def tangent_map(self, qpos: np.ndarray) -> np.ndarray:
        """(..., nv, nq): times a small change of `qpos`, it gives the `difference`."""
        w, x, y, z = np.moveaxis(2 * qpos[..., self.quaternions], -1, 0)
        blocks = np.stack([-x, w, z, -y, -y, -z, w, x, -z, y, -x, w], axis=-1).reshape(*w.shape, 3, 4)
        matrix = np.zeros((*qpos.shape[:-1], self.rig.nv, self.rig.nq), qpos.dtype)
        matrix[..., self.scalar_speeds, self.scalars] = 1
        matrix[..., self.spins[:, :, None], self.quaternions[:, None]] = blocks
        return matrix


class Poser:
    """Puts a rig in up to `capacity` poses at once, to measure it and to give its Jacobians there."""

    def __init__(self, rig: Rig, capacity: int, precision: Literal["float32", "float64"] = "float64") -> None:
        self.rig = rig
        bodies = [
            replace(body, geoms=tuple(replace(g, contype=0, conaffinity=0) for g in body.geoms)) for body in rig.bodies
        ]
        bare = rig.replace(bodies=tuple(bodies), actuators=(), excludes=())  # quicker to compile
        self._sim = Simulator(bare, capacity, threads=1, precision=precision)

    @cached_property
    def moved_by(self) -> np.ndarray:
        """(bodies, nv): whether a degree of freedom moves a body."""
        dofs, last = self._sim._tables["dofs"], np.array(last_dofs(self.rig))[:, None]
        return (dofs["index"] <= last) & (last < dofs["subtree_end"])

    def pose(self, qpos: np.ndarray, qvel: np.ndarray | None = None) -> Measurements:
        self._count = len(qpos)
        self._sim.set(qpos, qvel, worlds=np.arange(len(qpos)))
        self.measured = self._sim._layout.name_rows(self._sim._batch.measure(), len(qpos))
        return self.measured

    def jacobians(self, bodies: ArrayLike, points: np.ndarray, turning: ArrayLike) -> np.ndarray:
        """In the last poses, for each joint speed: how these points of these bodies move, then how other bodies turn.

        `points` is (poses, len(bodies), 3) in the world. The result is (poses, len(bodies) + len(turning), 3, nv).
        """
        axes = self._sim._batch.axes()[:, : self._count].reshape(-1, 6, self._count).transpose(2, 1, 0)
        rows, count = np.concatenate([bodies, turning]).astype(int), points.shape[1]
        arms = points - self.measured.positions[:, :1]
        reading = np.zeros((self._count, len(rows), 3, 6), np.float32)  # takes each row's velocity from a twist
        for axis, (after, last) in enumerate(((1, 2), (2, 0), (0, 1))):
            reading[:, :count, axis, after], reading[:, :count, axis, last] = arms[..., last], -arms[..., after]
            reading[:, :count, axis, 3 + axis] = reading[:, count:, axis, axis] = 1
        jacobians = reading.reshape(self._count, -1, 6) @ axes.astype(np.float32, order="C")
        jacobians *= self.moved_by[rows].repeat(3, axis=0).astype(np.float32)
        return jacobians.reshape(self._count, len(rows), 3, -1)
