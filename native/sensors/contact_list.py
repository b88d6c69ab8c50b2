"""All the worlds' contacts as one flat list, in the conventions of MuJoCo's `mjData.contact`."""

from typing import NamedTuple

import numpy as np

from ..extension import Tables
from .parts import Parts

CONTACT_FIELDS = ("self_contacts", "ground_contacts")
# The columns of a slot, as `report_contacts` in native/src/report.h writes them.
KEY, DISTANCE = 0, 1
POINT, NORMAL, TANGENT, FORCE, TORQUE = (slice(first, first + 3) for first in range(2, 17, 3))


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


def read_contacts(parts: Parts, tables: Tables, with_itself: np.ndarray, with_ground: np.ndarray) -> Contacts:
    """From the solver's slots, (worlds, slots, columns). The result is sorted by world, by bodies and by geoms."""
    (own_worlds, own), (ground_worlds, ground) = _filled(with_itself), _filled(with_ground)
    pairs = tables["pairs"][(own[:, KEY].astype(int) - 1) % max(len(tables["pairs"]), 1)]
    grounded = tables["grounded"][(ground[:, KEY].astype(int) - 1) % max(len(tables["grounded"]), 1)]
    static = np.zeros(len(grounded), int)
    pushed = np.concatenate([pairs["first"], grounded["first"]]) + parts.static_geoms
    pushing = np.concatenate([pairs["second"] + parts.static_geoms, static])
    worlds, rows = np.concatenate([own_worlds, ground_worlds]), np.concatenate([own, ground])
    columns = (rows[:, field] for field in (DISTANCE, POINT, NORMAL, TANGENT, FORCE, TORQUE))
    kinds, bodies = parts.geom_kinds, parts.geom_bodies
    backwards = (kinds[pushing] > kinds[pushed]) | (kinds[pushing] == kinds[pushed]) & (pushing > pushed)
    low, high = np.minimum(pushing, pushed), np.maximum(pushing, pushed)
    order = np.lexsort((high, low, bodies[high], bodies[low], worlds))
    return Contacts(worlds, pushing, pushed, *columns).swapped(backwards).take(order)


def _filled(slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    worlds, places = np.nonzero(slots[..., KEY])
    return worlds, slots[worlds, places]
