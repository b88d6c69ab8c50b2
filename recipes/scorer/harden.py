"""One round of hardening: optimise clips and a small generator against a scorer, and label what comes out.

python -m recipes.scorer.harden MOTIONS LABELS SCORER [--clips 160]

It adds to LABELS/hardened.labels, on which the scorer is then trained further. Only training subjects are used.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from examples.clean_up_by_gradient import climb
from examples.scorer_critic import FPS, fine_tune, train_diffusion, windows
from surefoot.cli.progress import track
from surefoot.metrics import LabelSet, Scorer
from surefoot.motion import Motion

from .. import capture
from .label import Tagged

POOR_MM = 10.0
BATCH = 16
KEPT_STEPS = (15, 50, 150)  # the clip is labelled after each of these
RATES = (2e-3, 6e-3)  # the highest reach in 150 steps what a user's lower one does in many more
ANCHORS = (0.05, 0.5)  # how near the generator is held to its start


def climbed(scorer: Scorer, motions: list[Motion], steps: int, rate: float) -> Iterator[list[Motion]]:
    """Clips at FPS after each step. Adam treats every number apart, so a batch climbs as its clips would alone."""
    clips = pad_sequence([torch.tensor(one.positions, dtype=torch.float32) for one in motions], batch_first=True)
    lengths, floors = (
        [len(one.positions) for one in motions],
        [np.nan if one.floor is None else one.floor for one in motions],
    )
    for batch in climb(scorer, clips, steps, rate, lengths=lengths, fps=FPS, floor=floors):
        yield [one.with_positions(own[:length]) for one, own, length in zip(motions, batch, lengths, strict=True)]


def optimised(scorer: Scorer, labels: LabelSet, count: int, rng: np.random.Generator) -> Tagged:
    poor = [label.motion for label in labels if label.error_mm > POOR_MM and label.motion.duration > 1]
    chosen = [poor[index].resample(FPS) for index in rng.permutation(len(poor))[:count]]
    for first in range(0, len(chosen), BATCH):
        steps = climbed(scorer, chosen[first : first + BATCH], KEPT_STEPS[-1], rng.uniform(*RATES))
        for step, motions in enumerate(steps, start=1):
            for index, motion in enumerate(motions if step in KEPT_STEPS else (), start=first):
                yield motion, {"group": f"{scorer.version} {index} {step}", "class": "optimised", "step": step}


def tuned(scorer: Scorer, takes: list[capture.Take], count: int, steps: int) -> Tagged:
    clips = windows(take.motion for take in takes)
    start = train_diffusion(clips, 15 * steps)
    for anchor in ANCHORS:
        model = fine_tune(start, clips, scorer, steps, anchor)
        for index, positions in enumerate(model.sample(torch.randn(count // len(ANCHORS), model.count)).detach()):
            tags = {"group": f"{scorer.version} {anchor} {index}", "class": "tuned"}
            yield Motion.from_positions(positions, FPS), tags


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("motions", "labels", "scorer"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--clips", type=int, default=160, help="that are optimised")
    parser.add_argument("--samples", type=int, default=100, help="of the generator")
    parser.add_argument("--tuning-steps", type=int, default=100)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args(arguments)
    scorer = Scorer(options.scorer)
    rng = capture.generator(scorer.version)
    torch.manual_seed(rng.integers(2**32))
    todo = list(optimised(scorer, LabelSet(options.labels / "train.labels"), options.clips, rng))
    if options.samples:
        todo += tuned(scorer, capture.takes(options.motions, "train"), options.samples, options.tuning_steps)
    labels = LabelSet(options.labels / "hardened.labels", create=True)
    added = labels.add(track(todo, "Labelling", len(todo)), threads=options.threads, on_error=lambda *why: print(*why))
    print(f"{added} added, {len(labels)} in all")


if __name__ == "__main__":
    main()
