"""Follow a commanded velocity and turn rate, stepping to a clock."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import chance
from ..arrays import closeness, column, mean, side_by_side, squared_length, within_bounds
from ..batch import Batch, Memory
from ..options import Span, number, option, span
from ..task import Start, Task
from ..terms import velocity_error
from .stand import Stand, StandOptions

SWING = 0.42  # of a stride
LIFT = 0.1  # of the standing height
# Strides in a pendulum's time sqrt(height / g): at rest, and more for each unit of Froude's speed v / sqrt(g height).
CADENCE, CADENCE_PER_SPEED = 0.28, 0.16
LEASH = 1.0  # rad; the heading that is asked for waits for a rig that lags by more


@dataclass
class WalkOptions(StandOptions):
    forward: Span = option((0.0, 1.5), "The commanded forward speed in m/s, or a range.", span(-20, 20))
    sideways: Span = option((-0.3, 0.3), "The commanded speed to the left in m/s, or a range.", span(-20, 20))
    turn: Span = option((-0.6, 0.6), "The commanded turn to the left in rad/s, or a range.", span(-10, 10))
    command_interval: float = option(5.0, "Seconds between commands; 0 keeps the first.", number(0, 1e6))


class Walk(Stand):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        anatomy, options = self.anatomy, self.options
        planar = anatomy.root_dofs < 6
        self._ranges = (options.forward, *[(0.0, 0.0) if planar else own for own in (options.sideways, options.turn)])
        self._interval = math.ceil(options.command_interval / self.dt - 1e-6)
        # Neighbours along a side and across the body take turns: a walk on two legs, a trot on four, tripods on six.
        ahead, left = anatomy.foot_places[:, 0], anatomy.foot_places[:, 1] > 1e-3 * anatomy.height
        turns = np.zeros(len(left))
        for side in (False, True):
            turns[left == side] = np.argsort(np.argsort(-ahead[left == side], stable=True)) + side
        self.foot_phases = column(turns % 2 / 2)

    def start(self, draws: np.ndarray) -> Start:
        start, keys = super().start(draws), chance.episode_keys(draws)
        shares = chance.uniform(keys, np.zeros(len(keys), int), chance.Purpose.COMMAND, 4)
        start.memory.update(command=self._commands(shares), phase=shares[3], heading_error=np.zeros_like(shares[3]))
        return start

    def begin(self, batch: Batch) -> None:
        batch.memory["previous_heading"] = batch.heading

    def advance(self, batch: Batch) -> None:
        height, gravity, command = self.anatomy.height, self.anatomy.gravity, batch.command.T
        cadence = CADENCE * math.sqrt(gravity / height) + CADENCE_PER_SPEED / height * np.sqrt(
            squared_length(command[:2])
        )
        (old_x, old_y), (x, y) = batch.previous_heading.T, batch.heading.T
        error = batch.heading_error + command[2] * self.dt - (old_x * y - old_y * x)
        batch.memory.update(
            phase=_fraction(batch.phase + cadence * self.dt),
            heading_error=within_bounds(error, LEASH),
            previous_heading=batch.heading,
        )

    def plan(self, memory: Memory) -> bool:
        if self._interval and (due := np.flatnonzero(memory["steps"] % self._interval == 0)).size:
            shares = chance.uniform(memory["key"][due], memory["steps"][due], chance.Purpose.COMMAND, 3)
            memory["command"][due] = self._commands(shares)
        return False

    def objective(self, batch: Batch) -> np.ndarray:
        """The command (forward, sideways, turn), the heading's lag, the clock's cosine and sine, the target height."""
        angle = 2 * np.pi * batch.phase
        return side_by_side(batch.command.T, batch.heading_error, np.cos(angle), np.sin(angle), batch.target_height)

    def meaning(self) -> dict[str, Any]:
        return {"clock": [CADENCE, CADENCE_PER_SPEED], "leash": LEASH}

    def _commands(self, shares: np.ndarray) -> np.ndarray:
        return np.array([chance.within(own, shares[index]) for index, own in enumerate(self._ranges)]).T


def _fraction(values: np.ndarray) -> np.ndarray:
    return values - np.floor(values)


def _swing(batch: Batch) -> np.ndarray:
    """(feet, N): from 0 to 1 through each foot's swing, and above 1 in its stance."""
    return _fraction(batch.phase + batch.goal.foot_phases) / SWING


def turn(batch: Batch) -> np.ndarray:
    """The heading keeps up with the commanded turn; 1/2 at a lag of 0.3 rad."""
    return closeness(batch.heading_error**2, 0.3)


def gait(batch: Batch) -> np.ndarray:
    """The share of the feet that are on the ground or off it as the clock says."""
    return mean(abs(batch.foot_contacts.T - (_swing(batch) < 1)))


def foot_lift(batch: Batch) -> np.ndarray:
    """Each swinging foot follows an arch a tenth of the standing height high; 1/2 when off by 40% of that."""
    lift, swing = LIFT * batch.anatomy.height, np.minimum(_swing(batch), 1)
    clearances = np.minimum.reduce(batch.clearances.T[batch.anatomy.soles])
    return closeness(2 * mean((clearances - 4 * lift * swing * (1 - swing)) ** 2), 0.4 * lift)


WALK = Task(
    "Walk",
    Walk,
    WalkOptions,
    observe=("root", "joints", "activations", "feet", "objective"),
    reward={
        "alive": 0.1,
        "velocity": 0.6,
        "turn": 0.15,
        "gait": 0.3,
        "foot_lift": 0.3,
        "height": 0.1,
        "upright": 0.1,
        "pose": 0.15,
        "torque": -0.1,
        "activation_rate": -0.1,
        "foot_slip": -0.1,
    },
    terminate=("fallen",),
    terms=(turn, gait, foot_lift),
    reports=(velocity_error,),
)
