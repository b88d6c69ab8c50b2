from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public sample data beside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "motions").is_dir():
        pytest.skip("the public sample data in ../shared is absent")
    return folder
