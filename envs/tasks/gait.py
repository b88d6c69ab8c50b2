"""Velocity's blocks and terms, which draw any biped or quadruped into a regular gait. Docstrings are in the manual."""

import math

import numpy as np

from ..mdp.batch import Batch
from ..mdp.sensing import SCALES, unsensed
from ..mdp.terms import capture_error, velocity_error
from ..util.arrays import closeness, column, mean, near, ramp, side_by_side, squared_length, total
from .stride import arch, foot_clearances, foot_grounds, lead, lifts, moving, stride_errors

SOFT_RANGE = 0.9  # of a joint's range
SOLE = 0.08  # of the standing height: about how far the ankles alone can shift the centre of pressure
FEEDBACK, MOST_EXCESS = 0.5, 0.6  # of Raibert's rule: in a pendulum's times, and the m/s to which it answers


def stance_height(batch: Batch) -> np.ndarray:
    """The root's, over the mean of the ground under its feet. On stairs it is steadier than that below the root."""
    return batch.positions[:, 0, 2] - mean(foot_grounds(batch))


def unbalanced(batch: Batch) -> np.ndarray:
    """From 0 to 1 as the capture point leaves the feet, so that only a step can prevent a fall."""
    room = column(abs(batch.logic.foot_places).max(axis=0) / 2 + SOLE * batch.anatomy.height)
    return np.clip(np.sqrt(squared_length(capture_error(batch) / room)) - 1, 0, 1)


@unsensed
def clock(batch: Batch) -> np.ndarray:
    """The cosine and sine of the stride's phase, and 1 unless the command is to stand still."""
    angle = 2 * np.pi * batch.phase
    return side_by_side(np.cos(angle), np.sin(angle), moving(batch))


def motion(batch: Batch) -> np.ndarray:
    """The centre of mass's velocity in the heading frame, the recent mean velocity and turn, and the root's height."""
    return side_by_side(batch.travel_velocity.T * SCALES["velocity"], batch.mean_velocity.T, stance_height(batch))


def footfalls(batch: Batch) -> np.ndarray:
    """Each foot's place about the centre of mass and its velocity, in the heading frame; its clearance; its contact."""
    anatomy = batch.anatomy
    places = anatomy.foot_positions(batch.measured) - batch.centre_of_mass.T[:, None]
    velocities = anatomy.foot_velocities(batch.measured) * SCALES["velocity"]
    turned = (batch.in_heading_frame(own.T).T for own in (places, velocities))
    return side_by_side(*turned, foot_clearances(batch), batch.foot_contacts.T)


def track_velocity(batch: Batch) -> np.ndarray:
    """The centre of mass has the commanded level velocity, now and in the recent mean; 0.7 when off by 0.2 m/s."""
    recent = squared_length(batch.mean_velocity.T[:2] - batch.command.T[:2])
    return 0.7 * ramp(velocity_error(batch), 1.5) + 0.3 * closeness(recent, 0.15)


def track_turn(batch: Batch) -> np.ndarray:
    """The root has the commanded turn, now and in the recent mean; 0.7 when off by 0.25 rad/s."""
    now, recent = (own - batch.command[:, 2] for own in (batch.angular_velocities[:, 0, 2], batch.mean_velocity[:, 2]))
    return 0.6 * ramp(abs(now), 2.0) + 0.4 * closeness(recent**2, 0.2)


def foot_arch(batch: Batch) -> np.ndarray:
    """Each swinging foot follows an arch as high as `swing_height`. 0 when the feet are off by half of that."""
    misses = abs(np.clip(arch(batch), *lifts(batch)) - arch(batch))
    return ramp(mean(misses), 0.5)


