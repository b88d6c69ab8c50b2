"""From a legged robot's file, unedited, to a rig that is ready to learn: a floor, a stance, servos and feet."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...native import Rig
from ...native.body.feet import treading_spheres
from ...native.body.floor import free_on_a_floor
from ...native.body.links import link_of
from ...native.body.servos import Drive, drives_of, with_plain_servos, with_servos
from ...native.util.arguments import rows_of
from ..util.options import listed
from .gains import Gains, find_gains
from .legs import Posture
from .overrides import matching, overruled, per_joint
from .stance import Stance, Stances
from .symmetry import AsymmetryError, find_symmetry

BOUNDS = {"kp": (1e-6, 1e6), "kd": (0, 1e6), "torque_limits": (1e-6, 1e6), "reach": (1e-3, 10)}


class Legged(NamedTuple):
    rig: Rig
    """Its first keyframe is the stance, and its actuators are the servos, in the order of the joints."""
    feet: tuple[str, ...] | None
    """For `Anatomy`: the bodies that the user's names stand for, or None where it is to find them."""
    reach: np.ndarray
    """How far an action of 1 moves each servo's target."""
    report: str
    """What was chosen, and why."""


def legged(
    rig: Rig,
    *,
    feet: Any = None,
    home: Any = None,
    kp: Any = None,
    kd: Any = None,
    torque_limits: Any = None,
    reach: Any = None,
) -> Legged:
    """Each guess is overruled by a number, a list, or a mapping from joints' names or glob patterns.

    `home` may also be a keyframe's name or a whole `qpos`, and `feet` is bodies' names or patterns.
    """
    rig, added = free_on_a_floor(rig)
    if not (drives := drives_of(rig)):
        raise ValueError(f"The rig {rig.name!r} has no joint to drive, so there is nothing to learn.")
    names, values = [drive.joint.name for drive in drives], (kp, kd, torque_limits, reach)
    given = Gains(*(per_joint(name, own, names, *BOUNDS[name]) for name, own in zip(BOUNDS, values, strict=True)))
    feet, plain = treading_bodies(rig, feet), with_plain_servos(rig, drives)
    stance = _stance(Stances(plain, feet), home, drives)
    gains, remarks = find_gains(stance.posture, drives, given)
    rows = zip(drives, *(own.tolist() for own in gains[:3]), strict=True)
    rig = with_home(
        with_servos(rig, [own._replace(kp=p, kd=d, limit=most) for own, p, d, most in rows]), stance.posture
    )
    return Legged(rig, feet, gains.reach, "\n".join([*added, *_described(rig, stance, gains), *remarks]))


def treading_bodies(rig: Rig, feet: Any) -> tuple[str, ...] | None:
    """The bodies that these names or patterns match. One that only marks a foot gives way to that with its shapes."""
    if feet is None:
        return None
    if not listed(feet):
        raise ValueError(f"feet is {feet!r}, but must name some of the bodies: {', '.join(rig.body_names)}.")
    links, treading, found = link_of(rig), treading_spheres(rig), []
    for body in (index for pattern in listed(feet) for index in matching("feet", pattern, rig.body_names)):
        shaped = [index for index in (body, *np.flatnonzero(links == links[body])[::-1]) if len(treading[index])]
        if not shaped:
            raise ValueError(f"feet names {rig.body_names[body]!r}, but no shape on it collides with the ground.")
        found.append(rig.body_names[shaped[0]])
    return tuple(dict.fromkeys(found))


def with_home(rig: Rig, posture: Posture) -> Rig:
    """As the first keyframe, in place of any named "home". Over terrain, the root stays as high as the file has it."""
    qpos = posture.qpos.copy()
    qpos[2] = max(qpos[2], rig.home[2]) if rig.terrain else qpos[2]
    others = tuple(key for key in rig.keyframes if key[0] != "home")
    return rig.replace(keyframes=others).replace(keyframes=(("home", tuple(qpos.tolist())), *others))


def _stance(stances: Stances, home: Any, drives: list[Drive]) -> Stance:
    rig = stances.rig
    if home is None:
        return stances.choose()
    if isinstance(home, str):
        qpos = rig.keyframe(home).qpos
    elif not isinstance(home, Mapping) and np.shape(home) == (rig.nq,):
        qpos = rows_of("home", home, 1, (rig.nq,), 1e3)[0]
    else:
        names = [drive.joint.name for drive in drives if drive.joint.nq == 1]
        qpos, places = stances.choose().posture.qpos.copy(), [rig.qpos_slices[name].start for name in names]
        qpos[places] = overruled(qpos[places], per_joint("home", home, names, -100, 100))
    for joint in rig.joints:
        if (
            joint.nq == 1
            and not joint.range[0] - 1e-3 <= (angle := qpos[rig.qpos_slices[joint.name].start]) <= joint.range[1] + 1e-3
        ):
            raise ValueError(
                f"home has {joint.name} at {angle:g}, but its range is {joint.range[0]:g} to {joint.range[1]:g}."
            )
    posture = stances.posture(qpos)
    return Stance(posture, f"as given, though {fault}" if (fault := stances.fault(posture)) else "as given")


def _described(rig: Rig, stance: Stance, gains: Gains) -> list[str]:
    posture = stance.posture
    try:
        find_symmetry(rig, rig.home)
        symmetry = "Its left and right sides mirror each other."
    except AsymmetryError as error:
        symmetry = str(error)
    names = [servo.joint for servo in rig.actuators]
    homes = [rig.home[rig.qpos_slices[name]] for name in names]
    width = max(map(len, [*names, "joint"]))
    table = [f"  {'joint':{width}}" + "".join(f"{title:>8}" for title in ("home", "kp", "kd", "torque", "reach"))]
    for name, home, *numbers in zip(names, homes, *gains, strict=True):
        angle = f"{home[0].round(2) + 0:8.2f}" if len(home) == 1 else " " * 8
        table.append(f"  {name:{width}}{angle}" + "".join(f"{number:8.4g}" for number in numbers))
    return [
        f"Feet: {', '.join(rig.body_names[sole[-1]] for sole in posture.soles)}.",
        f"Home pose, with the root {posture.height:.2f} m high: {stance.origin}.",
        symmetry,
        *table,
    ]
