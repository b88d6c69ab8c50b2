"""All the worlds' contacts as one flat list, in the conventions of MuJoCo's `mjData.contact`."""

from typing import NamedTuple

import numpy as np

from ..extension import Tables
from .parts import Parts

CONTACT_FIELDS = ("self_contacts", "ground_contacts")
# The columns of a slot, as `report_contacts` in native/src/report.h writes them.
KEY, DISTANCE = 0, 1
POINT, NORMAL, TANGENT, FORCE, TORQUE = (slice(first, first + 3) for first in range(2, 17, 3))
PLANE = -1  # in place of a material of the terrain


class Contacts(NamedTuple):
    """In the world's frame. The normal points from the first geom to the second, on which the force and torque act."""

    world: np.ndarray
    first: np.ndarray  # indices into `rig.geoms`
    second: np.ndarray
    distance: np.ndarray
    point: np.ndarray
    normal: np.ndarray
    tangent: np.ndarray
    force: np.ndarray
    torque: np.ndarray

    def take(self, chosen: np.ndarray) -> "Contacts":
        return Contacts(*(values[chosen] for values in self))

    def swapped(self, where: np.ndarray) -> "Contacts":
        """With the two geoms of these contacts exchanged. The tangents stay."""
        sign = np.where(where, -1, 1).astype(self.normal.dtype)[:, None]
        return self._replace(
            first=np.where(where, self.second, self.first),
            second=np.where(where, self.first, self.second),
            normal=sign * self.normal,
            force=sign * self.force,
            torque=sign * self.torque,
        )


class ContactReader:
    """Knows which geoms a slot's key names. A key is 1 + its candidate + the count of candidates times its feature."""

    def __init__(self, parts: Parts, tables: Tables) -> None:
        self._parts, self._tables = parts, tables
        self._obstacle_geoms = bool(parts.rig.ground) + tables["obstacle_geoms"]
        self._materials = np.full(len(tables["grounded"]), PLANE)
        places = np.flatnonzero(tables["terrain_candidates"] >= 0)
        self._materials[tables["terrain_candidates"][places]] = places // max(len(tables["geoms"]), 1)

    def read(self, with_itself: np.ndarray, with_ground: np.ndarray) -> Contacts:
        """From the solver's slots, (worlds, slots, columns). The result is sorted by world, by bodies and by geoms."""
        parts, tables = self._parts, self._tables
        (own_worlds, own), (ground_worlds, ground) = _filled(with_itself), _filled(with_ground)
        pairs = tables["pairs"][(own[:, KEY].astype(int) - 1) % len(tables["pairs"])]
        features, candidates = np.divmod(ground[:, KEY].astype(int) - 1, len(tables["grounded"]))
        static = self._static_geoms(self._materials[candidates], features, ground[:, POINT])
        pushed = np.concatenate([pairs["first"], tables["grounded"]["first"][candidates]]) + parts.static_geoms
        pushing = np.concatenate([pairs["second"] + parts.static_geoms, static])
        worlds, rows = np.concatenate([own_worlds, ground_worlds]), np.concatenate([own, ground])
        columns = (rows[:, field] for field in (DISTANCE, POINT, NORMAL, TANGENT, FORCE, TORQUE))
        kinds, bodies = parts.geom_kinds, parts.geom_bodies
        backwards = (kinds[pushing] > kinds[pushed]) | (kinds[pushing] == kinds[pushed]) & (pushing > pushed)
        low, high = np.minimum(pushing, pushed), np.maximum(pushing, pushed)
        order = np.lexsort((high, low, bodies[high], bodies[low], worlds))
        return Contacts(worlds, pushing, pushed, *columns).swapped(backwards).take(order)

    def _static_geoms(self, materials: np.ndarray, features: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Each obstacle has a run of features. In a large terrain they begin again: then the nearest counts."""
        obstacles, geoms, least = self._tables["obstacles"], np.zeros(len(points), int), np.full(len(points), np.inf)
        if not len(obstacles):
            return geoms
        starts = obstacles["first_feature"]
        for lap in np.split(np.arange(len(starts)), 1 + np.flatnonzero(np.diff(starts) <= 0)):
            found = lap[np.searchsorted(starts[lap], features, "right") - 1]
            outside = np.maximum(obstacles["low"][found] - points, points - obstacles["high"][found]).max(axis=1)
            nearer = (obstacles["material"][found] == materials) & (outside < least)
            geoms[nearer], least[nearer] = self._obstacle_geoms[found[nearer]], outside[nearer]
        return geoms


def _filled(slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    worlds, places = np.nonzero(slots[..., KEY])
    return worlds, slots[worlds, places]
