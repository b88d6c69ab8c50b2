"""Adding to a label set, so that it holds one label for each clip, and only errors that compare."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...motion import JOINT_NAMES, Motion
from ..blame import error_by_frame
from ..corrector.correction import VERSION
from ..physical_error import AT_ONCE, correct
from .provenance import pin_tracker, provenance
from .store import Store, key_of
from .workers import Workers

FORMAT = 3  # 2 adds each record's `digest`, `origin`, `tracker_version` and notes, and 3 its errors by joint
_FIELDS = [("positions", "<f4", (len(JOINT_NAMES), 3)), ("error_mm", "<f4"), ("errors_mm", "<f4", (len(JOINT_NAMES),))]
Tags = Mapping[str, str | float]


class Entry(NamedTuple):
    """A clip to label."""

    motion: Motion
    tags: Tags
    origin: tuple[str, str] | None = None
    """For one from a file, two digests: of which file and clip that is, and of how it was read and cut."""


class _Task(NamedTuple):
    entry: Entry
    key: str
    digest: str  # of what the error depends on: the positions, the rate and the floor


def label_store(path: str | os.PathLike[str]) -> Store:
    return Store(path, "label set", FORMAT)


def frames_of(facts: dict[str, Any], data: bytes) -> np.ndarray:
    """A record's frames. One set may hold records of several formats."""
    return np.frombuffer(data, _FIELDS if facts.get("by_joint") else _FIELDS[:2])


