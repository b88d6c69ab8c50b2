"""The rotation ufuncs, against scipy's."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.native import rotations

FIRST, SECOND = Rotation.random(50, 1), Rotation.random(50, 2)
VECTORS = np.random.default_rng(0).normal(size=(2, 50, 3))


def wxyz(rotation):
    return rotation.as_quat(scalar_first=True)


def matrices(quaternions):
    return Rotation.from_quat(quaternions, scalar_first=True).as_matrix()


def aligned(exact, near):
    return Rotation.align_vectors([exact, near], np.eye(3)[:2], [np.inf, 1])[0].as_matrix()


@pytest.mark.parametrize("arrange", [np.ascontiguousarray, np.asfortranarray, lambda values: values.astype("f4")])
def test_each_agrees_with_scipy_in_any_layout_and_precision(arrange):
    first, second, (vector, other) = arrange(wxyz(FIRST)), arrange(wxyz(SECOND)), arrange(VECTORS)
    pairs = [
        (rotations.to_matrix(first), FIRST.as_matrix()),
        (matrices(rotations.to_quaternion(arrange(FIRST.as_matrix()))), FIRST.as_matrix()),
        (matrices(rotations.multiply(first, second)), (FIRST * SECOND).as_matrix()),
        (matrices(rotations.inverse(first)), FIRST.inv().as_matrix()),
        (rotations.rotate(first, vector), FIRST.apply(VECTORS[0])),
        (rotations.to_rotation_vector(first), FIRST.as_rotvec()),
        (matrices(rotations.from_rotation_vector(vector)), Rotation.from_rotvec(VECTORS[0]).as_matrix()),
        (rotations.cross(vector, other), np.cross(*VECTORS)),
        (rotations.normalise(vector), VECTORS[0] / np.linalg.norm(VECTORS[0], axis=1, keepdims=True)),
        (rotations.within(arrange(FIRST.as_matrix()), vector), FIRST.inv().apply(VECTORS[0])),
        (rotations.frame_along(vector, other), [aligned(*own) for own in VECTORS.swapaxes(0, 1)]),
    ]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, atol=50 * np.finfo(first.dtype).eps)
    assert rotations.multiply(first[:, None], second).shape == (50, 50, 4)
    assert rotations.to_matrix(first).dtype == first.dtype


@pytest.mark.parametrize("end", [VECTORS[1], VECTORS[0], -VECTORS[0]], ids=["any", "same", "opposite"])
def test_between_turns_one_direction_to_the_other(end):
    turned = rotations.rotate(rotations.between(VECTORS[0], end), VECTORS[0])
    np.testing.assert_allclose(*(own / np.linalg.norm(own, axis=1)[:, None] for own in (turned, end)), atol=1e-12)


def test_no_turn_is_exact_and_a_wrong_size_is_refused():
    assert rotations.from_rotation_vector((0, 0, 0)).tolist() == [1, 0, 0, 0]
    assert rotations.to_rotation_vector((1, 0, 0, 0)).tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match="core dimension"):
        rotations.to_matrix(np.zeros(3))


@pytest.mark.parametrize("exact", [(0, 0, 0), (0, 1, 0), (1, 2, 3), (0, 0, -1)])
def test_a_frame_is_a_rotation_even_from_parallel_vectors(exact):
    for near in (np.zeros(3), np.array(exact, float)):
        frame = rotations.frame_along(np.array(exact, float), near)
        assert frame @ frame.T == pytest.approx(np.eye(3)) and np.linalg.det(frame) == pytest.approx(1)
