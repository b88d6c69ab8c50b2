"""A robot's file, made ready to perform: on a level floor, with a servo at each driven joint and its feet found."""

import contextlib
import math
import os
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias
from xml.etree import ElementTree

import numpy as np

from ...native import Rig
from ...native.body.feet import LeglessError, find_soles, tread_of, treading_spheres
from ...native.body.floor import free_on_a_floor
from ...native.body.links import Links
from ...native.body.servos import Drive, drives_of, with_servos
from ...native.kinematics import Coordinates
from ...native.model.parts import IDENTITY, ZERO
from ...native.util.arguments import real_number

RigSource: TypeAlias = "Robot | Rig | str | os.PathLike[str]"

STIFFNESS = 2.5  # torque limits a radian
STIFFEST = 1.0  # of m g h, the weight times the root's height, for a radian. It is also the limit where a file has none
DAMPING, LEAST_DAMPING = 0.04, 0.01  # s: kd over kp
EXPLICIT = 1.0  # of a joint's apparent inertia: the most that kd dt may be. At 2, a saturated servo chatters
USUAL_TOP_SPEED = 30.0  # rad/s, about a small humanoid's fastest motors'. MJCF has no place for a limit of speed


class Sole(NamedTuple):
    """In the frame of the body that stands for the foot."""

    body: int
    corners: np.ndarray  # (4, 3): of the rectangle about what it treads on
    spheres: np.ndarray  # (n, 4): a centre and a radius for all of the foot that meets the floor


@dataclass(frozen=True, eq=False, repr=False)
class Robot:
    """Make one with `load_robot`. Its joints are hinges and slides, so `qpos[7:]` and `qvel[6:]` have one order."""

    rig: Rig
    standing: np.ndarray  # a `qpos` on flat feet, at height 0
    soles: tuple[Sole, ...]
    top_speeds: np.ndarray  # (joints,): as stated, or else the usual one, or where damping takes the whole torque
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Robot {self.rig.name!r}: {len(self.joint_names)} joints, {len(self.soles)} feet>"

    @cached_property
    def joint_names(self) -> list[str]:
        return [joint.name for joint in self.rig.joints[1:]]

    @cached_property
    def ranges(self) -> np.ndarray:
        """(2, joints)."""
        return np.array([joint.range for joint in self.rig.joints[1:]]).T

    @cached_property
    def driven(self) -> np.ndarray:
        """Each servo's joint, as an index of `joint_names`."""
        return np.array([self.joint_names.index(servo.joint) for servo in self.rig.actuators])

    @cached_property
    def torque_limits(self) -> np.ndarray:
        return np.array([servo.forcerange[1] for servo in self.rig.actuators])

    @cached_property
    def links(self) -> Links:
        """As it stands."""
        return Links(self.rig, self.standing)

    @cached_property
    def height(self) -> float:
        """Of its centre of mass, as it stands."""
        return float(self.links.inertia(self.links.below[0])[1][2])

    @property
    def floor(self) -> float:
        assert self.rig.ground
        return self.rig.ground.pos[2]

    @cached_property
    def level_rig(self) -> Rig:
        """With nothing but the floor around it."""
        return without_terrain(self.rig)


def load_robot(rig: RigSource, *, max_speed: float | None = None) -> Robot:
    """From a scene, a robot's MJCF or URDF file, or a `Rig`. `max_speed` is every joint's top speed, in rad/s."""
    robot = rig if isinstance(rig, Robot) else _prepared(id(loaded := Rig.load(rig)), loaded)
    if max_speed is not None:
        return replace(robot, top_speeds=np.full(len(robot.joint_names), real_number("max_speed", max_speed, 0.1, 1e6)))
    if isinstance(rig, str | os.PathLike) and (stated := _stated_speeds(Path(rig))):
        speeds = [stated.get(name, usual) for name, usual in zip(robot.joint_names, robot.top_speeds, strict=True)]
        return replace(robot, top_speeds=np.array(speeds))
    return robot


def without_terrain(rig: Rig) -> Rig:
    gone = {geom.name for geom in rig.terrain}
    pairs = tuple(pair for pair in rig.pairs if gone.isdisjoint((pair.first, pair.second)))
    return rig.replace(terrain=(), pairs=pairs) if gone else rig


