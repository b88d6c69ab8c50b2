"""URDF, which says neither how a robot is held nor what drives it, and which names its meshes as ROS does."""

import itertools
import os
import xml.etree.ElementTree as ET
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import mujoco
import numpy as np

from ..model.description import RigDescription
from ..model.parts import Coupling, Geom
from ..model.validation import MAX_BODIES, MAX_GEOMS
from ..rotations import to_matrix
from .compiler import parse, quietly
from .document import Element, Sources, find_file
from .meshes import read_triangles

FLOOR = Geom("floor", "plane", (), rgba=(0.85, 0.85, 0.85, 1.0))
COLLISION_GROUP = 3  # not drawn


def to_spec(root: Element, sources: Sources, fixed_base: bool | None) -> mujoco.MjSpec:
    _check(root)
    floats = _hold(root, fixed_base)
    paths = _find_meshes(root)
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


def convert_meshes(spec: mujoco.MjSpec) -> None:
    """MuJoCo reads binary STL of up to 200,000 triangles. It is given the triangles of any other file."""
    for mesh in spec.meshes:
        path = Path(mesh.file)
        with path.open("rb") as file:
            count = int.from_bytes(file.read(84)[80:], "little")
        if not (path.suffix.lower() == ".stl" and 0 < count <= 200_000 and path.stat().st_size == 84 + 50 * count):
            vertices, faces = read_triangles(path)
            vertices, merged = np.unique(vertices, axis=0, return_inverse=True)
            mesh.file, mesh.uservert, mesh.userface = "", vertices.ravel(), merged.ravel()[faces].ravel()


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


def _find_meshes(root: Element) -> dict[str, Path]:
    """Give each mesh a name of its own, since MuJoCo takes two files of one name for the same, and find its file."""
    here = root.file.absolute().parent if root.file else Path.cwd()
    settings = {name: value for own in root.iterfind("mujoco/compiler") for name, value in own.items()}
    folder = here / settings.get("meshdir", settings.get("assetdir", "")).replace("\\", "/")
    names: dict[Path, str] = {}
    for mesh in root.iterfind("link/*/geometry/mesh[@filename]"):
        path = _resolve(mesh.attrib["filename"].strip().replace("\\", "/"), here, folder)
        mesh.set("filename", names.setdefault(path, f"mesh{len(names)}_{path.stem[:40]}.stl"))
    return {name: path for path, name in names.items()}


def _resolve(name: str, here: Path, meshdir: Path) -> Path:
    """A package is a folder above the file or beside one, whatever it is now called, or one on ROS's path."""
    scheme, _, rest = name.rpartition("://")
    parts = PurePosixPath(unquote(rest) if scheme else rest).parts or ("",)
    whole, inner = str(PurePosixPath(*parts)), "/".join(parts[1:])
    above = [here, *here.parents]
    if scheme in ("package", "model"):
        packages = [folder for folder in above if folder.name == parts[0]]
        tries = [(inner, packages), (whole, [meshdir, *above, *_ros_folders()]), (inner, [meshdir, *above[:4]])]
    else:
        tries = [(whole, [here, meshdir, here.parent])]
    tries.append((parts[-1], [meshdir]))  # what strippath does
    return next(filter(None, itertools.starmap(find_file, tries)), here / whole)


def _ros_folders() -> list[Path]:
    def listed(variable: str) -> list[Path]:
        return [Path(own) for own in os.environ.get(variable, "").split(os.pathsep) if own]

    return [*listed("ROS_PACKAGE_PATH"), *(prefix / "share" for prefix in listed("AMENT_PREFIX_PATH"))]


def _add_motors(spec: mujoco.MjSpec, joint: mujoco.MjsJoint) -> None:
    """A control is a torque or a force. MuJoCo has read the effort limit as the joint's `actuatorfrcrange`."""
    ball = joint.type == mujoco.mjtJoint.mjJNT_BALL
    for axis, suffix in enumerate(("_x", "_y", "_z") if ball else ("",)):
        motor = spec.add_actuator(name=joint.name + suffix, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor.gear, motor.ctrlrange = np.eye(6)[axis], joint.actfrcrange


def _within_limits(rig: RigDescription) -> np.ndarray:
    qpos, places = rig.qpos0, rig.qpos_slices
    for joint in (own for own in rig.joints if own.nv == 1):
        qpos[places[joint.name]] = np.clip(qpos[places[joint.name]], *joint.range)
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
