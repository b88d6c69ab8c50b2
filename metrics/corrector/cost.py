"""What the search minimises: the weights of the tracking cost, and its targets along a reference."""

from typing import NamedTuple

import numpy as np

from ...motion.body.joints import length
from ...motion.tracking.trajectory import ReferenceTrajectory
from ...native.search import CostWeights, Targets

TRACKING = CostWeights(
    huber_delta=0.12,
    posture=1.0,  # better late than fallen
    com_velocity=0.3,
    capture_point=1.0,  # it stands for the future beyond the horizon
    terminal=5.0,
    stance_foot=0.35,  # a foot that the clip stands on is still, or the body would follow a glide by shuffling
    angles=0.06,
    speeds=0.003,
    offsets=0.06,  # of the PD targets from the base controller's
)
# For the retry before a fall: the feet may step, and the posture counts for more than the place.
RECOVERY = TRACKING._replace(huber_delta=0.03, posture=2.0, com_velocity=0.1, stance_foot=0.1)
LEAN_FRACTION = 0.7  # how much of the estimated lean is asked for
LARGEST_LEAN = 0.3  # m
FASTEST = (12.0, 25.0)  # m/s and rad/s. A clip that pops has far more, which would outweigh all else


class Tuning(NamedTuple):
    tracking: CostWeights
    recovery: CostWeights
    least_stance: float  # the share of its weight that `stance_foot` has where the clip does not slip
    full_slip: float  # m/s, from which it has all


PERSON = Tuning(TRACKING, RECOVERY, 0.3, 0.3)
# A robot's clip has no capture noise, and its quick, light feet would follow a glide for less.
ROBOT = Tuning(TRACKING._replace(com_velocity=0.15, capture_point=0.5, stance_foot=1.2), RECOVERY, 0.03, 0.5)


def targets_of(reference: ReferenceTrajectory, tuning: Tuning = PERSON) -> Targets:
    support, layout = reference.support, reference.layout
    feet = [body for foot in layout.feet for body in foot]
    sides = [side for side, foot in enumerate(layout.feet) for _ in foot]
    slips = support.slips[:, sides]
    firmness = np.interp(length(slips), (0, tuning.full_slip), (tuning.least_stance, 1))
    fastest = np.repeat(FASTEST, (3, reference.rig.nv - 3))
    return Targets(
        reference.positions,
        np.hstack([reference.qpos, reference.qvel.clip(-fastest, fastest)]),
        reference.centre_velocity.clip(-FASTEST[0], FASTEST[0]),
        LEAN_FRACTION * support.lean / np.maximum(length(support.lean) / LARGEST_LEAN, 1)[:, None],
        (reference.velocities[:, feet] - slips).clip(-FASTEST[0], FASTEST[0]),
        support.stance[:, sides] * firmness,
        reference.controls,
        feet,
        (layout.height / 9.81) ** 0.5,
    )
