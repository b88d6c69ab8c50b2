"""What the solver needs of a rig. Anything else is refused here, whether it came from a file or from code."""

from collections import Counter
from typing import TYPE_CHECKING

from .parts import Actuator, Body, Geom, Joint, Softness

if TYPE_CHECKING:
    from .rig import Rig

MAX_BODIES = 1024
MAX_GEOMS = 2048
MAX_DOFS = 4096
MAX_ACTUATORS = 8192


def require(holds: bool, message: str) -> None:
    if not holds:
        raise ValueError(message)


def check_rig(rig: "Rig") -> None:
    require(bool(rig.bodies), "The rig has no body.")
    geoms = [geom for body in rig.bodies for geom in body.geoms]
    for kind, count, most in (
        ("bodies", len(rig.bodies), MAX_BODIES),
        ("geoms", len(geoms), MAX_GEOMS),
        ("degrees of freedom", rig.nv, MAX_DOFS),
        ("actuators", rig.nu, MAX_ACTUATORS),
    ):
        require(count <= most, f"The rig has {count} {kind}, but at most {most} are supported.")
    require(rig.nv > 0, "The rig has no joint, so nothing in it can move.")
    require(rig.dt > 0, f"The time step is {rig.dt}, but must be positive.")
    require(rig.air_density >= 0 and rig.viscosity >= 0, "The air's density and viscosity cannot be negative.")
    for kind, parts in (("body", rig.bodies), ("joint", rig.joints), ("actuator", rig.actuators), ("geom", geoms)):
        for name, count in Counter(part.name for part in parts).items():
            require(count == 1, f"More than one {kind} is named {name!r}.")
    _check_tree(rig.bodies)
    for body in rig.bodies:
        _check_body(body)
    for joint in rig.joints:
        _check_joint(joint)
    for geom in (*geoms, *filter(None, [rig.ground])):
        _check_geom(geom)
    joints = {joint.name: joint for joint in rig.joints}
    for actuator in rig.actuators:
        _check_actuator(actuator, joints.get(actuator.joint))
    for name in {name for pair in rig.excludes for name in pair}.difference(rig.body_names):
        raise ValueError(f"An exclude names the body {name!r}, which does not exist.")
    for name, qpos in rig.keyframes:
        require(len(qpos) == rig.nq, f"The keyframe {name!r} has {len(qpos)} positions, but the rig has {rig.nq}.")


def _check_tree(bodies: tuple[Body, ...]) -> None:
    path = [-1]
    for index, body in enumerate(bodies):
        require(body.parent in path, f"The body {body.name!r} is out of depth-first order.")
        require(index == 0 or body.parent >= 0, f"The body {body.name!r} is a second root, but a rig is one tree.")
        path[path.index(body.parent) + 1 :] = [index]
    solid = [body.inertial.mass > 0 and min(body.inertial.moments) > 0 for body in bodies]
    for index, body in reversed(list(enumerate(bodies))):
        require(solid[index] or not body.joints, f"The moving body {body.name!r} has no mass or no inertia.")
        if index and not body.joints:
            solid[body.parent] |= solid[index]


def _check_body(body: Body) -> None:
    small, middle, large = sorted(body.inertial.moments)
    require(body.inertial.mass >= 0 and small >= 0, f"The body {body.name!r} has a negative mass or inertia.")
    require(large <= (small + middle) * (1 + 1e-9), f"No solid has the inertia of the body {body.name!r}: A + B < C.")
    kinds = [joint.kind for joint in body.joints]
    if "free" in kinds:
        require(body.parent < 0 and len(kinds) == 1, f"The free joint of {body.name!r} must be the root's only joint.")
    if "ball" in kinds:
        later = set(kinds[kinds.index("ball") + 1 :])
        require(later <= {"slide"}, f"In the body {body.name!r}, a ball joint is followed by another rotation.")
    require(sum(joint.nv for joint in body.joints) <= 6, f"The body {body.name!r} has over 6 degrees of freedom.")


def _check_joint(joint: Joint) -> None:
    name = f"The joint {joint.name!r}"
    require(
        min(joint.stiffness, joint.damping, joint.armature) >= 0, f"{name} has negative stiffness, damping or armature."
    )
    require(joint.range[0] < joint.range[1], f"{name} is limited, but its range does not go from low to high.")
    require(joint.kind != "free" or joint.stiffness == 0, f"{name} is free and has stiffness, which is not supported.")
    _check_softness(name, joint.softness)


def _check_geom(geom: Geom) -> None:
    name = f"The geom {geom.name!r}"
    require(geom.kind == "plane" or min(geom.size) > 0, f"{name} needs a positive size, but has {geom.size}.")
    require(geom.friction >= 0, f"{name} has negative friction.")
    rubs = geom.condim in (1, 3) or not (geom.contype or geom.conaffinity)
    require(rubs, f"{name} has condim {geom.condim}, but torsional and rolling friction are not supported: use 1 or 3.")
    _check_softness(name, geom.softness)


def _check_softness(name: str, softness: Softness) -> None:
    first, second = softness.solref
    require(min(first, second) > 0 or max(first, second) <= 0, f"{name} has a solref of mixed signs.")


def _check_actuator(actuator: Actuator, joint: Joint | None) -> None:
    name = f"The actuator {actuator.name!r}"
    if joint is None:
        raise ValueError(f"{name} drives the joint {actuator.joint!r}, which does not exist.")
    require(joint.kind != "free", f"{name} drives a free joint, which is not supported: use Simulator.set_pushes.")
    require(actuator.kp >= 0 and actuator.kv >= 0, f"{name} has a negative kp or kv, which is not supported.")
    require(actuator.filter == "none" or actuator.timeconst > 0, f"{name} needs a positive time constant.")
    for kind in ("ctrlrange", "forcerange", "actrange"):
        low, high = getattr(actuator, kind)
        require(low < high, f"{name} is limited, but its {kind} does not go from low to high.")
