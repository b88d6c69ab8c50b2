"""A walk made by rule, for the built-in humanoid: feet that roll from heel to toe, and legs that reach them."""

from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from ..native import Rig
from .body.joints import INDEX, JOINT_NAMES, PARENTS, SIDES, Array, direction, length
from .motion import Motion

FPS = 60
PERIOD, STRIDE = 1.1, 1.3  # s and m, for two steps
STANCE = 0.62  # the share of the cycle for which a foot is on the ground
HEEL, TIP = np.array([-0.06, 0, -0.07]), np.array([0.17, 0, -0.07])  # the sole's edges, from the ankle


def builtin_walk(cycles: int = 1) -> Motion:
    """A loop at 1.18 m/s along +x, from the left heel's strike."""
    return Motion(_positions(cycles).copy(), FPS, name="walk", prompt="a person walks forward", loop=True)


@cache
def _positions(cycles: int) -> Array:
    phase = np.linspace(0, cycles, round(cycles * PERIOD * FPS) + 1)
    offsets = {body.name: np.array(body.pos) for body in Rig.load("humanoid").bodies}

    def wave(amplitude: float, peak: float, times: int = 1) -> Array:
        return amplitude * np.cos(2 * np.pi * times * (phase - peak))

    def turn(axes: str, *degrees: Array | float) -> Rotation:
        return Rotation.from_euler(axes, np.stack(np.broadcast_arrays(phase, *degrees)[1:], axis=-1), degrees=True)

    turns = {
        "pelvis": turn("ZX", wave(-4, 0), wave(2.5, 0.15)),
        "spine1": turn("ZY", wave(-2, 0), 2),
        "spine2": turn("ZY", wave(1, 0), 2),
        "spine3": turn("ZYX", wave(3, 0), 2, wave(-1, 0.2)),
        "neck": turn("Y", 4),
    }
    for side, sign in zip(SIDES, (1, -1), strict=True):
        swing = wave(16 * sign, 0.02)  # back while the leg on its side is forward
        turns[f"{side}_collar"] = turns["spine3"]
        turns[f"{side}_shoulder"] = turn("YX", swing + 5, -79 * sign)
        turns[f"{side}_elbow"] = turns[f"{side}_shoulder"] * turn("Z", -sign * (24 - 0.6 * swing))

    positions = np.zeros((len(phase), 22, 3))
    positions[:, 0] = np.stack(
        [STRIDE * phase + wave(0.01, 0.19, 2), wave(0.02, 0.31), 0.942 + wave(0.019, 0.31, 2)], 1
    )
    for joint, name in enumerate(JOINT_NAMES[1:], start=1):
        if (parent := turns.get(JOINT_NAMES[PARENTS[joint]])) is not None:
            positions[:, joint] = positions[:, PARENTS[joint]] + parent.apply(offsets[name])
    for side, lag in zip(SIDES, (0, 0.5), strict=True):
        hip, knee, ankle, toes = (INDEX[f"{side}_{joint}"] for joint in ("hip", "knee", "ankle", "foot"))
        place, pitch = _foot(phase - lag)
        positions[:, ankle] = place + (STRIDE * lag, 0.07 if side == "left" else -0.07, 0)  # noqa: RUF005
        positions[:, toes] = positions[:, ankle] + turn("Y", pitch).apply(offsets[f"{side}_foot"])
        half = (positions[:, ankle] - positions[:, hip]) / 2  # thigh and shank are equally long
        forward = np.sqrt(np.maximum(length(offsets[f"{side}_knee"]) ** 2 - length(half) ** 2, 0))
        positions[:, knee] = positions[:, hip] + half + forward[:, None] * direction(np.cross(half, (0, 1, 0)))
    return positions


def _foot(phase: Array) -> tuple[Array, Array]:
    """The ankle's place, and the foot's pitch in degrees. It rolls on its heel, lies flat, rolls on its tip, swings."""
    times = np.linspace(0, STANCE, 32)
    pitch = -14 * np.clip(1 - times / 0.1, 0, 1) ** 2 + 48 * np.clip((times - 0.33) / (STANCE - 0.33), 0, 1) ** 2.2
    edge = np.where(pitch[:, None] < 0, HEEL, TIP)
    ankle = np.array([0.24, 0, 0]) + edge - HEEL - Rotation.from_euler("y", pitch[:, None], degrees=True).apply(edge)
    stance = np.column_stack([ankle - np.outer(times, (STRIDE, 0, 0)), pitch])  # seen from the moving body
    swing = {0.72: (-0.29, 0, 0.215, 46), 0.85: (0.05, 0, 0.135, 8), 0.95: (0.265, 0, 0.095, -14)}
    spline = CubicSpline([*times, *swing, 1], [*stance, *swing.values(), stance[0]], bc_type="periodic")
    values = spline(phase % 1)
    return values[:, :3] + np.outer(phase, (STRIDE, 0, 0)), values[:, 3]
