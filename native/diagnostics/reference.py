# pyright: reportAttributeAccessIssue=false
"""MuJoCo's own simulation of a model file: what `surefoot check` judges a rig by."""

from dataclasses import asdict
from pathlib import Path

import mujoco
import numpy as np

from ..io.loading import NOT_FUSED, prepared_spec
from ..io.spec.compiler import compile_spec, quietly
from ..io.spec.document import Sources
from ..model.parts import Geom
from ..rig import Rig

ITERATIONS = 100  # of Newton's method. Files made for a GPU stop after a few, far from the solution
FASTEST = 1e5  # the norm of `qvel` at which a `Simulator` counts a world as diverged
ACTUATION = int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
RESTARTS = [int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{own}")) for own in ("QPOS", "QVEL", "QACC")]


def compile_file(path: Path, rig: Rig) -> mujoco.MjModel:
    """The file with its whole meshes, and with the floor that `rig` may have been given."""
    sources = Sources(path)
    root = sources.read(path)
    spec, _, notes = prepared_spec(root, sources)
    if root.tag == "robot":
        spec.worldbody.bodies[0].pos = rig.bodies[0].pos
    else:
        spec.compiler.fusestatic = NOT_FUSED in notes
    if rig.ground and all(geom.type != mujoco.mjtGeom.mjGEOM_PLANE for geom in spec.geoms):
        _add_floor(spec, rig.ground)
    return compile_spec(spec, sources)


def _add_floor(spec: mujoco.MjSpec, floor: Geom) -> None:
    """Whatever is not given here would come from the file's defaults."""
    kept = {name: getattr(floor, name) for name in ("pos", "quat", "condim", "contype", "conaffinity", "priority")}
    friction = floor.friction, floor.spin_friction, floor.roll_friction
    shape = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (0, 0, 1), "gap": 0}
    spec.worldbody.add_geom(**shape, **kept, **asdict(floor.softness), friction=friction)


class Reference:
    """Worlds of a compiled model, with those of a `Simulator`'s methods that the trials use."""

    def __init__(self, model: mujoco.MjModel, dt: float) -> None:
        """It takes the model over, and solves its constraints to convergence."""
        self.model, self._flags = model, model.opt.disableflags & ~int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
        self.file_iterations = int(model.opt.iterations)
        model.opt.timestep, model.opt.solver, model.opt.disableflags = dt, mujoco.mjtSolver.mjSOL_NEWTON, self._flags
        model.opt.iterations, model.opt.ls_iterations, model.opt.tolerance = ITERATIONS, 50, 1e-10
        self._filtered = model.actuator_actadr >= 0
        self._worlds: list[mujoco.MjData] = []
        self.diverged = np.zeros(0, bool)

    def set(self, qpos: np.ndarray, qvel: np.ndarray, *, powered: bool = True) -> None:
        """A fresh world for each row."""
        self.model.opt.disableflags = self._flags | (0 if powered else ACTUATION)
        self._worlds, self.diverged = [mujoco.MjData(self.model) for _ in qpos], np.zeros(len(qpos), bool)
        for data, *state in zip(self._worlds, qpos, qvel, strict=True):
            data.qpos, data.qvel = state

    def step(self, ctrl: np.ndarray, substeps: int) -> np.ndarray:
        """Returns `qpos` after each step, (substeps, worlds, nq). A diverged world stays where this call found it."""
        poses = np.repeat(self.qpos[None], substeps, axis=0)
        with quietly():
            for index in np.flatnonzero(~self.diverged):
                data, start = self._worlds[index], poses[0, index].copy()
                data.ctrl = ctrl[index]
                if not self._advance(data, poses[:, index]):
                    data.qpos, data.qvel, poses[:, index], self.diverged[index] = start, 0, start, True
        return poses

    def _advance(self, data: mujoco.MjData, poses: np.ndarray) -> bool:
        """Whether it stayed bounded. MuJoCo restarts a world that does not, and counts a warning."""
        qpos, qvel = data.qpos, data.qvel
        warnings = data.warning.number
        for pose in poses:
            try:
                mujoco.mj_step(self.model, data)
            except mujoco.FatalError:
                return False
            if not qvel @ qvel < FASTEST**2:
                return False
            pose[:] = qpos
        return not warnings[RESTARTS].any()

    @property
    def qpos(self) -> np.ndarray:
        return np.array([data.qpos for data in self._worlds])

    @property
    def qvel(self) -> np.ndarray:
        return np.array([data.qvel for data in self._worlds])

    @property
    def activations(self) -> np.ndarray:
        """One for each actuator, as `Simulator.set` takes them."""
        values = np.zeros((len(self._worlds), self.model.nu))
        values[:, self._filtered] = [data.act for data in self._worlds]
        return values
