"""From a clip's phase and the ragdoll's state to its motors' targets. docs/moves.md specifies it for an engine.

Every array has the worlds last, so that one call serves a whole population.
"""

import math
from collections.abc import Mapping

import numpy as np

from ...native.util.arguments import choice
from .reference import FPS, ReferenceClip

KINDS = ("simple", "balance")
KNOT_SPACING = 0.15  # s
BALANCE_JOINTS = ("upper_leg", "lower_leg", "foot", "spine")
AXIS, AMPLITUDE, PHASE, BIAS, GAIN, FEEDBACK = slice(0, 3), 3, 4, 5, 6, slice(7, 11)
STANCE, SWING = 0, 1

Parameters = Mapping[str, np.ndarray]


def shapes(clip: ReferenceClip, kind: str) -> dict[str, tuple[int, ...]]:
    choice("controller", kind, KINDS)
    joints, knots = clip.angles.shape[1], math.ceil(clip.frames / FPS / KNOT_SPACING) + (not clip.loop)
    richer = {"knots": (knots, joints, 3), "balance": (2, len(BALANCE_JOINTS), 3, 4)}
    return {"joints": (joints, 11)} | (richer if kind == "balance" else {})


def untrained(clip: ReferenceClip, kind: str) -> dict[str, np.ndarray]:
    """No residual. Each axis is the one that its joint turns most about, and `balance` has SIMBICON's rules."""
    parameters = {name: np.zeros(shape, np.float32) for name, shape in shapes(clip, kind).items()}
    moved = (clip.angles - clip.angles.mean(axis=0)).transpose(1, 0, 2)
    axes = np.linalg.eigh(moved.transpose(0, 2, 1) @ moved + np.diag([0, 0.1, 0]))[1][..., -1]
    parameters["joints"][:, AXIS] = axes * np.sign(axes.sum(axis=1, keepdims=True) + 1e-9)
    if kind == "balance":  # on the pelvis's turn and spin, and the lean and sway
        hip, _, ankle, _ = parameters["balance"].swapaxes(0, 1)
        hip[STANCE, :2], hip[STANCE, 2, 0] = (0.7, 0.02, 0, 0), 0.3
        hip[SWING, :2] = (-1, 0, -1, -0.25)
        ankle[STANCE, :2], ankle[SWING, :2] = (0, 0, 0.3, 0.1), (0, 0, 1, 0.25)
    return parameters


class Controller:
    def __init__(self, clip: ReferenceClip) -> None:
        self.clip = clip
        steps = np.diff(clip.angles, axis=0, append=clip.angles[-1:])
        damping = {joint.name: joint.damping for joint in clip.rig.joints}
        lag = np.reshape([(servo.kv + damping[servo.joint]) / servo.kp for servo in clip.rig.actuators], (-1, 3))
        # Aiming ahead makes up for half a control step, and for the damping.
        self._targets = (clip.angles + steps * (0.5 + lag * FPS)).astype(np.float32)[..., None]
        self._angles = clip.angles.astype(np.float32)[..., None]
        self._balance_maps = _balance_maps(clip)

    def load(self, parameters: Parameters) -> None:
        self._parameters, joints = parameters, parameters["joints"]
        self._axes = joints[:, AXIS] / np.maximum(np.linalg.norm(joints[:, AXIS], axis=1, keepdims=True), 1e-6)

    def targets(self, frame: int, angles: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """(joints, 3, N) rotation vectors, from the present ones and `ReferenceClip.errors`."""
        joints, phase = self._parameters["joints"], frame / self.clip.frames
        residual = joints[:, AMPLITUDE] * np.sin(math.tau * (phase + joints[:, PHASE])) + joints[:, BIAS]
        residual += (joints[:, FEEDBACK] * errors[:2, :2].swapaxes(0, 1).reshape(4, -1)).sum(axis=1)
        targets = joints[:, GAIN, None] * (self._angles[frame] - angles)
        targets += self._targets[frame]
        targets += self._axes * residual[:, None]
        if "knots" in self._parameters:
            knots = self._parameters["knots"]
            before, share = divmod(phase * (len(knots) - (not self.clip.loop)), 1)
            targets += (1 - share) * knots[int(before)] + share * knots[(int(before) + 1) % len(knots)]
            turns = np.einsum("rbaen,aen->rban", self._parameters["balance"], errors)
            targets += (self._balance_maps[frame] @ turns.reshape(-1, turns.shape[-1])).reshape(targets.shape)
        return targets


def _balance_maps(clip: ReferenceClip) -> np.ndarray:
    """(frames, 3 joints, 24): takes the balancing turns to each joint's parent's frame, by its leg's role."""
    bodies = clip.rig.bodies[1:]
    maps = np.zeros((len(clip.poses), len(bodies), 3, 2, len(BALANCE_JOINTS), 3), np.float32)
    for joint, body in enumerate(bodies):
        side, _, part = body.name.partition("_")
        if (part or side) in BALANCE_JOINTS:
            stance = clip.stance[:, int(side == "right")] if part else clip.stance.max(axis=1)
            to_parent = clip.axes[:, body.parent].swapaxes(1, 2)
            for role, weight in ((STANCE, stance), (SWING, 1 - stance)):
                maps[:, joint, :, role, BALANCE_JOINTS.index(part or side)] = weight[:, None, None] * to_parent
    upright = np.clip(2 * clip.axes[:, 0, 2, 2] - 0.5, 0, 1)  # there is no balance to keep in mid-roll
    maps *= upright[:, None, None, None, None, None]
    return maps.reshape(len(maps), 3 * len(bodies), -1)
