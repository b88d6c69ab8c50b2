"""What the solver needs of a rig. Anything else is refused here, whether it came from a file or from code."""

import math
from collections import Counter
from typing import get_args

from ..util.arguments import choice
from .description import ContactModel, Integrator, RigDescription
from .parts import UNLIMITED, Actuator, Body, Geom, Joint, Softness, Vector

MAX_BODIES = 1024
MAX_GEOMS = 2048
MAX_DOFS = 4096
MAX_ACTUATORS = 8192
LARGEST = 1e15
SIZES = {"sphere": 1, "capsule": 2, "box": 3}


def require(holds: bool, message: str) -> None:
    if not holds:
        raise ValueError(message)


def check_rig(rig: RigDescription) -> None:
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
    require(1e-9 <= rig.dt <= 1, f"The time step is {rig.dt}, but must be positive, and at most 1 s.")
    require(rig.task_dt is None or 1e-9 <= rig.task_dt <= 1, f"task_dt is {rig.task_dt}, but must be from 1e-9 to 1 s.")
    choice("contact_model", rig.contact_model, get_args(ContactModel))
    choice("integrator", rig.integrator, get_args(Integrator))
    choice("task_actions", rig.task_actions, (None, "torque", "muscle", "pd"))
    _check_numbers("The rig's gravity or air", *rig.gravity, *rig.wind, rig.air_density, rig.viscosity)
    require(rig.air_density >= 0 and rig.viscosity >= 0, "The air's density and viscosity cannot be negative.")
    require(all(geom.kind in SIZES for geom in geoms), "A body's geoms must be spheres, capsules or boxes.")
    require(rig.ground is None or rig.ground.kind == "plane", "The ground must be a plane.")
    geoms += filter(None, [rig.ground])
    for kind, names in (
        ("body", ["world", *rig.body_names]),
        ("joint", [joint.name for joint in rig.joints]),
        ("actuator", [actuator.name for actuator in rig.actuators]),
        ("geom", [geom.name for geom in geoms]),
        ("keyframe", [name for name, _ in rig.keyframes]),
    ):
        for name, count in Counter(names).items():
            require(count == 1, f"More than one {kind} is named {name!r}.")
    for body in rig.bodies:
        _check_body(body)
    _check_tree(rig.bodies)
    for joint in rig.joints:
        _check_joint(joint)
    for geom in geoms:
        _check_geom(geom)
    joints = {joint.name: joint for joint in rig.joints}
    for actuator in rig.actuators:
        _check_actuator(actuator, joints.get(actuator.joint))
    for name in {name for pair in rig.excludes for name in pair}.difference(rig.body_names):
        raise ValueError(f"An exclude names the body {name!r}, which does not exist.")
    for name, qpos in rig.keyframes:
        require(len(qpos) == rig.nq, f"The keyframe {name!r} has {len(qpos)} positions, but the rig has {rig.nq}.")
        _check_numbers(f"The keyframe {name!r}", *qpos)


def _check_numbers(name: str, *values: float, units: tuple[Vector, ...] = ()) -> None:
    if not math.hypot(*values) < LARGEST:
        raise ValueError(f"{name} has a number that is not finite, or is too large.")
    for unit in units:
        if not abs(math.hypot(*unit) - 1) < 1e-6:
            raise ValueError(f"{name} has the axis or quaternion {unit}, whose length is not 1.")


def _check_tree(bodies: tuple[Body, ...]) -> None:
    path = [-1]
    for index, body in enumerate(bodies):
        require(body.parent in path, f"The body {body.name!r} is out of depth-first order.")
        require(index == 0 or body.parent >= 0, f"The body {body.name!r} is a second root, but a rig is one tree.")
        path[path.index(body.parent) + 1 :] = [index]
    solid = [min(body.inertial.mass, *body.inertial.moments) >= 1e-15 for body in bodies]
    for index, body in reversed(list(enumerate(bodies))):
        require(solid[index] or not body.joints, f"The moving body {body.name!r} has no mass or no inertia.")
        if index and not body.joints:
            solid[body.parent] |= solid[index]


def _check_body(body: Body) -> None:
    own = body.inertial
    _check_numbers(f"The body {body.name!r}", *body.pos, own.mass, *own.pos, *own.moments, units=(body.quat, own.quat))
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
    require(joint.kind in ("free", "ball", "hinge", "slide"), f"{name} is of the unknown kind {joint.kind!r}.")
    passive = (joint.ref, joint.springref, joint.stiffness, joint.damping, joint.armature)
    _check_numbers(name, *joint.pos, *passive, *(joint.range if joint.limited else ()), units=(joint.axis,))
    require(joint.kind != "free" or not joint.limited, f"{name} is free, and cannot have a range.")
    require(joint.kind != "ball" or not joint.limited or joint.range[0] == 0, f"{name} needs a range from 0: a ball's.")
    require(
        min(joint.stiffness, joint.damping, joint.armature) >= 0, f"{name} has negative stiffness, damping or armature."
    )
    require(joint.range[0] < joint.range[1], f"{name} is limited, but its range does not go from low to high.")
    require(joint.kind != "free" or joint.stiffness == 0, f"{name} is free and has stiffness, which is not supported.")
    _check_softness(name, joint.softness)


def _check_geom(geom: Geom) -> None:
    name = f"The geom {geom.name!r}"
    _check_numbers(name, *geom.size, *geom.pos, geom.friction, units=(geom.quat,))
    if geom.kind != "plane" and (len(geom.size) != SIZES[geom.kind] or min(geom.size) <= 0):
        raise ValueError(
            f"{name} has the size {geom.size}, but a {geom.kind} takes {SIZES[geom.kind]} positive numbers."
        )
    require(geom.friction >= 0, f"{name} has negative friction.")
    rubs = geom.condim in (1, 3) or (geom.condim in (4, 6) and not (geom.contype or geom.conaffinity))
    require(rubs, f"{name} has condim {geom.condim}, but torsional and rolling friction are not supported: use 1 or 3.")
    _check_softness(name, geom.softness)


def _check_softness(name: str, softness: Softness) -> None:
    _check_numbers(name, *softness.solref, *softness.solimp, softness.margin)
    first, second = softness.solref
    require(min(first, second) > 0 or max(first, second) <= 0, f"{name} has a solref of mixed signs.")


def _check_actuator(actuator: Actuator, joint: Joint | None) -> None:
    name = f"The actuator {actuator.name!r}"
    if joint is None:
        raise ValueError(f"{name} drives the joint {actuator.joint!r}, which does not exist.")
    require(joint.kind != "free", f"{name} drives a free joint, which is not supported: use Simulator.set_pushes.")
    _check_numbers(name, *actuator.gear, actuator.gain, actuator.bias, actuator.kp, actuator.kv, actuator.timeconst)
    require(actuator.filter != "none" or actuator.actrange == UNLIMITED, f"{name} has an actrange but no filter.")
    require(actuator.kp >= 0 and actuator.kv >= 0, f"{name} has a negative kp or kv, which is not supported.")
    require(actuator.filter == "none" or actuator.timeconst > 0, f"{name} needs a positive time constant.")
    for kind in ("ctrlrange", "forcerange", "actrange"):
        low, high = getattr(actuator, kind)
        require(low < high, f"{name} is limited, but its {kind} does not go from low to high.")
        _check_numbers(name, *(() if (low, high) == UNLIMITED else (low, high)))
