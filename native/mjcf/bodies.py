"""One MJCF joint, geom or inertial as a part of a rig."""

import math
from typing import Any

import numpy as np

from ..inertia import from_tensor, solid, volume
from ..parts import IDENTITY, UNLIMITED, ZERO, Geom, Inertial, Joint
from ..rotations import between
from .element import Element
from .schema import ORIENTATION

SIZES = {"sphere": 1, "capsule": 2, "box": 3, "plane": 0}


def read_joint(element: Element, name: str) -> Joint:
    kind: Any = element.choice("type", "hinge", "slide", "ball", "free")
    unit = 1.0 if kind == "slide" else element.units.radians_per_angle
    scalar = kind in ("hinge", "slide")
    limits = UNLIMITED if kind == "free" else element.range("range", "limited", unit)
    return Joint(
        name,
        kind,
        ZERO if kind == "free" else element.numbers("pos", ZERO),
        element.direction("axis", element.numbers("axis", Joint.axis)) if scalar else Joint.axis,
        (0.0, max(limits)) if kind == "ball" and limits != UNLIMITED else limits,
        element.number("ref") * unit * scalar,
        element.number("springref") * unit * scalar,
        element.number("stiffness"),
        element.number("damping"),
        element.number("armature"),
        element.softness("limit"),
    )


def collides(element: Element) -> bool:
    return bool(element.integer("contype", 1) or element.integer("conaffinity", 1))


def read_geom(element: Element, name: str, weighed: bool) -> tuple[Geom, Inertial] | None:
    """The geom and its share of the body's inertia. None for a shape that we lack but that is only drawn."""
    kind: Any = element.text("type", "sphere").strip().lower()
    weighs = weighed and (element.number("mass") if element.has("mass") else element.number("density", 1000)) != 0
    if kind not in SIZES or element.has("mesh"):
        if collides(element) or weighs:
            shape = "mesh" if kind in SIZES else kind
            raise element.error(
                f"is a {shape} that collides or has mass. Only spheres, capsules and boxes are supported"
            )
        return None
    size, position = element.numbers("size", ZERO, partial=True), element.numbers("pos", ZERO)
    if element.has("fromto"):
        if kind not in ("capsule", "box"):
            raise element.error("has fromto, which needs a capsule or a box")
        start, end = np.reshape(element.numbers("fromto", (0.0,) * 6), (2, 3))
        orientation = tuple(between((0, 0, 1), element.direction("fromto", tuple(start - end))).tolist())
        position = tuple(((start + end) / 2).tolist())
        size = (*(size[0],) * (SIZES[kind] - 1), math.dist(start, end) / 2)
    else:
        orientation = element.orientation()
    geom = Geom(
        name,
        kind,
        size[: SIZES[kind]],
        position,
        orientation,
        element.numbers("friction", (1.0, 0.0, 0.0), partial=True)[0],
        element.integer("condim", 3),
        element.integer("contype", 1),
        element.integer("conaffinity", 1),
        element.integer("priority"),
        element.number("solmix", 1.0),
        element.softness(),
        element.numbers("rgba", Geom.rgba),
    )
    if not weighs or kind == "plane" or min(geom.size) <= 0:
        return geom, Inertial()
    mass = element.number("mass", element.number("density", 1000) * volume(geom))
    if mass < 0:
        raise element.error("has a negative mass")
    return geom, solid(geom, mass)


def read_inertial(element: Element) -> Inertial:
    if not element.has("mass"):
        raise element.error("has no mass")
    mass, centre = element.number("mass"), element.numbers("pos", ZERO)
    if not element.has("fullinertia"):
        return Inertial(mass, centre, element.orientation(), element.numbers("diaginertia", ZERO))
    if any(map(element.has, ORIENTATION.split())) and element.orientation() != IDENTITY:
        raise element.error("has both fullinertia and an orientation")
    xx, yy, zz, xy, xz, yz = element.numbers("fullinertia", (0.0,) * 6)
    return from_tensor(mass, centre, np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]))
