"""Drawing batches of one class, and turning their clips into tensors."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ....motion import JOINT_NAMES
from ..measures.signals import RATE
from ..measures.smoothness import Bands
from ..module import Scorer
from .augmentation import with_other_skeleton
from .data import Data, Example


class Clips(NamedTuple):
    bands: Bands
    floors: Tensor
    errors_mm: Tensor  # (batch, frames); NaN for a clip that has none
    joint_errors_mm: Tensor  # (batch, frames, 22); likewise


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


def as_clips(
    scorer: Scorer, examples: Sequence[Example], device: torch.device, rng: np.random.Generator | None = None
) -> Clips:
    """`rng` varies the skeletons."""
    motions = [one.motion if rng is None else with_other_skeleton(one.motion, rng) for one in examples]
    rows: list[tuple[Tensor, ...]] = [()] * len(examples)
    for fps in {motion.fps for motion in motions}:
        some = [index for index, motion in enumerate(motions) if motion.fps == fps]
        clips = [
            torch.from_numpy(motions[index].positions - motions[index].positions[0, 0] * (1, 1, 0)).float()
            for index in some
        ]
        bands = scorer.sample(pad_sequence(clips, True), torch.tensor(list(map(len, clips))), fps)
        for index, *values, count in zip(some, *bands, strict=True):
            example, places = examples[index], np.arange(int(count)) * fps / RATE
            errors = _at(example.frame_errors_mm, places, ()), _at(example.joint_errors_mm, places, (len(JOINT_NAMES),))
            rows[index] = (*errors, *(own[:count] for own in values))
    floors = torch.tensor([math.nan if one.motion.floor is None else one.motion.floor for one in examples])
    tensors = floors, *(pad_sequence(list(column), True) for column in zip(*rows, strict=True))
    floors, by_frame, by_joint, positions, tremor, sampled = (
        tensor.float().to(device) for tensor in tensors
    )  # MPS has no float64
    counts = torch.tensor([len(row[0]) for row in rows], device=device)
    return Clips(Bands(positions, tremor, sampled, counts), floors, by_frame, by_joint)


def _at(errors: np.ndarray | None, places: np.ndarray, shape: tuple[int, ...]) -> Tensor:
    if errors is None:
        return torch.full((len(places), *shape), math.nan, dtype=torch.float64)
    return torch.from_numpy(make_interp_spline(np.arange(len(errors)), errors, k=1)(places.clip(max=len(errors) - 1)))
