"""How far each joint is past a person's range, from positions alone.

The pelvis and the chest are taken over long spans, on which skeletons agree. The limits are those of
`motion.body.anatomy`, carried to these two frames and eased until real capture of every skeleton keeps to them.
A frame's x is forward, y left and z up. An angle past a limit counts as the arc that the part's far end must travel,
so the twist of a straight limb, which positions cannot show, counts for nothing.
"""

import math

import torch
from torch import Tensor

from ....motion.body.joints import JOINT_NAMES
from .geometry import by_joint, dot, norm, square_to, unit, with_mirror_image

# Where a joint of the trunk can be, in an average adult: metres from between the hips in the pelvis's frame,
_IN_PELVIS = {
    "pelvis": ((-0.11, 0.06), (-0.04, 0.04), (-0.06, 0.15)),
    "spine1": ((-0.14, 0.06), (-0.05, 0.05), (0.03, 0.25)),
    "spine2": ((-1, 1), (-0.07, 0.07), (0.09, 0.39)),
    "left_hip": ((-1, 1), (0.04, 0.16), (-1, 1)),
}
_IN_CHEST = {  # and from the neck in the chest's.
    "spine3": ((-0.09, 0.09), (-0.08, 0.08), (-0.34, -0.03)),
    "left_collar": ((-0.07, 0.11), (-0.02, 0.15), (-0.17, 0.05)),
    "left_shoulder": ((-0.11, 0.17), (0.07, 0.27), (-0.22, 0.14)),
}
CHEST, HEAD, ARM, LEG, FOOT = 0.25, 0.15, 0.27, 0.42, 0.2  # m: the parts' lengths
TRUNK = (0.3, 0.66)  # m from between the hips to between the shoulders
HYPEREXTENSION = 0.16  # the sine of the angle by which an elbow or a knee may pass straight


def range_excess(positions: Tensor) -> Tensor:
    """(batch, frames, 22), of bodies scaled to an average adult's size."""
    at: dict[str, Tensor] = dict(zip(JOINT_NAMES, with_mirror_image(positions).unbind(dim=2), strict=True))
    hips, left = (at["left_hip"] + at["right_hip"]) / 2, unit(at["left_hip"] - at["right_hip"])
    pelvis = _frame(left, unit(square_to(at["spine2"] - hips, left)))
    up = unit(at["neck"] - at["spine2"])
    chest = _frame(unit(square_to(at["left_shoulder"] - at["right_shoulder"], up)), up)

    def bones(frame: Tensor, *joints: str) -> tuple[Tensor, ...]:
        return (unit(torch.stack([at[name] for name in joints], dim=2).diff(dim=2)) @ frame).unbind(dim=2)

    found = _misplaced(at, hips, pelvis, _IN_PELVIS) | _misplaced(at, at["neck"], chest, _IN_CHEST)
    (head,) = bones(chest, "neck", "head")
    others = {
        "spine2": CHEST * _spine(pelvis.mT @ chest),
        "neck": HEAD * (_past_cone(head, (0.2, 0, 1), 80) + _aside(head, 55)),
    }
    trunk = norm((at["left_shoulder"] + at["right_shoulder"]) / 2 - hips)
    others["spine3"] = (trunk - trunk.clamp(*TRUNK)).abs()
    others |= _arm(*bones(chest, "left_shoulder", "left_elbow", "left_wrist"))
    others |= _leg(*bones(pelvis, "left_hip", "left_knee", "left_ankle", "left_foot"))
    return by_joint(
        {name: found.get(name, 0) + others[name] if name in others else found[name] for name in found | others}
    )


def _frame(left: Tensor, up: Tensor) -> Tensor:
    return torch.stack([torch.linalg.cross(left, up), left, up], dim=-1)


def _misplaced(at: dict[str, Tensor], origin: Tensor, frame: Tensor, boxes: dict) -> dict[str, Tensor]:
    places = (torch.stack([at[name] for name in boxes], dim=2) - origin[:, :, None]) @ frame
    outside = places - places.clamp(*places.new_tensor(list(boxes.values())).unbind(dim=-1))
    return dict(zip(boxes, outside.abs().sum(dim=-1).unbind(dim=-1), strict=True))


