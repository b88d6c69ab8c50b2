"""Sensors of what touches or enters something: touch, contact and insidesite."""

from collections.abc import Callable

import numpy as np

from ..model.sensors import REDUCTIONS, Sensor, Target
from ..rotations import cross
from .contact_list import Contacts
from .frames import Frame
from .parts import WORLD, object_name
from .snapshot import Snapshot
from .volumes import dot, ray_meets


def _in_site(now: Snapshot, site: Target, worlds: np.ndarray, points: np.ndarray, rays: np.ndarray) -> np.ndarray:
    frame = Frame(now, site)
    starts = frame.local(points - frame.position[worlds], worlds)
    return ray_meets(now.parts.sites[site[1]][1], starts, frame.local(rays, worlds))


def _totals(now: Snapshot, contacts: Contacts, values: np.ndarray) -> np.ndarray:
    """(worlds, columns): the sums over each world's contacts."""
    return np.stack([np.bincount(contacts.world, column, now.worlds) for column in values.T], axis=1)


def _touch(now: Snapshot, sensor: Sensor) -> np.ndarray:
    """The normal forces on the site's body. A soft contact may lie behind the site, so its outward ray counts."""
    name, contacts = object_name(sensor), now.contacts
    first, second = (
        now.parts.geom_bodies[own] == now.parts.sites[name][0] for own in (contacts.first, contacts.second)
    )
    own = contacts.take(first | second).swapped(second[first | second])
    felt = _in_site(now, ("site", name), own.world, own.point, own.normal)
    return _totals(now, own, (felt * dot(own.force, own.normal).clip(min=0))[:, None])


def _inside(now: Snapshot, sensor: Sensor) -> np.ndarray:
    assert sensor.reference
    points = Frame(now, sensor.object).position
    return _in_site(now, sensor.reference, np.arange(now.worlds), points, 0 * points)[:, None]


def _matching(now: Snapshot, sensor: Sensor) -> Contacts:
    """Each is turned, if it must be, so that its normal points from the sensor's object to its reference."""
    contacts, holds = now.contacts, now.parts.holds
    forwards = holds(sensor.object, contacts.first) & holds(sensor.reference, contacts.second)
    matches = forwards | holds(sensor.object, contacts.second) & holds(sensor.reference, contacts.first)
    turned = ~forwards[matches]
    own = contacts.take(matches).swapped(turned)
    own.tangent[turned] *= -1
    if sensor.object and sensor.object[0] == "site":
        return own.take(_in_site(now, sensor.object, own.world, own.point, 0 * own.point))
    return own


def _contact(now: Snapshot, sensor: Sensor) -> np.ndarray:
    """Slots of the sensor's data, filled in the order of its reduction. The rest are zero."""
    contacts, reduction, slots = _matching(now, sensor), REDUCTIONS[sensor.parameters[1]], sensor.parameters[2]
    counts = np.bincount(contacts.world, minlength=now.worlds)
    if reduction == "netforce":
        contacts = _net(now, contacts).take(counts > 0)
    elif reduction != "none":
        strength = dot(contacts.force, contacts.force) + dot(contacts.torque, contacts.torque)
        contacts = contacts.take(
            np.lexsort((contacts.distance if reduction == "mindist" else -strength, contacts.world))
        )
    places = np.arange(len(contacts.world)) - np.searchsorted(contacts.world, contacts.world)
    own, places = contacts.take(places < slots), places[places < slots]

    def in_contact_frame(vectors: np.ndarray) -> np.ndarray:
        return np.stack([dot(vectors, axis) for axis in (own.normal, own.tangent, cross(own.normal, own.tangent))], 1)

    fields: dict[str, Callable[[], np.ndarray]] = {
        "found": lambda: counts[own.world, None],
        "force": lambda: in_contact_frame(own.force),
        "torque": lambda: in_contact_frame(own.torque),
        "dist": lambda: own.distance[:, None],
        "pos": lambda: own.point,
        "normal": lambda: own.normal,
        "tangent": lambda: own.tangent,
        "linvel": lambda: in_contact_frame(_relative_motion(now, own)[1]),
        "angvel": lambda: in_contact_frame(_relative_motion(now, own)[0]),
    }
    result = np.zeros((now.worlds, slots, sensor.size // slots))
    result[own.world, places] = np.hstack([fields[name]() for name in sensor.data])
    return result.reshape(now.worlds, -1)


def _net(now: Snapshot, contacts: Contacts) -> Contacts:
    """For each world, one contact in the world's axes with the effect of all, at their centroid weighted by force."""
    weights = np.sqrt(dot(contacts.force, contacts.force))[:, None].astype(float)
    point = _totals(now, contacts, weights * contacts.point) / _totals(now, contacts, weights).clip(min=1e-15)
    torques = contacts.torque + cross(contacts.point - point[contacts.world], contacts.force)
    none, (normal, tangent) = np.zeros(now.worlds, int), np.eye(3)[:2, None].repeat(now.worlds, axis=1)
    force, torque = _totals(now, contacts, contacts.force), _totals(now, contacts, torques)
    return Contacts(np.arange(now.worlds), none, none, none, point, normal, tangent, force, torque)


def _relative_motion(now: Snapshot, contacts: Contacts) -> np.ndarray:
    """(2, contacts, 3): the angular and linear velocity of the second body against the first, at the point."""
    state, motions = now.kinematics, []
    for geoms in (contacts.first, contacts.second):
        bodies = now.parts.geom_bodies[geoms]
        spin, own = state.angular_velocities[contacts.world, bodies], (contacts.world, bodies)
        velocity = state.velocities[own] + cross(spin, contacts.point - state.positions[own])
        motions.append(np.stack([spin, velocity]) * (bodies != WORLD)[:, None])
    return motions[1] - motions[0]


READERS = {"touch": _touch, "contact": _contact, "insidesite": _inside}
