"""Ragdolls that perform one clip side by side, each with its own parameters, and the reward of each step."""

from typing import Literal, NamedTuple

import numpy as np

from ...native import Simulator
from .controller import Controller, Parameters
from .reference import FPS, ReferenceClip

Solver = Literal["xpbd", "aba"]

ASSIST_STIFFNESS, ASSIST_DAMPING, ASSIST_MOST = 25.0, 1.8, 2.0  # in body weights: for a m, for a m/s, and in all
# The assist lifts by a point that is fixed to the pelvis and, in the clip, this many metres straight above it.
# Lifted by the pelvis itself, a walk turns upside down within a few cycles.
HARNESS = 1.0
POSE_WIDTH = 0.3  # rad: the error at which the pose match is 1/e
UPRIGHT, HEIGHT, VELOCITY, POSITION, HEADING = 0.8, 2.0, 0.3, 1.2, 0.3  # the penalties for a rad, m, m/s, m and rad
LIFT = 0.1  # and for a body weight of assist
DIVERGED_REWARD = -3.0
FALLEN_DROP, FALLEN_COSINE = 0.3, 0.5  # under the clip's pelvis in m, and of the tilt from it


class StepRewards(NamedTuple):
    """Each is (steps, N)."""

    reward: np.ndarray
    pose_error: np.ndarray  # the mean over the joints, in radians
    lift: np.ndarray  # the size of the assist's force, in body weights


class Population:
    def __init__(self, clip: ReferenceClip, worlds: int, assist: bool, solver: Solver, threads: int | None = 1) -> None:
        self.clip, self.assist = clip, assist
        self.controller = Controller(clip)
        self.sim = Simulator(clip.rig, worlds, threads=threads, solver=solver)
        self._weight = -clip.rig.mass * clip.rig.gravity[2]
        self._hooks = (HARNESS * clip.measured.rotations[:, 0, 2]).astype(np.float32)
        self._poses = clip.poses.astype(np.float32)

    def start(self, parameters: Parameters, frame: int = 0, perturbations: np.ndarray | float = 0.0) -> None:
        """In a frame's pose, on the ground if that is near, at its speeds plus `perturbations`."""
        qpos, clearance = self.clip.poses[frame].copy(), self.clip.measured.clearances[frame].min()
        qpos[2] -= clearance * (clearance < 0.05)
        self.controller.load(parameters)
        self.sim.set(qpos, self.clip.speeds[frame] + perturbations)
        self.now, self.steps, self._history = self.sim.measure(), frame, []
        self._errors, self._cosine = self.clip.errors(self.now, frame)

    def step(self) -> None:
        """One control step."""
        clip, frame, worlds = self.clip, self.clip.frame(self.steps), self.sim.num_worlds
        targets = self.controller.targets(frame, self.now.coordinates.T[6:].reshape(-1, 3, worlds), self._errors)
        lift = np.zeros(worlds, np.float32)
        if self.assist:
            lift += ASSIST_STIFFNESS * (self._poses[frame, 2] - self.now.qpos[:, 2])
            lift += ASSIST_DAMPING * (float(clip.speeds[frame, 2]) - self.now.qvel[:, 2])
            lift = np.minimum(np.maximum(lift, -ASSIST_MOST), ASSIST_MOST)
            x, y, _ = self._hooks[frame] @ self.now.rotations[:, 0].transpose(1, 2, 0)
            force, wrench = lift * self._weight, np.zeros((6, worlds), np.float32)
            pull = np.maximum(force, 0)
            wrench[0], wrench[1], wrench[5] = y * pull, -x * pull, force
            self.sim.set_push(0, wrench.T)
        self.now = self.sim.step_and_measure(targets.reshape(-1, worlds).T, round(1 / FPS / self.sim.dt))
        self.steps += 1
        frame = clip.frame(self.steps)
        self._errors, self._cosine = clip.errors(self.now, frame)
        self._history.append((frame, self.now.qpos.T.copy(), self._errors, self._cosine, lift))

    @property
    def down(self) -> np.ndarray:
        """The worlds whose pelvis is now far under the clip's, or tilted far from it."""
        drop = self._poses[self.clip.frame(self.steps), 2] - self.now.qpos[:, 2]
        return (drop > FALLEN_DROP) | (self._cosine < FALLEN_COSINE) | (self.now.diverged != 0)

    def evaluate(self) -> StepRewards:
        """Every step since the start. The penalties are measured against the clip, so that a roll can roll."""
        frames, qpos, errors, cosine, lift = (np.array(column) for column in zip(*self._history, strict=True))
        wanted, by_joint = self._poses[frames], (len(frames), -1, 4, self.sim.num_worlds)
        agreement = np.einsum("fjqn,fjq->fjn", qpos[:, 7:].reshape(by_joint), wanted[:, 7:].reshape(by_joint[:3]))
        angles = 2 * np.arccos(np.minimum(abs(agreement), 1))
        away = qpos[:, :3] - wanted[:, :3, None]
        reward = np.exp(np.square(angles).mean(axis=1) / -(POSE_WIDTH**2))
        reward -= UPRIGHT * np.arccos(np.clip(cosine, -1, 1)) + HEIGHT * abs(away[:, 2]) + LIFT * abs(lift)
        reward -= VELOCITY * np.hypot(errors[:, 0, 3], errors[:, 1, 3]) + HEADING * abs(errors[:, 2, 0])
        # The heading's error is a sine, which falls again past a right angle: facing backwards would cost nothing.
        (w, x, y, z), (along, across) = qpos[:, 3:7].swapaxes(0, 1), self.clip.heading[frames].T[..., None]
        backwards = along * (1 - 2 * (x * x + z * z)) < across * 2 * (x * y - w * z)
        reward -= 2 * HEADING * backwards * (1 - abs(errors[:, 2, 0]))
        if not self.clip.loop:
            reward -= POSITION * np.hypot(away[:, 0], away[:, 1])
        return StepRewards(np.where(self.now.diverged != 0, DIVERGED_REWARD, reward), angles.mean(axis=1), abs(lift))


def random_perturbations(clip: ReferenceClip, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, nv): changes to a start's speeds, of about 0.1 m/s over the ground and 0.2 rad/s at each joint."""
    return rng.normal(size=(count, clip.rig.nv)) * np.r_[0.1, 0.1, 0, np.full(clip.rig.nv - 3, 0.2)]
