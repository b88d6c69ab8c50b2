"""A person's motion as a humanoid robot's, by inverse kinematics. The path is scaled by the legs' length."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...native.kinematics import ForwardKinematics
from ...native.rotations import to_quaternion
from ...native.search import Markers, Restraints, follow_markers
from ..body.joints import INDEX, SIDES, Array, direction, leg_length, length, pair
from ..motion import Motion
from ..retargeting.reference import check_legs
from ..retargeting.segments import segment_rotations
from .footing import Footing, PersonFoot, follow_foot
from .limbs import Limb, Limbs, Point, find_limbs
from .motion import RobotMotion, smoothed
from .robot import RigSource, Robot, load_robot
from .rods import colliding_rods

RATE = 60.0  # at which the poses are solved
SMOOTHING = 0.02  # s, of the person's joints, and half of it of the robot's
# Weights, beside 1 for a metre of the hips' place. Those of turns are in metres a radian.
PLANTED, SWINGING, KNEE, ELBOW, HAND = 3.0, 0.8, 0.2, 0.4, 0.4
PELVIS_TURN, CHEST_TURN = 0.2, 0.3
REST, STEADINESS = 0.015, 0.08
KNEE_BEND, ELBOW_BEND = 0.3, 0.1  # rad, at least: a straight knee must snap to change the leg's length
LIMIT_MARGIN = 0.02  # rad
WIDENING = 0.35  # the share of the hips' greater width by which the feet are put further apart
CLEARANCE = 0.005  # m, between shapes
MOST_ABDUCTION = 0.25  # rad
HAND_DOWN = (0.1, 0.3)  # m: a person's wrist this low is on the floor, and this high is free of it


class _Goal(NamedTuple):
    point: Point
    targets: Array  # (frames, 3)
    weights: Array | float


def retarget_to_robot(motion: Motion, rig: RigSource) -> RobotMotion:
    """Within the joints' limits, with planted feet planted and limbs apart. It keeps the clip's frames and rate."""
    if not isinstance(motion, Motion):
        raise ValueError(f"retarget_to_robot takes a person's Motion, not {type(motion).__name__}. Use motion.load.")
    robot = load_robot(rig)
    limbs, restraints = _build(robot)
    check_legs(leg_length(motion.positions))
    fps = motion.fps * math.ceil(RATE / motion.fps - 1e-3) if motion.fps < RATE else motion.fps
    person = smoothed(motion.resample(fps).positions - (0, 0, motion.floor_height), SMOOTHING * fps)
    origin = person[0, 0] * (1, 1, 0)  # float32 is coarse far from it
    person = person - origin
    frames, scale = segment_rotations(person, fps), float(limbs.legs[0].bones.sum()) / leg_length(person)

    goals, hips = _leg_goals(robot, limbs, person, frames, fps, scale)
    from_standing = frames[:, [INDEX["pelvis"], INDEX["spine3"]]] @ limbs.axes.T
    rotations = np.zeros((len(person), len(robot.rig.bodies), 3, 3), np.float32)
    turn_weights = np.zeros(len(robot.rig.bodies))
    for part, (body, weight) in enumerate(((limbs.pelvis, PELVIS_TURN), (limbs.chest, CHEST_TURN))):
        rotations[:, body] += weight * from_standing[:, part] @ robot.links.rotations[body]
        turn_weights[body] += weight
    rotations /= np.maximum(turn_weights, 1e-9)[:, None, None]
    guesses = np.tile(robot.rig.home, (len(person), 1))
    guesses[:, :3] = hips + from_standing[:, 0] @ (robot.standing[:3] - _middle(limbs.legs).place)
    guesses[:, 3:7] = to_quaternion(from_standing[:, 0] @ robot.links.rotations[0])

    def solve(goals: list[_Goal]) -> RobotMotion:
        kinematics = ForwardKinematics(robot.rig, 1, "float32")
        qpos = follow_markers(kinematics, guesses, _markers(robot, goals), rotations, turn_weights, restraints)
        return RobotMotion(robot, qpos.astype(float), fps)

    solved = solve(goals)
    if limbs.arms:  # which hang from wherever the trunk could bring the shoulders
        solved = solve(goals + _arm_goals(solved, limbs, person, scale))
    qpos = solved.smoothed(SMOOTHING / 2).qpos[:: round(fps / motion.fps)]
    qpos[:, :3] += scale * origin + (0, 0, robot.floor)
    qpos[:, 7:] = qpos[:, 7:].clip(*robot.ranges)
    note = f"Retargeted to the robot, at {scale:.2f} times the person's size."
    return RobotMotion(robot, qpos, motion.fps, motion.name, (*motion.notes, *robot.notes, note), motion.prompt)


def as_motion_of(robot: Robot, clip: Motion | RobotMotion) -> RobotMotion:
    """A person's clip is retargeted. A robot's may come from another file of the same robot."""
    if not isinstance(clip, RobotMotion):
        return retarget_to_robot(clip, robot)
    if clip.robot.joint_names != robot.joint_names:
        raise ValueError(f"The clip is of the rig {clip.rig.name!r}, whose joints are not those of {robot.rig.name!r}.")
    lift = np.pad([0, 0, robot.floor - clip.floor_height], (0, robot.rig.nq - 3))
    return clip if clip.robot is robot else replace(clip, robot=robot, qpos=clip.qpos + lift)


@lru_cache(8)
def _build(robot: Robot) -> tuple[Limbs, Restraints]:
    """A joint that a person's 22 say nothing of, such as a wrist or a neck, stays at home."""
    limbs, (low, high) = find_limbs(robot), robot.ranges
    margins = np.minimum(LIMIT_MARGIN, (high - low) / 4)
    free = np.column_stack([low + margins, high - margins])
    ranges = np.repeat(robot.rig.home[7:, None].clip(free[:, :1], free[:, 1:]), 2, axis=1)
    moved = np.concatenate([limbs.waist, *(limb.dofs for limb in (*limbs.legs, *limbs.arms))]) - 6
    ranges[moved] = free[moved]
    for pair_of_limbs, least in ((limbs.legs, KNEE_BEND), (limbs.arms, ELBOW_BEND)):
        for limb in pair_of_limbs:
            own = ranges[limb.hinge - 6]
            own[int(limb.sign < 0)] = np.clip(limb.straight + limb.sign * least, *own)
    rods, pairs = colliding_rods(robot)
    rods = [rod._replace(radius=rod.radius + CLEARANCE / 2) for rod in rods]
    ranges = np.vstack([np.tile((-np.inf, np.inf), (6, 1)), ranges])
    rest_weights = np.r_[np.zeros(6), np.full(len(low), REST)]
    return limbs, Restraints(ranges, rods, pairs, rest_weights, STEADINESS, -CLEARANCE)


