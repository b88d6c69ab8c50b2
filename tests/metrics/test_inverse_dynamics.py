"""The base controller's inverse dynamics, on motions whose forces are known in closed form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from surefoot.motion.tracking.inverse_dynamics import CAPTURE_SLIP, find_support
from surefoot.motion.tracking.performer import CONTROL_RATE, PHYSICS_RATE, SUBSTEPS
from surefoot.motion.tracking.trajectory import build_trajectory
from surefoot.native import Simulator
from surefoot.native.kinematics import Coordinates, ForwardKinematics

from .poses import moving, standing

mujoco = pytest.importorskip("mujoco")

STANDING = build_trajectory(moving())
RIG, POSE = STANDING.rig, STANDING.qpos[0].astype(float)
TIMES = np.linspace(-0.1, 0.1, 7)[:, None]
MIDDLE = 3
ARMS = [index for index, joint in enumerate(j for j in RIG.joints for _ in range(j.nv)) if "shoulder" in joint.name]


def support(velocity=(0, 0, 0), acceleration=(0, 0, 0), pose=POSE):
    """Of a rigid body that passes through the pose, at that moment."""
    qpos = np.tile(pose, (len(TIMES), 1))
    qpos[:, :3] += TIMES * velocity + TIMES**2 / 2 * acceleration
    kinematics = ForwardKinematics(RIG, len(qpos))
    kinematics.pose(qpos)
    found = find_support(kinematics, CONTROL_RATE)
    return found._make(values[MIDDLE] for values in found)


@pytest.mark.parametrize("acceleration", [(0, 0, 0), (0, 0, 3), (0.3, -0.2, -2)])
def test_the_arms_torques_are_those_of_recursive_newton_euler(acceleration):
    """Nothing turns, so point masses are exact."""
    model = mujoco.MjModel.from_xml_string(RIG.to_mjcf())
    data, expected = mujoco.MjData(model), np.empty(RIG.nv)
    data.qpos = POSE
    mujoco.mj_forward(model, data)
    data.qacc = np.r_[acceleration, np.zeros(RIG.nv - 3)]
    mujoco.mj_rne(model, data, 1, expected)
    assert abs(expected[ARMS]).max() > 5
    assert_allclose(support(acceleration=acceleration).torques[ARMS], expected[ARMS], atol=0.01)  # N m: the ridge's


def test_the_ground_takes_a_standing_bodys_weight_and_none_of_a_thrown_ones():
    stood = support()
    assert stood.stance == pytest.approx([1, 1]) and not stood.slips.any()
    assert abs(stood.torques[:3]).max() < 1e-6  # nothing is asked of the root
    thrown = support((1, 0, 2), (0, 0, -9.81), POSE + np.eye(RIG.nq)[2])
    assert not thrown.stance.any()
    assert_allclose(thrown.torques, 0, atol=1e-6)


def test_the_lower_foot_is_the_stance_foot():
    positions = standing()
    positions[:, [4, 7, 10]] += (0.1, 0, 0.15)  # the left knee, ankle and toes
    stance = build_trajectory(moving().with_positions(positions)).support.stance
    assert stance[:, 0].max() < 0.5 < stance[:, 1].min()


def test_a_gliding_foot_slips_at_its_speed_less_what_real_capture_has():
    velocity = np.array([0.3, -0.4, 0])
    assert_allclose(support(velocity).slips, [velocity * 0.5**2 / (0.5**2 + CAPTURE_SLIP**2)] * 2, atol=1e-6)


@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_the_lean_moves_a_centre_of_pressure_that_lies_outside_the_feet_towards_them(direction):
    """Accelerating at a puts the centre of pressure a h / g behind the centre of mass: here 0.6 m."""
    needed = 6 * (STANDING.centre[0, 2] - STANDING.ground) / 9.81
    lean = support(acceleration=(*np.multiply(6, direction), 0)).lean
    assert needed / 2 < lean @ direction < needed  # the soles give a part of it, but reach under half as far
    assert abs(lean @ direction[::-1]) < 0.1  # within a sole


def test_the_base_controller_holds_the_arms_out_and_follows_a_steady_turn():
    """The feedforward carries their weight, and the targets' lead cancels the damping."""
    positions, turns = standing(), Rotation.from_euler("z", np.linspace(0.5, -1.5, 41)[:, None]).as_matrix()  # 1 rad/s
    positions[:, [18, 20]] = positions[:, [16]] + (positions[:, [18, 20]] - positions[:, [16]]) @ turns.mT
    reference = build_trajectory(moving().with_positions(positions))
    simulator, steps = Simulator(reference.rig, 1), 12
    simulator.set(reference.qpos[0], reference.qvel[0])
    for control in reference.controls[:steps]:
        simulator.step(control[None], SUBSTEPS)
    errors = Coordinates(reference.rig).difference(reference.qpos[steps], simulator.qpos[0].astype(np.float32))
    assert abs(errors[ARMS]).max() < 1 / PHYSICS_RATE  # rad: what the arm turns in one step
