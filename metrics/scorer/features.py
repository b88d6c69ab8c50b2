"""The scorer's input features: differentiable measurements that no move, turn or frame rate changes.

Each side of the body has three slots, measured as if that side were the left. A mirror therefore only exchanges the two
runs of slots. The pelvis, spine, neck and collars, on whose places skeletons disagree, count only by how they stretch.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ...motion.body.joints import INDEX, JOINT_NAMES, MIRROR, PARENTS, SIDES
from .network import mean_over

RATE = 20.0  # frames a second: that of most generators, and a divisor of capture's 60 and 120
GRAVITY = 9.81
MARGIN = 3  # frames either side that a frame's measurements need
SLOTS, CHANNELS = 6, 66
CENTRE = len(JOINT_NAMES)  # the centre of mass follows the joints, as one more point

_PARTS = [
    [INDEX.get(name, CENTRE) for name in part]
    for part in (
        ("left_knee", "left_ankle", "left_foot"),
        ("left_shoulder", "left_elbow", "left_wrist"),
        ("left_hip", "head", "centre"),
    )
]
# De Leva's (1996) segment masses, each shared between the joints at its ends. The head's goes to the shoulders.
_MASSES = {"hip": 0.19, "knee": 0.082, "ankle": 0.027, "foot": 0.006, "shoulder": 0.156, "elbow": 0.025, "wrist": 0.014}
_MASS = [_MASSES.get(name.split("_")[-1], 0.0) for name in JOINT_NAMES]
_CONTACT_JOINTS = [index for index, name in enumerate(JOINT_NAMES) if _MASS[index] or name == "head"]
_CLEARANCE = [0.02 if "foot" in name else 0.06 if "ankle" in name else 0.05 for name in JOINT_NAMES]  # m of flesh
_SOLE_RANGE = (-0.02, 0.015)  # m: how far the level on which feet rest may be from a stated floor, as in the corrector


class ClipConstants(NamedTuple):
    """What is measured once for a whole clip."""

    floor: Tensor  # (batch,)
    bones: Tensor  # (batch, 21): mean lengths


def frames_at(values: Tensor, counts: Tensor, frames: Tensor) -> Tensor:
    """Frames by number, (batch or 1, n). Past its ends a clip is reflected through them, which keeps its velocity."""
    last, rows = counts[:, None] - 1, torch.arange(len(values), device=values.device)[:, None]
    nearest = torch.minimum(frames.clamp(min=0), last)
    reflected = torch.minimum((2 * nearest - frames).clamp(min=0), last)
    return 2 * values[rows, nearest] - values[rows, reflected]


def resample(values: Tensor, counts: Tensor, step: float, count: int | None = None) -> tuple[Tensor, Tensor]:
    """Every `step` frames from the first, by a Catmull-Rom spline, with the new counts."""
    new_counts = ((counts.cpu().double() - 1) / step + 1e-3).long() + 1
    places = torch.arange(count or int(new_counts.max()), dtype=torch.float64) * step
    before = places.long()[None].to(values.device)
    t = places.frac().to(values.dtype).to(values.device).reshape(1, -1, *[1] * (values.ndim - 2))
    start = frames_at(values, counts, before)
    result = start
    weights = {-1: -t * (1 - t) ** 2 / 2, 1: t * (1 + 4 * t - 3 * t * t) / 2, 2: t * t * (t - 1) / 2}
    for offset, weight in weights.items() if step % 1 else ():
        result = result + weight * (frames_at(values, counts, before + offset) - start)
    return result, new_counts.to(values.device)


def clip_constants(positions: Tensor, valid: Tensor, stated_floor: Tensor) -> ClipConstants:
    """`stated_floor` is NaN where it is to be estimated: as the 30th percentile of the body's lowest point."""
    lowest = (positions[..., 2] - positions.new_tensor(_CLEARANCE))[..., _CONTACT_JOINTS].amin(dim=-1)
    level = lowest.masked_fill(~valid, math.nan).nanquantile(0.3, dim=1)
    stated = stated_floor.nan_to_num()
    floor = torch.where(stated_floor.isnan(), level, stated + (level - stated).clamp(*_SOLE_RANGE))
    return ClipConstants(floor, mean_over(_bones(positions), valid[..., None]))


def features(positions: Tensor, constants: ClipConstants) -> Tensor:
    """(batch, frames, SLOTS, CHANNELS), from positions at RATE with MARGIN more frames at each end."""
    origin = torch.cat([positions[:, 0, 0, :2], constants.floor[:, None]], dim=-1)
    positions = positions - origin[:, None, None]
    stretch = functional.pad(_bones(positions) - constants.bones[:, None], (1, 0))[:, MARGIN:-MARGIN]
    mirrored = positions[:, :, MIRROR] * positions.new_tensor([-1, 1, 1])
    sides = _left_side(torch.cat([positions, mirrored]), torch.cat([stretch, stretch[..., MIRROR]]))
    return torch.cat(sides.chunk(2), dim=2).asinh()  # each is in units of its usual size; this tames the rest


