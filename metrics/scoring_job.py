"""Scoring many files: a bad one costs its own row, and a job that was killed goes on where it stopped.

The first pass reads each file and gives each of its clips a row. The second simulates clip by clip, so that one file
of a thousand clips is shared out and resumed too. A resumed job reads its files again, and reuses a row
only if the clip comes out the same.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..motion import Motion, find_motions
from ..motion.io.loading import read_clips
from .columns import Row
from .corrector.correction import VERSION
from .jobs.journal import Journal
from .jobs.processes import WorkerDiedError
from .jobs.provenance import file_digest, motion_digest, pin_tracker, provenance
from .jobs.store import key_of
from .jobs.workers import SMALL_JOB, Workers
from .physical_error import AT_ONCE, correct
from .robot.scoring import robot_row
from .scorer import weights_file
from .scoring import COLUMNS, open_scorer, row_of, score, worst_first

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Shows progress: given steps, their name and their number, it yields the steps."""


def find_files(paths: Iterable[str], robots: bool = False) -> tuple[list[Path], list[Row]]:
    """The motion files among `paths`, each once under its first name, and a row for each path that has none."""
    files: dict[Path, Path] = {}
    missing = []
    for path in paths:
        try:
            for file in find_motions(path, robots=robots):
                files.setdefault(file.resolve(), file)
        except (ValueError, OSError) as error:
            missing.append((robot_row if robots else row_of)(path, None, error))
    return list(files.values()), missing


@dataclass(frozen=True)
class Source:
    """A file as it was named, and how to read and score it. Paths are absolute, for a worker elsewhere."""

    name: str
    path: Path
    clip: str | None
    options: dict[str, Any]
    scorer: Path
    context: str  # a digest of what else decides a row: the scorer's weights, and Surefoot's version

    def clips(self) -> list[tuple[str | None, Motion | Exception]]:
        return read_clips(self.path, self.clip, self.options)

    def key(self, clip: Motion) -> str:
        return key_of(self.name, self.context, motion_digest(clip))

    def row(self, clip: str | None, result: Any) -> Row:
        row = row_of(self.name, clip, result)
        return row | {"status": row["status"].replace(str(self.path), self.name)}