def _spine(chest: Tensor) -> Tensor:
    """Radians, from the chest's frame in the pelvis's."""
    left, up = chest[..., 1], chest[..., 2]
    rest = _swung(up, (0.35, 0, 1), (0, 1, 0))
    return _past_cone(up, (0.35, 0, 1), 75) + _aside(up, 50) + _twist(left, up, rest, 65)


def _arm(upper: Tensor, lower: Tensor) -> dict[str, Tensor]:
    """An arm that is raised, or held forward, is turned further out in the middle of its range."""
    middle = (0.5, 0.8, -0.3)
    bend = _swung(upper, middle, (1, -0.6, 0))
    outward = dot(upper, upper.new_tensor([0.35, 0, 0.26]))[..., None] + 0.44
    bend = outward.cos() * bend - outward.sin() * torch.linalg.cross(upper, bend)
    elbow = _twist(lower + HYPEREXTENSION * bend, upper, bend, 100) + _folded(upper, lower, 168)
    return {"left_shoulder": ARM * _past_cone(upper, middle, 125), "left_elbow": ARM * elbow}


def _leg(thigh: Tensor, shank: Tensor, foot: Tensor) -> dict[str, Tensor]:
    forward, left, up = thigh.unbind(dim=-1)
    cos, sin = math.cos(math.radians(52)), math.sin(math.radians(52))  # the middle of the hip's flexion
    flexion = _past(sin * forward - cos * up, (cos * forward + sin * up).abs(), 110)
    adduction = (-left - math.sin(math.radians(45))).relu()
    bend = _swung(thigh, (0.7, 0.25, -0.7), (-1, 0, -1))
    knee = _twist(shank + HYPEREXTENSION * bend, thigh, bend, 65) + _folded(thigh, shank, 170)

    # A bent knee shows how the shank is turned. Under a straight one, the foot may also have the hip's turn.
    axis = torch.linalg.cross(thigh, shank)
    turn = 55 + 45 * (-dot(axis, axis) / 0.35**2).exp()
    ahead = unit(torch.linalg.cross(shank, axis + 0.35 * torch.linalg.cross(thigh, bend)))
    ankle = _twist(foot + 0.25 * ahead, shank, ahead, turn) + _folded(shank, foot, 145)
    return {"left_hip": LEG * (flexion + adduction), "left_knee": LEG * knee, "left_ankle": FOOT * ankle}


def _swung(bone: Tensor, middle: tuple[float, ...], beside: tuple[float, ...]) -> Tensor:
    """Where a direction `beside` the bone goes, as the bone swings from `middle` with no twist."""
    start = unit(bone.new_tensor(middle))
    vector = unit(square_to(bone.new_tensor(beside), start))
    return vector - (dot(bone, vector) / (1.001 + dot(bone, start)))[..., None] * (start + bone)


def _past(along: Tensor, across: Tensor, degrees: Tensor | float) -> Tensor:
    """The arc by which a point of a half plane lies more than `degrees` from the first axis."""
    across = across + 1e-4
    return torch.hypot(along, across) * (torch.atan2(across, along) - degrees * (math.pi / 180)).relu()


def _past_cone(bone: Tensor, middle: tuple[float, ...], degrees: float) -> Tensor:
    return _folded(unit(bone.new_tensor(middle)), bone, degrees)


def _aside(bone: Tensor, degrees: float) -> Tensor:
    return _past(norm(bone[..., ::2]), bone[..., 1].abs(), degrees)


def _folded(upper: Tensor, lower: Tensor, degrees: float) -> Tensor:
    return _past(dot(upper, lower), norm(square_to(lower, upper)), degrees)


def _twist(vector: Tensor, axis: Tensor, middle: Tensor, degrees: Tensor | float) -> Tensor:
    """Of `vector` about `axis`, from `middle`."""
    return _past(dot(vector, middle), dot(vector, torch.linalg.cross(axis, middle)).abs(), degrees)
