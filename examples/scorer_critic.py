"""The scorer as a critic: train a small motion diffusion model, fine-tune it against the scorer, and simulate both.

python examples/scorer_critic.py CAPTURE [--scorer FILE]
"""

import argparse
import copy
import itertools
import json
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from surefoot.metrics import Scorer, correct
from surefoot.motion import Motion, find_motions, load_all

FPS, FRAMES = 20, 41
SAMPLING_STEPS = 10
ANCHOR = 2.0


def windows(motions: Iterable[Motion], stride: int = 5) -> Tensor:
    """Every 2 s of the clips and their mirror images, from the origin, facing +x, on a floor at 0."""
    found = []
    for motion in motions:
        clip = motion.resample(FPS)
        for positions in (clip.positions, clip.mirrored().positions):
            for first in range(0, len(positions) - FRAMES + 1, stride):
                part = positions[first : first + FRAMES] - (*positions[first, 0, :2], clip.floor_height)
                angle = np.arctan2(*(part[0, 1] - part[0, 2])[:2])
                cos, sin = np.cos(angle), np.sin(angle)
                found.append(part @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    if len(found) < 2:
        raise ValueError("there is too little to learn from. Give clips of 2 s or more.")
    return torch.tensor(np.array(found), dtype=torch.float32)


class Components(nn.Module):
    """Clips as their leading principal components."""

    def __init__(self, clips: Tensor, count: int) -> None:
        super().__init__()
        flat = clips.flatten(1)
        self.mean = nn.Buffer(flat.mean(dim=0))
        _, sizes, axes = torch.svd_lowrank(flat - self.mean, min(count, len(flat) - 1))
        self.axes = nn.Buffer(axes)
        self.scale = nn.Buffer((sizes / len(flat) ** 0.5 + 1e-6).sqrt())  # half way to whitening

    def encode(self, clips: Tensor) -> Tensor:
        return (clips.flatten(1) - self.mean) @ self.axes / self.scale

    def decode(self, codes: Tensor) -> Tensor:
        return (codes * self.scale @ self.axes.T + self.mean).unflatten(1, (FRAMES, 22, 3))


class Diffusion(nn.Module):
    """Predicts a clip's components from a noisy copy. Time runs from 0, clean, to 1, pure noise."""

    def __init__(self, clips: Tensor, components: int = 160, width: int = 384) -> None:
        super().__init__()
        self.components = Components(clips, components)
        self.count = len(self.components.scale)
        self.enter, self.leave = nn.Linear(self.count + 8, width), nn.Linear(width, self.count)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
            for _ in range(3)
        )

    def forward(self, noisy: Tensor, time: Tensor) -> Tensor:
        hidden = self.enter(torch.cat([noisy, (time * torch.arange(1, 9) * torch.pi / 2).cos()], dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.leave(hidden)

    def loss(self, clips: Tensor) -> Tensor:
        clean = self.components.encode(clips[torch.randint(len(clips), (128,))])
        time = torch.rand(len(clean), 1)
        angle = time * torch.pi / 2
        return (self(angle.cos() * clean + angle.sin() * torch.randn_like(clean), time) - clean).square().mean()

    def sample(self, noise: Tensor) -> Tensor:
        """By DDIM. Only the last step carries a gradient."""
        times, noisy = torch.linspace(1, 0, SAMPLING_STEPS + 1)[:-1, None, None].expand(-1, len(noise), 1), noise
        with torch.no_grad():
            for time, following in itertools.pairwise(times):
                clean, now, then = self(noisy, time), time * torch.pi / 2, following * torch.pi / 2
                noisy = then.cos() * clean + then.sin() * (noisy - now.cos() * clean) / now.sin()
        return self.components.decode(self(noisy, times[-1]))


def train_diffusion(clips: Tensor, steps: int) -> Diffusion:
    model = Diffusion(clips)
    optimiser = torch.optim.Adam(model.parameters())
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 1e-3 * (1 - step / steps)
        descend(optimiser, model.loss(clips))
    return model


def fine_tune(start: Diffusion, clips: Tensor, scorer: Scorer, steps: int, anchor: float = ANCHOR) -> Diffusion:
    """Ordinary steps alternate with steps that raise the score. `anchor` holds each sample near what it was."""
    model = copy.deepcopy(start)
    optimiser = torch.optim.Adam(model.parameters(), 1e-4)
    for _ in range(steps):
        descend(optimiser, model.loss(clips))
        noise = torch.randn(16, model.count)
        ours, before = model.sample(noise), start.sample(noise).detach()
        moved = (ours - before).square().sum(dim=-1).mean()
        slowed = (speed(ours) / speed(before) - 1).square().mean()  # standing still would please any physical critic
        descend(optimiser, -scorer(ours, fps=FPS).mean() / 100 + anchor * (3 * moved + slowed))
    return model


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def speed(clips: Tensor) -> Tensor:
    """Each clip's mean joint speed, in m/s."""
    return clips.diff(dim=1).norm(dim=-1).mean(dim=(1, 2)) * FPS


@torch.no_grad()
def measure(model: Diffusion, noise: Tensor, scorer: Scorer, effort: str) -> dict[str, float]:
    """The error is the simulator's, not the scorer's. Diversity is the mean joint distance between two samples."""
    clips = model.sample(noise)
    corrections = correct([Motion.from_positions(clip, FPS) for clip in clips], effort=effort)
    distances = [(clips[:index] - clip).norm(dim=-1).mean(dim=(1, 2)) for index, clip in enumerate(clips)]
    return {
        "simulated_error_mm": float(np.mean([correction.error_mm for correction in corrections])),
        "speed_m_s": float(speed(clips).mean()),
        "diversity_m": float(torch.cat(distances).mean()),
        "score": float(scorer(clips, fps=FPS).mean()),
    }


def experiment(
    clips: Tensor, scorer: Scorer, steps: int, tuning_steps: int, samples: int, effort: str, anchor: float = ANCHOR
) -> dict[str, dict[str, float]]:
    """Both models are measured on the same noise."""
    torch.manual_seed(0)
    start = train_diffusion(clips, steps)
    noise = torch.randn(samples, start.count)
    tuned = fine_tune(start, clips, scorer, tuning_steps, anchor)
    before, after = (measure(model, noise, scorer, effort) for model in (start, tuned))
    return {"before": before, "after": after, "change": {name: after[name] / before[name] - 1 for name in before}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", nargs="+", help="motion files or folders")
    parser.add_argument("--scorer", help="weights from surefoot train-scorer")
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--tuning-steps", type=int, default=400)
    parser.add_argument("--samples", type=int, default=48)
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--anchor", type=float, default=ANCHOR)
    options = vars(parser.parse_args())
    critic = Scorer(options.pop("scorer"))
    capture = windows(clip for file in find_motions(options.pop("capture")) for clip in load_all(file))
    print(json.dumps(experiment(capture, critic, **options), indent=1))
