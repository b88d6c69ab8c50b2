"""Follow a commanded velocity and turn rate, stepping to a clock."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..body.symmetry import Symmetry
from ..mdp.batch import Batch, Memory
from ..mdp.task import Start, Task
from ..mdp.terms import velocity_error
from ..util import rng
from ..util.arrays import closeness, column, mean, near, side_by_side, squared_length
from ..util.options import Span, number, option, span
from .stand import Stand, StandOptions
from .stride import arch, dragging, foot_clearances, foot_phases, moving, stepping, stride_errors, swinging

LIFT = 0.1  # of the standing height
STANCE_BEND, SWING_BEND = 0.2, 1.0  # rad
# Strides in a pendulum's time sqrt(height / g): at rest, and more for each unit of Froude's speed v / sqrt(g height).
CADENCE, CADENCE_PER_SPEED = 0.28, 0.16
PATIENCE = 0.5  # s in which the heading's lag is forgiven: long enough to average out the sway of a stride
STANDING = 0.1  # of the commands


@dataclass
class WalkOptions(StandOptions):
    forward: Span = option((0.0, 1.5), "The commanded forward speed in m/s, or a range.", span(-20, 20))
    sideways: Span = option((-0.3, 0.3), "The commanded speed to the left in m/s, or a range.", span(-20, 20))
    turn: Span = option((-0.6, 0.6), "The commanded turn to the left in rad/s, or a range.", span(-10, 10))
    standing: float | None = option(
        None,
        "The share of commands that are to stand still. The default is 0.1 if all three ranges hold zero, else 0.",
        number(0, 1),
    )
    command_interval: float = option(5.0, "Seconds between commands; 0 keeps the first.", number(0, 1e6))


class Walk(Stand):
    swing_share = 0.42  # of a stride

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        anatomy, options = self.anatomy, self.options
        planar = anatomy.root_dofs < 6
        self._ranges = (options.forward, *[(0.0, 0.0) if planar else own for own in (options.sideways, options.turn)])
        may_stand = all(low <= 0 <= high for low, high in self._ranges)
        self._standing = STANDING * may_stand if options.standing is None else options.standing
        self.foot_phases = foot_phases(anatomy)
        self.swing_height = LIFT * anatomy.height

    def start(self, draws: np.ndarray) -> Start:
        start, keys = super().start(draws), rng.episode_keys(draws)
        shares = rng.uniform(keys, np.zeros(len(keys), int), rng.Purpose.COMMAND, 5)
        start.memory.update(command=self._commands(shares), phase=shares[3], heading_error=np.zeros_like(shares[3]))
        return start

    def begin(self, batch: Batch) -> None:
        batch.memory["previous_heading"] = batch.heading

    def cadence(self, batch: Batch) -> np.ndarray:
        """Strides a second."""
        height, speed = self.anatomy.height, np.sqrt(squared_length(batch.command.T[:2]))
        return CADENCE * math.sqrt(self.anatomy.gravity / height) + CADENCE_PER_SPEED / height * speed

    def striding(self, batch: Batch) -> np.ndarray:
        return moving(batch)

    def post_physics_step(self, batch: Batch) -> None:
        drawn = self._commands(rng.uniform(batch.key, batch.steps, rng.Purpose.COMMAND, 5))
        batch.memory["command"] = np.where(batch.every(self.options.command_interval)[:, None], drawn, batch.command)
        (old_x, old_y), (x, y) = batch.previous_heading.T, batch.heading.T
        turn = batch.command.T[2] * self.dt - (old_x * y - old_y * x)
        error = batch.heading_error * math.exp(-self.dt / PATIENCE) + turn
        batch.memory.update(
            phase=(batch.phase + self.cadence(batch) * self.dt) % 1,
            heading_error=error,
            previous_heading=batch.heading,
        )

    def mirrored(self, memory: Memory, symmetry: Symmetry) -> Memory | None:
        """Each foot does what its partner did, so the clock is half a stride on."""
        if any(low != -high for low, high in self._ranges[1:]):
            return None
        return {
            "phase": (memory["phase"] + 0.5) % 1,
            "heading_error": -memory["heading_error"],
            "previous_heading": memory["previous_heading"] * np.array([1, -1], np.float32),
        }

    def objective(self, batch: Batch) -> np.ndarray:
        """The command (forward, sideways, turn), the heading's lag, the clock's cosine and sine, the target height."""
        angle = 2 * np.pi * batch.phase
        return side_by_side(batch.command.T, batch.heading_error, np.cos(angle), np.sin(angle), batch.target_height)

    def meaning(self) -> dict[str, Any]:
        return {"clock": [CADENCE, CADENCE_PER_SPEED], "patience": PATIENCE}

    def _commands(self, shares: np.ndarray) -> np.ndarray:
        """The first three rows of `shares` are for the ranges, and the last decides whether to stand."""
        commands = np.stack([rng.within(own, shares[index]) for index, own in enumerate(self._ranges)])
        return np.where(shares[-1] < self._standing, 0, commands).T


def turn(batch: Batch) -> np.ndarray:
    """The heading keeps up with the commanded turn; 1/2 at a lag of 0.2 rad, which is 0.4 rad/s kept up."""
    return closeness(batch.heading_error**2, 0.2)


def gait(batch: Batch) -> np.ndarray:
    """The share of the feet that are on the ground or off it as the clock says. Told to stand, all belong on it."""
    return mean(abs(batch.foot_contacts.T - swinging(batch)))


def foot_lift(batch: Batch) -> np.ndarray:
    """Each swinging foot follows an arch a tenth of the standing height high; 1/2 when off by 40% of that."""
    lift, clearances = batch.logic.swing_height, foot_clearances(batch)
    return closeness(2 * mean((clearances - lift * arch(batch)) ** 2), 0.4 * lift)


def carriage(batch: Batch) -> np.ndarray:
    """All bodies but shins and soles keep their places about the root; 1/2 when off by 7% of the standing height."""
    anatomy, positions = batch.anatomy, batch.positions
    places = batch.in_heading_frame(positions[:, anatomy.upper_bodies] - positions[:, :1]).T
    misses = places - column(anatomy.places[anatomy.upper_bodies].T)
    return near(mean(squared_length(misses)), 0.07 * anatomy.height)


def footing(batch: Batch) -> np.ndarray:
    """Each foot keeps to a stride of the commanded length; 1/2 when off by 15% of the height, or by half that aside."""
    x, y = stride_errors(batch, batch.anatomy.foot_places, batch.logic.cadence(batch))
    return mean(near(x * x + 4 * y * y, 0.15 * batch.anatomy.height))


def knee_bend(batch: Batch) -> np.ndarray:
    """A knee that is straight at home bends by up to 1 rad while its foot swings; 1/2 when off by 0.3 rad."""
    feet, knees, directions = batch.anatomy.straight_knees
    if not len(feet):
        return 1 + 0 * batch.phase
    bends = (batch.coordinates.T[knees] - batch.anatomy.home_coordinates[knees]) * column(directions)
    return mean(closeness((bends - STANCE_BEND - (SWING_BEND - STANCE_BEND) * arch(batch)[feet]) ** 2, 0.3))


WALK = Task(
    "Walk",
    Walk,
    WalkOptions,
    observe=("root", "joints", "activations", "feet", "objective"),
    reward={
        "alive": 0.1,
        "velocity": 1.2,
        "turn": 0.25,
        "gait": 0.3,
        stepping: 0.8,
        "foot_lift": 0.3,
        "footing": 0.5,
        "knee_bend": 0.3,
        "carriage": 0.4,
        "height": 0.2,
        "upright": 0.2,
        "pose": 0.2,
        dragging: -2.0,
        "torque": -0.1,
        "activation_rate": -0.1,
        "foot_slip": -0.1,
    },
    terminate=("fallen",),
    terms=(turn, gait, foot_lift, footing, knee_bend, carriage),
    reports=(velocity_error,),
    traced=True,
)