def _middle(legs: list[Limb]) -> Point:
    return Point(legs[0].start.body, (legs[0].start.place + legs[1].start.place) / 2)


def _leg_goals(
    robot: Robot, limbs: Limbs, person: Array, frames: Array, fps: float, scale: float
) -> tuple[list[_Goal], Array]:
    """Also gives the path of the hips' middle, which is lowered wherever a leg could not reach its foot."""
    links, goals, middle = robot.links, [], _middle(limbs.legs)
    person_hips, pelvis = pair(person, "hip"), frames[:, INDEX["pelvis"]]
    wider = length(limbs.legs[0].start.place - middle.place) - scale * length(np.diff(person_hips, axis=1)).mean() / 2
    footings: list[Footing] = []
    ankles = []
    for side, sign, leg, index in zip(SIDES, (1, -1), limbs.legs, limbs.soles, strict=True):
        sole, ankle = robot.soles[index], INDEX[f"{side}_ankle"]
        corners = links.positions[sole.body] + sole.corners @ links.rotations[sole.body].T
        centre, spheres = corners.mean(axis=0), links.placed(sole.body, sole.spheres)
        spheres[:, :3] = (spheres[:, :3] - centre) @ limbs.axes
        foot = PersonFoot(person[:, ankle], person[:, INDEX[f"{side}_foot"]], frames[:, ankle])
        footings.append(footing := follow_foot(foot, fps, scale, spheres, sign * WIDENING * max(wider, 0)))
        weights = SWINGING + (PLANTED - SWINGING) * footing.planted
        for corner in corners:
            targets = footing.middles + footing.rotations @ ((corner - centre) @ limbs.axes)
            goals.append(_Goal(Point(sole.body, corner), targets, weights))
        ankles.append(footing.middles + footing.rotations @ ((leg.end.place - centre) @ limbs.axes))

    # The hips keep their way from the ankles, so that a taller or a flatter foot does not bend the knees.
    shifts = np.mean(ankles, axis=0) - scale * pair(person, "ankle").mean(axis=1)
    hips = scale * person_hips.mean(axis=1) + smoothed(shifts, 0.3 * fps)
    drops = []
    for leg, ankle in zip(limbs.legs, ankles, strict=True):
        span = hips + pelvis @ ((leg.start.place - middle.place) @ limbs.axes) - ankle
        reach = np.sqrt((leg.bones**2).sum() + 2 * leg.bones.prod() * np.cos(1.2 * KNEE_BEND))
        drops.append(span[:, 2] - np.sqrt((reach**2 - length(span[:, :2]) ** 2).clip(0)))
    needed = (np.array(drops) * [np.interp(own.middles[:, 2], (0.05, 0.15), (1, 0)) for own in footings]).max(axis=0)
    hips[:, 2] -= smoothed(maximum_filter1d(needed.clip(0, 0.1 * reach), round(0.2 * fps)), 0.08 * fps)  # pyright: ignore

    goals.append(_Goal(middle, hips, 1.0))
    for side, leg in enumerate(limbs.legs):
        thighs = direction(pair(person, "knee") - person_hips)[:, side]
        hip = hips + pelvis @ ((leg.start.place - middle.place) @ limbs.axes)
        goals.append(_Goal(leg.middle, hip + leg.bones[0] * thighs, KNEE))
    return goals, hips


