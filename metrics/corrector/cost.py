"""The tracking cost: half the sum of squared, weighted residuals, and a pseudo-Huber loss on the joints' positions."""

from typing import Literal, NamedTuple

import numpy as np

from ...motion.tracking.inverse_dynamics import PENDULUM_FREQUENCY
from ...motion.tracking.trajectory import ReferenceTrajectory
from ...native.kinematics import Coordinates, ForwardKinematics


class CostWeights(NamedTuple):
    huber_delta: float  # m: beyond this, a joint's distance counts in proportion and not as its square
    terms: dict[str, float]  # before squaring, and relative to a metre of a joint's distance from the clip's


TRACKING = CostWeights(
    0.12,
    {
        "posture": 1.0,  # the joints about their horizontal centre of mass: better late than fallen
        "com_velocity": 0.3,  # of the centre of mass
        "capture_point": 1.0,  # relative to the feet. It stands for the future beyond the horizon
        "stance_foot": 0.35,  # a foot that the clip stands on is still, or the body would follow a glide by shuffling
        "angles": 0.06,
        "speeds": 0.005,
        "offsets": 0.06,  # of the PD targets from the base controller's
    },
)
# For the retry after a fall: the feet may step, and the posture counts for more than the place.
RECOVERY = CostWeights(0.03, TRACKING.terms | {"posture": 2.0, "com_velocity": 0.1, "stance_foot": 0.1})
TERMINAL_SCALE = 5.0  # of the capture point's residual at the horizon
LEAN_FRACTION = 0.7  # how much of the estimated lean is asked for
LEAST_STANCE_WEIGHT = 0.3  # the share of its weight that "stance_foot" has where the clip does not slip
HORIZONTAL = np.array([1, 1, 0], np.float32)


