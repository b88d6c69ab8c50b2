"""A clip's reference trajectory, and the base controller: PD targets with a feedforward from inverse dynamics."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d

from ...native import Rig
from ...native.kinematics import Coordinates, ForwardKinematics
from ...native.rig import checked
from ..body.joints import JOINT_NAMES, SIDES, length
from ..detect.supports import Surface, find_surfaces
from ..motion import Motion
from ..retargeting.reference import retarget
from .human import SOLE, fit_human
from .inverse_dynamics import Support, find_support
from .performer import CONTROL_RATE, PHYSICS_RATE, SUBSTEPS, build_batched_performer, floor_at
from .props import as_terrain, settle

SMOOTHING = 0.02  # s
CENTRE_HEIGHT = 0.9  # m
TELEPORT, SPRINT = 0.5, 12.0  # m in one frame, beyond what this many m/s cover
SOLE_RANGE = (-0.02, 0.015)  # by how much a sole may be thinner or thicker than ours, to meet a stated floor


class BodyLayout(NamedTuple):
    """All that the search knows of a rig's build."""

    feet: tuple[tuple[int, ...], ...]  # each foot's bodies
    trunk: tuple[int, ...]  # the bodies at its ends
    height: float  # m: of the centre of mass, when it stands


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
    substeps: int  # of the rig's `dt`, in a control step
    layout: BodyLayout
    origin: np.ndarray  # (3,): in the clip's coordinates
    surfaces: tuple[Surface, ...] = ()

    @property
    def ground(self) -> float:
        assert self.rig.ground
        return self.rig.ground.pos[2]

    @property
    def steps(self) -> int:
        return len(self.controls)


def build_trajectory(motion: Motion, batched: bool = False, supports: bool = False) -> ReferenceTrajectory:
    """In the clip's coordinates, but starting over the origin: the search works in float32.

    A `batched` one is for the tracker, whose body can share a simulator with others. With `supports`, the steps and
    seats that the clip implies are the rig's terrain.
    """
    surfaces = find_surfaces(motion.positions, motion.fps, motion.floor_height) if supports else []
    origin = motion.positions[0, 0] * (1, 1, 0) * (not surfaces)  # moved terrain would round otherwise in a replay
    leaps = np.zeros((len(motion.positions), 3)) if batched else _teleports(motion)
    smooth = _smoothed(motion, origin + leaps[:, None])
    if batched:
        retargeted = retarget(smooth, proportions="clip", travel=False, refine=False)
        rig = build_batched_performer(retargeted.rig, _floor(motion, retargeted.ground))
        qpos = retargeted.qpos.copy()
        qpos[:, 2] += retargeted.ground
    else:
        human, qpos, level = fit_human(smooth)
        if surfaces:
            surfaces, level = settle(human, qpos, PHYSICS_RATE, surfaces, motion.floor_height)
        ground = floor_at(_floor(motion, level), SOLE)
        rig = checked(human.replace(ground=ground, terrain=as_terrain(surfaces, ground)))

    # The integrator's velocity is the one that led to a pose, so these are backward differences.
    coordinates = Coordinates(rig)
    qvel = coordinates.difference(qpos[:-1], qpos[1:]) * PHYSICS_RATE
    qvel = np.concatenate([qvel[:1], qvel])
    targets = _pd_targets(rig, coordinates.flatten(qpos[1:]), qvel[1:])
    knots = slice(None, None, SUBSTEPS)
    kinematics = ForwardKinematics(rig, len(qpos[knots]))
    measured = kinematics.pose(qpos[knots], qvel[knots])
    support = find_support(kinematics, CONTROL_RATE, surfaces)
    limits = np.array([motor.forcerange[1] for motor in rig.actuators])
    targets += ((support.torques[:-1] + support.torques[1:]) / 2)[:, 6:].clip(-limits, limits) / [
        motor.kp for motor in rig.actuators
    ]
    leaps = leaps[np.rint(np.arange(len(targets) + 1) * motion.fps / CONTROL_RATE).astype(int).clip(max=len(leaps) - 1)]
    positions = smooth.positions[knots][:, [JOINT_NAMES.index(name) for name in rig.body_names]] + leaps[:, None]
    return ReferenceTrajectory(
        rig,
        positions.astype(np.float32),
        (qpos[knots] + np.pad(leaps, ((0, 0), (0, rig.nq - 3)))).astype(np.float32),
        qvel[knots].astype(np.float32),
        measured.velocities.astype(np.float32),
        (measured.centre_of_mass + leaps).astype(np.float32),
        measured.centre_velocity.astype(np.float32),
        measured.clearances.min(axis=1) + leaps[:, 2],
        Support(*(values.astype(np.float32) for values in support)),
        targets.astype(np.float32),
        SUBSTEPS,
        _layout(rig),
        origin,
        tuple(surfaces),
    )


def _floor(motion: Motion, level: float) -> float:
    """`level` is where the soles rest."""
    return level if motion.floor is None else motion.floor + float(np.clip(level - motion.floor, *SOLE_RANGE))


def _layout(rig: Rig) -> BodyLayout:
    place = rig.body_names.index
    feet = tuple((place(f"{side}_ankle"), place(f"{side}_foot")) for side in SIDES)
    return BodyLayout(feet, (place("pelvis"), place("neck")), CENTRE_HEIGHT)


def _teleports(motion: Motion) -> np.ndarray:
    """(frames, 3): the sum so far of the pelvis's steps that no body could take. Smoothed, they would ring for long."""
    steps = np.diff(motion.positions[:, 0], axis=0, prepend=motion.positions[:1, 0])
    return np.cumsum(steps * (length(steps) > TELEPORT + SPRINT / motion.fps)[:, None], axis=0)


def _smoothed(motion: Motion, origin: np.ndarray) -> Motion:
    """At the physics rate, for a whole number of control steps. Ends keep their velocity."""
    steps = max(math.ceil(motion.duration * CONTROL_RATE - 1e-6), 3)
    fine = math.ceil(max(motion.fps / PHYSICS_RATE - 1e-3, 1))  # smoothing comes before any frame is left out
    times = np.arange(steps * SUBSTEPS * fine + 1) / (PHYSICS_RATE * fine)
    given = motion.positions - origin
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
