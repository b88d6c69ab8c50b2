# pyright: reportAttributeAccessIssue=false
"""URDF, which says neither how a robot is held nor what drives it."""

import itertools
import xml.etree.ElementTree as ET
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

import mujoco
import numpy as np

from ...model.description import RigDescription
from ...model.parts import Coupling, Geom
from ...model.validation import MAX_BODIES, MAX_GEOMS
from ...rotations import to_matrix
from .compiler import parse, quietly
from .document import Element, Sources
from .urdf_meshes import find_meshes

FLOOR = Geom("floor", "plane", (), rgba=(0.85, 0.85, 0.85, 1.0))
COLLISION_GROUP = 3  # not drawn
NEGLIGIBLE = 0.01  # of the sum of the links' largest moments
ENTRIES = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")


def to_spec(root: Element, sources: Sources, fixed_base: bool | None) -> mujoco.MjSpec:
    _check(root)
    floats = _hold(root, fixed_base)
    paths = find_meshes(root)
    for visual in root.iterfind("link/visual"):
        visual.attrib.pop("name", None)  # a collision shape often has the same
    block = root.find("mujoco")
    block = ET.SubElement(root, "mujoco") if block is None else block
    settings = {name: value for own in block.iterfind("compiler") for name, value in own.items()}
    block[:] = [*block.findall("option"), ET.Element("compiler", settings | {"discardvisual": "false"})]
    root[:] = [child for child in root if child.tag in ("link", "joint", "material", "mujoco")]
    spec = parse(sources, sources.publish(root))
    spec.strippath = False
    for mesh in spec.meshes:
        mesh.file = str(paths[PurePosixPath(mesh.file).name])
    for body in spec.bodies:
        if any(geom.group for geom in body.geoms):
            for geom in (own for own in body.geoms if not own.group):
                geom.group = COLLISION_GROUP
    followers = {joint.get("name") for joint in root.iterfind("joint[mimic]")}
    driven = {own.get("name") for own in root.iterfind("joint") if own.get("type") not in ("planar", "floating")}
    with quietly(sources):
        for joint in spec.joints:
            if joint.name in driven - followers:
                _add_motors(spec, joint)
        for base in spec.worldbody.bodies if floats else ():
            base.add_freejoint()
    return spec


def mend_inertias(root: ET.Element) -> tuple[str, ...]:
    """Makers give a link that only marks a frame, or holds a camera, a placeholder that no solid could have.

    If the link is the root or is welded, and the change is negligible, it gets the nearest larger inertia that is
    possible. Any other is left for MuJoCo to refuse. Return a note for each link.
    """
    moving = {own.get("link") for own in root.iterfind("joint/child")}
    moving -= {own.get("link") for own in root.iterfind("joint[@type='fixed']/child")}
    links = []
    for link in root.iterfind("link"):
        for element in link.iterfind("inertial/inertia"):
            with suppress(ValueError):  # MuJoCo says what is wrong with it
                tensor = np.array([float(element.get(entry, "")) for entry in ENTRIES]).reshape(3, 3)
                if tensor.any() and abs(tensor).max() < 1e15:
                    links.append((link.get("name"), element, *np.linalg.eigh(tensor)))
    total, notes = sum(moments[2] for *_, moments, _ in links), []
    for name, element, moments, axes in links:
        mended = moments.clip(1e-12)
        mended[:2] += max(0, 1.001 * mended[2] - mended[:2].sum()) / 2
        change = (mended - moments).max()
        impossible = moments[0] < 1e-12 or moments[:2].sum() < moments[2]
        if impossible and name not in moving and change < NEGLIGIBLE * total:
            element.attrib.update(zip(ENTRIES, map(repr, (axes * mended @ axes.T).ravel().tolist()), strict=True))
            notes.append(f"No solid has the inertia of the link {name!r}, which was raised by {change:.1g} kg m².")
    return tuple(notes)


def unweighed_links(root: ET.Element) -> tuple[str, ...]:
    links = [link for link in root.iterfind("link[collision]") if link.find("inertial") is None]
    names = ", ".join(repr(link.get("name")) for link in links)
    return (f"As in MuJoCo, a link with no <inertial> weighs as its shapes full of water: {names}.",) if links else ()


