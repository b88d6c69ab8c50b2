"""MJCF's contact parameters as the solver's numbers, and MuJoCo's rules for mixing those of two geoms."""

import math
from functools import lru_cache
from typing import Any

from ..model.parts import Geom, Option, Pair, Softness, Vector

Record = dict[str, Any]

LEAST_IMPEDANCE, MOST_IMPEDANCE = 1e-4, 0.9999
LEAST_FRICTION = 1e-5
TINY = 1e-15
FRICTION_MIXES = {"max": max, "min": min, "geometric": lambda first, second: math.sqrt(first * second)}


@lru_cache(256)
def softness_record(softness: Softness, dt: float, refsafe: bool) -> Record:
    near, deep, _, midpoint, _ = (min(max(own, LEAST_IMPEDANCE), MOST_IMPEDANCE) for own in softness.solimp)
    width, power = softness.solimp[2], max(softness.solimp[4], 1.0)
    if width <= TINY:
        near = deep = (near + deep) / 2
    first, second = softness.solref
    if first > 0:
        time_constant = max(first, 2 * dt) if refsafe else first
        stiffness, damping = 1 / max((deep * time_constant * second) ** 2, TINY), 2 / max(deep * time_constant, TINY)
        recovery = 1 / max(2 * first * second**2, 1e-9)
    else:
        stiffness, damping, recovery = -first / deep**2, -second / deep, first / min(second, -1e-9)
    return {
        "margin": softness.margin,
        "near": near,
        "deep": deep,
        "inverse_width": 1 / max(width, 1e-9),
        "midpoint": midpoint,
        "power": power,
        "early_scale": 1 / max(midpoint ** (power - 1), 1e-30),
        "late_scale": 1 / max((1 - midpoint) ** (power - 1), 1e-30),
        "stiffness": dt * stiffness,
        "damping": dt * damping,
        "recovery": min(recovery, 0.25 / dt),  # stiffness over damping, with a time constant of two steps at least
    }


def surface_record(pair: Pair, dt: float, option: Option) -> Record:
    """A candidate's friction and softness."""
    rows = {1: 0, 3: 2, 4: 3, 6: 5}[pair.condim]
    friction = [max(own, LEAST_FRICTION) for own in pair.friction[:rows]] if pair.friction[0] else []
    return {
        "friction": friction + [0.0] * (5 - len(friction)),
        "softness": softness_record(pair.softness, dt, option.refsafe),
    }


def mixed(first: Geom, second: Geom, option: Option) -> Pair:
    """The parameters of two geoms' contacts: those of the higher priority, or else a mix. Margins always add."""
    ruling = [geom for geom in (first, second) if geom.priority == max(first.priority, second.priority)]
    a, b = ruling[0], ruling[-1]
    mix = FRICTION_MIXES[option.fricmix]
    slide, spin, roll = (
        mix(a.friction, b.friction),
        mix(a.spin_friction, b.spin_friction),
        mix(a.roll_friction, b.roll_friction),
    )
    solref, solimp = _mixed_softness(a.softness, b.softness, option.solmix)
    softness = Softness(solref, solimp, first.softness.margin + second.softness.margin)
    return Pair(first.name, second.name, max(a.condim, b.condim), (slide, slide, spin, roll, roll), softness)


@lru_cache(256)
def _mixed_softness(a: Softness, b: Softness, rule: str) -> tuple[Vector, Vector]:
    solimp = tuple((x + y) / 2 for x, y in zip(a.solimp, b.solimp, strict=True))
    is_direct = min(a.solref[0], b.solref[0]) <= 0
    if rule == "average":
        return tuple(min(x, y) if is_direct else (x + y) / 2 for x, y in zip(a.solref, b.solref, strict=True)), solimp
    impedances = (_harmonic_mean(a.solimp[0], b.solimp[0]), _harmonic_mean(a.solimp[1], b.solimp[1]))
    stiffness, damping = _in_series(*_spring_and_damper(a.solref), *_spring_and_damper(b.solref))
    is_direct = is_direct or not (stiffness and damping)
    solref = (-stiffness, -damping) if is_direct else (2 / damping, damping / (2 * math.sqrt(stiffness)))
    return solref, impedances + solimp[2:]


def _spring_and_damper(solref: Vector) -> tuple[float, float]:
    first, second = solref
    return ((first * second) ** -2, 2 / first) if first > 0 else (-first, -second)


def _in_series(k1: float, b1: float, k2: float, b2: float) -> tuple[float, float]:
    """Each surface's damping ratio counts by its share of the strain energy."""
    if not (k1 and k2):
        return 0.0, _harmonic_mean(b1, b2) if k1 == k2 else b2 if k1 else b1
    stiffness = _harmonic_mean(k1, k2)
    return stiffness, math.sqrt(stiffness) * (k2 * b1 / math.sqrt(k1) + k1 * b2 / math.sqrt(k2)) / (k1 + k2)


def _harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first and second else 0.0
