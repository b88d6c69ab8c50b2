"""Random numbers within an episode, for a whole batch at once.

A world's generator is asked once an episode, which also gives the episode a key. Later numbers are a hash of that key,
the step and a purpose, so they need no state, and one option does not change what another draws.
"""

import enum
import zlib
from typing import Any

import numpy as np

from ...native.util.arguments import whole_number
from .tape import UNIFORM, Traced


class Purpose(enum.IntEnum):
    SCALES = 1
    PUSH = 2
    NOISE = 3
    COMMAND = 4
    NAMED = 5


MOST_NAMED = 1 << 11  # numbers of one name, for one world in one step


def episode_keys(draws: np.ndarray) -> np.ndarray:
    return _mix(draws[:, 0].copy().view(np.uint64))


def uniform(keys: np.ndarray, steps: np.ndarray, purpose: Purpose, count: int, first: int = 1) -> Any:
    """(count, worlds), strictly between 0 and 1. The tape gives the same bits."""
    indices = np.arange(first, first + count)[:, None]
    if isinstance(steps, Traced):
        return steps.tape.record(UNIFORM, purpose, indices)
    streams = _mix(keys + (steps * 16 + purpose).astype(np.uint64))
    bits = _mix(streams + indices.astype(np.uint64) * 0x9E3779B97F4A7C15)
    return ((bits >> 41).astype(np.float32) + 0.5) * 2.0**-23


def named(keys: np.ndarray, steps: np.ndarray, name: str, count: int) -> np.ndarray:
    """As `uniform`, for a purpose of any name."""
    first = zlib.crc32(name.encode()) % (2**31 // MOST_NAMED) * MOST_NAMED
    return uniform(keys, steps, Purpose.NAMED, whole_number("count", count, 1, MOST_NAMED), first)


def normal(keys: np.ndarray, steps: np.ndarray, purpose: Purpose, count: int) -> np.ndarray:
    """By Box and Muller's transform."""
    first, second = uniform(keys, steps, purpose, count + count % 2).reshape(2, -1, len(keys))
    radius, angle = np.sqrt(-2 * np.log(first)), 2 * np.pi * second
    return np.concatenate([radius * np.cos(angle), radius * np.sin(angle)])[:count]


def within(span: tuple[float, float], shares: np.ndarray) -> np.ndarray:
    return (span[0] + (span[1] - span[0]) * shares).astype(np.float32)


def _mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)
