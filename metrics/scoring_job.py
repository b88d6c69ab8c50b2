"""Scoring many files: a bad one costs its own row, and a job that was killed goes on where it stopped.

The first pass reads each file and gives each of its clips a row. The second simulates clip by clip, so that one file
of a thousand clips is shared out and resumed too.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ..motion import Motion, find_motions
from ..motion.io.loading import read_clips
from .corrector.correction import VERSION
from .jobs.store import Store, key_of
from .jobs.workers import Workers
from .physical_error import AT_ONCE, correct
from .scorer import weights_file
from .scoring import COLUMNS, Row, open_scorer, row_of, score, worst_first

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Shows progress: given steps, their name and their number, it yields the steps."""

JOURNAL_FORMAT = 1
FEW_FILES = 16  # reading these takes no longer than starting processes


def find_files(paths: Iterable[str]) -> tuple[list[Path], list[Row]]:
    """The motion files among `paths`, and a row for each path that has none."""
    files, missing = [], []
    for path in paths:
        try:
            files += find_motions(path)
        except (ValueError, OSError) as error:
            missing.append(row_of(path, None, error))
    return list(dict.fromkeys(files)), missing


@dataclass(frozen=True)
class Source:
    """A file as it was named, how to read it, and the state it was in."""

    name: str
    path: Path  # absolute, for a worker elsewhere
    clip: str | None
    options: dict[str, Any]
    key: str
    scorer: Path | None

    @classmethod
    def of(cls, file: Path, clip: str | None, options: dict[str, Any], scorer: Path | None) -> "Source":
        options = {name: value.absolute() if isinstance(value, Path) else value for name, value in options.items()}
        paths = [
            file.absolute(),
            *(value for value in (*options.values(), weights_file(scorer)) if isinstance(value, Path)),
        ]
        stats = [path.stat() for path in paths if path.exists()]
        state = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
        return cls(
            str(file),
            paths[0],
            clip,
            options,
            key_of(file, paths, state, clip, options, COLUMNS),
            scorer and scorer.absolute(),
        )

    def clips(self) -> list[tuple[str | None, Motion | Exception]]:
        return read_clips(self.path, self.clip, self.options)

    def row(self, clip: str | None, result: Any) -> Row:
        row = row_of(self.name, clip, result)
        return row | {"status": row["status"].replace(str(self.path), self.name)}


@dataclass
class ScoringJob:
    simulate: dict[str, Any] | None = None  # the keyword arguments of `correct`
    clip: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    workers: Workers = field(default_factory=Workers)
    journal: Path | None = None  # where finished work is kept
    track: Progress = lambda steps, name, total: steps
    shown: int = 0  # how many of the worst clips `worst` gives
    scorer: Path | None = None  # the shipped one by default

    def __post_init__(self) -> None:
        self.rows: list[Row] = []
        self.resumed = 0  # files and simulations that the journal held
        self._places: list[tuple[Source, int]] = []  # each row's file, and its clip's index there
        self._corrected: dict[int, Motion] = {}
        self._store = Store(self.journal, "job's journal", JOURNAL_FORMAT, durable=False) if self.journal else None

    def run(self, files: Sequence[Path]) -> list[Row]:
        """A row for each clip, in the files' order."""
        if self.scorer:
            open_scorer(self.scorer)  # refuses a bad file once, and not for each clip
        if self.simulate:
            correct([], **self.simulate)  # and bad settings
        saved = {} if self._store is None else self._store.facts()
        self._read([Source.of(file, self.clip, self.options, self.scorer) for file in files], saved)
        if self.simulate:
            self._simulate(self.simulate, saved)
        return self.rows

    def worst(self) -> Iterator[tuple[Row, Motion, Motion | None]]:
        """The worst rows, each with its clip and, if it was simulated, the corrected clip."""
        for index, clip in self._motions(worst_first(self.rows)[: self.shown]):
            corrected = self._corrected.get(index)
            if self.simulate and corrected is None:  # it was simulated before a resume
                corrected = correct(clip, threads=self.workers.threads, **self.simulate).motion
            yield self.rows[index], clip, corrected

    def _read(self, sources: list[Source], saved: dict[str, Any]) -> None:
        # A file that failed is tried again, since its cause may lie outside it: a skeleton, a permission, an extra.
        left = [one for one in sources if not any(row["status"] == "ok" for row in saved.get(one.key, ()))]
        self.resumed += len(sources) - len(left)
        for source, rows in self.track(self.workers.run(_score_file, left, FEW_FILES), "Reading", len(left)):
            saved[source.key] = rows
            self._keep(source.key, rows)
        self.rows = [row for source in sources for row in saved[source.key]]
        self._places = [(source, index) for source in sources for index in range(len(saved[source.key]))]

    def _simulate(self, settings: dict[str, Any], saved: dict[str, Any]) -> None:
        keys = [key_of(source.key, index, settings, VERSION) for source, index in self._places]
        left = [index for index, row in enumerate(self.rows) if row["status"] == "ok" and keys[index] not in saved]
        self.resumed += sum(key in saved for key in keys)
        self.rows = [saved.get(key, row) for key, row in zip(keys, self.rows, strict=True)]
        tasks = ((index, self._places[index][0], bare(clip)) for index, clip in self._motions(left))
        results = self.workers.run_batched(
            partial(_simulate_clips, settings=settings), tasks, AT_ONCE[settings["method"]]
        )
        for (index, source, clip), result in self.track(results, "Simulating", len(left)):
            if isinstance(result, str):
                self.rows[index] = source.row(clip.name, ValueError(result))
                continue
            self.rows[index], corrected = result
            self._keep(keys[index], self.rows[index])
            held = [*self._corrected.items(), (index, corrected)]
            order = worst_first([self.rows[index] for index, _ in held])
            self._corrected = dict(held[place] for place in order[: self.shown])

    def _motions(self, indices: Iterable[int]) -> Iterator[tuple[int, Motion]]:
        """The clips of these rows, read again."""
        last, clips = None, []
        for index in indices:
            source, place = self._places[index]
            if source is not last:
                last, clips = source, source.clips()
            clip = clips[place][1] if place < len(clips) else None
            if isinstance(clip, Motion):
                yield index, clip
            else:
                problem = OSError(f"{source.name} changed during the job. Run it again.")
                self.rows[index] = source.row(self.rows[index]["clip"], problem)

    def _keep(self, key: str, facts: Any) -> None:
        if self._store is not None:
            self._store.put(key, facts)


def bare(motion: Motion) -> Motion:
    """Without its source's skeleton, which is large to send and of no use to a worker."""
    return motion.with_positions(motion.positions)


def _score_file(source: Source, threads: int) -> list[Row]:
    rows = []
    for name, clip in source.clips():
        try:
            rows.append(source.row(name, score(clip, scorer=source.scorer) if isinstance(clip, Motion) else clip))
        except Exception as error:
            rows.append(source.row(name, error))
    return rows


def _simulate_clips(
    tasks: list[tuple[int, Source, Motion]], threads: int, settings: dict[str, Any]
) -> list[tuple[Row, Motion | None]]:
    results = score([clip for _, _, clip in tasks], True, threads=threads, scorer=tasks[0][1].scorer, **settings)
    return [
        (source.row(clip.name, result), result.correction and result.correction.motion)
        for (_, source, clip), result in zip(tasks, results, strict=True)
    ]
