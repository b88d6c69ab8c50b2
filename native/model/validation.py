"""What the solver needs of a rig. Anything else is refused here, whether it came from a file or from code."""

from collections import Counter
from typing import get_args

from ..util.arguments import choice, real_number
from .checks import check_numbers, check_range, check_softness, require
from .description import KEY_VALUES, ContactModel, Integrator, RigDescription
from .parts import UNLIMITED, Actuator, Body, Connect, Coupling, Joint, Option, Pair
from .shape_checks import check_shapes

MAX_BODIES = 1024
MAX_GEOMS = 2048
MAX_DOFS = 4096
MAX_ACTUATORS = 8192
MAX_TERRAIN = 131_072
MAX_EXPLICIT_PAIRS = 131_072
MAX_EQUALITIES = 1024
MAX_SENSORS = 8192


def check_rig(rig: RigDescription) -> None:
    require(bool(rig.bodies), "The rig has no body.")
    for kind, count, most in (
        ("bodies", len(rig.bodies), MAX_BODIES),
        ("geoms", sum(len(body.geoms) for body in rig.bodies), MAX_GEOMS),
        ("degrees of freedom", rig.nv, MAX_DOFS),
        ("actuators", rig.nu, MAX_ACTUATORS),
        ("static shapes", len(rig.terrain), MAX_TERRAIN),
        ("explicit pairs", len(rig.pairs), MAX_EXPLICIT_PAIRS),
        ("equalities", len(rig.equalities), MAX_EQUALITIES),
        ("sensors", len(rig.sensors), MAX_SENSORS),
    ):
        require(count <= most, f"The rig has {count} {kind}, but at most {most} are supported.")
    require(rig.nv > 0, "The rig has no joint, so nothing in it can move.")
    _check_settings(rig)
    _check_names(rig)
    for body in rig.bodies:
        _check_body(body)
    _check_tree(rig.bodies)
    for joint in rig.joints:
        _check_joint(joint)
    check_shapes(rig)
    joints = {joint.name: joint for joint in rig.joints}
    for actuator in rig.actuators:
        _check_actuator(actuator, joints.get(actuator.joint))
    for name in {name for pair in rig.excludes for name in pair}.difference(rig.body_names):
        raise ValueError(f"An exclude names the body {name!r}, which does not exist.")
    if rig.pairs:
        owners = dict.fromkeys((geom.name for geom in rig.geoms), "world")
        owners |= {geom.name: body.name for body in rig.bodies for geom in body.geoms}
        for pair in rig.pairs:
            _check_pair(pair, owners)
    for equality in rig.equalities:
        _check_equality(equality, rig.body_names, joints)
    _check_keyframes(rig)
    parts = rig.parts if rig.sensors else set()
    for sensor in rig.sensors:
        sensor.check(parts)


def _check_settings(rig: RigDescription) -> None:
    require(1e-9 <= rig.dt <= 1, f"The time step is {rig.dt}, but must be positive, and at most 1 s.")
    require(rig.task_dt is None or 1e-9 <= rig.task_dt <= 1, f"task_dt is {rig.task_dt}, but must be from 1e-9 to 1 s.")
    choice("contact_model", rig.contact_model, get_args(ContactModel))
    choice("integrator", rig.integrator, get_args(Integrator))
    choice("task_actions", rig.task_actions, (None, "torque", "muscle", "pd"))
    vectors = (rig.gravity, rig.wind, rig.magnetic)
    check_numbers("The rig's gravity, air or magnetic field", rig.air_density, rig.viscosity, vectors=vectors)
    require(rig.air_density >= 0 and rig.viscosity >= 0, "The air's density and viscosity cannot be negative.")
    for name, kind in Option.__annotations__.items():
        if kind is not float:
            choice(name, getattr(rig.option, name), get_args(kind) or (True, False))
    real_number("impratio", rig.option.impratio, 1e-15, 1e15)


def _check_names(rig: RigDescription) -> None:
    for kind, names in (
        ("body", ["world", *rig.body_names]),
        ("joint", [joint.name for joint in rig.joints]),
        ("actuator", [actuator.name for actuator in rig.actuators]),
        ("geom", [geom.name for geom in rig.geoms]),
        ("site", [site.name for site in rig.sites]),
        ("sensor", [sensor.name for sensor in rig.sensors]),
        ("pair", [pair.name for pair in rig.pairs if pair.name]),
        ("equality", [equality.name for equality in rig.equalities if equality.name]),
        ("keyframe", [name for name, _ in rig.keyframes]),
    ):
        if len(set(names)) < len(names):
            raise ValueError(f"More than one {kind} is named {Counter(names).most_common(1)[0][0]!r}.")


