"""What Walk and Velocity share: which foot swings when, where it should be, and the terms that make it step."""

from typing import Any

import numpy as np

from ..body.anatomy import Anatomy
from ..mdp.batch import Batch
from ..util.arrays import column, mean, squared_length

STILL = 0.05  # m/s and rad/s: a smaller command is one to stand


def foot_phases(anatomy: Anatomy) -> np.ndarray:
    """Neighbours along a side and across the body take turns: a walk on two legs, a trot on four, tripods on six."""
    ahead, left = anatomy.foot_places[:, 0], anatomy.foot_places[:, 1] > 1e-3 * anatomy.height
    turns = np.zeros(len(left))
    for side in (False, True):
        turns[left == side] = np.argsort(np.argsort(-ahead[left == side], stable=True)) + side
    return column(turns % 2 / 2)


def moving(batch: Batch) -> np.ndarray:
    """1 unless the command is to stand still."""
    return (squared_length(batch.command.T) > STILL**2).astype(np.float32)


def swing(batch: Batch) -> np.ndarray:
    """(feet, N): from 0 to 1 through each foot's swing, and from 1 up in its stance."""
    return (batch.phase + batch.logic.foot_phases) % 1 / batch.logic.swing_share


def swinging(batch: Batch) -> np.ndarray:
    """(feet, N): 1 for a foot that should be off the ground. Told to stand, it is the need for a step at most."""
    return (swing(batch) < 1).astype(np.float32) * batch.logic.striding(batch)


def arch(batch: Batch) -> np.ndarray:
    """(feet, N): `swinging` in the middle of each foot's swing, and 0 in its stance."""
    through = np.minimum(swing(batch), 1)
    return 4 * through * (1 - through) * batch.logic.striding(batch)


def foot_clearances(batch: Batch) -> np.ndarray:
    """(feet, N)."""
    return np.minimum.reduce(batch.clearances.T[batch.anatomy.soles])


def foot_grounds(batch: Batch) -> np.ndarray:
    """(feet, N): the height of the ground under each foot."""
    return batch.anatomy.foot_positions(batch.measured)[2] - foot_clearances(batch)


def lifts(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """(feet, N), in `swing_height`s: over the higher and the lower of the ground below and that which the foot left.

    Were it judged over the ground below alone, each stair would cost a foot its arch, and climbing would not pay.
    """
    clearances, height = foot_clearances(batch), batch.logic.swing_height
    if "footholds" not in batch.memory:
        return (lift := clearances / height), lift
    rises = foot_grounds(batch) - batch.footholds.T
    return (clearances + np.minimum(rises, 0)) / height, (clearances + np.maximum(rises, 0)) / height


def lead(batch: Batch, cadence: Any) -> np.ndarray:
    """(feet, N): the seconds of commanded travel by which each foot should be ahead of the body."""
    share, through = batch.logic.swing_share, swing(batch)
    lifted, borne = np.minimum(through, 1), np.maximum(through - 1, 0) * (share / (1 - share))
    return (lifted * lifted * (3 - 2 * lifted) - borne - 0.5) * (1 - share) / cadence


def stride_errors(batch: Batch, places: np.ndarray, cadence: Any) -> tuple[np.ndarray, np.ndarray]:
    """How far each foot is ahead and to the left of a stride of the commanded length about its place at home."""
    ahead, (forward, sideways, turning) = lead(batch, cadence), batch.command.T
    home_x, home_y = column(places[:, :2].T)
    feet = batch.anatomy.foot_positions(batch.measured).T - batch.centre_of_mass[:, None]
    x, y, _ = batch.in_heading_frame(feet).T
    return x - home_x - ahead * (forward - turning * home_y), y - home_y - ahead * (sideways + turning * home_x)


def stepping(batch: Batch) -> np.ndarray:
    """The feet are on the ground or off it as the clock says. One that should swing gains as it bears less."""
    share, lifted = batch.anatomy.weight / len(batch.anatomy.feet), swinging(batch)
    unloaded = 1 - np.sqrt(np.clip(batch.foot_loads.T / (2 * share), 0, 1))
    return mean(lifted * unloaded + (1 - lifted) * batch.foot_contacts.T)


def dragging(batch: Batch) -> np.ndarray:
    """Cost: the mean share of its arch's full height by which a foot is too low. Else a step is not worth its risk."""
    return mean(np.maximum(arch(batch) - np.maximum(lifts(batch)[1], 0), 0))
