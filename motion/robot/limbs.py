"""A humanoid robot's legs, arms and trunk, from its shape and its joints' axes. No name is read."""

from typing import NamedTuple

import numpy as np

from ...native.body.feet import path_to
from ...native.body.links import Links, spheres_of
from ..body.joints import Array, direction, length
from .robot import Robot

UP = np.array([0.0, 0.0, 1.0])
ONE_WAY = 0.5  # rad: a knee or an elbow that bends this much further one way has that as its natural way
FAR = 0.7  # of the most by which any axis of a limb misses its nearer end
SHORTEST_ARM = 0.3  # of a leg


class Point(NamedTuple):
    body: int
    place: Array  # in the world, as the robot stands


class Limb(NamedTuple):
    start: Point  # the hip or the shoulder
    middle: Point  # the knee or the elbow
    end: Point  # the ankle or the hand
    dofs: np.ndarray  # those that place its end, as indices of `qvel`
    hinge: int  # the middle's
    straight: float  # the hinge's angle at which the limb is straight
    sign: float  # the way in which it bends from there

    @property
    def bones(self) -> Array:
        return length(np.diff([self.start.place, self.middle.place, self.end.place], axis=0))


class Limbs(NamedTuple):
    """Of each pair, the left is first."""

    legs: list[Limb]
    arms: list[Limb]  # none, on a robot that has no pair that bends
    soles: list[int]  # each leg's, of the robot's
    pelvis: int
    chest: int
    waist: np.ndarray  # the degrees of freedom between those two bodies
    axes: Array  # (3, 3): its columns point forward, left and up


def find_limbs(robot: Robot) -> Limbs:
    rig, links = robot.rig, robot.links
    if len(robot.soles) != 2:
        raise _refusal(robot, f"it stands on {len(robot.soles)} feet")
    pelvis, paths = _parted(robot, *(sole.body for sole in robot.soles))
    middles = [
        links.positions[sole.body] + links.rotations[sole.body] @ sole.corners.mean(axis=0) for sole in robot.soles
    ]
    left = direction((middles[0] - middles[1]) * (1, 1, 0))
    toes = sum(middles) - sum(links.positions[links.link[sole.body]] for sole in robot.soles)
    ahead = toes if abs(np.cross(left, UP) @ toes) > 0.02 * robot.height else np.array([1.0, 0, 0])
    order = [0, 1] if np.cross(left, UP) @ ahead >= 0 else [1, 0]
    left = left * (1 - 2 * order[0])
    axes = np.column_stack([np.cross(left, UP), left, UP])

    legs = [_limb(robot, paths[side], middles[side], -axes[:, 0], is_leg=True) for side in order]
    legs = [leg for leg in legs if leg]
    if len(legs) < 2:
        raise _refusal(robot, "a leg has no knee")
    if loose := set(np.concatenate([leg.dofs for leg in legs]) - 6) - set(robot.driven):
        raise _refusal(robot, f"no motor drives {robot.joint_names[min(loose)]!r}, in a leg")
    chest, arms = _arms(robot, {body for path in paths for body in path}, axes, legs[0].bones.sum())
    trunk = set(path_to(rig, pelvis)) ^ set(path_to(rig, chest)) if arms else set()
    waist = np.flatnonzero(np.isin(links.dof_bodies, list(trunk)))
    return Limbs(legs, arms, order, pelvis, chest if arms else pelvis, waist, axes)


def _refusal(robot: Robot, fault: str) -> ValueError:
    return ValueError(
        f"A person's motion cannot be retargeted to the rig {robot.rig.name!r}: {fault}. Give a clip of its own joints."
    )


def _parted(robot: Robot, first: int, second: int) -> tuple[int, list[list[int]]]:
    """The last body that holds both, and the way on to each."""
    paths = [path_to(robot.rig, body) for body in (first, second)]
    shared = len(set(paths[0]) & set(paths[1]))
    return paths[0][shared - 1], [path[shared:] for path in paths]


