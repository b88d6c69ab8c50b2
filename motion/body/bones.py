"""The lengths that a person's bones can have.

People's proportions vary by a few percent about those of `ADULT_OFFSETS`. Skeletons vary far more, in where they put a
wrist or a neck, so the ranges are those of real capture's skeletons, with a margin.
"""

import numpy as np

from ...native.extension import fitting
from .joints import ADULT_OFFSETS, INDEX, MIRROR, PARENTS, SIDES, Array, direction, length, median, spread

ADULT_LENGTHS = length(ADULT_OFFSETS)
# Chains of bones, each bone named for the joint that it leads to: the least and most of an average adult's length.
_LIMBS = {
    ("hip",): (0.5, 1.5),
    ("knee",): (0.8, 1.3),
    ("ankle",): (0.75, 1.2),
    ("knee", "ankle"): (0.85, 1.2),
    ("foot",): (0.6, 1.65),
    ("collar",): (0.0, 1.9),
    ("shoulder",): (0.6, 2.0),
    ("elbow",): (0.65, 1.3),
    ("wrist",): (0.5, 1.25),
    ("elbow", "wrist"): (0.7, 1.2),
}
_TRUNK = {
    ("head",): (0.6, 2.8),
    ("neck",): (0.3, 1.5),
    ("spine1", "spine2", "spine3", "neck"): (0.55, 1.3),
    ("spine1", "spine2", "spine3", "neck", "head"): (0.6, 1.45),
}
CHAINS = {tuple(INDEX[f"{side}_{name}"] for name in chain): own for chain, own in _LIMBS.items() for side in SIDES}
CHAINS |= {tuple(INDEX[name] for name in chain): own for chain, own in _TRUNK.items()}
ASYMMETRY, SLACK = 0.08, 0.01  # a bone may be longer than its twin by this share, and these metres more
# Where a joint of the pelvis or the chest can be from its parent: metres forward, left and up, in an average adult.
_PLACES = {
    "spine1": ((-0.14, 0.06), (-0.025, 0.025), (-0.03, 0.2)),
    "neck": ((-0.08, 0.1), (-0.025, 0.025), (0.05, 0.3)),
    "left_hip": ((-0.04, 0.1), (0.045, 0.15), (-0.14, 0.04)),
    "left_collar": ((-0.08, 0.1), (-0.01, 0.12), (0.0, 0.28)),
}
LONG_CHAINS = [chain for chain in CHAINS if ADULT_LENGTHS[list(chain)].sum() > 0.25]
_LONG_SHARES = np.array([np.isin(range(22), chain) / ADULT_LENGTHS[list(chain)].sum() for chain in LONG_CHAINS])
_STARTS = np.array([0, *PARENTS[1:]])


def bone_lengths(positions: Array) -> Array:
    """(22,): the median over the clip, and 0 for the pelvis."""
    return fitting.bone_lengths(positions.take(spread(len(positions)), axis=0), _STARTS)


def body_size(positions: Array) -> float:
    """As a multiple of an average adult's. One limb of the wrong length does not decide it."""
    return size_of(bone_lengths(positions)).item()


def human_lengths(lengths: Array) -> Array:
    """The nearest that a person could have. Of two unequal twins, the more usual one is kept."""
    usual = size_of(lengths) * ADULT_LENGTHS
    twins = lengths[..., list(MIRROR)]
    allowed = lengths.clip((twins - SLACK) / (1 + ASYMMETRY), twins * (1 + ASYMMETRY) + SLACK)
    lengths = np.where(abs(lengths - usual) > abs(twins - usual), allowed, lengths).clip(1e-4 * usual)
    for chain, shares in CHAINS.items():
        own, typical = (values.take(chain, axis=-1).sum(axis=-1, keepdims=True) for values in (lengths, usual))
        lengths[..., chain] *= np.minimum(np.maximum(own, shares[0] * typical), shares[1] * typical) / own
    return lengths


def human_offsets(offsets: Array, lengths: Array) -> Array:
    """(..., 22, 3): each joint's place in its parent's segment, as near as a person could have it."""
    size, mirror = size_of(lengths), np.array([1, -1, 1])
    usual = size[..., None] * ADULT_OFFSETS[:, [2, 0, 1]]
    allowed = human_lengths(lengths)[..., None]
    shown = lengths[..., None] > 0.001  # a bone of no length has no direction
    offsets = allowed * np.where(shown, offsets / lengths[..., None].clip(0.001), direction(usual))
    for name, ranges in _PLACES.items():
        own, twin = INDEX[name], MIRROR[INDEX[name]]
        both = np.array([offsets[..., own, :], offsets[..., twin, :] * mirror])
        if own != twin:
            both = both.clip(both.mean(axis=0) - 2 * SLACK, both.mean(axis=0) + 2 * SLACK)
        both = both.clip(*(size * ends for ends in np.transpose(ranges)))
        offsets[..., own, :], offsets[..., twin, :] = both[0], both[1] * mirror
    return offsets


def length_violations(positions: Array) -> Array:
    """(22,): the metres by which the bone that leads to each joint is longer than a person's could be, or shorter."""
    lengths = bone_lengths(positions)
    return lengths - human_lengths(lengths)


def size_of(lengths: Array) -> Array:
    """(..., 1), from (..., 22) bones."""
    return median(np.moveaxis((lengths[..., None, :] * _LONG_SHARES).sum(axis=-1), -1, 0))[..., None]
