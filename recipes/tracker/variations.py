"""Other movements from the same capture. A tracker that learns from too few knows them by heart, and no others.

None is quite physical. So the tracker also learns to stay on its feet where it cannot follow.
"""

from dataclasses import replace

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from surefoot.metrics.scorer.training.augmentation import with_other_skeleton
from surefoot.motion import PARENTS, Motion
from surefoot.motion.body.joints import INDEX, SIDES, direction, length, pair

Random = np.random.Generator
SIZES, PACES = (0.86, 1.18), (0.88, 1.15)
WARP, FASTEST_SPIN, STEEPEST_FOOT, WIDEST_SWING = 0.3, 8.0, 0.8, 0.9  # a logarithm; rad/s; rad; rad


def resized(motion: Motion, rng: Random) -> Motion:
    """Under the same gravity, a body that is `size` times as large takes the root of `size` times as long."""
    size, motion = rng.uniform(*SIZES), with_other_skeleton(motion, rng)
    return replace(motion, positions=size * motion.positions, fps=motion.fps * rng.uniform(*PACES) / size**0.5)


def rewound(motion: Motion, rng: Random) -> Motion:
    return motion.with_positions(motion.positions[::-1])


def warped(motion: Motion, rng: Random) -> Motion:
    """Quicker and slower by turns, except in flight."""
    lowest = motion.positions[..., 2].min(axis=1)
    grounded = gaussian_filter1d(1.0 * (lowest < np.quantile(lowest, 0.2) + 0.06), 0.1 * motion.fps) ** 4
    times = np.cumsum(np.exp(WARP * grounded * _wave(motion, rng, 0.6)))
    wanted = np.arange(times[0], times[-1])
    return motion.with_positions(make_interp_spline(times, motion.positions)(wanted))


def pivoting(motion: Motion, rng: Random) -> Motion:
    """It turns on its toes while it stands on one foot, and slowly while on both."""
    positions, toes = motion.positions, pair(motion.positions, "foot")
    free = _free_feet(motion)
    freedom = gaussian_filter1d(0.15 + 0.85 * free.max(axis=1), 0.1 * motion.fps)
    angles = np.cumsum(FASTEST_SPIN * rng.uniform(0.2, 1) * freedom * np.tanh(_wave(motion, rng, 1.0))) / motion.fps
    turns = Rotation.from_euler("z", angles[:, None]).as_matrix()
    shares = (1.001 - free) / (1.001 - free).sum(axis=1, keepdims=True)
    pivots = np.einsum("fs,fsa->fa", shares, toes)
    shifts = np.cumsum(np.einsum("fab,fb->fa", -np.diff(turns, axis=0, prepend=turns[:1]), pivots), axis=0)
    return motion.with_positions(positions @ turns.mT + shifts[:, None])


def on_tiptoe(motion: Motion, rng: Random) -> Motion:
    positions, pitch = motion.positions.copy(), STEEPEST_FOOT * np.clip(1.5 * _wave(motion, rng, 0.4), 0, 1)
    ankles, toes = pair(positions, "ankle"), pair(positions, "foot")
    feet, bearing = toes - ankles, 1.001 - _free_feet(motion)
    dips = -np.arcsin(direction(feet)[..., 2])
    more = gaussian_filter1d(np.minimum(pitch[:, None], np.maximum(1.2 - dips, 0)), 0.06 * motion.fps, axis=0)
    turns = direction(np.cross((0, 0, 1), feet)) * more[..., None]
    pointed = Rotation.from_rotvec(turns.reshape(-1, 3)).apply(feet.reshape(-1, 3)).reshape(feet.shape)
    positions[:, [INDEX[f"{side}_foot"] for side in SIDES]] = ankles + pointed
    rise = np.einsum("fs,fsa->fa", bearing / bearing.sum(axis=1, keepdims=True), feet - pointed)
    return motion.with_positions(positions + gaussian_filter1d(rise, 0.04 * motion.fps, axis=0)[:, None])


def swinging(motion: Motion, rng: Random) -> Motion:
    """A free leg goes further out, the trunk bends, and the arms go their own ways."""
    positions, free = motion.positions.copy(), gaussian_filter1d(_free_feet(motion), 0.12 * motion.fps, axis=0) ** 2

    def swing(joint: str, turns: np.ndarray) -> None:
        below, centre = _descendants(INDEX[joint]), positions[:, INDEX[joint], None]
        positions[:, below] = centre + (positions[:, below] - centre) @ Rotation.from_rotvec(turns).as_matrix().mT

    def waves(size: float) -> np.ndarray:
        return size * rng.random() * np.tanh(np.stack([_wave(motion, rng, 0.3) for _ in "xyz"], axis=1))

    for side, own in zip(SIDES, free.T, strict=True):
        leg = positions[:, INDEX[f"{side}_ankle"]] - positions[:, INDEX[f"{side}_hip"]]
        outward = np.cross(direction(leg), (0, 0, 1))
        swing(f"{side}_hip", WIDEST_SWING * rng.random() * own[:, None] * outward / (length(outward)[:, None] + 0.3))
        swing(f"{side}_shoulder", waves(1.2))
    swing("spine2", waves(0.3))
    swing("spine1", waves(0.3))
    return motion.with_positions(positions)


CHANCES = {rewound: 0.4, warped: 0.6, swinging: 0.5, on_tiptoe: 0.25, pivoting: 0.45, resized: 1.0}


def varied(motion: Motion, rng: Random) -> Motion:
    for change, chance in CHANCES.items():
        motion = change(motion, rng) if rng.random() < chance else motion
    return motion


def _wave(motion: Motion, rng: Random, seconds: float) -> np.ndarray:
    """Smooth noise with a standard deviation of 1."""
    sigma = seconds * motion.fps
    margin = round(4 * sigma)
    noise = gaussian_filter1d(rng.standard_normal(len(motion.positions) + 2 * margin), sigma)
    return noise[margin:-margin] * (2 * np.sqrt(np.pi) * sigma) ** 0.5


def _free_feet(motion: Motion) -> np.ndarray:
    """(frames, 2): from 0 for the lower foot, to 1 for one that is 8 cm higher."""
    heights = np.minimum(pair(motion.positions, "foot")[..., 2], pair(motion.positions, "ankle")[..., 2] - 0.04)
    return np.clip((heights - heights.min(axis=1, keepdims=True) - 0.02) / 0.06, 0, 1)


def _descendants(joint: int) -> list[int]:
    children = [child for child, parent in enumerate(PARENTS) if parent == joint]
    return [own for child in children for own in (child, *_descendants(child))]
