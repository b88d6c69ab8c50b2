"""What `Imitate` is for a robot: it reads and retargets clips as the corrector does, and senses only what it can."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...native import Measurements, Rig
from ...native.body.feet import path_to
from ...native.kinematics import Coordinates
from ..body.anatomy import Anatomy
from ..mdp import sensing
from ..mdp.batch import Batch
from ..mdp.sensing import SCALES, sensor, unsensed
from ..mdp.task import BatchFunction
from ..util.options import listed
from .motion_library import PERSON, Performer

if TYPE_CHECKING:
    from ...motion.robot import Robot, RobotMotion

PEEKED = 16  # files of each source, to tell whose motion it holds
UPPER_REACH = 0.4  # of an action's usual reach, for a joint that is in no leg
SENSED = ("gyro_error", "gravity_error", "position_errors", "velocity_errors", "turned", "action", "cue")

DEFAULTS = {
    "actions": "targets",
    "action_scale": 2.0,
    "control_rate": 50,
    "observe": SENSED,
    "privileged": (*SENSED, "root", "feet", "offset"),
    "reward": {"match_pose": 0.2, "match_bodies": 0.3, "match_root": 0.5, "activation_rate": -0.15},
}


def is_for_robot(given: Mapping[str, Any]) -> bool:
    """As the option `robot` says, or else whether `motion` has a robot's own clip, or a folder of them."""
    if given.get("robot") is not None or given.get("motion") is None:
        return bool(given.get("robot"))
    from ...motion import find_motions  # the readers are slow to import
    from ...motion.io.formats.robot_files import is_robot_file
    from ...motion.robot import RobotMotion

    for source in listed(given["motion"]) if not isinstance(given["motion"], np.ndarray) else ():
        if isinstance(source, RobotMotion):
            return True
        if isinstance(source, str | Path):
            with suppress(ValueError, OSError):  # reading it says what is wrong
                if all(map(is_robot_file, find_motions(source, robots=True)[:PEEKED])):
                    return True
    return False


def robot_performer(anatomy: Anatomy) -> Performer:
    from ...motion.io.formats.robot_files import is_robot_file
    from ...motion.robot import RobotMotion, load_robot, load_robot_motion
    from ...motion.robot.files.reading import OPTIONS
    from ...motion.robot.retargeting import as_motion_of

    robot = load_robot(anatomy.rig)

    def load(source: Any, read: Mapping[str, Any]) -> list[RobotMotion]:
        if isinstance(source, Path) and is_robot_file(source):
            if others := [name for name in read if name not in OPTIONS]:
                raise ValueError(f"{source}: read has {others[0]}, but a robot's motion takes {', '.join(OPTIONS)}.")
            return [load_robot_motion(source, robot, **read)]
        clips = [source] if isinstance(source, RobotMotion) else PERSON.load(source, read)
        return [as_motion_of(robot, clip) for clip in clips]

    def mirrored(motion: RobotMotion) -> RobotMotion:
        if anatomy.symmetry is None:
            raise ValueError("mirror needs a robot whose left and right sides mirror each other. Leave it out.")
        return motion.with_qpos(anatomy.symmetry.qpos(motion.qpos))

    return Performer(load, mirrored)


