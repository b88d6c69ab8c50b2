"""PP-Motion's network: two streams of spatial and temporal attention, and an MLP. Names follow its checkpoints."""

import io
import os
import pickle
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...motion.body.joints import MIRROR
from ...native.util.arguments import whole_number
from ...native.util.files import replacing
from .measures.signals import mean_over

MASKED = -1e4  # an attention logit; infinity would give NaN where a padded frame sees nothing


@dataclass(frozen=True)
class Size:
    """The paper's by default."""

    slots: int = 25
    channels: int = 3
    width: int = 256
    depth: int = 3
    heads: int = 8
    mlp_ratio: int = 4
    latent: int = 512
    hidden: int = 1024
    outputs: int = 1
    frames: int = 243
    """The most frames that it reads at once, unless it has a `reach`."""
    reach: int = 0
    """If not 0, a level sees this many frames either way, knows only how far off they are, and each gets an output."""
    sides: int = 1
    """The slots come in this many runs, which may be exchanged without changing the output."""

    def __post_init__(self) -> None:
        whole_number("depth", self.depth, 1, 64)
        if whole_number("width", self.width, 1, 4096) % whole_number("heads", self.heads, 1):
            raise ValueError(f"width is {self.width}, but must be a multiple of the {self.heads} heads.")


PAPER = Size()


