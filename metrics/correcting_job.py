"""Correcting files: each gives a file in the layout that was asked for, and a row for each of its clips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..motion import Motion
from ..motion.export import WRITERS
from ..motion.io.clip import Options
from ..motion.io.formats.files import suffix_of
from ..motion.io.loading import load, read_clips
from ..motion.rewriting import layouts
from ..motion.rewriting.source import SourceFile, UnwritableError
from .columns import Row
from .corrector.correction import VERSION
from .corrector.finishing import NEAR_MM, PHYSICAL_MM, Finished, finish
from .jobs.array_files import save_content
from .jobs.journal import Journal
from .jobs.outputs import clip_outputs
from .jobs.provenance import file_digest, provenance
from .jobs.store import key_of
from .jobs.workers import Workers
from .physical_error import correct
from .robot.jobs import RobotFileCorrection
from .rules import jerk
from .scoring import row_of, score
from .scoring_job import Progress, bare

SUFFIXES = {  # that each layout may be saved under; the first is a folder's
    "smpl": (".npz", ".pkl", ".npy"),
    "humanml3d": (".npy", ".npz", ".pkl"),
    "joints": (".npy", ".npz", ".pkl"),
    **{suffix[1:]: (suffix,) for suffix in WRITERS},
}
_ADDED = dict.fromkeys(("out", "unphysical", "out_distance_mm", "out_error_mm", "out_jerk")) | {"warnings": []}


@dataclass(frozen=True)
class FileCorrection:
    """One file's work."""

    file: Path
    out: Path
    layout: str | None  # None is "source", or GLB where that cannot be written
    clip: str | None
    options: dict[str, Any]  # of `load`
    settings: dict[str, Any]  # of `correct`
    resample: float | None = None
    every_clip: bool = True  # otherwise the first, in a layout that holds only one
    glb: Path | None = None  # where GLB goes in place of the source's layout

    @property
    def places(self) -> list[Path]:
        """All that may be written. The several clips of a converted file go into a folder of its name."""
        single = self.glb or self.out
        return [self.out, single, single.with_suffix("")]

    def key(self) -> str:
        options = {name: file_digest(own) if isinstance(own, Path) else own for name, own in self.options.items()}
        made = provenance(**self.settings), VERSION
        return key_of(str(self.file), file_digest(self.file), self.layout, self.clip, options, self.resample, made)

    def run(self, threads: int | None) -> list[Row]:
        """A clip that fails gets a row that says why. Raises if nothing can be read or written."""
        if self.layout in (None, "source") and suffix_of(self.file) == ".glb":
            return self._as_glb().run(threads)
        if self.layout not in (None, "source"):
            return self._convert(threads)
        clips = read_clips(self.file, None, self.options)
        wanted = None if self.clip is None else load(self.file, clip=self.clip, **self.options).name
        chosen = {index: clip for index, (name, clip) in enumerate(clips) if wanted in (None, name)}
        motions = {index: clip for index, clip in chosen.items() if isinstance(clip, Motion)}
        if not motions:
            raise next(clip for clip in chosen.values() if isinstance(clip, Exception))
        try:
            source = SourceFile(self.file, Options(**self.options))
        except UnwritableError:
            if self.layout:
                raise
            return self._as_glb().run(threads)
        results = dict(zip(motions, self._corrected(list(motions.values()), threads), strict=True))
        for index, (_, finished) in results.items():
            source.put(index, finished.motion)
        rows, stale = {}, source.stale_keys()
        for (index, (row, finished)), written in zip(results.items(), source.read_back(), strict=True):
            rows[index] = _describe(row, finished._replace(motion=written), self.out)
        if stale:
            rows[min(rows)]["warnings"].append(f"These keys were not changed, and may not fit: {', '.join(stale)}.")
        save_content(source.content(), self.out)
        return [rows.get(index) or self.failed(clips[index][0], clip) for index, clip in chosen.items()]

    def failed(self, clip: str | None, error: Any) -> Row:
        return row_of(str(self.file), clip, error) | _ADDED

    @property
    def _model(self) -> Path | None:
        return self.options.get("body_model") if self.layout == "smpl" else None

    def _as_glb(self) -> "FileCorrection":
        return replace(self, out=self.glb or self.out, layout="glb")

    def _convert(self, threads: int | None) -> list[Row]:
        if self.every_clip:
            clips = read_clips(self.file, self.clip, self.options)
        else:
            clips = [(self.clip, load(self.file, clip=self.clip, **self.options))]
        model = self._model
        motions = [clip.resample(self.resample or clip.fps) for _, clip in clips if isinstance(clip, Motion)]
        results = self._corrected([layouts.on_body_model(one, model) if model else one for one in motions], threads)
        rows = []
        for (name, clip), out in zip(clips, clip_outputs(self.out, [name for name, _ in clips]), strict=True):
            if isinstance(clip, Exception):
                rows.append(self.failed(name, clip))
                continue
            row, finished = next(results)
            rows.append(_describe(row, finished, out))
            rows[-1]["warnings"] += self._save(finished.motion, out)
        return rows

    def _corrected(self, motions: list[Motion], threads: int | None) -> Iterator[tuple[Row, Finished]]:
        # The tracker's errors are on another scale, and could not tell whether an output is physical.
        check = partial(correct, threads=threads, **self.settings) if self.settings["method"] == "search" else None
        held = partial(layouts.as_smpl_holds, body_model=self._model) if self.layout == "smpl" else bare
        for result in score(motions, True, threads=threads, **self.settings):
            assert result.correction
            row = row_of(str(self.file), result.correction.clip.name, result)
            yield row, finish(result.correction, check, held)

    def _save(self, motion: Motion, out: Path) -> list[str]:
        """Gives warnings."""
        if self.layout == "smpl":
            save_content(layouts.as_smpl(motion, self._model), out)
        elif self.layout in ("humanml3d", "joints"):
            array = layouts.as_joints(motion) if self.layout == "joints" else layouts.as_humanml3d(motion)
            if suffix_of(out) != ".npy":
                key = "joints" if self.layout == "joints" else "motion"
                prompt = {"text": motion.prompt} if motion.prompt else {}
                save_content({key: array, "fps": motion.fps, "up_axis": "y", **prompt}, out)
                return []
            save_content(array, out)
            if motion.fps != layouts.RATE:
                return [
                    f"It has the input's {motion.fps:g} frames a second, which a bare array does not store. Read it "
                    f"with --fps {motion.fps:g}, or add --resample {layouts.RATE:g} for code that expects that rate."
                ]
        else:
            motion.save(out)
        return []