def _check_keyframes(rig: RigDescription) -> None:
    known = dict(rig.keyframes)
    wanted = [(rig.nq, "positions"), (rig.nv, "speeds"), (rig.nu, "controls"), (rig.nu, "activations")]
    for field, (size, what) in zip(("keyframes", *KEY_VALUES), wanted, strict=True):
        for name, values in getattr(rig, field):
            require(name in known, f"{field} names the keyframe {name!r}, which does not exist.")
            require(len(values) == size, f"The keyframe {name!r} has {len(values)} {what}, but the rig has {size}.")
            check_numbers(f"The keyframe {name!r}", *values)
    for name, values in rig.key_activations:
        stray = any(value and own.filter == "none" for value, own in zip(values, rig.actuators, strict=True))
        require(not stray, f"The keyframe {name!r} gives an activation to an actuator that has no filter.")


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
    vectors = (body.pos, own.pos, own.moments)
    check_numbers(f"The body {body.name!r}", own.mass, body.gravcomp, vectors=vectors, units=(body.quat, own.quat))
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
    passive = (joint.ref, joint.springref, joint.stiffness, joint.damping, joint.armature, joint.frictionloss)
    check_numbers(name, *joint.pos, *passive, *(joint.range if joint.limited else ()), units=(joint.axis,))
    require(joint.kind != "free" or not joint.limited, f"{name} is free, and cannot have a range.")
    require(joint.kind != "ball" or not joint.limited or joint.range[0] == 0, f"{name} needs a range from 0: a ball's.")
    require(min(passive[2:]) >= 0, f"{name} has negative stiffness, damping, armature or frictionloss.")
    require(joint.range[0] < joint.range[1], f"{name} is limited, but its range does not go from low to high.")
    require(joint.kind != "free" or joint.stiffness == 0, f"{name} is free and has stiffness, which is not supported.")
    require(joint.nv == 1 or joint.forcerange == UNLIMITED, f"{name} has a forcerange, but is no hinge or slide.")
    check_range(name, "forcerange", joint.forcerange)
    check_softness(name, joint.softness)
    check_softness(name, joint.friction_softness, margin=False)


def _check_pair(pair: Pair, owners: dict[str, str]) -> None:
    name = f"The pair of {pair.first!r} and {pair.second!r}"
    for geom in (pair.first, pair.second):
        require(geom in owners, f"{name} names the geom {geom!r}, which does not exist.")
    require(owners[pair.first] != owners[pair.second], f"{name} joins two geoms that cannot move apart.")
    require(pair.condim in (1, 3, 4, 6), f"{name} has condim {pair.condim}, but that must be 1, 3, 4 or 6.")
    require(len(pair.friction) == 5 and min(pair.friction) >= 0, f"{name} needs five frictions, none negative.")
    check_numbers(name, *pair.friction)
    check_softness(name, pair.softness)


def _check_equality(equality: Connect | Coupling, bodies: list[str], joints: dict[str, Joint]) -> None:
    name = f"The equality {equality.name or equality.first!r}"
    require(equality.first != equality.second, f"{name} joins {equality.first!r} to itself.")
    check_softness(name, equality.softness, margin=False)
    if isinstance(equality, Connect):
        for body, known in ((equality.first, bodies), (equality.second, ["world", *bodies])):
            require(body in known, f"{name} names {body!r}, which is no body of the rig.")
        check_numbers(name, vectors=(equality.first_anchor, equality.second_anchor))
        return
    for joint in (equality.first, *filter(None, [equality.second])):
        require(joint in joints and joints[joint].nv == 1, f"{name} names {joint!r}, which is no hinge or slide.")
    require(len(equality.polycoef) == 5, f"{name} has {len(equality.polycoef)} numbers in polycoef, but takes 5.")
    check_numbers(name, *equality.polycoef)


def _check_actuator(actuator: Actuator, joint: Joint | None) -> None:
    name = f"The actuator {actuator.name!r}"
    if joint is None:
        raise ValueError(f"{name} drives the joint {actuator.joint!r}, which does not exist.")
    require(joint.kind != "free", f"{name} drives a free joint, which is not supported: use Simulator.set_pushes.")
    check_numbers(name, *actuator.gear, actuator.gain, actuator.bias, actuator.kp, actuator.kv, actuator.timeconst)
    require(actuator.filter != "none" or actuator.actrange == UNLIMITED, f"{name} has an actrange but no filter.")
    require(actuator.kp >= 0 and actuator.kv >= 0, f"{name} has a negative kp or kv, which is not supported.")
    require(actuator.filter == "none" or actuator.timeconst > 0, f"{name} needs a positive time constant.")
    for kind in ("ctrlrange", "forcerange", "actrange"):
        check_range(name, kind, getattr(actuator, kind))
