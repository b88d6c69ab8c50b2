"""Scoring and correcting files for a robot. A bad file costs its own row, and a job that was killed resumes."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...motion.robot import Robot, RobotMotion, save_robot_motion
from ...motion.robot.files.reading import read_for_robot
from ...motion.robot.files.recording import LAYOUTS
from ...motion.robot.files.writing import output_layout
from ..columns import Row
from ..corrector.finishing import unphysical_span
from ..corrector.robot import VERSION
from ..jobs.journal import Journal
from ..jobs.outputs import clip_outputs
from ..jobs.provenance import file_digest
from ..jobs.store import key_of
from ..jobs.workers import Workers
from .blame import RobotStretch
from .scoring import ROBOT_COLUMNS, RobotScore, robot_row, score_robot

_ADDED = {"out": None, "out_layout": None, "unphysical": None, "warnings": []}


class Shown(NamedTuple):
    """What a report plays of a row."""

    row: Row
    clip: RobotMotion
    performance: RobotMotion | None
    stretches: list[RobotStretch]


@dataclass(frozen=True)
class RobotJob:
    """What all of a job's files share."""

    robot: Robot
    clip: str | None
    options: dict[str, Any]  # of the readers
    settings: dict[str, Any] | None  # the effort and the seed, for a simulation

    @cached_property
    def digest(self) -> str:
        rig = hashlib.sha256(self.robot.rig.to_mjcf().encode() + self.robot.top_speeds.tobytes()).hexdigest()
        options = {name: file_digest(own) if isinstance(own, Path) else own for name, own in self.options.items()}
        return key_of(rig, self.clip, options, self.settings, VERSION, version("surefoot"))

    def read(self, file: Path) -> list[tuple[str | None, RobotMotion | Exception]]:
        return read_for_robot(file, self.robot, self.clip, self.options)

    def score(self, clips: Sequence[RobotMotion | Exception], threads: int | None) -> list[RobotScore | Exception]:
        good = [clip for clip in clips if isinstance(clip, RobotMotion)]
        scores = iter(score_robot(good, self.settings is not None, threads=threads, **self.settings or {}))
        return [clip if isinstance(clip, Exception) else next(scores) for clip in clips]


@dataclass
class RobotScoring:
    job: RobotJob
    workers: Workers
    journal: Journal
    track: Callable[[Iterable[Any], str, int], Iterable[Any]]
    shown: int = 0  # how many of the worst clips `worst` gives

    def run(self, files: Sequence[Path]) -> list[Row]:
        """A row for each clip, in the files' order."""
        stored = self.journal.path is not None
        keys = {
            file: key_of(str(file), file_digest(file), self.job.digest) for file in files if stored and file.is_file()
        }
        done = {file: self.journal.take(key) for file, key in keys.items() if key in self.journal.held}
        tasks = [(self.job, file, bool(self.shown)) for file in files if file not in done]
        self._performed: dict[int, tuple[Row, Any]] = {}
        for (_, file, _), result in self.track(self.workers.run(_score_file, tasks), "Scoring", len(tasks)):
            if isinstance(result, Exception):
                result = [(robot_row(str(file), self.job.clip, result), None)]
            done[file] = [row for row, _ in result]
            if file in keys and any(row["status"] == "ok" for row in done[file]):
                self.journal.put(keys[file], done[file])
            held = [*self._performed.values(), *result]
            self._performed = {id(held[i][0]): held[i] for i in worst_first([row for row, _ in held])[: self.shown]}
        self._places = [(file, place) for file in files for place in range(len(done[file]))]
        self.rows = [done[file][place] for file, place in self._places]
        return self.rows

    def worst(self) -> Iterator[Shown]:
        """In the files' order. A clip whose performance was not kept is simulated again."""
        for index in sorted(worst_first(self.rows)[: self.shown]):
            row, (file, place) = self.rows[index], self._places[index]
            if isinstance(clip := self.job.read(file)[place][1], RobotMotion):
                _, kept = self._performed.get(id(row), (row, None))
                qpos, stretches = kept or _kept(self.job.score([clip], self.workers.threads)[0])
                yield Shown(row, clip, None if qpos is None else clip.with_qpos(qpos), stretches)


