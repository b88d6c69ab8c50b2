"""The scorer's exact measures, on bodies whose faults are of a known size, and what the score makes of them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from recipes.scorer import broken
from surefoot.metrics import score
from surefoot.metrics.scorer.measures import contact, proportions, smoothness
from surefoot.metrics.scorer.measures.table import PRICES
from surefoot.motion import JOINT_NAMES, Motion
from surefoot.motion.body import girths
from surefoot.motion.body.joints import INDEX, MIRROR
from surefoot.motion.builtin import builtin_walk

from .poses import WALK, moving, standing
from .scorers import untrained

SCORER = untrained()
LIMITED = [name for name, price in PRICES.items() if not price.graded]
TIMES = np.arange(41)[:, None, None] / 20


def measured(motion):
    result = SCORER.assess(torch.from_numpy(motion.positions)[None], None, motion.fps, motion.floor, check=False)
    return {name: values[0].numpy() for name, values in result.measures.items()}


def size(motion, name):
    """In the middle frame, over all joints."""
    values = measured(motion)[name]
    return np.linalg.norm(values[len(values) // 2])


def turned(joint, carried, rotation_vector):
    positions, moved = standing(lowest=0.02), [INDEX[name] for name in carried]
    pivot = positions[:, INDEX[joint], None]
    positions[:, moved] = (
        pivot + (positions[:, moved] - pivot) @ Rotation.from_rotvec(rotation_vector, True).as_matrix().T
    )
    return Motion(positions, 20)


@pytest.mark.parametrize("motion", [WALK, moving(), WALK.with_positions(WALK.positions * 0.6)])
def test_a_sound_body_is_within_every_limit(motion):
    assert {
        name: values.max() for name, values in measured(motion).items() if name in LIMITED and values.max() > 0.005
    } == {}


@pytest.mark.parametrize(
    ("joint", "carried", "allowed", "impossible"),
    [
        ("left_knee", ("left_ankle", "left_foot"), (0, 120, 0), (0, -40, 0)),
        ("left_knee", ("left_ankle", "left_foot"), (0, 60, 0), (70, 0, 0)),
        ("right_elbow", ("right_wrist",), (0, 0, 120), (0, 0, -60)),
        ("left_ankle", ("left_foot",), (0, 0, 50), (0, 0, 170)),
        ("neck", ("head",), (0, 35, 0), (0, -130, 0)),
        ("neck", ("head",), (35, 0, 0), (115, 0, 0)),
        ("right_hip", ("right_knee", "right_ankle", "right_foot"), (0, -120, 0), (0, 100, 0)),
        ("left_shoulder", ("left_elbow", "left_wrist"), (0, 0, -120), (0, 0, 150)),
        ("spine2", JOINT_NAMES[9:10] + JOINT_NAMES[12:], (0, 0, 45), (0, 0, 110)),
    ],
)
def test_a_joint_turned_past_its_range_is_the_one_that_is_named(joint, carried, allowed, impossible):
    assert measured(turned(joint, carried, allowed))["range"].max() == 0
    excess = measured(motion := turned(joint, carried, impossible))["range"][0]
    assert JOINT_NAMES[excess.argmax()] == joint and excess.max() > 0.05
    assert measured(motion.mirrored())["range"][0] == pytest.approx(excess[list(MIRROR)], abs=1e-5)


def test_overlap_is_the_correctors_less_a_graze():
    positions = broken.arms_through_trunk(WALK).positions
    lengths = proportions.bone_lengths(tensor := torch.from_numpy(positions)[None]).mean(dim=1)
    scale = proportions.body_size(lengths).item()
    expected = np.maximum(girths.overlaps(positions) / scale - proportions.GRAZE, 0) @ proportions._BLAMED
    assert expected.max() > 0.05
    assert proportions.overlap_excess(tensor / scale)[0].numpy() == pytest.approx(
        expected, abs=1e-3
    )  # the smooth norms


def test_a_long_bone_is_told_from_one_that_stretches():
    found = measured(broken.long_arm(moving()))
    assert {JOINT_NAMES[joint] for joint in np.flatnonzero(found["proportion"][0] > 0.1)} == {
        "left_elbow",
        "left_wrist",
    }
    assert found["stretch"].max() == 0
    positions = standing()
    positions[:, INDEX["left_wrist"], 1] += 0.1 * np.sin(np.pi * TIMES[:, 0, 0])
    allowed = proportions.STRETCH + proportions.STRETCH_SHARE * 0.257
    assert measured(Motion(positions, 20))["stretch"][10, INDEX["left_wrist"]] == pytest.approx(0.1 - allowed, abs=1e-3)


def test_the_floors_faults_have_their_sizes():
    assert size(moving((0.3, 0.4, 0)), "sliding") == pytest.approx(contact.STEP * (0.5 - contact.SLIP), rel=0.05)
    assert size(moving(lowest=0.17, floor=0), "floating") == pytest.approx(0.15 - 0.015 - contact.UNEVEN, abs=1e-3)
    assert size(moving(lowest=-0.2, floor=0), "sinking") == pytest.approx(0.22 - 0.02 - contact.UNEVEN, abs=1e-3)
    for apex in (0.7, 1.5):
        thrown = standing(lowest=0.02) + np.maximum(apex - 9.81 * (TIMES - 1) ** 2 / 2, 0) * (0, 0, 1)
        too_high = max(contact.MASS @ thrown[20, :, 2] - contact.APEX, 0)
        assert size(Motion(thrown, 20, floor=0), "floating") == pytest.approx(too_high, abs=0.01)
    sheared = standing() + np.maximum(standing()[..., 2:] - 0.1, 0) * (0, 0.5, 0)
    centre = np.array(contact.MASS) @ sheared[0, :, 1]
    beyond = centre - sheared[0, INDEX["left_foot"], 1] - contact.OVERHANG
    assert size(Motion(sheared, 20), "leaning") == pytest.approx(beyond, abs=0.01)


@pytest.mark.parametrize(("fps", "hertz"), [(20, 2), (20, 7), (30, 7), (30, 13), (120, 7), (120, 20), (40, 20)])
def test_the_tremor_is_the_filters_share_of_a_shake_at_any_rate(fps, hertz):
    """Seen at 20 frames a second, a shake at 20 Hz stands still. This one is far too small to count as a glitch."""
    wave = 0.001 * np.cos(2 * np.pi * hertz * np.arange(4 * fps) / fps)
    positions = torch.from_numpy(standing(len(wave)) + wave[:, None, None] * (0, 1, 0))[None]
    tremor = smoothness.split_bands(positions, torch.tensor([len(wave)]), fps).tremor[0, 20:60].square().mean().sqrt()
    share, floor = 1 - np.exp(-((hertz / smoothness.CUTOFF) ** 4)), 1e-9**0.5  # which keeps a gradient finite at 0
    assert tremor.item() == pytest.approx(np.hypot(share * wave.std(), floor), abs=1e-5)


@pytest.mark.parametrize("fault", broken.KNOWN)
def test_no_weights_can_let_a_broken_walk_pass(fault):
    blind = untrained()
    blind.network.mlp.fc2.weight.zero_(), blind.network.mlp.fc2.bias.fill_(-20)
    assert score(fault(WALK), scorer=blind).score < 50 < 85 < score(WALK, scorer=blind).score


def test_one_bad_moment_of_a_long_clip_counts():
    result = score(broken.leap(builtin_walk(20)), scorer=SCORER)
    assert result.smoothness_score < 40 and result.score < 30 and np.median(result.curve) > 75
    assert "popping" in result.faults


def test_the_worst_part_decides_and_lies_at_the_joints_to_blame():
    result = score(replace(broken.mirrored_knees(WALK), name="knees"), scorer=SCORER)
    parts = [getattr(result, f"{part}_score") for part in result.costs_mm]
    assert len(parts) == 5 and np.prod(parts) / 100**4 < result.score < min(parts) == result.anatomy_score
    assert result.costs_mm["anatomy"].shape == WALK.positions.shape[:2]
    assert JOINT_NAMES[result.costs_mm["anatomy"].sum(axis=0).argmax()].endswith("knee")
    assert result.faults[0] == "anatomy" and "knee" in result.blame[0] and "past a person's range" in result.blame[0]
    assert score(WALK, scorer=SCORER).blame == ()


def test_a_body_that_has_collapsed_still_has_a_gradient():
    clips = torch.stack([torch.zeros(9, 22, 3), torch.randn(9, 22, 3), 1e4 * torch.randn(9, 22, 3)]).requires_grad_()
    scores = SCORER(clips, check=False)
    scores.sum().backward()
    assert (scores < 25).all() and clips.grad.isfinite().all() and clips.grad[1].any()


def test_a_fast_swing_is_not_blamed_on_a_bones_length():
    positions = standing(49)
    shoulder, arm = (
        JOINT_NAMES.index("right_shoulder"),
        [JOINT_NAMES.index(f"right_{joint}") for joint in ("elbow", "wrist")],
    )
    angles = 2.0 * np.clip((np.arange(49) - 23) / 2, 0, 1)  # in a twelfth of a second
    turns = Rotation.from_rotvec(angles[:, None] * (0, 0, 1)).as_matrix()
    positions[:, arm] = positions[:, [shoulder]] + (positions[:, arm] - positions[:, [shoulder]]) @ turns.mT
    blame = " ".join(score(Motion(positions, 24)).blame)
    assert "the right hand jumps" in blame and "length" not in blame
