"""The scorer takes a batch as a generator gives it, and scores what `load` would have read."""

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from surefoot.metrics import ScoreMetric, Scorer, score
from surefoot.motion import find_motions, load
from surefoot.motion.rewriting import layouts

from ..motion.bodies import walk_parameters
from .poses import WALK, standing

CLIP = WALK.resample(20)
POSITIONS = torch.tensor(CLIP.positions[None])
Y_UP = torch.tensor(layouts.as_joints(CLIP)[None])
FEATURES = torch.tensor(layouts.as_humanml3d(CLIP)[None]).double()
MEAN, STD = FEATURES[0].mean(dim=0), FEATURES[0].std(dim=0) + 0.01
VECTORS, TRAVEL = walk_parameters()
MATRICES = Rotation.from_rotvec(VECTORS.reshape(-1, 3)).as_matrix().reshape(1, 24, 22, 3, 3)


@pytest.fixture(scope="module")
def scorer():
    return Scorer().double()


@pytest.mark.parametrize(
    ("batch", "layout"),
    [
        (Y_UP, {"up": "y"}),
        (100 * Y_UP, {"up": "Y", "unit": "cm"}),
        (FEATURES, {}),
        ((FEATURES - MEAN) / STD, {"mean": MEAN, "std": STD.numpy()}),
        (FEATURES.transpose(1, 2)[:, :, None], {}),
    ],
)
def test_every_layout_of_a_clip_has_its_score(scorer, batch, layout):
    assert scorer(batch, **layout).item() == pytest.approx(score(CLIP).score, abs=0.01)  # float32


@pytest.mark.parametrize(
    "rotations",
    [
        VECTORS[None],
        np.pad(VECTORS.reshape(1, 24, 66), ((0, 0), (0, 0), (0, 90))),
        MATRICES,
        MATRICES[..., :2, :].reshape(1, 24, 22, 6),
    ],
)
def test_smpls_rotations_have_the_score_of_their_file(scorer, rotations):
    expected = score(load({"poses": VECTORS.reshape(24, 66), "trans": TRAVEL}, floor=-0.3)).score
    given = scorer(torch.tensor(rotations), fps=30, floor=-0.3, translation=torch.tensor(TRAVEL[None]), up="y")
    assert given.item() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("kind", ["features", "smpl"])
def test_gradients_are_right_and_padding_gets_none(scorer, kind):
    torch.manual_seed(0)

    def run(batch):
        if kind == "features":
            return scorer(batch, [24, 15], mean=MEAN, std=STD).sum()
        return scorer(batch[:, :, 1:], [24, 15], translation=batch[:, :, 0], up="y").sum()

    clip = (
        (FEATURES[0, :24] - MEAN) / STD if kind == "features" else torch.tensor(np.hstack([TRAVEL[:, None], VECTORS]))
    )
    batch = torch.stack([clip, clip])
    batch += 1e-3 * torch.randn_like(batch) * (batch != 0)  # away from the floor's kink; zero rotations stay
    batch[1, 15:] = torch.nan
    (gradient,) = torch.autograd.grad(run(batch.requires_grad_()), batch)
    assert gradient.isfinite().all() and gradient[1, :15].any() and not gradient[1, 15:].any()
    step = 1e-7 * torch.randn_like(batch)
    assert (run(batch + step) - run(batch - step)).item() / 2 == pytest.approx((gradient * step).sum().item(), rel=1e-3)


@pytest.mark.parametrize(
    ("batch", "layout", "words"),
    [
        (Y_UP, {}, "up='y'"),
        (torch.tensor(standing()[None][..., [1, 2, 0]] - (0, 0.9, 0)), {}, "up='y'"),
        (POSITIONS, {"up": "y"}, "up='z'"),
        (POSITIONS * torch.tensor([1, -1, -1]), {}, "up='-z'"),
        (100 * POSITIONS, {}, "unit="),
        (POSITIONS, {"unit": "cm"}, "unit="),
        ((FEATURES - MEAN) / STD, {}, "still normalised"),
        (FEATURES, {"mean": MEAN, "std": STD}, "not normalised"),
        (FEATURES, {"up": "z"}, "up='y'"),
        (torch.tensor(VECTORS[None]), {"translation": torch.tensor(TRAVEL[None])}, "up='y'"),
    ],
)
def test_what_cannot_be_metres_with_z_up_is_refused_unless_told(scorer, batch, layout, words):
    with pytest.raises(ValueError, match=words):
        scorer(batch, **layout)
    assert scorer(batch, **layout, check=False).isfinite()


def test_someone_lying_and_one_wild_sample_are_scored(scorer):
    lying = standing()[..., [1, 2, 0]]
    lying = torch.tensor(lying - (0, 0, lying[..., 2].min() - 0.05))[None]
    assert scorer(lying, up="z") == pytest.approx(
        scorer(lying - torch.tensor([0, 0.9, 0]))
    )  # feet at Y = 0 need a word
    assert scorer(torch.cat([POSITIONS, POSITIONS, 50 * torch.randn_like(POSITIONS)])).isfinite().all()


def test_public_clips_pass_as_they_are_and_not_with_y_up(scorer, shared):
    files = find_motions([shared / "motions/generated/t2mgpt", shared / "motions/formats/deepmimic"])
    for file in files:
        clip = load(file).excerpt(0, 1)
        scorer(torch.tensor(clip.positions[None]), fps=clip.fps)
        with pytest.raises(ValueError, match="up='y'"):
            scorer(torch.tensor(layouts.as_joints(clip)[None]), fps=clip.fps)


def test_the_metric_is_the_mean_over_clips_however_they_are_batched(scorer):
    lengths, metric = [40, 12, 25], ScoreMetric(scorer, up="y")
    batch = Y_UP.repeat(3, 1, 1, 1)
    batch[1, 12:] = torch.nan
    metric.update(batch[:2], lengths[:2])
    own = metric(batch[2:].requires_grad_(), lengths[2:])
    alone = [score(CLIP.with_positions(CLIP.positions[:length])).score for length in lengths]
    assert (metric.compute().item(), own.item()) == pytest.approx((np.mean(alone), alone[2]), abs=0.01)
    assert own.requires_grad
    metric.reset()
    with pytest.raises(ValueError, match="no clips"):
        metric.compute()
