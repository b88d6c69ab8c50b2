"""Arithmetic on vectors and wxyz quaternions in the last axis. Each is a ufunc, so it broadcasts and keeps float32.

They run in inner loops and at import, where scipy's `Rotation` and `numpy.cross` are too slow.
"""

import numpy as np
from numpy.typing import ArrayLike

def cross(first: ArrayLike, second: ArrayLike, /) -> np.ndarray: ...
def multiply(first: ArrayLike, second: ArrayLike, /, out: np.ndarray | None = None) -> np.ndarray: ...
def inverse(quaternion: ArrayLike, /) -> np.ndarray: ...
def rotate(quaternion: ArrayLike, vector: ArrayLike, /) -> np.ndarray: ...
def to_matrix(quaternion: ArrayLike, /) -> np.ndarray: ...
def to_quaternion(matrix: ArrayLike, /) -> np.ndarray: ...
def from_rotation_vector(vector: ArrayLike, /) -> np.ndarray: ...
def to_rotation_vector(quaternion: ArrayLike, /) -> np.ndarray:
    """Of the shorter of the two rotations."""

def between(first: ArrayLike, second: ArrayLike, /) -> np.ndarray:
    """The shortest turn from one direction to another. Opposite directions turn about x, or y if they lie along x."""

def normalise(vector: ArrayLike, /) -> np.ndarray:
    """Zero stays zero."""

def within(axes: ArrayLike, vector: ArrayLike, /) -> np.ndarray:
    """The vector's components along a matrix's columns."""

def frame_along(exact: ArrayLike, near: ArrayLike, /) -> np.ndarray:
    """The rotation matrix whose x is along `exact`, and whose y is as close to `near` as it then can be."""
