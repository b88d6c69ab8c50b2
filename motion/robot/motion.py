"""One clip of a robot's motion."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d

from ...native import Measurements, Rig
from ...native.kinematics import Coordinates, ForwardKinematics
from ..body.checks import as_array, check_finite, check_frames, check_rate
from ..body.joints import Array, length
from ..body.skeleton import check_size
from .robot import RigSource, Robot, load_robot

POSED_AT_ONCE = 1024


@dataclass(frozen=True, eq=False, repr=False)
class RobotMotion:
    """A robot's `qpos` over time. Make one with `load_robot_motion`, `retarget_to_robot` or `RobotMotion.from_qpos`."""

    robot: Robot
    qpos: Array  # (frames, 7 + joints): the root's position, its quaternion wxyz, and the joints in the model's order
    fps: float
    name: str = "0"
    notes: tuple[str, ...] = ()
    prompt: str | None = None
    layout: str | None = None  # of the robot's file that it was read from

    def __post_init__(self) -> None:
        if self.qpos.shape[1:] != (self.rig.nq,):
            raise ValueError(f"qpos has shape {self.qpos.shape}, but this robot takes (frames, {self.rig.nq}).")
        check_frames(len(self.qpos))
        check_size(len(self.qpos), len(self.rig.bodies))
        check_finite(self.qpos)
        check_rate(self.fps)
        if (norms := length(self.qpos[:, 3:7])).min() < 1e-6:
            raise ValueError(f"frame {norms.argmin()} has a quaternion of length zero. Mend it, or cut it out.")
        qpos = self.qpos.copy()
        turns = np.einsum("fi,fi->f", qpos[1:, 3:7], qpos[:-1, 3:7])
        signs = np.cumprod(np.where(np.r_[1, turns] < 0, -1, 1))  # so that the numbers can be interpolated
        qpos[:, 3:7] *= (signs / norms)[:, None]
        object.__setattr__(self, "qpos", qpos)

    @classmethod
    def from_qpos(cls, rig: RigSource, qpos: Any, fps: float) -> "RobotMotion":
        return cls(load_robot(rig), as_array(qpos), float(fps))

    def __repr__(self) -> str:
        return f"RobotMotion(rig={self.rig.name!r}, frames={len(self.qpos)}, fps={self.fps:g})"

    @property
    def rig(self) -> Rig:
        return self.robot.rig

    @property
    def duration(self) -> float:
        """Seconds from the first frame to the last."""
        return (len(self.qpos) - 1) / self.fps

    @property
    def floor_height(self) -> float:
        return self.robot.floor

    @cached_property
    def qvel(self) -> Array:
        """By central differences."""
        return Coordinates(self.rig).speeds(self.qpos, self.fps)

    @cached_property
    def positions(self) -> Array:
        """(frames, bodies, 3): of each body's origin."""
        return self.measure("positions")[0]

    def measure(self, *fields: str) -> list[Array]:
        """These fields of `Measurements`, with a row for each frame. Clearances are over the level floor."""
        kinematics = ForwardKinematics(self.rig, min(len(self.qpos), POSED_AT_ONCE))

        def posed(frames: slice) -> list[Array]:
            measured: Measurements = kinematics.pose(self.qpos[frames], self.qvel[frames])
            return [np.array(getattr(measured, field), order="C") for field in fields]

        parts = [posed(slice(first, first + POSED_AT_ONCE)) for first in range(0, len(self.qpos), POSED_AT_ONCE)]
        return [np.concatenate(own) for own in zip(*parts, strict=True)]

    def with_qpos(self, qpos: Any) -> "RobotMotion":
        return replace(self, qpos=as_array(qpos))

    def excerpt(self, start: float = 0.0, end: float | None = None) -> "RobotMotion":
        """The frames from `start` to `end` seconds, both included."""
        end = self.duration if end is None else min(end, self.duration)
        if not 0 <= start <= end:
            raise ValueError(f"an excerpt from {start:g} s to {end:g} s is not within the clip's {self.duration:g} s.")
        return self.with_qpos(self.qpos[math.ceil(start * self.fps - 1e-6) : math.floor(end * self.fps + 1e-6) + 1])

    def resample(self, fps: float) -> "RobotMotion":
        """The same movement at the same speed. No joint goes further past a limit than it did."""
        if (fps := check_rate(fps)) == self.fps:
            return self
        count = math.floor(self.duration * fps + 1e-6) + 1
        check_size(count, len(self.rig.bodies))
        qpos, joints = self.at(np.arange(count) / fps), self.qpos[:, 7:]
        qpos[:, 7:] = qpos[:, 7:].clip(joints.min(axis=0), joints.max(axis=0))
        notes = (*self.notes, f"Resampled from {self.fps:g} to {fps:g} frames a second.")
        return replace(self, qpos=qpos, fps=fps, notes=notes)

    def at(self, times: Array) -> Array:
        """The `qpos` at these seconds, by a cubic spline. Past the end it keeps its velocity."""
        spline = make_interp_spline(np.arange(len(self.qpos)) / self.fps, self.qpos, bc_type="natural")
        beyond = np.maximum(times - self.duration, 0)
        qpos = spline(times - beyond) + beyond[:, None] * spline(self.duration, 1)
        qpos[:, 3:7] /= length(qpos[:, 3:7])[:, None]
        return qpos

    def smoothed(self, seconds: float) -> "RobotMotion":
        """By a Gaussian of this deviation."""
        return self.with_qpos(smoothed(self.qpos, seconds * self.fps))


def smoothed(values: Array, frames: float) -> Array:
    """Along the first axis, by a Gaussian. The ends keep their values and their rates."""
    pad = math.ceil(4 * frames)
    padded = np.pad(values, [(pad, pad)] + [(0, 0)] * (values.ndim - 1), mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, frames, axis=0)[pad:-pad]
