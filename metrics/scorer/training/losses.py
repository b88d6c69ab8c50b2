"""PP-Motion's two losses, and ours on the error frame by frame."""

from torch import Tensor
from torch.nn import functional

from ..measures.signals import mean_over

LOG_OFFSET_MM = 2.0  # added before a logarithm: the ratio of two errors this small means nothing


def bradley_terry(better: Tensor, worse: Tensor) -> Tensor:
    """-log P(the better is preferred), where P = sigmoid(better - worse). Zero without pairs."""
    return functional.softplus(worse - better).sum() / max(len(better), 1)


def pearson_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Minus the correlation. Where either is constant it is zero, and its gradient is finite."""
    scores, labels = scores - scores.mean(), labels - labels.mean()
    return -(scores * labels).mean() * ((scores.square().mean() + 1e-6) * (labels.square().mean() + 1e-6)).rsqrt()


def error_loss(predicted: Tensor, measured: Tensor, valid: Tensor) -> Tensor:
    """On each frame's error and on each clip's mean. In logarithms and robust, so that a fall does not drown a walk."""

    def huber(ours: Tensor, theirs: Tensor) -> Tensor:
        return functional.smooth_l1_loss(
            (ours + LOG_OFFSET_MM).log(), (theirs + LOG_OFFSET_MM).log(), reduction="none", beta=0.3
        )

    by_frame = mean_over(huber(predicted, measured), valid)
    return (by_frame + huber(mean_over(predicted, valid), mean_over(measured, valid))).mean()


def share_loss(predicted: Tensor, measured: Tensor, valid: Tensor) -> Tensor:
    """The Kullback-Leibler divergence between two errors' shares by joint."""
    ours, theirs = (
        one / one.sum(dim=-1, keepdim=True) for one in (predicted + LOG_OFFSET_MM, measured + LOG_OFFSET_MM)
    )
    return mean_over((theirs * (theirs / ours).log()).sum(dim=-1), valid).mean()
