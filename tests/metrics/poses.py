import numpy as np

from surefoot.motion import PARENTS, Motion
from surefoot.motion.body.joints import ADULT_OFFSETS
from surefoot.motion.builtin import builtin_walk

WALK = builtin_walk(2)
SHORT = WALK.excerpt(0, 0.4).resample(20)


def standing(frames=41, lowest=0.0):
    """(frames, 22, 3): an adult who faces +X, with the toes at height `lowest`."""
    joints = ADULT_OFFSETS[:, (2, 0, 1)]
    for joint, parent in enumerate(PARENTS[1:], start=1):
        joints[joint] += joints[parent]
    joints[:, 2] += lowest - joints[:, 2].min()
    return np.tile(joints, (frames, 1, 1))


def moving(velocity=(0, 0, 0), lowest=0.0, fps=20, floor=None):
    times = np.arange(41)[:, None, None] / fps
    return Motion.from_positions(standing(41, lowest) + times * velocity, fps, floor=floor)


def corrupted(fault, size, motion=WALK):
    return fault(motion, size, np.random.default_rng(0))
