import numpy as np
import pytest

from surefoot.envs.body.symmetry import FLIP, AsymmetryError, find_symmetry
from surefoot.native import Rig, Simulator
from surefoot.native.kinematics import Coordinates

from ..common import ALL_BLOCKS, ASSETS, make, make_vec
from .robots import STANDING, dog, dog_text

ARM = '<body pos="0.1 0.1 0.1"><joint name="arm"/><geom size="0.03"/></body>'


def random_states(rig, count, size):
    change, qvel = size * np.random.default_rng(0).uniform(-1, 1, (2, count, rig.nv))
    change[:, 2] = 0.02
    return Coordinates(rig).advance(np.tile(rig.home, (count, 1)), change), qvel


def test_partners_are_found_through_reversed_axes_turned_frames_and_another_order_of_actuators():
    rig = dog()
    symmetry = find_symmetry(rig, rig.home)
    partners = dict(zip(rig.body_names, np.array(rig.body_names)[symmetry.bodies], strict=True))
    assert [partners[name] for name in ("a_calf", "d_foot", "trunk", "camera")] == [
        "b_calf",
        "c_foot",
        "trunk",
        "camera",
    ]
    assert symmetry.actuators.index.tolist() == [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]
    assert symmetry.actuators.sign.tolist() == [1] * 12


@pytest.mark.parametrize("source", ["humanoid", "creature", ASSETS / "ant.xml"])
def test_a_mirrored_state_puts_each_body_at_its_partners_mirror_image(source):
    rig = Rig.load(source)
    symmetry, (qpos, qvel) = find_symmetry(rig, rig.home), random_states(rig, 4, 1.5)
    simulator = Simulator(rig, 8, threads=1, precision="float64")
    simulator.set(np.vstack([qpos, symmetry.qpos(qpos)]), np.vstack([qvel, symmetry.qvel(qvel)]))
    now = simulator.measure()
    for values, flip in ((now.positions, FLIP), (now.velocities, FLIP), (now.angular_velocities, -FLIP)):
        np.testing.assert_allclose(values[4:], values[:4, symmetry.bodies] * flip, atol=1e-9)  # rounding


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        ('<body name="camera"', ARM + '<body name="camera"', "body_1"),
        (STANDING, STANDING.replace("0.8", "1.2", 1), "unlike"),
        ('range="-0.5 0.9"', 'range="-0.1 0.9"', "a_roll"),
        ('mass="1"', 'mass="2"', "a_thigh"),
        ('size="0.022"', 'size="0.06"', "a_calf"),
        ('pos="0.01 0.003 0"', 'pos="0.01 0.05 0"', "trunk"),
        ('ctrlrange="-25 25"', 'ctrlrange="-10 10"', "no actuator mirrors"),
        ('name="a_knee"', 'name="a_knee" damping="2"', "a_knee"),
    ],
)
def test_a_rig_that_differs_on_one_side_has_no_symmetry(old, new, blamed):
    rig = Rig.from_mjcf(dog_text(key=None if "arm" in new else STANDING).replace(old, new, 1))
    with pytest.raises(AsymmetryError, match=blamed):
        find_symmetry(rig, rig.home)


@pytest.mark.parametrize(
    ("task", "options"),
    [("Walk", {}), ("Stand", {"rig": "creature"}), ("Walk", {"rig": ASSETS / "ant.xml"})],
)
@pytest.mark.parametrize(("drop", "tolerance"), [(1, 1e-3), (0, 0.1)])
def test_a_mirrored_start_under_mirrored_actions_gives_mirrored_observations(task, options, drop, tolerance):
    """Without contacts only rounding differs. With them, unconverged sweeps take the two sides in another order."""
    first, second = (make_vec(task, 8, observe=ALL_BLOCKS, drop=drop, **options).unwrapped for _ in range(2))
    mirror, symmetry = first.mirror, first._episodes.config.anatomy.symmetry
    first.reset(seed=0)
    touched = np.zeros(8, bool)
    qpos, qvel = first.simulator.qpos, first.simulator.qvel
    second.reset(seed=0, options={"qpos": symmetry.qpos(qpos), "qvel": symmetry.qvel(qvel)})
    if task == "Walk":
        second.command = first.command * [1, -1, -1]
        second._episodes.memory["phase"][:] = (first.phase + 0.5) % 1
    for actions in np.random.default_rng(1).uniform(-0.3, 0.3, (5, *first.action_space.shape)):
        seen, reward, *_ = first.step(actions)
        mirrored, same_reward, *_ = second.step(mirror.actions(actions))
        now = first.simulator.measure()
        touched |= (now.ground_forces + now.self_forces).any(axis=(1, 2))
    errors = abs(mirror.observations(seen) - mirrored).max(axis=1)
    compared = ~touched if drop else touched
    assert np.median(errors[compared]) < tolerance
    assert np.median(abs(seen - mirrored).max(axis=1)) > 0.5
    assert np.median(abs(reward - same_reward)[compared]) < tolerance / 10


def left_foot_height(batch):
    return batch.positions[:, batch.anatomy.feet[0], 2]


def right_foot_height(batch):
    return batch.positions[:, batch.anatomy.feet[1], 2]


def gyro_and_feet(batch):
    spin = np.einsum("nij,ni->nj", batch.rotations[:, 0], batch.angular_velocities[:, 0])
    return np.column_stack([spin, right_foot_height(batch), left_foot_height(batch), np.ones(len(batch))])


def left_foot_is_high(batch):
    return left_foot_height(batch) > 0.3


def test_a_users_block_is_mirrored_without_being_declared():
    index, sign = make(observe=[gyro_and_feet]).unwrapped.mirror.observations
    assert index.tolist() == [0, 1, 2, 4, 3, 5]
    assert sign.tolist() == [-1, 1, -1, 1, 1, 1]


def test_small_asymmetries_and_terms_that_make_up_for_each_other_keep_the_mirror():
    assert make("Walk", rig=dog()).unwrapped.mirror
    assert make(reward={"alive": 1, left_foot_height: 0.1, right_foot_height: 0.1}).unwrapped.mirror


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("Stand", {"observe": ["root", left_foot_height]}),
        ("Stand", {"reward": {"alive": 1, "pose": 1, left_foot_height: 1e-3}}),
        ("Stand", {"terminate": ["fallen", left_foot_is_high]}),
        ("Walk", {"turn": (0, 0.5)}),
        ("Walk", {"sideways": 0.2}),
        ("Walk", {"rig": ASSETS / "walker2d.xml"}),
        ("Imitate", {}),
    ],
)
def test_whatever_favours_a_side_turns_the_mirror_off(task, options):
    assert make(task, **options).unwrapped.mirror is None


@pytest.mark.parametrize("name", ["unitree_go2/scene.xml", "menagerie_unitree_h1/scene.xml"])
def test_published_robots_have_a_mirror(shared, name):
    assert make("Walk", rig=shared / "robots" / name).unwrapped.mirror
