"""A clip's reference trajectory, and the base controller: PD targets with a feedforward from inverse dynamics."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d

from ...native import Rig
from ...native.kinematics import Coordinates, ForwardKinematics
from ..body.joints import JOINT_NAMES
from ..motion import Motion
from ..retargeting.reference import retarget
from .inverse_dynamics import Support, find_support
from .performer import CONTROL_RATE, PHYSICS_RATE, SUBSTEPS, build_batched_performer, build_performer

SMOOTHING = 0.02  # s
SOLE_RANGE = (-0.02, 0.015)  # by how much a sole may be thinner or thicker than ours, to meet a stated floor


@dataclass(frozen=True, eq=False)
class ReferenceTrajectory:
    """A row for each control step and for the end. Bodies are in the rig's order."""

    rig: Rig
    positions: np.ndarray  # (steps + 1, bodies, 3): the clip's joints
    qpos: np.ndarray
    qvel: np.ndarray
    velocities: np.ndarray  # (steps + 1, bodies, 3)
    centre: np.ndarray  # (steps + 1, 3): of mass
    centre_velocity: np.ndarray  # (steps + 1, 3)
    clearance: np.ndarray  # (steps + 1,): of the lowest point
    support: Support
    controls: np.ndarray  # (steps, nu): the base controller's PD targets

    @property
    def ground(self) -> float:
        assert self.rig.ground
        return self.rig.ground.pos[2]

    @property
    def steps(self) -> int:
        return len(self.controls)


def build_trajectory(motion: Motion, batched: bool = False) -> ReferenceTrajectory:
    """In the clip's coordinates, but starting over the origin: the search works in float32.

    A `batched` one is for the tracker. Its body can share a simulator with others, and its poses are not refined.
    """
    smooth = _smoothed(motion)
    retargeted = retarget(smooth, proportions="clip", travel=False, refine=not batched)
    ground = retargeted.ground
    if motion.floor is not None:
        ground = motion.floor + float(np.clip(ground - motion.floor, *SOLE_RANGE))
    rig = (build_batched_performer if batched else build_performer)(retargeted.rig, ground)
    qpos = retargeted.qpos.copy()
    qpos[:, 2] += retargeted.ground

    # The integrator's velocity is the one that led to a pose, so these are backward differences.
    coordinates = Coordinates(rig)
    qvel = coordinates.difference(qpos[:-1], qpos[1:]) * PHYSICS_RATE
    qvel = np.concatenate([qvel[:1], qvel])
    targets = _pd_targets(rig, coordinates.flatten(qpos[1:]), qvel[1:])
    knots = slice(None, None, SUBSTEPS)
    kinematics = ForwardKinematics(rig, len(qpos[knots]))
    measured = kinematics.pose(qpos[knots], qvel[knots])
    support = find_support(kinematics, CONTROL_RATE)
    limits = np.array([motor.forcerange[1] for motor in rig.actuators])
    targets += ((support.torques[:-1] + support.torques[1:]) / 2)[:, 6:].clip(-limits, limits) / [
        motor.kp for motor in rig.actuators
    ]
    return ReferenceTrajectory(
        rig,
        smooth.positions[knots][:, [JOINT_NAMES.index(name) for name in rig.body_names]].astype(np.float32),
        qpos[knots].astype(np.float32),
        qvel[knots].astype(np.float32),
        measured.velocities.astype(np.float32),
        measured.centre_of_mass.astype(np.float32),
        measured.centre_velocity.astype(np.float32),
        measured.clearances.min(axis=1),
        Support(*(values.astype(np.float32) for values in support)),
        targets.astype(np.float32),
    )


def start_of(motion: Motion) -> np.ndarray:
    return motion.positions[0, 0] * (1, 1, 0)


def _smoothed(motion: Motion) -> Motion:
    """From over the origin, at the physics rate, for a whole number of control steps. Ends keep their velocity."""
    steps = max(math.ceil(motion.duration * CONTROL_RATE - 1e-6), 3)
    fine = math.ceil(max(motion.fps / PHYSICS_RATE - 1e-3, 1))  # smoothing comes before any frame is left out
    times = np.arange(steps * SUBSTEPS * fine + 1) / (PHYSICS_RATE * fine)
    given = motion.positions - start_of(motion)
    spline = make_interp_spline(np.arange(len(given)) / motion.fps, given, bc_type="natural", check_finite=False)
    positions, beyond = spline(np.minimum(times, motion.duration)), times > motion.duration
    positions[beyond] += (times[beyond] - motion.duration)[:, None, None] * spline(motion.duration, 1)
    sigma = SMOOTHING * PHYSICS_RATE * fine
    pad = math.ceil(4 * sigma)
    padded = np.pad(positions, ((pad, pad), (0, 0), (0, 0)), mode="reflect", reflect_type="odd")
    return Motion.from_positions(gaussian_filter1d(padded, sigma, axis=0)[pad:-pad:fine], PHYSICS_RATE)


def _pd_targets(rig: Rig, angles: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """The targets at which the motors, and the joints' own damping, do nothing to a body that follows these poses."""
    damping = {joint.name: joint.damping for joint in rig.joints}
    lead = np.array([(motor.kv + damping[motor.joint]) / motor.kp for motor in rig.actuators])
    return (angles[:, 6:] + lead * speeds[:, 6:]).reshape(-1, SUBSTEPS, rig.nu).mean(axis=1)
