"""Velocity: its commands, clock, terms, terrain and curriculum."""

import math

import numpy as np
import pytest

from surefoot.envs import TASKS

from .common import ASSETS, assert_same, make_vec, random_actions, run, still

TERMS = dict.fromkeys(TASKS["Velocity"].reward, 1)
HEIGHT = 0.44 * math.cos(0.8) + 0.024  # of the default quadruped at home


def exact(worlds=1, **options):
    return make_vec("Velocity", worlds, **{"randomise": False, "reward": TERMS} | options)


def terms_at(envs, qpos, qvel, command, **variables):
    """Of one world in this state, without a step."""
    from surefoot.envs import Batch

    envs.reset(seed=0, options={"qpos": qpos, "qvel": qvel})
    episodes, given = envs._episodes, {"command": command, **variables}
    memory = episodes.memory | {name: np.float32([own]) for name, own in given.items()}
    batch = Batch(episodes.config, None, memory, envs.simulator)
    return {name: own(batch).item() for name, own in (episodes.config.terms | episodes.config.terminations).items()}


def test_an_action_of_zero_holds_the_home_pose_at_50_hz():
    envs = exact(8, forward=0, sideways=0, turn=0)
    envs.reset(seed=0)
    observations, _, terminated, _, info = run(envs, [still(envs)] * 100)[-1]
    assert envs.dt == 0.02 and not terminated.any()
    np.testing.assert_allclose(envs.simulator.activations, np.tile([0, 0.8, -1.6], (8, 4)), atol=1e-6)  # the targets
    assert not observations[:, envs.layout["clock"]][:, 2].any()
    assert (info["reward_stepping"] == 1).all() and not info["reward_collision"].any()


def test_commands_change_on_time_fill_their_ranges_and_some_are_to_stand():
    envs = exact(1500, command_interval=0.06, forward=(-1, 2), sideways=(0, 0.5), turn=(-3, 3), standing=0.2)
    envs.reset(seed=0)
    commands = np.array([envs.command, *(envs.step(still(envs))[0][:, envs.layout["command"]] for _ in range(6))])
    assert np.diff(commands, axis=0).any(axis=(1, 2)).tolist() == [0, 0, 1, 0, 0, 1]
    drawn = commands[::3].reshape(-1, 3)
    np.testing.assert_allclose([drawn.min(axis=0), drawn.max(axis=0)], [[-1, 0, -3], [2, 0.5, 3]], atol=0.02)
    assert np.mean(~drawn.any(axis=1)) == pytest.approx(0.2 + 0.8 / 4**3, abs=0.02)  # three standard errors
    never = exact(200, forward=(0.5, 1))
    never.reset(seed=0)
    assert never.command[:, 0].min() >= 0.5


def test_the_clock_starts_at_zero_and_keeps_the_cadence():
    envs = exact(forward=1, cadence=1.5)
    seen = [envs.reset(seed=0)[0], *(step[0] for step in run(envs, [still(envs)] * 50))]
    angles = 2 * np.pi * 1.5 * 0.02 * np.arange(51)
    np.testing.assert_allclose(
        np.array(seen)[:, 0, envs.layout["clock"]].T, [np.cos(angles), np.sin(angles), np.ones(51)], atol=2e-5
    )


def test_the_terms_are_at_their_best_for_a_robot_that_does_as_it_is_told():
    envs = exact()
    turned = envs.rig.home.copy()
    turned[2:7] = HEIGHT, math.sqrt(0.5), 0, 0, math.sqrt(0.5)  # facing +y
    qvel = np.zeros(envs.rig.nv)
    qvel[:2] = -0.3, 0.8
    terms = terms_at(envs, turned, qvel, [0.8, 0.3, 0], mean_velocity=[0.8, 0.3, 0], target_height=HEIGHT)
    for name in ("track_velocity", "track_turn", "posture", "level_root", "root_height", "level_feet"):
        assert terms[name] == pytest.approx(1, abs=1e-4), name
    terms = terms_at(envs, turned, qvel, [0.8, 0, 0.5], mean_velocity=[0.8, 0.15, 0.3])
    assert terms["track_velocity"] == pytest.approx(0.7 * (1 - 0.3 / 1.5) + 0.3 / 2, abs=1e-4)
    assert terms["track_turn"] == pytest.approx(0.6 * (1 - 0.5 / 2) + 0.4 / 2, abs=1e-4)


