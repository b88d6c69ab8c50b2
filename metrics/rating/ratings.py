"""Ratings: which of two clips a person preferred. The file holds the clips too, so it outlives their folder."""

import os
from collections.abc import Iterator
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
            pair_key(left.key, right.key, rater), facts | {"choice": choice, "rater": rater}, left.data + right.data
        )

    def remove(self, key: str) -> None:
        """Take back the answer with this `pair_key`."""
        self._store.delete([key])


def pair_key(one: str, other: str, rater: str) -> str:
    """Of a rater's answer about the clips with these keys, whichever was on the left."""
    return key_of(sorted([one, other]), rater)