def robot_poses(motion: "RobotMotion", dt: float, loop: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each control step: `qpos` within the joints' limits, `qvel`, and about the torques that the step takes.

    A loop is stretched to a whole number of steps.
    """
    from ...motion.body.skeleton import check_size
    from ...motion.robot.trajectory import needed_torques

    steps = max(round(motion.duration / dt) if loop else int(motion.duration / dt + 1e-6), 3)
    check_size(steps, len(motion.rig.bodies))
    qpos = motion.at(np.linspace(0, motion.duration if loop else steps * dt, steps + 1))
    qpos[:, 7:] = qpos[:, 7:].clip(*motion.robot.ranges)
    qvel = Coordinates(motion.rig).speeds(qpos, 1 / dt, loop)
    torques = needed_torques(motion.robot, qpos, qvel, 1 / dt)
    return qpos, qvel, (torques + np.roll(torques, 1, axis=0)) / 2


def reaches(anatomy: Anatomy) -> np.ndarray:
    """For each servo, the share of its usual reach that an action has. Arms need little, and their noise shakes all."""
    rig = anatomy.rig
    legs = {joint.name for foot in anatomy.feet for body in path_to(rig, foot) for joint in rig.bodies[body].joints}
    return np.where([servo.joint in legs for servo in rig.actuators], 1, UPPER_REACH).astype(np.float32)


def feedforward(torques: np.ndarray, robot: "Robot", rig: Rig) -> np.ndarray:
    """The changes of the rig's controls that give the torques of the robot's servos."""
    servos = [servo.joint for servo in robot.rig.actuators]
    shares = np.zeros((len(servos), rig.nu))
    for index, own in enumerate(rig.actuators):
        if own.gain and own.gear[0]:
            shares[servos.index(own.joint), index] = 1 / (own.gain * own.gear[0])
    return (torques @ (shares / np.count_nonzero(shares, axis=1, keepdims=True).clip(1))).astype(np.float32)


def cue_tables(posed: Measurements, anatomy: Anatomy) -> dict[str, np.ndarray]:
    """What the blocks read of each of a clip's poses."""
    axes, rig = posed.rotations[:, 0], anatomy.rig
    dofs = sorted({rig.qvel_slices[servo.joint].start for servo in rig.actuators})
    velocity, spin = (np.einsum("fij,fi->fj", axes, own[:, 0]) for own in (posed.velocities, posed.angular_velocities))
    tables = {"turn_rate": posed.angular_velocities[:, 0, 2], "gyro": spin, "gravity": -axes[:, 2]}
    tables |= {"angles": posed.coordinates[:, dofs] - anatomy.home_coordinates[dofs].T, "speeds": posed.qvel[:, dofs]}
    moving = SCALES["velocity"] * velocity, SCALES["angular_velocity"] * spin
    height = posed.positions[:, 0, 2:] - anatomy.height
    return tables | {"cues": np.hstack([tables["angles"], tables["gravity"], *moving, height])}


@unsensed
def cue(batch: Batch) -> np.ndarray:
    """For each coming pose, as the clip alone has it: the joints' distances from home; gravity, velocity and angular
    velocity in its root's frame; and its root's height over that at home."""
    return _of_robot(batch, "cues").reshape(len(batch), -1)


def _of_robot(batch: Batch, variable: str) -> np.ndarray:
    if variable not in batch.memory:
        raise ValueError("The blocks cue and turned, and the errors, are a robot's. Pass robot=True too.")
    return batch.memory[variable]


def _like(block: Any) -> Callable[[BatchFunction], BatchFunction]:
    """For a reading less the reference's. A network learns feedback sooner from that, as it is normalised alone."""
    return sensor(block.sensor_noise, block.sensor_scale)


@_like(sensing.gyro)
def gyro_error(batch: Batch) -> np.ndarray:
    """`gyro`, less what it would read in the reference."""
    return sensing.gyro(batch) - _of_robot(batch, "reference_gyro")


@_like(sensing.gravity)
def gravity_error(batch: Batch) -> np.ndarray:
    """`gravity`, less what it would read in the reference."""
    return sensing.gravity(batch) - _of_robot(batch, "reference_gravity")


@_like(sensing.joint_positions)
def position_errors(batch: Batch) -> np.ndarray:
    """`joint_positions`, less the reference's."""
    return sensing.joint_positions(batch) - _of_robot(batch, "reference_angles")


@_like(sensing.joint_velocities)
def velocity_errors(batch: Batch) -> np.ndarray:
    """`joint_velocities`, less the reference's."""
    return sensing.joint_velocities(batch) - _of_robot(batch, "reference_speeds")


@sensor(noise=0.03)
def turned(batch: Batch) -> np.ndarray:
    """The radians by which the root has turned to the left, beyond the clip's: the gyro's sum about the vertical."""
    return _of_robot(batch, "turned")[:, None]


def offset(batch: Batch) -> np.ndarray:
    """In the heading frame: the way from the root to the reference's, and the difference of their velocities."""
    place, velocity = batch.reference_qpos[:, :3] - batch.qpos[:, :3], batch.reference_qvel[:, :3] - batch.qvel[:, :3]
    return batch.in_heading_frame(np.stack([place, velocity], axis=1)).reshape(len(batch), -1)


SENSED_BLOCKS = (gyro_error, gravity_error, position_errors, velocity_errors, turned, cue)
TABLES = ("turn_rate", "gyro", "gravity", "angles", "speeds")  # whose present rows they read
