"""From what was predicted and measured in each frame to the parts of a score, and to the score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from .measures.signals import RATE, blur, mean_over
from .measures.table import PRICES, cost_mm

SCALE_MM = 100.0  # the score falls by a factor of e for each of these
WORST_SHARE, MOMENT = 0.15, 0.15  # the weight of a clip's worst moment beside its mean, and a moment's deviation in s
ERROR_SHARE = 0.6  # of a small predicted error that is its cost
HILLS = {"physics": (300, 90, 4), "contact": (78, 52, 3), "anatomy": (82, 55, 3), "smoothness": (100, 50, 3)}
"""The most that a part costs, the raw cost at which it costs half of that, and how steeply it gets there."""
PARTS = (*HILLS, "style")


@dataclass(frozen=True, eq=False)
class Assessment:
    """Tensors of (batch, frames), at 20 frames a second. The penalty is for what is physical but not preferred."""

    errors_mm: Tensor
    penalties_mm: Tensor
    valid: Tensor
    joint_errors_mm: Tensor | None = None
    """(batch, frames, 22). A scorer of version 1 has none, nor any measures or parts."""
    measures: Mapping[str, Tensor] = field(default_factory=dict)
    """Each exact measure by its name, as (batch, frames, 22)."""

    @property
    def error_mm(self) -> Tensor:
        return mean_over(self.errors_mm, self.valid)

    @property
    def penalty_mm(self) -> Tensor:
        return mean_over(self.penalties_mm, self.valid)

    @cached_property
    def measure_costs_mm(self) -> dict[str, Tensor]:
        return {name: cost_mm(name, values) for name, values in self.measures.items()}

    @cached_property
    def costs_mm(self) -> dict[str, Tensor]:
        """Each part's, as (batch, frames, 22), as measured. A frame's is the sum of its joints'."""
        if (errors := self.joint_errors_mm) is None:
            return {}
        joints = errors.shape[-1]
        costs = dict.fromkeys(PARTS, torch.zeros_like(errors))
        costs |= {"physics": errors / joints, "style": (self.penalties_mm / joints)[..., None].expand_as(errors)}
        for name, cost in self.measure_costs_mm.items():
            costs[PRICES[name].part] = costs[PRICES[name].part] + cost
        return costs

    @cached_property
    def part_costs_mm(self) -> dict[str, Tensor]:
        """Each (batch,): of the mean and the worst moment together."""
        if not self.costs_mm:
            return {}
        frames = torch.stack([cost.sum(dim=-1) for cost in self.costs_mm.values()], dim=-1)
        valid = self.valid[..., None]
        worst = (blur(frames, self.valid, MOMENT * RATE) * valid).amax(dim=1)
        pooled = mean_over(frames, valid).lerp(worst, WORST_SHARE).unbind(dim=-1)
        return {part: _shaped(part, cost) for part, cost in zip(PARTS, pooled, strict=True)}

    @property
    def parts(self) -> dict[str, Tensor]:
        """Each (batch,), from 0 to 100: what the score would be if the clip had no other fault."""
        return {part: on_scale(cost) for part, cost in self.part_costs_mm.items()}

    @property
    def cost_mm(self) -> Tensor:
        return _total(self.part_costs_mm) if self.measures else self.error_mm + self.penalty_mm

    @property
    def score(self) -> Tensor:
        return on_scale(self.cost_mm)

    @property
    def curve(self) -> Tensor:
        """The score of each frame by itself."""
        costs = {part: _shaped(part, cost.sum(dim=-1)) for part, cost in self.costs_mm.items()}
        return on_scale(_total(costs) if costs else self.errors_mm + self.penalties_mm)


def on_scale(millimetres: Tensor) -> Tensor:
    return 100 * (-millimetres / SCALE_MM).exp()


def _shaped(part: str, cost: Tensor) -> Tensor:
    """A Hill function is flat at first, since real capture has small faults too, and ends at its limit."""
    if part not in HILLS:
        return cost
    limit, half, power = HILLS[part]
    return limit * (1 - 1 / (1 + (cost / half).clamp(max=1e4) ** power)) + (part == "physics") * ERROR_SHARE * cost


def _total(costs: Mapping[str, Tensor]) -> Tensor:
    """The worst part all but decides. Were they added, all plainly broken clips would be alike, at about 0."""
    return torch.stack([costs[part] for part in HILLS]).norm(p=4, dim=0) + costs["style"]
