"""Several searches at once, in the background."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from ...motion import Motion
from ...native.simulator import MAX_THREADS
from ...native.util.arguments import whole_number
from ...native.util.cores import available_cores
from .cem import Search
from .move import Move
from .reference import reference_clips


class BackgroundTraining:
    """Trains from entering until leaving. `options` are those of `train_move`. Each move has its own threads."""

    def __init__(self, clips: Mapping[str, Motion], threads: int | None = None, **options: Any) -> None:
        threads = available_cores() if threads is None else whole_number("threads", threads, 1, MAX_THREADS)
        own = max(threads // len(clips), 1)
        self.searches = {name: Search(clip, threads=own, **options) for name, clip in reference_clips(clips).items()}
        self.seconds: dict[str, float] = {}
        self._pool, self._stop = ThreadPoolExecutor(threads), threading.Event()
        self._futures: list[Future[None]] = []

    def __enter__(self) -> Self:
        longest_first = sorted(self.searches, key=lambda name: -self.searches[name].best.steps)
        self._futures = [self._pool.submit(self._train, name) for name in longest_first]
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._pool.shutdown(cancel_futures=True)

    @property
    def moves(self) -> dict[str, Move]:
        """The best of each so far."""
        return {name: search.best for name, search in self.searches.items()}

    def wait(self, seconds: float | None = None) -> bool:
        """Whether all have finished by then. Raises what a search raised."""
        try:
            for future in self._futures:
                future.result(seconds)
        except TimeoutError:
            return False
        return True

    def report(self, name: str) -> dict[str, Any]:
        """The figures of a finished move."""
        search = self.searches[name]
        played = search.best.play()
        figures = ("pose_error_deg", "bounce_m", "clip_bounce_m", "assist_share", "fell")
        row = {"move": name, "reward": played.reward, "untrained_reward": search.untrained.play().reward}
        return row | {figure: getattr(played, figure) for figure in figures} | {"seconds": self.seconds[name]}

    def _train(self, name: str) -> None:
        began = time.perf_counter()
        for _ in self.searches[name].run():
            if self._stop.is_set():
                break
        self.seconds[name] = time.perf_counter() - began
