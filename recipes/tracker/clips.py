"""Write the shipped tracker's training clips: the training subjects' capture, and variations of it.

python -m recipes.tracker.clips MOTIONS OUT
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from surefoot.metrics.scorer.training.augmentation import with_other_skeleton
from surefoot.motion import Motion

from .. import capture

# Beside the scorer's test subjects, one who stands and gestures.
HELD_OUT: capture.Split = {"test": (*capture.HELD_OUT["test"], "cmu29")}
SIZES, PACES = (0.88, 1.18), (0.88, 1.1)
COPIES, BRIEF = 2, 5.0  # a take of under BRIEF seconds has twice the copies: those are the walks, runs and jumps


def varied(motion: Motion, rng: np.random.Generator) -> Motion:
    """Under the same gravity, a body that is `size` times as large takes the root of `size` times as long."""
    size, motion = rng.uniform(*SIZES), with_other_skeleton(motion, rng)
    return replace(motion, positions=size * motion.positions, fps=motion.fps * rng.uniform(*PACES) / size**0.5)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("motions", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--files", type=int, help="read only so many takes, as a trial")
    options = parser.parse_args(arguments)
    seconds = 0.0
    for take in capture.takes(options.motions, "train", options.files, HELD_OUT):
        rng, name = capture.generator(take.file), take.file.removeprefix("mocap/").split(".")[0].replace("/", "-")
        copies = [varied(take.motion, rng) for _ in range(COPIES * (1 + (take.motion.duration < BRIEF)))]
        for index, motion in enumerate([take.motion, *copies]):
            motion.resample(float(rng.choice([20, 30, 60]))).save(options.out / f"{name}-{index}.npz")
            seconds += motion.duration
    print(f"Wrote {seconds / 60:.0f} minutes of motion to {options.out}.")


if __name__ == "__main__":
    main()