def _arm_goals(solved: RobotMotion, limbs: Limbs, person: Array, scale: float) -> list[_Goal]:
    """Each bone points as the person's does. A hand that is on the floor is put there."""
    links, goals = solved.robot.links, []
    positions, rotations = (own[:, limbs.chest] for own in solved.measure("positions", "rotations"))
    shoulders, elbows, wrists = (pair(person, joint).swapaxes(0, 1) for joint in ("shoulder", "elbow", "wrist"))
    axes = rotations @ links.rotations[limbs.chest].T @ limbs.axes
    for sign, arm, shoulder, elbow, wrist in zip((1, -1), limbs.arms, shoulders, elbows, wrists, strict=True):
        start = positions + rotations @ (
            (arm.start.place - links.positions[limbs.chest]) @ links.rotations[limbs.chest]
        )
        upper, lower = direction(elbow - shoulder), direction(wrist - elbow)
        hanging = (direction(wrist - shoulder) * -axes[..., 2]).sum(axis=1, keepdims=True).clip(0) ** 2
        outward = sign * _abduction(solved.robot, limbs) * hanging * axes[..., 1]
        middle = start + arm.bones[0] * direction(upper + outward)
        end = middle + arm.bones[1] * direction(lower + outward)
        down = np.interp(wrist[:, 2], HAND_DOWN, (1, 0))
        end += down[:, None] * (scale * (wrist - (0, 0, HAND_DOWN[0] / 2)) - end)
        goals += [_Goal(arm.middle, middle, ELBOW * (1 - down / 2)), _Goal(arm.end, end, HAND + down * (2 - HAND))]
    return goals


def _abduction(robot: Robot, limbs: Limbs) -> float:
    """The radians by which a hanging arm must be held out to pass the hips. Otherwise it is caught behind them."""
    links, arm, rods = robot.links, limbs.arms[0], _build(robot)[1].rods
    of_arms = np.logical_or(*(links.below[links.dof_bodies[own.dofs[0]]] for own in limbs.arms))
    widest = max(
        (
            (links.positions[body] + links.rotations[body] @ end - arm.start.place) @ limbs.axes[:, 1] + radius
            for body, *ends, radius in rods
            for end in ends
            if not of_arms[body]
        ),
        default=0,
    )
    thickness = max((rod.radius for rod in rods if links.below[arm.middle.body, rod.body]), default=0)
    return float(np.clip((widest + thickness) / arm.bones.sum(), 0, MOST_ABDUCTION))


def _markers(robot: Robot, goals: list[_Goal]) -> Markers:
    links, bodies = robot.links, [goal.point.body for goal in goals]
    offsets = [(point.place - links.positions[point.body]) @ links.rotations[point.body] for point, _, _ in goals]
    weights = np.stack([np.broadcast_to(goal.weights, len(goal.targets)) for goal in goals], axis=1)
    return Markers(bodies, np.array(offsets), weights, np.stack([goal.targets for goal in goals], axis=1))
