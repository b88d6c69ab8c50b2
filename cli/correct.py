"""`surefoot correct`."""

from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import jobs
from .flags import AsJson, Force, Resample, Supports, Threads
from .outputs import check_output, journal_beside
from .progress import track
from .reading import Reading, reading_options
from .robots import RobotChoice, robot_options

if TYPE_CHECKING:
    from ..metrics.correcting_job import FileCorrection
    from ..metrics.jobs.journal import Journal
    from ..metrics.robot.jobs import RobotFileCorrection, RobotJob

PLANNED = "outputs"  # the journal's entry that says which files the job may replace


class Layout(StrEnum):
    source = "source"
    smpl = "smpl"
    humanml3d = "humanml3d"
    joints = "joints"
    bvh = "bvh"
    glb = "glb"
    npz = "npz"
    lafan1 = "lafan1"
    bones = "bones"
    gmr = "gmr"
    mjlab = "mjlab"
    beyondmimic = "beyondmimic"
    holosoma = "holosoma"


@reading_options
@robot_options
@jobs.corrector_options
def correct(
    path: Annotated[Path, typer.Argument(help="A motion file of any format, or a folder of them.")],
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="PATH", help="The file to write, or a folder for a folder.")
    ],
    layout: Annotated[
        Layout | None,
        typer.Option(
            "--as",
            case_sensitive=False,
            help="source is the input's own layout, and the last six are a robot's.  "
            "[default: by -o's suffix; for a folder, source, or with --rig lafan1]",
        ),
    ] = None,
    resample: Resample = None,
    supports: Supports = False,
    force: Force = False,
    as_json: AsJson = False,
    threads: Threads = None,
    *,
    reading: Reading,
    robot: RobotChoice,
    corrector: jobs.Corrector,
) -> None:
    """Write the nearest motion that obeys physics or, with --rig, that a robot can perform."""
    from ..metrics.correcting_job import correct_files
    from ..metrics.jobs.journal import Journal
    from ..metrics.jobs.workers import Workers
    from ..metrics.report.assumptions import row_assumptions
    from ..metrics.report.tables import as_json_lines, one_line

    corrector.check_seed()
    others, name = [*reading.files, *corrector.files, *robot.files], layout and layout.value
    if robot:
        tasks = _robot_tasks(path, out, name, resample, robot.job(reading, corrector, True, supports=supports), others)
    else:
        tasks = _person_tasks(path, out, name, resample, reading, corrector.settings | {"supports": supports}, others)
    outs = [task.file for task in tasks]
    reading.check(outs, needed=["body_model"] * (name == "smpl"))
    if path.is_dir():
        journal = Journal(journal_beside(out.absolute() / ".correct"))
        _claim([place for task in tasks for place in task.places], [*outs, *others], journal, force)
        rows = correct_files(tasks, Workers(threads, isolated=True), journal, track)
        journal.delete()
        for line in journal.describe():
            typer.echo(line, err=True)
    else:
        rows = tasks[0].run(threads)
    written = [row for row in rows if row["out"]]
    if as_json:
        typer.echo(as_json_lines(rows), nl=False)
    else:
        jobs.report_assumptions(row_assumptions(rows))
    for row in written:
        where = one_line(row["out"] + (f", clip {row['clip']}" if len(outs) < len(rows) else ""))
        if not as_json:
            lines = [f"Wrote {where}: {row['physical_error_mm']:.1f} mm from the clip."]
            typer.echo("\n".join(lines + [*(row.get("supports") or ()), *row["blame"]] * (len(rows) == 1)))
        for warning in row["warnings"]:
            typer.echo(f"warning: {where}: {one_line(warning)}", err=True)
    if fallen := sum(row["fell"] for row in written):
        remedy = "A higher --effort" if corrector.settings["method"] == "search" else "--method search"
        typer.echo(f"The body fell in {fallen:,} of {len(written):,} clips. {remedy} may keep it up.", err=True)
    raise typer.Exit(jobs.report_failures(rows, [str(path)], bool(robot)))


def _person_tasks(
    path: Path,
    out: Path,
    layout: str | None,
    resample: float | None,
    reading: Reading,
    settings: dict[str, Any],
    others: list[Path],
) -> list["FileCorrection"]:
    from ..metrics.correcting_job import FileCorrection
    from ..motion.robot.files.recording import LAYOUTS

    if layout in LAYOUTS or (out.suffix.lower() == ".csv" and not path.is_dir()):
        asked = f"--as {layout}" if layout in LAYOUTS else out.name
        raise ValueError(f"{asked} is for a robot's motion. Name the robot's file with --rig.")
    if path.is_dir():
        outs = _folder_outputs(path, out, layout)
    else:
        outs, layout = {path: (out, None)}, _file_layout(path, out, layout, [path, *others])
    if resample is not None and layout in (None, "source"):
        raise ValueError("--resample changes the frames, and the input's own layout keeps them. Give another --as.")
    shared = layout, reading.clip, reading.options, settings, resample, path.is_dir()
    return [FileCorrection(file, target, *shared, glb) for file, (target, glb) in outs.items()]


