"""The compiled filters and statistics that fit a clip, against scipy's and numpy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d

from surefoot.native.extension import fitting

from .rigs import generators


@given(rng=generators(), frames=st.integers(2, 12), natural=st.booleans())
def test_the_spline_is_scipys_and_goes_on_straight(rng, frames, natural):
    frames += 0 if natural else 2
    series, times = rng.normal(size=(frames, 2, 3)), rng.uniform(-1, frames, 20)
    spline = make_interp_spline(np.arange(frames), series, bc_type="natural" if natural else None)
    inside = times.clip(0, frames - 1)
    expected = spline(inside) + (times - inside)[:, None, None] * spline(inside, 1)
    np.testing.assert_allclose(fitting.interpolated(series, times, natural), expected, atol=1e-11)


@given(rng=generators(), sigma=st.floats(0.1, 3))
def test_smoothing_is_gaussian_and_keeps_the_ends(rng, sigma):
    series = rng.normal(size=(15, 3))
    padded = np.pad(series, ((14, 14), (0, 0)), mode="reflect", reflect_type="odd")
    found = fitting.smoothed(series, sigma)
    np.testing.assert_allclose(found, gaussian_filter1d(padded, sigma, axis=0)[14:-14], atol=1e-12)
    np.testing.assert_allclose(found[[0, -1]], series[[0, -1]], atol=1e-12)


@given(rng=generators(), count=st.integers(1, 9), share=st.floats(0, 1))
def test_the_quantile_is_numpys(rng, count, share):
    values = rng.normal(size=count)
    assert fitting.quantile(values, share) == pytest.approx(np.quantile(values, share), abs=1e-12)


@given(rng=generators(), frames=st.integers(1, 5), spread=st.sampled_from([0, 1e-9, 1, 1e9]), anatomical=st.booleans())
def test_any_points_give_rotations(rng, frames, spread, anatomical):
    found = fitting.segment_rotations(spread * rng.normal(size=(frames, 22, 3)), 30, anatomical)
    np.testing.assert_allclose(found @ found.mT, np.broadcast_to(np.eye(3), found.shape), atol=1e-6)
    assert (np.linalg.det(found) > 0).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda: fitting.quantile([], 0.5),
        lambda: fitting.quantile([1, np.nan], 0.5),
        lambda: fitting.interpolated(np.zeros((3, 2)), [0.0], False),
        lambda: fitting.segment_rotations(np.zeros((2, 21, 3)), 30, True),
        lambda: fitting.segment_rotations(np.full((2, 22, 3), np.inf), 30, True),
        lambda: fitting.place_points(np.zeros((1, 2, 3)), np.zeros((1, 2, 3, 3)), [2], np.zeros((1, 3))),
    ],
)
def test_what_would_be_read_out_of_bounds_is_refused(call):
    with pytest.raises(ValueError, match="does not fit"):
        call()
