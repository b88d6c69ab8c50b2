"""The recorded program beside the numpy code that it was recorded from."""

import numpy as np
import pytest

from surefoot.envs import TASKS
from surefoot.envs.mdp.blocks import BLOCKS
from surefoot.envs.mdp.terms import TERMINATIONS, TERMS
from surefoot.envs.tasks.robot_imitation import SENSED_BLOCKS
from surefoot.envs.util.tape import Tape
from surefoot.native import _tape

from .common import ASSETS, make_vec, random_actions

CASES = [(task, None) for task in TASKS] + [("Walk", "creature"), ("Walk", ASSETS / "walker2d_v5.xml")]


@pytest.mark.parametrize(("task", "rig"), CASES)
def test_every_function_gives_what_its_numpy_code_gives(task, rig):
    """Passed as a function, each is called as a user's own is. 70 worlds fill one register and part of another."""
    own = TASKS[task]
    named, called = (
        make_vec(
            task,
            70,
            **({"rig": rig} if rig else {}),
            observe=[form(block) for block in BLOCKS + own.blocks if block not in SENSED_BLOCKS],
            reward={form(term): 1 for term in TERMS + own.terms},
            terminate=[form(ending) for ending in TERMINATIONS + own.terminations],
        )
        for form in (lambda function: function.__name__, lambda function: function)
    )
    np.testing.assert_allclose(named.reset(seed=0)[0], called.reset(seed=0)[0], rtol=1e-6, atol=1e-6)
    ends = 0
    for actions in random_actions(named, 30):
        (*ours, info), (*theirs, expected) = named.step(actions), called.step(actions)
        ends += ours[2].sum()
        for first, second in zip([*ours, *info.values()], [*theirs, *expected.values()], strict=True):
            np.testing.assert_allclose(first, second, rtol=1e-6, atol=1e-6)  # the sines come from two libraries
    assert ends


@pytest.mark.parametrize("function", [np.tan, bool, np.sort, np.asarray, lambda x: x**3, lambda x: x.astype(int)])
def test_what_cannot_be_recorded_is_refused(function):
    with pytest.raises(TypeError):
        function(Tape().load(0, (3,)))


@pytest.mark.parametrize("instruction", [(0, 0, 1, 0), (0, 0, 0, 2), (1, 1, 0, 0), (3, 0, 0, -1), (18, 0, 0, 0)])
def test_a_program_cannot_leave_its_arrays(instruction):
    with pytest.raises(ValueError, match="does not fit"):
        _tape.run(
            np.array([instruction], np.int32),
            1,
            [np.zeros((3, 2), np.float32)],
            np.zeros(3, np.uint64),
            np.zeros(3, int),
        )
