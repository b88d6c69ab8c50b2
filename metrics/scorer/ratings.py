"""Ratings: which of two clips a person preferred. The file holds the clips too, so it outlives their folder."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...motion import JOINT_NAMES, Motion
from ...native.util import arguments
from ..jobs.store import Store, key_of

FORMAT = 1
SUFFIX = ".ratings"
CHOICES = ("left", "right", "neither")


class Candidate(NamedTuple):
    motion: Motion
    kind: str  # its prompt or class: only clips of one kind are compared

    @property
    def data(self) -> bytes:
        return self.motion.positions.astype("<f4").tobytes()

    @property
    def key(self) -> str:
        return key_of(float(self.motion.fps), data=self.data)


class Rating(NamedTuple):
    left: Candidate
    right: Candidate
    choice: str
    rater: str


class Ratings:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._store = Store(path, "ratings file", FORMAT)

    def __iter__(self) -> Iterator[Rating]:
        for facts, data in self._store:
            both = np.frombuffer(data, "<f4").reshape(-1, len(JOINT_NAMES), 3).astype(np.float64)
            parts = zip(np.split(both, [facts["left_frames"]]), facts["motions"], strict=True)
            left, right = (Candidate(Motion(positions, **more), facts["class"]) for positions, more in parts)
            yield Rating(left, right, facts["choice"], facts["rater"])

    def add(self, rating: Rating) -> None:
        """It is on the disk when this returns. A rater's second answer about a pair takes the place of the first."""
        left, right, choice, rater = rating
        arguments.choice("the choice", choice, CHOICES)
        motions = [{"fps": one.fps, "floor": one.floor, "name": one.name} for one in (left.motion, right.motion)]
        facts = {"motions": motions, "left_frames": len(left.motion.positions), "class": left.kind}
        self._store.put(
            _key(left.key, right.key, rater), facts | {"choice": choice, "rater": rater}, left.data + right.data
        )

    def unasked(self, clips: Sequence[Candidate], rater: str, seed: int) -> Iterator[tuple[Candidate, Candidate]]:
        """The pairs of one kind that this rater has not answered. Kinds take turns, and a coin chooses the sides."""
        answered, rng, kinds = self._store.facts(), np.random.default_rng(seed), defaultdict(dict)
        for clip in clips:
            kinds[clip.kind][clip.key] = clip
        rounds = [_pairs(sorted(kind.items(), key=lambda _: rng.random())) for kind in kinds.values()]
        for pair in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*rounds))):
            (left_key, left), (right_key, right) = pair if rng.random() < 0.5 else pair[::-1]
            if _key(left_key, right_key, rater) not in answered:
                yield left, right

    def count(self, rater: str) -> int:
        return sum(facts["rater"] == rater for facts in self._store.facts().values())


def _key(one: str, other: str, rater: str) -> str:
    return key_of(sorted([one, other]), rater)


def _pairs(items: list[tuple[str, Candidate]]) -> Iterator[tuple[tuple[str, Candidate], ...]]:
    """Every pair once, neighbours first, so that every clip is seen early."""
    return ((items[i], items[i + gap]) for gap in range(1, len(items)) for i in range(len(items) - gap))
