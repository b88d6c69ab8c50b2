"""The parts of a body that cannot pass through each other, as capsules on its bones.

Flesh gives, and capture places joints a centimetre or two wrongly. So each is the core of its part: about three
quarters of the half depth of a slight adult, in the US Army's anthropometric surveys (ANSUR).
"""

import itertools
from typing import NamedTuple

import numpy as np

from .bones import body_size
from .joints import INDEX, SIDES, Array, length


class Core(NamedTuple):
    segment: str  # that carries it
    start: str  # joints, both fixed in that segment
    end: str
    span: tuple[float, float]  # its ends, as shares of the way from `start` to `end`
    radius: float  # m, in an average adult


_TRUNK = {
    "hips": Core("pelvis", "left_hip", "right_hip", (0.2, 0.8), 0.065),
    "loins": Core("pelvis", "pelvis", "spine1", (0, 1), 0.075),
    "belly": Core("spine1", "spine1", "spine2", (0, 1), 0.085),
    "ribs": Core("spine2", "spine2", "spine3", (0, 1), 0.09),
    "chest": Core("spine3", "spine3", "neck", (0, 0.5), 0.09),
}
_LIMBS = {
    "upper_arm": Core("shoulder", "shoulder", "elbow", (0.5, 1), 0.03),
    "forearm": Core("elbow", "elbow", "wrist", (0, 1), 0.025),
    "thigh": Core("hip", "hip", "knee", (0.3, 1), 0.045),
    "shank": Core("knee", "knee", "ankle", (0, 1), 0.03),
    "instep": Core("ankle", "ankle", "foot", (0, 1), 0.018),
}
CORES = _TRUNK | {"skull": Core("neck", "neck", "head", (1.2, 1.2), 0.06)}
CORES |= {
    f"{side}_{name}": Core(f"{side}_{core.segment}", f"{side}_{core.start}", f"{side}_{core.end}", *core[3:])
    for side in SIDES
    for name, core in _LIMBS.items()
}


def _both(*names: str) -> list[str]:
    return [f"{side}_{name}" for side in SIDES for name in names]


_ARMS, _LEGS = _both("upper_arm", "forearm"), _both("thigh", "shank", "instep")
PAIRS = (
    *itertools.product(_ARMS, [*_TRUNK, "skull"]),
    *itertools.product(_both("forearm"), _both("thigh", "shank")),
    *itertools.product(_ARMS[:2], _ARMS[2:]),
    *itertools.product(_LEGS[:3], _LEGS[3:]),
    *itertools.product(_both("thigh", "shank"), ["ribs", "chest", "skull"]),
    *itertools.product(_both("instep"), ["hips", "skull"]),
)
"""Those that the joints' ranges do not already keep apart."""


def overlaps(positions: Array) -> Array:
    """(frames, pairs): the metres by which the cores of each of `PAIRS` are inside each other."""
    size, names = body_size(positions), list(CORES)
    starts, ends = (positions[:, own] for own in np.array([(INDEX[c.start], INDEX[c.end]) for c in CORES.values()]).T)
    spans, radii = np.array([core.span for core in CORES.values()]), [size * core.radius for core in CORES.values()]
    origins, axes = starts + spans[:, :1] * (ends - starts), np.diff(spans) * (ends - starts)
    first, second = np.array([[names.index(name) for name in pair] for pair in PAIRS]).T
    distances = _distances(origins[:, first] - origins[:, second], axes[:, first], axes[:, second])
    return np.maximum(np.take(radii, first) + np.take(radii, second) - distances, 0)


def _distances(apart: Array, u: Array, v: Array) -> Array:
    """Between the segments from `apart` along u and from 0 along v (Ericson, Real-Time Collision Detection, 5.1.9)."""
    uu, vv, uv, along_u, along_v = (np.vecdot(a, b) for a, b in ((u, u), (v, v), (u, v), (u, apart), (v, apart)))

    def share(top: Array, bottom: Array) -> Array:
        return (top / np.maximum(bottom, 1e-12)).clip(0, 1)

    t = share(uv * share(uv * along_v - vv * along_u, uu * vv - uv**2) + along_v, vv)
    return length(apart + share(uv * t - along_u, uu)[..., None] * u - t[..., None] * v)
