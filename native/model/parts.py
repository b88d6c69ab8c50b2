"""What a rig is made of, in MJCF's terms, with every default resolved: SI units, radians, quaternions wxyz."""

import math
from dataclasses import dataclass
from typing import Literal

Vector = tuple[float, ...]

ZERO: Vector = (0.0, 0.0, 0.0)
IDENTITY: Vector = (1.0, 0.0, 0.0, 0.0)
UNLIMITED: Vector = (-math.inf, math.inf)


@dataclass(frozen=True)
class Softness:
    """How a contact or a limit gives: MJCF's `solref`, `solimp` and `margin`."""

    solref: Vector = (0.02, 1.0)
    solimp: Vector = (0.9, 0.95, 0.001, 0.5, 2.0)
    margin: float = 0.0


@dataclass(frozen=True)
class Joint:
    name: str
    kind: Literal["free", "ball", "hinge", "slide"]
    pos: Vector = ZERO
    axis: Vector = (0.0, 0.0, 1.0)
    range: Vector = UNLIMITED  # a ball's is (0, its largest angle)
    ref: float = 0.0
    springref: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    armature: float = 0.0
    softness: Softness = Softness()

    @property
    def nq(self) -> int:
        return {"free": 7, "ball": 4}.get(self.kind, 1)

    @property
    def nv(self) -> int:
        return {"free": 6, "ball": 3}.get(self.kind, 1)

    @property
    def limited(self) -> bool:
        return self.range != UNLIMITED


@dataclass(frozen=True)
class Geom:
    name: str
    kind: Literal["sphere", "capsule", "box", "plane"]
    size: Vector  # (radius,), (radius, half length along z), or half sides
    pos: Vector = ZERO
    quat: Vector = IDENTITY
    friction: float = 1.0
    condim: int = 3
    contype: int = 1
    conaffinity: int = 1
    priority: int = 0
    softness: Softness = Softness()
    rgba: Vector = (0.5, 0.5, 0.5, 1.0)


@dataclass(frozen=True)
class Inertial:
    mass: float = 0.0
    pos: Vector = ZERO
    quat: Vector = IDENTITY  # of the principal axes
    moments: Vector = ZERO


@dataclass(frozen=True)
class Body:
    name: str
    parent: int  # an earlier body's index; -1 for the root
    pos: Vector = ZERO
    quat: Vector = IDENTITY
    inertial: Inertial = Inertial()
    joints: tuple[Joint, ...] = ()
    geoms: tuple[Geom, ...] = ()


@dataclass(frozen=True)
class Actuator:
    """force = gain * input + bias - kp * length - kv * speed, where length is `gear` times the joint's position.

    The input is the control or, with a `filter`, an activation that follows it with time constant `timeconst`.
    """

    name: str
    joint: str
    gear: Vector = (1.0, 0.0, 0.0)  # all three count on a ball
    gain: float = 1.0
    bias: float = 0.0
    kp: float = 0.0
    kv: float = 0.0
    filter: Literal["none", "filter", "filterexact"] = "none"
    timeconst: float = 1.0
    ctrlrange: Vector = UNLIMITED
    forcerange: Vector = UNLIMITED
    actrange: Vector = UNLIMITED
