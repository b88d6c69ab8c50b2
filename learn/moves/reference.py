"""A clip as the ragdoll's poses, one for each control step."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...motion import Motion
from ...motion.builtin import builtin_walk
from ...motion.keyframed import builtin_attack, builtin_block, builtin_roll
from ...motion.retargeting.reference import retarget
from ...native import Rig
from ...native.extension import MoveController
from ...native.kinematics import ForwardKinematics

FPS = MoveController.fps
LONGEST = 30  # s


def builtin_clips() -> dict[str, Motion]:
    """walk, attack1, block and roll, all made in this project."""
    return {clip.name: clip for clip in (builtin_walk(), builtin_attack(), builtin_block(), builtin_roll())}


@dataclass(frozen=True, eq=False)
class ReferenceClip:
    """A loop's last pose is its first; any other clip is at rest in its last."""

    rig: Rig
    poses: np.ndarray  # (frames + 1, nq)
    stance: np.ndarray  # (frames + 1, 2): how surely the left and the right foot stand
    loop: bool

    @property
    def frames(self) -> int:
        return len(self.poses) - 1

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
        now = ForwardKinematics(rig, len(poses)).pose(poses, reference.qvel)
        feet = [rig.body_names.index(f"{side}_foot") for side in ("left", "right")]
        sunk = np.maximum(-now.clearances.min(axis=1, keepdims=True) - 0.02, 0)  # nothing can follow it there
        poses[:, 2:3] += sunk
        heights = now.clearances[:, feet] + sunk
        heights = heights - np.minimum(heights.min(axis=1, keepdims=True), 0.05)
        speeds = np.linalg.norm(now.velocities[:, feet, :2], axis=2)
        stance = np.clip(2 - heights / 0.03, 0, 1) * np.clip(2 - speeds / 0.5, 0, 1)
        return cls(rig, poses.round(5), stance.round(2), reference.loop and bool(np.hypot(*poses[-1, :2]) > 0.1))

    def poses_at(self, steps: np.ndarray) -> np.ndarray:
        """A loop repeats, and any other clip holds its last pose."""
        if not self.loop:
            return self.poses[np.minimum(steps, self.frames)]
        poses = self.poses[steps % self.frames]
        poses[:, :2] += (steps // self.frames)[:, None] * (self.poses[-1, :2] - self.poses[0, :2])
        return poses


def reference_clips(motions: Mapping[str, Motion]) -> dict[str, ReferenceClip]:
    clips = {}
    for name, motion in motions.items():
        try:
            clips[name] = ReferenceClip.of(motion)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
    return clips
