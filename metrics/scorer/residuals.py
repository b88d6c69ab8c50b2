"""The least physical error that a clip's plain residuals imply. The network predicts what there is beyond it.

However the network is fooled, a clip then scores well only if its bones are rigid and its forces add up. Each gain is
near that of a quantile regression of the corrector's errors on the residuals, between the 15th and 50th percentiles.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from ...motion.body.joints import INDEX, JOINT_NAMES
from .features import Balance
from .measures.contact import GRAVITY
from .measures.geometry import norm
from .measures.proportions import bone_lengths
from .measures.signals import mean_over

# Of the mean joint distance, for each metre of a measure's excess:
MEASURES = {"sliding": 0.11, "floating": 0.3, "leaning": 0.18, "range": 0.05, "overlap": 0.15, "proportion": 0.05}
TREMOR, STRETCH, SHEAR = 0.5, 0.7, 0.15
FURTHEST = 0.5  # m: the most that a joint's distance counts for, as after a fall
_BRACES = (("left_hip", "right_hip", "spine1"), ("left_collar", "right_collar", "neck"))  # two rigid triangles
_CORNERS = [INDEX[name] for brace in _BRACES for name in brace]
_NEXT = [INDEX[name] for brace in _BRACES for name in (*brace[1:], brace[0])]


def joint_residuals(positions: Tensor, tremor: Tensor, valid: Tensor, measures: Mapping[str, Tensor]) -> Tensor:
    """(batch, frames, 22) metres."""

    def change(lengths: Tensor) -> Tensor:
        return _size(lengths - mean_over(lengths, valid[..., None])[:, None], 0.001).to(tremor.dtype)

    joints = len(JOINT_NAMES)
    shear = change(norm(positions[:, :, _CORNERS] - positions[:, :, _NEXT])) * (joints / len(_CORNERS))
    errors = TREMOR * tremor + STRETCH * functional.pad(change(bone_lengths(positions)), (1, 0))
    errors = errors + SHEAR * shear @ torch.eye(joints).to(tremor)[_CORNERS]
    for name, gain in MEASURES.items():
        errors = errors + gain * joints * measures[name].square() / (norm(measures[name], 0.01) + 0.01)[..., None]
    return errors


def body_residual(balance: Balance) -> Tensor:
    """(batch, frames) metres, by which the whole body must stray."""
    lift, standing = balance.force[..., 2], 1 - balance.in_flight
    tipping = 0.09 * _size((balance.zmp_outside - 0.05).relu(), 0.01)
    slipping = 0.006 * _size(balance.least_slip.tanh(), 0.05)
    unheld = 0.0025 * _size((norm(balance.force, 0.1) - 3).relu(), 0.5)
    pushed = 0.012 * _size(
        (lift - 2.25 * GRAVITY).relu() + (-lift).relu(), 0.5
    )  # legs are only so strong, and never pull
    sunk = 0.27 * _size((-balance.lowest - 0.01).relu(), 0.005)
    spun = 0.003 * _size(balance.moment[..., 2], 0.1)
    return standing * (tipping + slipping) + balance.in_flight * unheld + pushed + sunk + spun


def bounded(errors: Tensor) -> Tensor:
    return FURTHEST * (errors / FURTHEST).tanh()


def _size(values: Tensor, softness: float) -> Tensor:
    """The absolute value, with its corner rounded: Adam would rattle in one."""
    return (values.square() + softness**2).sqrt() - softness
