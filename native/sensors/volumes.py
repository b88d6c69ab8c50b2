"""Rays against a site's volume, in the site's frame."""

import numpy as np

from ..model.parts import Site

Span = tuple[np.ndarray, np.ndarray]  # the least and the greatest multiple of the direction that is inside


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of 3-vectors. Unlike numpy's sums, it rounds alike in any batch."""
    products = first * second
    return products[..., 0] + products[..., 1] + products[..., 2]


def ray_meets(site: Site, start: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Whether each ray starts in the volume or enters it. With a direction of zero, it tests the point alone."""

    def within(*semi_axes: float, shift: float = 0.0) -> Span:
        return _ellipsoid((start - (0, 0, shift)) / semi_axes, direction / semi_axes)

    size, free = site.size, np.inf
    if site.kind == "box":
        return _share(within(size[0], free, free), within(free, size[1], free), within(free, free, size[2]))
    if site.kind in ("sphere", "ellipsoid"):
        return _share(within(*np.broadcast_to(size, 3)))
    radius, half_length = size
    meets = _share(within(radius, radius, free), within(free, free, half_length))
    for end in (-half_length, half_length) if site.kind == "capsule" else ():
        meets |= _share(within(radius, radius, radius, shift=end))
    return meets


def _ellipsoid(start: np.ndarray, direction: np.ndarray) -> Span:
    """The roots of |start + t direction| = 1. Infinite semi-axes have made this a tube or a slab."""
    a, b, c = dot(direction, direction), dot(start, direction), dot(start, start) - 1
    with np.errstate(invalid="ignore", divide="ignore"):
        root, always = np.sqrt(b * b - a * c), np.where(c <= 0, np.inf, np.nan)  # NaN stands for a miss
        return np.where(a > 1e-20, (-b - root) / a, -always), np.where(a > 1e-20, (-b + root) / a, always)


def _share(*spans: Span) -> np.ndarray:
    """Whether the spans have a point in common, from the ray's start on."""
    lows, highs = zip(*spans, strict=True)
    return np.max(lows, axis=0).clip(min=0) <= np.min(highs, axis=0)
