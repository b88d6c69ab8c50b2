"""The options `contact_model` and `integrator`, saved states, which record them, and terrain."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from surefoot.native import Rig

from ..stored import STORED
from .common import ASSETS, assert_same, make, make_vec, random_actions, run

OLD = {"contact_model": "rigid", "integrator": "momentum"}
# The tasks of states_1.pickle. Each state is two steps from its time limit, so the steps after it hold a reset.
VERSION_1 = {
    "GymHumanoid": ("GymHumanoid", {}),
    "servos": ("Stand", {"rig": STORED / "servos_1.xml", "mass": (0.8, 1.2)}),
    "Walk": ("Walk", {"rig": "creature"}),
}


def physics(env):
    return env.unwrapped.rig.contact_model, env.unwrapped.simulator.rig.integrator


def test_the_default_is_the_rigs():
    assert physics(make()) == ("rigid", "momentum")
    assert physics(make(rig=ASSETS / "hopper.xml")) == ("soft", "RK4")
    assert physics(make("GymHumanoid")) == ("soft", "Euler")
    assert physics(make(contact_model="Soft", integrator="implicitFast")) == ("soft", "implicitfast")
    with pytest.raises(ValueError, match="integrator is 'Verlet'"):
        make(integrator="Verlet")


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast"])
def test_motors_that_become_servos_do_not_throw_light_limbs_about(integrator):
    """Without armature or damping. Limbs that follow their targets stay under 100 rad/s; unstable ones pass 500."""
    rig = Rig.load("creature", contact_model="soft", integrator=integrator).with_actuators("torque")
    bare = [replace(b, joints=tuple(replace(j, damping=0.0, armature=0.0) for j in b.joints)) for b in rig.bodies]
    fastest = []
    for options in ({}, {"integrator": integrator, "stiffness": 2}):
        envs = make_vec(worlds=8, rig=rig.replace(bodies=tuple(bare), dt=0.002), actions="pd", terminate=[], **options)
        envs.reset(seed=0)
        fastest.append(max(envs.step(own) and abs(envs.simulator.qvel).max() for own in random_actions(envs, 30)))
    assert fastest[0] < 100 < 500 < fastest[1]


@pytest.mark.parametrize("given", [{}, OLD], ids=["defaults", "given"])
@pytest.mark.parametrize("name", VERSION_1)
def test_a_state_of_version_1_goes_on_as_it_did(name, given):
    stored, (task, options) = pickle.loads((STORED / "states_1.pickle").read_bytes())[name], VERSION_1[name]
    envs, again = (make_vec(task, 1, max_episode_steps=14, **options, **given) for _ in range(2))
    envs.set_state(stored["state"])
    again.set_state(pickle.loads(pickle.dumps(envs)).get_state())
    assert physics(envs) == physics(again) == tuple(OLD.values())
    actions = np.full((5, *envs.action_space.shape), 0.1)
    steps = run(envs, actions)
    np.testing.assert_allclose([step[0] for step in steps], stored["next"], atol=1e-3)  # processors round differently
    assert_same(steps, run(again, actions))


def test_a_state_of_version_2_opens():
    """It is in free fall, so its next step does not depend on when the contact solver stops."""
    stored = pickle.loads((STORED / "state_2.pickle").read_bytes())
    envs = make_vec(worlds=1, rig=STORED / "stool_1.xml")
    envs.set_state(stored["state"])
    assert physics(envs) == ("soft", "RK4")
    assert envs.step(np.ones((1, 6)))[0] == pytest.approx(stored["next"], abs=1e-4)


def test_a_state_that_is_refused_changes_nothing():
    state = pickle.loads((STORED / "state_1.pickle").read_bytes())["state"]
    with pytest.raises(ValueError, match='Pass contact_model="rigid" and integrator="momentum"'):
        make_vec(worlds=1, rig=STORED / "stool_1.xml", integrator="Euler").set_state(state)
    envs = make_vec(worlds=2, rig=STORED / "stool_1.xml")
    with pytest.raises(ValueError, match="has 1 worlds"):
        envs.set_state(state)
    assert physics(envs) == ("soft", "Euler")


SCENES = {
    "platform": ("", '<geom type="plane" size="9 9 1"/><geom type="box" size="5 5 0.2" pos="0 0 0.2"/>', 0.4),
    "pit under a roof": (
        "",
        '<geom type="box" size="5 5 1" pos="0 0 -3"/><geom type="box" size="5 5 .1" pos="0 0 2"/>',
        -2,
    ),
    "plateau": ('nrow="2" ncol="2" elevation="0 0 0 0"', '<geom type="hfield" hfield="h" pos="0.3 1 1.5"/>', 1.5),
    "hills": ('nrow="2" ncol="3" elevation="0 1 0 0.5 1 0"', '<geom type="hfield" hfield="h" pos="2 0 -1"/>', None),
}


def in_scene(name):
    field, geoms, _ = SCENES[name]
    asset = f'<asset><hfield name="h" size="5 5 1.5 1" {field}/></asset>' * bool(field)
    return Rig.from_mjcf((STORED / "stool_1.xml").read_text().replace("<worldbody>", f"{asset}<worldbody>{geoms}"))


@pytest.mark.parametrize("task", ["Stand", "Walk"])
@pytest.mark.parametrize("scene", [name for name, (*_, top) in SCENES.items() if top is not None])
def test_level_terrain_at_any_height_is_as_a_plane(task, scene):
    """The drop outlasts these steps, so only rounding differs."""
    options = {"drop": 0.2, "observe": ["root", "bodies", "feet", "airborne", "objective"]}
    level, raised = (make_vec(task, rig=rig, **options) for rig in (STORED / "stool_1.xml", in_scene(scene)))
    np.testing.assert_allclose(level.reset(seed=0)[0], raised.reset(seed=0)[0], atol=1e-4)
    assert raised.simulator.qpos[:, 2] - level.simulator.qpos[:, 2] == pytest.approx(SCENES[scene][2], abs=1e-5)
    for action in 0.1 * random_actions(level, 3):
        for ours, theirs in zip(raised.step(action)[:3], level.step(action)[:3], strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_on_a_slope_a_start_is_just_clear_of_the_ground_and_lands_on_it():
    envs = make_vec(worlds=16, rig=in_scene("hills"), drop=0.02, terminate=[])
    heights = envs.reset(seed=0)[0][:, 0]
    assert envs.simulator.measure().clearances.min(axis=1) == pytest.approx(0.02, abs=1e-3)
    assert not envs.simulator.overlaps()["ground"].number.any()
    root = envs.simulator.qpos[:, None, :3]
    assert heights == pytest.approx(root[:, 0, 2] - envs.simulator.ground_heights(root)[:, 0], abs=1e-5)
    run(envs, np.zeros((30, 16, 6)))
    assert (envs.simulator.ground_forces[..., 2].sum(axis=1) > 0).all()
