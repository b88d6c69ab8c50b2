# pyright: reportAttributeAccessIssue=false
"""Worlds that are stored as Surefoot's rows, and stepped by MuJoCo.

Each call loads the rows into MuJoCo and writes back what it made of them. So everything that sets, copies or saves
worlds works as it is, and a saved state continues exactly.
"""

from contextlib import suppress

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError
from numpy.typing import ArrayLike

from ...native.diagnostics.reference import FASTEST
from ...native.extension import Delay, SolverBatch
from ...native.io.spec.compiler import quietly
from ...native.util.arguments import rows_of
from .mujoco_model import Translation
from .tracing import Trace

PROPORTIONS = ("offset", "anchor", "shape", "ground")
SCALES = ("inertia", "friction", "strength", "stiffness", "damping")
STORED = ("qpos", "qvel", "diverged")
PER_BODY = ("xpos", "xmat", "xipos", "cinert", "cvel", "cacc", "cfrc_ext", "cfrc_int")


class MujocoBatch(SolverBatch):
    trace: Trace | None = None

    def __init__(self, like: SolverBatch, parameters: np.ndarray, threads: int, translation: Translation) -> None:
        super().__init__(like.tables, like.layouts, parameters, like.count, threads)
        self._model, self._division = translation.model, translation.division
        self._forces = np.zeros((self.count, 2, self._model.nbody - 1, 3))  # the ground's and the rig's own
        self._original, self._filtered = parameters, self._model.actuator_actadr >= 0
        self._data = mujoco.MjData(self._model)
        self._open(threads, persistent=False)

    def _open(self, threads: int, persistent: bool) -> None:
        """A persistent batch keeps each world's `mjData`, which takes megabytes."""
        self._worlds = Batch(self._model, self.count, threads, persistent)
        self._readings, self._actuator_forces = map(self._worlds.bind, ("sensordata", "actuator_force"))
        self._loaded = np.tile(self._original, self.count)

    def write_state(self, worlds: np.ndarray, rows: np.ndarray) -> None:
        super().write_state(worlds, rows)
        self._forces[worlds] = 0

    def copy(self, sources: np.ndarray, targets: np.ndarray) -> None:
        super().copy(sources, targets)
        self._forces[targets] = self._forces[sources]

    def step(self, ctrl: ArrayLike, substeps: int, delay: Delay = None) -> None:
        worlds, shape = self._worlds, (self._model.nu,)
        controls = rows_of("ctrl", ctrl, self.count, shape)[:, None]
        if delay:
            late = np.arange(substeps * self._division) < self._division * np.reshape(delay[1], (-1, 1))
            controls = np.where(late[..., None], rows_of("before", delay[0], self.count, shape)[:, None], controls)
        state, steps = self._load(), substeps * self._division
        running = state["diverged"][:, 0] == 0
        records = {name: np.zeros((running.sum(), steps, state[name].shape[1])) for name in Trace._fields}
        with quietly(), suppress(SimulationError):
            worlds.rollout(steps, controls[running], record=Trace._fields, ids=running, out=records)
        with np.errstate(all="ignore"):  # MuJoCo stops a world at its first warning
            bounded = np.linalg.norm(worlds.qvel, axis=1) < FASTEST
        sound = running & bounded & (worlds.status == 0) & ~worlds.warning[..., 1].any(axis=1)
        self._store(state, sound)
        self.trace = Trace(*(self.read_state(self.all, name)[:, None].repeat(steps, axis=1) for name in Trace._fields))
        for values, recorded in zip(self.trace, records.values(), strict=True):
            values[sound] = recorded[sound[running]]

    def step_and_measure(self, ctrl: ArrayLike, substeps: int, delay: Delay = None) -> dict[str, np.ndarray]:
        self.step(ctrl, substeps, delay)
        return self.measure()

    def measure(self, count: int | None = None) -> dict[str, np.ndarray]:
        """Poses, velocities and clearances follow from the state alone. The forces are of MuJoCo's contacts."""
        measured = super().measure(count)
        measured["ground_forces"][:], measured["self_forces"][:] = self._forces[:count].swapaxes(0, 1)
        return measured

    def dynamics(
        self, fields: tuple[str, ...], ctrl: ArrayLike | None = None, substeps: int = 0
    ) -> dict[str, np.ndarray]:
        """The forces and accelerations of bodies are those that `mj_rnePostConstraint` then gives."""
        computed = [name for name in fields if name not in STORED]
        if computed and not self._worlds.persistent:
            self._open(self._worlds.nthread, persistent=True)
        if ctrl is not None and substeps:
            self.step(ctrl, substeps)
        else:
            self._forward()
        found = {name: self.read_state(self.all, name) for name in STORED}
        found["diverged"], record = found["diverged"][:, 0], self.layouts.dynamics.record
        found |= {name: np.zeros((self.count, *record[name].shape), self.layouts.state.number) for name in computed}
        for world in np.flatnonzero(found["diverged"] == 0).tolist() if computed else ():
            data = self._worlds.get_data(world, self._data)
            mujoco.mj_rnePostConstraint(self._model, data)
            for name in computed:
                own = data.subtree_com[1] if name == "centre_of_mass" else getattr(data, name)[name in PER_BODY :]
                found[name][world].flat = own
        return {name: found[name] for name in fields}

    def sensor(self, name: str) -> np.ndarray:
        self._forward()
        return self._worlds.sensor(name).data.astype(self.layouts.state.number)

    def _forward(self) -> None:
        self._load()
        with quietly():
            self._worlds.forward()

    def _load(self) -> dict[str, np.ndarray]:
        """Returns the fields of the stored state."""
        worlds, layout, rows = self._worlds, self.layouts.state, self.read_state(self.all)
        state = {name: rows[:, columns] for name, columns in layout.columns.items()}
        parameters = self.read_parameters(self.all).view(self._original.dtype)[:, 0]
        self._vary(parameters)
        worlds.state[:], worlds.warning[:] = 0, 0
        worlds.qpos, worlds.qvel, worlds.ctrl = state["qpos"], state["qvel"], state["activation"]
        worlds.act, worlds.eq_active = state["activation"][:, self._filtered], 1
        worlds.xfrc_applied[:, 1:] = np.concatenate([parameters["push"][own] for own in ("linear", "angular")], axis=2)
        return state

    def _store(self, state: dict[str, np.ndarray], sound: np.ndarray) -> None:
        """A world that is not sound rests where the step found it."""
        worlds, model, columns = self._worlds, self._model, self.layouts.state.columns
        activations = np.where(model.actuator_ctrllimited, worlds.ctrl.clip(*model.actuator_ctrlrange.T), worlds.ctrl)
        activations[:, self._filtered] = worlds.act
        rows = np.zeros((self.count, self.layouts.state.size), self.layouts.state.number)
        rows[:, columns["qpos"]], rows[:, columns["diverged"]] = state["qpos"], ~sound[:, None]
        new = {"qpos": worlds.qpos, "qvel": worlds.qvel, "activation": activations}
        for name, values in (new | {"actuator_force": self._actuator_forces}).items():
            rows[sound, columns[name]] = values[sound]
        self.write_state(self.all, rows)
        self._forces[sound] = self._readings[:, -self._forces[0].size :].reshape(self._forces.shape)[sound]

    def _vary(self, parameters: np.ndarray) -> None:
        """Gives MuJoCo the masses, friction and gains of each world in which they have changed."""
        if any((parameters[name] != self._original[name]).any() for name in PROPORTIONS):
            raise ValueError(
                "Each world has a body of its own proportions, as in the task Track, but in MuJoCo all share one. "
                'Use engine="surefoot".'
            )
        differs = [(parameters[name] != self._loaded[name]).reshape(self.count, -1) for name in SCALES]
        changed = np.hstack(differs).any(axis=1)
        if not changed.any():
            return
        model, own, original = self._model, parameters[changed], self._original["inertia"]
        ratios = np.divide(own["inertia"]["mass"], original["mass"].clip(1e-30), dtype=float)
        ratios = np.insert(ratios, 0, 1, axis=1)
        shifts = np.insert(own["inertia"]["centre"] - original["centre"], 0, 0, axis=1)
        friction, strength = own["friction"].reshape(-1, 1, 1), own["strength"][..., None]
        kp, kv = -model.actuator_biasprm[:, 1:3].T
        target = np.where(kp, own["stiffness"], np.where(kv, own["damping"], 1))  # so that a servo's target stays
        biases = np.tile(model.actuator_biasprm, (len(own), 1, 1))
        biases[..., :3] *= np.stack([target, own["stiffness"], own["damping"]], axis=2)
        values = {
            "body_mass": model.body_mass * ratios,
            "body_inertia": model.body_inertia * ratios[..., None],
            "body_ipos": model.body_ipos + shifts,
            "geom_friction": model.geom_friction * friction,
            "pair_friction": model.pair_friction * friction,
            "actuator_gainprm": model.actuator_gainprm * strength * target[..., None],
            "actuator_biasprm": biases * strength,
            "actuator_forcerange": model.actuator_forcerange * strength,
        }
        for name, rows in values.items():
            if rows.size:
                self._worlds.expand(name)[changed] = rows
        with quietly():
            self._worlds.set_const(changed)
        self._loaded = parameters
