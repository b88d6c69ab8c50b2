"""What a rig is made of, in MJCF's terms, with every default resolved: SI units, radians, quaternions wxyz."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

Vector = tuple[float, ...]

ZERO: Vector = (0.0, 0.0, 0.0)
IDENTITY: Vector = (1.0, 0.0, 0.0, 0.0)
UNLIMITED: Vector = (-math.inf, math.inf)
SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3, "ellipsoid": 3, "mesh": 0, "hfield": 4, "plane": 0}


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
    softness: Softness = Softness()  # of its limit
    frictionloss: float = 0.0  # dry friction: the largest torque or force that it holds
    friction_softness: Softness = Softness()
    forcerange: Vector = UNLIMITED  # of all its actuators together, after their gears

    @property
    def nq(self) -> int:
        return {"free": 7, "ball": 4}.get(self.kind, 1)

    @property
    def nv(self) -> int:
        return {"free": 6, "ball": 3}.get(self.kind, 1)

    @property
    def limited(self) -> bool:
        return self.range != UNLIMITED


@dataclass(frozen=True, repr=False)
class HeightField:
    """Heights from 0 to 1, as float32. Rows follow one another along y."""

    rows: int
    columns: int
    data: bytes

    @property
    def heights(self) -> np.ndarray:
        return np.frombuffer(self.data, "<f4").reshape(self.rows, self.columns)


@dataclass(frozen=True)
class Geom:
    """`size` is MJCF's, without unused numbers. A plane and a mesh have none.

    | Kind | Size |
    | sphere | radius |
    | capsule, cylinder | radius, half length along z |
    | box, ellipsoid | three half sides |
    | hfield | half sides along x and y, greatest height, depth of the base |
    """

    name: str
    kind: Literal["sphere", "capsule", "box", "cylinder", "ellipsoid", "mesh", "hfield", "plane"]
    size: Vector
    pos: Vector = ZERO
    quat: Vector = IDENTITY
    friction: float = 1.0
    condim: int = 3
    contype: int = 1
    conaffinity: int = 1
    priority: int = 0
    softness: Softness = Softness()
    rgba: Vector = (0.5, 0.5, 0.5, 1.0)
    spin_friction: float = 0.005  # m; counts from condim 4
    roll_friction: float = 0.0001  # m; counts at condim 6
    vertices: tuple[Vector, ...] = ()  # of a mesh's convex hull, in the geom's frame
    field: HeightField | None = None
    group: int = 0  # MuJoCo draws the groups 0 to 2
    hull_error: float = dataclasses.field(default=0.0, compare=False)  # m: how far the file's mesh passes `vertices`


@dataclass(frozen=True)
class Site:
    """A frame for sensors, with the volume in which a touch or contact sensor looks. `size` is as a geom's."""

    name: str
    kind: Literal["sphere", "capsule", "box", "cylinder", "ellipsoid"] = "sphere"
    size: Vector = (0.005,)
    pos: Vector = ZERO
    quat: Vector = IDENTITY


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
    gravcomp: float = 0.0  # the share of its weight that an upward force at its centre of mass carries
    sites: tuple[Site, ...] = ()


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


@dataclass(frozen=True)
class Pair:
    """Two geoms, by name, that collide whatever the filters say, and with these parameters in place of their own."""

    first: str
    second: str
    condim: int = 3
    friction: Vector = (1.0, 1.0, 0.005, 0.0001, 0.0001)  # along two tangents; spinning; rolling about two tangents
    softness: Softness = Softness()
    name: str = ""


@dataclass(frozen=True)
class Connect:
    """An equality that holds a point of one body to a point of another. The second may be "world"."""

    name: str
    first: str
    second: str
    first_anchor: Vector  # in its body's frame
    second_anchor: Vector
    softness: Softness = Softness()


@dataclass(frozen=True)
class Coupling:
    """An equality of two hinges or slides: first - its ref = polycoef's polynomial of (second - its ref)."""

    name: str
    first: str
    second: str | None = None  # without one, the polynomial is its constant term
    polycoef: Vector = (0.0, 1.0, 0.0, 0.0, 0.0)
    softness: Softness = Softness()


@dataclass(frozen=True)
class Option:
    """MJCF's options and flags of the same names."""

    cone: Literal["pyramidal", "elliptic"] = "pyramidal"
    impratio: float = 1.0
    fricmix: Literal["max", "geometric", "min"] = "max"
    solmix: Literal["average", "series"] = "average"
    eulerdamp: bool = True
    refsafe: bool = True
    filterparent: bool = True
    multiccd: bool = True
