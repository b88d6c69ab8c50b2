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
FAILURE_MM = 500.0  # PHC's rule: the joints' mean distance from the clip's, at any frame
EASY = ("walk", "other")  # walking and turning; standing, gesturing and everyday acts
TIMED = 24  # clips that the search is timed on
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
            performed = [fix.error_mm for fix in own if fix.errors_mm.mean(axis=1).max() <= FAILURE_MM]
            yield {
                "controller": controller.__name__,
                "clips": name,
                "count": len(own),
                "performed": len(performed) / max(len(own), 1),
                "error_of_those_mm": np.mean(performed) if performed else None,
                "error_of_all_mm": np.mean([fix.error_mm for fix in own]) if own else None,
            }


def cost(options: Options) -> Figures:
    """Processor time, with all that `correct` does. The search gets some of the clips. Turns even out drift."""
    clips = [clip for _, clip in tests(options.motions, options.files)]
    some = clips[:: max(len(clips) // TIMED, 1)]
    spent = {name: np.zeros(2) for name in ("policy", "fast", "policy, one by one")}
    by_policy(clips[:1], options)

    def timed(name: str, work: Any, given: list[Motion], *arguments: Any, **more: Any) -> None:
        began = time.process_time()
        work(given, *arguments, **more)
        spent[name] += time.process_time() - began, sum(clip.duration for clip in given)

    for turn in range(2):
        timed("policy", by_policy, clips[turn::2], options)
        timed("fast", correct, some[turn::2], effort="fast", threads=1)
        for clip in some[turn::2]:
            timed("policy, one by one", by_policy, [clip], options)
    rates = {name: seconds / motion for name, (seconds, motion) in spent.items()}
    for name, rate in rates.items():
        yield {"method": name, "seconds_a_second": rate, "times_less": rates["fast"] / rate}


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
