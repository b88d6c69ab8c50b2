"""Bones that no person has, bones that change their lengths, and parts that pass through each other.

The tables are the corrector's, in `motion.body`.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....motion.body import bones, girths
from ....motion.body.joints import INDEX, JOINT_NAMES, MIRROR, PARENTS
from .geometry import dot, norm, unit

SIZES = (0.4, 1.6)  # of an average adult's: a toddler, and more than the tallest person
STRETCH, STRETCH_SHARE = 0.015, 0.06  # m, and of its length: what an estimator's or a generator's bone may vary by
USUAL_FOOT = 0.16  # m from the ankle to the toes' joint, at most
GRAZE = 0.025  # m of overlap between cores, which real capture passes in one frame of 300


def _weights(*terms: tuple[str, float]) -> np.ndarray:
    return sum((weight * np.eye(len(JOINT_NAMES))[INDEX[name]] for name, weight in terms), np.zeros(len(JOINT_NAMES)))


_CHAINS = np.array([np.isin(range(len(JOINT_NAMES)), chain) for chain in bones.CHAINS], float)
_LONG = [chain in bones.LONG_CHAINS for chain in bones.CHAINS]
_MIDDLE = {  # each joint of the trunk, what it lies between, and the twins that tell its left from its right
    "pelvis": ("left_hip", "right_hip", "hip"),
    "spine1": ("pelvis", "spine2", "hip"),
    "spine2": ("spine1", "spine3", "hip"),
    "spine3": ("spine2", "neck", "shoulder"),
    "neck": ("left_collar", "right_collar", "shoulder"),
}
_SPINE = np.array([_weights((name, 1)) for name in _MIDDLE])
_KINKS = _SPINE - [_weights((below, 0.5), (above, 0.5)) for below, above, _ in _MIDDLE.values()]
_ACROSS = np.array([_weights((f"left_{twin}", 1), (f"right_{twin}", -1)) for *_, twin in _MIDDLE.values()])
_CORES = [[girths.CORES[name] for name in pair] for pair in girths.PAIRS]
_ENDS = np.array([[[_weights((c.start, 1 - t), (c.end, t)) for t in c.span] for c in pair] for pair in _CORES])
_SEGMENTS = np.concatenate([_ENDS[:, 0, 0] - _ENDS[:, 1, 0], *np.diff(_ENDS, axis=2)[:, :, 0].swapaxes(0, 1)])
_APART = [first.radius + second.radius - GRAZE for first, second in _CORES]
_BLAMED = np.array(
    [
        _weights((a.end, 1), (b.end, float(b.end.startswith(("left", "right")) and b.segment != "pelvis")))
        for a, b in _CORES
    ]
)


def bone_lengths(positions: Tensor) -> Tensor:
    """(batch, frames, 21)."""
    return norm(positions[:, :, 1:] - positions[:, :, PARENTS[1:]])


def body_size(lengths: Tensor) -> Tensor:
    """(batch,) multiples of an average adult's, from (batch, 21) lengths. One wrong limb does not decide it."""
    return _chain_shares(lengths)[:, _LONG].quantile(0.5, dim=1).clamp(min=0.05)


def proportion_excess(lengths: Tensor, size: Tensor) -> Tensor:
    """(batch, 22): by how much the bone to each joint is too long or short, or unlike its twin, at an adult's size.

    The pelvis stands for the size itself.
    """
    lengths = lengths / size[:, None]
    shares, chains = _chain_shares(lengths), lengths.new_tensor(_CHAINS)
    wrong = (shares - shares.clamp(*shares.new_tensor(list(bones.CHAINS.values())).T)).abs()
    lengths, usual = functional.pad(lengths, (1, 0)), lengths.new_tensor(bones.ADULT_LENGTHS)
    twins = lengths[:, MIRROR]
    unequal = ((lengths - twins).abs() - bones.ASYMMETRY * torch.minimum(lengths, twins) - bones.SLACK).relu()
    odder = torch.sigmoid(((lengths - usual).abs() - (twins - usual).abs()) / 0.02)
    sized = functional.pad((size / size.clamp(*SIZES)).log().abs()[:, None], (0, len(usual) - 1))
    return (wrong[..., None] * chains).amax(dim=1) * usual + odder * unequal + sized


def irregularity(positions: Tensor, lengths: Tensor) -> Tensor:
    """(batch, frames, 22): how unusual an adult's skeleton is within its limits, as a Cauchy prior's logarithm.

    A crooked spine, unequal twins and long feet are rare in people, and an optimiser would balance a body by them.
    """
    lengths = functional.pad(lengths, (1, 0))
    long_feet = (lengths - USUAL_FOOT).relu() * lengths.new_tensor([name.endswith("foot") for name in JOINT_NAMES])
    odd_bones = ((lengths - lengths[:, MIRROR]) / 0.04).square() + (long_feet / 0.02).square()
    across = unit(positions.new_tensor(_ACROSS) @ positions)
    crooked = dot(positions.new_tensor(_KINKS) @ positions, across) / 0.02
    return (odd_bones[:, None] + crooked.square() @ positions.new_tensor(_SPINE)).log1p()


def stretch_excess(positions: Tensor, lengths: Tensor) -> Tensor:
    """(batch, frames, 22): how far the bone to each joint is from its mean length, less what is allowed."""
    allowed = STRETCH + STRETCH_SHARE * lengths[:, None]
    return functional.pad(((bone_lengths(positions) - lengths[:, None]).abs() - allowed).relu(), (1, 0))


def overlap_excess(positions: Tensor) -> Tensor:
    """(batch, frames, 22), at the far end of each part of a limb, of bodies scaled to an average adult's size."""
    apart, u, v = (positions.new_tensor(_SEGMENTS) @ positions).chunk(3, dim=2)
    uu, vv, uv, along_u, along_v = dot(u, u), dot(v, v), dot(u, v), dot(u, apart), dot(v, apart)

    def share(top: Tensor, bottom: Tensor) -> Tensor:
        return (top / (bottom + 1e-7)).clamp(0, 1)

    t = share(uv * share(uv * along_v - vv * along_u, (uu * vv - uv**2).relu()) + along_v, vv)  # as `girths.overlaps`
    distances = norm(apart + share(uv * t - along_u, uu)[..., None] * u - t[..., None] * v)
    return (positions.new_tensor(_APART) - distances).relu() @ positions.new_tensor(_BLAMED)


def _chain_shares(lengths: Tensor) -> Tensor:
    return lengths @ lengths.new_tensor(_CHAINS[:, 1:].T / (_CHAINS @ bones.ADULT_LENGTHS))
