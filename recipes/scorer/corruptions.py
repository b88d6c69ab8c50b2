"""The faults that the scorer learns from: the plain ones, and the subtler ones of real generators."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from surefoot.metrics import faults
from surefoot.motion import PARENTS, Motion
from surefoot.motion.body.joints import INDEX, Array, direction, length

Rng = np.random.Generator
Fault = Callable[[Motion, float, Rng], Motion]
_TURNING = sorted(set(PARENTS[1:]) - {0})  # the joints that carry others; the hips and the spine come first


def smoothed(motion: Motion, seconds: float, rng: Rng) -> Motion:
    return motion.with_positions(_blur(motion.positions, seconds * motion.fps))


def frozen(motion: Motion, share: float, rng: Rng) -> Motion:
    """Hold one pose for the last `share` of the clip, or for all of it."""
    count = len(motion.positions)
    held = (
        np.minimum(np.arange(count), round((1 - share) * count)) if share < 1 else np.full(count, rng.integers(count))
    )
    return motion.with_positions(motion.positions[held])


def slowed(motion: Motion, factor: float, rng: Rng) -> Motion:
    """A part of the clip, played `factor` times as slowly, for as long as the whole took."""
    frames = np.arange(len(motion.positions))
    start = rng.random() * frames[-1] * (1 - 1 / factor)
    return motion.with_positions(CubicSpline(frames, motion.positions)(start + frames / factor))


def hurried(motion: Motion, excess: float, rng: Rng) -> Motion:
    return replace(motion, fps=motion.fps * (1 + excess))


def out_of_step(motion: Motion, share: float, rng: Rng) -> Motion:
    """The root travels further, or less far, than the legs walk."""
    travel = _blur(motion.positions[:, :1] * (1, 1, 0), 0.1 * motion.fps)
    return motion.with_positions(motion.positions + rng.choice((-1, 1)) * share * (travel - travel[0]))


def wandering(motion: Motion, metres: float, rng: Rng) -> Motion:
    """The whole body sways and bobs, as when a root's velocity is decoded with an error."""
    return motion.with_positions(motion.positions + metres * _wave(motion, (1, 3), 0.25, rng) * (1, 1, 0.4))


def mushy(motion: Motion, seconds: float, rng: Rng) -> Motion:
    """The legs are blurred in time about the pelvis, so that the feet never quite land or stop."""
    legs = [index for name, index in INDEX.items() if name.endswith(("knee", "ankle", "foot"))]
    positions, root = motion.positions.copy(), motion.positions[:, :1]
    positions[:, legs] = root + _blur(positions[:, legs] - root, seconds * motion.fps)
    return _rebuilt(motion, direction(_bones(positions)) * length(_bones(motion.positions))[..., None])


def damped(motion: Motion, share: float, rng: Rng) -> Motion:
    """Every bone is drawn towards its mean direction, while the root goes on."""
    bones = _bones(motion.positions)
    return _rebuilt(motion, direction(bones + share * (bones.mean(axis=0) - bones)) * length(bones)[..., None])


def unbalanced(motion: Motion, metres: float, rng: Rng) -> Motion:
    """The feet stay, and the body above them is carried off to one side."""
    angle, heights = rng.uniform(0, 2 * np.pi), motion.positions[..., 2:] - motion.floor_height
    shift = metres * np.clip(heights - 0.1, 0, 0.8) / 0.8 * (np.cos(angle), np.sin(angle), 0)
    return motion.with_positions(motion.positions + shift)


def low_rank(motion: Motion, lost: float, rng: Rng) -> Motion:
    """Only the poses' leading components are kept: they lose at least `lost` of their variance."""
    root = motion.positions[:, :1]
    poses = (motion.positions - root).reshape(len(root), -1)
    left, sizes, right = np.linalg.svd(poses - poses.mean(axis=0), full_matrices=False)
    rank = max(int((np.cumsum(sizes[::-1] ** 2) >= lost * (sizes**2).sum()).sum()) - 1, 1)
    kept = left[:, :rank] * sizes[:rank] @ right[:rank] + poses.mean(axis=0)
    return motion.with_positions(root + kept.reshape(motion.positions.shape))


