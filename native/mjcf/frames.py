"""MJCF's <frame>: a pose and a default class for what it holds, which leaves no trace in the rig."""

import xml.etree.ElementTree as ET
from collections.abc import Iterator
from typing import NamedTuple

from ..model.parts import IDENTITY, ZERO, Vector
from ..rotations import multiply, to_matrix
from .defaults import Defaults
from .element import Element, unsupported
from .schema import IGNORED_IN_BODIES


class Frame(NamedTuple):
    childclass: str = "main"
    pos: Vector = ZERO
    quat: Vector = IDENTITY

    def turn(self, direction: Vector) -> Vector:
        return direction if self.quat == IDENTITY else tuple((to_matrix(self.quat) @ direction).tolist())

    def point(self, pos: Vector) -> Vector:
        return tuple(a + b for a, b in zip(self.pos, self.turn(pos), strict=True))

    def orient(self, quat: Vector) -> Vector:
        return quat if self.quat == IDENTITY else tuple(multiply(self.quat, quat).tolist())

    def enter(self, element: ET.Element, defaults: Defaults) -> "Frame":
        """The frame of a <frame> or <body> that lies in this one."""
        own, childclass = Element(element, defaults.units), defaults.class_of(element, self.childclass, "childclass")
        return Frame(childclass, self.point(own.numbers("pos", ZERO)), self.orient(own.orientation()))


def contents(
    parent: ET.Element, frame: Frame, defaults: Defaults, tags: tuple[str, ...]
) -> Iterator[tuple[ET.Element, Frame]]:
    """A body's children with these tags, in the file's order, taken out of their frames. Others are refused."""
    stack = [(child, parent, frame) for child in reversed(parent)]
    while stack:
        child, holder, frame = stack.pop()
        if child.tag == "frame":
            inner = frame.enter(child, defaults)
            stack += [(grandchild, child, inner) for grandchild in reversed(child)]
        elif child.tag in tags and (child.tag, holder.tag) != ("inertial", "frame"):
            yield child, frame
        elif child.tag not in IGNORED_IN_BODIES or len(child):
            raise unsupported(child, holder)
