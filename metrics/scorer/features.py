"""The scorer's input features: differentiable measurements that no move, turn or frame rate changes.

Each side of the body has three slots, measured as if that side were the left. A mirror therefore only exchanges the two
runs of slots. Skeletons disagree on the places of the pelvis, spine, neck and collars, so those count by how they move
and stretch, and by how far they are from any place that they could have. Version 1 has only their stretch.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ...motion.body.joints import INDEX, JOINT_NAMES, MIRROR, SIDES
from .measures.contact import CLEARANCE, GRAVITY, MASS
from .measures.geometry import norm, with_mirror_image
from .measures.proportions import bone_lengths
from .measures.signals import RATE, mean_over

MARGIN = 3  # frames either side that a frame's measurements need
SLOTS = 6
CHANNELS = {1: 66, 2: 83}  # by the features' version
CENTRE = len(JOINT_NAMES)  # the centre of mass follows the joints, as one more point

_PARTS = [
    [INDEX.get(name, CENTRE) for name in part]
    for part in (
        ("left_knee", "left_ankle", "left_foot"),
        ("left_shoulder", "left_elbow", "left_wrist"),
        ("left_hip", "head", "centre"),
    )
]
_INNER = [
    [INDEX[name] for name in two] for two in (("pelvis", "spine1"), ("left_collar", "neck"), ("spine2", "spine3"))
]
_TRUNK = [INDEX[f"{side}_{name}"] for side in SIDES for name in ("hip", "shoulder")]
_CONTACT_JOINTS = [index for index, name in enumerate(JOINT_NAMES) if MASS[index] or name == "head"]
_SOLE_RANGE = (-0.02, 0.015)  # m: how far the level on which feet rest may be from a stated floor, as in the corrector


class ClipConstants(NamedTuple):
    """What is measured once for a whole clip."""

    floor: Tensor  # (batch,)
    bones: Tensor  # (batch, 21): mean lengths


def clip_constants(positions: Tensor, valid: Tensor, stated_floor: Tensor) -> ClipConstants:
    """`stated_floor` is NaN where it is to be estimated: as the 30th percentile of the body's lowest point."""
    lowest = (positions[..., 2] - positions.new_tensor(CLEARANCE))[..., _CONTACT_JOINTS].amin(dim=-1)
    level = lowest.masked_fill(~valid, math.nan).nanquantile(0.3, dim=1)
    stated = stated_floor.nan_to_num()
    floor = torch.where(stated_floor.isnan(), level, stated + (level - stated).clamp(*_SOLE_RANGE))
    return ClipConstants(floor, mean_over(bone_lengths(positions), valid[..., None]))


class Excess(NamedTuple):
    """What the exact measures found, in metres."""

    anatomy: Tensor  # (batch, frames, 22)
    contact: Tensor  # (batch, frames, 4)


class Balance(NamedTuple):
    """Of the whole body, for a unit mass. Each is (batch, frames), or has a vector for each."""

    force: Tensor  # that the floor must supply
    moment: Tensor  # about the centre of mass
    zmp_outside: Tensor  # of the support polygon
    in_flight: Tensor
    lowest: Tensor
    least_slip: Tensor


def features(positions: Tensor, constants: ClipConstants, excess: Excess | None = None) -> tuple[Tensor, Balance]:
    """(batch, frames, SLOTS, CHANNELS), from positions at RATE with MARGIN more frames at each end.

    Without `excess` they are version 1's, with which version 2's begin.
    """
    origin = torch.cat([positions[:, 0, 0, :2], constants.floor[:, None]], dim=-1)
    positions = positions - origin[:, None, None]
    stretch = functional.pad(bone_lengths(positions) - constants.bones[:, None], (1, 0))[:, MARGIN:-MARGIN]
    positions, stretch = with_mirror_image(positions), torch.cat([stretch, stretch[..., MIRROR]])
    sides, balance = _left_side(positions, stretch)
    if excess:
        anatomy = torch.cat([excess.anatomy, excess.anatomy[..., MIRROR]])
        sides = torch.cat([sides, _every_joint(positions, stretch, anatomy, excess.contact.repeat(2, 1, 1))], dim=-1)
    seen = torch.cat(sides.chunk(2), dim=2).asinh()  # each is in units of its usual size; this tames the rest
    return seen, Balance(*(values[: len(seen)] for values in balance))


def _left_side(positions: Tensor, stretch: Tensor) -> tuple[Tensor, Balance]:
    mass = positions.new_tensor(MASS)[:, None]
    points = torch.cat([positions, (mass * positions).sum(dim=2, keepdim=True)], dim=2)
    at = [points[:, shift : points.shape[1] - 2 * MARGIN + shift] for shift in range(2 * MARGIN + 1)]
    now = at[MARGIN]
    axes = _heading(now)
    position = (now - now[:, :, CENTRE:] * now.new_tensor([1, 1, 0])) @ axes
    velocity = (at[4] - at[2]) * (RATE / 2) @ axes
    acceleration = (at[5] - 2 * now + at[1]) * (RATE / 2) ** 2 @ axes
    smooth_acceleration = (at[6] + at[5] - at[4] - 2 * now - at[2] + at[1] + at[0]) * (RATE**2 / 12) @ axes
    jerk = norm(at[5] - 2 * at[4] + 2 * at[2] - at[1], 0.002) * (RATE**3 / 2)
    height = position[..., 2] - now.new_tensor([*CLEARANCE, 0.0])
    contact = torch.sigmoid((0.03 - height) / 0.012)
    slip = contact * norm(velocity[..., :2], 0.01)
    stretch = torch.cat([stretch, norm(stretch, 0.002)[..., None] / 4], dim=-1)  # the centre stands for all bones
    scalars = torch.stack([height / 0.04, 2 * contact, slip / 0.15, stretch / 0.01, jerk / 100], dim=-1)
    per_point = torch.cat([position / 0.4, velocity / 0.6, acceleration / 5, scalars], dim=-1)
    parts = torch.stack([per_point[:, :, part].flatten(2) for part in _PARTS], dim=2)
    whole_body, balance = _balance(position, velocity, smooth_acceleration, height, mass)
    return torch.cat([parts, whole_body[:, :, None].expand(-1, -1, len(_PARTS), -1)], dim=-1), balance


