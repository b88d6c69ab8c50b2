"""A clip as the ragdoll's poses, one for each control step, and the tables that follow from them."""

import numpy as np

from ...motion import Motion
from ...motion.builtin import builtin_walk
from ...motion.keyframed import builtin_attack, builtin_block, builtin_roll
from ...motion.retargeting.reference import retarget
from ...native import Measurements, Rig
from ...native.kinematics import Coordinates, ForwardKinematics

FPS = 30
LONGEST = 30  # s


def builtin_clips() -> dict[str, Motion]:
    """walk, attack1, block and roll, all made in this project."""
    return {clip.name: clip for clip in (builtin_walk(), builtin_attack(), builtin_block(), builtin_roll())}


def feet_of(rig: Rig) -> list[int]:
    return [rig.body_names.index(f"{side}_foot") for side in ("left", "right")]


def heading_of(rotations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cosine and sine of a pelvis's heading, from (3, 3, N). Its left axis stays level even in a roll."""
    x, y = rotations[:2, 1]
    size = np.maximum(np.hypot(x, y), 0.3)
    return y / size, -x / size


def sense(now: Measurements, feet: list[int], stance: np.ndarray) -> np.ndarray:
    """(3, 3, N): the pelvis's spin, and the centre of mass's lean and sway, about the axes of its heading.

    The lean is up x the offset from the standing ankles, and the sway is up x the velocity. `stance` is (2, 1 or N).
    """
    cosine, sine = heading_of(now.rotations[:, 0].transpose(1, 2, 0))
    share = (stance[0] + 0.01) / (stance[0] + stance[1] + 0.02)
    left, right = (now.positions[:, foot].T for foot in feet)
    offset, velocity = now.centre_of_mass.T - right - share * (left - right), now.centre_velocity.T
    spin = now.angular_velocities[:, 0].T
    x, y = np.array([spin[0], -offset[1], -velocity[1]]), np.array([spin[1], offset[0], velocity[0]])
    readings = np.zeros((3, 3, len(cosine)), np.float32)
    readings[0], readings[1], readings[2, 0] = cosine * x + sine * y, cosine * y - sine * x, spin[2]
    return readings


class ReferenceClip:
    """Tables have a row for each pose. A loop's last pose is its first; any other clip is at rest in its last."""

    def __init__(self, rig: Rig, poses: np.ndarray, stance: np.ndarray, loop: bool) -> None:
        self.rig, self.poses, self.stance, self.loop = rig, poses, stance, loop
        self.frames, self.feet = len(poses) - 1, feet_of(rig)
        coordinates = Coordinates(rig)
        self.speeds = coordinates.speeds(poses, FPS, loop)
        self.speeds[-1] *= loop
        self.measured = now = ForwardKinematics(rig, len(poses)).pose(poses, self.speeds)
        self.angles = coordinates.flatten(poses)[:, 6:].reshape(len(poses), -1, 3)
        self.readings = sense(now, self.feet, stance.T).transpose(2, 0, 1)
        cosine, sine = heading_of(now.rotations[:, 0].transpose(1, 2, 0))
        self.heading = np.stack([cosine, sine], axis=1).astype(np.float32)
        zero = np.zeros_like(sine)
        unturn = np.array([[cosine, sine, zero], [-sine, cosine, zero], [zero, zero, zero + 1]]).transpose(2, 0, 1)
        self.axes = unturn[:, None] @ now.rotations  # of each body, in the heading's frame
        self.pelvis_axes = (self.axes[:, 0] / np.linalg.norm(self.axes[:, 0], axis=2, keepdims=True)).astype(np.float32)

    @classmethod
    def of(cls, motion: Motion) -> "ReferenceClip":
        """The clip on the ragdoll, starting over the origin. Numbers are rounded as they will be stored.

        A strike that returns to its guard closes a loop too, so only a loop that travels is taken for one.
        """
        if not 3 / FPS <= motion.duration <= LONGEST:
            raise ValueError(
                f"the clip is {motion.duration:.3g} s long, but a move takes {3 / FPS:g} to {LONGEST} s. "
                "Choose a part of a long one, with FILE@START:END or Motion.excerpt."
            )
        reference = retarget(motion, "ragdoll", fps=FPS)
        rig, poses = reference.rig, reference.qpos.copy()
        poses[:, :2] -= reference.qpos[0, :2]
        now, feet = ForwardKinematics(rig, len(poses)).pose(poses, reference.qvel), feet_of(rig)
        sunk = np.maximum(-now.clearances.min(axis=1, keepdims=True) - 0.02, 0)  # nothing can follow it there
        poses[:, 2:3] += sunk
        heights = now.clearances[:, feet] + sunk
        heights = heights - np.minimum(heights.min(axis=1, keepdims=True), 0.05)
        speeds = np.linalg.norm(now.velocities[:, feet, :2], axis=2)
        stance = np.clip(2 - heights / 0.03, 0, 1) * np.clip(2 - speeds / 0.5, 0, 1)
        return cls(rig, poses.round(5), stance.round(2), reference.loop and bool(np.hypot(*poses[-1, :2]) > 0.1))

    def frame(self, step: int) -> int:
        """A loop repeats, and any other clip holds its last pose."""
        return step % self.frames if self.loop else min(step, self.frames)

    def poses_at(self, steps: np.ndarray) -> np.ndarray:
        if not self.loop:
            return self.poses[np.minimum(steps, self.frames)]
        poses = self.poses[steps % self.frames]
        poses[:, :2] += (steps // self.frames)[:, None] * (self.poses[-1, :2] - self.poses[0, :2])
        return poses

    def errors(self, now: Measurements, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """How far each world is from a frame, whatever its heading.

        (3, 4, N): for each axis, the pelvis's turn and then what `sense` reads. And (N,): the cosine of its tilt.
        """
        rotations = now.rotations[:, 0].transpose(1, 2, 0)
        up = self.pelvis_axes[frame] @ rotations[2]
        (cosine, sine), wanted = heading_of(rotations), self.heading[frame]
        errors = np.empty((3, 4, len(sine)), np.float32)
        errors[:, 0] = up[1], -up[0], sine * wanted[0] - cosine * wanted[1]
        errors[:, 1:] = sense(now, self.feet, self.stance[frame, :, None]) - self.readings[frame, ..., None]
        return errors, up[2]
