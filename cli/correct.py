"""`surefoot correct`."""

from pathlib import Path
from typing import Annotated

import typer

from . import jobs
from .flags import AsJson, Threads
from .outputs import check_output
from .reading import Reading, reading_options


@reading_options
@jobs.corrector_options
def correct(
    file: Annotated[Path, typer.Argument(help="A motion file of any format.")],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="The .bvh, .glb or .npz file to write.")],
    as_json: AsJson = False,
    threads: Threads = None,
    *,
    reading: Reading,
    corrector: jobs.Corrector,
) -> None:
    """Write the nearest motion that obeys physics."""
    from ..metrics.report.tables import as_json_lines
    from ..metrics.scoring import row_of, score
    from ..motion import load
    from ..motion.export import WRITERS

    corrector.check_seed()
    check_output(out, WRITERS, [file, *reading.files, *corrector.files])
    reading.check([file])
    motion = load(file, clip=reading.clip, **reading.options)
    for note in () if as_json else motion.notes:
        typer.echo(note, err=True)
    result = score(motion, True, threads=threads, **corrector.settings)
    assert result.correction
    result.correction.motion.save(out)
    if as_json:
        typer.echo(as_json_lines([row_of(str(file), motion.name, result) | {"out": str(out)}]), nl=False)
    else:
        typer.echo("\n".join([f"Wrote {out}: {result.physical_error_mm:.1f} mm from the clip.", *result.blame]))
    if result.fell:
        remedy = "A higher --effort" if corrector.settings["method"] == "search" else "--method search"
        typer.echo(f"warning: the body falls at {result.fell_at:.1f} s. {remedy} may keep it up.", err=True)
