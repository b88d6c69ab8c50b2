"""Whether two builds of the solver give the same bits: `python -m tests.same_bits write FILE`, then `check FILE`.

The file has the solver's own tables, since MuJoCo and numpy, which make them, may round differently on another system.
"""

import itertools
import os
import pickle
import sys
from pathlib import Path

import numpy as np

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import random_controls
from surefoot.native.extension import PRECISIONS, SolverBatch, instruction_sets, layouts_of

WORLDS, STEPS, SUBSTEPS = 5, 10, 20


def scenes():
    """Each one's name, rig, starts and solver."""
    from .native.collision.contacts import FIELD
    from .native.collision.test_terrain import LAWS, PLANE, rig_of, rubble, tumbler, tumbling
    from .native.rigs import INTEGRATORS, NAMED, random_rig, random_states, with_any_physics

    rng = np.random.default_rng(0)
    for name, solver in (*((own, "aba") for own in NAMED), ("ragdoll", "xpbd")):
        rig = Rig.load(NAMED.get(name, name))
        yield name, rig, (rig.home, rng.normal(0, 0.5, (WORLDS, rig.nv))), solver
    for law, ground in itertools.product(LAWS, (PLANE + rubble(30, 2), f"<geom {FIELD}/>")):
        rig = rig_of(ground + tumbler(), law)
        yield f"every shape on terrain, {law}", rig, tumbling(rig, WORLDS), "aba"
    for index in range(3 * len(INTEGRATORS)):
        rig = with_any_physics(random_rig(rng), rng)
        yield f"random rig {index}, {rig.integrator}", rig, random_states(rig, rng, WORLDS), "aba"


def outcome(precision, tables, parameters, states, controls):
    batch = SolverBatch(tables, layouts_of(tables, precision), parameters, WORLDS, 2)
    batch.write_state(batch.all, states)
    *_, measured = (batch.step_and_measure(ctrl, SUBSTEPS) for ctrl in controls)
    assert not measured["diverged"].all()
    return b"".join(own.tobytes() for own in (batch.read_state(batch.all), *measured.values()))


def write(file):
    cases = []
    for (name, rig, starts, solver), precision in itertools.product(scenes(), PRECISIONS):
        sim = Simulator(rig, WORLDS, threads=1, precision=precision, solver=solver)
        sim.set(*starts)
        controls = random_controls(rig, (STEPS, WORLDS), np.random.default_rng(0))
        given = precision, sim.batch.tables, sim._parameters, sim.get_state(), controls
        cases.append((f"{name}, {precision}", given, outcome(*given)))
    file.write_bytes(pickle.dumps((instruction_sets(), cases)))


def check(file):
    (sets, cases), differing = pickle.loads(file.read_bytes()), []
    if "sse2" in instruction_sets():
        assert instruction_sets() == sets, "the builds find different instructions in one processor"
    for os.environ["SUREFOOT_SIMD"] in instruction_sets():
        differing += [
            f"{name}, {os.environ['SUREFOOT_SIMD']}" for name, given, bits in cases if outcome(*given) != bits
        ]
    print(f"{len(cases)} scenes in each of {', '.join(instruction_sets())}: {len(differing)} differ")
    sys.exit("\n".join(differing) or None)


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
