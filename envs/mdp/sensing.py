"""The blocks that a real robot can sense, each with its sensor's noise. A docstring is an entry in the manual."""

from collections.abc import Callable

import numpy as np

from .batch import Batch
from .task import BatchFunction

# What is observed of one SI unit, so that a fall of 3 m stays far from the clamp.
SCALES = {"velocity": 0.5, "angular_velocity": 0.2, "joint_speed": 0.1}


def sensor(noise: float, scale: float = 1.0) -> Callable[[BatchFunction], BatchFunction]:
    """Marks a block whose reading is off by up to `noise`, in its own units, and is then multiplied by `scale`."""

    def mark(block: BatchFunction) -> BatchFunction:
        vars(block).update(sensor_noise=noise, sensor_scale=scale)
        return block

    return mark


def unsensed(block: BatchFunction) -> BatchFunction:
    """Marks what a controller knows without a sensor, on which there is no observation noise."""
    vars(block)["sensed"] = False
    return block


@sensor(noise=0.2, scale=SCALES["angular_velocity"])
def gyro(batch: Batch) -> np.ndarray:
    """The root's angular velocity in its own frame."""
    return batch.in_root_frame(batch.angular_velocities[:, 0])


@sensor(noise=0.05)
def gravity(batch: Batch) -> np.ndarray:
    """The unit vector that points down, in the root's frame."""
    return -batch.rotations[:, 0, 2]


@sensor(noise=0.01)
def joint_positions(batch: Batch) -> np.ndarray:
    """Each driven joint's distance from its home, with any `encoder_bias`."""
    dofs = driven_dofs(batch)
    positions = (batch.coordinates.T[dofs] - batch.anatomy.home_coordinates[dofs]).T
    return positions + batch.encoder_bias[:, dofs] if "encoder_bias" in batch.memory else positions


@sensor(noise=1.0, scale=SCALES["joint_speed"])
def joint_velocities(batch: Batch) -> np.ndarray:
    """Each driven joint's speed."""
    return batch.qvel[:, driven_dofs(batch)]


@unsensed
def command(batch: Batch) -> np.ndarray:
    """The commanded velocity: forward and to the left in m/s, and the turn to the left in rad/s."""
    return batch.command


def driven_dofs(batch: Batch) -> np.ndarray:
    """The places in `qvel` of the joints that have an actuator."""
    rig = batch.rig
    return np.unique(np.r_[*(rig.qvel_slices[actuator.joint] for actuator in rig.actuators)])


SENSED = (gyro, gravity, joint_positions, joint_velocities, command)
