"""Measure a tracker on subjects that it never saw, beside the base controller alone. Prints one JSON line a figure.

python -m recipes.tracker.measure MOTIONS [TRACKER] [--labels generated.labels] [--only held_out ...]
"""

import argparse
import json
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from surefoot.metrics import Correction, LabelSet, correct
from surefoot.metrics.jobs.labels import excerpts
from surefoot.metrics.tracker.inference import SHIPPED, perform_all
from surefoot.metrics.tracker.worlds import TrackingTask
from surefoot.motion import Motion

from .. import capture
from .clips import HELD_OUT

SECONDS = 5.0
EASY = ("walk", "other")  # walking and turning; standing, gesturing and everyday acts
LISTS, LIST, BRIEF = 7, 16, 2.0  # what is timed: so many lists, of so many clips, of so many seconds
Figures = Iterator[dict[str, Any]]
Options = argparse.Namespace


@cache
def tests(motions: Path, files: int | None) -> list[tuple[str, Motion]]:
    """Every held-out take, in equal parts of up to 5 s, each with its class."""
    takes = capture.takes(motions, "test", files, HELD_OUT)
    return [(take.kind, part) for take in takes for _, part in excerpts(take.motion, SECONDS)]


def by_policy(clips: list[Motion], options: Options) -> list[Correction]:
    return correct(clips, method="policy", tracker=options.tracker, threads=1)


def by_base_controller(clips: list[Motion], options: Options) -> list[Correction]:
    task = TrackingTask({})
    return perform_all(task, clips, lambda rows: np.zeros((len(rows), task.config.rig.nu), np.float32))


def held_out(options: Options) -> Figures:
    kinds, clips = map(list, zip(*tests(options.motions, options.files), strict=True))
    groups = {"standing, gesturing and walking": EASY, "all": kinds} | {kind: [kind] for kind in sorted(set(kinds))}
    for controller in (by_policy, by_base_controller):
        fixes = controller(clips, options)
        for name, members in groups.items():
            own = [fix for fix, kind in zip(fixes, kinds, strict=True) if kind in members]
            performed = [fix.error_mm for fix in own if not fix.fell]
            yield {
                "controller": controller.__name__,
                "clips": name,
                "count": len(own),
                "performed": len(performed) / max(len(own), 1),
                "error_of_those_mm": np.mean(performed) if performed else None,
                "error_of_all_mm": np.mean([fix.error_mm for fix in own]) if own else None,
            }


def cost(options: Options) -> Figures:
    """Processor time, with all that `correct` does, on lists of all kinds of clips. Turns even out drift."""
    clips = [clip.excerpt(0, BRIEF) for _, clip in tests(options.motions, options.files) if clip.duration >= BRIEF]
    lists = [clips[first :: max(len(clips) // LIST, 1)][:LIST] for first in range(min(LISTS, len(clips)))]
    methods = {
        "fast": lambda some: correct(some, effort="fast", threads=1),
        "policy": lambda some: by_policy(some, options),
        "policy, one by one": lambda some: [by_policy([clip], options) for clip in some],
    }
    by_policy(clips[:1], options)
    seconds = np.empty((len(lists), len(methods)))
    for row, column in np.ndindex(seconds.shape):
        began = time.process_time()
        list(methods.values())[column](lists[row])
        seconds[row, column] = time.process_time() - began
    for name, own in zip(methods, seconds.T, strict=True):
        ratios = seconds[:, 0] / own
        yield {
            "method": name,
            "seconds": np.median(own),
            "times_less": np.median(ratios),
            "each": ratios.round().tolist(),
        }


def generated(options: Options) -> Figures:
    """Against the search's labels, which `recipes.scorer.label` makes."""
    if options.labels:
        labels = list(LabelSet(options.labels))
        for controller in (by_policy, by_base_controller):
            fixes = controller([label.motion for label in labels], options)
            rank = spearmanr([fix.error_mm for fix in fixes], [label.error_mm for label in labels]).statistic
            falls = np.mean([fix.fell for fix in fixes])
            yield {"controller": controller.__name__, "count": len(labels), "rank_correlation": rank, "fell": falls}


MEASURES = (held_out, cost, generated)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("motions", type=Path)
    parser.add_argument("tracker", nargs="?", default=SHIPPED)
    parser.add_argument("--labels", type=Path, help="the search's, of the generated clips")
    parser.add_argument("--only", nargs="+", choices=[measure.__name__ for measure in MEASURES])
    parser.add_argument("--files", type=int, help="read only so many takes, as a trial")
    options = parser.parse_args(arguments)
    for measure in MEASURES:
        if not options.only or measure.__name__ in options.only:
            for figures in measure(options):
                print(json.dumps({"test": measure.__name__, **figures}), flush=True)


if __name__ == "__main__":
    main()