def standing(rig: RigDescription, model: mujoco.MjModel) -> RigDescription:
    """On a floor. Where a joint's zero is outside its range, a keyframe "home" has the nearest pose that is not."""
    if not rig.joints:
        return rig
    home = _within_limits(rig)
    data = mujoco.MjData(model)
    data.qpos[:] = home
    mujoco.mj_kinematics(model, data)
    first = model.body_rootid[model.jnt_bodyid[0]]
    heights = [
        data.xpos[index, 2] - _reach(geom, -data.xmat[index, 6:])
        for index, body in enumerate(rig.bodies, first)
        for geom in body.geoms
        if geom.contype or geom.conaffinity
    ]
    lift, base = max(0.0, -float(min(heights, default=0))), rig.bodies[0]
    home[2:3] += lift * rig.floating
    name = next(own for own in (f"floor{'_' * n}" for n in itertools.count()) if ("geom", own) not in rig.parts)
    rig = rig.replace(
        bodies=(replace(base, pos=(*base.pos[:2], base.pos[2] + lift)), *rig.bodies[1:]),
        ground=replace(FLOOR, name=name),
    )
    return rig if np.array_equal(home, rig.qpos0) else rig.replace(keyframes=(("home", tuple(home.tolist())),))


def _check(root: ET.Element) -> None:
    for element in root.iter():
        if element.tag.startswith("xacro:") or any("${" in value for value in element.attrib.values()):
            raise ValueError("It is a xacro template. Expand it first, with: xacro robot.xacro -o robot.urdf")
    for path, most in (
        ("link", MAX_BODIES),
        ("joint", MAX_BODIES),
        ("link/collision", MAX_GEOMS),
        ("link/visual", 8192),
    ):
        if (count := len(root.findall(path))) > most:
            raise ValueError(f"The model has {count} {path} elements, but at most {most} are supported.")
    movable = {joint.get("name") for joint in root.iterfind("joint") if joint.get("type") != "fixed"}
    for joint in root.iterfind("joint[mimic]"):
        if joint.get("name") in movable and (leader := joint.findall("mimic")[0].get("joint")) not in movable:
            raise ValueError(f"The joint {joint.get('name')!r} mimics {leader!r}, which is no joint that moves.")
    for link in root.iterfind("link"):
        for collision in link.iterfind("collision"):
            if (count := len(collision.findall("geometry/*"))) != 1:
                raise ValueError(f"A <collision> of the link {link.get('name')!r} has {count} shapes, but takes one.")


def _hold(root: ET.Element, fixed_base: bool | None) -> bool:
    """Make the link that stands for the world MuJoCo's. Say whether the robot still needs a free joint."""
    children = {child.get("link") for child in root.iterfind("joint/child")}
    bases = [link for link in root.iterfind("link") if link.get("name") not in children]
    if len(bases) != 1:
        names = ", ".join(repr(link.get("name")) for link in bases[:4])
        raise ValueError(f"A URDF has one link without a parent, but this one has {len(bases)}. {names}".strip())
    base, name = bases[0], bases[0].get("name")
    joints = [own for own in root.iterfind("joint") if any(p.get("link") == name for p in own.iterfind("parent"))]
    kinds = [joint.get("type") for joint in joints]
    if "floating" in kinds:
        for joint in joints:
            joint.findall("parent")[0].set("link", "world")
            if fixed_base and joint.get("type") == "floating":
                joint.set("type", "fixed")
        base.set("name", "world")
        return False
    if name == "world":
        return fixed_base is False and set(kinds) == {"fixed"}
    return not fixed_base


def _add_motors(spec: mujoco.MjSpec, joint: mujoco.MjsJoint) -> None:
    """A control is a torque or a force. MuJoCo has read the effort limit as the joint's `actuatorfrcrange`."""
    ball = joint.type == mujoco.mjtJoint.mjJNT_BALL
    for axis, suffix in enumerate(("_x", "_y", "_z") if ball else ("",)):
        motor = spec.add_actuator(name=joint.name + suffix, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor.gear, motor.ctrlrange = np.eye(6)[axis], joint.actfrcrange


def _within_limits(rig: RigDescription) -> np.ndarray:
    qpos, places = rig.qpos0, rig.qpos_slices
    for joint in (own for own in rig.joints if own.nv == 1):
        qpos[places[joint.name]] = np.clip(0.0, joint.range[0], joint.range[1])
    for mimic in rig.equalities:
        if isinstance(mimic, Coupling) and mimic.second:
            qpos[places[mimic.first]] = np.polyval(mimic.polycoef[::-1], qpos[places[mimic.second]])
    return qpos


def _reach(geom: Geom, direction: np.ndarray) -> float:
    """How far the geom goes along a unit vector, both in its body's frame."""
    own, size = direction @ to_matrix(geom.quat), np.array(geom.size)
    if geom.kind == "mesh":
        reach = (np.array(geom.vertices) @ own).max()
    elif geom.kind == "box":
        reach = abs(own) @ size
    elif geom.kind == "ellipsoid":
        reach = np.linalg.norm(own * size)
    else:
        reach = size[0] * (np.hypot(*own[:2]) if geom.kind == "cylinder" else 1) + abs(own[2]) * size[1:].sum()
    return float(direction @ geom.pos + reach)
