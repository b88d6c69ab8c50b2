"""Each drop-in beside Gymnasium's own task."""

import copy
import inspect

import gymnasium as gym
import numpy as np
import pytest

from surefoot.envs.dropins import DROP_INS

from ..common import ASSETS, MODES

mujoco = pytest.importorskip("mujoco")
pytest.importorskip("imageio")

every_task = pytest.mark.parametrize("task", DROP_INS)
# Where a task has the argument.
OTHER = {
    "frame_skip": 3,
    "forward_reward_weight": 0.7,
    "ctrl_cost_weight": 0.03,
    "contact_cost_weight": 2e-3,
    "impact_cost_weight": 3e-6,
    "uph_cost_weight": 2.0,
    "healthy_reward": 0.3,
    "main_body": "aux_1",
    "healthy_angle_range": (-0.03, 0.02),
    "healthy_state_range": (-4.0, 5.0),
    "healthy_z_range": (0.7, 1.39),
    "contact_force_range": (0.1, 3.0),
    "contact_cost_range": (0.01, 0.5),
    "impact_cost_range": (0.01, 0.5),
    "reset_noise_scale": 0.02,
    "exclude_current_positions_from_observation": False,
    "include_cinert_in_observation": False,
    "include_cfrc_ext_in_observation": False,
}


def twins(task, **options):
    return gym.make(DROP_INS[task].id, **options), gym.make(f"{task}-v5", **options)


def error(ours, theirs):
    return np.linalg.norm(np.subtract(ours, theirs)) / max(np.linalg.norm(theirs), 0.01)


@every_task
def test_it_declares_what_gymnasium_does(task):
    ours, theirs = twins(task)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    np.testing.assert_array_equal(ours.action_space.high, theirs.action_space.high)
    assert (ours.spec.max_episode_steps, ours.spec.reward_threshold) == (1000, theirs.spec.reward_threshold)
    assert ours.metadata["render_fps"] == theirs.metadata["render_fps"]
    ours, theirs = ours.unwrapped, theirs.unwrapped
    arguments = {name: own.default for name, own in inspect.signature(type(theirs)).parameters.items()}
    del arguments["kwargs"], arguments["default_camera_config"]
    assert DROP_INS[task].defaults == arguments
    for name in ("dt", "frame_skip", "init_qpos", "init_qvel", "observation_structure", "_reset_noise_scale"):
        if hasattr(theirs, name):
            np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))


@every_task
@pytest.mark.parametrize("changed", [False, True], ids=["defaults", "other arguments"])
def test_a_seed_gives_the_same_starts_and_the_same_first_steps(task, changed, monkeypatch):
    """Starts agree to float32's rounding. The contact solver is run to 1e-5, so that what is left is the task's."""
    monkeypatch.setattr("surefoot.native.compile.tables.TOLERANCE", 1e-5)
    ours, theirs = twins(
        task, **{name: own for name, own in OTHER.items() if changed and name in DROP_INS[task].defaults}
    )
    errors, same_end, rng = {}, [], np.random.default_rng(0)
    for seed in (3, None, None, 4, None, None):
        (start, info), (wanted, wanted_info) = ours.reset(seed=seed), theirs.reset(seed=seed)
        np.testing.assert_allclose(start, wanted, atol=1e-5, strict=True)
        np.testing.assert_array_equal(start[:3], wanted[:3])
        assert info.keys() == wanted_info.keys()
        assert all(error(info[name], wanted_info[name]) < 1e-12 for name in info)
        for action in 1.3 * theirs.action_space.high * rng.uniform(-1, 1, (4, *theirs.action_space.shape)):
            step, wanted = ours.step(action), theirs.step(action)
            assert step[4].keys() == wanted[4].keys()
            if "tendon_length" in wanted[4]:  # ours are of the observed state, and not of the integrator's last stage
                mujoco.mj_forward(theirs.unwrapped.model, data := copy.copy(theirs.unwrapped.data))
                wanted[4].update(tendon_length=data.ten_length, tendon_velocity=data.ten_velocity)
            pairs = {f"block {name}": (step[0][own], wanted[0][own]) for name, own in ours.unwrapped.layout.items()}
            pairs |= {"reward": (step[1], wanted[1])} | {name: (step[4][name], wanted[4][name]) for name in step[4]}
            for name, pair in pairs.items():
                assert np.shape(pair[0]) == np.shape(pair[1])
                errors.setdefault(name, []).append(error(*pair))
            same_end.append(step[2:4] == wanted[2:4])
    assert all(same_end)
    assert not {name: own for name, values in errors.items() if (own := np.quantile(values, 0.9)) > 2e-3}


