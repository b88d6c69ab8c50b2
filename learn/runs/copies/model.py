"""An MJCF or URDF model as files that name each other alone, wherever the originals lay.

Includes are put in place, and assets go into one folder. Comments are left out, since generators write paths in them.
"""

import itertools
import os
import xml.etree.ElementTree as ET
from pathlib import Path, PurePosixPath

from ....native.io.loading import files_of
from ....native.io.spec.document import Element, Sources, find_file, lines_of
from ....native.io.spec.urdf_meshes import find_meshes

Contents = dict[str, bytes | Path]  # by its place in the copy, a file's bytes or its original

MOST_DECORATION = 256 << 20  # bytes of meshes and textures that are only drawn
DECORATIONS = {".stl", ".obj", ".msh", ".dae", ".ply", ".glb", ".png", ".ktx", ".skn"}
LOOKUP = ("assetdir", "meshdir", "texturedir", "strippath")


def model_contents(path: Path) -> Contents:
    """The model keeps its file's name. An asset that is absent stays so."""
    contents, needed = _contents(path), set(map(os.path.realpath, files_of(path)))
    assets = {place: own for place, own in contents.items() if isinstance(own, Path)}
    assets = {place: own for place, own in assets.items() if os.path.realpath(own) not in needed}
    drawn = {place: own for place, own in assets.items() if own.suffix.lower() in DECORATIONS and os.path.isfile(own)}  # noqa: PTH113
    kept = drawn if sum(own.stat().st_size for own in drawn.values()) <= MOST_DECORATION else {}
    return {place: own for place, own in contents.items() if place not in assets} | kept


def _contents(path: Path) -> Contents:
    sources = Sources(path)
    root = sources.read(path)
    contents = _urdf_assets(root) if root.tag == "robot" else _mjcf_assets(sources.with_includes(root), path.parent)
    for compiler, name in itertools.product(root.iter("compiler"), LOOKUP):
        compiler.attrib.pop(name, None)
    return contents | {path.name: lines_of(root)[0].encode()}


def _mjcf_assets(root: Element, main: Path) -> Contents:
    settings = {name: value.replace("\\", "/") for own in root.iterfind("compiler") for name, value in own.items()}
    places: dict[Path, str] = {}
    models: Contents = {}
    for index, asset in enumerate([*root.iterfind("asset/*"), *root.iterfind("deformable/skin")]):
        own = (getattr(asset, "file", None) or main / "_").parent
        folder = settings.get("texturedir" if asset.tag == "texture" else "meshdir", settings.get("assetdir", ""))
        for attribute, name in [each for each in asset.items() if each[0].startswith("file") and each[1]]:
            name = name.replace("\\", "/")
            if asset.tag == "model":
                file = find_file(name, [main, own]) or main / name
                models |= {f"models/{index}/{place}": inner for place, inner in _contents(file).items()}
                asset.set(attribute, f"models/{index}/{file.name}")
            else:
                name = PurePosixPath(name).name if settings.get("strippath") == "true" else name
                file = find_file(name, [main / folder, own / folder, own])
                file = file or Path(os.path.normpath(main / folder / name))  # MuJoCo takes ".." out of absent folders
                asset.set(attribute, _place(file.absolute(), places))
    return models | {place: file for file, place in places.items()}


def _urdf_assets(root: Element) -> Contents:
    """Only what a rig is read from is kept: the rest, such as Gazebo's plugins, names further files."""
    root[:] = [child for child in root if child.tag in ("link", "joint", "material", "mujoco")]
    for material in root.iter("material"):
        material[:] = [child for child in material if child.tag != "texture"]
    files, places = find_meshes(root), {}
    meshes: list[ET.Element] = root.findall("link/*/geometry/mesh[@filename]")
    for mesh in meshes:
        mesh.set("filename", _place(files[mesh.attrib["filename"]], places))
    return {place: file for file, place in places.items()}


def _place(file: Path, places: dict[Path, str]) -> str:
    """A file keeps its name, since an asset without one takes it from there."""
    if file not in places:
        taken = {own.casefold() for own in places.values()}
        tries = (f"assets/{f'{count}/' * (count > 1)}{file.name}" for count in itertools.count(1))
        places[file] = next(own for own in tries if own.casefold() not in taken)
    return places[file]
