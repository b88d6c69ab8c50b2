"""Each body segment's orientation, from the positions of its 22 joints alone. native/src/fitting/segments.h finds it.

A segment's frame has x forward, y left and z up when the body stands in a T-pose. It is named for the joint that it
starts at.
"""

from ...native.extension import fitting
from ..body.joints import Array

FLAT_PITCH = fitting.flat_pitch  # by which the line from ankle to toes dips in a flat foot, if the clip never shows it


def segment_rotations(positions: Array, fps: float, anatomical: bool = False) -> Array:
    """(frames, 22, 3, 3), whose columns are the segments' axes in the world.

    The spine, neck and collars are at rest in the clip's mean posture. If `anatomical`, they rest as a person's do.
    """
    return fitting.segment_rotations(positions, fps, anatomical)
