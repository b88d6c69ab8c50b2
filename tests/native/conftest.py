from functools import partial

import pytest

from surefoot.native import Simulator

SOLVERS = ["aba"]


@pytest.fixture(scope="session", params=["float32", "float64"])
def precision(request):
    return request.param


@pytest.fixture(scope="session", params=SOLVERS)
def simulator(request, precision):
    """Makes a Simulator of each solver and precision in turn."""
    return partial(Simulator, solver=request.param, precision=precision, threads=1)


@pytest.fixture(scope="session")
def rounding(precision):
    """About a thousand roundings: what a few hundred steps gather on a number near 1."""
    return {"float32": 1e-4, "float64": 1e-11}[precision]
