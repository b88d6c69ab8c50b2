"""Whoever performs a clip, a person's mannequin or a robot: as a figure, as capsules, and with what it stands on."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..motion import Motion
from ..motion.body.joints import direction, pair
from ..native.kinematics import ForwardKinematics
from ..native.model.parts import Geom
from .figure import Colour, Figure
from .mannequin import body_scale, motion_figure
from .rigs import rig_figure, terrain_figure

if TYPE_CHECKING:  # it is slow to import, and an environment's pictures do not need it
    from ..motion.robot import RobotMotion

Clip: TypeAlias = "Motion | RobotMotion"

ADULT_CENTRE = 0.95  # m: the height of a person's centre of mass, by which a robot's size is told
BONE = 0.025  # m, at an adult's size


class Capsules(NamedTuple):
    points: np.ndarray  # (frames, points, 3): a person's joints, or a robot's bodies and then its capsules' ends
    scale: float  # the body's size beside an adult's
    pieces: list[list[float]] | None  # as the mannequin's `PIECES`, which None stands for


def is_clip(value: Any) -> bool:
    if isinstance(value, Motion):
        return True
    from ..motion.robot import RobotMotion

    return isinstance(value, RobotMotion)


def at_frame(values: np.ndarray, frames: ArrayLike) -> np.ndarray:
    """Interpolate along the first axis, holding the ends."""
    frames = np.clip(frames, 0, len(values) - 1)
    before = np.minimum(frames.astype(int), len(values) - 2)
    return (values[before].T + (frames - before) * (values[before + 1] - values[before]).T).T


def heading(clip: Clip) -> float:
    """Which way the hips face over the whole clip, in degrees from +X towards +Y."""
    if isinstance(clip, Motion):
        left, right = pair(clip.positions, "hip").mean(axis=0)
        return math.degrees(math.atan2(right[0] - left[0], left[1] - right[1]))
    x, y, _ = (
        _posed(clip, np.linspace(0, len(clip.qpos) - 1, 200))[1][:, 0].mean(axis=0) @ clip.robot.links.rotations[0, 0]
    )
    return math.degrees(math.atan2(y, x))


def figure_at(clip: Clip, frame: float, ghost: bool, colour: Colour, alone: bool) -> Figure:
    """A robot that is `alone` in its picture has its own colours."""
    if isinstance(clip, Motion):
        return motion_figure(at_frame(clip.positions, frame), ghost=ghost, colour=colour)
    positions, rotations = _posed(clip, np.array([frame]))
    return rig_figure(clip.rig, positions[0], rotations[0], ghost=ghost, colour=None if alone else colour)


def capsules_at(clip: Clip, frames: np.ndarray) -> Capsules:
    """A robot is its shapes, with bones where a body has none."""
    if isinstance(clip, Motion):
        return Capsules(points := at_frame(clip.positions, frames), body_scale(points), None)
    from ..motion.robot.rods import rods_of

    (positions, rotations), bodies = _posed(clip, frames), clip.rig.bodies
    rods = [rod for index, body in enumerate(bodies) for geom in body.geoms for rod in rods_of(index, geom)]
    ends = [positions[:, rod.body] + rotations[:, rod.body] @ end for rod in rods for end in (rod.start, rod.end)]
    scale, links = clip.robot.height / ADULT_CENTRE, clip.robot.links
    tints = np.select(
        [links.body_centres[:, 1] > 0.04 * scale, links.body_centres[:, 1] < -0.04 * scale], [0, 0.35], 0.15
    )
    pieces = [
        [body.parent, index, 0, 1, BONE, tints[index]]
        for index, body in enumerate(bodies)
        if index and not bodies[body.parent].geoms
    ]
    for index, rod in enumerate(rods):
        pieces.append([len(bodies) + 2 * index, len(bodies) + 2 * index + 1, 0, 1, rod.radius / scale, tints[rod.body]])
    return Capsules(np.concatenate([positions, np.stack(ends, axis=1)], axis=1), scale, np.round(pieces, 4).tolist())


def supports_of(clip: Clip) -> Sequence[Geom]:
    """The steps and seats that a person's clip implies, as the corrector simulates them. A robot's scene's boxes."""
    if not isinstance(clip, Motion):
        from ..motion.robot.trajectory import scene_for

        return [geom for geom in scene_for(clip).terrain if geom.kind == "box"]
    from ..motion.tracking.trajectory import build_trajectory

    return build_trajectory(clip, supports=True).rig.terrain


def standing_on(figure: Figure, supports: Sequence[Geom]) -> Figure:
    return replace(figure, terrain=terrain_figure(supports)) if supports and figure.terrain is None else figure


def _posed(clip: "RobotMotion", frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    qpos = at_frame(clip.qpos, frames)
    qpos[:, 3:7] = direction(qpos[:, 3:7])
    posed = ForwardKinematics(clip.rig, len(qpos)).pose(qpos)
    return posed.positions, posed.rotations
