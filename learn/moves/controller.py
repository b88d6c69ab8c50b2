"""A move's parameters. native/src/moves/controller.h turns them into the motors' targets, as docs/moves.md says."""

from collections.abc import Mapping

import numpy as np

from ...native.extension import MoveController
from ...native.kinematics import Coordinates
from ...native.util.arguments import choice
from .reference import ReferenceClip

KINDS = ("simple", "balance")
BALANCE_JOINTS = ("upper_leg", "lower_leg", "foot", "spine")
AXIS, GAIN = slice(0, 3), 6
STANCE, SWING = 0, 1

Parameters = Mapping[str, np.ndarray]


def shapes(clip: ReferenceClip, kind: str) -> dict[str, tuple[int, ...]]:
    """In the order of their one vector."""
    choice("controller", kind, KINDS)
    return MoveController.shapes(clip.frames, clip.loop, kind == "balance")


def parameter_names(kind: str) -> list[str]:
    """In the same order, which no clip changes."""
    return list(MoveController.shapes(1, False, kind == "balance"))


def kind_of(parameters: Parameters) -> str:
    return "balance" if "knots" in parameters else "simple"


def flatten(clip: ReferenceClip, parameters: Parameters) -> np.ndarray:
    wanted = shapes(clip, kind_of(parameters)).items()
    return np.concatenate([np.broadcast_to(parameters[name], shape).ravel() for name, shape in wanted], dtype="f4")


def unflatten(clip: ReferenceClip, kind: str, vector: np.ndarray) -> Parameters:
    wanted = shapes(clip, kind)
    parts = np.split(vector, np.cumsum([np.prod(shape) for shape in wanted.values()])[:-1])
    return {name: part.reshape(shape) for (name, shape), part in zip(wanted.items(), parts, strict=True)}


def untrained(clip: ReferenceClip, kind: str) -> dict[str, np.ndarray]:
    """The motors follow the clip, with no residual and no feedback. Each axis is the one its joint turns most about."""
    parameters = {name: np.zeros(shape, np.float32) for name, shape in shapes(clip, kind).items()}
    angles = Coordinates(clip.rig).flatten(clip.poses)[:, 6:].reshape(len(clip.poses), -1, 3)
    moved = (angles - angles.mean(axis=0)).transpose(1, 0, 2)
    axes = np.linalg.eigh(moved.transpose(0, 2, 1) @ moved + np.diag([0, 0.1, 0]))[1][..., -1]
    parameters["joints"][:, AXIS] = axes * np.sign(axes.sum(axis=1, keepdims=True) + 1e-9)
    return parameters


def first_guess(clip: ReferenceClip, kind: str, assist: bool) -> Parameters:
    """Where a search begins. A row of gains is on the pelvis's turn and spin, and on the lean and the sway."""
    parameters = untrained(clip, kind)
    parameters["joints"][:, GAIN] = 0.35 * assist
    if kind == "simple":
        return parameters
    hip, _, ankle, spine = parameters["balance"].swapaxes(0, 1)
    if not assist:  # SIMBICON's rules
        hip[STANCE, :2], hip[SWING, :2] = (0.7, 0.02, 0, 0), (-1, 0, -1, -0.25)
        ankle[STANCE, :2], ankle[SWING, :2] = (0, 0, 0.3, 0.1), (0, 0, 1, 0.25)
    elif clip.loop:  # those rules trip a body that the assist half carries. These are from long searches on walks.
        hip[STANCE] = (0.8, 0.03, 0.1, -0.45), (1.5, 0.09, -0.1, -0.08), (0, -0.05, 0, 0)
        hip[SWING] = (0.3, -0.03, -0.35, -0.55), (-1.05, -0.1, -0.6, 0.18), (0, 0.01, 0, 0)
        ankle[STANCE, :2] = (0.4, 0.09, 0.05, -0.14), (0.35, 0.04, 0.1, 0.15)
        spine[STANCE] = (-0.1, -0.06, -0.1, -0.11), (-0.25, -0.08, 0.2, -0.4), (0, -0.03, 0, 0)
    if clip.loop:  # it steers by where it puts its feet
        hip[STANCE, 2, 0], hip[SWING, 2, 0], ankle[SWING, 2, 0] = -0.4, 0.5, -0.5
    elif not assist:  # and a standing hip turns the pelvis
        hip[STANCE, 2, 0] = 0.3
    return parameters
