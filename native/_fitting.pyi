import numpy as np
from numpy.typing import ArrayLike

anatomical_joint: np.dtype
flat_pitch: float
capture_slip: float

def quantile(values: ArrayLike, share: float, /) -> float:
    """`np.quantile`, for a twentieth of its overhead."""

def smoothed(series: ArrayLike, sigma: float, /) -> np.ndarray:
    """A Gaussian filter along the first axis, with `sigma` in frames. The ends keep their values and slopes."""

def interpolated(series: ArrayLike, frames: ArrayLike, natural: bool, /) -> np.ndarray:
    """The cubic spline along the first axis: a natural one, or else not-a-knot. Past its ends it is straight."""

def segment_rotations(positions: ArrayLike, fps: float, anatomical: bool, /) -> np.ndarray: ...
def bone_lengths(positions: ArrayLike, parents: ArrayLike, /) -> np.ndarray: ...
def mean_offsets(positions: ArrayLike, rotations: ArrayLike, parents: ArrayLike, /) -> np.ndarray: ...
def joint_angles(rotations: ArrayLike, joints: np.ndarray, /) -> np.ndarray:
    """(frames, angles): those of each `anatomical_joint` in turn."""

def place_points(positions: ArrayLike, rotations: ArrayLike, bodies: ArrayLike, offsets: ArrayLike, /) -> np.ndarray:
    """(frames, points, 3): where points that are fixed in the bodies are."""

def find_support(
    points: ArrayLike,
    heights: ArrayLike,
    mass_fractions: ArrayLike,
    soles: ArrayLike,
    gravity: ArrayLike,
    fps: float,
    /,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The forces at the points, and the lean, stance and slips of motion/tracking/inverse_dynamics.py."""

def joint_torques(
    roots: ArrayLike,
    points: ArrayLike,
    forces: ArrayLike,
    bodies: ArrayLike,
    parents: ArrayLike,
    moved: ArrayLike,
    axes: ArrayLike,
    /,
) -> np.ndarray:
    """(frames, nv), from forces at points of the bodies. `moved` has the first body that each speed moves."""
