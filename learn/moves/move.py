"""A trained move, and what happens when it is played."""

import math
from dataclasses import dataclass

import numpy as np

from ...motion import Motion
from ...motion.retargeting.rig_joints import joint_positions
from ...native.kinematics import ForwardKinematics
from ...native.util.arguments import real_number, whole_number
from .controller import Parameters, kind_of
from .performer import SPEED_STD, Performer, Solver
from .reference import FPS, ReferenceClip

HOLD = 1.0  # s for which a clip's last pose must then be held, without the assist
LONGEST = 600  # s
LONGEST_LOOP = 20 * FPS  # steps for which a loop is repeated


@dataclass(frozen=True, eq=False)
class Performance:
    """One playing of a move. The figures are means over its control steps."""

    qpos: np.ndarray  # (steps + 1, nq), at 30 a second
    reference: np.ndarray  # the clip's, at the same times
    reward: float
    pose_error_deg: float
    assist_share: float  # the size of the assist's force, over the body's weight
    fell: bool  # a loop at any time, and another clip at its end

    @property
    def bounce_m(self) -> float:
        return float(np.ptp(self.qpos[:, 2]))

    @property
    def clip_bounce_m(self) -> float:
        return float(np.ptp(self.reference[:, 2]))


@dataclass(frozen=True, eq=False)
class Move:
    """Make one with `train_move` or `load_moves`."""

    clip: ReferenceClip
    parameters: Parameters
    assist: bool
    solver: Solver

    @property
    def controller(self) -> str:
        return kind_of(self.parameters)

    @property
    def steps(self) -> int:
        """How long it is evaluated for. A loop: two cycles, or ten without the assist."""
        if self.clip.loop:
            return min(self.clip.frames * (2 if self.assist else 10), max(self.clip.frames, LONGEST_LOOP))
        return self.clip.frames + (0 if self.assist else round(HOLD * FPS))

    def play(self, seconds: float | None = None, *, seed: int | None = None) -> Performance:
        """From the clip's first frame. With a seed, its speeds are perturbed, and a loop starts at any phase."""
        steps = self.steps if seconds is None else round(real_number("seconds", seconds, 1 / FPS, LONGEST) * FPS)
        frame, perturbations = 0, 0.0
        if seed is not None:
            rng = np.random.default_rng([whole_number("seed", seed, 0), 1])  # no training draws from it
            frame = int(rng.integers(self.clip.frames)) * self.clip.loop
            perturbations = rng.normal(size=len(SPEED_STD)) * SPEED_STD
        performer = Performer(self.clip, self.parameters, self.assist, self.solver, frame, perturbations)
        qpos, outcomes = [performer.qpos], []
        for _ in range(steps):
            outcomes.append(performer.step())
            qpos.append(performer.qpos)
        reward, error, lift, falls = np.mean(outcomes, axis=0).tolist()
        fell = falls > 0 if self.clip.loop else outcomes[-1].down
        reference = self.clip.poses_at(frame + np.arange(len(qpos)))
        return Performance(np.array(qpos), reference, reward, math.degrees(error), lift, fell)

    def bake(self, seconds: float | None = None) -> Motion:
        """The simulated motion, which `Motion.save` writes as GLB or BVH."""
        qpos, rig = self.play(seconds).qpos, self.clip.rig
        now = ForwardKinematics(rig, len(qpos)).pose(qpos)
        return Motion.from_positions(joint_positions(rig, now.positions, now.rotations), FPS, floor=0.0)
