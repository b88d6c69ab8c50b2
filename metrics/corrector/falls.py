"""When a performance counts as fallen, and what that costs."""

import numpy as np

from ...motion.body.joints import length
from ...motion.tracking.trajectory import ReferenceTrajectory

DROP = 4 / 9  # of the height of the standing body's centre of mass: 0.4 m for a person
LOST = 0.5  # m: PHC's rule for a failure, on the mean distance. While the body is down, no distance counts for more
DOWN = 0.5  # s from a fall until the body takes up the clip again
FEWEST_STEPS = 3  # of a run


def has_fallen(reference: ReferenceTrajectory, first: int, heights: np.ndarray) -> np.ndarray:
    """For (steps, bodies) heights from step `first`: whether either end of the trunk is far below the clip's.

    A clip that is in the air is first lowered to the ground, so that not following it there is no fall.
    """
    rows, trunk = slice(first, first + len(heights)), reference.layout.trunk
    below = (reference.positions[rows, :, 2] - heights).take(trunk, axis=1).max(axis=1)
    return below - np.maximum(reference.clearance[rows], 0) > DROP * reference.layout.height


def first_failure(reference: ReferenceTrajectory, first: int, deviations: np.ndarray) -> int | None:
    """For (steps, bodies, 3) deviations from step `first`: the step at which the body has fallen or lost the clip."""
    if abs(deviations).max() < min(DROP * reference.layout.height, LOST / 2):  # as nearly always
        return None
    heights = reference.positions[first : first + len(deviations), :, 2] + deviations[..., 2]
    failed = has_fallen(reference, first, heights) | (length(deviations).sum(axis=1) > LOST * deviations.shape[1])
    return first + int(failed.argmax()) if failed.any() else None


def end_of_run(reference: ReferenceTrajectory, fall: int) -> int:
    """The step at which a body that fell at this one takes up the clip again, or else the clip's end."""
    end = fall + round(DOWN / (reference.substeps * reference.like.dt))
    return end if end + FEWEST_STEPS <= reference.steps else reference.steps