def stretching(motion: Motion, share: float, rng: Rng) -> Motion:
    return _rebuilt(motion, _bones(motion.positions) * (1 + share * _wave(motion, (21, 1), 0.15, rng)))


def wobbling(motion: Motion, metres: float, rng: Rng) -> Motion:
    """Each joint strays slowly by itself."""
    return motion.with_positions(motion.positions + metres * _wave(motion, (22, 3), rng.uniform(0.05, 0.2), rng))


def popping(motion: Motion, metres: float, rng: Rng) -> Motion:
    """The body jumps aside between two frames, as at a seam."""
    frames = np.arange(len(motion.positions))[:, None, None]
    after = frames > rng.uniform(0.2, 0.8) * len(frames)
    return motion.with_positions(motion.positions + after * metres * direction(rng.normal(size=3) * (1, 1, 0.2)))


def off_floor(motion: Motion, metres: float, rng: Rng) -> Motion:
    """The floor is stated, and the whole clip is above or below it."""
    return replace(motion, floor=motion.floor_height + rng.choice((-1, -1, 1)) * metres)


def turned_joint(motion: Motion, degrees: float, rng: Rng) -> Motion:
    """One joint is turned about an axis that is fixed in the body, throughout or for a while."""
    joint, axis = rng.choice(_TURNING), direction(rng.normal(size=3))
    left = direction(motion.positions[:, INDEX["left_hip"]] - motion.positions[:, INDEX["right_hip"]])
    axes = axis[0] * np.cross(left, faults.UP) + axis[1] * left + axis[2] * faults.UP
    turns = Rotation.from_rotvec(degrees * _spell(motion, rng)[:, 0] * axes, degrees=True).as_matrix()
    bones, beyond = _bones(motion.positions), _beyond(joint)
    bones[:, beyond] = bones[:, beyond] @ turns.mT
    return _rebuilt(motion, bones)


def resized_bone(motion: Motion, excess: float, rng: Rng) -> Motion:
    bones = _bones(motion.positions)
    bones[:, rng.integers(21)] *= (1 + excess * _spell(motion, rng)[:, 0]) ** rng.choice((-1, 1))
    return _rebuilt(motion, bones)


def lagging(motion: Motion, seconds: float, rng: Rng) -> Motion:
    """A part of the body is late."""
    bones, beyond, frames = (
        _bones(motion.positions),
        _beyond(rng.choice(_TURNING[:5])),
        np.arange(len(motion.positions)),
    )
    late = seconds * motion.fps * np.logaddexp(0, frames / (seconds * motion.fps) - 1)
    bones[:, beyond] = CubicSpline(frames, bones[:, beyond])(late)
    return _rebuilt(motion, bones)


def veering(motion: Motion, degrees: float, rng: Rng) -> Motion:
    """The body turns about its pelvis by so many degrees a second, and its path does not."""
    angles = rng.choice((-1, 1)) * degrees * np.arange(len(motion.positions))[:, None] / motion.fps
    return _rebuilt(motion, _bones(motion.positions) @ Rotation.from_euler("z", angles, degrees=True).as_matrix())


def launched(motion: Motion, metres: float, rng: Rng) -> Motion:
    """The body flies that high, under gravity, with no push."""
    times = np.arange(len(motion.positions))[:, None, None] / motion.fps - rng.uniform(0.3, 0.7) * motion.duration
    return motion.with_positions(motion.positions + np.maximum(metres - 9.81 * times**2 / 2, 0) * faults.UP)


def stuttering(motion: Motion, seconds: float, rng: Rng) -> Motion:
    """Time runs unevenly."""
    frames = np.arange(len(motion.positions))
    shifts = seconds * motion.fps * _wave(motion, (1, 1), rng.uniform(0.03, 0.2), rng).ravel()
    return motion.with_positions(CubicSpline(frames, motion.positions)((frames + shifts).clip(0, frames[-1])))


def buzzing(motion: Motion, metres: float, rng: Rng) -> Motion:
    """A part of the body shakes at one frequency, which may be too high for 20 frames a second to show."""
    motion = motion.resample(60)
    phases = 2 * np.pi * (rng.uniform(3, 28) * np.arange(len(motion.positions))[:, None, None] / 60 + rng.random())
    shaken = np.isin(np.arange(22), _beyond(rng.choice(_TURNING)) + 1)[:, None] | (rng.random() < 0.4)
    return motion.with_positions(motion.positions + metres * np.sin(phases) * shaken * direction(rng.normal(size=3)))