@dataclass
class ScoringJob:
    simulate: dict[str, Any] | None = None  # the keyword arguments of `correct`
    clip: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    workers: Workers = field(default_factory=Workers)
    journal: Journal = field(default_factory=Journal)
    track: Progress = lambda steps, name, total: steps
    shown: int = 0  # how many of the worst clips `worst` gives
    scorer: Path | None = None  # the shipped one by default

    def __post_init__(self) -> None:
        if self.scorer:
            open_scorer(self.scorer)  # refuses a bad file once, and not for each clip
        if self.simulate:
            correct([], **self.simulate)  # and bad settings
            self.simulate = pin_tracker(self.simulate)
        self.rows: list[Row] = []
        self._places: list[tuple[Source, int, str]] = []  # each row's file, its clip's index there, and its key
        self._simulated: dict[int, str] = {}  # each row's key once it is simulated
        self._corrected: dict[int, Motion] = {}

    def run(self, files: Sequence[Path]) -> list[Row]:
        """A row for each clip, in the files' order."""
        options = {name: own.absolute() if isinstance(own, Path) else own for name, own in self.options.items()}
        scorer = weights_file(self.scorer)
        context = key_of(file_digest(scorer), version("surefoot"), COLUMNS)
        self._read([Source(str(file), file.absolute(), self.clip, options, scorer, context) for file in files])
        if self.simulate:
            self._simulate(self.simulate)
        return self.rows

    def worst(self) -> Iterator[tuple[Row, Motion, Motion | None]]:
        """The worst rows, in the files' order, each with its clip and, if it was simulated, the corrected clip."""
        for index, clip in self.motions(sorted(worst_first(self.rows)[: self.shown])):
            corrected = self._corrected.get(index)
            if self.simulate and corrected is None:  # it was simulated before a resume, or was not then among the worst
                if kept := self.journal.data(self._simulated[index]):
                    corrected = clip.with_positions(np.frombuffer(kept, "<f8").reshape(clip.positions.shape))
                else:
                    corrected = correct(clip, threads=self.workers.threads, **self.simulate).motion
            yield self.rows[index], clip, corrected

    def _read(self, sources: list[Source]) -> None:
        held, done = defaultdict(set), {}
        for key, row in self.journal.held.items():
            if isinstance(row, dict):  # version 1 kept lists
                held[row["file"]].add(key)
        results = self.workers.run(_score_file, ((source, held[source.name]) for source in sources), SMALL_JOB)
        for (source, _), result in self.track(results, "Reading", len(sources)):
            keyed = [("", source.row(self.clip, result))] if isinstance(result, WorkerDiedError) else result
            for key, row in keyed:
                if key and row:
                    self.journal.put(key, row)
            done[source.name] = [(key, row or self.journal.take(key)) for key, row in keyed]
        self.rows = [row for source in sources for _, row in done[source.name]]
        self._places = [(source, index, key) for source in sources for index, (key, _) in enumerate(done[source.name])]

    def _simulate(self, settings: dict[str, Any]) -> None:
        made = provenance(**settings)
        keys = {index: key_of(key, made, VERSION) for index, (_, _, key) in enumerate(self._places) if key}
        self._simulated = keys
        left = []
        for index, key in keys.items():
            if key in self.journal.held:
                self.rows[index] = self.journal.take(key)
            else:
                left.append(index)
        tasks = ((index, self._places[index][0], bare(clip)) for index, clip in self.motions(left))
        work = partial(_simulate_clips, settings=settings)
        results = self.workers.run_batched(work, tasks, AT_ONCE[settings["method"]])
        for (index, source, clip), result in self.track(results, "Simulating", len(left)):
            if isinstance(result, str):
                self.rows[index] = source.row(clip.name, ValueError(result))
                continue
            self.rows[index], corrected = result
            held = [*self._corrected.items(), (index, corrected)]
            order = worst_first([self.rows[index] for index, _ in held])
            self._corrected = dict(held[place] for place in order[: self.shown])
            kept = corrected.positions.astype("<f8").tobytes() if index in self._corrected else b""
            self.journal.put(keys[index], self.rows[index], kept)

    def motions(self, indices: Iterable[int]) -> Iterator[tuple[int, Motion]]:
        """The clips of these rows, read again."""
        last, clips = None, []
        for index in indices:
            source, place, key = self._places[index]
            if source is not last:
                last, clips = source, source.clips()
            clip = clips[place][1] if place < len(clips) else None
            if isinstance(clip, Motion) and source.key(clip) == key:
                yield index, clip
            else:
                problem = OSError(f"{source.name} changed during the job. Run it again.")
                self.rows[index] = source.row(self.rows[index]["clip"], problem)


def bare(motion: Motion) -> Motion:
    """Without its source's skeleton, which is large to send and of no use to a worker."""
    return motion.with_positions(motion.positions)


def _score_file(task: tuple[Source, set[str]], threads: int) -> list[tuple[str, Row | None]]:
    """Each clip's key and row. One that failed has no key, and one whose key is held needs no row."""
    (source, held), keyed = task, []
    for name, clip in source.clips():
        try:
            if isinstance(clip, Exception):
                raise clip
            key = source.key(clip)
            keyed.append((key, None if key in held else source.row(name, score(clip, scorer=source.scorer))))
        except Exception as error:
            keyed.append(("", source.row(name, error)))
    return keyed


def _simulate_clips(
    tasks: list[tuple[int, Source, Motion]], threads: int, settings: dict[str, Any]
) -> list[tuple[Row, Motion | None]]:
    results = score([clip for _, _, clip in tasks], True, threads=threads, scorer=tasks[0][1].scorer, **settings)
    return [
        (source.row(clip.name, result), result.correction and result.correction.motion)
        for (_, source, clip), result in zip(tasks, results, strict=True)
    ]
