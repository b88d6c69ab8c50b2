"""From a file or a text to a rig's description."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ..model.description import RigDescription
from .exact import as_written
from .mjmodel.reader import read_model
from .spec import mjcf, urdf
from .spec.assets import Pruned
from .spec.compiler import compile_spec, parse
from .spec.document import Element, Sources
from .spec.urdf_meshes import convert_meshes

NOT_FUSED = "Despite fusestatic, welded bodies are kept, so contacts on them are a little softer or harder."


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


def files_of(path: Path) -> list[Path]:
    """Those that decide how a model moves: its XML files, and the meshes and height fields that collide or weigh.

    For a model that cannot be read, they are the files as far as its fault.
    """
    sources, assets = Sources(path), []
    with suppress(ValueError, OSError):
        root = sources.read(path)
        if root.tag == "robot":
            spec = urdf.to_spec(root, sources, None)
        else:
            mjcf.prepare(root, sources)
            spec = parse(sources, sources.publish(root))
        Pruned(spec)
        assets = [Path(own.file) for own in (*spec.meshes, *spec.hfields) if own.file]
    return list(dict.fromkeys([*sources.files, *assets]))


def prepared_spec(
    root: Element, sources: Sources, fixed_base: bool | None = None
) -> tuple[Any, Pruned, tuple[str, ...]]:
    """A document as an `MjSpec` that is ready to compile, with what was pruned from it, and notes for the user."""
    if root.tag == "robot":
        notes = urdf.mend_inertias(root) + urdf.unweighed_links(root)
        pruned = Pruned(spec := urdf.to_spec(root, sources, fixed_base))
        convert_meshes(spec)
        return spec, pruned, notes
    if fixed_base is not None:
        raise ValueError("fixed_base is for URDF files. In MJCF, a root is fixed unless it has a <freejoint>.")
    mjcf.prepare(root, sources)
    pruned = Pruned(spec := parse(sources, sources.publish(root)))
    return spec, pruned, (NOT_FUSED,) * (root.find("compiler[@fusestatic='true']") is not None)


def _read(root: Element, sources: Sources, fixed_base: bool | None, settings: dict[str, Any]) -> RigDescription:
    spec, pruned, notes = prepared_spec(root, sources, fixed_base)
    model = compile_spec(spec, sources)
    rig = read_model(model, settings, pruned.assets())
    rig = urdf.standing(rig, model) if root.tag == "robot" else as_written(rig, root)
    return rig.replace(notes=notes) if notes else rig
