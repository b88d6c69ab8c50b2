"""Every place where a rig can meet a constraint, filtered and mixed by MuJoCo's rules."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ..model.description import RigDescription
from ..model.parts import Geom, Softness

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
    allowed = (last[:, None] != last) & ~((above[:, None] == last) & (last >= 0))
    index_of = {name: index for index, name in enumerate(rig.body_names)}
    for first, second in rig.excludes:
        allowed[index_of[first], index_of[second]] = False
    allowed &= allowed.T

    rows = [(i, g.contype, g.conaffinity, g.kind == "box") for i, body in enumerate(rig.bodies) for g in body.geoms]
    owner, contype, conaffinity, is_box = np.array(rows, np.int64).reshape(-1, 4).T
    attracts = (contype[:, None] & conaffinity) != 0
    pairs = np.argwhere(np.triu((attracts | attracts.T) & allowed[np.ix_(owner, owner)]))
    if len(pairs) > MAX_PAIRS:
        raise ValueError(
            f"The rig has {len(pairs)} pairs of geoms that may collide, but at most {MAX_PAIRS} are supported. "
            "Narrow them with contype and conaffinity."
        )
    return np.where(is_box[pairs[:, :1]] > is_box[pairs[:, 1:]], pairs[:, ::-1], pairs)


def ground_points(rig: RigDescription) -> Iterator[int]:
    """For each geom, how many of its points can touch the ground."""
    ground = rig.ground
    for body, last in zip(rig.bodies, last_dofs(rig), strict=True):
        for geom in body.geoms:
            meets = ground is not None and (geom.contype & ground.conaffinity or geom.conaffinity & ground.contype)
            yield POINTS[geom.kind] if meets and last >= 0 else 0


def contact_between(a: Geom, b: Geom, dt: float) -> dict[str, float]:
    share = 0.5 if a.priority == b.priority else float(a.priority > b.priority)
    ruling = [geom for geom, weight in ((a, share), (b, 1 - share)) if weight]
    friction = max(geom.friction for geom in ruling) if max(geom.condim for geom in ruling) > 1 else 0.0
    return {"friction": friction, **_mixed(a.softness, b.softness, share, dt)}


@lru_cache(256)
def _mixed(a: Softness, b: Softness, share: float, dt: float) -> dict[str, float]:
    def blend(first: tuple[float, ...], second: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(share * x + (1 - share) * y for x, y in zip(first, second, strict=True))

    direct = min(a.solref[0], b.solref[0]) <= 0 and 0 < share < 1
    solref = tuple(map(min, a.solref, b.solref)) if direct else blend(a.solref, b.solref)
    return yielding(Softness(solref, blend(a.solimp, b.solimp), a.margin + b.margin), dt)


def yielding(softness: Softness, dt: float) -> dict[str, float]:
    """The solver's numbers for MJCF's. An overlap decays at MuJoCo's stiffness over its damping."""
    first, second = softness.solref
    rate = 1 / max(2 * first * second**2, 1e-9) if first > 0 else first / min(second, -1e-9)
    near, deep = (min(max(impedance, 1e-4), 0.9999) for impedance in softness.solimp[:2])
    return {
        "margin": softness.margin,
        "recovery": min(rate, 0.25 / dt),  # MuJoCo's floor on the time constant, two steps
        "impedance_near": near,
        "impedance_deep": deep,
        "inverse_width": 1 / max(softness.solimp[2], 1e-9),
    }
