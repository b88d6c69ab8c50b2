"""`surefoot info`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .flags import AsJson
from .reading import Reading, reading_options
from .robots import RobotChoice, robot_reading_options

if TYPE_CHECKING:
    from ..view.performers import Clip


@reading_options
@robot_reading_options
def info(
    paths: Annotated[list[Path], typer.Argument(help="Motion files, folders or patterns.")],
    as_json: AsJson = False,
    *,
    reading: Reading,
    robot: RobotChoice,
) -> None:
    """Print what was read from motion files, and what was guessed."""
    from ..motion import find_motions

    files, read, refused = find_motions(paths, robots=bool(robot)), robot.reader(reading), False
    reading.check(files)
    for file in files:
        for name, result in read(file):
            refused |= isinstance(result, Exception)
            if as_json:
                status = {"status": str(result)} if isinstance(result, Exception) else {"status": "ok", **facts(result)}
                print(json.dumps({"file": str(file), "clip": name, **status}))
            elif isinstance(result, Exception):
                print(f"error: {' '.join(str(result).split())}", file=sys.stderr)
            else:
                print(_describe(file, result))
    raise typer.Exit(int(refused))


def facts(motion: "Clip") -> dict[str, Any]:
    from ..motion import Motion

    if isinstance(motion, Motion):
        own = {"loop": motion.loop, "prompt": motion.prompt, "joints": motion.source_joints}
    else:
        own = {"layout": motion.layout, "prompt": motion.prompt, "joint_names": motion.robot.joint_names}
    return {
        "frames": len(motion.positions),
        "fps": motion.fps,
        "seconds": motion.duration,
        "floor": motion.floor_height,
        **own,
        "notes": list(motion.notes),
    }


def _describe(file: Path, motion: "Clip") -> str:
    known = facts(motion)
    size = f"{len(motion.positions)} frames, {motion.duration:.2f} s{', a loop' if known.get('loop') else ''}"
    lines = [f"{file}, clip {motion.name}: {size}"]
    lines += [f"Prompt: {motion.prompt}"] if motion.prompt else []
    if renamed := [f"{ours}={theirs}" for ours, theirs in known.get("joints", {}).items() if ours != theirs.lower()]:
        lines.append(f"Joints: {', '.join(renamed)}")
    return "\n  ".join([*lines, *motion.notes])