def test_a_trot_is_paid_for_lifting_a_diagonal_pair_in_its_turn():
    envs = exact(swing_height=0.44 * (math.cos(0.8) - math.cos(1.05)))
    paid = {}
    for legs in [(0, 3), (1, 2), (0, 1), ()]:  # front left, front right, rear left, rear right
        qpos = envs.rig.home.copy()
        qpos[2] = HEIGHT
        for leg in legs:
            qpos[8 + 3 * leg : 10 + 3 * leg] = 1.05, -2.1
        paid[legs] = [
            terms_at(envs, qpos, np.zeros(18), [0, 0, 0.1], phase=phase)["foot_arch"] for phase in (0.22, 0.72)
        ]
    assert sorted([paid[0, 3], paid[1, 2]]) == [pytest.approx(own, abs=1e-3) for own in ([0, 1], [1, 0])]
    assert max(paid[0, 1] + paid[()]) < 1e-3


def test_limits_and_falls_are_counted_where_they_are_said_to_be():
    envs = exact()
    qpos, rest = envs.rig.home.copy(), np.zeros(envs.rig.nv)
    qpos[2], qpos[7] = HEIGHT, 0.78  # its range is +-0.8
    assert terms_at(envs, qpos, rest, [0, 0, 0])["joint_limits"] == pytest.approx(0.78 - 0.72, abs=1e-6)
    for tilt, height, toppled in [(59, 1, 0), (61, 1, 1), (0, 0.56 * 0.97, 0), (0, 0.54 * 0.97, 1)]:
        qpos[2:7] = height * HEIGHT, math.cos(math.radians(tilt) / 2), math.sin(math.radians(tilt) / 2), 0, 0
        assert terms_at(envs, qpos, rest, [0, 0, 0])["toppled"] == toppled


def test_a_bipeds_feet_are_paid_for_being_level_whichever_way_it_faces():
    envs = exact(rig="humanoid")
    qpos, rest = envs.rig.home.copy(), np.zeros(envs.rig.nv)
    qpos[3:7] = 0.6, 0, 0, 0.8
    assert terms_at(envs, qpos, rest, [0, 0, 0])["level_feet"] == pytest.approx(1, abs=1e-4)
    qpos[3:7] = math.cos(0.1), math.sin(0.1), 0, 0
    assert terms_at(envs, qpos, rest, [0, 0, 0])["level_feet"] == pytest.approx(1 - 2 * math.sin(0.1) / 0.5, abs=1e-4)


@pytest.mark.parametrize("rig", ["humanoid", None])
def test_feet_that_stay_down_in_their_swing_cost_unless_it_is_told_to_stand_and_has_its_balance(rig):
    envs = exact(rig=rig)
    home, rest = envs._episodes.config.anatomy.home, np.zeros(envs.rig.nv)
    pushed = 2 * np.eye(envs.rig.nv)[1]
    for qvel, forward, cost in [(rest, 1, 0.5), (rest, 0, 0), (0.05 * pushed, 0, 0), (pushed, 0, 0.5)]:
        assert terms_at(envs, home, qvel, [forward, 0, 0], phase=0.22)["dragging"] == pytest.approx(cost, abs=1e-4)


def test_the_feet_belong_ahead_of_a_speed_that_was_not_commanded():
    envs = exact()
    home, rest = envs._episodes.config.anatomy.home, np.zeros(envs.rig.nv)
    for excess, counted in [(0, 0), (0.3, 0.3), (-2, 0.6)]:
        paid = terms_at(envs, home, rest, [0, 0, 0], mean_velocity=[excess, 0, 0])["foot_placement"]
        assert paid == pytest.approx(1 - 0.5 * math.sqrt(HEIGHT / 9.81) * counted / (0.4 * HEIGHT), abs=1e-3)


@pytest.mark.parametrize(("rise", "shortfall"), [(0.15, 0), (0.06, 0.6), (0, 1), (-0.1, 1)])
def test_a_foot_that_has_risen_onto_a_stair_keeps_the_credit_for_its_lift(rise, shortfall):
    envs = exact(terrain="stairs")  # whose first tile is level, and whose arch is 15 cm high
    anatomy = envs._episodes.config.anatomy
    footholds = np.full(4, -rise)
    terms = terms_at(envs, anatomy.home, np.zeros(18), [1, 0, 0], phase=0.22, footholds=footholds)
    assert terms["dragging"] == pytest.approx(shortfall / 2, abs=1e-3)
    assert terms["foot_arch"] == pytest.approx(1 - shortfall, abs=1e-3)


def test_a_foothold_is_the_ground_on_which_the_foot_last_stood():
    envs = exact(terrain="stairs", forward=1)
    envs.reset(seed=0)
    envs._episodes.memory["footholds"][:] = -1
    envs.step(still(envs))
    np.testing.assert_allclose(np.sort(envs.footholds[0]), [-1, -1, 0, 0], atol=0.005)


