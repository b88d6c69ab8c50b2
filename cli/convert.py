"""`surefoot convert`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from . import reading


def convert(
    file: Annotated[Path, typer.Argument(help="A motion file of any format.")],
    out: Annotated[Path, typer.Argument(help="The .bvh, .glb or .npz file to write.")],
    resample: Annotated[
        float | None, typer.Option(metavar="RATE", help="Write this many frames a second, at the same speed.")
    ] = None,
    clip: reading.Clip = None,
    fps: reading.Fps = None,
    up: reading.Up = None,
    unit: reading.Unit = None,
    floor: reading.Floor = None,
    mean: reading.Mean = None,
    std: reading.Std = None,
    joints: reading.Joints = None,
    asf: reading.Asf = None,
    body_model: reading.BodyModel = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line.")] = False,
) -> None:
    """Write a motion as BVH, GLB or NPZ, for other tools."""
    import json

    from ..motion import load
    from .info import facts

    if out.exists() and any(source and source.exists() and out.samefile(source) for source in (file, body_model)):
        raise ValueError(f"{out} is the input, and would be overwritten. Choose another name.")
    motion = load(file, clip=clip, **reading.reading_options(fps, up, unit, floor, mean, std, joints, asf, body_model))
    motion = motion if resample is None else motion.resample(resample)
    motion.save(out)
    if as_json:
        print(json.dumps({"file": str(file), "clip": motion.name, "status": "ok", "out": str(out), **facts(motion)}))
    else:
        print(*motion.notes, sep="\n", file=sys.stderr)
        print(f"Wrote {out}: {len(motion.positions)} frames at {motion.fps:g} a second.")
