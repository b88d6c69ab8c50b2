import pytest
import torch

from surefoot.learn import train

from ..cli.conftest import run  # noqa: F401
from .common import TINY


@pytest.fixture(autouse=True, scope="package")
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    """The folder of a short run, which no test may change."""
    folder = tmp_path_factory.mktemp("run")
    train("stand", folder, samples=150, options={"rig": "creature"}, threads=1, **TINY)
    return folder
