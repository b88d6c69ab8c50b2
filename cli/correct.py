"""`surefoot correct`."""

from pathlib import Path
from typing import Annotated

import typer

from . import jobs, reading


def correct(
    file: Annotated[Path, typer.Argument(help="A motion file of any format.")],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="The .bvh, .glb or .npz file to write.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the clip's scores as one JSON line.")] = False,
    effort: jobs.Effort = jobs.EffortName.normal,
    seed: jobs.Seed = 0,
    threads: jobs.Threads = None,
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
) -> None:
    """Write the nearest motion that obeys physics."""
    from ..metrics.scoring import row_of, score
    from ..metrics.tables import as_json_lines
    from ..motion import load
    from ..motion.writing import WRITERS

    options = reading.reading_options(fps, up, unit, floor, mean, std, joints, asf, body_model)
    jobs.check_output(out, WRITERS, [file, *options.values()])
    motion = load(file, clip=clip, **options)
    for note in () if as_json else motion.notes:
        typer.echo(note, err=True)
    result = score(motion, True, effort.value, seed, threads=threads)
    assert result.correction
    result.correction.motion.save(out)
    if as_json:
        typer.echo(as_json_lines([row_of(str(file), motion.name, result) | {"out": str(out)}]), nl=False)
    else:
        typer.echo("\n".join([f"Wrote {out}: {result.physical_error_mm:.1f} mm from the clip.", *result.blame]))
    if result.fell:
        typer.echo(f"warning: the body falls at {result.fell_at:.1f} s. A higher --effort may keep it up.", err=True)
