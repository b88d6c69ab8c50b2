"""Which column is which joint, and in which order a quaternion is: by names, or else by what fits the robot."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....native.body.feet import path_to
from ....native.kinematics import ForwardKinematics
from ...body.joints import Array, direction, length, spread
from ..robot import Robot
from .recording import JointOrder, QuaternionOrder

PAST = 0.1  # rad: further past a limit than a retargeting leaves a joint
MOST_PAST = 2  # kinds of joint that may be so for a quarter of a clip, before their order is in doubt
CLEARLY, FITS = 0.03, 0.06  # of a misfit: a difference that decides, and the most that needs no rival
DOUBTFUL, UNLIKE = 0.09, 0.2  # misfits that a wrong order of joints always reaches, and mostly
LEANING = 0.7  # the cosine of a tilt from which the root is not upright


class Misfit(NamedTuple):
    """How unlike the robot's motion a reading of a file is."""

    total: float  # about in metres: 0.02 for a real clip
    upright: bool
    past: list[str]  # the joints that are far and long past their limits
    scrambled: bool  # more than a fault of one joint, or of one on each side, would explain


def breadth_first(robot: Robot) -> np.ndarray:
    """The bodies in Isaac's order, in which a welded body is no level of its own."""
    bodies = robot.rig.bodies
    depths = [sum(len(bodies[own].joints) for own in path_to(robot.rig, body)) for body in range(len(bodies))]
    return np.argsort(depths, kind="stable")


def joints_in(order: JointOrder, robot: Robot) -> np.ndarray:
    """The joint of each column."""
    if order == "model":
        return np.arange(len(robot.joint_names))
    return np.argsort(breadth_first(robot).argsort()[robot.links.dof_bodies[6:]], kind="stable")


def columns_by_name(names: Sequence[str], robot: Robot) -> tuple[np.ndarray, list[str]]:
    """The column of each joint, and the names that the robot lacks."""
    ours = robot.joint_names
    spelt = str if set(ours) <= set(names) or len(set(map(_plain, ours))) < len(ours) else _plain
    theirs, wanted = list(map(spelt, names)), list(map(spelt, ours))
    if twice := [name for name, own in zip(ours, wanted, strict=True) if theirs.count(own) > 1]:
        raise ValueError(f"it has two columns for the joint {twice[0]}.")
    unknown = [name for name, own in zip(names, theirs, strict=True) if own not in wanted]
    if missing := [name for name, own in zip(ours, wanted, strict=True) if own not in theirs]:
        others = f" It has {_some(unknown)}, which the robot lacks." if unknown else ""
        raise ValueError(
            f"it lacks the robot's {_some(missing)}.{others} Is it another robot's? If only the names differ, list "
            "the robot's in the file's order with joints=."
        )
    return np.array([theirs.index(own) for own in wanted]), unknown


def _plain(name: str) -> str:
    """Without letter case, a prefix such as "robot/", or the endings that exporters add."""
    return re.sub(r"([ _.]?(joint|dof|pos|position|angle))*$", "", name.lower().rpartition("/")[2].strip())


def _some(names: Sequence[str]) -> str:
    return ", ".join(name[:60] for name in names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4)


def as_wxyz(quaternions: Array, order: QuaternionOrder) -> Array:
    return quaternions if order == "wxyz" else np.roll(quaternions, 1, axis=1)


def misfit(robot: Robot, qpos: Array, fps: float, bodies: Array | None) -> Misfit:
    """A real clip stands on the floor on a flat foot that stays put, within its limits, and with its `bodies`."""
    frames = spread(len(qpos) - 1, 60)
    poses = qpos[np.r_[frames, frames + 1]]
    poses[:, 3:7] = direction(poses[:, 3:7])
    posed, count, links = ForwardKinematics(robot.level_rig, len(poses)).pose(poses), len(frames), robot.links
    feet = [sole.body for sole in robot.soles]
    lower = posed.clearances[:count, feet].argmin(axis=1)
    ups = np.einsum("fbj,bj->fb", posed.rotations[:count, :, 2], links.rotations[:, 2])
    speeds = length(posed.positions[count:, feet] - posed.positions[:count, feet]).min(axis=1) * fps
    past = abs(poses[:count, 7:] - poses[:count, 7:].clip(*robot.ranges))
    parts = [
        abs(posed.clearances[:count].min(axis=1)).clip(max=0.3).mean(),
        0.1 * min(np.quantile(speeds, 0.3), 2),
        0.05 * (1 - ups[:, 0]).mean(),
        0.05 * np.median(np.arccos(ups[np.arange(count), np.take(feet, lower)].clip(-1, 1))),
        0.1 * past.clip(max=1).sum(axis=1).mean(),
    ]
    if bodies is not None:
        apart = length(posed.positions[:count, :, None] - bodies[frames, None])
        parts.append(3 * min(apart.min(axis=1).mean(), apart.min(axis=2).mean()))  # either may have more bodies
    often = np.flatnonzero((past > PAST).mean(axis=0) > 0.25)
    total, kinds = float(sum(parts)), len(set(np.diff(robot.ranges, axis=0)[0, often].round(3)))
    scrambled = kinds > MOST_PAST or (kinds == MOST_PAST and total > UNLIKE)
    return Misfit(total, bool(ups[:, 0].mean() > LEANING), [robot.joint_names[own] for own in often], scrambled)


def is_clearly_better(one: Misfit, other: Misfit) -> bool:
    return one.total < min(other.total / 2, other.total - CLEARLY)


def choose_joint_order(misfits: dict[JointOrder, Misfit], usual: JointOrder | None) -> JointOrder:
    """The layout's `usual` one, unless the data are clearly against it."""
    best, worst = sorted(misfits, key=lambda order: misfits[order].total)
    decided = is_clearly_better(misfits[best], misfits[worst]) or (
        misfits[worst].scrambled and not misfits[best].scrambled
    )
    order = best if decided else usual
    if order and not misfits[order].scrambled:
        return order
    fault = (
        f"in the one that fits best, {_some(past)} are far past their limits" if (past := misfits[best].past) else ""
    )
    raise ValueError(
        f"its joints have no names, and the data do not settle their order{': ' * bool(fault)}{fault}. Give it with "
        "joints= (--joints): model, isaac for breadth first, or the joints' names."
    )


def choose_quaternion_order(misfits: dict[QuaternionOrder, Misfit], usual: QuaternionOrder) -> QuaternionOrder:
    """The layout's `usual` one, unless the data are clearly against it."""
    other: QuaternionOrder = "xyzw" if usual == "wxyz" else "wxyz"
    ours, theirs = misfits[usual], misfits[other]
    if is_clearly_better(theirs, ours) or (theirs.upright and not ours.upright and theirs.total < ours.total):
        return other
    if ours.upright or ours.total < max(FITS, 0.7 * theirs.total):
        return usual
    raise ValueError(
        "the robot neither stands upright nor rests on the floor, whether the root's quaternion is xyzw or wxyz. "
        "Give its order with quaternion= (--quaternion)."
    )