def correct_files(
    tasks: Sequence[FileCorrection | RobotFileCorrection], workers: Workers, journal: Journal, track: Progress
) -> list[Row]:
    """The rows, in the files' order. A file that the journal holds, and whose outputs exist, is not done again."""
    keys, done = {task.file: task.key() for task in tasks if journal.path and task.file.is_file()}, {}
    for file, key in keys.items():
        if key in journal.held and all(Path(row["out"]).exists() for row in journal.held[key] if row["out"]):
            done[file] = journal.take(key)
    left = [task for task in tasks if task.file not in done]
    for task, rows in track(workers.run(_rows, left), "Correcting", len(left)):
        done[task.file] = [task.failed(None, rows)] if isinstance(rows, Exception) else rows
        if task.file in keys and any(row["out"] for row in done[task.file]):
            journal.put(keys[task.file], rows)
    return [row for task in tasks for row in done[task.file]]


def _rows(task: FileCorrection | RobotFileCorrection, threads: int) -> list[Row]:
    try:
        return task.run(threads)
    except Exception as error:
        return [task.failed(task.clip, error)]


def _describe(row: Row, finished: Finished, out: Path) -> Row:
    warnings, (_, _, unphysical, error) = [], finished
    if unphysical:
        warnings.append(
            f"The body falls at {row['fell_at']:.1f} s, so {unphysical[0]:.1f} to {unphysical[1]:.1f} s of the "
            "output are not physical: they go back to the input's own motion."
        )
    elif finished.distance_mm > NEAR_MM:
        warnings.append(f"After smoothing and fitting, it is {finished.distance_mm:.1f} mm from the simulated motion.")
    if error and error > PHYSICAL_MM:
        warnings.append(f"Its own physical error is still {error:.0f} mm. A higher --effort may lower it.")
    facts = {"out": str(out), "unphysical": unphysical and list(unphysical), "out_distance_mm": finished.distance_mm}
    return row | facts | {"out_error_mm": error, "out_jerk": jerk(finished.motion), "warnings": warnings}
