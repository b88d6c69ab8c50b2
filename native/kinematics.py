"""The geometry of a rig's poses: where its bodies are, how they move with its joints, and differences of poses."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import rotations
from .compile.collision_pairs import last_dofs
from .compile.parameters import parameters_of, resized_parameters
from .compile.tables import model_tables, structure
from .extension import Layouts, SolverBatch, Tables, fitting, layouts_of
from .measurements import Measurements
from .model.description import RigDescription
from .model.proportions import Proportions, proportions_of


class Coordinates:
    """Where a rig's plain numbers and its quaternions lie in `qpos` and in `qvel`."""

    def __init__(self, rig: RigDescription) -> None:
        self.rig = rig
        sizes = tuple((joint.nq, joint.nv) for joint in rig.joints)
        self.quaternions, self.spins, self.scalars, self.scalar_speeds = _places(sizes)
        self._in_qpos, self._in_qvel = np.zeros(rig.nv, int), np.zeros(rig.nq, int)  # a plain number's other place
        self._in_qpos[self.scalar_speeds], self._in_qvel[self.scalars] = self.scalars, self.scalar_speeds

    def advance(self, qpos: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The pose reached by moving at the speeds `change` for one second."""
        result = qpos.copy()
        result[..., self.scalars] += change[..., self.scalar_speeds]
        turns = rotations.from_rotation_vector(change[..., self.spins])
        result[..., self.quaternions] = rotations.multiply(qpos[..., self.quaternions], turns)
        return result

    def difference(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The inverse of `advance`."""
        change = (end - start).take(self._in_qpos, axis=-1)
        first, second = start.take(self.quaternions, axis=-1), end.take(self.quaternions, axis=-1)
        change[..., self.spins] = rotations.to_rotation_vector(rotations.multiply(rotations.inverse(first), second))
        return change

    def flatten(self, qpos: np.ndarray) -> np.ndarray:
        """One number for each degree of freedom: a quaternion becomes its rotation vector."""
        flat = qpos.take(self._in_qpos, axis=-1)
        flat[..., self.spins] = rotations.to_rotation_vector(qpos.take(self.quaternions, axis=-1))
        return flat

    def unflatten(self, flat: np.ndarray) -> np.ndarray:
        qpos = flat.take(self._in_qvel, axis=-1)
        qpos[..., self.quaternions] = rotations.from_rotation_vector(flat.take(self.spins, axis=-1))
        return qpos

    def within_limits(self, qpos: np.ndarray) -> np.ndarray:
        return self.unflatten(self.limit(self.flatten(qpos)))

    def limit(self, flat: np.ndarray) -> np.ndarray:
        limited, turns = np.minimum(np.maximum(flat, self._ranges[0]), self._ranges[1]), flat[..., self.spins]
        angles = np.sqrt(np.einsum("...i,...i", turns, turns))[..., None]
        limited[..., self.spins] = turns / np.maximum(angles / self._ranges[1, self.spins], 1)
        return limited.astype(flat.dtype, copy=False)

    @cached_property
    def _ranges(self) -> np.ndarray:
        return np.array([joint.range for joint in self.rig.joints for _ in range(joint.nv)]).T

    def speeds(self, qpos: np.ndarray, fps: float, loop: bool = False) -> np.ndarray:
        """The `qvel` of each of a sequence of poses, by central differences. A loop's last pose is its first."""
        steps = self.difference(qpos[:-1], qpos[1:]) * fps
        before, after = (steps[-1:], steps[:1]) if loop else (steps[:1], steps[-1:])
        return (np.concatenate([before, steps]) + np.concatenate([steps, after])) / 2


@lru_cache(32)
def _places(sizes: tuple[tuple[int, int], ...]) -> tuple[np.ndarray, ...]:
    """From each joint's `nq` and `nv`."""
    ends = np.cumsum(sizes, axis=0)
    turning = ends[[nq > 1 for nq, _ in sizes]]
    quaternions, spins = turning[:, :1] + np.arange(-4, 0), turning[:, 1:] + np.arange(-3, 0)
    return quaternions, spins, np.delete(np.arange(ends[-1, 0]), quaternions), np.delete(np.arange(ends[-1, 1]), spins)


class ForwardKinematics:
    """Puts a rig in up to `capacity` poses at once, to measure it and to give its Jacobians there."""

    is_resized = False

    def __init__(
        self, rig: RigDescription, capacity: int, precision: Literal["float32", "float64"] = "float64"
    ) -> None:
        self.rig, self._skeleton = rig, _compile(_Alike(structure(rig), rig), precision)
        self._build(proportions_of(rig), parameters_of(rig, self._skeleton.layouts.parameters.record), capacity)
        self.batch.write_state(self.batch.all, np.tile(rig.qpos0, (capacity, 1)))

    def resized(self, proportions: Proportions, capacities: Sequence[int]) -> Iterator["ForwardKinematics"]:
        """One for each of the stacked proportions. Its `rig` stays this one's, and its poses must all be set."""
        parameters = resized_parameters(self.rig, proportions, self._skeleton.layouts.parameters.record)
        for index, (own, capacity) in enumerate(zip(proportions.unstacked(), capacities, strict=True)):
            other = copy.copy(self)
            other.is_resized = True
            other._build(own, parameters[index, ...], capacity)
            yield other

    def _build(self, proportions: Proportions, parameters: np.ndarray, capacity: int) -> None:
        self.proportions = proportions
        self.batch = SolverBatch(self._skeleton.tables, self._skeleton.layouts, parameters, capacity, 1)

    def pose(self, qpos: np.ndarray, qvel: np.ndarray | None = None) -> Measurements:
        """The quaternions must be of unit length."""
        self._count = len(qpos)
        self.batch.write_state(np.arange(len(qpos)), qpos if qvel is None else np.hstack([qpos, qvel]))
        self.measured = Measurements(**self.batch.measure(len(qpos)))
        return self.measured

    def jacobians(
        self, bodies: ArrayLike, points: np.ndarray, turning: ArrayLike, dtype: DTypeLike | None = None
    ) -> np.ndarray:
        """In the last poses, for each joint speed: how these points of these bodies move, then how other bodies turn.

        `points` is (poses, len(bodies), 3) in the world. The result is (poses, len(bodies) + len(turning), 3, nv),
        in the precision of the poses unless `dtype` names another.
        """
        dtype = dtype or self.measured.positions.dtype
        rows, count = np.concatenate([bodies, turning]).astype(int), points.shape[1]
        arms = points - self.measured.positions[:, :1]
        reading = np.zeros((self._count, len(rows), 3, 6), dtype)  # takes each row's velocity from a twist
        for axis, (after, last) in enumerate(((1, 2), (2, 0), (0, 1))):
            reading[:, :count, axis, after], reading[:, :count, axis, last] = arms[..., last], -arms[..., after]
            reading[:, :count, axis, 3 + axis] = reading[:, count:, axis, axis] = 1
        jacobians = reading.reshape(self._count, -1, 6) @ self.batch.axes(self._count).astype(dtype, order="C")
        jacobians *= self._skeleton.moved_by[rows].repeat(3, axis=0)
        return jacobians.reshape(self._count, len(rows), 3, -1)

    def torques(self, bodies: np.ndarray, points: np.ndarray, forces: np.ndarray) -> np.ndarray:
        """(poses, nv): what forces at those points do to each joint. It is the Jacobians' transpose, for less."""
        roots, skeleton, axes = self.measured.positions[:, 0], self._skeleton, self.batch.axes(self._count).T
        return fitting.joint_torques(roots, points, forces, bodies, skeleton.parents, skeleton.dof_bodies, axes)


_UNCONSTRAINED: dict[str, Any] = {"contact_model": "rigid", "pairs": (), "equalities": (), "terrain": ()}


@dataclass(frozen=True)
class _Alike:
    """Rigs that differ only in their proportions are one key."""

    structure: tuple[Any, ...]
    rig: RigDescription = field(compare=False)


class _Skeleton(NamedTuple):
    tables: Tables
    layouts: Layouts
    moved_by: np.ndarray  # (bodies, nv): 1 where a degree of freedom moves a body
    parents: np.ndarray  # the root is its own
    dof_bodies: np.ndarray


@lru_cache(32)
def _compile(alike: _Alike, precision: str) -> _Skeleton:
    """Without motors or contacts."""
    bodies = [
        replace(
            body,
            geoms=tuple(replace(geom, contype=0, conaffinity=0) for geom in body.geoms),
            joints=tuple(replace(joint, frictionloss=0.0) for joint in body.joints),
        )
        for body in alike.rig.bodies
    ]
    bare = alike.rig.replace(bodies=tuple(bodies), actuators=(), excludes=(), **_UNCONSTRAINED)
    tables = model_tables(bare, bare.dt, 1, precision)
    dofs, last = tables["dofs"], np.array(last_dofs(bare))[:, None]
    moved_by = (dofs["index"] <= last) & (last < dofs["subtree_end"])
    parents = np.array([max(body.parent, 0) for body in bodies], np.int32)
    layouts = layouts_of(tables, precision)
    return _Skeleton(tables, layouts, moved_by.astype(np.float32), parents, moved_by.argmax(axis=0))
