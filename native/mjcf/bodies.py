"""One MJCF joint, geom or inertial as a part of a rig."""

import math
from typing import Any

import numpy as np

from ..model.inertia import from_tensor, solid, volume
from ..model.parts import IDENTITY, UNLIMITED, ZERO, Geom, Inertial, Joint, Vector
from ..rotations import between
from .element import Element
from .frames import Frame

SIZES = {"sphere": 1, "capsule": 2, "box": 3, "plane": 0, "cylinder": 2, "ellipsoid": 3}
WEIGHED_ONLY = ("cylinder", "ellipsoid")


def read_joint(element: Element, name: str, frame: Frame) -> Joint:
    kind: Any = element.choice("type", "hinge", "slide", "ball", "free")
    unit = 1.0 if kind == "slide" else element.units.radians_per_angle
    scalar = kind in ("hinge", "slide")
    return Joint(
        name,
        kind,
        ZERO if kind == "free" else frame.point(element.numbers("pos", ZERO)),
        frame.turn(element.direction("axis", element.numbers("axis", Joint.axis))) if scalar else Joint.axis,
        UNLIMITED if kind == "free" else element.range("range", "limited", unit),
        element.number("ref") * unit * scalar,
        element.number("springref") * unit * scalar,
        element.number("stiffness"),
        element.number("damping"),
        element.number("armature"),
        element.softness("limit"),
    )


def geom_kind(element: Element) -> str:
    kind = element.choice("type", *SIZES, "mesh", "hfield", "sdf")
    return "mesh" if kind in SIZES and element.text("mesh") else kind  # the shape would be fitted to the mesh


def masks(element: Element) -> tuple[int, int]:
    return element.integer("contype", 1), element.integer("conaffinity", 1)


def read_geom(element: Element, name: str, frame: Frame, collides: bool, weighed: bool) -> tuple[Geom | None, Inertial]:
    """The geom, or None for a shape that we lack but that touches nothing, and its share of the body's inertia."""
    kind: Any = geom_kind(element)
    weighs = weighed and (element.number("mass") if element.has("mass") else element.number("density", 1000)) != 0
    if collides and (kind not in SIZES or kind in WEIGHED_ONLY):
        raise element.error(f"has the shape {kind} and collides, but only spheres, capsules and boxes can")
    if kind not in SIZES:
        if weighs:
            raise element.error(f"has the shape {kind} and a mass. Give its body an <inertial>, or it a density of 0")
        return None, Inertial()
    size, position, orientation = _shape(element, kind)
    geom = Geom(
        name,
        kind,
        size,
        frame.point(position),
        frame.orient(orientation),
        element.numbers("friction", (1.0, 0.0, 0.0), partial=True)[0],
        element.integer("condim", 3),
        *masks(element),
        element.integer("priority"),
        element.softness(),
        element.numbers("rgba", Geom.rgba),
    )
    mass = element.number("mass", element.number("density", 1000) * volume(geom)) if weighs else 0.0
    if mass < 0:
        raise element.error("has a negative mass")
    return None if kind in WEIGHED_ONLY else geom, solid(geom, mass) if mass else Inertial()


def _shape(element: Element, kind: str) -> tuple[Vector, Vector, Vector]:
    """Its size, position and orientation."""
    size, position = element.numbers("size", ZERO, partial=True)[: SIZES[kind]], element.numbers("pos", ZERO)
    if element.has("fromto"):
        if len(size) < 2 or any(position):
            raise element.error(f"has fromto, which cannot go with {'pos' if any(position) else 'a ' + kind}")
        start, end = np.reshape(element.numbers("fromto", (0.0,) * 6), (2, 3))
        orientation = tuple(between((0, 0, 1), element.direction("fromto", tuple(start - end))).tolist())
        position = tuple(((start + end) / 2).tolist())
        size = (*(size[0],) * (len(size) - 1), math.dist(start, end) / 2)
    else:
        orientation = element.orientation()
    if size and min(size) <= 0:
        raise element.error(f"is a {kind}, whose size takes {len(size)} positive numbers, but has {size}")
    return size, position, orientation


def read_inertial(element: Element) -> Inertial:
    if not (element.has("mass") and element.has("pos")):
        raise element.error("needs both a mass and a pos")
    mass, centre = element.number("mass"), element.numbers("pos", ZERO)
    if not element.has("fullinertia"):
        return Inertial(mass, centre, element.orientation(), element.numbers("diaginertia", ZERO))
    if element.orientation() != IDENTITY or any(element.numbers("diaginertia", ZERO)):
        raise element.error("has fullinertia, which cannot go with an orientation or diaginertia")
    xx, yy, zz, xy, xz, yz = element.numbers("fullinertia", (0.0,) * 6)
    return from_tensor(mass, centre, np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]))
