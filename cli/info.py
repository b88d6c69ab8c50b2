"""`surefoot info`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .flags import AsJson
from .reading import Reading, reading_options

if TYPE_CHECKING:
    from ..motion import Motion


@reading_options
def info(
    paths: Annotated[list[Path], typer.Argument(help="Motion files, folders or patterns.")],
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Print what was read from motion files, and what was guessed."""
    from ..motion import find_motions
    from ..motion.io.loading import read_clips

    files, refused = find_motions(paths), False
    reading.check(files)
    for file in files:
        for name, result in read_clips(file, reading.clip, reading.options):
            refused |= isinstance(result, Exception)
            if as_json:
                status = {"status": str(result)} if isinstance(result, Exception) else {"status": "ok", **facts(result)}
                print(json.dumps({"file": str(file), "clip": name, **status}))
            elif isinstance(result, Exception):
                print(f"error: {' '.join(str(result).split())}", file=sys.stderr)
            else:
                print(_describe(file, result))
    raise typer.Exit(int(refused))


def facts(motion: "Motion") -> dict[str, Any]:
    return {
        "frames": len(motion.positions),
        "fps": motion.fps,
        "seconds": motion.duration,
        "floor": motion.floor_height,
        "loop": motion.loop,
        "prompt": motion.prompt,
        "joints": motion.source_joints,
        "notes": list(motion.notes),
    }


def _describe(file: Path, motion: "Motion") -> str:
    size = f"{len(motion.positions)} frames, {motion.duration:.2f} s{', a loop' if motion.loop else ''}"
    lines = [f"{file}, clip {motion.name}: {size}"]
    lines += [f"Prompt: {motion.prompt}"] if motion.prompt else []
    if renamed := [f"{ours}={theirs}" for ours, theirs in motion.source_joints.items() if ours != theirs.lower()]:
        lines.append(f"Joints: {', '.join(renamed)}")
    return "\n  ".join([*lines, *motion.notes])