@every_task
def test_with_the_usual_solver_most_first_steps_are_within_three_percent(task):
    (ours, theirs), errors = twins(task), []
    for seed in range(10):
        ours.reset(seed=seed), theirs.reset(seed=seed), theirs.action_space.seed(seed)
        for action in (theirs.action_space.sample() for _ in range(4)):
            errors.append([error(*pair) for pair in zip(ours.step(action)[:2], theirs.step(action)[:2], strict=True)])
    assert (np.quantile(errors, 0.8, axis=0) < 0.03).all()


@pytest.mark.parametrize(
    "task", ["Ant", "Hopper", "Walker2d", "Humanoid", "InvertedPendulum", "InvertedDoublePendulum"]
)
def test_from_its_states_episodes_end_when_they_do_there(task):
    ours, theirs = (env.unwrapped for env in twins(task))
    theirs.reset(seed=0), theirs.action_space.seed(0)
    ends, errors = [], []
    for _ in range(250):
        ours.set_state(theirs.data.qpos, theirs.data.qvel), theirs.set_state(theirs.data.qpos, theirs.data.qvel)
        action = theirs.action_space.sample()
        step, wanted = ours.step(action), theirs.step(action)
        ends.append((step[2], wanted[2]))
        errors.append(error(step[0], wanted[0]))
        if wanted[2]:
            theirs.reset()
    assert sum(end for _, end in ends) >= 1
    assert all(first == second for first, second in ends)
    assert np.quantile(errors, 0.9) < 0.01


def test_the_constraints_force_on_the_cart_is_observed():
    ours, theirs = (env.unwrapped for env in twins("InvertedDoublePendulum"))
    for env in (ours, theirs):
        env.reset(seed=0)
        env.set_state(np.array([0.9901, 0, 0]), np.zeros(3))
    assert -10 < theirs._get_obs()[-1] < 0
    assert ours._get_obs() == pytest.approx(theirs._get_obs(), rel=1e-2)  # 0.1 mm into the margin, in float32
    assert ours.step([0.01])[0] == pytest.approx(theirs.step(np.array([0.01]))[0], rel=1e-2, abs=1e-5)


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize("task", ["Ant", "Humanoid"])
def test_a_batch_restarts_as_gymnasiums_does(task, mode):
    mode = gym.vector.AutoresetMode(mode)
    ours = gym.make_vec(DROP_INS[task].id, 3, autoreset_mode=mode, max_episode_steps=2)
    theirs = gym.make_vec(f"{task}-v5", 3, "sync", {"autoreset_mode": mode}, max_episode_steps=2)
    np.testing.assert_allclose(ours.reset(seed=5)[0], theirs.reset(seed=5)[0], atol=1e-5)
    for action in np.zeros((7, *ours.action_space.shape)):
        step, wanted = ours.step(action), theirs.step(action)
        assert error(step[0], wanted[0]) < 0.01
        assert {k: np.shape(v) for k, v in step[4].items()} == {k: np.shape(v) for k, v in wanted[4].items()}


def test_another_model_file_is_used(tmp_path):
    text = (ASSETS / "hopper.xml").read_text().replace('gear="200.0"', 'gear="50"').replace("-1.0 1.0", "-2 3")
    (tmp_path / "hopper.xml").write_text(text.replace('integrator="RK4"', 'integrator="Euler"'))
    ours, theirs = twins("Hopper", xml_file=str(tmp_path / "hopper.xml"))
    assert ours.action_space == theirs.action_space == gym.spaces.Box(-2, 3, (3,))
    ours.reset(seed=0), theirs.reset(seed=0)
    assert error(ours.step(np.full(3, 2.5))[0], theirs.step(np.full(3, 2.5))[0]) < 0.01
    assert (
        twins("Walker2d", xml_file="walker2d.xml")[0].unwrapped.rig != gym.make(DROP_INS["Walker2d"].id).unwrapped.rig
    )


def test_what_users_reach_for_in_the_unwrapped_environment():
    ours, theirs = (env.unwrapped for env in twins("Ant"))
    for env in (ours, theirs):
        env.init_qpos[2] = 0.9
        env.init_qvel = np.full(14, 0.1)
    np.testing.assert_array_equal(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    assert ours.data.qvel == pytest.approx(theirs.data.qvel, rel=1e-6)
    assert ours.get_body_com("aux_1") == pytest.approx(theirs.get_body_com("aux_1"), abs=1e-6)
    for env in (ours, theirs):
        env.set_state(env.init_qpos + 5 * np.eye(15)[0], env.init_qvel)
    assert ours.state_vector() == pytest.approx(theirs.state_vector(), rel=1e-6)
    assert ours.step(np.zeros(8))[1] == pytest.approx(theirs.step(np.zeros(8))[1], abs=1e-3)
    with pytest.raises(ValueError, match="read-only"):
        ours.data.qpos[0] = 1
