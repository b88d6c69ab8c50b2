"""`surefoot convert`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .flags import AsJson, Force, Resample
from .outputs import check_output
from .reading import Reading, reading_options
from .robots import RobotChoice, robot_reading_options

if TYPE_CHECKING:
    from ..motion.robot import RobotMotion


@reading_options
@robot_reading_options
def convert(
    file: Annotated[Path, typer.Argument(help="A motion file of any format.")],
    target: Annotated[
        Path | None,
        typer.Argument(metavar="OUT", help="The .bvh, .glb or .npz file to write; for a robot, .csv, .pkl or .npz."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="As OUT, but replaces an existing file.")
    ] = None,
    layout: Annotated[
        str | None,
        typer.Option("--as", metavar="LAYOUT", help="For a robot: lafan1, bones, gmr, mjlab, beyondmimic or holosoma."),
    ] = None,
    resample: Resample = None,
    force: Force = False,
    as_json: AsJson = False,
    *,
    reading: Reading,
    robot: RobotChoice,
) -> None:
    """Write a motion as BVH, GLB or NPZ, for other tools. With --rig, retarget it to that robot."""
    from ..motion import load
    from ..motion.export import WRITERS
    from .info import facts

    if (target and out) or not (out := out or target):
        raise typer.BadParameter("name one file to write, as OUT or with -o.")
    if layout and not robot:
        raise ValueError("--as is for a robot's motion. Name the robot's file with --rig.")
    inputs = [file, *reading.files, *robot.files]
    check_output(out, () if robot else WRITERS, inputs, replace=force or not target)  # a shell pattern can give OUT
    reading.check([file])
    if robot:
        motion = _for_robot(robot.reader(reading)(file), file, out, layout and layout.lower(), resample)
    else:
        motion = load(file, clip=reading.clip, **reading.options)
        motion = motion if resample is None else motion.resample(resample)
        motion.save(out)
    if as_json:
        print(json.dumps({"file": str(file), "clip": motion.name, "status": "ok", "out": str(out), **facts(motion)}))
    else:
        print(*motion.notes, sep="\n", file=sys.stderr)
        print(f"Wrote {out}: {len(motion.positions)} frames at {motion.fps:g} a second.")


def _for_robot(clips: Any, file: Path, out: Path, layout: str | None, resample: float | None) -> "RobotMotion":
    """Writes the first of the file's clips that could be read."""
    from ..motion.robot import RobotMotion, save_robot_motion
    from ..motion.robot.files.recording import LAYOUTS
    from ..motion.robot.files.writing import output_layout

    if not (motion := next((clip for _, clip in clips if isinstance(clip, RobotMotion)), None)):
        raise clips[0][1]
    layout = output_layout(file, out, layout, resample, motion.layout)
    motion = motion.resample(LAYOUTS[layout].fps or resample or motion.fps)
    save_robot_motion(motion, out, layout)
    return motion
