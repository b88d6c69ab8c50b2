"""Putting other ground under a rig, so that each of its geoms meets that as it met the file's floor."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ...native import Rig
from ...native.model.builtin.anatomy import GROUND
from ...native.model.parts import IDENTITY, Geom, Pair
from ...native.model.sensors import Sensor

MASK_BITS = 31  # of `contype` and `conaffinity`


def with_floor(rig: Rig, shapes: Sequence[Geom], bottom: float) -> Rig:
    """The rig with these static shapes, and with a level plane at the height `bottom`."""
    floor = rig.ground or max(rig.terrain, key=lambda geom: math.prod(geom.size[:2]), default=GROUND)
    plain = replace(floor, vertices=(), field=None, hull_error=0.0)
    plane = replace(plain, kind="plane", size=(), pos=(0.0, 0.0, bottom), quat=IDENTITY)
    gone = {geom.name for geom in rig.terrain} - {floor.name}
    level = rig.replace(
        ground=plane,
        terrain=(),
        pairs=tuple(pair for pair in rig.pairs if not {pair.first, pair.second} & gone),
        visuals=tuple(visual for visual in rig.visuals if visual.body != "world"),
    )
    if not shapes:
        return level
    bit = _unused_bit(level)
    floor_pairs = {pair.second: pair for pair in level.pairs if pair.first == floor.name}  # a rig's order puts it first
    moved = {
        geom.name: _ruling(geom, floor_pairs[geom.name], level, bit) for geom in level.geoms if geom.name in floor_pairs
    }
    surface = replace(plain, conaffinity=floor.conaffinity | bit * any(moved.values()), group=0)
    form = ("name", "kind", "size", "pos", "quat", "rgba", "field")
    repeated = [pair for name, pair in floor_pairs.items() if not moved[name]]
    return level.replace(
        terrain=tuple(replace(surface, **{name: getattr(shape, name) for name in form}) for shape in shapes),
        bodies=tuple(
            replace(body, geoms=tuple(moved.get(geom.name) or geom for geom in body.geoms)) for body in level.bodies
        ),
        pairs=(*level.pairs, *(replace(pair, first=shape.name, name="") for pair in repeated for shape in shapes)),
        sensors=tuple(_sensing_all_ground(sensor, floor) for sensor in level.sensors),
    )


def _unused_bit(rig: Rig) -> int:
    """Or 0 if there is none."""
    masks = {geom.contype | geom.conaffinity for geom in rig.geoms}
    return next((1 << bit for bit in range(MASK_BITS) if not any(mask >> bit & 1 for mask in masks)), 0)


def _ruling(geom: Geom, pair: Pair, rig: Rig, bit: int) -> Geom | None:
    """A geom that brings its explicit pair's parameters to all the ground's shapes, or None if no geom can.

    The alternative is a pair for each shape, all of which MuJoCo tests in every step.
    """
    assert rig.ground
    slide, across, spin, roll, roll_across = pair.friction
    margin = pair.softness.margin - rig.ground.softness.margin  # two geoms' margins add
    meets_others = any(
        geom.contype & other.conaffinity or geom.conaffinity & other.contype
        for body in rig.bodies
        if geom not in body.geoms
        for other in body.geoms
    )
    if not bit or meets_others or margin < 0 or (slide, roll) != (across, roll_across):
        return None
    return replace(
        geom,
        contype=geom.contype | bit,
        priority=rig.ground.priority + 1,
        condim=pair.condim,
        friction=slide,
        spin_friction=spin,
        roll_friction=roll,
        softness=replace(pair.softness, margin=margin),
    )


def _sensing_all_ground(sensor: Sensor, floor: Geom) -> Sensor:
    ends = [end for end in ("object", "reference") if getattr(sensor, end) == ("geom", floor.name)]
    return replace(sensor, **dict.fromkeys(ends, ("body", "world"))) if sensor.kind == "contact" else sensor
