"""From a batch as a generator gives it to positions in metres with Z up, differentiably."""

import os
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...motion.body.checks import FEWEST_FRAMES
from ...motion.body.joints import ADULT_OFFSETS, INDEX, PARENTS, direction, leg_length, pair, spread
from ...motion.detect.axes import AXES, guess_up, parse_up
from ...motion.detect.units import parse_unit
from ...motion.io.formats import smpl
from ...motion.io.formats.body_model import rest_joints
from ...motion.io.formats.features import are_normalised, statistic

FEATURES = 263
_LEGS = (0.2, 2.0)  # m, thigh and shank: the corrector's limits
_CHECKED = 16  # clips of a batch


class Layout(TypedDict, total=False):
    """How to read a batch. None is the same as leaving one out."""

    up: str | None  # "y" for features, and otherwise "z"
    unit: str | float | None  # of positions, or of SMPL's translation; "m" by default
    mean: Any  # what features were normalised with: a tensor, an array or a .npy file
    std: Any
    translation: Tensor | None  # (batch, frames, 3), which makes the batch SMPL's rotations
    body_model: str | os.PathLike[str] | None  # a SMPL model's file, in place of average proportions
    check: bool | None  # False scores even what is no body, such as an untrained generator's first outputs


def to_positions(batch: Tensor, lengths: Any, layout: Layout) -> tuple[Tensor, Tensor]:
    """(batch, frames, 22, 3) positions, and each clip's number of frames."""
    if unknown := layout.keys() - Layout.__annotations__.keys():
        raise TypeError(f"{', '.join(sorted(unknown))} is not among the options: {', '.join(Layout.__annotations__)}.")
    shape: Any = tuple(getattr(batch, "shape", ()))
    translation = layout.get("translation")
    if frames_last := shape[1:3] == (FEATURES, 1) and len(shape) == 4:  # MDM's
        batch = batch[:, :, 0].transpose(1, 2)
    is_features = translation is None and (frames_last or shape[2:] == (FEATURES,))
    known = is_features or shape[2:] == (len(INDEX), 3) or (translation is not None and len(shape) > 2)
    if not isinstance(batch, Tensor) or not known or not shape[0]:
        raise ValueError(
            f"the batch is a {type(batch).__name__} of shape {shape}, but the scorer takes a tensor of (batch, frames, "
            f"22, 3) positions, of (batch, frames, {FEATURES}) features, or of SMPL's rotations with translation=."
        )
    applying = {"mean": is_features, "std": is_features, "body_model": translation is not None}
    for name, applies in applying.items():
        if layout.get(name) is not None and not applies:
            raise ValueError(f"{name}= is not for a batch of this kind, whose shape is {shape}. Leave it out.")
    counts = _checked_lengths(batch, lengths)
    batch, scale = _unpadded(batch, counts), parse_unit(layout.get("unit") or "m")
    checked = layout.get("check") is not False
    if checked and is_features:
        _check_features(_sample(batch, counts), layout.get("mean") is not None)
    if translation is not None:
        positions = _from_smpl(batch, translation, counts, scale, layout.get("body_model"))
    else:
        positions = scale * (_from_features(batch, layout.get("mean"), layout.get("std")) if is_features else batch)
    up = parse_up(layout.get("up") or ("y" if is_features else "z"))
    if up != "z":
        positions = positions @ _like(AXES[up].T, positions)
    if checked and (not is_features or up != "y" or scale != 1):  # a format's own axes and unit need no check
        _check_positions(_sample(positions, counts), up, layout.get("up") is not None)
    return positions, counts


def _checked_lengths(batch: Tensor, lengths: Any) -> Tensor:
    clips, frames = batch.shape[:2]
    counts = torch.as_tensor([frames] * clips if lengths is None else lengths).cpu()
    if counts.shape != (clips,) or not ((counts >= FEWEST_FRAMES) & (counts <= frames) & (counts % 1 == 0)).all():
        raise ValueError(
            f"the lengths are {counts.tolist()}, but must be {clips} whole numbers of frames, "
            f"at least {FEWEST_FRAMES} and at most {frames}."
        )
    return counts.long().to(batch.device)


def _unpadded(values: Tensor, counts: Tensor) -> Tensor:
    """In float32 or better, with each clip's last frame in place of its padding, whose NaN would reach gradients."""
    clips, frames = (torch.arange(size, device=values.device) for size in values.shape[:2])
    values = values.to(torch.promote_types(values.dtype, torch.float32))
    return values[clips[:, None], torch.minimum(frames, counts[:, None] - 1)]


def _like(values: Any, tensor: Tensor) -> Tensor:
    return torch.tensor(np.asarray(values), dtype=tensor.dtype, device=tensor.device)


