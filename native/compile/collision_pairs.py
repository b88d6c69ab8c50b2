"""Every pair of geoms that may touch, filtered by MuJoCo's rules, and the tables of their contacts."""

import numpy as np

from ..extension import GEOM_KINDS
from ..model.description import RigDescription
from ..model.parts import Geom, Pair
from .softness import Record, mixed, surface_record

MAX_PAIRS = 131_072
POINTS = {"sphere": 1, "capsule": 2, "box": 8}


def last_dofs(rig: RigDescription) -> list[int]:
    """For each body, the last degree of freedom that moves it; -1 if it is welded to the world."""
    last, count = [], 0
    for body in rig.bodies:
        count += sum(joint.nv for joint in body.joints)
        last.append(count - 1 if body.joints or body.parent < 0 else last[body.parent])
    return last


def colliding_pairs(rig: RigDescription) -> np.ndarray:
    """Indices of geoms, (pairs, 2), with a box second. A body passes through its parent, unless that is fixed."""
    last = np.array(last_dofs(rig))
    above = np.full(len(last), -1)  # the welded group that holds this body's group
    for index, body in enumerate(rig.bodies[1:], 1):
        above[index] = last[body.parent] if body.joints else above[body.parent]
    allowed = (last[:, None] != last) & ~((above[:, None] == last) & (last >= 0) & rig.option.filterparent)
    index_of = {name: index for index, name in enumerate(rig.body_names)}
    for first, second in rig.excludes:
        allowed[index_of[first], index_of[second]] = False
    allowed &= allowed.T

    rows = [(i, g.contype, g.conaffinity, g.kind == "box") for i, body in enumerate(rig.bodies) for g in body.geoms]
    owner, contype, conaffinity, is_box = np.array(rows, np.int64).reshape(-1, 4).T
    attracts = (contype[:, None] & conaffinity) != 0
    collides = (attracts | attracts.T) & allowed[np.ix_(owner, owner)]
    place = {geom.name: index for index, geom in enumerate(geom for body in rig.bodies for geom in body.geoms)}
    for pair in rig.pairs:
        if pair.first in place and pair.second in place:
            first, second = sorted((place[pair.first], place[pair.second]))
            collides[first, second] = last[owner[first]] != last[owner[second]]
    pairs = np.argwhere(np.triu(collides))
    if len(pairs) > MAX_PAIRS:
        raise ValueError(
            f"The rig has {len(pairs)} pairs of geoms that may collide, but at most {MAX_PAIRS} are supported. "
            "Narrow them with contype and conaffinity."
        )
    return np.where(is_box[pairs[:, :1]] > is_box[pairs[:, 1:]], pairs[:, ::-1], pairs)


class Surfaces:
    """The parameters of each two geoms' contacts."""

    def __init__(self, rig: RigDescription, dt: float) -> None:
        self._option, self._dt = rig.option, dt
        self._explicit = {frozenset((pair.first, pair.second)): pair for pair in rig.pairs}

    def explicit(self, first: Geom, second: Geom) -> Pair | None:
        return self._explicit.get(frozenset((first.name, second.name)))

    def collide(self, first: Geom, second: Geom) -> bool:
        """For a moving geom and a static one."""
        return bool(
            first.contype & second.conaffinity or first.conaffinity & second.contype or self.explicit(first, second)
        )

    def record(self, first: Geom, second: Geom) -> Record:
        return surface_record(
            self.explicit(first, second) or mixed(first, second, self._option), self._dt, self._option
        )


def collision_tables(rig: RigDescription, dt: float, by_point: bool) -> tuple[dict[str, list[Record]], int]:
    """The geoms and their candidates, and how many of their points can touch the plane.

    With `by_point`, each of those points is a candidate of its own, as XPBD wants.
    """
    owners = [index for index, body in enumerate(rig.bodies) for _ in body.geoms]
    geoms = [geom for body in rig.bodies for geom in body.geoms]
    last, surfaces = np.array(last_dofs(rig))[owners].tolist(), Surfaces(rig, dt)
    tables: dict[str, list[Record]] = {"geoms": [], "grounded": []}
    points = 0
    for index, geom in enumerate(geoms):
        record = {"kind": GEOM_KINDS[geom.kind], "body": owners[index], "ground_candidate": -1}
        if rig.ground and last[index] >= 0 and surfaces.collide(geom, rig.ground):
            record["ground_candidate"] = len(tables["grounded"])
            candidate = {"first": index, "body": owners[index], "dof": last[index], **surfaces.record(geom, rig.ground)}
            tables["grounded"] += [candidate] * (POINTS[geom.kind] if by_point else 1)
            points += POINTS[geom.kind]
        tables["geoms"].append(record)
    tables["pairs"] = [
        {"first": a, "second": b, "body": owners[a], "other_body": owners[b], "dof": last[a], "other_dof": last[b]}
        | surfaces.record(geoms[a], geoms[b])
        for a, b in colliding_pairs(rig).tolist()
    ]
    return tables, points
