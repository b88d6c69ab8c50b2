"""Vector arithmetic whose gradient is finite everywhere, even for a body that has collapsed to a point."""

from collections.abc import Mapping

import torch
from torch import Tensor

from ....motion.body.joints import JOINT_NAMES, MIRROR


def norm(vectors: Tensor, least: float = 1e-4) -> Tensor:
    """A length that is smooth at zero, and blind to what is well under `least`."""
    return (dot(vectors, vectors) + least**2).sqrt()


def dot(one: Tensor, other: Tensor) -> Tensor:
    return (one * other).sum(dim=-1)


def unit(vectors: Tensor) -> Tensor:
    return vectors / norm(vectors)[..., None]


def square_to(vectors: Tensor, axis: Tensor) -> Tensor:
    """The part that is square to a unit `axis`."""
    return vectors - dot(vectors, axis)[..., None] * axis


def with_mirror_image(positions: Tensor) -> Tensor:
    """A batch of twice the clips, in which a measure of the left side is one of both."""
    return torch.cat([positions, positions[:, :, MIRROR] * positions.new_tensor([-1, 1, 1])])


def by_joint(values: Mapping[str, Tensor]) -> Tensor:
    """(batch, frames, 22), from measures of the left and the middle joints of `with_mirror_image`."""
    zero = torch.zeros_like(next(iter(values.values())))
    own, mirrored = torch.stack([values.get(name, zero) for name in JOINT_NAMES], dim=-1).chunk(2)
    return (own + mirrored[..., MIRROR]) * zero.new_tensor([1 - 0.5 * (i == twin) for i, twin in enumerate(MIRROR)])