def _every_joint(positions: Tensor, stretch: Tensor, anatomy: Tensor, contact: Tensor) -> Tensor:
    within = positions - positions[:, :, _TRUNK].mean(dim=2, keepdim=True)
    steps = within[:, MARGIN + 1 : 1 - MARGIN] - within[:, MARGIN - 1 : -1 - MARGIN]
    velocity = steps * (RATE / 2) @ _heading(positions[:, MARGIN:-MARGIN])
    inner = torch.cat([velocity / 0.3, torch.stack([stretch / 0.01, anatomy / 0.03], dim=-1)], dim=-1)
    outer = torch.cat([anatomy, anatomy.sum(dim=-1, keepdim=True)], dim=-1) / 0.03  # the centre stands for all joints
    slots = [
        [inner[:, :, two].flatten(2), outer[..., part], contact / 0.03]
        for two, part in zip(_INNER, _PARTS, strict=True)
    ]
    return torch.stack([torch.cat(slot, dim=-1) for slot in slots], dim=2)


def _balance(
    position: Tensor, velocity: Tensor, acceleration: Tensor, height: Tensor, mass: Tensor
) -> tuple[Tensor, Balance]:
    """Whether the floor could supply the force and the moment that the whole body needs."""
    force = acceleration[:, :, CENTRE] + position.new_tensor([0, 0, GRAVITY])  # for a unit mass
    lever_arms = position[:, :, :CENTRE] - position[:, :, CENTRE:]
    moment = (mass * torch.linalg.cross(lever_arms, acceleration[:, :, :CENTRE])).sum(dim=2)
    com_height, load = position[:, :, CENTRE, 2:].clamp(min=0.1), force[..., 2:].clamp(min=GRAVITY / 4)
    zmp = (torch.stack([-moment[..., 1], moment[..., 0]], dim=-1) - com_height * force[..., :2]) / load
    capture_point = velocity[:, :, CENTRE, :2] * (com_height / GRAVITY).sqrt()

    low, footprint = height[..., _CONTACT_JOINTS], position[:, :, _CONTACT_JOINTS, :2]
    lowest = low.amin(dim=-1, keepdim=True)
    load_shares = (-low / 0.02).softmax(dim=-1)[..., None]
    contact_velocity = velocity[:, :, _CONTACT_JOINTS, :2]
    least_slip = -0.05 * (load_shares[..., 0].clamp(min=1e-30).log() - norm(contact_velocity, 0.01) / 0.05).logsumexp(
        -1, keepdim=True
    )
    angles = torch.arange(8).to(position) * (math.pi / 4)
    directions = torch.stack([angles.cos(), angles.sin()])
    edges = (footprint @ directions - 4 * (low - lowest - 0.03).relu()[..., None]).amax(dim=2)  # of the support's hull
    outside = [(point @ directions - edges).amax(dim=-1, keepdim=True) for point in (0 * zmp, zmp, capture_point)]
    in_flight = torch.sigmoid((lowest - 0.04) / 0.012)
    limb_speed = norm(velocity[:, :, _CONTACT_JOINTS] - velocity[:, :, CENTRE:], 0.01).mean(dim=-1, keepdim=True)
    measures = [
        acceleration[:, :, CENTRE] / 2, moment, zmp / 0.15, capture_point / 0.2, *(one / 0.08 for one in outside),
        (load_shares * footprint).sum(dim=2) / 0.15, (load_shares * contact_velocity).sum(dim=2) / 0.15,
        least_slip / 0.1, lowest / 0.02,
        2 * in_flight, in_flight * norm(force, 0.1)[..., None] / 3, 3 * norm(force[..., :2], 0.1)[..., None] / load,
        (limb_speed / 0.3).log(), (low - lowest).clamp(max=0.1).mean(dim=-1, keepdim=True) / 0.02 - 3.5,
    ]  # fmt: skip
    return torch.cat(measures, dim=-1), Balance(
        force, moment, *(one[..., 0] for one in (outside[1], in_flight, lowest, least_slip))
    )


def _heading(points: Tensor) -> Tensor:
    """Columns forward, left and up. The first two fade away, and do not spin, for a body that lies on its side."""
    left, right = ([INDEX[f"{side}_hip"], INDEX[f"{side}_shoulder"]] for side in SIDES)
    across = (points[:, :, left, :2] - points[:, :, right, :2]).sum(dim=2)
    x, y = (across / norm(across, 0.05)[..., None]).unbind(dim=-1)
    zero = torch.zeros_like(x)
    return torch.stack([y, x, zero, -x, y, zero, zero, zero, zero + 1], dim=-1).unflatten(-1, (3, 3))
