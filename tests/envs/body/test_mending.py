import pickle

import numpy as np
import pytest

from surefoot.native import Rig

from ...stored import STORED
from ..common import make, make_vec, run, still
from .robots import STANDING, biped_text, dog

HANDSTAND = STANDING.replace("1 0 0 0", "0.7 0 0.7 0")


@pytest.mark.parametrize(
    "options",
    [
        {"rig": dog(key=None), "actions": "pd"},
        {"rig": dog(key=HANDSTAND), "actions": "pd"},
        {"rig": dog(actuator="")},
        {"rig": dog(), "actions": "pd", "feet": "*_foot"},
    ],
    ids=["no keyframe", "a handstand", "no actuators", "named markers"],
)
def test_at_rest_a_files_robot_stands_and_its_feet_are_where_it_bears_its_weight(options):
    env = make(observe=["feet"], disturbance=0, drop=0, **options).unwrapped
    env.reset(seed=0)
    steps = run(env, [still(env)] * 45)
    assert not any(step[2] for step in steps)
    places, loads = np.split(steps[-1][0], [12])
    centre = env.simulator.measure().centre_of_mass[0]
    np.testing.assert_allclose(places[2::3], -centre[2], atol=0.02)  # soft feet sink by a centimetre
    assert np.sum(loads**2) == pytest.approx(1, abs=0.05)  # it still sways a little


def test_a_pose_that_stands_and_the_order_and_signs_of_the_actions_are_kept():
    found, written = (make(rig=dog(), actions="pd", guesses=own).unwrapped.rig for own in (True, False))
    assert found.keyframes == written.keyframes
    assert [(own.joint, own.gear) for own in found.actuators] == [(own.joint, own.gear) for own in written.actuators]
    assert {(own.kp, own.kv) for own in written.actuators} == {(50, 2)}
    assert all(20 < own.kp < 50 and own.kv < 1.5 for own in found.actuators)
    assert make(rig=dog(), actions="pd", stiffness=2).unwrapped.rig == written


def test_a_file_without_actuators_can_be_driven_by_torques():
    rig = make(rig=Rig.from_mjcf(biped_text()), actions="torque").unwrapped.rig
    assert (rig.nu, any(own.kp for own in rig.actuators)) == (12, False)


def test_a_state_of_version_1_keeps_its_pose_its_gains_and_its_feet():
    """Version 1 found two feet on each of this rig's legs, and left its knees at their limits."""
    stored = pickle.loads((STORED / "dog_state_1.pickle").read_bytes())
    envs = make_vec("Walk", 1, rig=STORED / "dog_1.xml", actions="pd", drop=0.5)
    assert envs.layout["feet"].stop - envs.layout["feet"].start == 4 * 4
    envs.set_state(stored["state"])
    steps = run(envs, np.full((3, 1, 12), 0.1))
    np.testing.assert_allclose([step[0] for step in steps], stored["next"], atol=1e-3)  # processors round differently
