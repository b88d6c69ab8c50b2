"""What the search minimises: half the sum of squared, weighted differences from the script."""

from typing import NamedTuple

import numpy as np

from ...motion.tracking.inverse_dynamics import TOPPLING_RATE
from ...motion.tracking.trajectory import ReferenceTrajectory
from ...native.kinematics import Coordinates, ForwardKinematics


class Priorities(NamedTuple):
    huber: float  # m: beyond this, a joint's distance counts in proportion and not as its square
    weights: dict[str, float]  # before squaring, and relative to a metre of a joint's distance from the clip's


FOLLOWING = Priorities(
    0.12,
    {
        "posture": 1.0,  # the joints about their horizontal centre of mass: better late than fallen
        "drift": 0.3,  # the centre of mass's velocity
        "balance": 1.0,  # the capture point over the feet, which stands for the future that a plan cannot see
        "footing": 0.35,  # a foot that the clip stands on is still: without this, the body tap-dances after a glide
        "angles": 0.06,
        "speeds": 0.005,
        "offsets": 0.06,  # of the PD targets from the base controller's
    },
)
SCRAMBLING = Priorities(0.03, FOLLOWING.weights | {"posture": 2.0, "drift": 0.1, "footing": 0.1})  # to stay up
LAST_BALANCE = 5.0  # times as much at a plan's end
LEAN = 0.7  # how much of the estimated lean is asked for
FIRM_FOOTING = 0.3  # the share of its weight that "footing" has where the clip does not slip
HORIZONTAL = np.array([1, 1, 0], np.float32)


