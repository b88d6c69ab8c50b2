"""A trained move, and what happens when it is played."""

import math
from dataclasses import dataclass

import numpy as np

from ...motion import Motion
from ...motion.retargeting.rig_joints import joint_positions
from ...native.kinematics import ForwardKinematics
from ...native.util.arguments import real_number, whole_number
from .controller import Parameters
from .population import Population, Solver, random_perturbations
from .reference import FPS, ReferenceClip

HOLD = 1.0  # s for which a clip's last pose must then be held, without the assist
LONGEST = 600  # s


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
        return "balance" if "knots" in self.parameters else "simple"

    @property
    def steps(self) -> int:
        """How long it is evaluated for. A loop: two cycles, or ten without the assist."""
        if self.clip.loop:
            return min(self.clip.frames * (2 if self.assist else 10), max(self.clip.frames, 20 * FPS))
        return self.clip.frames + (0 if self.assist else round(HOLD * FPS))

    def play(self, seconds: float | None = None, *, seed: int | None = None) -> Performance:
        """From the clip's first frame. With a seed, its speeds are perturbed, and a loop starts at any phase."""
        steps = self.steps if seconds is None else round(real_number("seconds", seconds, 1 / FPS, LONGEST) * FPS)
        population, frame, perturbations = Population(self.clip, 1, self.assist, self.solver), 0, 0.0
        if seed is not None:
            rng = np.random.default_rng([whole_number("seed", seed, 0), 1])  # a stream that no training draws from
            frame, perturbations = (
                int(rng.integers(self.clip.frames)) * self.clip.loop,
                random_perturbations(self.clip, 1, rng),
            )
        population.start({name: values[..., None] for name, values in self.parameters.items()}, frame, perturbations)
        qpos, down = [population.now.qpos[0]], []
        for _ in range(steps):
            population.step()
            qpos.append(population.now.qpos[0])
            down.append(population.down[0])
        reward, error, lift = population.evaluate()
        reference = self.clip.poses_at(frame + np.arange(len(qpos)))
        fell = bool(any(down) if self.clip.loop else down[-1])
        return Performance(
            np.array(qpos), reference, float(reward.mean()), math.degrees(error.mean()), float(lift.mean()), fell
        )

    def bake(self, seconds: float | None = None) -> Motion:
        """The simulated motion, which `Motion.save` writes as GLB or BVH."""
        qpos, rig = self.play(seconds).qpos, self.clip.rig
        now = ForwardKinematics(rig, len(qpos)).pose(qpos)
        return Motion.from_positions(joint_positions(rig, now.positions, now.rotations), FPS, floor=0.0)