class Cost:
    def __init__(
        self,
        reference: ReferenceTrajectory,
        steps: int,
        rollouts: int,
        weights: CostWeights,
        precision: Literal["float32", "float64"] = "float32",
    ) -> None:
        self.reference, self.rig = reference, reference.rig
        self.huber_delta, self.weights = weights
        self.coordinates = Coordinates(self.rig)
        self.kinematics = {
            count: ForwardKinematics(self.rig, (steps + 1) * count, precision) for count in (1, rollouts)
        }
        self.mass_fractions = np.array([body.inertial.mass / self.rig.mass for body in self.rig.bodies], precision)
        self.centres = np.array([body.inertial.pos for body in self.rig.bodies], precision)
        self.feet = [index for index, name in enumerate(self.rig.body_names) if name.endswith(("ankle", "foot"))]
        self.over_feet = self.mass_fractions.copy()
        self.over_feet[self.feet] -= 1 / len(self.feet)
        self.slips = reference.support.slips.repeat(2, axis=1)
        slipping = np.minimum(np.linalg.norm(self.slips, axis=-1) / 0.3, 1)
        self.stance = reference.support.stance.repeat(2, axis=1) * (
            LEAST_STANCE_WEIGHT + (1 - LEAST_STANCE_WEIGHT) * slipping
        )

    def evaluate(self, first: int, states: np.ndarray, controls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each rollout's cost, and its (steps + 1, rollouts, bodies, 3) differences from the clip's joints."""
        residuals = self._residuals(first, states, controls)
        deviations = residuals["positions"]
        squares = np.einsum("...i,...i", deviations, deviations)
        total = self.huber_delta**2 * (np.sqrt(1 + squares / self.huber_delta**2) - 1).sum(axis=(0, 2))
        for name, weight in self.weights.items():
            values = residuals[name].reshape(*residuals[name].shape[:2], -1)
            total += weight**2 / 2 * np.einsum("tri,tri->r", values, values)
        return total, deviations

    def quadratise(self, first: int, states: np.ndarray, controls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Along one rollout: the gradient in (position, speed, control), and the Gauss-Newton Hessian in the first two.

        The controls' Hessian is the offsets' squared weight. Velocities are taken not to depend on positions, and
        the angles' Jacobian to be the identity, which leaves their gradient exact.
        """
        nv, count, bodies = self.rig.nv, len(states), len(self.mass_fractions)
        residuals = self._residuals(first, states[:, None], controls[:, None])
        residuals = {name: values[:, 0] for name, values in residuals.items()}
        pose = self.kinematics[1].measured
        centres = pose.positions + np.einsum("fbij,bj->fbi", pose.rotations, self.centres)
        jacobians = self.kinematics[1].jacobians(
            np.tile(np.arange(bodies), 2), np.hstack([pose.positions, centres]), []
        )
        joints = jacobians[:, :bodies]

        def mean(fractions: np.ndarray, parts: np.ndarray) -> np.ndarray:
            return (fractions @ parts.reshape(count, bodies, -1)).reshape(count, 3, nv)

        gradient = np.zeros((count, 2 * nv + self.rig.nu), states.dtype)
        hessian = np.zeros((count, 2 * nv, 2 * nv), states.dtype)

        def add(name: str, columns: slice, jacobian: np.ndarray, squared_weight: np.ndarray | None = None) -> None:
            weighted = jacobian * (self.weights[name] ** 2 if squared_weight is None else squared_weight)
            weighted = weighted.reshape(count, -1, jacobian.shape[-1])
            gradient[:, columns] += (residuals[name].reshape(count, 1, -1) @ weighted)[:, 0]
            hessian[:, columns, columns] += jacobian.reshape(weighted.shape).swapaxes(1, 2) @ weighted

        squares = (residuals["positions"] ** 2).sum(axis=-1)[..., None, None]
        centre = mean(self.mass_fractions, jacobians[:, bodies:])
        capture_point = np.concatenate([mean(self.over_feet, joints), centre / PENDULUM_FREQUENCY], axis=2)[:, :2]
        add("positions", slice(nv), joints, (1 + squares / self.huber_delta**2) ** -0.5)
        add("posture", slice(nv), joints - (mean(self.mass_fractions, joints) * HORIZONTAL[:, None])[:, None])
        add("com_velocity", slice(nv, 2 * nv), centre)
        add("capture_point", slice(2 * nv), capture_point * self._terminal_scale(first, count))
        add("stance_foot", slice(nv, 2 * nv), joints[:, self.feet] * self.stance[first : first + count, :, None, None])
        for name, columns in (("angles", slice(6, nv)), ("speeds", slice(nv + 3, 2 * nv))):
            gradient[:, columns] += self.weights[name] ** 2 * residuals[name]
            np.einsum("tii->ti", hessian)[:, columns] += self.weights[name] ** 2
        gradient[:-1, 2 * nv :] = self.weights["offsets"] ** 2 * residuals["offsets"]
        return gradient, hessian

    def _terminal_scale(self, first: int, count: int) -> np.ndarray:
        scale = np.ones((count, 1, 1), np.float32)
        scale[-1] = TERMINAL_SCALE if first + count <= self.reference.steps else 1
        return scale

    def _residuals(self, first: int, states: np.ndarray, controls: np.ndarray) -> dict[str, np.ndarray]:
        """Unweighted, for (steps + 1, rollouts, ...) states from step `first` on."""
        reference, nq, nv = self.reference, self.rig.nq, self.rig.nv
        shape, rows = states.shape[:2], np.s_[first : first + len(states), None]
        qpos, qvel = states[..., :nq], states[..., nq : nq + nv]
        pose = self.kinematics[shape[1]].pose(qpos.reshape(-1, nq), qvel.reshape(-1, nv))
        positions = np.subtract(pose.positions.reshape(*shape, -1, 3), reference.positions[rows], order="C")
        feet = pose.velocities[:, self.feet].reshape(*shape, -1, 3) - reference.velocities[rows][:, :, self.feet]
        com_velocity = pose.centre_velocity.reshape(*shape, 3) - reference.centre_velocity[rows]
        capture_point = (self.over_feet @ positions + com_velocity / PENDULUM_FREQUENCY)[
            ..., :2
        ] - LEAN_FRACTION * reference.support.lean[rows]
        return {
            "positions": positions,
            "posture": positions - (self.mass_fractions @ positions)[:, :, None] * HORIZONTAL,
            "com_velocity": com_velocity,
            "capture_point": capture_point * self._terminal_scale(first, len(states)),
            "stance_foot": (feet + self.slips[rows]) * self.stance[rows][..., None],
            "angles": self.coordinates.difference(reference.qpos[rows], qpos)[..., 6:],
            "speeds": (qvel - reference.qvel[rows])[..., 3:],
            "offsets": controls - reference.controls[first : first + len(controls), None],
        }