def rewound(motion: Motion, size: float, rng: Rng) -> Motion:
    return motion.with_positions(motion.positions[::-1])


SIZES: dict[Fault, tuple[float, float]] = {
    faults.sliding: (0.05, 1.0),
    faults.floating: (0.03, 0.35),
    faults.sinking: (0.03, 0.2),
    faults.leaning: (4, 45),
    faults.jitter: (0.002, 0.025),
    faults.gliding: (0.1, 1.5),
    smoothed: (0.06, 0.4),
    frozen: (0.5, 4),
    slowed: (1.4, 4),
    hurried: (0.3, 1.6),
    out_of_step: (0.2, 1.0),
    wandering: (0.015, 0.12),
    mushy: (0.06, 0.3),
    damped: (0.25, 0.9),
    unbalanced: (0.08, 0.35),
    low_rank: (0.05, 0.4),
    stretching: (0.015, 0.1),
    wobbling: (0.004, 0.03),
    popping: (0.04, 0.3),
    off_floor: (0.03, 0.3),
    turned_joint: (30, 180),
    resized_bone: (0.25, 1.5),
    lagging: (0.1, 0.6),
    veering: (15, 240),
    launched: (0.1, 1.5),
    stuttering: (0.02, 0.15),
    buzzing: (0.005, 0.05),
    rewound: (1, 1),
}
"""Each fault's least and greatest size."""
SLOWING = (smoothed, frozen, slowed, rewound)  # these may lower the error, so only their pairs can teach
DRAWN = [*SIZES, smoothed, frozen, slowed, turned_joint, faults.sliding, faults.leaning]  # some twice as often


def corrupt(motion: Motion, fault: Fault, rng: Rng, least: float = 0.0, most: float = 1.0) -> tuple[Motion, float]:
    """With a size that is uniform in its logarithm, between these shares of the fault's range."""
    low, high = SIZES[fault]
    size = low * (high / low) ** rng.uniform(least, most)
    return fault(motion, size, rng), size


def compound(motion: Motion, chosen: list[Fault], rng: Rng, least: float, most: float) -> Motion:
    for fault in chosen:
        motion, _ = corrupt(motion, fault, rng, least, most)
    return motion


def _blur(values: Array, frames: float) -> Array:
    """Reflected through its ends, a clip keeps its speed there."""
    reach = int(4 * frames) + 1
    padded = np.pad(values, [(reach, reach), (0, 0), (0, 0)], "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, frames, axis=0)[reach:-reach]


def _wave(motion: Motion, shape: tuple[int, int], seconds: float, rng: Rng) -> Array:
    """Smooth noise of unit size."""
    noise = rng.normal(size=(len(motion.positions), *shape))
    noise = gaussian_filter1d(noise, seconds * motion.fps, axis=0, mode="wrap")
    return noise / np.sqrt(np.mean(noise**2))


def _spell(motion: Motion, rng: Rng) -> Array:
    """(frames, 1, 1): 1 throughout, or else for a while, with a smooth start and end."""
    times = np.arange(len(motion.positions))[:, None, None] / motion.fps - rng.random() * motion.duration
    return np.exp(-((times / (np.inf if rng.random() < 0.6 else rng.uniform(0.2, 0.8))) ** 4))


def _beyond(joint: int) -> np.ndarray:
    """The bones that a joint carries."""
    carried = [joint]
    for child, parent in enumerate(PARENTS):
        carried += [child] * (parent in carried)
    return np.array(carried[1:]) - 1


def _bones(positions: Array) -> Array:
    return positions[:, 1:] - positions[:, PARENTS[1:]]


def _rebuilt(motion: Motion, bones: Array) -> Motion:
    positions = motion.positions.copy()
    for joint, parent in enumerate(PARENTS[1:], start=1):
        positions[:, joint] = positions[:, parent] + bones[:, joint - 1]
    return motion.with_positions(positions)
