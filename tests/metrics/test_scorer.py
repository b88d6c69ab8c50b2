import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from surefoot.metrics import Scorer, faults, score
from surefoot.metrics.rating.ratings import Ratings
from surefoot.metrics.scorer import module
from surefoot.metrics.scorer.network import Network, Size, load_checkpoint
from surefoot.motion import Motion

from ..stored import STORED
from .scorers import TINY, WALK, untrained

CLIP = faults.floating(WALK, 0.1, np.random.default_rng(0))


def published_shapes(width, slots, latent, hidden, depth):
    linear = {"mlp.fc1": (hidden, slots * latent), "mlp.fc2": (1, hidden), "dstran.joints_embed": (width, 3)}
    linear |= {"dstran.norm": (width,), "dstran.pre_logits.fc": (latent, width), "dstran.head": (3, latent)}
    for level in range(depth):
        linear[f"dstran.ts_attn.{level}"] = (2, 2 * width)
        for block, axis in ((f"dstran.blocks_{order}.{level}", axis) for order in ("st", "ts") for axis in "st"):
            linear |= {f"{block}.norm1_{axis}": (width,), f"{block}.norm2_{axis}": (width,)}
            linear |= {f"{block}.attn_{axis}.qkv": (3 * width, width), f"{block}.attn_{axis}.proj": (width, width)}
            linear |= {f"{block}.mlp_{axis}.fc1": (4 * width, width), f"{block}.mlp_{axis}.fc2": (width, 4 * width)}
    shapes = {"dstran.temp_embed": (1, 243, 1, width), "dstran.pos_embed": (1, slots, width)}
    for name, shape in linear.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def test_the_papers_size_has_the_published_tensors_and_count():
    network = Network()
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    assert (len(shapes), shapes) == (164, published_shapes(256, 25, 512, 1024, 3))
    assert sum(parameter.numel() for parameter in network.parameters()) == 22_792_714


