"""A level floor under a rig, whatever its file has."""

import functools
import itertools
import operator
from dataclasses import replace

from ..model.builtin.anatomy import GROUND
from ..model.parts import ZERO, Geom, Joint
from ..rig import Rig
from .feet import treading_spheres


def on_level_ground(rig: Rig) -> Rig:
    """With its ground at height 0, and given one if it has none. A rig with terrain stays as it is."""
    if rig.ground_normal[2] < 1 - 1e-9 or any(rig.gravity[:2]) or rig.gravity[2] >= 0:
        raise ValueError(f"The rig {rig.name!r} needs a level floor, and gravity along -z.")
    return rig if rig.terrain else rig.replace(ground=replace(rig.ground or GROUND, pos=ZERO))


def grounded(rig: Rig) -> Rig:
    """`on_level_ground`, which it must not fall through."""
    if not any(map(len, treading_spheres(level := on_level_ground(rig)))):
        raise ValueError(
            f"No shape of the rig {rig.name!r} collides with a floor. If a scene has its contact pairs, load that."
        )
    return level


def free_on_a_floor(rig: Rig) -> tuple[Rig, list[str]]:
    """With a free root and a floor, and a sentence for each that had to be added."""
    root, added = rig.bodies[0], []
    if not root.joints:
        free = Joint(_unused(rig, "joint", "root"), "free")
        keyframes = tuple((name, (*root.pos, *root.quat, *qpos)) for name, qpos in rig.keyframes)
        rig = rig.replace(bodies=(replace(root, joints=(free,)), *rig.bodies[1:]), keyframes=keyframes)
        added.append(f"The file fixes {root.name!r} to the world, so it gets a free joint.")
    if not rig.floating:
        raise ValueError(
            f"The root of the rig {rig.name!r} moves on slides or hinges, but needs a free joint, or none."
        )
    if not rig.ground and not rig.terrain:
        bits = functools.reduce(operator.or_, (geom.contype | geom.conaffinity for geom in rig.geoms), 1)
        floor = Geom(
            _unused(rig, "geom", "floor"), "plane", (), contype=bits, conaffinity=bits, rgba=(0.85, 0.85, 0.85, 1.0)
        )
        rig = rig.replace(ground=floor)
        added.append("The file has no floor, so it gets one.")
    return grounded(rig), added


def _unused(rig: Rig, kind: str, name: str) -> str:
    return next(own for own in (name + "_" * count for count in itertools.count()) if (kind, own) not in rig.parts)
