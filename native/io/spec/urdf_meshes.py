# pyright: reportAttributeAccessIssue=false
"""A URDF's meshes: found by ROS's names, and in formats that MuJoCo does not read."""

import itertools
import os
import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import mujoco

from .document import Element, find_file
from .meshes import read_triangles


def find_meshes(root: Element) -> dict[str, Path]:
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
    rest = rest.lstrip("/") if scheme == "package" or re.match("/[A-Za-z]:/", rest) else rest  # file:///C:/
    parts = list(PurePosixPath(unquote(rest) if scheme else rest).parts) or [""]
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


def convert_meshes(spec: mujoco.MjSpec) -> None:
    """MuJoCo reads binary STL of up to 200,000 triangles. It is given the triangles of any other file."""
    for mesh in spec.meshes:
        path = Path(mesh.file)
        with path.open("rb") as file:
            count = int.from_bytes(file.read(84)[80:], "little")
        if not (path.suffix.lower() == ".stl" and 0 < count <= 200_000 and path.stat().st_size == 84 + 50 * count):
            vertices, faces = read_triangles(path)
            mesh.file, mesh.uservert, mesh.userface = "", vertices.ravel(), faces.ravel()
