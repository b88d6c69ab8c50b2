"""What the XPBD solver can simulate. It refuses the rest by name."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from .compile.collision_pairs import colliding_pairs
from .model.inertia import tensor
from .rig import Rig

SUBSTEPS = 4
MAX_SUBSTEPS = 1024
STIFFEST = 0.5  # h^2 k w. From 1 on, a motor's carried torque lags by more than its damping makes up for.


def check_xpbd(rig: Rig) -> None:
    if lack := next(_unsupported(rig), None):
        raise ValueError(f"The solver 'xpbd' cannot simulate {lack}. Use solver='aba'.")


def substeps_for(rig: Rig, dt: float, fewest: int) -> int:
    """`fewest`, unless a spring or servo is too stiff for its bodies' inertia in substeps that long."""
    joints = Counter(body.parent for body in rig.bodies)
    joints.update(range(rig.floating, len(rig.bodies)))
    inverses = [abs(np.linalg.inv(tensor(body.inertial))).sum(axis=1).max() for body in rig.bodies]
    mobility = [*(joints[index] * inverse for index, inverse in enumerate(inverses)), 0]  # the last is the world's
    stiffness = {joint.name: np.full(3, float(joint.stiffness)) for joint in rig.joints}
    for actuator in rig.actuators:
        gear = np.abs(actuator.gear[:3])
        stiffness[actuator.joint] += abs(actuator.kp) * gear * gear.sum()
    for index, body in enumerate(rig.bodies):
        name = body.joints[0].name
        needed = dt * math.sqrt(stiffness[name].max() * (mobility[index] + mobility[body.parent]) / STIFFEST)
        if needed > MAX_SUBSTEPS:
            raise ValueError(
                f"The joint {name!r} is too stiff for the solver 'xpbd' at steps of {dt:g} s. "
                "Use a shorter step, give its bodies more inertia, or use solver='aba'."
            )
        fewest = max(fewest, math.ceil(needed))
    return fewest


def _unsupported(rig: Rig) -> Iterator[str]:
    for body in rig.bodies:
        if len(body.joints) != 1:
            yield f"the body {body.name!r}, which has {len(body.joints)} joints and not one"
        if not (body.inertial.mass > 0 and min(body.inertial.moments) > 0):
            yield f"the body {body.name!r}, which has no mass or inertia"
    for joint in rig.joints:
        if joint.kind == "slide":
            yield f"the slide joint {joint.name!r}"
        if joint.frictionloss:
            yield f"the frictionloss of the joint {joint.name!r}"
        if joint.armature:
            yield f"the armature of the joint {joint.name!r}"
        if joint.kind == "free" and joint.damping:
            yield f"the damping of the free joint {joint.name!r}"
    if rig.equalities:
        yield f"the equality {rig.equalities[0].name!r}"
    if any(body.gravcomp for body in rig.bodies):
        yield "gravcomp"
    if rig.air_density or rig.viscosity:
        yield "the air's density or viscosity"
    geoms = [geom for body in rig.bodies for geom in body.geoms]
    for geom in geoms:
        if geom.kind not in ("sphere", "capsule", "box"):
            yield f"the {geom.kind} {geom.name!r}"
    for geom in rig.terrain:
        yield f"terrain, such as the {geom.kind} {geom.name!r}"
    names = [geom.name for geom in geoms]
    for first, second in colliding_pairs(rig)[:1]:
        yield f"self-collision, as of the geoms {names[first]!r} and {names[second]!r} (conaffinity 0 turns it off)"
