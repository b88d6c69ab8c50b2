"""From a file or a text to a rig's description."""

from pathlib import Path
from typing import Any

from ..model.description import RigDescription
from . import mjcf, urdf
from .assets import Pruned
from .compiler import parse, quietly
from .document import Element, Sources
from .exact import as_written
from .reader import read_model


def read_file(path: Path, fixed_base: bool | None, settings: dict[str, Any]) -> RigDescription:
    sources = Sources(path)
    return _read(sources.read(path), sources, fixed_base, settings)


def read_text(text: str, settings: dict[str, Any]) -> RigDescription:
    if not isinstance(text, str | bytes):
        raise ValueError(
            f"The model's text is a {type(text).__name__}, but must be a string. For a file, use Rig.load."
        )
    sources = Sources()
    return _read(sources.parse(text), sources, None, settings)


def _read(root: Element, sources: Sources, fixed_base: bool | None, settings: dict[str, Any]) -> RigDescription:
    is_urdf = root.tag == "robot"
    if is_urdf:
        spec = urdf.to_spec(root, sources, fixed_base)
    elif fixed_base is not None:
        raise ValueError("fixed_base is for URDF files. In MJCF, a root is fixed unless it has a <freejoint>.")
    else:
        mjcf.prepare(root, sources)
        spec = parse(sources, sources.publish(root))
    pruned = Pruned(spec)
    if is_urdf:
        urdf.convert_meshes(spec)
    with quietly(sources):
        model = spec.compile()
    rig = read_model(model, settings, pruned.assets())
    return urdf.standing(rig, model) if is_urdf else as_written(rig, root)
