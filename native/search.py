"""The compiled parts of a trajectory optimiser, for any rig with a free root: iLQR's passes and inverse kinematics.

A state here is a row of `Simulator.get_state`, which begins with `qpos` and `qvel`. A change of state is
x = [1, positions, speeds], and it and the controls are padded with zeros to the sizes `TrajectorySearch.shape`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .extension import SEARCHES
from .kinematics import ForwardKinematics
from .model.description import RigDescription
from .model.parts import Geom
from .rotations import rotate
from .simulator import Simulator


class Targets(NamedTuple):
    """What the cost compares a rollout with. All but the last two have a row for each control step and for the end."""

    positions: np.ndarray  # (steps + 1, bodies, 3)
    states: np.ndarray  # qpos and qvel
    com_velocity: np.ndarray
    lean: np.ndarray  # (steps + 1, 2): where the capture point should be from the reference's own
    foot_velocities: np.ndarray  # (steps + 1, feet, 3)
    stance: np.ndarray  # (steps + 1, feet): how much each of those counts
    controls: np.ndarray  # (steps, nu)
    feet: Sequence[int]  # bodies
    pendulum_time: float  # s: the capture point is the centre of mass plus this times its velocity


class CostWeights(NamedTuple):
    """Before squaring, and relative to a metre of a body's distance from the reference's."""

    huber_delta: float  # m: beyond this, that distance counts in proportion and not as its square
    posture: float  # the bodies about their horizontal centre of mass
    com_velocity: float
    capture_point: float  # relative to the feet
    terminal: float  # multiplies the last at the horizon
    stance_foot: float
    angles: float
    speeds: float
    offsets: float  # of the controls


class TrajectorySearch:
    """It takes one rollout in each of the simulator's worlds, and leaves them in any state."""

    def __init__(self, simulator: Simulator, targets: Targets, substeps: int, memory: int) -> None:
        """The Jacobians of `memory` consecutive steps are kept."""
        rig, dtype = simulator.rig, simulator.batch.layouts.state.number
        masses = {
            "mass_fractions": np.array([body.inertial.mass for body in rig.bodies]) / rig.mass,
            "centres": [body.inertial.pos for body in rig.bodies],
        }
        self.simulator, self.targets = simulator, targets
        self._tables, self._step = targets._asdict() | masses, substeps * simulator.dt
        self._core = self._differentiated = SEARCHES[dtype.name](simulator.batch.capsule(), self._tables, substeps)
        self._twin: Simulator | None = None
        self.shape = states, controls = self._core.shape
        self.jacobians = np.empty((memory, states, controls + states), dtype)  # x' = F [u, x], for step % memory

    def differentiate_on(self, twin: Simulator) -> None:
        """Take the Jacobians from a simulator of the same body, with longer steps or smoother contacts."""
        self._twin, self._blank = twin, twin.get_state(0)
        self._differentiated = type(self._core)(twin.batch.capsule(), self._tables, round(self._step / twin.dt))

    def weigh(self, weights: CostWeights) -> None:
        self.weights = weights
        self._core.weigh(weights._asdict())

    def roll_out(
        self, first: int, starts: np.ndarray, controls: np.ndarray, policies: np.ndarray, nominal: np.ndarray
    ) -> np.ndarray:
        """Each world's cost, under `controls[t, world]` and the policies' feedback on its state less `nominal[t]`.

        That of one that diverged is infinite.
        """
        starts = np.broadcast_to(starts, (self.simulator.num_worlds, starts.shape[-1]))
        return self._core.roll_out(first, starts, controls, policies, nominal)

    def rollout(self, world: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of the last `roll_out`: states, applied controls, and residuals, which begin with the bodies' offsets."""
        return self._core.rollout(world)

    def contacts(self, states: np.ndarray) -> np.ndarray:
        """A number for each state, which changes with the set of points that the ground has just pushed on."""
        layout = self.simulator.batch.layouts.state
        slots = states[:, layout.columns["ground_impulses"]].reshape(len(states), -1, 4)  # a key and an impulse
        return np.square(slots[..., 0] * slots[..., 1:].any(axis=-1), dtype=float).sum(axis=1)

    def linearise(self, steps: np.ndarray, states: np.ndarray, controls: np.ndarray, nudges: np.ndarray) -> None:
        """Renews these steps' Jacobians, by one-sided differences: `nudges` has each position, speed and control's."""
        if self._twin:
            moving = self._twin.rig.nq + self._twin.rig.nv
            states = np.hstack([states[:, :moving], self._blank[:, moving:].repeat(len(states), axis=0)])
        self._differentiated.linearise(states, controls, nudges, self.jacobians, steps % len(self.jacobians))

    def quadratise(self, first: int, states: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """For each state, an upper triangle in x: the cost's gradient, over its Gauss-Newton Hessian."""
        return self._core.quadratise(first, states, residuals)

    def backward_pass(
        self, first: int, costs: np.ndarray, controls: np.ndarray, regularisation: float
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Each step's policy, u = x @ policy, and the first value function. None if a step's problem is not convex."""
        steps, weight = first + np.arange(len(controls)), self.weights.offsets**2
        gradients = weight * (controls - self.targets.controls[steps])
        places = steps % len(self.jacobians)
        return self._core.backward_pass(self.jacobians, places, costs, gradients, weight + regularisation)


class Markers(NamedTuple):
    """Points of a rig, and where they should be."""

    bodies: Sequence[int] | np.ndarray
    offsets: np.ndarray  # (markers, 3): within those bodies
    weights: np.ndarray  # (markers,) or (frames, markers)
    targets: np.ndarray  # (frames, markers, 3)


class Rod(NamedTuple):
    """A capsule, in its body's frame."""

    body: int
    start: np.ndarray
    end: np.ndarray
    radius: float


class Restraints(NamedTuple):
    """What keeps a pose from its markers."""

    ranges: np.ndarray  # (nv, 2)
    rods: Sequence[Rod]
    pairs: Sequence[Sequence[int]]  # of rods that stay apart
    rest_weights: np.ndarray  # (nv,), in metres a radian: how a hinge is drawn to its guess
    steadiness: float = 0.0  # how such a hinge is also drawn to where it was in the last frame
    floor: float = -math.inf  # the height over which the rods stay


def follow_markers(
    kinematics: ForwardKinematics,
    guesses: np.ndarray,
    markers: Markers,
    rotations: np.ndarray,
    weights: np.ndarray,
    restraints: Restraints | None = None,
) -> np.ndarray:
    """A `qpos` for each frame. By default it is within the joints' limits, with the rig's round `pairs` apart.

    `rotations`, (frames, bodies, 3, 3), are wanted with `weights`, in metres a radian for each body.
    """
    core = SEARCHES[kinematics.batch.layouts.state.number.name]
    ranges, rods, pairs, *pulls = restraints or _own_restraints(kinematics.rig)
    return core.inverse_kinematics(
        kinematics.batch.capsule(),
        guesses,
        np.array(list(zip(markers.bodies, markers.offsets, strict=True)), core.marker),
        markers.targets,
        np.broadcast_to(markers.weights, markers.targets.shape[:2]),
        weights,
        rotations,
        ranges,
        np.array(list(map(tuple, rods)), core.rod),
        np.array(pairs, int).reshape(-1, 2),
        *pulls,
    )


def _own_restraints(rig: RigDescription) -> Restraints:
    rods = {
        geom.name: Rod(body, *_ends(geom), geom.size[0])
        for body, own in enumerate(rig.bodies)
        for geom in own.geoms
        if geom.kind in ("sphere", "capsule")
    }
    place = {name: index for index, name in enumerate(rods)}
    pairs = [(place[pair.first], place[pair.second]) for pair in rig.pairs if {pair.first, pair.second} <= place.keys()]
    ranges = np.array([joint.range for joint in rig.joints for _ in range(joint.nv)])
    return Restraints(ranges, list(rods.values()), pairs, np.zeros(rig.nv))


def _ends(geom: Geom) -> tuple[np.ndarray, np.ndarray]:
    half = rotate(geom.quat, (0, 0, geom.size[1] if geom.kind == "capsule" else 0))
    return geom.pos - half, geom.pos + half
