"""Sensors of a frame that is fixed in a body: its pose, its motion, and the load that the body's parent puts on it."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..model.parts import IDENTITY, ZERO
from ..model.sensors import Sensor, Target
from ..rotations import cross, inverse, multiply, to_matrix, within
from .parts import WORLD
from .snapshot import Snapshot


def along(axes: np.ndarray, components: ArrayLike) -> np.ndarray:
    """The vector with these components along a matrix's columns. Unlike `@`, it rounds alike in any batch."""
    return within(axes.swapaxes(-1, -2), components)


class Frame:
    """Of a site, a geom, a body ("xbody") or its principal axes of inertia ("body"). Vectors are the world's."""

    def __init__(self, now: Snapshot, target: Target | None) -> None:
        self.now = now
        self.body, offset, self._quat = _attachment(now, target or ("xbody", ""))
        if self.body == WORLD:
            self._body_axes, origin = np.eye(3), np.zeros((now.worlds, 3))
            velocity = self.angular_velocity = origin
        else:
            own, body = now.kinematics, self.body
            self._body_axes, origin = own.rotations[:, body], own.positions[:, body]
            velocity, self.angular_velocity = own.velocities[:, body], own.angular_velocities[:, body]
        arm = along(self._body_axes, offset)
        self.position, self.velocity = origin + arm, velocity + cross(self.angular_velocity, arm)

    @cached_property
    def _own_axes(self) -> np.ndarray:
        return to_matrix(self._quat)

    @property
    def orientation(self) -> np.ndarray:
        return multiply(self.now.orientation(self.body), self._quat)

    def axis(self, index: int) -> np.ndarray:
        return along(self._body_axes, self._own_axes[:, index])

    def local(self, vectors: ArrayLike, worlds: np.ndarray | slice = slice(None)) -> np.ndarray:
        """In the frame's own axes. `worlds` says whose each vector is, if there is not one for each."""
        axes = self._body_axes if self.body == WORLD else self._body_axes[worlds]
        return within(self._own_axes, within(axes, vectors))

    def accelerations(self) -> tuple[np.ndarray, np.ndarray]:
        """Angular and linear. The second is what an accelerometer feels: at rest, the opposite of gravity."""
        if self.body == WORLD:
            return np.zeros(3), np.negative(self.now.rig.gravity)
        angular, linear, arm = self._about_centre("cacc")
        return angular, linear + cross(angular, arm) + cross(self.angular_velocity, self.velocity)

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        """The torque about the frame's origin, and the force."""
        if self.body == WORLD:
            raise ValueError(
                "A force or torque sensor cannot be read on the world, which has no parent. Move its site."
            )
        torque, force, arm = self._about_centre("cfrc_int")
        return torque - cross(arm, force), force

    def _about_centre(self, field: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The halves of a spatial vector about the rig's centre of mass, and the way from there to the frame."""
        spatial, centre = self.now.forward(field, "centre_of_mass")
        return spatial[:, self.body, :3], spatial[:, self.body, 3:], self.position - centre


def _attachment(now: Snapshot, target: Target) -> tuple[int, ArrayLike, ArrayLike]:
    """The body, and the pose in it. A world may have centres of mass and of geoms of its own."""
    (kind, name), parts = target, now.parts
    if kind == "site":
        body, site = parts.sites[name]
        return body, site.pos, site.quat
    if kind == "geom":
        index = parts.geoms[name]
        geom, body = now.rig.geoms[index], int(parts.geom_bodies[index])
        centre = geom.pos if body == WORLD else now.parameters["shape"]["centre"][:, index - parts.static_geoms]
        return body, centre, geom.quat
    body = parts.bodies.get(name, WORLD)
    if kind == "xbody" or body == WORLD:
        return body, ZERO, IDENTITY
    return body, now.parameters["inertia"]["centre"][:, body], now.rig.bodies[body].inertial.quat


def _relative(now: Snapshot, sensor: Sensor) -> np.ndarray:
    """As an observer sees it who rides on the reference frame."""
    own, reference = Frame(now, sensor.object), Frame(now, sensor.reference)
    match sensor.kind:
        case "framequat":
            return multiply(inverse(reference.orientation), own.orientation)
        case "framepos":
            seen = own.position - reference.position
        case "frameangvel":
            seen = own.angular_velocity - reference.angular_velocity
        case "framelinvel":
            carried = cross(reference.angular_velocity, own.position - reference.position)
            seen = own.velocity - reference.velocity - carried
        case _:
            seen = own.axis("xyz".index(sensor.kind.removeprefix("frame")[0]))
    return reference.local(seen)


def _mounted(now: Snapshot, sensor: Sensor) -> np.ndarray:
    """An instrument that reads in its site's axes."""
    site = Frame(now, sensor.object)
    match sensor.kind:
        case "gyro":
            felt = site.angular_velocity
        case "velocimeter":
            felt = site.velocity
        case "magnetometer":
            felt = now.rig.magnetic
        case "accelerometer":
            felt = site.accelerations()[1]
        case _:
            felt = site.load()[sensor.kind == "force"]
    return site.local(felt)


def _acceleration(now: Snapshot, sensor: Sensor) -> np.ndarray:
    return Frame(now, sensor.object).accelerations()[sensor.kind == "framelinacc"]


READERS = {
    **{f"frame{own}": _relative for own in ("pos", "quat", "xaxis", "yaxis", "zaxis", "linvel", "angvel")},
    **dict.fromkeys(("gyro", "velocimeter", "magnetometer", "accelerometer", "force", "torque"), _mounted),
    **dict.fromkeys(("framelinacc", "frameangacc"), _acceleration),
}
