"""How near the actuators and the joints come to their limits, and the actuators' work, from every physics step."""

from typing import Any

import numpy as np

from ...envs.engines.tracing import Trace
from ...native import Rig
from ...native.model.parts import UNLIMITED, Actuator
from .intervals import ratio

NEAR = 0.95  # of the way to a limit


class Nearness:
    """Of some named parts, each of which is at 1 when it is at its limit."""

    def __init__(self, names: list[str], worlds: int, most: float = np.inf) -> None:
        self._names, self._most, self._steps = names, most, np.zeros(worlds)
        self._peaks, self._near = np.zeros((2, worlds, len(names) + 1))  # the last column is of them all

    def add(self, shares: np.ndarray, running: np.ndarray) -> None:
        """`shares` is (worlds, steps, parts)."""
        shares = np.concatenate([shares, shares.max(axis=2, initial=0, keepdims=True)], axis=2)[running]
        self._peaks[running] = np.maximum(self._peaks[running], shares.max(axis=1))
        self._near[running] += (shares >= NEAR).mean(axis=1)
        self._steps += running

    def figures(self, prefix: str, parts: str) -> dict[str, Any]:
        def of(column: int, prefix: str = "") -> dict[str, Any]:
            peak = ratio(f"{prefix}peak", self._peaks[:, column], most=self._most)
            return peak | ratio(f"{prefix}saturation", self._near[:, column], self._steps, most=1)

        each = {name: of(column) for column, name in enumerate(self._names)}
        return of(-1, prefix) | {parts: each} if each else {}


class Limits:
    def __init__(self, rig: Rig, strengths: np.ndarray) -> None:
        """`strengths` is (worlds, actuators): each world's multiple of the rig's forces."""
        self._rig, joints = rig, {joint.name: joint for joint in rig.joints}
        self._gears = np.zeros((rig.nv, rig.nu))
        outer = np.tile(UNLIMITED, (rig.nu, 1))  # a joint's range cuts the force after it is measured
        for index, own in enumerate(rig.actuators):
            self._gears[rig.qvel_slices[own.joint], index] = own.gear[: joints[own.joint].nv]
            if own.gear[0]:
                outer[index] = np.sort(np.divide(joints[own.joint].forcerange, own.gear[0]))
        ranges = np.array([_own_range(own) for own in rig.actuators]).T[:, None]
        self._low, self._high = (ranges * strengths.clip(1e-30)).clip(*outer.T)[:, :, None]
        self._bounded = np.flatnonzero(np.isfinite([self._low[0, 0], self._high[0, 0]]).all(axis=0))
        self._torques = Nearness([rig.actuators[index].name for index in self._bounded], len(strengths), 1)
        self._limited = [joint for joint in rig.joints if joint.limited]
        self._joints = Nearness([joint.name for joint in self._limited], len(strengths))

    def add(self, trace: Trace, running: np.ndarray) -> np.ndarray:
        """Returns each world's mean power in W: the sum of every actuator's |force * speed|."""
        forces = trace.actuator_force.clip(self._low, self._high)
        limits = np.where(forces < 0, self._low, self._high)
        shares = np.divide(forces, limits, out=np.zeros_like(limits), where=limits != 0)
        self._torques.add(shares[..., self._bounded], running)
        self._joints.add(self._joint_shares(trace.qpos), running)
        return abs(forces * (trace.qvel @ self._gears)).sum(axis=2).mean(axis=1)

    def _joint_shares(self, qpos: np.ndarray) -> np.ndarray:
        """0 in the middle of its range. A ball's is its whole angle over its largest."""
        shares = np.zeros((*qpos.shape[:2], len(self._limited)))
        for column, joint in enumerate(self._limited):
            position, (low, high) = qpos[..., self._rig.qpos_slices[joint.name].start], joint.range
            if joint.kind == "ball":
                shares[..., column] = 2 * np.arccos(abs(position).clip(0, 1)) / high
            else:
                shares[..., column] = abs(2 * position - low - high) / (high - low)
        return shares

    def figures(self) -> dict[str, Any]:
        return self._torques.figures("torque_", "actuators") | self._joints.figures("joint_", "joints")


def _own_range(actuator: Actuator) -> np.ndarray:
    """A motor's force is bounded by its control too."""
    if actuator.kp or actuator.kv or not actuator.gain:
        return np.array(actuator.forcerange)
    low, high = actuator.forcerange
    return np.sort(actuator.gain * np.array(actuator.ctrlrange) + actuator.bias).clip(low, high)
