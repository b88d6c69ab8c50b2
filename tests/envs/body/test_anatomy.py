import numpy as np

from ..common import make


def test_carriage_does_not_depend_on_where_the_toes_are():
    env = make("Walk", reward={"carriage": 1}, disturbance=0, drop=1).unwrapped
    env.reset(seed=0)
    knees = [own.joint.endswith("knee") for own in env.rig.actuators]
    anatomy = env._episodes.config.anatomy
    assert not [name for name in np.array(env.rig.body_names)[anatomy.upper_bodies] if name.endswith("foot")]
    qpos = env.simulator.qpos[0]
    qpos[env.rig.qpos_slices["left_knee"]] = qpos[env.rig.qpos_slices["right_knee"]] = 1
    env.reset(seed=0, options={"qpos": qpos})
    assert env.step(np.float32(knees))[1] > 0.99
