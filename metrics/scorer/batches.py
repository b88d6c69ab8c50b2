"""Drawing batches of one class, and turning their clips into tensors."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ...motion.body.checks import FEWEST_FRAMES
from .augmentation import with_other_skeleton
from .data import Data, Example
from .features import RATE, resample


class Clips(NamedTuple):
    positions: Tensor  # (batch, frames, 22, 3) at RATE
    lengths: Tensor
    floors: Tensor
    errors_mm: Tensor  # (batch, frames); NaN for a clip that has none


def draw_batches(data: Data, size: int, mixed: bool, rng: np.random.Generator) -> list[np.ndarray]:
    """An epoch, as (up to `size`, 2) indices of better and worse. A clip of no pair is paired with itself.

    The pairs of one better clip stay together, so that it goes through the network once for them all.
    """
    paired = {index for pair in data.pairs for index in pair}
    pairs = data.pairs + [(index, index) for index in range(len(data.examples)) if index not in paired]
    order, kinds = rng.permutation(len(data.examples)), defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: order[pair[0]]):
        kinds["" if mixed else data.examples[pair[0]].kind].append(pair)
    batches = [part for kind in kinds.values() for part in np.array_split(kind, math.ceil(len(kind) / size))]
    return [batches[index] for index in rng.permutation(len(batches))]


def as_clips(examples: Sequence[Example], device: torch.device, rng: np.random.Generator | None = None) -> Clips:
    """`rng` varies the skeletons, and the rate at which each clip might have been saved."""
    positions, errors = [], []
    for example in examples:
        motion, measured = example.motion, example.frame_errors_mm
        if rng is not None:
            motion = with_other_skeleton(motion, rng)
            if rng.random() < 0.25 and motion.duration > 1:
                motion = motion.resample(float(rng.choice([30, 120])))
        counts = torch.tensor([len(motion.positions)])
        count = max(math.floor(motion.duration * RATE + 1e-3) + 1, FEWEST_FRAMES)
        positions.append(resample(torch.from_numpy(motion.positions)[None], counts, motion.fps / RATE, count)[0][0])
        places = np.arange(count) * example.motion.fps / RATE
        curve = np.full(count, np.nan) if measured is None else np.interp(places, np.arange(len(measured)), measured)
        errors.append(torch.from_numpy(curve))
    floors = torch.tensor([math.nan if one.motion.floor is None else one.motion.floor for one in examples])
    tensors = pad_sequence(positions, True), torch.tensor(list(map(len, positions))), floors, pad_sequence(errors, True)
    return Clips(*(tensor.float().to(device) for tensor in tensors))  # Apple's MPS has no float64
