"""All that `surefoot check` finds out about a built-in rig or a model file."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..model.builtin import BUILT_IN
from ..rig import Rig
from ..simulator import Simulator
from .excitation import EASING, with_floor
from .fidelity import sample_runs, speed_errors
from .inspection import notes, overlaps_at_home
from .stability import Reading, run_trial

if TYPE_CHECKING:
    from .reference import Reference

MOST_SPEED_ERROR = 3.0  # %
SECONDS_ALONE, SECONDS_BESIDE_MUJOCO = 50.0, 2.0  # of each trial
MORE_DRAWS = 4


class Trial(NamedTuple):
    name: str
    strength: float  # the share of the controls' range
    readings: list[Reading]


class Gate:
    """A file with MuJoCo's contacts and integrator is judged beside MuJoCo. Any other rig has absolute limits."""

    def __init__(self, source: str, seconds: float | None, worlds: int, solver: Any, **options: Any) -> None:
        """`options` are the `Simulator`'s."""
        loaded = Rig.load(source)
        self.sim = Simulator(rig := with_floor(loaded), worlds, solver=solver, **options)
        self.overlaps, self.notes = overlaps_at_home(loaded), notes(rig)
        if rig is not loaded:
            self.notes.append("It has no floor, so the check gives it one.")
        self.reference: Reference | None = None
        if source not in BUILT_IN and (rig.contact_model, solver) == ("soft", "aba") and rig.integrator != "momentum":
            self.reference = self._load_reference(Path(source))
        elif source not in BUILT_IN:
            self.notes.append("Its contacts or its integrator are not MuJoCo's, so it is not compared with MuJoCo.")
        usual = SECONDS_BESIDE_MUJOCO if self.reference else SECONDS_ALONE
        self.seconds = usual if seconds is None else seconds

    def _load_reference(self, path: Path) -> "Reference":
        from .reference import ITERATIONS, Reference, compile_file  # only files pay for importing MuJoCo

        reference = Reference(compile_file(path, self.sim.rig), self.sim.dt)
        if reference.file_iterations < ITERATIONS:
            self.notes.append(
                f"The file's iterations={reference.file_iterations} does not apply here. "
                f"For the comparison, MuJoCo gets Newton's method with {ITERATIONS}."
            )
        return reference

    def trials(self, seed: int) -> Iterator[Trial]:
        yield Trial("passive drop", 0.0, self._run(0.0, seed))
        strength, readings = self._strongest(seed)
        fidelity = self._fidelity(self.reference, np.random.default_rng(seed)) if self.reference else []
        yield Trial("random torques", strength, readings + fidelity)

    def _run(self, strength: float, seed: int) -> list[Reading]:
        return run_trial(self.sim, strength, self.seconds, np.random.default_rng(seed), self.reference)

    def _strongest(self, seed: int) -> tuple[float, list[Reading]]:
        """The trial under the strongest controls that MuJoCo withstands.

        One that fails only here may have been unlucky, so MuJoCo must then withstand a few more draws.
        """
        *stronger, weakest = EASING if self.reference and self.sim.rig.nu else EASING[:1]
        for strength in stronger:
            readings = self._run(strength, seed)
            more = 0 if all(own.passed for own in readings) else MORE_DRAWS
            draws = (self._run(strength, seed + 1 + draw) for draw in range(more))
            if not any(own.fails_in_mujoco for own in chain(readings, chain.from_iterable(draws))):
                return strength, readings
        return weakest, self._run(weakest, seed)

    def _fidelity(self, reference: "Reference", rng: np.random.Generator) -> list[Reading]:
        """There is none if MuJoCo diverges at once, and so has no states to start from."""
        errors = speed_errors(self.sim, sample_runs(self.sim, reference, rng))
        return [Reading("speed_error", 100 * float(np.median(errors)), MOST_SPEED_ERROR, "%")] if len(errors) else []
