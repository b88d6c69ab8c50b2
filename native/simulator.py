"""Many worlds of one rig, stepped together."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import xpbd
from .compile.parameters import parameters_of, resized_parameters, scale_masses
from .compile.tables import model_tables, without_proportions
from .extension import PRECISIONS, Delay, Layouts, SolverBatch, Tables, layouts_of
from .measurements import Measurements, Overlaps
from .model.proportions import Proportions
from .rig import Rig
from .sensors.reading import Sensors
from .util.arguments import choice, real_number, rows_of, scales_of, whole_number
from .util.cores import available_cores

MAX_WORLDS = 1 << 20
MAX_THREADS = 1024
MAX_CONTACTS = 1024
MAX_SUBSTEPS = 1 << 20  # a call cannot be interrupted
MAX_BYTES = 16 << 30
FARTHEST = 1e9  # m or rad


class Simulator:
    """`num_worlds` independent copies of a rig. A world's bits depend on nothing but its own start and controls.

    Where a method takes `worlds`, that is an index, indices or a mask, and the default is all. What it sets has a row
    for each of them, or one row for all. What a method returns is a new array.
    """

    def __init__(
        self,
        rig: Rig,
        num_worlds: int,
        dt: float | None = None,
        threads: int | None = None,
        precision: Literal["float32", "float64"] = "float32",
        solver: Literal["aba", "xpbd"] = "aba",
        *,
        max_contacts: int | None = None,
        xpbd_substeps: int = xpbd.SUBSTEPS,
    ) -> None:
        """`dt` defaults to the rig's and `threads` to the cores that this process may use.

        A world keeps its `max_contacts` deepest contacts with the ground, and as many with itself. The default
        suits the rig. XPBD keeps them all, and divides each step into `xpbd_substeps`, or more for a stiff motor.
        """
        choice("precision", precision, PRECISIONS)
        choice("solver", solver, ("aba", "xpbd"))
        self._rig = rig = Rig.load(rig)
        self._dt = rig.dt if dt is None else real_number("dt", dt, 1e-9, 1)
        self._dtype = np.dtype(precision)
        self._all = np.arange(whole_number("num_worlds", num_worlds, 1, MAX_WORLDS))
        self._threads = available_cores() if threads is None else whole_number("threads", threads, 1, MAX_THREADS)
        if max_contacts is not None:
            max_contacts = whole_number("max_contacts", max_contacts, 1, MAX_CONTACTS)
        xpbd_substeps = whole_number("xpbd_substeps", xpbd_substeps, 1, xpbd.MAX_SUBSTEPS)
        options = {"max_contacts": max_contacts, "xpbd_substeps": xpbd_substeps}
        self._arguments = (rig, num_worlds, dt, threads, precision, solver), options

        if solver == "xpbd":
            xpbd.check_xpbd(rig)
        substeps = xpbd.substeps_for(rig, self._dt, xpbd_substeps) if solver == "xpbd" else 0
        tables = model_tables(rig, self._dt, max_contacts, precision, substeps)
        layouts = layouts_of(tables, precision)
        if layouts.state.record.itemsize * num_worlds > MAX_BYTES:
            raise ValueError(f"{num_worlds} worlds of this rig need over {MAX_BYTES >> 30} GiB. Use fewer worlds.")
        self._parameters = parameters_of(rig, layouts.parameters.record)
        quaternions = [rig.qpos_slices[joint.name].stop for joint in rig.joints if joint.nq > 1]
        self._quaternions = np.array(quaternions, int)[:, None] + np.arange(-4, 0)
        self._make_worlds(tables, layouts)

    def _make_worlds(self, tables: Tables, layouts: Layouts) -> None:
        workers = min(self._threads, math.ceil(self.num_worlds / 2))
        self.batch = SolverBatch(tables, layouts, self._parameters, self.num_worlds, workers)  # internal to the package
        self.sensors = Sensors(self._rig, self.batch)  # likewise
        self.set(self._rig.qpos0, worlds=0)
        self.copy_worlds(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (*self._arguments, self.get_state())

    @property
    def rig(self) -> Rig:
        return self._rig

    @property
    def num_worlds(self) -> int:
        return len(self._all)

    @property
    def dt(self) -> float:
        return self._dt

    @property
    def threads(self) -> int:
        return self._threads

    def step(
        self, ctrl: ArrayLike, substeps: int = 1, *, before: ArrayLike | None = None, delay: ArrayLike | None = None
    ) -> None:
        """Advance every world by `substeps * dt`, with the controls held.

        With a `delay`, each world has the controls `before` for its own first 0 to `substeps` substeps.
        """
        self.batch.step(ctrl, _substeps(substeps), self._delay(before, delay, substeps))

    def step_and_measure(
        self, ctrl: ArrayLike, substeps: int = 1, *, before: ArrayLike | None = None, delay: ArrayLike | None = None
    ) -> Measurements:
        """`step` and then `measure`, for less than their cost."""
        measured = self.batch.step_and_measure(ctrl, _substeps(substeps), self._delay(before, delay, substeps))
        return Measurements(**measured)

    def measure(self) -> Measurements:
        return Measurements(**self.batch.measure())

    def sensor(self, name: str) -> np.ndarray:
        """(N, size): one of the rig's sensors, of the present state and the last controls, as after `mj_forward`."""
        return self.sensors.read(name)

    def accelerations(self, ctrl: ArrayLike) -> np.ndarray:
        """The rate of change of `qvel` now, without contacts or limits. Nothing is stepped."""
        return self.batch.accelerations(ctrl).copy()

    def overlaps(self) -> dict[str, Overlaps]:
        """How far each world now is past its "limits", into its "self" and into the "ground"."""
        return {kind: Overlaps(*values.T) for kind, values in self.batch.overlaps().items()}

    def ground_heights(self, points: ArrayLike) -> np.ndarray:
        """The ground's z below points in the world's frame: (N, ...) for points of shape (N, ..., 3).

        That is the highest surface at or below the point, so a bridge overhead does not count. From inside the ground
        it is the first surface above. Points of shape (N, ..., 2) are taken from above everything. One row of points
        serves all worlds. Where nothing lies below, the height is that of the terrain's lowest point.
        """
        shape = np.shape(points)
        if len(shape) < 2 or shape[0] not in (1, self.num_worlds) or shape[-1] not in (2, 3):
            raise ValueError(
                f"points has shape {shape}, but {self.num_worlds} worlds take ({self.num_worlds}, ..., 3), "
                "or 2 in place of 3 to look down from above everything."
            )
        rows = rows_of(
            "points", np.broadcast_to(points, (self.num_worlds, *shape[1:])), self.num_worlds, shape[1:], FARTHEST
        )
        if shape[-1] == 2:
            rows = np.concatenate([rows, np.full((*rows.shape[:-1], 1), np.inf)], axis=-1)
        return self.batch.ground_heights(rows.reshape(self.num_worlds, -1, 3)).reshape(rows.shape[:-1])

    def profile(self, ctrl: ArrayLike, substeps: int = 1) -> dict[str, float]:
        """`step` on one thread. Returns the seconds spent in each phase."""
        return self.batch.profile(ctrl, _substeps(substeps))

    @property
    def qpos(self) -> np.ndarray:
        return self.batch.read_state(self._all, "qpos")

    @property
    def qvel(self) -> np.ndarray:
        return self.batch.read_state(self._all, "qvel")

    @property
    def activations(self) -> np.ndarray:
        return self.batch.read_state(self._all, "activation")

    @property
    def diverged(self) -> np.ndarray:
        """Worlds whose speeds ran away. Each rests where the failed `step` found it, until it is `set` again."""
        return self.batch.read_state(self._all, "diverged")[:, 0] != 0

    @property
    def dropped_contacts(self) -> np.ndarray:
        """For each world, how many contacts have found no slot since it was `set`, summed over steps."""
        return self.batch.read_state(self._all, "dropped")[:, 0].astype(np.int64)

    @property
    def body_positions(self) -> np.ndarray:
        return self.measure().positions.copy()

    @property
    def ground_forces(self) -> np.ndarray:
        """The force of the ground on each body during the last step."""
        return self.measure().ground_forces.copy()

    def set(
        self,
        qpos: ArrayLike,
        qvel: ArrayLike | None = None,
        *,
        activations: ArrayLike | None = None,
        worlds: ArrayLike | None = None,
    ) -> None:
        """Start worlds afresh. Quaternions are normalised; scales and pushes stay as they were."""
        rig, chosen = self._rig, self._choose(worlds)
        rows = np.zeros((len(chosen), rig.nq + rig.nv + rig.nu), self._dtype)
        rows[:, : rig.nq] = rows_of("qpos", qpos, len(chosen), (rig.nq,), FARTHEST)
        if qvel is not None:
            rows[:, rig.nq : rig.nq + rig.nv] = rows_of("qvel", qvel, len(chosen), (rig.nv,))
        if activations is not None:
            rows[:, rig.nq + rig.nv :] = rows_of("activations", activations, len(chosen), (rig.nu,))
        quaternions = rows[:, self._quaternions]
        norms = np.sqrt(sum(quaternions[..., i : i + 1] ** 2 for i in range(4)))  # numpy's sums round by their shape
        if (norms < 1e-6).any():
            raise ValueError(f"qpos has a quaternion of length zero in row {np.nonzero(norms < 1e-6)[0][0]}.")
        # One that is already of unit length keeps its bits.
        rows[:, self._quaternions] = quaternions / np.where(abs(norms - 1) < 4 * np.finfo(self._dtype).eps, 1, norms)
        self.batch.write_state(chosen, rows)

    def get_state(self, worlds: ArrayLike | None = None) -> np.ndarray:
        """A row for each world, with all that is needed to continue exactly: warm starts, masses and pushes too."""
        chosen = self._choose(worlds)
        state = self.batch.read_state(chosen)
        return np.hstack([state, self.batch.read_parameters(chosen)]) if self.batch.varied else state

    def set_state(self, state: ArrayLike, worlds: ArrayLike | None = None) -> None:
        """Restore rows from `get_state` of any simulator with the same rig, solver, precision and `max_contacts`."""
        chosen, size, extra = self._choose(worlds), self.batch.layouts.state.size, self.batch.layouts.parameters.size
        varied = np.shape(state)[-1:] == (size + extra,)
        rows = rows_of("state", state, len(chosen), (size + extra * varied,))
        self.batch.write_state(chosen, rows[:, :size])
        if varied or self.batch.varied:
            self.batch.write_parameters(chosen, rows[:, size:] if varied else np.tile(self._parameters, len(chosen)))

    def copy_worlds(self, source: ArrayLike, targets: ArrayLike | None = None) -> None:
        """Make the targets exact copies of one world, or each of its own source."""
        sources, targets = self._choose(source), self._choose(targets)
        if len(sources) not in (1, len(targets)):
            raise ValueError(f"There are {len(sources)} sources for {len(targets)} targets. Give one, or one for each.")
        if len(sources) > 1 and np.isin(sources, targets).any():
            self.set_state(self.get_state(sources), targets)
        else:
            self.batch.copy(np.broadcast_to(sources, targets.shape), targets)

    def set_rigs(self, rigs: Sequence[Rig], worlds: ArrayLike | None = None) -> None:
        """Give each world the bones, masses, shapes and ground height of its own rig, with no scale and no push.

        In all else the rigs must be this simulator's. Each world then has the bits of a simulator of its rig.
        """
        chosen, ours = self._choose(worlds), without_proportions(self._rig)
        if len(rigs) != len(chosen):
            raise ValueError(f"There are {len(rigs)} rigs for {len(chosen)} worlds. Give one for each.")
        for index, rig in enumerate(rigs):
            if without_proportions(rig) != ours:
                raise ValueError(f"Rig {index} differs from the simulator's in more than its proportions and masses.")
        record = self._parameters.dtype
        self.batch.write_parameters(chosen, np.array([parameters_of(rig, record) for rig in rigs], record))
        self.batch.clear_state(chosen, "simplices")  # they are points of the earlier shapes

    def set_scales(
        self,
        *,
        mass: ArrayLike | None = None,
        friction: ArrayLike | None = None,
        strength: ArrayLike | None = None,
        stiffness: ArrayLike | None = None,
        damping: ArrayLike | None = None,
        centre_shift: ArrayLike | None = None,
        worlds: ArrayLike | None = None,
    ) -> None:
        """Multiples of the rig's values: one a world, or one for each of its bodies or motors. What is left out stays.

        `stiffness` and `damping` are of a servo's kp and kv; its target and force range stay. `centre_shift` is
        (N, bodies, 3): how far each centre of mass is from the rig's, in metres in its body's frame.
        """
        chosen, updates, original = self._choose(worlds), {}, self._parameters["inertia"]
        if mass is not None or centre_shift is not None:
            inertias = updates["inertia"] = self.batch.read_parameters(chosen, "inertia").view(original.dtype)
            if mass is not None:
                scale_masses(inertias, original, scales_of("mass", mass, len(chosen), len(original), 1e-6))
            if centre_shift is not None:
                shift = rows_of("centre_shift", centre_shift, len(chosen), (len(original), 3), FARTHEST)
                inertias["centre"] = original["centre"] + shift
        if friction is not None:
            updates["friction"] = scales_of("friction", friction, len(chosen), 1, 0)
        for name, scale in (("strength", strength), ("stiffness", stiffness), ("damping", damping)):
            if scale is not None:
                updates[name] = scales_of(name, scale, len(chosen), self._rig.nu, 0)
        for name, values in updates.items():
            self.batch.write_parameters(chosen, values, name)

    def set_pushes(
        self, forces: ArrayLike | None = None, torques: ArrayLike | None = None, *, worlds: ArrayLike | None = None
    ) -> None:
        """Push each body at its centre of mass, (N, bodies, 3) in the world's frame, until this is called again."""
        chosen, shape = self._choose(worlds), (len(self._rig.bodies), 3)
        pushes = np.zeros((len(chosen), shape[0]), self._parameters["push"].dtype)
        for part, name, values in (("angular", "torques", torques), ("linear", "forces", forces)):
            if values is not None:
                pushes[part] = rows_of(name, values, len(chosen), shape)
        self.batch.write_parameters(chosen, pushes, "push")

    def set_push(self, body: int, wrenches: ArrayLike) -> None:
        """Change one body's torque and force, (N, 6) in that order, for a fraction of the cost of `set_pushes`."""
        if body not in range(len(self._rig.bodies)):
            raise ValueError(f"body is {body!r}, but must be the index of one of {len(self._rig.bodies)} bodies.")
        self.batch.write_parameters(self._all, rows_of("wrenches", wrenches, self.num_worlds, (6,)), "push", int(body))

    def _delay(self, before: ArrayLike | None, delay: ArrayLike | None, substeps: int) -> Delay:
        if before is None and delay is None:
            return None
        if before is None or delay is None:
            raise ValueError("before and delay go together: the earlier controls, and for how many substeps they hold.")
        delays = rows_of("delay", delay, self.num_worlds, ())
        if (bad := (delays < 0) | (delays > substeps) | (delays % 1 != 0)).any():
            raise ValueError(
                f"delay has {delays[bad][0]}, but must be a whole number of substeps from 0 to {substeps}."
            )
        return before, delays

    def _choose(self, worlds: ArrayLike | None) -> np.ndarray:
        if worlds is None:
            return self._all
        index = np.asarray(worlds)
        try:
            return self._all[index if index.size else []].ravel()
        except IndexError as error:
            raise ValueError(f"worlds must be indices or a mask of the {self.num_worlds} worlds: {error}") from None


def resized(like: Simulator, proportions: Proportions, threads: int) -> Simulator:
    """A world for each of these, as from `set_rigs`, but with nothing to build, check or compile. It is internal."""
    simulator, count = object.__new__(Simulator), len(proportions.ground)
    (rig, _, dt, _, precision, solver), options = like._arguments
    vars(simulator).update(vars(like), _all=np.arange(count), _threads=threads)
    simulator._arguments = (rig, count, dt, threads, precision, solver), options
    simulator._make_worlds(like.batch.tables, like.batch.layouts)
    simulator.batch.write_parameters(simulator._all, resized_parameters(like.rig, proportions, like._parameters.dtype))
    return simulator


def _substeps(count: int) -> int:
    return whole_number("substeps", count, 1, MAX_SUBSTEPS)


def _restore(arguments: tuple[Any, ...], options: dict[str, Any], state: np.ndarray) -> Simulator:
    simulator = Simulator(*arguments, **options)
    simulator.set_state(state)
    return simulator
