"""The nearest motion that a robot performs, with its own masses, torque limits, collisions and contact law.

Every rollout is on the robot itself. Only the Jacobians come from a smooth twin: differences of the robot's own steps
cost three times as much, and see a contact only once it is made.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import make_interp_spline

from ...motion.body.joints import Array, length
from ...motion.robot.motion import RobotMotion
from ...motion.robot.trajectory import robot_trajectory
from ...motion.tracking.trajectory import ReferenceTrajectory
from ...native import Rig, Simulator
from ...native.model.parts import Softness
from .correction import Performance, Restart
from .cost import ROBOT
from .falls import LOST
from .finishing import share_of_input
from .ilqr import Optimiser
from .search import Effort, Run, search

VERSION = 1  # changes whenever the same clip, robot, effort and seed would get another error
TWIN_SUBSTEPS = 4
EARLY, FIRMING = 0.005, 0.012  # m: how soon the twin's ground begins to push, and the depth over which it firms up
CLOSE_MM, SHORT = 3.0, 10.0  # mm and s. Over a longer clip, good and bad luck even out
NEAR_MM, LEAST_TRAVEL = 60.0, 0.85  # for a clip to count as performed
STRIDE = 0.5  # s between the points of the root's path, so that its sway is no travel
IN_PLACE = 0.1  # m of travel, under which there is none to cover


@dataclass(frozen=True, eq=False, repr=False)
class RobotCorrection(Performance[RobotMotion]):
    """`clip` is the robot's own, or a person's as it was retargeted."""

    torques: Array = field(kw_only=True)  # (physics steps, servos), in N m

    @cached_property
    def travel(self) -> float | None:
        """The length of the root's level path, as a share of the clip's. None for a clip that stays in place."""
        points = np.linspace(0, len(self.clip.qpos) - 1, math.ceil(self.clip.duration / STRIDE) + 1).round().astype(int)
        wanted, covered = (length(np.diff(own.qpos[points, :2], axis=0)).sum() for own in (self.clip, self.motion))
        return float(covered / wanted) if wanted > IN_PLACE else None

    @property
    def performed(self) -> bool:
        """It did not fall, stayed within 6 cm of the clip on average, and covered 85% of its travel."""
        return not self.fell and self.error_mm < NEAR_MM and (self.travel is None or self.travel >= LEAST_TRAVEL)

    @cached_property
    def finished(self) -> RobotMotion:
        """The performance as it is handed back: within the joints' limits, which give a little, and never fallen."""
        share, ours, theirs = share_of_input(self)[:, None], self.motion.qpos, self.clip.qpos.copy()
        theirs[:, 3:7] *= np.copysign(1, (ours[:, 3:7] * theirs[:, 3:7]).sum(axis=1, keepdims=True))
        qpos = ours + share * (theirs - ours)
        qpos[:, 7:] = qpos[:, 7:].clip(*self.clip.robot.ranges)
        return self.motion.with_qpos(qpos)


def correct_robot_clip(clip: RobotMotion, effort: Effort, seed: int, threads: int) -> RobotCorrection:
    """A robot at its limits can be led astray by one bad footfall. So where the effort allows for backtracking, a
    fall or a short clip with some error gets a second search, and the better one is kept."""
    reference = robot_trajectory(clip)
    optimiser = Optimiser(reference, effort.longest, effort.staleness, seed, threads, smooth_twin(reference), ROBOT)
    first = _as_correction(clip, reference, search(optimiser, effort))
    if not effort.far_horizon or not (first.fell or (first.error_mm > CLOSE_MM and clip.duration <= SHORT)):
        return first
    second = _as_correction(clip, reference, search(optimiser, effort))  # its random numbers have moved on
    return min(first, second, key=lambda own: (len(own.falls), own.error_mm))


def _as_correction(clip: RobotMotion, reference: ReferenceTrajectory, runs: list[Run]) -> RobotCorrection:
    """What is reported is a replay of the controls, and nothing of the search's."""
    rig, step = reference.rig, reference.substeps * reference.rig.dt
    simulator = Simulator(rig, 1, threads=1)
    times, qpos = np.arange(len(clip.qpos)) / clip.fps, np.empty(clip.qpos.shape)
    starts, falls, torques = [], [], []
    for run in runs:
        start, speeds = np.split(run.state[: rig.nq + rig.nv].astype(float), [rig.nq])
        starts.append(Restart(run.first, start + np.pad(reference.origin, (0, rig.nq - 3)), speeds))
        path, forces = _replay(simulator, run, reference.substeps)
        own = slice(*np.searchsorted(times, np.array([run.first, run.end + 1]) * step - 1e-9))
        qpos[own] = make_interp_spline(run.first * step + np.arange(len(path)) * rig.dt, path, 1)(times[own])
        torques.append(forces)
        if run.fall is not None:
            falls.append((min(run.fall * step, clip.duration), min(run.end * step, clip.duration)))
    qpos[:, :3] += reference.origin
    left_out = len(rig.terrain) < len(clip.rig.terrain)
    notes = ("The clip passes through the scene's obstacles, so it is performed without them.",) * left_out
    return RobotCorrection(
        clip,
        replace(clip, qpos=qpos, notes=clip.notes + notes),
        tuple(falls),
        rig,
        starts[0].qpos,
        starts[0].qvel,
        np.concatenate([run.controls for run in runs]),
        reference.substeps,
        tuple(starts[1:]),
        largest_mm=1000 * LOST,
        version=VERSION,
        torques=np.concatenate(torques),
    )


def smooth_twin(reference: ReferenceTrajectory) -> Rig:
    """The same body at a longer step, with rigid contacts that are seen coming, and without dry friction."""
    rig = reference.rig
    assert rig.ground
    dt = reference.substeps * rig.dt / min(TWIN_SUBSTEPS, reference.substeps)
    softness = Softness(solref=(2 * dt, 1.0), solimp=(0.3, 0.95, FIRMING, 0.5, 2.0), margin=EARLY)
    first = 1 + max(geom.priority for geom in rig.geoms)
    grip = max(geom.friction for body in rig.bodies for geom in (rig.ground, *body.geoms))
    ground, *terrain = (
        replace(geom, softness=softness, priority=first, condim=3, friction=grip) for geom in (rig.ground, *rig.terrain)
    )
    static = {geom.name for geom in (ground, *terrain)}
    return rig.replace(
        dt=dt,
        contact_model="rigid",
        integrator="momentum",
        bodies=tuple(
            replace(body, joints=tuple(replace(joint, frictionloss=0.0) for joint in body.joints))
            for body in rig.bodies
        ),
        ground=ground,
        terrain=tuple(terrain),
        pairs=tuple(replace(own, softness=softness) if static & {own.first, own.second} else own for own in rig.pairs),
    )


def _replay(simulator: Simulator, run: Run, substeps: int) -> tuple[Array, Array]:
    """The `qpos` at the start and after each physics step, and each step's torques."""
    rig = simulator.rig
    simulator.set(run.state[: rig.nq], run.state[rig.nq : rig.nq + rig.nv])
    path, torques = [simulator.qpos[0]], []
    for control in run.controls.repeat(substeps, axis=0):
        measured = simulator.step_and_measure(control[None])
        path.append(measured.qpos[0].copy())
        torques.append(measured.actuator_forces[0].copy())
    return np.array(path, float), np.array(torques)