def _robot_tasks(
    path: Path, out: Path, layout: str | None, resample: float | None, job: "RobotJob", others: list[Path]
) -> list["RobotFileCorrection"]:
    from ..metrics.robot.jobs import RobotFileCorrection
    from ..motion.io.formats.files import suffix_of
    from ..motion.robot.files.recording import LAYOUTS
    from ..motion.robot.files.writing import output_layout

    if layout not in (None, "source", *LAYOUTS):
        raise ValueError(f"--as {layout} is for a person's motion. A robot's layouts are {', '.join(LAYOUTS)}.")
    if not path.is_dir():
        output_layout(path, out, layout, resample)
        check_output(out, (), [path, *others])
        return [RobotFileCorrection(job, path, out, layout, resample, every_clip=False)]
    own = LAYOUTS.get(layout or "lafan1")
    if own:
        output_layout(path, Path(f"folder{own.suffix}"), layout, resample)
    names = _output_names(path, out, robots=True).items()
    outs = {file: Path(f"{name}{own.suffix if own else suffix_of(file)}") for file, name in names}
    return [RobotFileCorrection(job, file, target, layout, resample) for file, target in outs.items()]


def _file_layout(file: Path, out: Path, layout: str | None, inputs: list[Path]) -> str:
    """Checks the output, and that the input's layout can be written, before any work."""
    from ..metrics.correcting_job import SUFFIXES
    from ..motion.export import WRITERS
    from ..motion.io.formats.files import suffix_of
    from ..motion.rewriting.source import check_writable

    if layout is None and out.suffix.lower() not in WRITERS:
        raise ValueError(
            f"cannot write {out.name!r}: the name must end in one of {', '.join(WRITERS)}, or else --as must give a "
            "layout: source, smpl, humanml3d or joints."
        )
    layout = layout or out.suffix.lower()[1:]
    if layout == "source" and file.is_file():
        if suffix_of(file) != ".glb":
            check_writable(file)
        if suffix_of(out) != suffix_of(file):
            raise ValueError(f"cannot write {out.name!r} --as source: the name must end in {suffix_of(file)}.")
    check_output(out, SUFFIXES.get(layout, ()), inputs)
    return layout


def _folder_outputs(folder: Path, out: Path, layout: str | None) -> dict[Path, tuple[Path, Path | None]]:
    """Each file's place, and its place as GLB if it may need one."""
    from ..metrics.correcting_job import SUFFIXES

    places = {}
    for file, name in _output_names(folder, out).items():
        if layout in SUFFIXES:
            places[file] = Path(f"{name}{SUFFIXES[layout][0]}"), None
        else:
            places[file] = out / file.relative_to(folder), Path(f"{str(name).removesuffix('.glb')}.glb")
    return places


def _output_names(folder: Path, out: Path, robots: bool = False) -> dict[Path, Path]:
    """Under the same subfolders, and without a suffix. Files that differ only in their suffixes keep those."""
    from ..motion import find_motions
    from ..motion.io.formats import READERS

    if out.is_file() or (out.suffix.lower() in (*READERS, ".csv") and not out.is_dir()):
        raise ValueError(f"{folder} is a folder, so -o must name a folder, not {out}. Choose the format with --as.")
    if out.resolve() == folder.resolve():
        raise ValueError(f"{out} is an input, and would be overwritten. Choose another name.")
    inside, found = out.resolve().is_relative_to(folder.resolve()), find_motions(folder, robots=robots)
    files = [file for file in found if not (inside and file.resolve().is_relative_to(out.resolve()))]
    stems = {file: (file.with_suffix("") if file.suffix.lower() == ".gz" else file).with_suffix("") for file in files}
    counts = Counter(stems.values())
    return {file: out / (file if counts[stem] > 1 else stem).relative_to(folder) for file, stem in stems.items()}


def _claim(places: list[Path], inputs: list[Path], journal: "Journal", force: bool) -> None:
    """Refuse what exists, unless an interrupted run of this job may have written it."""
    ours, taken = set(journal.held.get(PLANNED, ())), {file.resolve() for file in inputs}
    for place in places:
        if place.resolve() in taken:
            raise ValueError(f"{place} is an input, and would be overwritten. Choose another folder.")
        if place.exists() and not force and str(place) not in ours:
            raise ValueError(f"{place} already exists. Add --force to replace it, or choose another folder with -o.")
    if ours:
        journal.take(PLANNED)
    journal.put(PLANNED, list(map(str, places)))
