"""Label sets: clips with their physical errors, for training a scorer."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...motion import JOINT_NAMES, Motion
from ...motion.body.checks import FEWEST_FRAMES
from ..blame import error_by_frame
from ..corrector.correction import VERSION
from ..physical_error import AT_ONCE, Correction, EffortName, Method, Tracker, correct
from .store import Store, key_of
from .workers import Workers

FORMAT = 1
Tags = Mapping[str, str | float]
_FRAME = np.dtype([("positions", "<f4", (len(JOINT_NAMES), 3)), ("error_mm", "<f4")])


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

    @property
    def fell(self) -> bool:
        return self.fell_at is not None


class LabelSet:
    """One file of labels. Iterate over it to read them, and `add` to it at any time."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self._store = Store(path, "label set", FORMAT)
        if not create and not self._store.path.exists():
            raise ValueError(f"{os.fspath(path)}: no such label set. Pass create=True to start one.")
        len(self)  # refuses a file of another kind

    def __len__(self) -> int:
        return len(self._store)

    def __iter__(self) -> Iterator[Label]:
        for facts, data in self._store:
            frames = np.frombuffer(data, _FRAME)
            motion = Motion(frames["positions"].astype(np.float64), **facts.pop("motion"))
            yield Label(motion, frame_errors_mm=frames["error_mm"].copy(), **facts)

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
        """Simulate and store each clip that the set lacks with these tags, effort and seed. Gives how many that was.

        `clips` may be a generator: only a few are held at once. A clip that cannot be simulated is passed to
        `on_error` with the reason; without that, the others are labelled and then a ValueError is raised.
        """
        settings: dict[str, Any] = {"seed": seed, "effort": effort, "method": method, "tracker": tracker}
        correct([], **settings)  # refuses bad settings before any work
        held = self._store.facts()
        if others := {facts["corrector_version"] for facts in held.values()} - {VERSION}:
            raise ValueError(
                f"{self._store.path} holds labels of the corrector's version {min(others)}, "
                f"which do not compare with version {VERSION}'s. Start another set."
            )
        added, failures = 0, []
        provenance: dict[str, Any] = (
            {"effort": effort, "seed": int(seed)} if method == "search" else {"effort": method, "seed": 0}
        )
        tasks, work = (
            _new_tasks(clips, set(held), **provenance),
            partial(_label, settings=settings, provenance=provenance),
        )
        for (key, motion, tags), result in Workers(threads, ray).run_batched(work, tasks, AT_ONCE[method]):
            if not isinstance(result, str):
                self._store.put(key, *result)
                added += 1
            elif on_error:
                on_error(motion, tags, result)
            else:
                failures.append(f"clip {motion.name}: {result}")
        if failures:
            raise ValueError(f"{len(failures)} clips could not be labelled; the others were. First, {failures[0]}")
        return added


def excerpts(motion: Motion, seconds: float) -> Iterator[tuple[float, Motion]]:
    """The clip cut into the fewest equal parts of at most `seconds`, each with its start. Neighbours share a frame."""
    if not seconds * motion.fps >= 2 * FEWEST_FRAMES:
        raise ValueError(f"excerpts of {seconds:g} s are too short: they need {2 * FEWEST_FRAMES} frames or more.")
    steps = len(motion.positions) - 1
    count = math.ceil(steps / math.floor(min(seconds * motion.fps + 1e-6, steps)))
    edges = np.linspace(0, steps, count + 1).round() / motion.fps
    return ((float(edges[part]), motion.excerpt(edges[part], edges[part + 1])) for part in range(count))


def _new_tasks(clips: Iterable[Any], seen: set[str], effort: str, seed: int) -> Iterator[tuple[str, Motion, Tags]]:
    for item in clips:
        motion, tags = item if isinstance(item, tuple) else (item, {})
        if not isinstance(motion, Motion):
            raise ValueError(f"a label set takes Motions, or pairs of one and its tags, not {type(motion).__name__}.")
        tags = {name: value.item() if isinstance(value, np.generic) else value for name, value in tags.items()}
        if not all(isinstance(value, str | int | float) for value in tags.values()):
            raise ValueError(f"the tags are {tags!r}, but each must be text or a number.")
        stored = motion.positions.astype("<f4")  # what is simulated is what is stored
        floor = None if motion.floor is None else float(motion.floor)
        motion = replace(motion.with_positions(stored), fps=float(motion.fps), floor=floor, loop=False)
        key = key_of(motion.fps, floor, tags, effort, seed, data=stored.tobytes())
        if key not in seen:
            seen.add(key)
            yield key, motion, tags


def _label(
    tasks: list[tuple[str, Motion, Tags]], threads: int, settings: dict[str, Any], provenance: dict[str, Any]
) -> list[tuple[Any, bytes]]:
    corrections = correct([motion for _, motion, _ in tasks], threads=threads, **settings)
    return [
        _record(correction, {"tags": tags} | provenance)
        for correction, (_, _, tags) in zip(corrections, tasks, strict=True)
    ]


def _record(correction: Correction, facts: dict[str, Any]) -> tuple[Any, bytes]:
    motion = correction.clip
    frames = np.empty(len(motion.positions), _FRAME)
    frames["positions"], frames["error_mm"] = motion.positions, error_by_frame(correction)
    facts |= {"motion": {"fps": motion.fps, "floor": motion.floor, "name": motion.name, "prompt": motion.prompt}}
    facts |= {"error_mm": correction.error_mm, "fell_at": correction.fell_at, "corrector_version": correction.version}
    return facts, frames.tobytes()