def test_episodes_start_on_every_tile_and_on_its_ground():
    envs = exact(400, terrain="stairs", curriculum=False)
    envs.reset(seed=0)
    measured = envs.simulator.measure()
    assert set(envs.terrain_level) == set(range(10)) and envs.rig_of().terrain
    np.testing.assert_allclose(abs(measured.ground_height), 8 * 0.1 * envs.terrain_level / 9, atol=1e-4)  # eight risers
    assert measured.clearances.min() > -1e-4 and measured.clearances.min(axis=1).max() < 0.1 * HEIGHT + 1e-4


@pytest.mark.parametrize(("forward", "climbs"), [(0, True), (1, False)])
def test_the_curriculum_rises_only_for_worlds_that_follow_their_commands(forward, climbs):
    envs = exact(128, terrain="rough", forward=forward, sideways=0, turn=0, max_episode_steps=4)
    envs.reset(seed=0)
    assert not envs.terrain_level.any()
    run(envs, [still(envs)] * 100)
    assert (envs.terrain_level.max() == 9) == climbs == envs.terrain_level.any()


def test_a_state_brings_its_terrain_and_its_curriculum():
    options = {"forward": 0, "sideways": 0, "turn": 0, "max_episode_steps": 4}
    envs, new = exact(32, terrain="mixed", terrain_seed=3, **options), exact(32, **options)
    envs.reset(seed=0)
    run(envs, [still(envs)] * 80)
    assert envs.terrain_level.any()
    new.set_state(state := envs.get_state())
    assert_same(run(new, actions := random_actions(envs, 12)), run(envs, actions))
    with pytest.raises(ValueError, match="terrain_seed=3"):
        exact(32, terrain="mixed", terrain_seed=4, **options).set_state(state)


def test_the_height_scan_turns_with_the_robot_and_sees_a_step():
    envs = exact(terrain="stairs_up", observe=["height_scan"], history=1)
    origin, qpos = envs._episodes.config.options.ground.origins[9, 0], envs.rig.home.copy()
    qpos[:3] = origin + np.array([0.55, 0, HEIGHT])  # the platform ends 0.45 m further along +x
    ahead = envs.reset(seed=0, options={"qpos": qpos})[0].reshape(17, 11)
    np.testing.assert_allclose(ahead[:13], 0, atol=1e-4)
    np.testing.assert_allclose(ahead[13:15], 0.1, atol=1e-4)
    qpos[3:7] = 0, 0, 0, 1
    np.testing.assert_allclose(
        envs.reset(seed=0, options={"qpos": qpos})[0].reshape(17, 11), ahead[::-1, ::-1], atol=1e-4
    )
    assert envs.mirror.observations.index[:11].tolist() == [*range(11)][::-1]


def test_the_mirror_covers_the_history_and_the_critic():
    """In the air, where no contact's order of solution can differ between the sides."""
    envs = exact(2, forward=0, sideways=0, turn=0)
    mirror, symmetry, rng = envs.mirror, envs._episodes.config.anatomy.symmetry, np.random.default_rng(0)
    qpos, qvel = envs.rig.home[None] + np.eye(19)[2], rng.normal(size=(1, 18))
    both = {"qpos": np.vstack([qpos, symmetry.qpos(qpos)]), "qvel": np.vstack([qvel, symmetry.qvel(qvel)])}
    envs.reset(seed=0, options=both)
    envs._episodes.memory["phase"][1] = 0.5
    for action in 0.2 * rng.normal(size=(4, 12)):
        (first, second), rewards = envs.step(np.array([action, mirror.actions(action)]))[:2]
    critic = envs.observe("critic")
    np.testing.assert_allclose(mirror.observations(first), second, atol=1e-4)
    np.testing.assert_allclose(mirror.critic(critic[0]), critic[1], atol=1e-4)
    assert rewards[0] == pytest.approx(rewards[1], abs=1e-4)


def test_a_rig_that_cannot_take_such_commands_is_refused():
    with pytest.raises(ValueError, match="free"):
        exact(rig=ASSETS / "walker2d_v5.xml")


@pytest.mark.parametrize(
    "file",
    [
        "unitree_go2/scene.xml",
        "menagerie_booster_t1/scene.xml",
        "mjlab161_g1/g1.xml",
        "menagerie_agility_cassie/scene.xml",
    ],
)
def test_a_published_robot_steps_without_diverging_and_its_feet_bear_it(shared, file):
    envs = make_vec("Velocity", 16, rig=shared / "robots" / file)
    envs.reset(seed=0)
    infos = [step[4] for step in run(envs, 0.1 * random_actions(envs, 15))]
    assert not any(info["diverged"].any() for info in infos)
    anatomy, loads = envs._episodes.config.anatomy, envs.simulator.ground_forces[..., 2]
    assert loads[:, np.unique(anatomy.soles)].sum() == pytest.approx(loads.sum(), rel=0.01) and loads.sum() > 0
