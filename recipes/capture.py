"""The real capture, split by subject."""

import csv
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surefoot.metrics.scoring_job import bare
from surefoot.motion import Motion, load

Split = dict[str, tuple[str, ...]]
SECONDS = 2.0
SHORTEST = 1.0  # s: most of the runs are under 2 s
# Each part has walks, runs, jumps and upper-body actions. Every other subject is for training.
HELD_OUT: Split = {
    "validation": ("cmu02", "cmu09", "reactidle012"),
    "test": ("cmu16", "cmu05", "cmu10", "cmu13", "cmu131", "reactidle014", "reactidle015"),
}
# Few enough classes for a batch to be of one, and full.
CLASSES = {
    "walk": ("walk", "turn"),
    "run": ("run",),
    "jump": ("jump",),
    "dance": ("dance",),
    "fight": ("punch", "kick", "block", "sword", "martial_arts"),
    "ball": ("basketball", "soccer"),
    "floor": ("crawl", "getup", "crouch", "roll", "flip", "cartwheel", "exercise"),
}


class Take(NamedTuple):
    file: str
    kind: str
    subject: str
    motion: Motion


def generator(*keys: object) -> np.random.Generator:
    """The same numbers for the same keys, whatever else was drawn."""
    return np.random.default_rng(zlib.crc32(repr(keys).encode()))


def manifest(motions: Path, folder: str) -> list[dict[str, str]]:
    with (motions / "MANIFEST.tsv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if row["file"].startswith(f"{folder}/")]


def takes(
    motions: Path, part: str, most: int | None = None, held_out: Split = HELD_OUT, flat: bool = True
) -> list[Take]:
    """Takes with no known defect, in a fixed random order: on flat ground, or else with a support or a partner."""
    wanted = ("flat",) if flat else ("needs_support", "partner")
    part_of = {subject: name for name, subjects in held_out.items() for subject in subjects}
    rows = [row for row in manifest(motions, "mocap") if row["support"] in wanted]
    rows = [row for row in rows if part_of.get(row["subject"], "train") == part]
    rows = [row for row in rows if "DEFECT" not in row["notes"] and "obstacle" not in row["notes"]]
    found = []
    for row in sorted(rows, key=lambda row: generator(row["file"]).random()):
        if len(found) == most:
            break
        motion = load(motions / row["file"])
        motion = motion.excerpt(0.05) if "Daz" in row["format"] else motion  # a T-pose is smeared over its start
        kind = next((kind for kind, members in CLASSES.items() if row["category"] in members), "other")
        if motion.duration >= SHORTEST:
            found.append(Take(row["file"], kind, row["subject"], bare(motion)))
    return found


def excerpts(found: list[Take], key: str) -> Iterator[Take]:
    """Without end, at random. Long takes give more, but not so many that the talking drowns the running."""
    rng, weights = generator(key), np.sqrt([take.motion.duration for take in found])
    while True:
        take = found[rng.choice(len(found), p=weights / weights.sum())]
        start = rng.uniform(0, max(take.motion.duration - SECONDS - 0.04, 0))
        motion = take.motion.excerpt(start, start + SECONDS + 0.04).resample(
            float(rng.choice([20, 20, 20, 30, 30, 60]))
        )
        yield take._replace(motion=motion)
