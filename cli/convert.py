"""`surefoot convert`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from .flags import AsJson, Force, Resample
from .outputs import check_output
from .reading import Reading, reading_options


@reading_options
def convert(
    file: Annotated[Path, typer.Argument(help="A motion file of any format.")],
    target: Annotated[Path | None, typer.Argument(metavar="OUT", help="The .bvh, .glb or .npz file to write.")] = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="As OUT, but replaces an existing file.")
    ] = None,
    resample: Resample = None,
    force: Force = False,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Write a motion as BVH, GLB or NPZ, for other tools."""
    from ..motion import load
    from ..motion.export import WRITERS
    from .info import facts

    if (target and out) or not (out := out or target):
        raise typer.BadParameter("name one file to write, as OUT or with -o.")
    check_output(out, WRITERS, [file, *reading.files], replace=force or not target)  # a shell pattern can give OUT
    reading.check([file])
    motion = load(file, clip=reading.clip, **reading.options)
    motion = motion if resample is None else motion.resample(resample)
    motion.save(out)
    if as_json:
        print(json.dumps({"file": str(file), "clip": motion.name, "status": "ok", "out": str(out), **facts(motion)}))
    else:
        print(*motion.notes, sep="\n", file=sys.stderr)
        print(f"Wrote {out}: {len(motion.positions)} frames at {motion.fps:g} a second.")
