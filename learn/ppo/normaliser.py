"""Running normalisation of observations, returns and Mamba's channels."""

import numpy as np
import torch
from torch import Tensor, nn

LEAST_VARIANCE = 1e-4  # so that a number that was constant in training is not blown up later
FARTHEST = 5.0  # standard deviations


class Normaliser(nn.Module):
    """The mean and variance of all that it was shown. As buffers, they go wherever the weights go."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("count", torch.tensor(0))

    @property
    def deviation(self) -> Tensor:
        return (self.variance + LEAST_VARIANCE).sqrt()

    def update(self, values: Tensor) -> None:
        rows = values.reshape(-1, len(self.mean))
        mean = rows.mean(0)
        self.merge(len(rows), mean.numpy(force=True), (rows - mean).square_().mean(0).numpy(force=True))

    def merge(self, count: int, mean: np.ndarray, variance: np.ndarray) -> None:
        """As `update`, from the values' moments. In numpy, whose small operations cost far less than torch's."""
        old_mean, old_variance = self.mean.numpy(force=True), self.variance.numpy(force=True)
        share, shift = count / int(self.count.add_(count)), mean - old_mean
        self.variance.copy_(torch.from_numpy((1 - share) * (old_variance + share * shift**2) + share * variance))
        self.mean.copy_(torch.from_numpy(old_mean + share * shift))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean).div_(self.deviation).clamp_(-FARTHEST, FARTHEST)
