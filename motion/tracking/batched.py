"""Reference trajectories for bodies that can share a simulator: each has its clip's bones, but all weigh the same, and
have the same joints and motors. They take the clip's angles as they are, without inverse kinematics."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np

from ...native import Rig
from ...native.kinematics import ForwardKinematics
from ...native.model.builtin.humanoid import SEGMENTS, outline, standing
from ...native.model.inertia import principal_moments
from ...native.model.parts import IDENTITY
from ...native.model.proportions import Proportions, proportions_of
from ...native.rig import checked
from ...native.rotations import between
from ..body.bones import human_offsets, size_of
from ..body.girths import CORES
from ..body.joints import INDEX, JOINT_NAMES, Array, length
from ..motion import Motion
from ..retargeting.reference import retarget
from .human import build_human, core_ends, observe
from .performer import PHYSICS_RATE, usual_performer
from .trajectory import BaseController, ReferenceTrajectory, Smoothed, smoothed

Body = Literal["human", "humanoid"]
SHORTEST = 1e-6  # m: of a capsule's half length


def batched_trajectories(motions: Sequence[Motion], body: Body = "human") -> list[ReferenceTrajectory]:
    clips, (controller, usual) = [smoothed(motion) for motion in motions], _shared(body)
    proportions, poses = _fit_humans(clips, controller) if body == "human" else _fit_humanoids(clips)
    each = usual.resized(proportions, [len(clip.leaps) for clip in clips])
    return list(map(controller.trajectory, clips, poses, each))


@cache
def usual_rig(body: Body) -> Rig:
    """With the built-in humanoid's bones."""
    if body == "humanoid":
        return usual_performer()
    return checked(build_human(np.array([SEGMENTS[name].offset for name in JOINT_NAMES]), 1.0))


@cache
def _shared(body: Body) -> tuple[BaseController, ForwardKinematics]:
    return BaseController(usual_rig(body)), ForwardKinematics(usual_rig(body), 1)


def _fit_humans(clips: Sequence[Smoothed], controller: BaseController) -> tuple[Proportions, list[Array]]:
    seen = [observe(clip.positions, PHYSICS_RATE)[1:] for clip in clips]
    offsets, lengths, angles = zip(*seen, strict=True)
    lengths, coordinates = np.array(lengths), controller.coordinates
    proportions = human_proportions(human_offsets(np.array(offsets), lengths), size_of(lengths))
    return proportions, [coordinates.unflatten(coordinates.limit(own)) for own in angles]


def _fit_humanoids(clips: Sequence[Smoothed]) -> tuple[Proportions, list[Array]]:
    each, poses = [], []
    for clip in clips:
        fitted = retarget(Motion(clip.positions, PHYSICS_RATE), proportions="clip", travel=False, refine=False)
        own, weight = proportions_of(fitted.rig), usual_performer().mass / fitted.rig.mass
        each.append(own._replace(masses=weight * own.masses, moments=weight * own.moments))
        poses.append(fitted.qpos + fitted.ground * (np.arange(fitted.rig.nq) == 2))
    return Proportions.stacked(each), poses


def human_proportions(offsets: Array, sizes: Array) -> Proportions:
    """Those of `build_human` at the usual weight, for (bodies, 22, 3) offsets and (bodies, 1) sizes."""
    names, radii, geoms, boxes = _solids()
    bones, scales = standing({name: offsets[:, INDEX[name]] for name in SEGMENTS})
    ends = [core_ends(CORES[name], offsets) if name in CORES else outline(name, bones, scales) for name in names]
    starts, stops = np.array(ends).transpose(1, 2, 0, 3)
    spans, radii = stops - starts, radii * np.where([name in CORES for name in names], sizes, scales)
    rounds = np.stack([radii, np.maximum(length(spans) / 2, SHORTEST) * spans.any(axis=-1), 0 * radii], axis=-1)
    shapes = np.where(boxes, spans / 2, rounds)
    centres, turns = (starts + stops) / 2, np.where(boxes, IDENTITY, between((0.0, 0.0, 1.0), spans))
    own, masses = slice(len(SEGMENTS)), np.tile(proportions_of(usual_rig("human")).masses, (len(offsets), 1))
    of_boxes, of_capsules = (
        np.stack(principal_moments(kind, list(shapes[:, own].transpose(2, 0, 1)), masses), axis=-1)
        for kind in ("box", "capsule")
    )
    return Proportions(
        np.stack([bones[name] for name in SEGMENTS], axis=1),
        masses,
        centres[:, own],
        turns[:, own],
        np.where(boxes[own], of_boxes, of_capsules),
        centres[:, geoms],
        turns[:, geoms],
        shapes[:, geoms],
        np.zeros(len(offsets)),
    )


@cache
def _solids() -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """Each segment's, and then the other geoms: their names, usual radii, the geoms among them, and the boxes."""
    geoms = {geom.name: geom for body in usual_rig("human").bodies for geom in body.geoms}
    names = list(SEGMENTS | geoms)
    radii = [SEGMENTS[name].radius if name in SEGMENTS else geoms[name].size[0] for name in names]
    boxes = [[name in geoms and geoms[name].kind == "box"] for name in names]
    return names, np.array(radii), np.array([names.index(name) for name in geoms]), np.array(boxes)
