"""Contact-free dynamics, against two independent implementations."""

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from surefoot.native import Rig, Simulator
from surefoot.native.model.inertia import tensor
from surefoot.native.rotations import to_matrix

from .peers import assert_same_accelerations, compiled, forward
from .rigs import GYM, NAMED, chain, generators, idle, make_rig, random_states, rigs


@given(rig=rigs(), rng=generators())
def test_accelerations_equal_mujocos(rig, rng):
    assert_same_accelerations(rig, compiled(rig), rng, random_states(rig, rng, 3, speed=3))


@given(rig=rigs(), rng=generators())
def test_air_drag_equals_mujocos(rig, rng):
    rig = rig.replace(air_density=50.0, viscosity=0.3, wind=(1.0, -2.0, 0.5))
    assert_same_accelerations(rig, compiled(rig), rng, random_states(rig, rng, 3, speed=3))


@pytest.mark.parametrize("drive", ["torque", "muscle", "pd"])
@pytest.mark.parametrize("name", NAMED)
def test_accelerations_of_real_rigs_equal_mujocos(name, drive):
    rig, rng = Rig.load(NAMED[name]).with_actuators(drive), np.random.default_rng(0)
    model = mujoco.MjModel.from_xml_path(str(GYM[name])) if name in GYM and drive == "torque" else compiled(rig)
    assert_same_accelerations(rig, model, rng, random_states(rig, rng, 3, speed=3))


@pytest.mark.parametrize("joint", ["ball", "hinge"])
def test_a_servo_on_a_ball_takes_the_shorter_way_round_as_in_mujoco(joint):
    servos = ['position kp="3"', 'position timeconst="1"', 'general gainprm="2" biastype="affine" biasprm="1 -1"']
    actuators = "".join(f'<{servo} joint="j" gear="0.1 0 -0.05"/>' for servo in servos)
    rig = make_rig(
        f'<body><joint name="j" type="{joint}"/><geom size="0.1"/></body>', f"<actuator>{actuators}</actuator>"
    )
    rng = np.random.default_rng(0)
    assert_same_accelerations(rig, compiled(rig), rng, random_states(rig, rng, 20, spread=3))


def test_a_chain_of_two_hundred_links_equals_mujocos():
    rig, rng = Rig.from_mjcf(chain(200)), np.random.default_rng(0)
    assert_same_accelerations(rig, compiled(rig), rng, random_states(rig, rng, 1, spread=0.1, speed=0.1))


@given(rig=rigs(), rng=generators())
def test_single_precision_follows_double(rig, rng):
    states, results = random_states(rig, rng, 4, speed=3), []
    for precision in ("float32", "float64"):
        sim = Simulator(rig, 4, threads=1, precision=precision)
        sim.set(*states)
        results.append(sim.accelerations(idle(sim)))
    # Inertias are about the root, so a light limb far from it loses two or three of the seven digits.
    assert_allclose(*results, atol=1e-3 * abs(results[1]).max())


@given(rig=rigs(), rng=generators())
def test_measurements_equal_mujocos(rig, rng):
    sim, model = Simulator(rig, 1, precision="float64"), compiled(rig)
    sim.set(*random_states(rig, rng, 1, spread=5))
    ours, theirs = sim.measure(), forward(model, sim.qpos[0], sim.qvel[0])
    mujoco.mj_subtreeVel(model, theirs)
    twists = np.zeros((len(rig.bodies), 6))
    for index, twist in enumerate(twists):
        mujoco.mj_objectVelocity(model, theirs, mujoco.mjtObj.mjOBJ_XBODY, index + 1, twist, 0)
    for own, other in (
        (ours.positions, theirs.xpos[1:]),
        (ours.rotations, theirs.xmat[1:].reshape(-1, 3, 3)),
        (ours.angular_velocities, twists[:, :3]),
        (ours.velocities, twists[:, 3:]),
        (ours.centre_of_mass, theirs.subtree_com[1]),
        (ours.centre_velocity, theirs.subtree_linvel[1]),
        (ours.angular_momentum, theirs.subtree_angmom[1]),
    ):
        assert_allclose(own[0], other, atol=1e-12)


@given(rig=rigs(contacts=False), rng=generators())
def test_a_flight_converges_on_mujocos(rig, rng):
    """The two integrate springs, servos and a floating root differently, but both to first order."""
    (qpos, qvel), ctrl, errors = random_states(rig, rng, 1), rng.uniform(-1, 1, (1, rig.nu)), []
    for steps in (100, 400):
        sim = Simulator(rig.replace(dt=0.05 / steps), 1, precision="float64")
        sim.set(qpos, qvel)
        sim.step(ctrl, steps)
        model = compiled(sim.rig)
        data = forward(model, qpos[0], qvel[0], ctrl[0])
        mujoco.mj_step(model, data, steps)
        errors.append(np.linalg.norm(sim.qvel[0] - data.qvel) + np.linalg.norm(sim.qpos[0] - data.qpos))
        assert_allclose(sim.activations[0, model.actuator_actadr >= 0], data.act, atol=1e-12)
    assert errors[1] < errors[0] / 3 + 1e-12


def placement(pos=(0, 0, 0), quat=(1, 0, 0, 0)):
    return pin.SE3(to_matrix(np.array(quat, float)), np.array(pos, float))


def pinocchio_model(rig):
    """Pinocchio has a frame for each joint. A body is at some offset in its last joint's."""
    model, frames = pin.Model(), {-1: (0, placement())}
    for index, body in enumerate(rig.bodies):
        holder, offset = frames[body.parent]
        offset = offset * placement(body.pos, body.quat)
        for joint in body.joints:
            kind = {
                "free": pin.JointModelFreeFlyer(),
                "ball": pin.JointModelSpherical(),
                "hinge": pin.JointModelRevoluteUnaligned(*joint.axis),
                "slide": pin.JointModelPrismaticUnaligned(*joint.axis),
            }[joint.kind]
            where = placement() if joint.kind == "free" else offset * placement(joint.pos)
            holder, offset = model.addJoint(holder, kind, where, joint.name), placement(joint.pos).inverse()
        own = body.inertial
        model.appendBodyToJoint(holder, pin.Inertia(own.mass, np.array(own.pos), tensor(own)), offset)
        frames[index] = holder, offset
    return model


@given(rig=rigs(passive=False, actuated=False), rng=generators())
def test_accelerations_equal_pinocchios(rig, rng):
    sim, model = Simulator(rig, 1, precision="float64"), pinocchio_model(rig)
    sim.set(*random_states(rig, rng, 1, speed=3))
    q, v, ours = sim.qpos[0], sim.qvel[0], sim.accelerations(idle(sim))[0]
    if rig.floating:  # its root's linear velocity is in the root's frame
        rotation = to_matrix(q[3:7])
        v[:3] = v[:3] @ rotation
        ours[:3] = ours[:3] @ rotation - np.cross(v[3:6], v[:3])
    for joint in rig.joints:
        own = q[rig.qpos_slices[joint.name]]
        own[-4:] = own - joint.ref if joint.nq == 1 else np.roll(own[-4:], -1)  # its quaternions are xyzw
    theirs = pin.aba(model, model.createData(), q, v, np.zeros(rig.nv))
    assert_allclose(ours, theirs, rtol=0, atol=1e-9 * abs(theirs).max())
