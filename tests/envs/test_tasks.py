"""Stand and Walk: their rewards, their options and the rigs that they take."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.envs import TASKS
from surefoot.envs.mdp.terms import TERMS
from surefoot.native import Rig
from surefoot.native.rotations import multiply

from .common import ASSETS, assert_same, make, make_vec, random_actions, run, still

HUMANOID = Rig.load("humanoid")


def terms_after_a_step(task, names, start=None, action=0.0, **options):
    env = make(task, reward=dict.fromkeys(names, 1.0), **{"drop": 0, "disturbance": 0} | options)
    env.reset(seed=0, options=start)
    info = env.step(still(env) + action)[4]
    return {name: info[f"reward_{name}"] for name in names}


@pytest.mark.parametrize("rig", ["humanoid", "creature"])
def test_doing_nothing_falls(rig):
    envs = make_vec(worlds=32, rig=rig)
    envs.reset(seed=0)
    fell = np.array([result[2] for result in run(envs, [still(envs)] * 240)])
    assert fell.any(axis=0).all()
    assert 10 < np.median(fell.argmax(axis=0)) < 90


def test_standing_at_home_earns_every_reward_and_no_cost():
    values = terms_after_a_step("Stand", [term.__name__ for term in TERMS], height=0.97)
    for term in TERMS:
        assert values[term.__name__] == pytest.approx(0 if term.__doc__.startswith("Cost") else 1, abs=0.02)


def changed(values, index, change):
    values = values.copy()
    values[index] += change
    return values


@pytest.mark.parametrize(
    ("term", "start", "expected"),
    [
        ("height", {"qpos": changed(HUMANOID.home, 2, 0.097 + 0.007)}, 0.5),  # it falls 7 mm in the step
        ("upright", {"qpos": changed(HUMANOID.home, [2, 5], [1, np.tan(0.15)])}, 0.5),
        ("support", {"qpos": changed(HUMANOID.home, HUMANOID.qpos_slices["left_knee"], 1.5)}, 0.5),
        ("velocity", {"qpos": changed(HUMANOID.home, 2, 1), "qvel": changed(np.zeros(46), 1, 0.3)}, 0.5),
        ("balance", {"qpos": changed(HUMANOID.home, 2, 1), "qvel": changed(np.zeros(46), 0, 0.29)}, 0.5),
    ],
)
def test_a_term_has_its_documented_value(term, start, expected):
    assert terms_after_a_step("Stand", [term], start, height=0.97)[term] == pytest.approx(expected, abs=0.04)


def test_only_a_foot_on_the_ground_slips():
    sliding = {"qvel": changed(np.zeros(46), 0, 0.5)}
    for drop, expected in ((0, 0.25), (1, 0)):
        values = terms_after_a_step("Stand", ["foot_slip"], sliding, friction=0, drop=drop)
        assert values["foot_slip"] == pytest.approx(expected, abs=0.01)


def test_the_costs_of_effort_are_mean_squares():
    values = terms_after_a_step("Stand", ["torque", "activation_rate"], action=0.5, actions="torque")
    assert values == pytest.approx({"torque": 0.25, "activation_rate": 0.25})


def test_the_velocity_is_judged_in_the_heading_frame():
    qpos = changed(HUMANOID.home, [2, 6], [1, 1])  # in the air, facing +y
    options = {"forward": 1, "sideways": 0.2}
    right = terms_after_a_step("Walk", ["velocity"], {"qpos": qpos, "qvel": [-0.2, 1] + [0] * 44}, **options)
    wrong = terms_after_a_step("Walk", ["velocity"], {"qpos": qpos, "qvel": [1, 0.2] + [0] * 44}, **options)
    assert (right["velocity"], wrong["velocity"]) == pytest.approx((1, 0.04), abs=0.01)


@pytest.mark.parametrize("spin", [0.5, 0, -2])
def test_the_heading_lags_by_the_turn_that_was_not_made(spin):
    env = make("Walk", turn=0.5, observe="objective", terminate=[]).unwrapped
    env.reset(seed=0, options={"qpos": changed(HUMANOID.home, 2, 9), "qvel": changed(np.zeros(46), 5, spin)})
    lag = yaw = 0
    for _ in range(30):
        observed, (w, _, _, z) = env.step(still(env))[0][3], env.simulator.qpos[0, 3:7]
        turned, yaw = 2 * np.arctan2(z, w) - yaw, 2 * np.arctan2(z, w)
        lag = lag * np.exp(-1 / 30 / 0.5) + 0.5 / 30 - np.sin(turned)
        assert observed == pytest.approx(lag, abs=1e-5)  # float32
    assert np.sign(np.round(lag, 1)) == np.sign(0.5 - spin)


@pytest.mark.parametrize("terms", [("gait", "foot_lift"), ("knee_bend",)])
def test_the_gait_terms_pay_for_lifting_the_foot_that_the_clock_names(terms):
    env = make("Walk", reward=dict.fromkeys(terms, 1), observe="objective", standing=0).unwrapped
    seen = set()
    for seed in range(30):
        earned = {}
        for side in ("left", "right", None):
            qpos = changed(HUMANOID.home, HUMANOID.qpos_slices[f"{side}_knee"], 1.2) if side else HUMANOID.home
            env.reset(seed=seed, options={"qpos": qpos, "qvel": np.zeros(46)})
            observation, earned[side], *_ = env.step(still(env))
        phase = np.arctan2(observation[5], observation[4]) / (2 * np.pi) % 1
        if 0.13 < phase % 0.5 < 0.29:
            seen.add(swinging := "right" if phase < 0.5 else "left")
            assert max(earned, key=earned.get) == swinging
    assert len(seen) == 2


def test_footing_pays_for_the_landing_foot_being_ahead():
    env, seen = make("Walk", reward={"footing": 1}, observe="objective", forward=1, sideways=0, turn=0).unwrapped, set()
    for seed in range(30):
        earned = {}
        for front, back in (("left", "right"), ("right", "left")):
            qpos = changed(HUMANOID.home, 2, 2)
            for side, angle in ((front, -0.3), (back, 0.3)):
                qpos[HUMANOID.qpos_slices[f"{side}_hip"]] = np.cos(angle / 2), 0, np.sin(angle / 2), 0
            env.reset(seed=seed, options={"qpos": qpos, "qvel": np.zeros(46)})
            observation, earned[front], *_ = env.step(still(env))
        phase = np.arctan2(observation[5], observation[4]) / (2 * np.pi) % 1
        if phase % 0.5 > 0.35:
            seen.add(landing := "right" if phase < 0.5 else "left")
            assert max(earned, key=earned.get) == landing  # test_terms.py checks the value
    assert len(seen) == 2


def test_commands_change_on_time_and_fill_their_ranges():
    envs = make_vec("Walk", 64, command_interval=0.1, standing=0, observe="objective", terminate=[])
    commands = np.array([envs.reset(seed=0)[0], *(result[0] for result in run(envs, [still(envs)] * 9))])[..., :3]
    assert (np.diff(commands, axis=0) != 0).mean(axis=(1, 2)).tolist() == [0, 0, 1] * 3
    np.testing.assert_allclose(commands.min(axis=(0, 1)), (0, -0.3, -0.6), atol=0.03)
    np.testing.assert_allclose(commands.max(axis=(0, 1)), (1.5, 0.3, 0.6), atol=0.03)


@pytest.mark.parametrize("rig", ["humanoid", "creature"])
def test_at_a_zero_command_standing_earns_the_gait_terms_at_every_phase_and_marching_does_not(rig):
    def earned(forward):
        options = {"forward": forward, "sideways": 0, "turn": 0, "drop": 0, "disturbance": 0, "standing": 0}
        envs = make_vec("Walk", 32, rig=rig, reward={"gait": 1, "foot_lift": 1}, **options)
        envs.reset(seed=0)
        return envs.step(still(envs))[1]

    np.testing.assert_allclose(earned(0), 2, atol=0.01)  # the soles sink a little
    assert earned(0.2).mean() < 1.3


@pytest.mark.parametrize(
    ("options", "share"), [({}, 0.1), ({"forward": (0.5, 1)}, 0), ({"forward": 1, "standing": 0.5}, 0.5)]
)
def test_some_commands_are_to_stand(options, share):
    envs = make_vec("Walk", 500, observe="objective", command_interval=0.01, **options)
    for observations in (envs.reset(seed=0)[0], envs.step(still(envs))[0]):
        deviation = np.sqrt(share * (1 - share) / 500)
        assert np.mean(~observations[:, :3].any(axis=1)) == pytest.approx(share, abs=3 * deviation)


@pytest.mark.parametrize("task", TASKS)
def test_there_is_noise_only_on_what_is_sensed(task):
    def known(batch):
        return batch.time

    known.sensed = False
    blocks = [*dict.fromkeys([*TASKS[task].observe, "activations", "action"]), known, lambda batch: batch.height]
    noisy, clean = (make_vec(task, observe=blocks, observation_noise=noise, history=1) for noise in (0.1, 0))
    for call in (lambda envs: envs.reset(seed=0), lambda envs: envs.step(still(envs) + 0.1)):
        differs = call(noisy)[0] != call(clean)[0]
        for name, place in noisy.layout.items():
            sensed = name not in (
                "objective",
                "activations",
                "action",
                "reference",
                "lead",
                "command",
                "clock",
                "known",
            )
            assert (differs[:, place] == sensed).all(), name


def test_a_push_gives_its_speed_at_its_time_and_ends_with_its_episode():
    envs = make_vec(worlds=16, push=0.8, push_interval=0.5, drop=50, disturbance=0, max_episode_steps=31)
    envs.reset(seed=0)
    velocities = np.array(
        [envs.step(still(envs)) and envs.simulator.measure().centre_velocity[:, :2] for _ in range(40)]
    )
    speeds = np.linalg.norm(velocities, axis=2)
    np.testing.assert_allclose(speeds[:15], 0, atol=1e-4)
    np.testing.assert_allclose(speeds[17:30], 0.8, atol=1e-3)
    np.testing.assert_allclose(speeds[31:], 0, atol=1e-4)
    assert len(np.unique(np.sign(velocities[20]), axis=0)) == 4


def test_noise_has_its_deviation_and_touches_nothing_but_the_observation():
    noisy, clean = (
        make_vec(worlds=32, observe=["root", "joints", "feet"], observation_noise=noise) for noise in (0.1, 0)
    )
    first = noisy.reset(seed=0)[0] - clean.reset(seed=0)[0]
    (ours, *rest), (theirs, *expected) = noisy.step(still(noisy)), clean.step(still(clean))
    assert_same(rest, expected)
    assert (first.mean(), first.std(), np.mean(first**4) / first.var() ** 2) == pytest.approx((0, 0.1, 3), 0.06, 0.004)
    assert abs(np.corrcoef(first.ravel(), (ours - theirs).ravel())[0, 1]) < 0.05


@pytest.mark.parametrize("option", ["mass", "friction", "strength"])
def test_each_episode_has_its_own_physics(option):
    def outcomes(**options):
        envs = make_vec(worlds=2, actions="torque", **options)
        envs.reset(seed=0)
        for _ in range(2):
            envs.reset(options={"qpos": HUMANOID.home, "qvel": changed(np.zeros(46), 0, 3)})
            yield from run(envs, [still(envs) + 0.1] * 3)[-1][0]

    assert len(np.unique(list(outcomes()), axis=0)) == 1
    assert len(np.unique(list(outcomes(**{option: (0.5, 1.5)})), axis=0)) == 4


def test_a_pd_action_is_an_offset_from_home():
    env = make(rig=HUMANOID.replace(gravity=(0, 0, -1e-3)), drop=1, disturbance=0, action_scale=0.5).unwrapped
    env.reset(seed=0)
    action = 0.8 * np.array([actuator.name == "left_knee" for actuator in env.rig.actuators])
    run(env, [action] * 60)  # the overshoot, and the other joints' ringing, fall to a quarter in 8 steps
    expected = changed(HUMANOID.home, HUMANOID.qpos_slices["left_knee"], 0.4)
    np.testing.assert_allclose(env.simulator.qpos[0, 7:], expected[7:], atol=1e-5)


@pytest.mark.parametrize(("centre", "holds"), [("home", True), ("middle", False)])
def test_position_servos_hold_the_keyframe_under_zero_actions(centre, holds):
    ant = Rig.load(ASSETS / "ant.xml")
    ranges = {joint.name: joint.range for joint in ant.joints}
    servos = [replace(own, ctrlrange=ranges[own.joint]) for own in ant.with_actuators("pd").actuators]
    bends = [0.1, 0.6, -0.1, -0.6, 0.1, -0.6, -0.1, 0.6]  # the ankles' ranges are from 0.52 to 1.22 rad
    rig = ant.replace(actuators=tuple(servos), keyframes=(("home", (0, 0, 0.5, 1, 0, 0, 0, *bends)),))
    env = make(rig=rig, action_centre=centre, drop=0, disturbance=0).unwrapped
    env.reset(seed=0)
    run(env, [still(env)] * 60)
    assert np.allclose(env.simulator.qpos[0, 7:], bends, atol=0.02) == holds  # 9 N on 0.5 m, against 150 N m/rad


@pytest.mark.parametrize(("name", "feet"), [("walker2d_v5", 2), ("hopper", 1), ("half_cheetah", 2), ("ant", 4)])
def test_a_users_rig_starts_on_its_feet(name, feet):
    envs = make_vec("Walk", rig=ASSETS / f"{name}.xml", observe=["feet", "airborne", "objective"], drop=0.02)
    observations, _ = envs.reset(seed=0)
    assert envs.layout["feet"] == slice(0, 4 * feet)
    np.testing.assert_allclose(observations[:, envs.layout["airborne"].start], 0.02, atol=1e-5)
    assert observations[:, envs.layout["objective"]][:, 1:3].any() == (name == "ant")  # a planar rig only goes ahead
    assert all(result[4]["reward_alive"].all() for result in run(envs, [still(envs)] * 4))


def test_a_roots_own_axes_and_a_missing_floor_change_nothing():
    turn = Rotation.from_euler("xz", [1.2, 0.7])
    own, undo = (tuple(each.as_quat(scalar_first=True)) for each in (turn, turn.inv()))
    text = """<mujoco><worldbody><body pos="0 0 1" quat="{}"><freejoint/><body quat="{}"><geom size=".1"/>
      <body><joint name="a" axis="0 1 0"/><geom type="capsule" fromto="0 0 0 0 0 -.4" size=".03"/></body></body>
      <geom size=".01"/></body>{}</worldbody><actuator><motor joint="a" gear="3"/></actuator></mujoco>"""
    turned = Rig.from_mjcf(text.format(*(" ".join(map(str, each)) for each in (own, undo)), ""))
    plain = Rig.from_mjcf(text.format("1 0 0 0", "1 0 0 0", '<geom type="plane" size="1 1 1" pos="0 0 -2"/>'))
    results = []
    for rig, quaternion in ((turned, own), (plain, (1, 0, 0, 0))):
        env = make("Walk", rig=rig)
        env.reset(
            seed=0, options={"qpos": [0, 0, 2, *multiply((1, 0.1, 0.2, 0.5), quaternion), 0], "qvel": np.zeros(7)}
        )
        results.append(run(env, random_actions(env, 3))[-1][:2])
    np.testing.assert_allclose(*(np.append(*result) for result in results), atol=1e-4)


def test_functions_serve_as_block_term_and_termination():
    def head(batch):
        return batch.positions[:, batch.rig.body_names.index("head")]

    def clock(batch):
        return batch.time

    envs = make_vec(observe=["root", head], reward={clock: 2, "alive": 1}, terminate=lambda batch: batch.steps == 3)
    envs.reset(seed=0)
    *earlier, (observations, rewards, terminated, _, info) = run(envs, [still(envs)] * 3)
    assert_same(observations[:, envs.layout["head"]], envs.simulator.body_positions[:, 5])
    np.testing.assert_allclose([info["reward_clock"], rewards - 1], 0.2)
    assert terminated.all()
    assert not earlier[-1][2].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observe": ["root", "joint"]}, "no block 'joint'.*root, bodies, joints, activations"),
        ({"observe": ["reference"]}, "no block 'reference'"),
        ({"observe": ["root", "root"]}, "Two blocks"),
        ({"observe": []}, "at least one"),
        ({"observe": [lambda batch: np.zeros((3, len(batch)))]}, r"'lambda' gave float64 of shape \(3, 1\)"),
        ({"reward": {"hieght": 1}}, "no term 'hieght'.*alive, height"),
        ({"reward": ["height"]}, "must map"),
        ({"reward": {"height": np.nan}}, "weight of height"),
        ({"reward": {lambda batch: batch.height * np.nan: 1}}, "'lambda' gave NaN"),
        ({"reward": {"no_such_module:term": 1}}, "cannot be imported"),
        ({"terminate": ["fell"]}, "no termination 'fell'.*fallen"),
        ({"pushes": 1}, "no option 'pushes'.*push_interval"),
        ({"mass": (2, 1)}, "low to high"),
        ({"push": "hard"}, "must be a number"),
        ({"actions": "position"}, "'torque' or 'muscle' or 'pd'"),
        ({"feet": ["toe"]}, "left_ankle"),
        ({"rig": "dog"}, "humanoid, creature"),
        ({"rig": ASSETS / "inverted_pendulum.xml"}, "cannot move up or down"),
        ({"rig": ASSETS / "humanoidstandup.xml"}, "rests on its root"),
        ({"rig": HUMANOID.replace(actuators=())}, "no actuated joint"),
        ({"rig": HUMANOID.replace(gravity=(0, -9.81, 0))}, "gravity along -z"),
    ],
)
def test_a_bad_option_is_refused_with_what_is_valid(options, message):
    with pytest.raises(ValueError, match=message):
        env = make(**options)
        env.reset()
        env.step(still(env))


@pytest.mark.parametrize("task", TASKS)
def test_every_term_on_offer_is_finite_in_every_task(task):
    names = [term.__name__ for term in TERMS + TASKS[task].terms]
    envs = make_vec(task, reward=dict.fromkeys(names, 1.0), terminate=[])
    envs.reset(seed=0)
    for _, rewards, _, _, info in run(envs, random_actions(envs, 40)):
        assert np.isfinite(rewards).all()
        np.testing.assert_allclose(rewards, sum(info[f"reward_{name}"] for name in names))