class Cost:
    def __init__(self, script: ReferenceTrajectory, steps: int, rollouts: int, priorities: Priorities) -> None:
        self.script, self.rig = script, script.rig
        self.huber, self.weights = priorities
        self.coordinates = Coordinates(self.rig)
        self.posers = {count: ForwardKinematics(self.rig, (steps + 1) * count, "float32") for count in (1, rollouts)}
        self.shares = np.array([body.inertial.mass / self.rig.mass for body in self.rig.bodies], np.float32)
        self.centres = np.array([body.inertial.pos for body in self.rig.bodies], np.float32)
        self.feet = [index for index, name in enumerate(self.rig.body_names) if name.endswith(("ankle", "foot"))]
        self.over_feet = self.shares.copy()
        self.over_feet[self.feet] -= 1 / len(self.feet)
        self.slips = script.support.slips.repeat(2, axis=1)
        slipping = np.minimum(np.linalg.norm(self.slips, axis=-1) / 0.3, 1)
        self.planted = script.support.planted.repeat(2, axis=1) * (FIRM_FOOTING + (1 - FIRM_FOOTING) * slipping)

    def evaluate(self, first: int, states: np.ndarray, controls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each rollout's cost, and its (steps + 1, rollouts, bodies, 3) differences from the clip's joints."""
        residuals = self._residuals(first, states, controls)
        misses = residuals["positions"]
        squares = np.einsum("...i,...i", misses, misses)
        total = self.huber**2 * (np.sqrt(1 + squares / self.huber**2) - 1).sum(axis=(0, 2))
        for name, weight in self.weights.items():
            values = residuals[name].reshape(*residuals[name].shape[:2], -1)
            total += weight**2 / 2 * np.einsum("tri,tri->r", values, values)
        return total, misses

    def expand(self, first: int, states: np.ndarray, controls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Along one rollout: the gradient in (position, speed, control), and the Gauss-Newton Hessian in the first two.

        The controls' Hessian is the offsets' squared weight. Velocities are taken not to depend on positions.
        """
        nv, count, bodies = self.rig.nv, len(states), len(self.shares)
        residuals = self._residuals(first, states[:, None], controls[:, None])
        residuals = {name: values[:, 0] for name, values in residuals.items()}
        pose = self.posers[1].measured
        centres = pose.positions + np.einsum("fbij,bj->fbi", pose.rotations, self.centres)
        jacobians = self.posers[1].jacobians(np.tile(np.arange(bodies), 2), np.hstack([pose.positions, centres]), [])
        joints = jacobians[:, :bodies]

        def mean(shares: np.ndarray, parts: np.ndarray) -> np.ndarray:
            return (shares @ parts.reshape(count, bodies, -1)).reshape(count, 3, nv)

        gradient = np.zeros((count, 2 * nv + self.rig.nu), np.float32)
        hessian = np.zeros((count, 2 * nv, 2 * nv), np.float32)

        def add(name: str, columns: slice, jacobian: np.ndarray, squared_weight: np.ndarray | None = None) -> None:
            weighted = jacobian * (self.weights[name] ** 2 if squared_weight is None else squared_weight)
            weighted = weighted.reshape(count, -1, jacobian.shape[-1])
            gradient[:, columns] += (residuals[name].reshape(count, 1, -1) @ weighted)[:, 0]
            hessian[:, columns, columns] += jacobian.reshape(weighted.shape).swapaxes(1, 2) @ weighted

        squares = (residuals["positions"] ** 2).sum(axis=-1)[..., None, None]
        centre = mean(self.shares, jacobians[:, bodies:])
        balance = np.concatenate([mean(self.over_feet, joints), centre / TOPPLING_RATE], axis=2)[:, :2]
        add("positions", slice(nv), joints, (1 + squares / self.huber**2) ** -0.5)
        add("posture", slice(nv), joints - (mean(self.shares, joints) * HORIZONTAL[:, None])[:, None])
        add("drift", slice(nv, 2 * nv), centre)
        add("balance", slice(2 * nv), balance * self._balance_scale(first, count))
        add("footing", slice(nv, 2 * nv), joints[:, self.feet] * self.planted[first : first + count, :, None, None])
        for name, columns in (("angles", slice(6, nv)), ("speeds", slice(nv + 3, 2 * nv))):
            gradient[:, columns] += self.weights[name] ** 2 * residuals[name]
            np.einsum("tii->ti", hessian)[:, columns] += self.weights[name] ** 2
        gradient[:-1, 2 * nv :] = self.weights["offsets"] ** 2 * residuals["offsets"]
        return gradient, hessian

    def _balance_scale(self, first: int, count: int) -> np.ndarray:
        scale = np.ones((count, 1, 1), np.float32)
        scale[-1] = LAST_BALANCE if first + count <= self.script.steps else 1
        return scale

    def _residuals(self, first: int, states: np.ndarray, controls: np.ndarray) -> dict[str, np.ndarray]:
        """Unweighted, for (steps + 1, rollouts, ...) states from step `first` on."""
        script, nq, nv = self.script, self.rig.nq, self.rig.nv
        shape, rows = states.shape[:2], np.s_[first : first + len(states), None]
        qpos, qvel = states[..., :nq], states[..., nq : nq + nv]
        pose = self.posers[shape[1]].pose(qpos.reshape(-1, nq), qvel.reshape(-1, nv))
        positions = np.subtract(pose.positions.reshape(*shape, -1, 3), script.positions[rows], order="C")
        feet = pose.velocities[:, self.feet].reshape(*shape, -1, 3) - script.velocities[rows][:, :, self.feet]
        drift = pose.centre_velocity.reshape(*shape, 3) - script.centre_velocity[rows]
        balance = (self.over_feet @ positions + drift / TOPPLING_RATE)[..., :2] - LEAN * script.support.lean[rows]
        return {
            "positions": positions,
            "posture": positions - (self.shares @ positions)[:, :, None] * HORIZONTAL,
            "drift": drift,
            "balance": balance * self._balance_scale(first, len(states)),
            "footing": (feet + self.slips[rows]) * self.planted[rows][..., None],
            "angles": self.coordinates.difference(script.qpos[rows], qpos)[..., 6:],
            "speeds": (qvel - script.qvel[rows])[..., 3:],
            "offsets": controls - script.controls[first : first + len(controls), None],
        }
