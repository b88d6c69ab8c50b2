"""What a robot's clip shows without a simulation: where it passes its limits, the floor or itself, and slides."""

from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...motion.body.joints import Array, length
from ...motion.robot import RobotMotion
from ...motion.robot.motion import POSED_AT_ONCE
from ...motion.robot.trajectory import scene_for
from ...native import Simulator
from ...native.rotations import cross

TOUCHING = 0.02  # m: a shape this near the floor may bear on it
SLIP_TIME = 0.05  # s, over which a slip is smoothed, so that noise and a landing cancel


class Rules:
    """Each array has a row for each frame."""

    def __init__(self, clip: RobotMotion) -> None:
        self.clip, self.robot = clip, clip.robot

    @cached_property
    def past_limits(self) -> Array:
        """(frames, joints), in radians."""
        angles = self.clip.qpos[:, 7:]
        return abs(angles - angles.clip(*self.robot.ranges))

    @cached_property
    def speeds(self) -> Array:
        """(frames, joints): the greater of the steps to and from a frame, at no more than 30 of them a second."""
        angles, span = self.clip.qpos[:, 7:], min(max(round(self.clip.fps / 30), 1), len(self.clip.qpos) - 1)
        steps = abs(angles[span:] - angles[:-span]) * self.clip.fps / span
        return np.maximum(*(np.pad(steps, (ends, (0, 0))) for ends in ((span, 0), (0, span))))

    @cached_property
    def _posed(self) -> dict[str, Array]:
        """In the scene, with its obstacles."""
        clip, parts = self.clip, []
        simulator = Simulator(scene_for(clip), min(len(clip.qpos), POSED_AT_ONCE), threads=1)
        for first in range(0, len(clip.qpos), POSED_AT_ONCE):
            qpos = clip.qpos[first : first + POSED_AT_ONCE]
            simulator.set(qpos, worlds=np.arange(len(qpos)))
            overlaps = simulator.overlaps()
            own = simulator.measure().clearances, overlaps["ground"].deepest, overlaps["self"].deepest
            parts.append([values[: len(qpos)].astype(float) for values in own])
        return dict(
            zip(("clearances", "depths", "overlaps"), map(np.concatenate, zip(*parts, strict=True)), strict=True)
        )

    @property
    def clearances(self) -> Array:
        """(frames, bodies): of each body's lowest point."""
        return self._posed["clearances"]

    @property
    def depths(self) -> Array:
        """How far the shapes that collide with the ground are in it."""
        return self._posed["depths"].clip(0)

    @property
    def overlaps(self) -> Array:
        """How far the robot's shapes are in each other."""
        return self._posed["overlaps"].clip(0)

    @cached_property
    def slips(self) -> Array:
        """(frames,) in m/s: the level speed of the stillest foot on the floor, where it bears. 0 if none is on it."""
        clip, speeds = self.clip, []
        rotations, velocities, spins = clip.measure("rotations", "velocities", "angular_velocities")
        for body, _, spheres in self.robot.soles:
            arms = spheres[:, :3] @ rotations[:, body].mT - spheres[:, 3:] * (0, 0, 1)
            bearing = np.exp((arms[..., 2].min(axis=1, keepdims=True) - arms[..., 2]) / 0.002)[..., None]
            moving = velocities[:, body] + cross(spins[:, body], (bearing * arms).sum(axis=1) / bearing.sum(axis=1))
            down = self.clearances[:, body] < TOUCHING
            weights = down / (0.1**2 + length(moving) ** 2)  # its slowest moments count most
            total, weight = (
                gaussian_filter1d(own, SLIP_TIME * clip.fps, axis=0, mode="nearest")
                for own in (weights[:, None] * moving[:, :2], weights)
            )
            speeds.append(np.where(down, length(total) / (weight + 1e-30), np.inf))
        return np.nan_to_num(np.min(speeds, axis=0), posinf=0)