def _arms(robot: Robot, legs: set[int], axes: Array, leg_length: float) -> tuple[int, list[Limb]]:
    """The longest branch to each side of the middle."""
    rig, links = robot.rig, robot.links
    leaves = set(range(len(rig.bodies))) - {body.parent for body in rig.bodies}
    leaves = [leaf for leaf in sorted(leaves) if legs.isdisjoint(path_to(rig, leaf))]
    tips = {leaf: _tip(links, leaf) for leaf in leaves}

    def reach(leaf: int) -> float:
        return float(length(np.diff([*links.positions[path_to(rig, leaf)], tips[leaf]], axis=0)).sum())

    aside = {leaf: (links.positions[leaf] - links.positions[0]) @ axes[:, 1] for leaf in leaves}
    sides = [[leaf for leaf in leaves if sign * aside[leaf] > 0.1 * leg_length] for sign in (1, -1)]
    if not all(sides):
        return 0, []
    hands = [max(side, key=reach) for side in sides]
    chest, paths = _parted(robot, *hands)
    arms = [_limb(robot, path, tips[path[-1]], axes[:, 0], is_leg=False) for path in paths]
    arms = [arm for arm in arms if arm and arm.bones.sum() > SHORTEST_ARM * leg_length]
    return chest, arms * (len(arms) == 2)


def _tip(links: Links, leaf: int) -> Array:
    """The far end of a last link: of its shapes or, where those say less, of a rod with its centre of mass."""
    members = np.flatnonzero(links.link == links.link[leaf]).tolist()
    origin = links.positions[links.link[leaf]]
    along = links.inertia(links.link == links.link[leaf])[1] - origin
    shapes = [links.placed(body, spheres_of(geom))[:, :3] for body in members for geom in links.rig.bodies[body].geoms]
    extents = (np.vstack([links.positions[members], *shapes]) - origin) @ direction(along)
    return origin + direction(along) * max(extents.max(), 1.5 * length(along))


def _limb(robot: Robot, path: list[int], tip: Array, bends_to: Array, is_leg: bool) -> Limb | None:
    """Its middle is the first hinge whose axis is far from both its ends. A free one bends its tip `bends_to`."""
    links = robot.links
    dofs = np.flatnonzero(np.isin(links.dof_bodies, path) & links.dof_axes.any(axis=1))
    if len(dofs) < 2:
        return None
    anchors, axes = links.dof_anchors[dofs], links.dof_axes[dofs]
    levers = np.minimum(*(length(np.cross(end - anchors, axes)) for end in (anchors[0], tip)))
    place = int(np.argmax(levers[1:] >= FAR * levers[1:].max())) + 1
    hinge, middle, axis = int(dofs[place]), anchors[place], axes[place]
    if levers[place] < 0.15 * (length(middle - anchors[0]) + length(tip - middle)):
        return None
    start = _meeting(anchors[:place], axes[:place])
    start = start + is_leg * axis * ((middle - start) @ axis)  # into the plane in which the knee bends
    end = _meeting(anchors[place + 1 :], axes[place + 1 :]) if is_leg and place + 1 < len(dofs) else tip
    upper, lower = (bone - axis * (bone @ axis) for bone in (middle - start, end - middle))
    straight = robot.standing[hinge + 1] - np.arctan2(np.cross(upper, lower) @ axis, upper @ lower)
    room = (robot.ranges[:, hinge - 6] - straight).clip(-3, 3).sum()
    sign = np.sign(room) if abs(room) > ONE_WAY else np.copysign(1, np.cross(axis, lower) @ bends_to)
    points = (
        Point(robot.rig.bodies[path[0]].parent, start),
        Point(links.dof_bodies[hinge], middle),
        Point(path[-1], end),
    )
    return Limb(*points, dofs if is_leg else dofs[: place + 1], hinge, float(straight), float(sign))


def _meeting(anchors: Array, axes: Array) -> Array:
    """The point nearest to these lines. Along parallel ones, it is at their anchors."""
    across = np.eye(3) - 0.999 * axes[:, :, None] * axes[:, None]
    return np.linalg.solve(across.sum(axis=0), np.einsum("nij,nj->i", across, anchors))
