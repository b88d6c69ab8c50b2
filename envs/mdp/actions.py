"""What an action in [-1, 1] means to a rig's actuators."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...native import Rig
from ...native.model.actuation import PD_STIFFNESS, force_range, peak_force
from ...native.model.parts import Actuator, Joint
from ...native.util.arguments import LARGEST
from ..body.anatomy import Anatomy
from ..body.symmetry import ANGLE, SHARE, SignedPermutation
from ..util.arrays import column

REACH = (0.3, 1.0)  # rad; the least and the most that an action of 1 moves a PD target


def with_actions(rig: Rig, kind: Any, stiffness: float) -> Rig:
    """Servos that the rig already has keep their gains."""
    factor = stiffness / PD_STIFFNESS
    converted = [
        replace(new, kp=factor * new.kp, gain=factor * new.gain) if new.kp and not old.kp else new
        for old, new in zip(rig.actuators, rig.with_actuators(kind).actuators, strict=True)
    ]
    return rig.replace(actuators=tuple(converted))


class ActionMap:
    """control = centre + span * action."""

    def __init__(self, anatomy: Anatomy, scale: Any, servo_centre: str, reach: np.ndarray | None = None) -> None:
        """An action of 1 changes a control by `scale` (one, or one for each) times its `reach` or half its range."""
        self._anatomy, rig = anatomy, anatomy.rig
        joints = {joint.name: joint for joint in rig.joints}
        self.servos = np.array([bool(own.kp and own.gain) for own in rig.actuators])
        self._per_position, self._per_speed = np.zeros((2, rig.nv, rig.nu))
        self._unbiased = np.zeros(rig.nu)
        for index in np.flatnonzero(self.servos):
            own = rig.actuators[index]
            joint, dofs = joints[own.joint], rig.qvel_slices[own.joint]
            gear = np.array(own.gear[: joint.nv])
            self._per_position[dofs, index] = gear * own.kp / own.gain
            self._per_speed[dofs, index] = gear * (own.kv + joint.damping / (gear @ gear or 1)) / own.gain
            self._unbiased[index] = -own.bias / own.gain
        at_home = self.following(anatomy.home_coordinates.T, np.zeros(rig.nv))[0]
        ranges = [
            _control_range(own, joints[own.joint], home) for own, home in zip(rig.actuators, at_home, strict=True)
        ]
        low, high = np.array(ranges).T
        holding = self.servos & (servo_centre == "home")
        self.centre = np.where(holding, at_home.clip(low, high), (low + high) / 2).astype(np.float32)
        self.span = (scale * ((high - low) / 2 if reach is None else reach)).astype(np.float32)
        self._at_home = at_home
        self.filtered = np.flatnonzero([own.filter != "none" for own in rig.actuators])
        peaks = [peak_force(own, joints[own.joint]) for own in rig.actuators]
        self.per_peak_force = column([1 / peak if 0 < peak < math.inf else 1 for peak in peaks])
        bound_by_joint = [peak < peak_force(own) for peak, own in zip(peaks, rig.actuators, strict=True)]
        self.most_of_peak = column(np.where(bound_by_joint, 1, np.inf))
        """An actuator's force is measured before its joint's range cuts it."""

    @cached_property
    def mirror(self) -> SignedPermutation | None:
        """Of the actions. None unless an action of 0, and its change to 1, do the same on both sides."""
        if (symmetry := self._anatomy.symmetry) is None:
            return None
        rig, forces = symmetry.rig, symmetry.actuators
        sizes = {joint.name: joint.nv for joint in rig.joints}
        levers = np.array([math.hypot(*own.gear[: sizes[own.joint]]) for own in rig.actuators])
        gains, biases = np.array([(own.gain, own.bias) for own in rig.actuators]).T
        idle = levers * (gains * (self.centre - self._at_home) + biases * ~self.servos)  # torques at the home pose
        pushed = levers * gains * self.span
        alike = np.allclose(abs(forces(pushed)), abs(pushed), rtol=SHARE, atol=0)
        if not alike or (abs(forces(idle) - idle) > ANGLE * abs(pushed)).any():
            return None
        return SignedPermutation(forces.index, np.where(forces(pushed) * pushed < 0, -1, 1).astype(np.float32))

    def following(self, coordinates: np.ndarray, speeds: np.ndarray) -> np.ndarray:
        """The servos' controls at which they neither help nor hinder this movement."""
        return coordinates @ self._per_position + speeds @ self._per_speed + self._unbiased

    def activations(self, action: np.ndarray, measured: np.ndarray) -> np.ndarray:
        """In the actions' units: a muscle's lags behind its action, and any other actuator's is its action."""
        muscles, levels = self.filtered, action.copy()
        levels.T[muscles] = (measured.T[muscles] - self.centre[muscles, None]) / self.span[muscles, None]
        return levels


def _control_range(actuator: Actuator, joint: Joint, at_home: float) -> tuple[float, ...]:
    if all(map(math.isfinite, actuator.ctrlrange)):
        return actuator.ctrlrange
    if actuator.kp and actuator.gain:
        half_range = (joint.range[1] - joint.range[0]) / 2
        reach = min(half_range, REACH[0]) if joint.kind == "slide" else float(np.clip(half_range, *REACH))
        reach *= math.hypot(*actuator.gear[: joint.nv]) * actuator.kp / actuator.gain
        return at_home - reach, at_home + reach
    forces = force_range(actuator, joint)
    if all(map(math.isfinite, forces)) and actuator.gain and not actuator.kv:
        return tuple((force - actuator.bias) / actuator.gain for force in forces)
    return -1.0, 1.0


def checked_actions(actions: Any, shape: tuple[int, ...], clipped: bool = True) -> np.ndarray:
    """A new float32 array with a row for each world: within [-1, 1] or, unless `clipped`, within what it can hold."""
    array = np.asarray(actions)
    if array.dtype.kind not in "fiu":
        raise ValueError(f"actions must be an array of numbers, of shape {shape}.")
    if array.shape != shape:
        takers = f"{shape[0]} worlds with {shape[1]} motors" if len(shape) == 2 else f"{shape[0]} motors"
        raise ValueError(f"actions has shape {array.shape}, but {takers} take {shape}.")
    array = array.reshape(-1, shape[-1])
    if not (finite := np.isfinite(array)).all():
        place = tuple(np.argwhere(~finite)[0])
        raise ValueError(f"actions has {array[place]} in row {place[0]}, but must be finite. No world was advanced.")
    if not clipped and array.dtype == np.float32:
        return array.copy()
    return np.ascontiguousarray(
        array.clip(-1, 1) if clipped else array.astype(float).clip(-LARGEST, LARGEST), np.float32
    )