def test_a_checkpoint_computes_what_the_paper_describes(tmp_path):
    torch.manual_seed(0)
    weights = {name: 0.3 * torch.randn(shape) for name, shape in published_shapes(16, 25, 8, 12, 1).items()}
    torch.save({"model_state_dict": {f"module.{name}": one for name, one in weights.items()}}, tmp_path / "a.pth")

    def linear(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        return functional.layer_norm(x, (16,), weights[f"{name}.weight"], weights[f"{name}.bias"])

    def mlp(name, x):
        return linear(f"{name}.fc2", functional.gelu(linear(f"{name}.fc1", x)))

    def stream(order, x):
        block = f"dstran.blocks_{order}.0"
        for axis in order:
            qkv = linear(f"{block}.attn_{axis}.qkv", norm(f"{block}.norm1_{axis}", x))
            q, k, v = qkv.reshape(6, 25, 3, 8, 2).unbind(2)
            other = "tohd" if axis == "s" else "oshd"
            shares = (torch.einsum(f"tshd,{other}->tsho", q, k) / 2**0.5).softmax(-1)
            x = x + linear(f"{block}.attn_{axis}.proj", torch.einsum(f"tsho,{other}->tshd", shares, v).flatten(2))
            x = x + mlp(f"{block}.mlp_{axis}", norm(f"{block}.norm2_{axis}", x))
        return x

    motion = torch.randn(6, 25, 3)
    x = linear("dstran.joints_embed", motion) + weights["dstran.pos_embed"] + weights["dstran.temp_embed"][0, :6]
    both = stream("st", x), stream("ts", x)
    x = (torch.stack(both, -1) * linear("dstran.ts_attn.0", torch.cat(both, -1)).softmax(-1)[:, :, None]).sum(-1)
    expected = mlp("mlp", linear("dstran.pre_logits.fc", norm("dstran.norm", x)).tanh().mean(0).flatten())
    size = Size(width=16, latent=8, hidden=12, depth=1)
    torch.testing.assert_close(load_checkpoint(tmp_path / "a.pth", size)(motion[None])[0], expected)
    with pytest.raises(ValueError, match="does not fit"):
        load_checkpoint(tmp_path / "a.pth", replace(size, hidden=8))


def test_moving_turning_mirroring_and_the_rate_leave_even_an_untrained_score_alone():
    scorer = untrained()
    turned = CLIP.with_positions(CLIP.positions @ Rotation.from_euler("z", 2).as_matrix() + (300, -200, 3))
    first, *others = (result.score for result in score([CLIP, turned, CLIP.mirrored()], scorer=scorer))
    assert others == pytest.approx([first] * 2, abs=1e-3)  # float32
    for fps in (20, 30, 120):  # interpolation, and the tremor between frames
        assert score(CLIP.resample(fps), scorer=scorer).score == pytest.approx(first, abs=0.1)
    assert abs(score(replace(CLIP, floor=-0.2), scorer=scorer).score - first) > 0.2


def test_padding_is_never_read_and_the_gradient_is_right():
    scorer, clip = untrained().double(), torch.from_numpy(CLIP.resample(30).positions[:20])
    clip = clip + 1e-3 * torch.randn_like(clip)  # a planted foot ties for the floor, which is a kink
    batch = torch.stack([clip, clip, clip[:1].expand_as(clip)])
    batch[1, 11:] = torch.nan
    scores = scorer(batch.requires_grad_(), [20, 11, 20], fps=30)
    assert scores[1].item() == pytest.approx(scorer(clip[None, :11], fps=30).item(), abs=1e-9)
    scores.sum().backward()
    assert batch.grad.isfinite().all() and not batch.grad[1, 11:].any()
    step = 1e-7 * torch.randn_like(clip)
    ahead, behind = scorer(torch.stack([clip + step, clip - step]), fps=30)
    assert (ahead - behind).item() / 2 == pytest.approx((batch.grad[0] * step).sum().item(), rel=1e-3)


def test_windows_leave_no_seams(monkeypatch):
    scorer = untrained(replace(TINY, depth=2, reach=3))
    whole = score(CLIP, scorer=scorer)
    monkeypatch.setattr(module, "WINDOW", 10)
    assert score(CLIP, scorer=scorer).curve == pytest.approx(whole.curve, abs=1e-3)
    assert (whole.curve.shape, len(whole.score_by_second)) == ((len(CLIP.positions),), 3)
    assert np.ptp(whole.curve) > 1


@pytest.mark.parametrize("fps", [1, 12.5, 1000])
def test_the_shortest_clips_and_a_collapsed_body_get_a_score(fps):
    clips = [Motion(WALK.positions[:4], fps), Motion(np.zeros((5, 22, 3)), fps)]
    assert all(0 <= result.score <= 100 for result in score(clips, scorer=untrained()))


def test_bad_input_is_refused():
    scorer, clips = untrained(), torch.tensor(WALK.positions[:8]).repeat(2, 1, 1, 1)
    for arguments, message in [
        ((clips[0],), "22, 3"), ((clips, [8, 9]), "at most 8"), ((clips, [8]), "2 whole"), ((clips, None, 0), "rate"),
        ((clips.repeat(1, 4, 1, 1), None, 1e-3), "hours"),
    ]:  # fmt: skip
        with pytest.raises(ValueError, match=message):
            scorer(*arguments)


def test_a_file_keeps_the_scorer(tmp_path, monkeypatch):
    scorer, path = untrained(module.SMALL), tmp_path / "a.safetensors"
    scorer.card = {"command": "by a test"}
    scorer.save(path)
    assert (Scorer(path).card, score(WALK, scorer=path)) == (scorer.card, score(WALK, scorer=scorer))
    monkeypatch.setattr(module, "FORMAT", 1)
    with pytest.raises(ValueError, match="has format 2"):
        Scorer(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="damaged"):
        Scorer(path)


def test_a_scorer_and_ratings_of_the_first_format_still_open():
    stored = STORED / "scorer_1.safetensors"
    assert score(WALK, scorer=stored).score == pytest.approx(89.22, abs=0.01)  # as it was when it was written
    ((left, right, choice, _),) = Ratings(STORED / "walks_1.ratings")
    assert (choice, left.kind) == ("right", "walk")
    np.testing.assert_array_equal(right.motion.positions, left.motion.mirrored().positions)


def test_a_scorer_of_the_second_format_has_parts_and_one_of_the_first_has_none():
    old, new = (score(CLIP, scorer=STORED / f"scorer_{version}.safetensors") for version in (1, 2))
    assert (old.scorer_version[:2], old.anatomy_score, old.costs_mm, old.blame) == ("1-", None, {}, ())
    assert (new.scorer_version[:2], new.score) == ("2-", pytest.approx(90.37, abs=0.01))  # as it was when written


def test_importing_the_metrics_loads_no_torch():
    subprocess.run(
        [sys.executable, "-c", "import sys, surefoot.metrics; assert 'torch' not in sys.modules"], check=True
    )