def foot_placement(batch: Batch) -> np.ndarray:
    """Each foot keeps to the commanded stride, moved ahead of any excess speed (Raibert); 0 at 40% of the height."""
    anatomy, (x, y) = batch.anatomy, stride_errors(batch, batch.logic.foot_places, batch.logic.cadence)
    excess = np.clip(batch.mean_velocity.T[:2] - batch.command.T[:2], -MOST_EXCESS, MOST_EXCESS)
    ahead, aside = FEEDBACK * math.sqrt(anatomy.height / anatomy.gravity) * excess
    return ramp(mean(np.sqrt((x - ahead) ** 2 + 2 * (y - aside) ** 2)), 0.4 * anatomy.height)


def level_feet(batch: Batch) -> np.ndarray:
    """A biped's feet are level, and turn as the stride does; 0 at 0.5 rad. Any other robot's always count as so."""
    if len(feet := batch.anatomy.feet) != 2:
        return 1 + 0 * batch.phase
    x, y, z = batch.in_heading_frame(batch.rotations[:, feet].swapaxes(2, 3)).T  # each (axis, feet, N)
    home_x, home_y, home_z = column(batch.logic.foot_axes.T)
    turn = lead(batch, batch.logic.cadence) * batch.command[:, 2]  # a small angle
    misses = np.concatenate([x - home_x + turn * home_y, y - home_y - turn * home_x, z - home_z])
    return ramp(mean(np.sqrt(squared_length(misses) / 2)), 0.5)


def posture(batch: Batch) -> np.ndarray:
    """The joints that a stride does not need stay at home; 0 at a root mean square of 0.25 rad."""
    squares = (batch.coordinates.T - batch.anatomy.home_coordinates) ** 2
    return ramp(np.sqrt(total(squares * batch.logic.posture_weights)), 0.25)


def level_root(batch: Batch) -> np.ndarray:
    """The root is neither tilted nor rocking; each half of it is 0 at 0.4 rad, and at 3 rad/s."""
    tilt, rocking = (
        np.sqrt(squared_length(own[:2])) for own in (batch.root_rotation[:, 2].T, batch.angular_velocities.T[:, 0])
    )
    return (ramp(tilt, 0.4) + ramp(rocking, 3.0)) / 2


def root_height(batch: Batch) -> np.ndarray:
    """The root is at its target height over the feet's ground; 1/2 when off by 7% of its standing height."""
    return near((stance_height(batch) - batch.target_height) ** 2, 0.07 * batch.anatomy.height)


def action_acceleration(batch: Batch) -> np.ndarray:
    """Cost: the mean square of the actions' second difference, which is large when they vibrate."""
    return mean(batch.action_bend.T**2)


def joint_limits(batch: Batch) -> np.ndarray:
    """Cost: the radians by which joints are outside the middle 90% of their ranges, and further out than at home."""
    anatomy = batch.anatomy
    places = anatomy.hinge_positions[np.isfinite(anatomy.limits[:, anatomy.hinge_positions]).all(axis=0)]
    if not len(places):
        return 0 * batch.phase
    (low, high), home, angles = anatomy.limits[:, places], anatomy.home[places], batch.qpos.T[places]
    margin = (1 - SOFT_RANGE) / 2 * (high - low)
    low, high = column(np.minimum(low + margin, home)), column(np.maximum(high - margin, home))
    return total(np.maximum(np.maximum(low - angles, angles - high), 0))


def collision(batch: Batch) -> np.ndarray:
    """Cost: 1 if more than the lower legs touches the ground, and 1 if the robot touches itself."""
    grounded = total(batch.ground_forces.T[2][batch.anatomy.upper_bodies] ** 2) > 0
    return grounded.astype(np.float32) + (total(abs(batch.self_forces.T)) > 0)


def toppled(batch: Batch) -> np.ndarray:
    """The root is under 55% of its target height over the feet's ground, or is tilted by 60 degrees."""
    return (stance_height(batch) < 0.55 * batch.target_height) | (batch.root_rotation[:, 2, 2] < 0.5)


def turn_error(batch: Batch) -> np.ndarray:
    """The distance in rad/s from the root's turn to the commanded one."""
    return abs(batch.angular_velocities[:, 0, 2] - batch.command[:, 2])