def worst_first(rows: Sequence[Row]) -> list[int]:
    """The indices of the scored rows: the worst by each measure, then the second worst by each, and so on."""
    rankings = []
    for name in (column.name for column in ROBOT_COLUMNS if column.kind == "measure"):
        values = {index: row[name] for index, row in enumerate(rows) if row[name] is not None}
        rankings.append(sorted(values, key=values.__getitem__, reverse=True))
    return list(dict.fromkeys(index for place in zip_longest(*rankings) for index in place if index is not None))


def _score_file(task: tuple[RobotJob, Path, bool], threads: int) -> list[tuple[Row, Any]]:
    job, file, keep = task
    try:
        names, clips = zip(*job.read(file), strict=True)
        scored = zip(names, job.score(clips, threads), strict=True)
        return [(robot_row(str(file), name, own), keep and _kept(own)) for name, own in scored]
    except Exception as error:
        return [(robot_row(str(file), job.clip, error), None)]


def _kept(result: RobotScore | Exception) -> tuple[np.ndarray | None, list[RobotStretch]]:
    if isinstance(result, Exception):
        return None, []
    return result.correction and result.correction.motion.qpos, list(result.stretches)


@dataclass(frozen=True)
class RobotFileCorrection:
    """One file's work, as `correct_files` takes it."""

    job: RobotJob
    file: Path
    out: Path
    layout: str | None  # of `LAYOUTS`, or "source"; None for the one that `out` implies
    resample: float | None = None
    every_clip: bool = True  # otherwise the first

    @property
    def clip(self) -> str | None:
        return self.job.clip

    @property
    def places(self) -> list[Path]:
        """All that may be written. The several clips of a file go into a folder of its name."""
        return [self.out, self.out.with_suffix("")]

    def key(self) -> str:
        return key_of(str(self.file), file_digest(self.file), self.job.digest, self.layout, self.resample)

    def failed(self, clip: str | None, error: Any) -> Row:
        return robot_row(str(self.file), clip, error) | _ADDED

    def run(self, threads: int | None) -> list[Row]:
        """A clip that fails gets a row that says why. Raises if none can be read."""
        found = self.job.read(self.file)
        good = [(name, clip) for name, clip in found if isinstance(clip, RobotMotion)]
        if not good:
            raise next(clip for _, clip in found if isinstance(clip, Exception))
        names, clips = zip(*(found if self.every_clip else good[:1]), strict=True)
        layout = output_layout(self.file, self.out, self.layout, self.resample, good[0][1].layout)
        rate = LAYOUTS[layout].fps or self.resample
        clips = [own if isinstance(own, Exception) else own.resample(rate or own.fps) for own in clips]
        rows = []
        for name, out, result in zip(names, clip_outputs(self.out, names), self.job.score(clips, threads), strict=True):
            if isinstance(result, Exception) or not (fix := result.correction):
                rows.append(self.failed(name, result))
                continue
            save_robot_motion(fix.finished, out, layout)
            warnings = _warnings(result, span := unphysical_span(fix))
            if len(found) > len(names):
                warnings.append(f"This is clip {name} of {len(found)}. Choose another with --clip.")
            added = {"out": str(out), "out_layout": layout, "unphysical": span and list(span), "warnings": warnings}
            rows.append(robot_row(str(self.file), name, result) | added)
        return rows


def _warnings(result: RobotScore, span: tuple[float, float] | None) -> list[str]:
    if span:
        return [
            f"The robot falls at {result.fell_at:.1f} s, so {span[0]:.1f} to {span[1]:.1f} s of the output are not all "
            "physical: they go back to the clip's own motion."
        ]
    covered = "" if result.travel is None else f", and covers {result.travel:.0%} of its travel"
    far = f"The robot cannot perform this clip: the output is {result.physical_error_mm:.0f} mm from it{covered}."
    return [] if result.performed else [far]
