"""Whether two generators differ, by permutation tests whose unit is the prompt.

Clips of one prompt are not independent, so they count once, by their mean. Errors are skewed and have outliers, so no
distribution is assumed.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import stats

LEVEL = 0.05
RESAMPLES = 9_999
FEWEST_PAIRS = 6  # with fewer, even a clean sweep is likelier than the level
_CELLS = 2_000_000  # in a batch of resamples

Samples = Mapping[str, Sequence[float]]
"""Each prompt's values."""
Item = TypeVar("Item")


class Difference(NamedTuple):
    """The first set's mean less the second's. What too few prompts cannot give is None."""

    difference: float
    low: float | None
    high: float | None
    p: float | None  # two-sided, and not corrected
    above: float  # the share of pairs in which the first is the larger; a tie counts as half


def balanced(
    first: Mapping[str, list[Item]], second: Mapping[str, list[Item]], is_paired: bool, rng: np.random.Generator
) -> list[dict[str, list[Item]]]:
    """Both sets with as many clips of a prompt as the other has, drawn at random. Paired, only the shared prompts.

    The mean of five skewed values is not distributed as one value is, and either test would take that for a difference.
    """
    sets = []
    for own, other in ((first, second), (second, first)):
        if is_paired:
            most = {prompt: len(other[prompt]) for prompt in sorted(own.keys() & other.keys())}
        else:  # the other's count at the same rank
            counts, ranked = sorted(map(len, other.values())), sorted(sorted(own), key=lambda key: len(own[key]))
            most = {prompt: counts[rank * len(counts) // len(own)] for rank, prompt in enumerate(ranked)}
        sets.append(
            {key: [own[key][at] for at in rng.permutation(len(own[key]))[:count]] for key, count in most.items()}
        )
    return sets


def paired(first: Samples, second: Samples, rng: np.random.Generator, resamples: int = RESAMPLES) -> Difference:
    """The sign-flip test on each prompt's difference, and the interval that inverts it (Hartigan's subsample means)."""
    pairs = [(first[prompt], second[prompt]) for prompt in sorted(first.keys() & second.keys())]
    differences = np.array([np.mean(ours) - np.mean(theirs) for ours, theirs in pairs])
    count, total = len(pairs), differences.sum()

    def subsets(size: int) -> np.ndarray:
        kept = rng.integers(2, size=(size, count), dtype=np.uint8).astype(float)
        return np.column_stack([kept @ differences, kept.sum(axis=1)])

    if exact := 2**count <= resamples:
        every = np.arange(2**count)[:, None] >> np.arange(count) & 1
        sums, sizes = every @ differences, every.sum(axis=1)
    else:
        sums, sizes = _in_batches(subsets, resamples, count).T
    p = _share_beyond(2 * sums - total, total, exact)
    low = high = None
    if count >= FEWEST_PAIRS:
        means = np.sort(sums[sizes > 0] / sizes[sizes > 0])
        tail = int(LEVEL / 2 * (len(means) + 1))
        low, high = float(means[tail - 1]), float(means[-tail])
    above = float(np.mean(np.sign(differences)) + 1) / 2
    return Difference(float(total / count), low, high, p if count > 1 else None, above)


def unpaired(first: Samples, second: Samples, rng: np.random.Generator, resamples: int = RESAMPLES) -> Difference:
    """A permutation test of Welch's t on the prompts' means, and Welch's interval."""
    ours, theirs = (np.sort([np.mean(values) for values in samples.values()]) for samples in (first, second))
    difference, pooled = float(ours.mean() - theirs.mean()), np.concatenate([ours, theirs])
    above = float(stats.rankdata(pooled)[: len(ours)].mean() - (len(ours) + 1) / 2) / len(theirs)
    if min(len(ours), len(theirs)) < 2:
        return Difference(difference, None, None, None, above)

    def welch(rows: np.ndarray) -> np.ndarray:
        one, other = rows[..., : len(ours)], rows[..., len(ours) :]
        variance = one.var(axis=-1, ddof=1) / len(ours) + other.var(axis=-1, ddof=1) / len(theirs)
        return (one.mean(axis=-1) - other.mean(axis=-1)) / np.sqrt(variance + 1e-12 * pooled.var() + 1e-24)

    null = _in_batches(lambda size: welch(rng.permuted(np.tile(pooled, (size, 1)), axis=1)), resamples, len(pooled))
    variances = np.array([own.var(ddof=1) / len(own) for own in (ours, theirs)]) + 1e-24
    freedom = variances.sum() ** 2 / (variances**2 / (len(ours) - 1, len(theirs) - 1)).sum()
    half = float(stats.t.ppf(1 - LEVEL / 2, freedom) * np.sqrt(variances.sum()))
    return Difference(difference, difference - half, difference + half, _share_beyond(null, welch(pooled)), above)


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected so that the chance of any false claim among them all is at most the level (Holm, 1979)."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected.tolist()


def _in_batches(draw: Callable[[int], np.ndarray], resamples: int, width: int) -> np.ndarray:
    size = max(_CELLS // width, 1)
    return np.concatenate([draw(min(size, resamples - start)) for start in range(0, resamples, size)])


def _share_beyond(null: np.ndarray, observed: float | np.ndarray, exact: bool = False) -> float:
    """Twice the smaller tail. Among random resamples, the data count as one more."""
    slack = 1e-9 * np.abs(null).max()  # sums in another order round otherwise
    tail = min((null >= observed - slack).sum(), (null <= observed + slack).sum())
    return min(2 * float(tail + (not exact)) / (len(null) + (not exact)), 1.0)
