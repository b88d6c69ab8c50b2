"""When a performance counts as fallen."""

import numpy as np

from ...motion.tracking.trajectory import ReferenceTrajectory

DROP = 0.4  # m


def has_fallen(reference: ReferenceTrajectory, first: int, heights: np.ndarray) -> np.ndarray:
    """For (steps, bodies) heights from step `first`: whether the pelvis or the neck is far below the clip's.

    A clip that is in the air is first lowered to the ground, so that not following it there is no fall.
    """
    rows, watched = slice(first, first + len(heights)), [reference.rig.body_names.index(n) for n in ("pelvis", "neck")]
    wanted = reference.positions[rows][:, watched, 2] - np.maximum(reference.clearance[rows], 0)[:, None]
    return (wanted - heights[:, watched]).max(axis=1) > DROP
