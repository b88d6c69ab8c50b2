"""The same movement on another maker's skeleton, for training."""

import numpy as np

from ....motion import JOINT_NAMES, PARENTS, Motion
from ....motion.body.joints import INDEX, direction, pair

# By what share a bone is lengthened or shortened at most.
LENGTH_VARIATION = {"spine1": 0.25, "spine2": 0.25, "spine3": 0.25, "head": 0.5, "collar": 0.25, "shoulder": 0.25}
LENGTH_VARIATION |= {"neck": 0.25, "foot": 0.15, "wrist": 0.15}
HEAD_TILT = (-0.15, 0.5)  # the tangent of a lean forward: skeletons put the head's joint at the skull's base or middle


def with_other_skeleton(motion: Motion, rng: np.random.Generator) -> Motion:
    """The legs stay as they are, so the contacts do too."""
    scales = {name: 1 + rng.uniform(-most, most) for name, most in LENGTH_VARIATION.items()}
    positions, varied = motion.positions, motion.positions.copy()
    for joint, parent in enumerate(PARENTS[1:], start=1):
        scale = scales.get(JOINT_NAMES[joint].split("_")[-1], 1.0)
        varied[:, joint] = varied[:, parent] + scale * (positions[:, joint] - positions[:, parent])
    left = direction(np.subtract(*pair(positions, "shoulder").swapaxes(0, 1)))
    varied[:, INDEX["head"]] += rng.uniform(*HEAD_TILT) * np.cross(
        left, varied[:, INDEX["head"]] - varied[:, INDEX["neck"]]
    )
    return motion.with_positions(varied)
