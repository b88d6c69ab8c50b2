"""What the floor cannot do: let a standing foot slide, hold up a body that does not touch it, or give way."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ....motion.body.joints import INDEX, JOINT_NAMES
from .geometry import norm
from .signals import RATE, blur, least_nearby

GRAVITY = 9.81
# De Leva's (1996) segment masses, each shared between the joints at its ends. The head's goes to the shoulders.
_MASSES = {"hip": 0.19, "knee": 0.082, "ankle": 0.027, "foot": 0.006, "shoulder": 0.156, "elbow": 0.025, "wrist": 0.014}
MASS = [_MASSES.get(name.split("_")[-1], 0.0) for name in JOINT_NAMES]
CLEARANCE = [0.02 if "foot" in name else 0.06 if "ankle" in name else 0.05 for name in JOINT_NAMES]  # m of flesh
MARGIN = 4  # frames either side that a frame's measures read
UNEVEN = 0.06  # m: by how much a capture's floor may tilt, and a skeleton's sole differ from ours
MISFALL = 0.04  # m: what the legs' swing and a guess at the masses do to a real flight's path
APEX = 1.85  # m: the highest that a gymnast's centre of mass flies without a spring
STEP = 0.4  # s: a slide's speed is counted as the distance that it covers in a step
SLIP, SLIP_SHARE = 0.08, 0.2  # m/s, and of the limbs' speed: what a real foot's roll and a low frame rate look like
OVERHANG = 0.12  # m past the joints on the floor: a heel's or a toe's reach


def contact_excess(positions: Tensor, valid: Tensor) -> dict[str, Tensor]:
    """Each (batch, frames, 22), from positions over a floor at 0, with MARGIN more frames at each end."""
    now = positions[:, MARGIN:-MARGIN]
    heights = now[..., 2] - now.new_tensor(CLEARANCE)
    lowest = heights.amin(dim=-1)
    over_lowest = heights - lowest[..., None]
    bearing = (-over_lowest / 0.03).softmax(dim=-1)
    grounded = torch.sigmoid((UNEVEN - lowest) / 0.015) * valid
    centre = (now.new_tensor(MASS)[:, None] * positions).sum(dim=2)
    acceleration = (centre[:, 2 * MARGIN :] - 2 * centre[:, MARGIN:-MARGIN] + centre[:, : -2 * MARGIN]) * (
        RATE / MARGIN
    ) ** 2
    whole_body = {
        "sliding": _slide(positions, over_lowest, grounded, valid),
        "floating": _hover(lowest * valid, acceleration) + (1 - grounded) * _soar(centre[..., 2]),
        "sinking": (-lowest - UNEVEN).relu(),
        "leaning": _lean(now, centre[:, MARGIN:-MARGIN], acceleration, over_lowest, grounded, valid),
    }
    return {name: size[..., None] * (bearing + 1e-12).sqrt() for name, size in whole_body.items()}


def _slide(positions: Tensor, over_lowest: Tensor, grounded: Tensor, valid: Tensor) -> Tensor:
    """The speed of the slowest joint on the floor. Slow frames weigh most, since a runner's foot rests only briefly."""
    frames = positions.shape[1]
    steps = (positions[:, MARGIN + 1 : frames - MARGIN + 1] - positions[:, MARGIN:-MARGIN]) * RATE
    speeds = norm(steps[..., :2], 0.02) + 20 * (over_lowest - UNEVEN).relu()
    slowest = (speeds * (-speeds / 0.05).softmax(dim=-1)).sum(dim=-1)
    slip = blur(slowest[..., None], grounded * ((1 + (slowest / 0.5) ** 2) ** -2 + 1e-5), 0.3 * RATE)[..., 0]
    limbs = norm(steps - steps.mean(dim=2, keepdim=True), 0.01).mean(dim=-1)
    limbs, down = blur(torch.stack([limbs, grounded], dim=-1), valid, 0.3 * RATE).unbind(dim=-1)
    return STEP * down * (slip - SLIP - SLIP_SHARE * limbs).relu()


def _hover(lowest: Tensor, acceleration: Tensor) -> Tensor:
    """The lesser of how high the body stays, and how far its path bends from a free fall's over those frames."""
    miss = norm(acceleration + acceleration.new_tensor([0, 0, GRAVITY])) * (MARGIN / RATE) ** 2 / 2
    height = least_nearby(functional.pad(lowest, (MARGIN, MARGIN)), MARGIN)[:, MARGIN:-MARGIN]
    return torch.minimum(height - UNEVEN, miss - MISFALL).relu()


def _soar(heights: Tensor) -> Tensor:
    """By how much the centre of mass is bound for a greater height than anyone's jump."""
    climb = (heights[:, MARGIN + 1 : 1 - MARGIN] - heights[:, MARGIN - 1 : -1 - MARGIN]) * (RATE / 2)
    return (heights[:, MARGIN:-MARGIN] + climb.square() / (2 * GRAVITY) - APEX).relu()


def _lean(
    now: Tensor, centre: Tensor, acceleration: Tensor, over_lowest: Tensor, grounded: Tensor, valid: Tensor
) -> Tensor:
    """How far the centre of pressure stays to one side of what bears it. A walker's passes from side to side."""
    pressure = centre[..., :2] - centre[..., 2:] * acceleration[..., :2] / GRAVITY
    across = now[:, :, INDEX["left_hip"], :2] - now[:, :, INDEX["right_hip"], :2]
    angles = torch.atan2(across[..., 1:], across[..., :1] + 1e-9) + torch.arange(8).to(now) * (math.pi / 4)
    reaches = (now[..., :2] - pressure[:, :, None]) @ torch.stack([angles.cos(), angles.sin()], dim=2)
    beyond = -(reaches - 4 * (over_lowest - UNEVEN).relu()[..., None]).amax(dim=2)
    return (blur(beyond * grounded[..., None], valid, 0.3 * RATE).amax(dim=-1) - OVERHANG).relu()
