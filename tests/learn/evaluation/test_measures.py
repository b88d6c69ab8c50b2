"""Each measure beside a closed form."""

import math

import numpy as np
import pytest
from scipy import stats

from surefoot.envs.engines import ENGINES, simulator_class
from surefoot.envs.engines.tracing import Trace, traced
from surefoot.learn.evaluation.intervals import proportion, ratio
from surefoot.learn.evaluation.limits import Limits
from surefoot.learn.evaluation.slip import Slip
from surefoot.native import Rig, Simulator

WHEELS = Rig.from_mjcf("""
<mujoco>
  <compiler angle="radian"/>
  <option gravity="0 0 0" timestep="0.001"/>
  <default><geom size="0.1" contype="0" conaffinity="0"/></default>
  <worldbody>
    <body><geom/>
      <body><joint name="free" armature="1"/><geom mass="1e-9"/></body>
      <body><joint name="held" armature="1" range="-1 3" actuatorfrcrange="-6 6"/><geom mass="1e-9"/></body>
      <body><joint name="ball" type="ball" range="0 1" armature="1"/><geom/></body>
    </body>
  </worldbody>
  <actuator>
    <motor name="motor" joint="free" gear="2" ctrlrange="-1 4"/>
    <position name="servo" joint="held" gear="2" kp="100"/>
    <motor name="boundless" joint="ball"/>
  </actuator>
</mujoco>""")


def test_survival_has_wilsons_interval():
    z, count, share = stats.norm.ppf(0.975), 50, 0.9
    middle = (share + z * z / 2 / count) / (1 + z * z / count)
    reach = z * math.sqrt(share * (1 - share) / count + z * z / 4 / count**2) / (1 + z * z / count)
    assert list(proportion("s", np.arange(count) < 45).values()) == pytest.approx([0.9, middle - reach, middle + reach])


def test_a_mean_has_students_interval_and_one_episode_has_none():
    values = np.random.default_rng(0).normal(size=9)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert list(ratio("r", values, least=-math.inf).values()) == pytest.approx([values.mean(), low, high])
    assert ratio("r", np.ones(1)) == {"r": 1, "r_low": None, "r_high": None}
    assert ratio("r", np.ones(3), 0) == ratio("r", np.array([1, np.inf])) == {}


def test_a_ratios_interval_holds_the_truth_95_times_in_100():
    rng, held = np.random.default_rng(0), 0
    for _ in range(600):
        lengths = rng.uniform(1, 3, 100)  # the longer episodes have the smaller errors: the truth is 1 / 2 + 1
        figures = ratio("r", 1 + lengths * rng.gamma(4, 0.25, 100), lengths)
        held += figures["r_low"] < 1.5 < figures["r_high"]
    assert held / 600 == pytest.approx(0.95, abs=0.027)  # three standard errors


@pytest.mark.parametrize("engine", ENGINES)
def test_a_motors_work_is_the_energy_that_it_gives_and_its_limit_is_that_worlds_on_that_side(engine):
    simulator, strengths = simulator_class(engine)(WHEELS, 2), np.array([[1.0] * 3, [0.5] * 3])
    simulator.set_scales(strength=strengths)
    batch, limits = traced(simulator), Limits(WHEELS, strengths)
    simulator.step([[2, 0, 0], [-1, 0, 0]], 1000)
    work = limits.add(batch.trace, np.ones(2, bool))
    assert work == pytest.approx(np.square([4, 1]) / 2, rel=2e-3)  # Euler's error is one part in the 1000 steps
    motor = limits.figures()["actuators"]["motor"]
    assert (motor["peak"], motor["saturation"]) == pytest.approx(((0.5 + 1) / 2, 0.5))
    assert list(limits.figures()["actuators"]) == ["motor", "servo"]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_peak_within_a_control_step_is_seen(engine):
    simulator = simulator_class(engine)(WHEELS, 1)
    batch, limits = traced(simulator), Limits(WHEELS, np.ones((1, 3)))
    now = simulator.step_and_measure([[0, 0.015, 0]], 79)  # a quarter of the period, after which the spring is slack
    limits.add(batch.trace, np.ones(1, bool))
    assert abs(now.actuator_forces[0, 1]) < 0.02
    assert limits.figures()["torque_peak"] == pytest.approx(100 * 0.015 * 2 / 6)


def test_a_joints_travel_is_from_its_middle_and_ended_episodes_do_not_count():
    qpos = np.tile(WHEELS.qpos0, (2, 4, 1))
    qpos[0, :, 1], qpos[1, :, 1] = [1, 2, 2.95, -1.2], 50
    qpos[0, 0, 2:] = -math.cos(0.3), 0, math.sin(0.3), 0
    forces, limits = np.full((2, 4, 3), 50.0), Limits(WHEELS, np.ones((2, 3)))
    power = limits.add(Trace(qpos, np.tile([0, -1.0, 0, 0, 0], (2, 4, 1)), forces), np.array([True, False]))
    figures = limits.figures()
    assert figures["joint_saturation"] == 0.5 and power[0] == 6  # the joint's range cuts the force
    assert [own["peak"] for own in figures["joints"].values()] == pytest.approx([1.1 / 2, 0.6 / 2])


@pytest.mark.parametrize(
    ("shape", "spin", "slip"),
    [
        ('size="0.1"', 10, 0),
        ('size="0.1"', 4, 0.6),
        ('type="capsule" size="0.1 0.2" zaxis="0 1 0"', 10, 0),
        ('type="box" size="0.2 0.2 0.1"', 0, 1),
    ],
)
def test_what_rolls_does_not_slip_wherever_its_bodys_origin_is(shape, spin, slip):
    rig = Rig.from_mjcf(f"""
    <mujoco><worldbody>
      <geom type="plane" size="0 0 1" friction="1e-4"/>
      <body pos="0 0 0.599"><freejoint/>
        <geom {shape} pos="0 0 -0.5" friction="1e-4"/><geom size="0.3" pos="0 0 -0.5" contype="0" conaffinity="0"/>
      </body>
    </worldbody></mujoco>""")
    simulator = Simulator(rig, 2, 1e-5)
    simulator.set([rig.qpos0, rig.qpos0 + np.eye(7)[2]], [1 + 0.5 * spin, 0, 0, 0, spin, 0])
    sliding, loads = Slip([rig, rig])(simulator.step_and_measure(np.zeros((2, 0))))
    assert sliding[0] / loads[0] == pytest.approx(slip, abs=1e-3) and loads[1] == 0