class Labelling:
    """One call's additions. They supersede what earlier calls stored for the same motion or the same file's clip."""

    def __init__(self, path: str | os.PathLike[str], settings: dict[str, Any]) -> None:
        """`settings` are the keyword arguments of `correct`."""
        correct([], **settings)  # refuses bad settings before any work
        self.added = self.retagged = self.replaced = 0  # replaced: the earlier labels that were removed
        self._store, self._settings = label_store(path), pin_tracker(settings)
        made = provenance(**self._settings)
        self._made = {"corrector_version": VERSION, "tracker_version": made.get("tracker_version")}
        self._made |= {"effort": made.get("effort", "policy"), "seed": made.get("seed", 0)}
        self._held = self._store.facts()
        if others := set(map(_scale, self._held.values())) - {_scale(self._made)}:
            raise ValueError(
                f"{self._store.path} holds errors from {min(others)}, which do not compare with those from "
                f"{_scale(self._made)}. Start another set, or use the version and settings that made this one."
            )
        self._wanted: set[str] = set()  # the keys of this call's entries
        self._keys: dict[str, set[str]] = defaultdict(set)  # by a motion's digest, and by the first of an origin's
        self._spans: dict[tuple[Any, str], list[tuple[float, float]]] = defaultdict(list)  # of version 1's labels
        for key, facts in self._held.items():
            self._index(key, facts if "digest" in facts else self._migrated(key))

    def run(self, entries: Iterable[Entry], workers: Workers) -> Iterator[tuple[Entry, str]]:
        """Label the entries. Yields each that fails, with the reason."""
        refused: list[tuple[Entry, str]] = []
        work, size = partial(_label, settings=self._settings), AT_ONCE[self._settings["method"]]
        for task, result in workers.run_batched(work, self._to_simulate(entries, refused), size):
            if isinstance(result, str):
                yield task.entry, result
            else:
                self._put(task, *result)
        yield from refused
        if stale := {old for key in self._wanted & self._held.keys() for old in self._superseded(self._held[key])}:
            self._store.delete(stale)
            self.replaced += len(stale)

    def _to_simulate(self, entries: Iterable[Entry], refused: list[tuple[Entry, str]]) -> Iterator[_Task]:
        """A motion that the set already holds keeps its errors, and only gets its new tags."""
        for task in map(self._task, entries):
            if task.key in self._wanted:
                continue
            self._wanted.add(task.key)
            same = [key for key in self._keys[task.digest] if self._held[key]["seed"] == self._made["seed"]]
            if task.key in same and self._describe(task).items() <= self._held[task.key].items():
                continue
            if same:
                self._put(task, *self._store.get(task.key if task.key in same else min(same)), reused=True)
            elif not self._keys[task.digest] and self._overlaps_version_1(task.entry):
                problem = "an earlier Surefoot read other motion from a file of this name into the set. Start another."
                refused.append((task.entry, problem))
            else:
                yield task

    def _task(self, entry: Entry) -> _Task:
        motion, tags, origin = entry
        stored = motion.positions.astype("<f4")  # what is simulated is what is stored
        floor = None if motion.floor is None else float(motion.floor)
        motion = replace(motion.with_positions(stored), fps=float(motion.fps), floor=floor, loop=False)
        key = key_of(motion.fps, floor, tags, self._made["effort"], self._made["seed"], data=stored.tobytes())
        return _Task(Entry(motion, tags, origin), key, key_of(motion.fps, floor, data=stored.tobytes()))

    def _describe(self, task: _Task) -> dict[str, Any]:
        motion, tags, origin = task.entry
        about = {name: getattr(motion, name) for name in ("fps", "floor", "name", "prompt")}
        facts = {"motion": about | {"notes": list(motion.notes)}, "tags": tags, "digest": task.digest}
        return facts | self._made | ({"origin": list(origin)} if origin else {})

    def _put(self, task: _Task, facts: dict[str, Any], data: bytes, *, reused: bool = False) -> None:
        facts = facts | self._describe(task)
        stale = set() if task.key in self._held else self._superseded(facts)
        self._store.put(task.key, facts, data, replacing=stale)
        retagged = reused and bool(stale)
        self.added += task.key not in self._held and not retagged
        self.retagged += retagged
        self.replaced += len(stale) - retagged
        for key in {task.key, *stale} & self._held.keys():
            for name in _names(self._held.pop(key)):
                self._keys[name].discard(key)
        self._index(task.key, facts)

    def _superseded(self, facts: dict[str, Any]) -> set[str]:
        stale = set(self._keys[facts["digest"]])
        if origin := facts.get("origin"):
            stale |= {key for key in self._keys[origin[0]] if self._held[key]["origin"] != origin}
        return stale - self._wanted

    def _index(self, key: str, facts: dict[str, Any]) -> None:
        self._held[key] = facts
        for name in _names(facts):
            self._keys[name].add(key)

    def _migrated(self, key: str) -> dict[str, Any]:
        """A version 1 label knows its file only by a tag, which files in two folders can share."""
        facts, data = self._store.get(key)
        motion, tags, positions = facts["motion"], facts["tags"], frames_of(facts, data)["positions"]
        if isinstance(start := tags.get("start"), float):
            self._spans[tags.get("file"), motion["name"]].append((start, start + (len(positions) - 1) / motion["fps"]))
        return facts | {"digest": key_of(motion["fps"], motion["floor"], data=positions.tobytes())}

    def _overlaps_version_1(self, entry: Entry) -> bool:
        if not entry.origin or not isinstance(start := entry.tags["start"], float):
            return False
        spans = self._spans.get((entry.tags["file"], entry.motion.name), ())
        return any(min(last, start + entry.motion.duration) - max(first, start) > 1e-6 for first, last in spans)


def _names(facts: dict[str, Any]) -> list[str]:
    return [facts["digest"], *facts.get("origin", [])[:1]]


def _scale(facts: dict[str, Any]) -> str:
    """Errors compare where this is the same."""
    tracker = f"the tracker {facts.get('tracker_version') or 'of an earlier Surefoot'}"
    method = tracker if facts["effort"] == "policy" else f"{facts['effort']} effort"
    return f"version {facts['corrector_version']} of the corrector with {method}"


def _label(tasks: list[_Task], threads: int, settings: dict[str, Any]) -> list[tuple[dict[str, Any], bytes]]:
    records = []
    for correction in correct([task.entry.motion for task in tasks], threads=threads, **settings):
        frames = np.empty(len(correction.clip.positions), _FIELDS)
        frames["positions"], frames["error_mm"] = correction.clip.positions, error_by_frame(correction)
        frames["errors_mm"] = correction.errors_mm
        facts = {"error_mm": correction.error_mm, "fell_at": correction.fell_at, "by_joint": True}
        records.append((facts, frames.tobytes()))
    return records
