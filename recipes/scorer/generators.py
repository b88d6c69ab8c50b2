"""Small generators, trained on the training subjects, whose mistakes are a network's own."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from examples.scorer_critic import FPS, FRAMES, descend, train_diffusion, windows
from surefoot.motion import Motion
from surefoot.native.util.files import replacing

from ..capture import Take

FORMAT = "1"
SAMPLES = 1000  # of each generator; the recipe draws among them


class Autoencoder(nn.Module):
    """Convolutions over time, on poses about the root and the root's steps, as text-to-motion decoders have."""

    def __init__(self, clips: Tensor, latent: int, width: int = 128) -> None:
        super().__init__()
        values = _relative(clips)
        self.mean, self.scale = values.mean(dim=(0, 2))[:, None], values.std(dim=(0, 2))[:, None] + 1e-3

        def layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
            return nn.Conv1d(inputs, outputs, 3, stride, 1, padding_mode="replicate")

        self.encoder = nn.Sequential(layer(66, width, 2), nn.SiLU(), layer(width, latent, 2))
        self.decoder = nn.Sequential(
            layer(latent, width), nn.SiLU(), nn.Upsample(FRAMES), layer(width, width), nn.SiLU(), layer(width, 66)
        )

    def encode(self, clips: Tensor) -> Tensor:
        return self.encoder((_relative(clips) - self.mean) / self.scale)

    def decode(self, codes: Tensor) -> Tensor:
        values = (self.decoder(codes) * self.scale + self.mean).transpose(1, 2).unflatten(2, (22, 3))
        level = values.new_tensor([1, 1, 0])
        steps = values[:, :, :1] * level
        return torch.cat([values[:, :, :1] - steps, values[:, :, 1:]], dim=2) + steps.cumsum(dim=1)


def train_autoencoder(clips: Tensor, latent: int, steps: int) -> Autoencoder:
    model = Autoencoder(clips, latent)
    optimiser = torch.optim.Adam(model.parameters())
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 2e-3 * (1 - step / steps)
        batch = clips[torch.randint(len(clips), (32,))]
        miss = _relative(model.decode(model.encode(batch)) - batch) / model.scale
        descend(optimiser, miss.abs().mean())
    return model


def generate(found: list[Take], steps: int, path: Path) -> None:
    """Train each generator, and store its samples: a resumed run then labels the very same clips."""
    torch.manual_seed(0)
    clips = windows(take.motion for take in found)
    diffusion = train_diffusion(clips, 2 * steps)
    autoencoders = {latent: train_autoencoder(clips, latent, steps) for latent in (12, 48)}
    with torch.no_grad():
        samples = {"diffusion": diffusion.sample(torch.randn(SAMPLES, diffusion.count))}
        for latent, model in autoencoders.items():
            one, other = (model.encode(clips[torch.randint(len(clips), (SAMPLES,))]) for _ in range(2))
            samples[f"decoded_{latent}"] = model.decode(one)
            samples[f"blended_{latent}"] = model.decode(one.lerp(other, torch.rand(SAMPLES, 1, 1) / 2))
        samples["decoded_diffusion"] = autoencoders[48].decode(autoencoders[48].encode(samples["diffusion"].flip(0)))
    with replacing(path) as draft:
        safetensors.torch.save_file(
            {name: one.contiguous() for name, one in samples.items()}, draft, {"format": FORMAT}
        )


def draw(samples: dict[str, Tensor], rng: np.random.Generator) -> tuple[str, Motion]:
    name = str(rng.choice(sorted(samples)))
    floor = 0.0 if rng.random() < 0.5 else None  # some generators' formats state it
    return name, Motion.from_positions(samples[name][rng.integers(SAMPLES)], FPS, floor=floor)


def _relative(clips: Tensor) -> Tensor:
    """(batch, 66, frames): each joint from the root's place on the floor, and for the root its step from the last."""
    ground = clips[:, :, :1] * clips.new_tensor([1, 1, 0])
    values = clips - ground
    root = values[:, :, :1] + ground.diff(dim=1, prepend=2 * ground[:, :1] - ground[:, 1:2])
    return torch.cat([root, values[:, :, 1:]], dim=2).flatten(2).transpose(1, 2)
