"""What the XPBD solver can simulate. It refuses the rest by name."""

from collections.abc import Iterator

from .candidates import colliding_pairs
from .rig import Rig

SUBSTEPS = 4
MAX_SUBSTEPS = 1024


def check_xpbd(rig: Rig) -> None:
    if lack := next(_unsupported(rig), None):
        raise ValueError(f"The solver 'xpbd' cannot simulate {lack}. Use solver='aba'.")


def _unsupported(rig: Rig) -> Iterator[str]:
    for body in rig.bodies:
        if len(body.joints) != 1:
            yield f"the body {body.name!r}, which has {len(body.joints)} joints and not one"
        if not (body.inertial.mass > 0 and min(body.inertial.moments) > 0):
            yield f"the body {body.name!r}, which has no mass or inertia"
    for joint in rig.joints:
        if joint.kind == "slide":
            yield f"the slide joint {joint.name!r}"
        if joint.armature:
            yield f"the armature of the joint {joint.name!r}"
        if joint.kind == "free" and joint.damping:
            yield f"the damping of the free joint {joint.name!r}"
    if rig.air_density or rig.viscosity:
        yield "the air's density or viscosity"
    names = [geom.name for body in rig.bodies for geom in body.geoms]
    for first, second in colliding_pairs(rig)[:1]:
        yield f"self-collision, as of the geoms {names[first]!r} and {names[second]!r} (conaffinity 0 turns it off)"