@lru_cache(8)
def _prepared(_identity: int, rig: Rig) -> Robot:
    """Equal rigs may differ in their visuals."""
    notes = []
    if rig.terrain and not rig.ground:
        widest = max(rig.terrain, key=lambda geom: math.prod(geom.size[:2]))
        plane = replace(widest, kind="plane", size=(), pos=ZERO, quat=IDENTITY, vertices=(), field=None)
        rig = without_terrain(rig.replace(ground=plane, terrain=tuple(own for own in rig.terrain if own is not widest)))
        notes.append("The scene's ground is no plane, so a level floor of its material takes its place.")
    if not rig.ground and not any(geom.contype or geom.conaffinity for geom in rig.geoms):
        bodies = (replace(own, geoms=tuple(replace(geom, contype=1) for geom in own.geoms)) for own in rig.bodies)
        rig = rig.replace(bodies=tuple(bodies))
        notes.append("The file leaves its contacts to a scene, so every shape is assumed to meet the floor alone.")
    rig, added = free_on_a_floor(rig)
    if ball := next((joint for joint in rig.joints[1:] if joint.nq > 1), None):
        raise ValueError(
            f"The rig {rig.name!r} has the ball joint {ball.name!r}, but a robot's motion has one number for each "
            "joint. Give it hinges, or leave the rig out to use a person's body."
        )
    if not (drives := drives_of(rig)):
        raise ValueError(f"The rig {rig.name!r} has no joint to drive, so it can perform no motion.")
    standing, soles = _stance(rig)
    strength = STIFFEST * rig.mass * -rig.gravity[2] * standing[2]
    if unlimited := sum(math.isinf(drive.limit) for drive in drives):
        notes.append(f"{unlimited} of {len(drives)} joints have no torque limit, so {strength:.0f} N m is assumed.")
    rig = with_servos(rig, _with_gains(Links(rig, standing), drives, strength))
    if rig.integrator in ("Euler", "RK4"):  # the servos' damping must be implicit
        rig = rig.replace(integrator="implicitfast")
    limits = {servo.joint: servo.forcerange[1] for servo in rig.actuators}
    damped = [limits.get(own.name, math.inf) / own.damping if own.damping else math.inf for own in rig.joints[1:]]
    return Robot(rig, standing, soles, np.minimum(damped, USUAL_TOP_SPEED), (*added, *notes))


def _stance(rig: Rig) -> tuple[np.ndarray, tuple[Sole, ...]]:
    """Of the pose as drawn and the keyframes, the first with the most feet on the ground, and those the flattest."""
    found, treading = [], treading_spheres(rig)
    for qpos in (Coordinates(rig).within_limits(rig.qpos0), *(np.array(key) for _, key in rig.keyframes)):
        qpos[:3] = 0
        qpos[3:7] /= np.linalg.norm(qpos[3:7])
        links = Links(rig, qpos)
        placed = [links.placed(body, own) for body, own in enumerate(treading)]
        lowest = np.array([(own[:, 2] - own[:, 3]).min(initial=np.inf) for own in placed])
        qpos[2] = height = -lowest.min()
        with contextlib.suppress(LeglessError):
            feet = find_soles(rig, links.positions + qpos[:3], lowest + height, None)
            found.append((qpos, tuple(_sole(links, foot[-1], np.vstack([placed[i] for i in foot])) for foot in feet)))
    if not found:
        raise ValueError(f"The rig {rig.name!r} has no legs to stand on. Give it a keyframe in which it stands.")
    return max(found, key=lambda own: (len(own[1]), round(10 * np.ptp(own[1][0].corners, axis=0).max())))


def _sole(links: Links, body: int, spheres: np.ndarray) -> Sole:
    """The root is at the origin. The rectangle's sides lie along the world's axes."""
    tread = tread_of(spheres, -(spheres[:, 2] - spheres[:, 3]).min())
    (back, right, bottom), (front, left, _) = tread.min(axis=0), tread.max(axis=0)
    corners = np.array([(x, y, bottom) for x in (front, back) for y in (left, right)])
    own = (np.vstack([corners, spheres[:, :3]]) - links.positions[body]) @ links.rotations[body]
    return Sole(body, own[:4], np.column_stack([own[4:], spheres[:, 3]]))


def _with_gains(links: Links, drives: list[Drive], strength: float) -> list[Drive]:
    """They are only the way in which the search gives torques, so they are as firm as the time step allows."""
    rig, inertias = links.rig, 1 / np.diag(np.linalg.inv(links.mass_matrix()))
    servos = []
    for drive in drives:
        limit = drive.limit if math.isfinite(drive.limit) else strength
        most_kd = EXPLICIT * float(inertias[rig.qvel_slices[drive.joint.name].start]) / rig.dt
        kp = min(STIFFNESS * limit, strength, most_kd / LEAST_DAMPING)
        servos.append(drive._replace(limit=float(limit), kp=float(kp), kd=float(min(DAMPING * kp, most_kd))))
    return servos


def _stated_speeds(file: Path) -> dict[str, float]:
    """A URDF's limits of velocity, by the joint's name. The file has been read as a rig, so it is sound."""
    if file.suffix.lower() != ".urdf":
        return {}
    speeds = {}
    with contextlib.suppress(ElementTree.ParseError, ValueError):
        for joint in ElementTree.parse(file).iterfind("joint"):
            for limit in joint.iterfind("limit[@velocity]"):
                speeds[joint.get("name", "")] = float(limit.attrib["velocity"])
    return {name: speed for name, speed in speeds.items() if 0 < speed < math.inf}