def _left_side(positions: Tensor, stretch: Tensor) -> Tensor:
    mass = positions.new_tensor(_MASS)[:, None]
    points = torch.cat([positions, (mass * positions).sum(dim=2, keepdim=True)], dim=2)
    at = [points[:, shift : points.shape[1] - 2 * MARGIN + shift] for shift in range(2 * MARGIN + 1)]
    now = at[MARGIN]
    axes = _heading(now)
    position = (now - now[:, :, CENTRE:] * now.new_tensor([1, 1, 0])) @ axes
    velocity = (at[4] - at[2]) * (RATE / 2) @ axes
    acceleration = (at[5] - 2 * now + at[1]) * (RATE / 2) ** 2 @ axes
    smooth_acceleration = (at[6] + at[5] - at[4] - 2 * now - at[2] + at[1] + at[0]) * (RATE**2 / 12) @ axes
    jerk = _norm(at[5] - 2 * at[4] + 2 * at[2] - at[1], 0.002) * (RATE**3 / 2)
    height = position[..., 2] - now.new_tensor([*_CLEARANCE, 0.0])
    contact = torch.sigmoid((0.03 - height) / 0.012)
    slip = contact * _norm(velocity[..., :2], 0.01)
    stretch = torch.cat([stretch, _norm(stretch, 0.002)[..., None] / 4], dim=-1)  # the centre stands for all bones
    scalars = torch.stack([height / 0.04, 2 * contact, slip / 0.15, stretch / 0.01, jerk / 100], dim=-1)
    per_point = torch.cat([position / 0.4, velocity / 0.6, acceleration / 5, scalars], dim=-1)
    parts = torch.stack([per_point[:, :, part].flatten(2) for part in _PARTS], dim=2)
    whole_body = _balance(position, velocity, smooth_acceleration, height, mass)
    return torch.cat([parts, whole_body[:, :, None].expand(-1, -1, len(_PARTS), -1)], dim=-1)


def _balance(position: Tensor, velocity: Tensor, acceleration: Tensor, height: Tensor, mass: Tensor) -> Tensor:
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
    least_slip = -0.05 * (load_shares[..., 0].clamp(min=1e-30).log() - _norm(contact_velocity, 0.01) / 0.05).logsumexp(
        -1, keepdim=True
    )
    angles = torch.arange(8).to(position) * (math.pi / 4)
    directions = torch.stack([angles.cos(), angles.sin()])
    edges = (footprint @ directions - 4 * (low - lowest - 0.03).relu()[..., None]).amax(dim=2)  # of the support's hull
    outside = [(point @ directions - edges).amax(dim=-1, keepdim=True) for point in (0 * zmp, zmp, capture_point)]
    in_flight = torch.sigmoid((lowest - 0.04) / 0.012)
    limb_speed = _norm(velocity[:, :, _CONTACT_JOINTS] - velocity[:, :, CENTRE:], 0.01).mean(dim=-1, keepdim=True)
    measures = [
        acceleration[:, :, CENTRE] / 2, moment, zmp / 0.15, capture_point / 0.2, *(one / 0.08 for one in outside),
        (load_shares * footprint).sum(dim=2) / 0.15, (load_shares * contact_velocity).sum(dim=2) / 0.15,
        least_slip / 0.1, lowest / 0.02,
        2 * in_flight, in_flight * _norm(force, 0.1)[..., None] / 3, 3 * _norm(force[..., :2], 0.1)[..., None] / load,
        (limb_speed / 0.3).log(), (low - lowest).clamp(max=0.1).mean(dim=-1, keepdim=True) / 0.02 - 3.5,
    ]  # fmt: skip
    return torch.cat(measures, dim=-1)


def _heading(points: Tensor) -> Tensor:
    """Columns forward, left and up. The first two fade away, and do not spin, for a body that lies on its side."""
    left, right = ([INDEX[f"{side}_hip"], INDEX[f"{side}_shoulder"]] for side in SIDES)
    across = (points[:, :, left, :2] - points[:, :, right, :2]).sum(dim=2)
    x, y = (across / _norm(across, 0.05)[..., None]).unbind(dim=-1)
    zero = torch.zeros_like(x)
    return torch.stack([y, x, zero, -x, y, zero, zero, zero, zero + 1], dim=-1).unflatten(-1, (3, 3))


def _bones(positions: Tensor) -> Tensor:
    return _norm(positions[:, :, 1:] - positions[:, :, PARENTS[1:]], 1e-4)


def _norm(vectors: Tensor, least: float) -> Tensor:
    """A length that is smooth at zero, and blind to what is well under `least`."""
    return (vectors.square().sum(dim=-1) + least**2).sqrt()
