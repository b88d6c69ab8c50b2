"""Each of the scorer's features, on motions for which it is known in closed form."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from surefoot.metrics.scorer import features
from surefoot.metrics.scorer.measures import signals
from surefoot.motion.body.joints import INDEX

from .poses import standing

TIMES = (np.arange(7) - features.MARGIN)[:, None, None] / features.RATE
POSE = standing(1, lowest=0.02)[0]  # facing +X, with the toes' flesh on the floor
MASSES = np.array(features.MASS)
CENTRE = MASSES @ POSE
TURN = np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]])
SLOTS = [("knee", "ankle", "foot"), ("shoulder", "elbow", "wrist"), ("hip", "head", "centre")]
# Each feature's width and unit, in the order that stored weights expect.
POINT = {"position": (3, 0.4), "velocity": (3, 0.6), "acceleration": (3, 5), "height": (1, 0.04), "contact": (1, 0.5)}
POINT |= {"slip": (1, 0.15), "stretch": (1, 0.01), "jerk": (1, 100)}
BODY = {"acceleration": (3, 2), "moment": (3, 1), "zmp": (2, 0.15), "capture point": (2, 0.2), "outside": (3, 0.08)}
BODY |= {"support": (2, 0.15), "support velocity": (2, 0.15), "least slip": (1, 0.1), "lowest": (1, 0.02)}
BODY |= {"in flight": (1, 0.5), "missing force": (1, 3), "friction": (1, 1 / 3), "limb speed": (1, 1), "spread": (1, 1)}
ACROSS = 2 * (POSE[INDEX["left_hip"], 1] + POSE[INDEX["left_shoulder"], 1])
SOFTENING = (0.05 / ACROSS) ** 2 / 2  # 0.5%: by how much the heading's smooth norm shortens every level vector


def measured(positions, name=None):
    """A point's features or the whole body's, in SI units, of a clip that is turned and moved first."""
    clip = torch.from_numpy(np.broadcast_to(positions, (7, 22, 3)) @ TURN + (3, -2, 0.5))[None]
    bones = features.bone_lengths(torch.from_numpy(POSE)[None, None])[:, 0]
    values = (
        features.features(clip, features.ClipConstants(torch.tensor([0.5]).double(), bones))[0][0, 0].sinh().numpy()
    )
    if name is None:
        values, layout = values[0, 3 * 14 :], BODY
    else:
        side, _, part = name.rpartition("_")
        slot, place = np.argwhere(np.array(SLOTS) == part)[0]
        values, layout = values[slot + 3 * (side == "right"), 14 * place : 14 * place + 14], POINT
    parts = np.split(values, np.cumsum([width for width, _ in layout.values()]))
    assert not len(parts.pop())
    return {key: part * unit for (key, (_, unit)), part in zip(layout.items(), parts, strict=True)}


@pytest.mark.parametrize("name", [f"{side}_{part}" for side in ("left", "right") for part in ("knee", "foot", "wrist")])
def test_a_points_derivatives_are_those_of_its_cubic_in_the_bodys_heading(name):
    velocity, acceleration, jerk = np.array([(0.5, -0.3, 0.2), (2, 1, -3), (60, -80, 0)])
    positions = POSE + 0 * TIMES
    positions[:, INDEX[name]] += (TIMES * velocity + TIMES**2 / 2 * acceleration + TIMES**3 / 6 * jerk)[:, 0]
    found, side = measured(positions, name), (1, -1 if name.startswith("right") else 1, 1)
    assert_allclose(found["position"] * side, POSE[INDEX[name]] - CENTRE * (1, 1, 0), rtol=SOFTENING, atol=1e-9)
    central_difference = velocity + jerk / (6 * features.RATE**2)
    assert_allclose(found["velocity"] * side, central_difference, rtol=SOFTENING)
    assert_allclose(found["acceleration"] * side, acceleration, rtol=SOFTENING)
    assert found["jerk"] == pytest.approx(np.hypot(100, 0.002 * features.RATE**3 / 2))


def test_only_a_point_on_the_floor_slips():
    toe, knee = (measured(POSE + TIMES * (0.3, 0.4, 1), name) for name in ("left_foot", "left_knee"))
    assert toe["height"] == pytest.approx(0, abs=1e-9)
    assert toe["contact"] == pytest.approx(1 / (1 + np.exp(-0.03 / 0.012)))
    assert toe["slip"] == pytest.approx(0.5 * toe["contact"], rel=SOFTENING)
    assert knee["contact"] < 1e-9 and knee["slip"] < 1e-9


def test_a_bones_stretch_is_at_its_own_end_side_and_frame():
    positions, forearm = POSE + 0 * TIMES, POSE[INDEX["right_wrist"]] - POSE[INDEX["right_elbow"]]
    positions[features.MARGIN, INDEX["right_wrist"]] += 0.03 * forearm / np.linalg.norm(forearm)
    stretches = [measured(positions, name)["stretch"][0] for name in ("right_wrist", "right_elbow", "left_wrist")]
    assert stretches == pytest.approx([0.03, 0, 0], abs=1e-6)


def test_a_rigid_body_has_the_zero_moment_point_and_capture_point_of_an_inverted_pendulum():
    velocity, acceleration = np.array([(0.4, -0.3, 0), (1.5, 0.8, 2)])
    found, load = measured(POSE + TIMES * velocity + TIMES**2 / 2 * acceleration), 9.81 + acceleration[2]
    assert_allclose(found["acceleration"], acceleration, rtol=SOFTENING)
    assert_allclose(found["moment"], 0, atol=1e-9)
    assert_allclose(found["zmp"], -CENTRE[2] * acceleration[:2] / load, rtol=SOFTENING)
    assert_allclose(found["capture point"], velocity[:2] * np.sqrt(CENTRE[2] / 9.81), rtol=SOFTENING)
    assert_allclose(found["support velocity"], velocity[:2], rtol=SOFTENING)
    assert found["least slip"] == pytest.approx(0.5, rel=SOFTENING)
    assert found["friction"] == pytest.approx(np.linalg.norm([*acceleration[:2], 0.1]) / load, rel=SOFTENING)


def test_the_zero_moment_point_is_where_the_limbs_forces_have_no_tipping_moment():
    accelerations = np.random.default_rng(0).normal(0, 3, (22, 3))
    found, forces = measured(POSE + TIMES**2 / 2 * accelerations), MASSES[:, None] * np.add(accelerations, (0, 0, 9.81))
    assert_allclose(found["moment"], np.cross(POSE - CENTRE, forces).sum(axis=0), rtol=2 * SOFTENING)  # of a product
    point = (*(CENTRE[:2] + found["zmp"]), 0)
    assert abs(found["moment"][:2]).min() > 0.05
    assert_allclose(np.cross(POSE - point, forces).sum(axis=0)[:2], 0, atol=SOFTENING)


def test_a_fast_bodys_capture_point_lies_beyond_its_toes_and_its_centre_of_mass_does_not():
    centre, zmp, capture_point = measured(POSE + TIMES * (3, 0, 0))["outside"]
    ahead = CENTRE[0] + 3 * np.sqrt(CENTRE[2] / 9.81) - POSE[:, 0].max()
    assert centre == pytest.approx(zmp) and centre < 0
    assert capture_point == pytest.approx(ahead, abs=0.005)  # the two toes are not quite level with each other


def test_a_thrown_body_needs_no_force_and_a_hovering_one_does():
    thrown, hovering = (measured(POSE + (2 - gravity * TIMES**2 / 2) * (0, 0, 1)) for gravity in (9.81, 0))
    assert (thrown["in flight"], thrown["lowest"]) == pytest.approx((1, 2))
    assert thrown["missing force"] == pytest.approx(0.1)  # the smooth norm's least
    assert hovering["missing force"] == pytest.approx(np.hypot(9.81, 0.1))


@pytest.mark.parametrize(("stated", "expected"), [(np.nan, 0.3), (0.29, 0.3), (0, 0.015), (1, 0.98)])
def test_the_floor_is_the_lowest_points_30th_percentile_unless_it_is_stated(stated, expected):
    heights = torch.tensor([*np.linspace(1, 0, 11), -5])[None, :, None, None]  # the last frame is padding
    positions = torch.from_numpy(standing(12, 0.02)) + heights * torch.tensor([0, 0, 1])
    constants = features.clip_constants(positions, torch.arange(12)[None] < 11, torch.tensor([stated]).double())
    assert constants.floor.item() == pytest.approx(expected)


def test_resampling_is_exact_for_a_parabola_and_a_clip_keeps_its_velocity_past_its_ends():
    frames, count = torch.arange(10.0).double()[None], torch.tensor([10])
    values, new_count = signals.resample(frames**2, count, 1.3)
    assert new_count == 7
    assert_allclose(values[0, 1:], (1.3 * np.arange(1, 7)) ** 2)
    beyond = torch.arange(-3, 13)[None]
    assert_allclose(signals.frames_at(frames, count, beyond), beyond)
