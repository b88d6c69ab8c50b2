"""Small scorers and made-up labels, so that no test of the scorer waits for a simulation."""

from dataclasses import replace

import numpy as np
import torch

from surefoot.metrics import Label, Scorer, faults
from surefoot.metrics.scorer.module import SMALL
from surefoot.motion.builtin import builtin_walk

TINY = replace(SMALL, width=16, depth=1, latent=8, hidden=16)
WALK = builtin_walk(2)


def untrained(size=TINY):
    """With its last layer enlarged, so that its scores differ from clip to clip."""
    torch.manual_seed(0)
    scorer = Scorer(size).requires_grad_(False)
    scorer.network.mlp.fc2.weight *= 10
    return scorer


def sliding_labels(subject, groups, seed):
    """Half a second of a walk and two sliding copies, whose error is taken to grow with their speed."""
    rng, labels = np.random.default_rng(seed), []
    for group in range(groups):
        start = rng.uniform(0, 1.5)
        clip = WALK.excerpt(start, start + 0.55).resample(20)
        for speed in (0, *rng.uniform(0.2, 1, 2)):
            tags = {"group": f"{subject} {group}", "class": "ab"[group % 2], "subject": subject}
            errors = np.full(len(clip.positions), 8 + 50 * speed)
            tags["fault"] = "sliding" if speed else "none"
            labels.append(Label(faults.sliding(clip, speed, rng), tags, errors[0], errors, None, 1, "fast", 0))
    return labels
