"""A robot clip's reference trajectory for the search, and its base controller."""

import math
from functools import lru_cache

import numpy as np

from ...native import Rig, Simulator
from ...native.body.feet import treading_spheres
from ...native.kinematics import Coordinates, ForwardKinematics
from ..body.skeleton import check_size
from ..tracking.inverse_dynamics import SUPPORT_FRACTION, Bearing, Support, find_support
from ..tracking.trajectory import BodyLayout, ReferenceTrajectory
from .motion import RobotMotion
from .robot import Robot
from .rods import rods_of

CONTROL_STEP = 1 / 30  # s, to the nearest whole number of the robot's own steps
SMOOTHING = 0.012  # s
FINE = 4  # poses in a control step
THROUGH = 0.05  # m: a clip that is this far inside the scene's obstacles was not made for them


def robot_trajectory(motion: RobotMotion) -> ReferenceTrajectory:
    """In the clip's coordinates, but over the origin at first unless there are obstacles."""
    robot, rig = motion.robot, scene_for(motion)
    substeps = max(round(CONTROL_STEP / rig.dt), 1)
    step = substeps * rig.dt
    steps = max(math.ceil(motion.duration / step - 1e-6), 3)
    check_size(steps * FINE, len(rig.bodies))
    origin = motion.qpos[0, :3] * (1, 1, 0) * (not rig.terrain)
    first = motion.smoothed(SMOOTHING) if motion.fps > FINE / step else motion  # before any frame is left out
    fine = RobotMotion(robot, first.at(np.arange(steps * FINE + 1) * step / FINE), FINE / step)
    qpos = (fine.smoothed(SMOOTHING) if first is motion else fine).qpos - np.pad(origin, (0, rig.nq - 3))
    positions = RobotMotion(robot, qpos[::FINE], 1 / step).positions  # where the clip has them, whatever the limits
    qpos[:, 7:] = qpos[:, 7:].clip(*robot.ranges)
    qvel = Coordinates(rig).speeds(qpos, fine.fps)

    kinematics = ForwardKinematics(robot.level_rig, steps + 1)
    measured = kinematics.pose(qpos[::FINE], qvel[::FINE])
    support = find_support(kinematics, 1 / step, bearing=_bearing(robot))
    dofs, limits = robot.driven + 6, robot.torque_limits
    kp, kv = np.array([(servo.kp, servo.kv) for servo in rig.actuators]).T
    dampers, springs, rests = np.array([(own.damping, own.stiffness, own.springref) for own in rig.joints[1:]]).T
    needed = support.torques[:, 6:] + springs * (qpos[::FINE, 7:] - rests) + dampers * qvel[::FINE, 6:]
    torques = ((needed[:-1] + needed[1:]) / 2)[:, robot.driven].clip(-limits, limits)
    middles = slice(FINE // 2, None, FINE)
    controls = qpos[middles, dofs + 1] + (kv * qvel[middles, dofs] + torques) / kp
    return ReferenceTrajectory(
        rig,
        positions.astype(np.float32),
        qpos[::FINE].astype(np.float32),
        qvel[::FINE].astype(np.float32),
        measured.velocities.astype(np.float32),
        measured.centre_of_mass.astype(np.float32),
        measured.centre_velocity.astype(np.float32),
        measured.clearances.min(axis=1),
        Support(*(values.astype(np.float32) for values in support)),
        controls.astype(np.float32),
        substeps,
        _layout(robot),
        origin,
    )


def needed_torques(robot: Robot, qpos: np.ndarray, qvel: np.ndarray, fps: float) -> np.ndarray:
    """(frames, servos): about those that would move the robot so, within their limits and without its joints' own."""
    kinematics = ForwardKinematics(robot.level_rig, len(qpos))
    kinematics.pose(qpos, qvel)
    torques = find_support(kinematics, fps, bearing=_bearing(robot)).torques[:, 6 + robot.driven]
    return torques.clip(-robot.torque_limits, robot.torque_limits)


def scene_for(motion: RobotMotion) -> Rig:
    """With the scene's obstacles, unless the clip passes through them."""
    robot = motion.robot
    if not robot.rig.terrain:
        return robot.rig
    qpos, depths = motion.qpos[:: math.ceil(len(motion.qpos) / 2000)], []
    for rig in (robot.rig, robot.level_rig):
        simulator = Simulator(rig, len(qpos), threads=1)
        simulator.set(qpos)
        depths.append(simulator.overlaps()["ground"].deepest)
    return robot.level_rig if (depths[0] - depths[1]).max() > THROUGH else robot.rig


def _layout(robot: Robot) -> BodyLayout:
    """The trunk's ends are the root and the body that is highest as it stands."""
    top = int(robot.links.positions[:, 2].argmax())
    return BodyLayout(tuple((sole.body,) for sole in robot.soles), (0, top), robot.height)


@lru_cache(8)
def _bearing(robot: Robot) -> Bearing:
    """The soles' corners, and the ends of every other shape that meets the floor."""
    points = []
    for sole in robot.soles:
        middle = sole.corners.mean(axis=0)
        points += [(sole.body, middle + SUPPORT_FRACTION * (corner - middle), 0.0) for corner in sole.corners]
    soles, links = np.arange(len(points)).reshape(-1, 4), robot.links.link
    for index, (body, treading) in enumerate(zip(robot.rig.bodies, treading_spheres(robot.rig), strict=True)):
        if len(treading) and all(links[index] != links[sole.body] for sole in robot.soles):
            rods = [rod for geom in body.geoms for rod in rods_of(index, geom)]
            points += [(index, end, rod.radius) for rod in rods for end in (rod.start, rod.end)]
    bodies, offsets, radii = map(np.array, zip(*points, strict=True))
    return Bearing(bodies, offsets, radii, soles)