def _from_features(features: Tensor, mean: Any, std: Any) -> Tensor:
    """HumanML3D's: add up the root's turns and steps, and place the joints around it."""
    if (mean is None) != (std is None):
        raise ValueError("only one of mean= and std= was given; normalised features need both.")
    if mean is not None:
        features = features * _like(statistic(std, "std", FEATURES), features)
        features = features + _like(statistic(mean, "mean", FEATURES), features)
    steps = functional.pad(features[:, :-1, :3], (0, 0, 1, 0))
    heading = -2 * steps[..., :1].cumsum(dim=1)

    def turned(x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        return heading.cos() * x + heading.sin() * z, heading.cos() * z - heading.sin() * x

    x, y, z = features[..., 4:67].unflatten(-1, (-1, 3)).unbind(dim=-1)
    path, joints = turned(steps[..., 1:2], steps[..., 2:3]), turned(x, z)
    x, z = (step.cumsum(dim=1) + functional.pad(own, (1, 0)) for step, own in zip(path, joints, strict=True))
    return torch.stack([x, torch.cat([features[..., 3:4], y], dim=-1), z], dim=-1)


def _from_smpl(rotations: Tensor, translation: Tensor, counts: Tensor, scale: float, model: Any) -> Tensor:
    """Forward kinematics. The rotations are axis-angle, matrices, or 6D as PyTorch3D has it: two rows."""
    sizes: dict[Any, int] = {(count * size,): size for count in smpl.JOINT_COUNTS for size in (9, 6, 3)}
    sizes |= {(count, *form): int(np.prod(form)) for count in smpl.JOINT_COUNTS for form in ((3,), (6,), (9,), (3, 3))}
    if rotations.shape[2:] not in sizes or getattr(translation, "shape", ()) != (*rotations.shape[:2], 3):
        raise ValueError(
            f"the rotations have shape {tuple(rotations.shape)} and the translation {np.shape(translation)}, but SMPL "
            "takes (batch, frames, joints, 3, 6 or 9) for 22, 24, 52 or 55 joints, and (batch, frames, 3)."
        )
    values = rotations.reshape(*rotations.shape[:2], -1, sizes[tuple(rotations.shape[2:])])
    origin = smpl.SMPL_X if values.shape[2] == 55 else smpl.SMPL
    rest = smpl.offsets_of(rest_joints(Path(model), None)) if model else [origin.rest_pelvis, *ADULT_OFFSETS[1:]]
    matrices, offsets = _matrices(values[:, :, : len(INDEX)]).unbind(dim=2), _like(rest, values)
    world, joints = [matrices[0]], [scale * _unpadded(torch.as_tensor(translation), counts).to(values) + offsets[0]]
    for joint, parent in enumerate(PARENTS[1:], start=1):
        joints.append(joints[parent] + world[parent] @ offsets[joint])
        world.append(world[parent] @ matrices[joint])
    return torch.stack(joints, dim=2)


def _matrices(values: Tensor) -> Tensor:
    if values.shape[-1] == 9:
        return values.unflatten(-1, (3, 3))
    if values.shape[-1] == 6:
        first = functional.normalize(values[..., :3], dim=-1)
        third = functional.normalize(torch.linalg.cross(first, values[..., 3:]), dim=-1)
        return torch.stack([first, torch.linalg.cross(third, first), third], dim=-2)
    # Rodrigues' formula, with an angle that is smooth at zero.
    angle = (values.square().sum(dim=-1) + 1e-12).sqrt()[..., None, None]
    x, y, z = values.unbind(dim=-1)
    skew = torch.stack([0 * x, -z, y, z, 0 * x, -x, -y, x, 0 * x], dim=-1).unflatten(-1, (3, 3)) / angle
    return _like(np.eye(3), values) + angle.sin() * skew + 2 * (angle / 2).sin().square() * (skew @ skew)


def _sample(batch: Tensor, counts: Tensor) -> list[np.ndarray]:
    """A batch is judged as a whole, so that one wild clip does not stop a training."""
    some = spread(len(batch), _CHECKED).tolist()
    held, lengths = batch[some].detach().cpu().double().numpy(), counts.cpu()[some].tolist()
    return [clip[:length] for clip, length in zip(held, lengths, strict=True) if np.isfinite(clip).all()]


def _check_features(clips: list[np.ndarray], with_statistics: bool) -> None:
    if sum(are_normalised(clip) != with_statistics for clip in clips) <= len(clips) / 2:
        return
    if with_statistics:
        raise ValueError("mean= and std= were given, but these features are not normalised. Leave them out.")
    raise ValueError(
        "these features are still normalised: as they stand they are no body. Give the mean= and std= that the model "
        "was trained with, or pass check=False."
    )


def _check_positions(clips: list[np.ndarray], up: str, is_given: bool) -> None:
    if clips and not _LEGS[0] < (leg := np.median([leg_length(clip) for clip in clips])) < _LEGS[1]:
        raise ValueError(
            f"in metres these bodies' legs are {leg:.3g} long, which is no person's. Give their unit=, or pass "
            "check=False."
        )
    others = [axis for clip in clips if (axis := _other_up(clip, is_given))]
    if len(others) > len(clips) / 2:
        theirs = AXES[max(others, key=others.count)][2] @ AXES[up]
        axis = next(name for name, axes in AXES.items() if axes[2] @ theirs > 0)
        raise ValueError(
            f"these bodies seem to stand along {axis.upper()}, and not {up.upper()}. Give up={axis!r}, or pass "
            f"check=False if {up.upper()} is up."
        )


def _other_up(clip: np.ndarray, is_given: bool) -> str | None:
    """The axis along which a body stands, unless it is upright, or lies or crawls on a floor along Z."""
    trunk = direction(clip[:, INDEX["neck"]] - pair(clip, "ankle").mean(axis=1)).mean(axis=0)
    if trunk[2] > 0.5:
        return None
    try:
        up = guess_up(clip, "z")
    except ValueError:  # it may be lying or standing: Y is the usual mistake
        up = "y" if trunk[1] > 0.5 and not is_given else "z"
    return None if up == "z" else up
