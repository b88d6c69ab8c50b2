"""Blocks and terms beside a second implementation, written from the manual, for one world in double precision."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.envs import TASKS
from surefoot.envs.mdp.batch import FIELDS

from .common import make_vec, random_actions

WORLDS = 24
FLOAT32 = {"rtol": 1e-4, "atol": 2e-5}


def moments(task, blocks=(), **options):
    """Each world at some steps of a flailing fall, facing its own way: its measurements, blocks and terms."""
    terms = dict.fromkeys([*TASKS[task].reward, "balance", "foot_slip"], 1)
    envs = make_vec(task, WORLDS, reward=terms, observe=["objective", *blocks], terminate=[], **options)
    envs.reset(seed=0)
    qpos = envs.simulator.qpos
    if task != "Imitate":
        turns = Rotation.from_euler("z", np.linspace(-3, 3, WORLDS)[:, None])
        qpos[:, 3:7] = (turns * Rotation.from_quat(qpos[:, 3:7], scalar_first=True)).as_quat(scalar_first=True)
        envs.reset(options={"qpos": qpos})
    for action in random_actions(envs, 8):
        observations, *_, info = envs.step(0.5 * action)
        measured = envs.simulator.measure()
        for world in range(WORLDS):
            own = {name: np.array(getattr(measured, name)[world], float) for name in FIELDS}
            own |= {name: observations[world, place] for name, place in envs.layout.items()}
            own |= {name: info[f"reward_{name}"][world] for name in terms}
            yaw = 2 * np.arctan2(own["qpos"][6], own["qpos"][3])
            yield SimpleNamespace(**own, envs=envs, world=world, yaw=yaw, ahead=Rotation.from_euler("z", -yaw).apply)


def half_at(tolerance, squared_error):
    return 1 / (1 + squared_error / tolerance**2)


def long_tailed(tolerance, squared_error):
    return (half_at(tolerance / 2.5, squared_error) + half_at(tolerance * 2.5, squared_error)) / 2


@pytest.fixture(scope="module")
def walking():
    return list(moments("Walk", ["airborne"], standing=0, forward=(0.3, 1.5), drop=(0, 0.2)))


@pytest.fixture(scope="module")
def home():
    envs = make_vec(worlds=1, drop=0, disturbance=0)
    envs.reset(seed=0)
    measured, names = envs.simulator.measure(), envs.rig.body_names
    positions, ankles = measured.positions[0].astype(float), [names.index(f"{own}_ankle") for own in ("left", "right")]
    upper = [index for index, name in enumerate(names) if not name.endswith(("knee", "ankle", "foot"))]
    feet = positions[ankles] - measured.centre_of_mass[0]
    return SimpleNamespace(
        height=positions[0, 2], places=positions - positions[0], ankles=ankles, feet=feet, upper=upper
    )


def test_footing_follows_a_foot_that_stays_put_in_its_stance(walking, home):
    for now in walking:
        forward, left, turn, _, cosine, sine, _ = now.objective
        cadence = 0.28 * np.sqrt(9.81 / home.height) + 0.16 * np.hypot(forward, left) / home.height
        earned = []
        for ankle, place, offset in zip(home.ankles, home.feet, (0.5, 0), strict=True):
            phase = (np.arctan2(sine, cosine) / (2 * np.pi) + offset) % 1
            stride = 0.58 / cadence * (np.array([forward, left, 0]) + np.cross([0, 0, turn], place))
            along = 3 * (phase / 0.42) ** 2 - 2 * (phase / 0.42) ** 3 if phase < 0.42 else (1 - phase) / 0.58
            x, y, _ = now.ahead(now.positions[ankle] - now.centre_of_mass) - place - (along - 0.5) * stride
            earned.append(long_tailed(0.15 * home.height, x**2 + (2 * y) ** 2))
        np.testing.assert_allclose(now.footing, np.mean(earned), **FLOAT32)


def test_carriage_is_judged_in_the_heading_frame(walking, home):
    for now in walking:
        misses = (now.ahead(now.positions - now.positions[0]) - home.places)[home.upper]
        np.testing.assert_allclose(now.carriage, long_tailed(0.07 * home.height, 3 * np.mean(misses**2)), **FLOAT32)


def test_balance_wants_the_feet_under_the_capture_point(walking, home):
    for now in walking:
        capture = now.centre_of_mass + now.centre_velocity * np.sqrt(home.height / 9.81)
        x, y, _ = now.ahead(now.positions[home.ankles].mean(axis=0) - capture) - home.feet.mean(axis=0)
        np.testing.assert_allclose(now.balance, half_at(0.1 * home.height, x**2 + y**2), **FLOAT32)


def test_a_foot_slips_in_any_level_direction(walking, home):
    for now in walking:
        speeds, down = np.sum(now.velocities[home.ankles, :2] ** 2, axis=1), now.ground_forces[home.ankles, 2] > 0
        np.testing.assert_allclose(now.foot_slip, np.mean(np.minimum(speeds, 1) * down), **FLOAT32)
    assert max(now.foot_slip for now in walking) > 0.1


def test_the_time_to_impact_is_that_of_a_thrown_stone(walking):
    aloft = [now for now in walking if now.airborne[2]]
    assert max(abs(now.centre_velocity[2]) for now in aloft) > 0.5
    for now in aloft:
        clearance, seconds, _ = now.airborne
        assert clearance + now.centre_velocity[2] * seconds == pytest.approx(9.81 / 2 * seconds**2, abs=1e-5)


def reference_qpos(batch):
    return batch.reference_qpos


def reference_qvel(batch):
    return batch.reference_qvel


def test_the_root_and_the_joints_speeds_are_matched_to_the_reference():
    for now in moments("Imitate", [reference_qpos, reference_qvel]):
        ours, theirs = (Rotation.from_quat(own[3:7], scalar_first=True) for own in (now.qpos, now.reference_qpos))
        chord, speeds = 2 * np.sin((ours.inv() * theirs).magnitude() / 2), now.qvel - now.reference_qvel
        misses = [*(now.qpos[:3] - now.reference_qpos[:3]) / 0.2, chord / 0.3, *speeds[:3] / 0.5]
        np.testing.assert_allclose(now.match_root, half_at(1, np.sum(np.square(misses))), **FLOAT32)
        np.testing.assert_allclose(now.match_speeds, half_at(1, np.mean(speeds[6:] ** 2)), **FLOAT32)


def test_gym_humanoid_sees_where_x_is_and_pays_for_each_wrench():
    worlds = list(moments("GymHumanoid", control_rate=10))
    for now in worlds:
        np.testing.assert_allclose(now.objective, now.ahead([1, 0, 0])[:2], **FLOAT32)
        forces = now.ground_forces + now.self_forces
        wrenches = np.hstack([forces, np.cross(now.positions - now.centre_of_mass, forces)])
        np.testing.assert_allclose(now.contact, min(np.sum(wrenches**2), 2e7), **FLOAT32)
    assert np.median([now.contact for now in worlds]) > 100
