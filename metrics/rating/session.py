"""One rater's questions and answers. Every tab of the page shares them."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from .ratings import Candidate, Rating, Ratings, pair_key

Pair = tuple[Candidate, Candidate]
Group = dict[str, Candidate]
"""The different clips of one prompt or class, by their keys."""


def grouped(clips: Sequence[Candidate]) -> list[Group]:
    """The groups of two or more. Letter case and spacing do not count, and a clip of no kind is related to none."""
    groups: dict[str, Group] = defaultdict(dict)
    for clip in clips:
        groups[" ".join(clip.kind.casefold().split())][clip.key] = clip
    return [group for kind, group in groups.items() if kind and len(group) > 1]


class RatingSession:
    """A question is named by its pair's key, so an answer that is sent twice, or late, meets no other pair."""

    def __init__(self, ratings: Ratings, groups: Sequence[Group], rater: str, seed: int) -> None:
        self._ratings, self._rater, self._lock = ratings, rater, threading.Lock()
        self._coming = _pairs(groups, np.random.default_rng(seed))
        self.total = sum(len(group) * (len(group) - 1) // 2 for group in groups)
        self.asked: dict[str, Pair] = {}
        self.answers: dict[str, str] = {}
        for left, right, choice, _ in (rating for rating in ratings if rating.rater == rater):
            one, other = left.key, right.key
            if group := next((group for group in groups if one in group and other in group), None):
                key = pair_key(one, other, rater)
                self.asked[key], self.answers[key] = (group[one], group[other]), choice

    def question(self) -> str | None:
        """The first that has no answer."""
        with self._lock:
            if waiting := next((key for key in self.asked if key not in self.answers), None):
                return waiting
            for left, right in self._coming:
                if (key := pair_key(left.key, right.key, self._rater)) not in self.asked:
                    self.asked[key] = left, right
                    return key
            self.total = len(self.asked)  # two prompts may have had the same two clips
            return None

    def answer(self, key: str, choice: str) -> str | None:
        """Store the choice. If the pair has an answer already, that one stands, and is given."""
        with self._lock:
            if key in self.answers:
                return self.answers[key]
            self._ratings.add(Rating(*self._pair(key), choice, self._rater))
            self.answers[key] = choice
            return None

    def undo(self, key: str) -> None:
        with self._lock:
            self._pair(key)
            self._ratings.remove(key)
            self.answers.pop(key, None)

    def _pair(self, key: str) -> Pair:
        if key not in self.asked:
            raise ValueError("That pair is not among these clips.")
        return self.asked[key]


def _pairs(groups: Sequence[Group], rng: np.random.Generator) -> Iterator[Pair]:
    """Groups take turns, and a coin chooses the sides."""
    rounds = [_neighbours_first(sorted(group.values(), key=lambda _: rng.random())) for group in groups]
    for one, other in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*rounds))):
        yield (one, other) if rng.random() < 0.5 else (other, one)


def _neighbours_first(clips: list[Candidate]) -> Iterator[Pair]:
    """Every pair once, in an order that shows every clip early."""
    return ((clips[i], clips[i + gap]) for gap in range(1, len(clips)) for i in range(len(clips) - gap))
