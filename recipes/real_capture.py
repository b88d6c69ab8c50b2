"""Where real capture lies in each column, for the report.

python -m recipes.real_capture MOTIONS

Run it again when the shipped scorer, the corrector or a rule metric changes.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from surefoot.metrics import score
from surefoot.metrics.scoring import COLUMNS
from surefoot.motion import Motion

from .capture import Take, generator, takes

OUT = Path(__file__).parents[1] / "metrics/report/real_capture.json"
SECONDS, RATE = 4.0, 20.0  # as generated clips are
SIMULATED = 40
PERCENTILES = {"low": 10, "median": 50, "high": 90}


def excerpt(take: Take) -> Motion:
    """On the floor that the take's feet rest on, since few of these files have theirs at 0."""
    start = generator(take.file).uniform(0, max(take.motion.duration - SECONDS, 0))
    return replace(take.motion.excerpt(start, start + SECONDS).resample(RATE), floor=take.motion.floor_height)


def main(motions: Path) -> None:
    clips = [excerpt(take) for take in takes(motions, "train", held_out={})]
    scores = [*score(clips[:SIMULATED], simulate=True, threads=1), *score(clips[SIMULATED:])]
    columns = {}
    for column in COLUMNS:
        values = [value for result in scores if (value := getattr(result, column.name)) is not None]
        if column.kind == "measure" and values:
            figures = {name: round(float(np.percentile(values, share)), 3) for name, share in PERCENTILES.items()}
            columns[column.name] = figures | {"clips": len(values)}
    versions = {name: getattr(scores[0], name) for name in ("scorer_version", "corrector_version", "method")}
    OUT.write_text(json.dumps(versions | {"columns": columns}, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
