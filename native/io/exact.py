"""The last digits of what `writer` wrote.

The compiler moves a mesh to its centre of mass, stretches a height field, and keeps both, and colours, in single
precision. Where its result still agrees with the text, the text's own numbers are taken.
"""

import math
import xml.etree.ElementTree as ET
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from ..model.description import RigDescription
from ..model.parts import IDENTITY, ZERO, Geom, Vector
from ..rotations import rotate
from .heights import spanning
from .names import FIELD, PREFIX


def as_written(rig: RigDescription, root: ET.Element) -> RigDescription:
    texts = {own.get("name"): own.get("data", "") for own in root.iterfind("custom/text")}
    if f"{PREFIX}contact_model" not in texts:
        return rig
    elements = {own.get("name"): own for own in root.iter("geom")}
    assets = {own.get("name"): own for own in root.iterfind("asset/*")}
    hull = cache(lambda name: tuple(map(tuple, np.reshape(_numbers(assets[name].get("vertex")), (-1, 3)).tolist())))

    def restored(geom: Geom) -> Geom:
        with suppress(KeyError, ValueError):  # someone has edited the file
            element = elements[geom.name]
            if (rgba := _numbers(element.get("rgba"), geom.rgba)) != geom.rgba and np.allclose(
                rgba, geom.rgba, 0, 1e-7
            ):
                geom = replace(geom, rgba=rgba)
            if geom.kind == "mesh":
                pos, quat = _numbers(element.get("pos"), ZERO), _numbers(element.get("quat"), IDENTITY)
                written = replace(geom, pos=pos, quat=quat, vertices=hull(element.get("mesh")))
                return written if _same_hull(written, geom) else geom
            if geom.field:
                numbers = _numbers(texts[FIELD + geom.name])
                heights = np.array(_numbers(assets[element.get("hfield")].get("elevation")), "<f4")
                field = replace(geom.field, data=heights.reshape(geom.field.rows, -1)[::-1].tobytes())
                written = replace(geom, pos=numbers[:3], size=numbers[3:], field=field)
                return written if replace(spanning(written), field=geom.field) == geom else geom
        return geom

    return rig.replace(
        bodies=tuple(replace(body, geoms=tuple(map(restored, body.geoms))) for body in rig.bodies),
        ground=rig.ground and restored(rig.ground),
        terrain=tuple(map(restored, rig.terrain)),
    )


def _numbers(text: str | None, default: Vector = ()) -> Vector:
    return tuple(map(float, text.split())) if text else default


def _same_hull(one: Geom, other: Geom) -> bool:
    """Whether they reach equally far along the axes and the diagonals, to single precision."""
    directions = np.indices((3, 3, 3)).reshape(3, -1) - 1
    ours, theirs = (((own.pos + rotate(own.quat, own.vertices)) @ directions).max(axis=0) for own in (one, other))
    is_unit = abs(math.hypot(*one.quat) - 1) < 1e-6
    return is_unit and np.allclose(ours, theirs, 0, 1e-5 * np.abs(one.vertices).max())
