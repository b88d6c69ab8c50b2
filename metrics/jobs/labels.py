"""Label sets: clips with their physical errors, for training a scorer."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...motion import Motion
from ...motion.body.checks import FEWEST_FRAMES
from ..physical_error import EffortName, Method, Tracker
from .labelling import Entry, Labelling, Tags, frames_of, label_store
from .workers import Workers


@dataclass(frozen=True, eq=False)
class Label:
    motion: Motion
    tags: Tags
    """By convention `group` (a clip and its corrupted copies), `class` (the action) and `subject` (to split by)."""
    error_mm: float
    frame_errors_mm: np.ndarray
    fell_at: float | None
    corrector_version: int
    effort: str  # the search's, or "policy"
    seed: int
    tracker_version: str | None = None  # a digest of the policy's file
    errors_mm: np.ndarray | None = None
    """(frames, 22), unless it was stored in format 1 or 2."""

    @property
    def fell(self) -> bool:
        return self.fell_at is not None


class LabelSet:
    """One file of labels. Iterate over it to read them, and `add` to it at any time."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self._store = label_store(path)
        if not create and not self._store.path.exists():
            raise ValueError(f"{os.fspath(path)}: no such label set. Pass create=True to start one.")
        len(self)  # refuses a file of another kind

    def __len__(self) -> int:
        return len(self._store)

    def __iter__(self) -> Iterator[Label]:
        for facts, data in self._store:
            frames, about = frames_of(facts, data), facts["motion"]
            motion = Motion(frames["positions"].astype(np.float64), notes=tuple(about.pop("notes", ())), **about)
            errors = frames["errors_mm"].copy() if facts.pop("by_joint", False) else None
            fields = {name: value for name, value in facts.items() if name not in ("motion", "digest", "origin")}
            yield Label(motion, frame_errors_mm=frames["error_mm"].copy(), errors_mm=errors, **fields)

    def add(
        self,
        clips: Iterable[Motion | tuple[Motion, Tags]],
        effort: EffortName = "normal",
        seed: int = 0,
        *,
        method: Method = "search",
        tracker: Tracker = None,
        threads: int | None = None,
        ray: str | None = None,
        on_error: Callable[[Motion, Tags, str], None] | None = None,
    ) -> int:
        """Simulate and store each clip that the set lacks. Gives the number of labels that are new or changed.

        A clip that an earlier call stored with other tags or another seed has that label replaced. Another effort,
        method or tracker than the set's is refused.

        `clips` may be a generator: only a few are held at once. A clip that cannot be simulated is passed to
        `on_error` with the reason; without that, the others are labelled and then a ValueError is raised.
        """
        labelling = Labelling(self._store.path, {"seed": seed, "effort": effort, "method": method, "tracker": tracker})
        failures = []
        for entry, problem in labelling.run(map(_entry, clips), Workers(threads, ray)):
            if on_error:
                on_error(entry.motion, entry.tags, problem)
            else:
                failures.append(f"clip {entry.motion.name}: {problem}")
        if failures:
            raise ValueError(f"{len(failures)} clips could not be labelled; the others were. First, {failures[0]}")
        return labelling.added + labelling.retagged


def excerpts(motion: Motion, seconds: float) -> Iterator[tuple[float, Motion]]:
    """The clip cut into the fewest equal parts of at most `seconds`, each with its start. Neighbours share a frame."""
    if not seconds * motion.fps >= 2 * FEWEST_FRAMES:
        raise ValueError(f"excerpts of {seconds:g} s are too short: they need {2 * FEWEST_FRAMES} frames or more.")
    steps = len(motion.positions) - 1
    count = math.ceil(steps / math.floor(min(seconds * motion.fps + 1e-6, steps)))
    edges = np.linspace(0, steps, count + 1).round() / motion.fps
    return ((float(edges[part]), motion.excerpt(edges[part], edges[part + 1])) for part in range(count))


def _entry(item: Any) -> Entry:
    motion, tags = item if isinstance(item, tuple) else (item, {})
    if not isinstance(motion, Motion):
        raise ValueError(f"a label set takes Motions, or pairs of one and its tags, not {type(motion).__name__}.")
    tags = {name: value.item() if isinstance(value, np.generic) else value for name, value in tags.items()}
    if not all(isinstance(value, str | int | float) for value in tags.values()):
        raise ValueError(f"the tags are {tags!r}, but each must be text or a number.")
    return Entry(motion, tags)
