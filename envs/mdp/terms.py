"""The reward terms and terminations that every task offers. A docstring is an entry in the manual.

A reward is 1 at best and never below 0. A cost is 0 at best, and takes a negative weight.
"""

import math

import numpy as np

from ..util.arrays import closeness, column, mean, squared_length
from .batch import Batch


def alive(batch: Batch) -> np.ndarray:
    """1 unless the rig has `fallen`."""
    return ~batch.fallen


def height(batch: Batch) -> np.ndarray:
    """The root is at its target height; 1/2 when off by a tenth of its standing height."""
    return closeness((batch.height - batch.target_height) ** 2, 0.1 * batch.anatomy.height)


def upright(batch: Batch) -> np.ndarray:
    """The root is not tilted; 1/2 at 0.3 rad."""
    return closeness(2 - 2 * batch.root_rotation[:, 2, 2], 0.3)


def support(batch: Batch) -> np.ndarray:
    """The share of the limbs that are on the ground."""
    return mean(batch.foot_contacts.T)


def balance(batch: Batch) -> np.ndarray:
    """The capture point is over the feet as at home; 1/2 when off by a tenth of the standing height."""
    return closeness(squared_length(capture_error(batch)), 0.1 * batch.anatomy.height)


def pose(batch: Batch) -> np.ndarray:
    """The joints are at home; 1/2 at a root mean square of 0.2 rad."""
    inner = slice(batch.anatomy.root_dofs, None)
    return closeness(mean((batch.coordinates.T[inner] - batch.anatomy.home_coordinates[inner]) ** 2), 0.2)


def velocity(batch: Batch) -> np.ndarray:
    """The centre of mass has the commanded level velocity, or none without a command; 1/2 when off by 0.3 m/s."""
    return closeness(velocity_error(batch) ** 2, 0.3)


def torque(batch: Batch) -> np.ndarray:
    """Cost: the mean square of each actuator's force over its peak."""
    squares = (batch.actuator_forces.T * batch.action_map.per_peak_force) ** 2
    return mean(np.minimum(squares, batch.action_map.most_of_peak))


def activation_rate(batch: Batch) -> np.ndarray:
    """Cost: the mean square of the step's change in `activations`."""
    return mean(batch.activation_change.T**2)


def joint_speed(batch: Batch) -> np.ndarray:
    """Cost: the joints move; 1/2 at a root mean square of 2 rad/s, and at most 1."""
    return 1 - closeness(mean(batch.qvel.T[batch.anatomy.root_dofs :] ** 2), 2.0)


def foot_slip(batch: Batch) -> np.ndarray:
    """Cost: the mean over the feet of the squared level speed of those on the ground, each at most 1."""
    speeds = squared_length(batch.anatomy.foot_velocities(batch.measured)[:2])
    return mean(np.minimum(speeds, 1) * batch.foot_contacts.T)


def fallen(batch: Batch) -> np.ndarray:
    """The root is under 60% of its target height or tilted by 60 degrees, or more than the lower legs touches down."""
    return batch.fallen


def capture_error(batch: Batch) -> np.ndarray:
    """(2, N): how far the feet's middle is ahead and to the left of its place about the capture point."""
    anatomy = batch.anatomy
    capture = batch.centre_of_mass.T + batch.centre_velocity.T * math.sqrt(anatomy.height / anatomy.gravity)
    middle = np.add.reduce(anatomy.foot_positions(batch.measured).swapaxes(0, 1)) / len(anatomy.feet)
    return (batch.in_heading_frame((middle - capture).T).T - column(anatomy.foot_places.mean(axis=0)))[:2]


def velocity_error(batch: Batch) -> np.ndarray:
    """The distance in m/s from the centre of mass's level velocity to the commanded one."""
    return np.sqrt(squared_length(batch.travel_velocity.T[:2] - batch.command.T[:2]))


TERMS = (alive, height, upright, support, balance, pose, velocity, torque, activation_rate, joint_speed, foot_slip)
TERMINATIONS = (fallen,)
