"""The mean score over many batches, as TorchMetrics would keep it."""

from typing import Any

import torch
from torch import Tensor, distributed, nn

from .scorer.module import Scorer


class ScoreMetric(nn.Module):
    """The mean of every clip's score since the last `reset`. `options` are the scorer's, for every batch."""

    higher_is_better = True

    def __init__(self, scorer: Scorer | None = None, **options: Any) -> None:
        super().__init__()
        self.scorer, self.options = Scorer() if scorer is None else scorer, options
        self.reset()

    def reset(self) -> None:
        self._total, self._clips = 0.0, 0

    @torch.no_grad()
    def update(self, batch: Tensor, lengths: Any = None, **options: Any) -> None:
        """Add a batch, which may be padded beyond each clip's length."""
        self(batch, lengths, **options)

    def forward(self, batch: Tensor, lengths: Any = None, **options: Any) -> Tensor:
        """Add a batch, and give its own mean, with a gradient."""
        scores = self.scorer(batch, lengths, **self.options | options)
        self._total, self._clips = self._total + float(scores.detach().cpu().double().sum()), self._clips + len(scores)
        return scores.mean()

    def compute(self) -> Tensor:
        """Over all the processes of a distributed job, each of which must call it."""
        states: list[Any] = [(self._total, self._clips)]
        if distributed.is_available() and distributed.is_initialized():
            states = [None] * distributed.get_world_size()
            distributed.all_gather_object(states, (self._total, self._clips))
        total, clips = map(sum, zip(*states, strict=True))
        if not clips:
            raise ValueError("no clips have been scored since the last reset. Call update first.")
        return torch.tensor(total / clips, device=next(self.parameters()).device)