class Network(nn.Module):
    """From (batch, frames, slots, channels) to (batch, outputs), or with a reach to (batch, frames, outputs)."""

    def __init__(self, size: Size = PAPER) -> None:
        super().__init__()
        self.size = size
        self.dstran = Encoder(size)
        self.mlp = Mlp(size.slots // size.sides * size.latent, size.hidden, size.outputs)

    def forward(self, inputs: Tensor, valid: Tensor | None = None) -> Tensor:
        """`valid`, (batch, frames), is false for padding."""
        size = self.size
        if inputs.shape[2:] != (size.slots, size.channels) or (not size.reach and inputs.shape[1] > size.frames):
            raise ValueError(
                f"the input has shape {tuple(inputs.shape)}, but this network takes "
                f"(batch, {'frames' if size.reach else f'up to {size.frames}'}, {size.slots}, {size.channels})."
            )
        valid = inputs.new_ones(inputs.shape[:2], dtype=torch.bool) if valid is None else valid
        return self.decode(self.dstran(inputs, valid).unflatten(2, (size.sides, -1)).flatten(3), valid)

    def decode(self, sides: Tensor, valid: Tensor) -> Tensor:
        latent = sides.mean(dim=2)
        return self.mlp(latent if self.size.reach else mean_over(latent, valid[..., None]))


class JointNetwork(Network):
    """Each frame's outputs go on with a logit for each of the 22 joints, which a mirror exchanges left for right."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.joints = nn.Linear(size.slots // size.sides * size.latent, len(MIRROR))

    def decode(self, sides: Tensor, valid: Tensor) -> Tensor:
        left, right = self.joints(sides).unbind(dim=2)
        return torch.cat([super().decode(sides, valid), left + right[..., MIRROR]], dim=-1)


class Encoder(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = size
        self.joints_embed = nn.Linear(size.channels, size.width)
        self.pos_embed = nn.Parameter(0.02 * torch.randn(1, size.slots // size.sides, size.width))
        if size.reach:  # at first, each head looks four times as far as the one before
            distances = torch.arange(-size.reach, size.reach + 1).abs()
            self.offset_bias = nn.Parameter(-distances / 4.0 ** torch.arange(size.heads)[:, None])
        else:
            self.temp_embed = nn.Parameter(0.02 * torch.randn(1, size.frames, 1, size.width))
            self.head = nn.Linear(size.latent, size.channels)  # never used, but in every published checkpoint
        self.blocks_st = nn.ModuleList(Block(size, "st") for _ in range(size.depth))
        self.blocks_ts = nn.ModuleList(Block(size, "ts") for _ in range(size.depth))
        self.ts_attn = nn.ModuleList(nn.Linear(2 * size.width, 2) for _ in range(size.depth))
        self.norm = nn.LayerNorm(size.width)
        self.pre_logits = nn.ModuleDict({"fc": nn.Linear(size.width, size.latent)})
        if not size.reach:
            self._initialise_as_published()

    def _initialise_as_published(self) -> None:
        """As the authors' DSTformer. Their MLP after it keeps torch's defaults, and so does ours."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.trunc_normal_(layer.weight, std=0.02)
                nn.init.zeros_(layer.bias)
        for name, values in self.ts_attn.named_parameters():  # the two streams start with equal shares
            nn.init.constant_(values, 0.5 if name.endswith("bias") else 0)

    def forward(self, inputs: Tensor, valid: Tensor) -> Tensor:
        size, frames = self.size, inputs.shape[1]
        tokens = self.joints_embed(inputs) + self.pos_embed.repeat(1, size.sides, 1)
        bias = (MASKED * ~valid).to(tokens.dtype)[:, None, None]
        if size.reach:
            offsets = torch.arange(frames, device=inputs.device) - torch.arange(frames, device=inputs.device)[:, None]
            table = functional.pad(self.offset_bias, (1, 1), value=MASKED)
            bias = bias + table[:, (offsets + size.reach + 1).clamp(0, 2 * size.reach + 2)]
        else:
            tokens = tokens + self.temp_embed[:, :frames]
        bias = bias.repeat_interleave(size.slots, dim=0)
        for spatial_first, temporal_first, fuse in zip(self.blocks_st, self.blocks_ts, self.ts_attn, strict=True):
            one, other = spatial_first(tokens, bias), temporal_first(tokens, bias)
            shares = fuse(torch.cat([one, other], dim=-1)).softmax(dim=-1)
            tokens = shares[..., :1] * one + shares[..., 1:] * other
        return self.pre_logits["fc"](self.norm(tokens)).tanh()


class Block(nn.Module):
    """Attention and an MLP over a frame's slots ("s") and over a slot's frames ("t"), in the given order."""

    def __init__(self, size: Size, order: str) -> None:
        super().__init__()
        self.order = order
        for axis in "st":
            self.add_module(f"norm1_{axis}", nn.LayerNorm(size.width))
            self.add_module(f"attn_{axis}", Attention(size.width, size.heads))
            self.add_module(f"norm2_{axis}", nn.LayerNorm(size.width))
            self.add_module(f"mlp_{axis}", Mlp(size.width, size.mlp_ratio * size.width, size.width))

    def forward(self, tokens: Tensor, bias: Tensor) -> Tensor:
        for axis in self.order:
            norm1, attend, norm2, mlp = (getattr(self, f"{name}_{axis}") for name in ("norm1", "attn", "norm2", "mlp"))
            normed = norm1(tokens)
            tokens = tokens + (attend(normed) if axis == "s" else attend(normed.transpose(1, 2), bias).transpose(1, 2))
            tokens = tokens + mlp(norm2(tokens))
        return tokens


class Attention(nn.Module):
    """Along the third axis of four."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.qkv, self.proj = heads, nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        query, key, value = self.qkv(tokens.flatten(0, 1)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value, bias)
        return self.proj(mixed.transpose(1, 2).reshape(tokens.shape))


class Mlp(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(inputs, hidden), nn.Linear(hidden, outputs)

    def forward(self, values: Tensor) -> Tensor:
        return self.fc2(functional.gelu(self.fc1(values)))


def read_torch(path: str | os.PathLike[str]) -> object:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError) as error:
        raise ValueError(f"{os.fspath(path)} is not a torch file of plain tensors, or is damaged.") from error


def write_torch(value: object, path: str | os.PathLike[str]) -> None:
    torch.save(value, data := io.BytesIO())  # torch would report a full disk as a fault of its own
    with replacing(path) as draft:
        draft.write_bytes(data.getvalue())


def load_checkpoint(path: str | os.PathLike[str], size: Size = PAPER) -> Network:
    """From a checkpoint in the published layout."""
    stored, network = read_torch(path), Network(size)
    tensors = stored.get("model_state_dict") if isinstance(stored, dict) else None
    if not isinstance(tensors, dict):
        raise ValueError(f"{os.fspath(path)} has no model_state_dict, so it is not a PP-Motion checkpoint.")
    try:
        network.load_state_dict({name.removeprefix("module."): tensor for name, tensor in tensors.items()})
    except RuntimeError as error:
        raise ValueError(f"{os.fspath(path)} does not fit PP-Motion's network: {str(error)[:300]}") from error
    return network.eval()


def save_checkpoint(network: Network, path: str | os.PathLike[str], card: Mapping[str, object]) -> None:
    tensors = {f"module.{name}": tensor.cpu() for name, tensor in network.state_dict().items()}
    write_torch({"model_state_dict": tensors, "format": 1, "card": card}, path)
