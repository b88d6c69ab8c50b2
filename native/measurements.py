"""What the solver measures of a batch, as named views of one table."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, slots=True)
class Measurements:
    """Every array has the worlds first, and is in the world's frame.

    In memory the worlds are last, so that numpy's arithmetic on one component of every world is contiguous.
    """

    qpos: np.ndarray  # (N, nq)
    qvel: np.ndarray  # (N, nv)
    coordinates: np.ndarray  # (N, nv): qpos with each quaternion as a rotation vector
    activations: np.ndarray  # (N, nu): the last control, for an actuator without a filter
    actuator_forces: np.ndarray  # (N, nu): in the last step, before the gear
    diverged: np.ndarray  # (N,): 0 or 1
    centre_of_mass: np.ndarray  # (N, 3)
    centre_velocity: np.ndarray  # (N, 3)
    angular_momentum: np.ndarray  # (N, 3): about the centre of mass
    positions: np.ndarray  # (N, bodies, 3): of each body's origin
    rotations: np.ndarray  # (N, bodies, 3, 3): the columns are the body's axes
    velocities: np.ndarray  # (N, bodies, 3): of each body's origin
    angular_velocities: np.ndarray  # (N, bodies, 3)
    ground_forces: np.ndarray  # (N, bodies, 3): in the last step
    self_forces: np.ndarray  # (N, bodies, 3): from the rig's other bodies
    clearances: np.ndarray  # (N, bodies): height of the body's lowest point over the ground
    ground_height: np.ndarray  # (N,): the ground's z below the root, as `Simulator.ground_heights` gives it


class Overlaps(NamedTuple):
    """One number for each world. Depths are in metres, or radians for the limit of a turning joint."""

    number: np.ndarray
    total_depth: np.ndarray
    deepest: np.ndarray
