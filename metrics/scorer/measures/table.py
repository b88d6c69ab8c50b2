"""Every exact measure of a clip, and what each costs."""

from typing import NamedTuple

import torch
from torch import Tensor

from . import contact, proportions, ranges, smoothness
from .geometry import norm
from .signals import RATE

MARGIN = contact.MARGIN
REACH = 24  # frames either side over which a measure is averaged, at most
SOFTNESS = 0.01  # m: an excess that is well under this costs its square, so that a gradient has no corner at a limit


class Price(NamedTuple):
    part: str
    gain: float  # mm of cost for each metre of excess, or for each unit of a graded measure
    graded: bool = False  # it has no limit, and is a little above zero for any motion


PRICES = {
    "sliding": Price("contact", 2000),
    "floating": Price("contact", 2000),
    "sinking": Price("contact", 1500),
    "leaning": Price("contact", 1000),
    "range": Price("anatomy", 1500),
    "overlap": Price("anatomy", 2500),
    "proportion": Price("anatomy", 2000),
    "stretch": Price("anatomy", 2200),
    "tremor": Price("smoothness", 2500),
    "shakiness": Price("style", 3.2, graded=True),
    "jerkiness": Price("style", 2.5, graded=True),
    "irregularity": Price("style", 0.5, graded=True),
    "stiffness": Price("style", 5, graded=True),
}


def measure(
    positions: Tensor, tremor: Tensor, sampled_tremor: Tensor, valid: Tensor, floor: Tensor, lengths: Tensor
) -> dict[str, Tensor]:
    """Each (batch, frames, 22), from positions with MARGIN more frames at each end, and their bones' mean lengths.

    A body is scaled to an average adult's size first, so that a child's fault counts as much.
    """
    size = proportions.body_size(lengths)
    origin = torch.cat([positions[:, 0, 0, :2], floor[:, None]], dim=-1)
    positions = (positions - origin[:, None, None]).to(tremor.dtype)
    size, lengths = size.to(tremor.dtype), lengths.to(tremor.dtype)
    adult = positions[:, MARGIN:-MARGIN] / size[:, None, None, None]
    velocities = (positions[:, MARGIN + 1 : 1 - MARGIN] - positions[:, MARGIN - 1 : -1 - MARGIN]) * (RATE / 2)
    speeds = norm(velocities)
    return contact.contact_excess(positions, valid) | {
        "range": ranges.range_excess(adult),
        "overlap": proportions.overlap_excess(adult),
        "proportion": proportions.proportion_excess(lengths, size)[:, None].expand_as(tremor),
        "stretch": proportions.stretch_excess(adult, lengths / size[:, None]),
        "tremor": smoothness.tremor_excess(tremor, velocities, valid),
        "shakiness": smoothness.shakiness(sampled_tremor, speeds, valid),
        "jerkiness": smoothness.jerkiness(positions[:, MARGIN - 2 : 2 - MARGIN]),
        "irregularity": proportions.irregularity(adult, lengths / size[:, None]),
        "stiffness": smoothness.stiffness(speeds, valid),
    }


def cost_mm(name: str, values: Tensor) -> Tensor:
    """Each joint's share. Excesses add as squares, so one broken joint counts for a fifth of them all, not a 22nd."""
    price = PRICES[name]
    if price.graded:
        return price.gain * values
    return price.gain * values.square() / (norm(values, SOFTNESS) + SOFTNESS)[..., None]
