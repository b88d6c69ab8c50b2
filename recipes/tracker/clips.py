"""Write the shipped tracker's training clips: the capture of all but the test subjects, and variations of it.

python -m recipes.tracker.clips MOTIONS OUT
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from surefoot.envs.tasks.track import parts
from surefoot.motion import Motion

from .. import capture
from .variations import varied

# Beside the scorer's test subjects, one who stands and gestures.
HELD_OUT: capture.Split = {"test": (*capture.HELD_OUT["test"], "cmu29")}
SECONDS = 5.0  # of a part; a slowed copy of it is still one of the task's clips
# Of each part. Most of the capture is of people who stand and talk, which is soon learned.
COPIES = {"other": 0.6, "walk": 8, "run": 16, "jump": 16, "dance": 30, "fight": 7, "ball": 14, "floor": 5}


def clips(takes: list[capture.Take], copies: float = 1.0) -> Iterator[tuple[str, Motion]]:
    for take in takes:
        rng, name = capture.generator(take.file), take.file.removeprefix("mocap/").split(".")[0].replace("/", "-")
        for index, (_, part) in enumerate(parts(name, take.motion.resample(60), SECONDS)):
            wanted = copies * COPIES[take.kind]
            own = [part] if take.kind != "other" or rng.random() < COPIES["other"] else []
            own += [varied(part, rng) for _ in range(int(wanted + rng.random()))]
            for copy, motion in enumerate(own):
                yield f"{name}-{index}-{copy}", motion.resample(float(rng.choice([20, 30, 60])))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("motions", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--copies", type=float, default=1.0, help="times the usual number of variations")
    parser.add_argument("--files", type=int, help="read only so many takes, as a trial")
    options = parser.parse_args(arguments)
    seconds = 0.0
    for name, motion in clips(capture.takes(options.motions, "train", options.files, HELD_OUT), options.copies):
        motion.save(options.out / f"{name}.npz")
        seconds += motion.duration
    print(f"Wrote {seconds / 60:.0f} minutes of motion to {options.out}.")


if __name__ == "__main__":
    main()
