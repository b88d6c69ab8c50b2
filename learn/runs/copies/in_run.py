"""A run's own copies of its rig and its clips."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....native.util.files import replacing
from ..inputs import CLIPS, RIG, files_in, input_checksums, is_copy, record_origin
from ..stored_options import MODEL_OPTIONS, Options, is_there, map_paths, name_of

MOST_CLIP_BYTES = 100 << 20


@dataclass
class Copies:
    """What is still to be copied into a run, and the options that name the copies."""

    options: dict[str, Any] = field(default_factory=dict)
    files: dict[Path, bytes | Path] = field(default_factory=dict)
    models: dict[Path, Options] = field(default_factory=dict)  # by the copy, the option that names its original

    def write(self) -> None:
        for place, source in self.files.items():
            with replacing(place) as draft:
                _ = shutil.copyfile(source, draft) if isinstance(source, Path) else draft.write_bytes(source)
        for copy, original in self.models.items():
            record_origin(copy, input_checksums(original))


def plan_copies(options: Options, run: Path) -> Copies:
    """A body model is never copied, since its licence may forbid passing it on."""
    run, copies, folders = run.resolve(), Copies(), {}
    clips: dict[Path, Path] = {}

    def is_outside(path: str) -> bool:
        return Path(path).is_absolute() and is_there(path) and not is_copy(Path(path), run)

    def model(option: str, path: str) -> str:
        if option not in MODEL_OPTIONS or not is_outside(path):
            return path
        from .model import model_contents  # imports MuJoCo

        copies.files |= {run / RIG / place: own for place, own in model_contents(Path(path)).items()}
        copies.models[copy := run / RIG / Path(path).name] = {option: path}
        return str(copy)

    def clip(option: str, path: str) -> str:
        if option in (*MODEL_OPTIONS, "body_model") or not is_outside(path):
            return path
        name = Path(name_of(path))
        base = Path(os.path.normpath(path)).parents[len(name.parts) - 1]
        files = [Path(os.path.normpath(own)) for own in files_in(option, path) if not own.resolve().is_relative_to(run)]
        if not (files and all(own.is_relative_to(base) for own in files)):
            return path
        folder = run / CLIPS / str(folders.setdefault(base, len(folders)))
        clips.update({folder / own.relative_to(base): own for own in files})
        return str(folder / name)

    copies.options = map_paths(options, model)
    with_clips = map_paths(copies.options, clip)
    once_each = len({own.resolve() for own in clips.values()}) == len(clips)  # two copies would count as two clips
    if once_each and sum(own.stat().st_size for own in clips.values()) <= MOST_CLIP_BYTES:
        copies.options = with_clips
        copies.files.update(clips)
    return copies
