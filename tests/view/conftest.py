import numpy as np
import pytest

from surefoot.motion import PARENTS, Motion
from surefoot.motion.body.joints import ADULT_OFFSETS
from surefoot.native.kinematics import ForwardKinematics
from surefoot.view import rig_figure


@pytest.fixture(scope="session")
def wave():
    """Two seconds of an adult who faces +X, glides that way and raises the left forearm."""
    joints = ADULT_OFFSETS[:, (2, 0, 1)]
    for joint, parent in enumerate(PARENTS[1:], start=1):
        joints[joint] += joints[parent]
    joints[:, 2] += 0.03 - joints[:, 2].min()
    times = np.linspace(0, 2, 41)
    positions = joints + np.outer(times, (0.7, 0, 0))[:, None]
    positions[:, 20] = positions[:, 18] + 0.26 * np.column_stack([0 * times, np.cos(times), np.sin(times)])
    return Motion.from_positions(positions, 20, floor=0.0)


@pytest.fixture(scope="session")
def at_home():
    """Gives a rig's figure in its natural pose."""

    def figure(rig):
        posed = ForwardKinematics(rig, 1).pose(rig.home[None])
        return rig_figure(rig, posed.positions[0], posed.rotations[0])

    return figure
