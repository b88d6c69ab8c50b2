"""What Walk and Velocity share: which foot swings when, and where it should be."""

from typing import Any

import numpy as np

from ..body.anatomy import Anatomy
from ..mdp.batch import Batch
from ..util.arrays import column, squared_length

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
    """(feet, N): from 0 to 1 through each foot's swing, and from 1 up in its stance. Told to stand, no foot swings."""
    return np.maximum((batch.phase + batch.logic.foot_phases) % 1 / batch.logic.swing_share, 1 - moving(batch))


def arch(batch: Batch) -> np.ndarray:
    """(feet, N): 1 in the middle of each foot's swing, and 0 in its stance."""
    through = np.minimum(swing(batch), 1)
    return 4 * through * (1 - through)


def foot_clearances(batch: Batch) -> np.ndarray:
    """(feet, N)."""
    return np.minimum.reduce(batch.clearances.T[batch.anatomy.soles])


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
