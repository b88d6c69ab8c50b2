"""`surefoot convert`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from . import reading
from .flags import AsJson


@reading.reads
def convert(
    file: Annotated[Path, typer.Argument(help="A motion file of any format.")],
    out: Annotated[Path, typer.Argument(help="The .bvh, .glb or .npz file to write.")],
    resample: Annotated[
        float | None, typer.Option(metavar="RATE", help="Write this many frames a second, at the same speed.")
    ] = None,
    clip: reading.Clip = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Write a motion as BVH, GLB or NPZ, for other tools."""
    import json

    from ..motion import load
    from ..motion.writing import WRITERS
    from .info import facts
    from .jobs import check_output

    check_output(out, WRITERS, [file, *options.values()])
    motion = load(file, clip=clip, **options)
    motion = motion if resample is None else motion.resample(resample)
    motion.save(out)
    if as_json:
        print(json.dumps({"file": str(file), "clip": motion.name, "status": "ok", "out": str(out), **facts(motion)}))
    else:
        print(*motion.notes, sep="\n", file=sys.stderr)
        print(f"Wrote {out}: {len(motion.positions)} frames at {motion.fps:g} a second.")
