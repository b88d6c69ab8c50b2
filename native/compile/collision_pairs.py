"""Every pair of geoms that may touch, filtered by MuJoCo's rules, and the tables of their contacts."""

import math
from typing import NamedTuple

import numpy as np

from ..extension import GEOM_KINDS, Tables
from ..model.description import RigDescription
from ..model.parts import Geom, Pair
from .hulls import Hulls
from .softness import Record, mixed, surface_record
from .terrain import terrain_tables

MAX_PAIRS = 131_072
POINTS = {"sphere": 1, "capsule": 2, "ellipsoid": 1, "cylinder": 4, "box": 8, "mesh": 4}  # that can touch a plane


def last_dofs(rig: RigDescription) -> list[int]:
    """For each body, the last degree of freedom that moves it; -1 if it is welded to the world."""
    last, count = [], 0
    for body in rig.bodies:
        count += sum(joint.nv for joint in body.joints)
        last.append(count - 1 if body.joints or body.parent < 0 else last[body.parent])
    return last


def colliding_pairs(rig: RigDescription) -> np.ndarray:
    """Indices of geoms, (pairs, 2), each pair in the order of its kinds, with spheres counted as capsules.

    A body passes through its parent, unless that is fixed.
    """
    last = np.array(last_dofs(rig))
    above = np.full(len(last), -1)  # the welded group that holds this body's group
    for index, body in enumerate(rig.bodies[1:], 1):
        above[index] = last[body.parent] if body.joints else above[body.parent]
    allowed = (last[:, None] != last) & ~((above[:, None] == last) & (last >= 0) & rig.option.filterparent)
    index_of = {name: index for index, name in enumerate(rig.body_names)}
    for first, second in rig.excludes:
        allowed[index_of[first], index_of[second]] = False
    allowed &= allowed.T

    rows = [(i, g.contype, g.conaffinity, GEOM_KINDS[g.kind]) for i, body in enumerate(rig.bodies) for g in body.geoms]
    owner, contype, conaffinity, kind = np.array(rows, np.int64).reshape(-1, 4).T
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
    rank = np.maximum(kind, GEOM_KINDS["capsule"])
    return np.where(rank[pairs[:, :1]] > rank[pairs[:, 1:]], pairs[:, ::-1], pairs)


def surface_of(geom: Geom) -> tuple[object, ...]:
    """All that a geom brings to the parameters of its contacts."""
    frictions = geom.friction, geom.spin_friction, geom.roll_friction
    return frictions, geom.condim, geom.contype, geom.conaffinity, geom.priority, geom.softness


class Surfaces:
    """The parameters of each two geoms' contacts."""

    def __init__(self, rig: RigDescription, dt: float) -> None:
        self._option, self._dt = rig.option, dt
        self._explicit = {frozenset((pair.first, pair.second)): pair for pair in rig.pairs}
        self._paired = {name for names in self._explicit for name in names}

    def material(self, geom: Geom) -> object:
        """Equal for static geoms that every moving one meets alike."""
        return geom.name if geom.name in self._paired else surface_of(geom)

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


class Collisions(NamedTuple):
    records: dict[str, list[Record]]  # the geoms, and their candidates
    terrain: Tables
    hulls: Hulls
    ground_points: int  # how many points of the rig can touch flat ground
    self_points: int  # the most that its own pairs can have


