"""Train a scorer on people's ratings together with physical labels, and test it on speeches that it has not seen.

python examples/scorer_from_ratings.py GENEA -o runs/genea

GENEA holds the GENEA Challenge 2020's clips (Kucherenko, Jonell, Yoon, Wolfert and Henter): a folder of gzipped CSV
files for each source of gestures, and human_likeness_mos.csv with the mean rating of each.
"""

import argparse
import csv
import gzip
import itertools
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surefoot.metrics import LabelSet, score
from surefoot.metrics.rating.ratings import Candidate, Rating, Ratings
from surefoot.motion import JOINT_NAMES, Motion

FPS = 20
TRUNK = {"spine1": "Spine", "spine2": "Spine1", "spine3": "Spine3", "neck": "Neck", "head": "Head"}
ARM = {"collar": "Shoulder", "shoulder": "Arm", "elbow": "ForeArm", "wrist": "Hand"}
STILL_LEG = {"hip": (0.09, 0, 0.88), "knee": (0.1, 0, 0.48), "ankle": (0.1, 0.02, 0.07), "foot": (0.11, -0.11, 0.02)}


class Rated(NamedTuple):
    motion: Motion
    speech: int
    rating: float


def read_clip(path: Path) -> Motion:
    """The raters saw no legs, so every clip gets the same still ones."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        table = np.genfromtxt(file, delimiter=",", names=True)

    def joint(name: str) -> np.ndarray:
        return np.column_stack([table[f"{name}_Xposition"], -table[f"{name}_Zposition"], table[f"{name}_Yposition"]])

    x, y, _ = (joint("LeftArm") - joint("RightArm")).mean(axis=0)
    turn = np.array([[x, -y, 0], [y, x, 0], [0, 0, np.hypot(x, y)]]) / np.hypot(x, y)
    names = TRUNK | {f"{side}_{own}": side.title() + ARM[own] for side in ("left", "right") for own in ARM}
    at = {own: (joint(name) - joint("Spine")) @ turn / 100 + (0, 0, 1.06) for own, name in names.items()}
    at |= {"pelvis": (0, 0, 0.96)} | {f"left_{name}": place for name, place in STILL_LEG.items()}
    at |= {f"right_{name}": np.multiply(place, (-1, 1, 1)) for name, place in STILL_LEG.items()}
    return Motion.from_positions(np.stack(np.broadcast_arrays(*(at[name] for name in JOINT_NAMES)), axis=1), FPS)


def read_halves(folder: Path) -> tuple[list[Rated], list[Rated]]:
    """The clips of every second speech, and those of the others."""
    with (folder / "human_likeness_mos.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    clips = [Rated(read_clip(folder / f"{name}.csv.gz"), int(name.split("Seq")[1]), float(mean)) for name, mean in rows]
    first = sorted({clip.speech for clip in clips})[::2]
    return [clip for clip in clips if clip.speech in first], [clip for clip in clips if clip.speech not in first]


def pairs(clips: list[Rated]) -> list[tuple[int, int]]:
    """The better and the worse of every two clips that answer one speech."""
    ordered = itertools.permutations(enumerate(clips), 2)
    return [(i, j) for (i, one), (j, other) in ordered if one.speech == other.speech and one.rating > other.rating]


def agreement(clips: list[Rated], judge: Callable[[Motion], float]) -> float:
    """The share of pairs that `judge` orders as people did. A tie is wrong."""
    scores = [judge(clip.motion) for clip in clips]
    return float(np.mean([scores[better] > scores[worse] for better, worse in pairs(clips)]))


def train(clips: list[Rated], out: Path, epochs: int) -> Path:
    """`surefoot rate` writes such a ratings file as your own raters answer."""
    ratings, labels, weights = out / "people.ratings", out / "physics.labels", out / "scorer.safetensors"
    for better, worse in pairs(clips):
        both = (Candidate(clips[index].motion, f"speech {clips[index].speech}") for index in (better, worse))
        Ratings(ratings).add(Rating(*both, "left", "the raters' mean"))
    LabelSet(labels, create=True).add((clip.motion.excerpt(2, 5) for clip in clips), "fast")
    options = ["--start", "shipped", "--epochs", str(epochs), "--note", "Rated in the GENEA Challenge 2020."]
    subprocess.run(
        [sys.executable, "-m", "surefoot.cli", "train-scorer", ratings, labels, "-o", weights, *options], check=True
    )
    return weights


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genea", type=Path)
    parser.add_argument("-o", "--out", type=Path, default=Path("runs/genea"))
    parser.add_argument("--epochs", type=int, default=20)
    options = parser.parse_args()
    seen, left_out = read_halves(options.genea)
    scorers = {"The shipped scorer": None, "Yours": train(seen, options.out, options.epochs)}
    for name, scorer in scorers.items():
        share = agreement(left_out, lambda motion, scorer=scorer: score(motion, scorer=scorer).score)
        print(f"{name} agrees with people in {share:.0%} of {len(pairs(left_out))} pairs of the speeches left out.")
