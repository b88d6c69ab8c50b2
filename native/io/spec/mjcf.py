"""MJCF made ready for the compiler: within the limits, with its assets found, and without what only colours it."""

import xml.etree.ElementTree as ET
from collections import Counter
from pathlib import Path, PurePosixPath

from ...model.shape_checks import check_height_count
from ..names import UNREADABLE
from .document import Element, Sources, find_file
from .limits import check_attributes, count_elements, numbers

# What neither moves nor is read. <size> only reserves memory, and <extension> only declares plugins.
DROPPED = {"texture", "layer", "skin", "light", "size", "numeric", "tuple", "extension"}
GROUP = 512


def prepare(root: Element, sources: Sources) -> Counter[str]:
    """Change the tree in place, and count its elements."""
    if root.tag != "mujoco":
        raise ValueError(f"A model starts with <mujoco> or, in URDF, with <robot>, but this one with <{root.tag}>.")
    sources.with_includes(root).attrib.setdefault("model", "rig")
    for parent in [element for element in root.iter() if len(element)]:
        parent[:] = [child for child in parent if child.tag not in DROPPED]
    for material in root.iter("material"):
        material.attrib.pop("texture", None)
    _replace_plugins(root)
    for path in (".//flexcomp", "deformable/flex", ".//composite"):
        for element in root.iterfind(path):
            name = element.get("name") or element.get("prefix", "")
            raise ValueError(
                f"<{element.tag}> {name!r} is a soft body, which is not supported. Remove it, or use rigid links."
            )
    check_attributes(root)
    fields = [numbers(f"{own.get('nrow', 0)} {own.get('ncol', 0)}") + [0, 0] for own in root.iterfind("asset/hfield")]  # noqa: RUF005
    check_height_count(int(min(1e18, sum(rows * columns for rows, columns, *_ in fields))))
    _find_assets(root)
    _put_poses_first(root)
    counts = count_elements(root, dict(_attachable(model, root, sources) for model in root.iterfind("asset/model")))
    _group_terrain(root)
    return counts


def _replace_plugins(root: ET.Element) -> None:
    """No plugin is ever started. One that only senses leaves a sensor that cannot be read."""
    for index, sensor in enumerate(root.findall("sensor/plugin")):
        name = sensor.get("name") or f"plugin_{index + 1}"
        sensor.clear()
        sensor.tag, sensor.attrib = "user", {"name": name, "dim": "1"}
        ET.SubElement(ET.SubElement(root, "custom"), "text", name=UNREADABLE + name, data="plugin: no plugin is run")
    for plugin in root.iter("plugin"):
        name = plugin.get("plugin") or plugin.get("instance")
        raise ValueError(f"The model uses the plugin {name!r}, but no plugin is run. Remove what needs it.")


def _find_assets(root: Element) -> None:
    """Give each file its whole path. As in MuJoCo, one that an included file names may also lie beside that file."""
    settings = {name: value for compiler in root.iterfind("compiler") for name, value in compiler.items()}
    folder = settings.get("meshdir", settings.get("assetdir", "")).replace("\\", "/")
    for compiler in root.iterfind("compiler"):
        if compiler.get("strippath") == "true":
            compiler.set("strippath", "false")
    for asset in root.iterfind("asset/*[@file]"):
        if asset.tag in ("mesh", "hfield") and (name := asset.attrib["file"].replace("\\", "/")):
            name = PurePosixPath(name).name if settings.get("strippath") == "true" else name
            main, own = (path.parent if path else Path() for path in (root.file, getattr(asset, "file", None)))
            path = find_file(name, [main / folder, own / folder, own]) or main / folder / name
            asset.set("file", str(path.absolute()))


def _put_poses_first(root: ET.Element) -> None:
    """`home` is the first keyframe that gives a qpos."""
    last = ET.Element("keyframe")
    for section in root.iterfind("keyframe"):
        last.extend([key for key in section if not key.get("qpos")])
        section[:] = [key for key in section if key.get("qpos")]
    root.append(last)


def _group_terrain(root: ET.Element) -> None:
    """The parser's time grows with the square of the geoms in one body, so many are shared among static bodies.

    That changes nothing unless something names the world, or counts the mass of every body.
    """
    geoms = root.findall("worldbody/geom")
    if len(geoms) <= 4 * GROUP or root.find("compiler[@settotalmass]") is not None:
        return
    if not any("world" in element.attrib.values() for element in root.iter()):
        for world in root.iterfind("worldbody"):
            world[:] = [child for child in world if child.tag != "geom"]
        root.insert(0, first := ET.Element("worldbody"))
        for start in range(0, len(geoms), GROUP):
            ET.SubElement(first, "body").extend(geoms[start : start + GROUP])


def _attachable(model: ET.Element, root: Element, sources: Sources) -> tuple[str, Counter[str]]:
    name = model.get("file", "")
    if not (path := find_file(name, [own.parent for own in (root.file, getattr(model, "file", None)) if own])):
        raise ValueError(f"The model attaches {name[:200]!r}, which does not exist.")
    inner, main = sources.read(path), sources.main
    sources.main = path
    counts = prepare(inner, sources)
    sources.main = main
    model.attrib.pop("content_type", None)
    model.set("file", sources.publish(inner))
    return model.get("name") or inner.attrib["model"], counts
