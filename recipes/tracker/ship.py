"""Write a run's tracker as the shipped one, and draw its learning curve.

python -m recipes.tracker.ship RUN

A policy keeps the means of each minute of its log, so that the curve of a run that began from it starts at the start.
"""

import argparse
import re
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from surefoot.learn import load_policy
from surefoot.learn.runs.run_folder import read_log
from surefoot.metrics.tracker.inference import SHIPPED

ROOT = Path(__file__).parents[2]
DATA = (
    "Capture from mocap.cs.cmu.edu (funded by NSF EIA-0196217), ACCAD (The Ohio State University, CC BY 3.0), "
    "ReActIdle and DeepMimic, by python -m recipes.tracker.clips"
)
CURVES = {"survival": "Episodes that reach the clip's end", "joint_error": "Joint error about the root, m"}


def by_minute(log: list[dict[str, float]]) -> dict[str, list[float]]:
    minutes = [list(rows) for _, rows in groupby(log, lambda row: row["seconds"] // 60)]
    names = ("seconds", "samples", *CURVES)
    return {name: [float(f"{np.nanmean([row[name] for row in rows]):.4g}") for rows in minutes] for name in names}


def phases(training: dict[str, Any]) -> list[dict[str, Any]]:
    """The earliest first."""
    return [*(phases(training["start"]) if "start" in training else ()), training]


def draw(training: dict[str, Any], path: Path) -> None:
    figure = Figure((9, 3), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(1, len(CURVES)), CURVES.items(), strict=True):
        before = 0.0
        for phase in phases(training):
            if curve := phase.get("curve"):
                axes.plot((before + np.array(curve["seconds"])) / 60, curve[name], "C0")
            else:
                axes.axvspan(before / 60, (before + phase["seconds"]) / 60, color="0.9")
            before += phase["seconds"]
        axes.set(xlabel="Minutes", title=title, xlim=(0, None))
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path)
    run = parser.parse_args().run
    policy = load_policy(run)
    policy.env_kwargs = {name: own for name, own in policy.env_kwargs.items() if name not in ("motion", "read")}
    policy.checksums = {}  # of thousands of clips
    policy.training |= {"data": DATA, "curve": by_minute(read_log(run))}
    for phase in phases(policy.training):
        phase["command"] = re.sub(r"--env 'motion=[^']*'", "--motion CLIPS", phase["command"])
    policy.save(ROOT / "learn" / "policies" / f"{SHIPPED}.safetensors")
    draw(policy.training, ROOT / "docs" / "images" / "tracker.png")


if __name__ == "__main__":
    main()