def collision_tables(rig: RigDescription, dt: float, by_point: bool) -> Collisions:
    """With `by_point`, each point that can touch the plane is a candidate of its own, as XPBD wants."""
    owners = [index for index, body in enumerate(rig.bodies) for _ in body.geoms]
    geoms = [geom for body in rig.bodies for geom in body.geoms]
    last, surfaces, hulls = np.array(last_dofs(rig))[owners].tolist(), Surfaces(rig, dt), Hulls()
    grounded: list[Record] = []

    def add_candidates(static: Geom | None) -> list[int]:
        """Returns each geom's candidate with a static one, or -1."""
        found = [-1] * len(geoms)
        for index, geom in enumerate(geoms):
            if static and last[index] >= 0 and surfaces.collide(geom, static):
                found[index] = len(grounded)
                record = {"first": index, "body": owners[index], "dof": last[index], **surfaces.record(geom, static)}
                grounded.extend([record] * (POINTS[geom.kind] if by_point else 1))
        return found

    on_plane = add_candidates(rig.ground)
    first_on_terrain = len(grounded)
    examples, materials = _materials(rig, surfaces, len(geoms))
    on_terrain = np.array([add_candidates(own) for own in examples], np.intc).reshape(len(examples), len(geoms))
    meets_terrain, touched = on_terrain.max(axis=0, initial=-1) >= 0, on_terrain.max(axis=1, initial=-1)[materials] >= 0
    obstacles = [geom for geom, kept in zip(rig.terrain, touched, strict=True) if kept]
    terrain = terrain_tables(obstacles, materials[touched], hulls, len(grounded), _reach(rig))
    terrain["obstacle_geoms"] = np.flatnonzero(touched)  # their places in `rig.terrain`, for sensors
    terrain["terrain_candidates"] = on_terrain.ravel()
    terrain["grid"]["has_plane"] = first_on_terrain > 0 or not obstacles
    terrain["grid"]["margin"] = max([0.0, *(own["softness"]["margin"] for own in grounded[first_on_terrain:])])

    pairs = colliding_pairs(rig).tolist()
    colliding = {index for pair in pairs for index in pair} | {own["first"] for own in grounded}
    records = {
        "geoms": [
            {"kind": GEOM_KINDS[geom.kind], "body": owners[index], "hull": hulls.index(geom)}
            | {
                "ground_candidate": on_plane[index],
                "meets_terrain": meets_terrain[index],
                "collides": index in colliding,
            }
            for index, geom in enumerate(geoms)
        ],
        "grounded": grounded,
        "pair_geoms": [{"first": a, "second": b} for a, b in pairs],
        "pairs": [
            {"first": a, "second": b, "body": owners[a], "other_body": owners[b], "dof": last[a], "other_dof": last[b]}
            | surfaces.record(geoms[a], geoms[b])
            for a, b in pairs
        ],
    }
    ground_points = sum(POINTS[geoms[index].kind] for index in {own["first"] for own in grounded})
    self_points = sum(_points_between(geoms[a].kind, geoms[b].kind, rig.contact_model) for a, b in pairs)
    return Collisions(records, terrain, hulls, ground_points, self_points)


def _materials(rig: RigDescription, surfaces: Surfaces, geoms: int) -> tuple[list[Geom], np.ndarray]:
    """A static geom of each material, and the material of each static geom."""
    known: dict[object, tuple[int, Geom]] = {}
    materials = [known.setdefault(surfaces.material(geom), (len(known), geom))[0] for geom in rig.terrain]
    if len(known) * geoms > MAX_PAIRS:
        raise ValueError(
            f"The terrain has {len(known)} different surfaces, but with the rig's {geoms} geoms at most "
            f"{MAX_PAIRS // geoms} are supported. Let static geoms share their friction and other contact parameters."
        )
    return [geom for _, geom in known.values()], np.array(materials, int)


def reach_of(rig: RigDescription) -> float:
    """Only the speed depends on this, so it need not be a bound."""
    sizes = [math.hypot(*geom.pos) + max(geom.size, default=0) for body in rig.bodies for geom in body.geoms]
    return _reach(rig) + max([1e-6, *sizes])


def _reach(rig: RigDescription) -> float:
    """The length of its longest chain of bodies."""
    lengths = [0.0]
    for body in rig.bodies[1:]:
        lengths.append(lengths[body.parent] + math.hypot(*body.pos))
    return max(lengths)


def _points_between(first: str, second: str, contact_model: str) -> int:
    is_simple = contact_model == "rigid" and {first, second} <= {"sphere", "capsule", "box"}
    return 1 if is_simple else min(POINTS[first], POINTS[second])
