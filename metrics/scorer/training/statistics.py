"""How well scores agree with preferences and with physical errors."""

import numpy as np
from scipy.stats import kendalltau, rankdata

STATISTICS = ("accuracy", "plcc", "srocc", "krocc")
Figures = dict[str, float | None]


def agreement(scores: np.ndarray, errors: np.ndarray, paired: np.ndarray) -> Figures:
    """Higher scores should go with the better of a pair, and with lower errors. What is undefined is None.

    `paired` holds the scores of each better and worse. A tie or a NaN there counts as wrong; correlations
    leave out a NaN.
    """
    figures: Figures = dict.fromkeys(STATISTICS)
    if len(paired):
        figures["accuracy"] = float((paired[:, 0] > paired[:, 1]).mean())
    known = np.isfinite(scores) & np.isfinite(errors)
    ours, labels = scores[known], -errors[known]
    if len(ours) > 2 and np.ptp(ours) and np.ptp(labels):
        figures["plcc"] = float(np.corrcoef(ours, labels)[0, 1])
        figures["srocc"] = float(np.corrcoef(rankdata(ours), rankdata(labels))[0, 1])
        figures["krocc"] = float(np.asarray(kendalltau(ours, labels, method="asymptotic"))[0])
    return figures
