import random

import pytest

from .fuzz import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_is_refused_or_read_soundly(name, tmp_path):
    with TARGETS[name](tmp_path) as case:
        assert {case(random.Random(seed)) for seed in range(60)} >= {"refused", "read"}
