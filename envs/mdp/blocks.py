"""The observation blocks that every task offers. A block's docstring is its entry in the manual."""

import numpy as np

from ..util.arrays import side_by_side, six_d, within_bounds
from .batch import Batch
from .sensing import SCALES, SENSED, unsensed

AIRBORNE = 0.01  # m


def root(batch: Batch) -> np.ndarray:
    """The root's height, then its 6D rotation, velocity and angular velocity in the heading frame."""
    x_axis, y_axis, _ = batch.root_rotation.T
    velocity = batch.velocities.T[:, 0] * SCALES["velocity"]
    spin = batch.angular_velocities.T[:, 0] * SCALES["angular_velocity"]
    return side_by_side(batch.height, _turned(batch, x_axis, y_axis, velocity, spin))


def bodies(batch: Batch) -> np.ndarray:
    """For each body: position from the root, 6D rotation, velocity and angular velocity, in the heading frame."""
    positions, (x_axes, y_axes, _) = batch.positions.T, batch.rotations.T
    velocities = batch.velocities.T * SCALES["velocity"]
    spins = batch.angular_velocities.T * SCALES["angular_velocity"]
    vectors = _turned(batch, positions - positions[:, :1], x_axes, y_axes, velocities, spins)
    return side_by_side(vectors.transpose(2, 0, 1, 3))


def joints(batch: Batch) -> np.ndarray:
    """Each ball's 6D rotation, each hinge's or slide's distance from its home, then every joint's speed."""
    anatomy = batch.anatomy
    return side_by_side(
        six_d(batch.qpos.T[anatomy.balls]).swapaxes(0, 1),
        batch.coordinates.T[anatomy.hinges] - anatomy.home_coordinates[anatomy.hinges],
        batch.qvel.T[anatomy.root_dofs :] * SCALES["joint_speed"],
    )


@unsensed
def activations(batch: Batch) -> np.ndarray:
    """Each muscle's activation, in the actions' units. For any other actuator, its last action."""
    return batch.activation


@unsensed
def action(batch: Batch) -> np.ndarray:
    """The last action, clipped to [-1, 1]."""
    return batch.action


def contacts(batch: Batch) -> np.ndarray:
    """For each body, the square root of the ground's upward force on it over the rig's weight."""
    return _load(batch, batch.ground_forces[..., 2])


def feet(batch: Batch) -> np.ndarray:
    """Each foot's position from the centre of mass in the heading frame, then each one's load as in `contacts`."""
    places = batch.anatomy.foot_positions(batch.measured) - batch.centre_of_mass.T[:, None]
    return side_by_side(batch.in_heading_frame(places.T).T.swapaxes(0, 1), _load(batch, batch.foot_loads).T)


def airborne(batch: Batch) -> np.ndarray:
    """The lowest point's clearance, the seconds until it lands in free fall, and 1 if it is over 1 cm, else 0."""
    clearance = np.maximum(np.minimum.reduce(batch.clearances.T), 0)
    rise, gravity = within_bounds(batch.centre_velocity[:, 2], 1e5), batch.anatomy.gravity
    aloft = (clearance > AIRBORNE).astype(np.float32)
    return side_by_side(clearance, aloft * (rise + np.sqrt(rise * rise + 2 * gravity * clearance)) / gravity, aloft)


@unsensed
def objective(batch: Batch) -> np.ndarray:
    """What the task asks for now; see each task."""
    return batch.logic.objective(batch)


def _turned(batch: Batch, *vectors: np.ndarray) -> np.ndarray:
    """Each (3, ..., N) into the heading frame, as one array (vectors, 3, ..., N)."""
    return batch.in_heading_frame(np.stack(vectors, axis=1).T).T.swapaxes(0, 1)


def _load(batch: Batch, forces: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(forces, 0) / batch.anatomy.weight)


BLOCKS = (root, bodies, joints, activations, action, contacts, feet, airborne, objective, *SENSED)
