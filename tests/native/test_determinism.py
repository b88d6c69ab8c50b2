"""A world's bits depend on its own start and controls, and on nothing else. Every comparison here is exact."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import lay_down, random_controls
from surefoot.native.extension import instruction_sets
from surefoot.native.model.inertia import scaled

from .rigs import NAMED, any_physics, generators, make_rig, random_states, rigs

WIDTHS = instruction_sets()


def outcome(sim, states, controls, substeps=10):
    """A row of bytes for each world: its whole state, and all that is measured of it."""
    sim.set(*states)
    for ctrl in controls:
        sim.step(ctrl, substeps)
    return snapshot(sim)


def snapshot(sim):
    rows = np.hstack([sim.get_state(), *(part.reshape(sim.num_worlds, -1) for part in astuple(sim.measure()))])
    assert np.isfinite(rows).all()
    return [row.tobytes() for row in rows]


def task(rig, rng, count):
    return random_states(rig, rng, count), random_controls(rig, (8, count), rng)


@given(rig=any_physics(rigs()), rng=generators(), count=st.integers(1, 40), threads=st.integers(1, 4))
def test_a_world_is_unaffected_by_its_batch_lane_and_threads(simulator, rig, rng, count, threads):
    (qpos, qvel), controls = task(rig, rng, count)
    together = outcome(simulator(rig, count, threads=threads), (qpos, qvel), controls)
    for some in (rng.permutation(count)[: (count + 1) // 2], [count - 1]):
        apart = outcome(simulator(rig, len(some)), (qpos[some], qvel[some]), controls[:, some])
        assert apart == [together[world] for world in some]


@given(rig=any_physics(rigs()), rng=generators())
def test_substeps_can_be_grouped_in_any_way(simulator, rig, rng):
    states, controls = task(rig, rng, 5)
    sim = simulator(rig, 5)
    assert outcome(sim, states, controls, 6) == outcome(sim, states, np.repeat(controls, 6, axis=0), 1)
    twin = copy.copy(sim)
    measured = twin.step_and_measure(controls[0], 3)
    sim.step(controls[0], 3)
    assert [part.tobytes() for part in astuple(measured)] == [part.tobytes() for part in astuple(sim.measure())]


def outcomes_by_width(simulator, rig, rng, **options):
    states, controls = task(rig, rng, 19)
    results = []
    for width in WIDTHS:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SUREFOOT_SIMD", width)
            results.append(outcome(simulator(rig, 19, **options), states, controls))
    return results


@given(rig=any_physics(rigs()), rng=generators(), max_contacts=st.sampled_from([2, 48]))
def test_every_vector_width_gives_the_same_bits(simulator, rig, rng, max_contacts):
    first, *others = outcomes_by_width(simulator, rig.replace(air_density=1.2), rng, max_contacts=max_contacts)
    assert others and all(other == first for other in others)


@pytest.mark.parametrize("name", NAMED)
def test_every_vector_width_gives_the_same_bits_on_real_rigs(simulator, name):
    first, *others = outcomes_by_width(simulator, Rig.load(NAMED[name]), np.random.default_rng(0))
    assert others and all(other == first for other in others)


def knot(radius=0.05):
    """A chain of cylinders that folds onto itself, with far more pairs than a world has places to remember them in."""
    link = '<body pos=".15 0 0"><joint type="ball" damping=".05" armature=".01"/>'
    link += f'<geom type="cylinder" size="{radius} .07"/>'
    return make_rig(link * 24 + "</body>" * 24).replace(contact_model="soft")


def test_what_the_general_search_remembers_is_each_worlds_own(simulator):
    rig, rng = knot(), np.random.default_rng(0)
    (qpos, qvel), controls = random_states(rig, rng, 11, spread=2.0), np.zeros((4, 11, 0))
    together = outcome(sim := simulator(rig, 11), (qpos, qvel), controls, 3)
    assert sim.overlaps()["self"].number.mean() > 5 and not sim.diverged.any()
    for world in range(11):
        steps = np.zeros((12, 1, 0))
        assert outcome(simulator(rig, 1), (qpos[[world]], qvel[[world]]), steps, 1) == [together[world]]


def test_a_world_that_is_given_thinner_shapes_forgets_the_points_of_the_old(simulator):
    sim = simulator(knot(), 4)
    sim.set(*random_states(sim.rig, np.random.default_rng(0), 4, spread=2.0))
    sim.step(np.zeros((4, 0)))
    sim.set_rigs([knot(0.03)] * 2, worlds=[0, 1])
    assert sim.batch.read_state(sim.batch.all, "simplices").any(axis=1).tolist() == [False, False, True, True]


def fallen(simulator, count=6, **options):
    """Worlds in contact, each with its own masses, friction, strength and pushes, and their next controls."""
    rig, rng = Rig.load("creature"), np.random.default_rng(0)
    sim = simulator(rig, count, **options)
    sim.set_scales(**dict(zip(("mass", "friction", "strength"), rng.uniform(0.5, 1.5, (3, count)), strict=True)))
    sim.set_pushes(rng.normal(size=(count, len(rig.bodies), 3)))
    lay_down(sim, rng, 0.5, seconds=0.4)
    assert sim.ground_forces.any()
    return sim, random_controls(rig, (count,), rng)


def continued(sim, ctrl):
    sim.step(ctrl, 30)
    return snapshot(sim)


def test_a_saved_state_continues_exactly_in_any_simulator(simulator, monkeypatch):
    sim, ctrl = fallen(simulator)
    state, copies = sim.get_state(), [copy.deepcopy(sim), pickle.loads(pickle.dumps(sim))]
    expected = continued(sim, ctrl)
    monkeypatch.setenv("SUREFOOT_SIMD", WIDTHS[-2])
    for other in (sim, simulator(sim.rig, 6, threads=2)):
        other.set_state(state)
        copies.append(other)
    assert all(continued(other, ctrl) == expected for other in copies)


def test_restoring_some_worlds_leaves_the_others_alone(simulator):
    sim, ctrl = fallen(simulator)
    saved, before = sim.get_state([4, 1]), snapshot(sim)
    after = continued(sim, ctrl)
    sim.set_state(saved, [4, 1])
    assert snapshot(sim) == [(before if world in (1, 4) else after)[world] for world in range(6)]


def test_a_plain_state_restores_the_rigs_own_masses_and_no_push(simulator):
    sim, ctrl = fallen(simulator)
    plain = simulator(sim.rig, 6)
    sim.set_state(plain.get_state())
    for each in (sim, plain):
        each.step(ctrl, 30)
    assert sim.qpos.tobytes() == plain.qpos.tobytes()


@pytest.mark.parametrize(
    ("sources", "targets", "result"),
    [(2, None, [2] * 6), ([0, 1], [5, 3], [0, 1, 2, 1, 4, 0]), ([0, 1, 2], [1, 2, 0], [2, 0, 1, 3, 4, 5])],
)
def test_a_copied_world_continues_as_its_source(simulator, sources, targets, result):
    sim, ctrl = fallen(simulator)
    expected = continued(copy.copy(sim), ctrl)
    sim.copy_worlds(sources, targets)
    assert continued(sim, ctrl[result]) == [expected[world] for world in result]


def test_setting_a_world_leaves_no_trace_of_its_past(simulator):
    rig, rng = Rig.load("creature"), np.random.default_rng(0)
    used, (states, controls) = simulator(rig, 3), task(rig, rng, 3)
    lay_down(used, rng, 1.0, seconds=0.5)
    assert outcome(used, states, controls) == outcome(simulator(rig, 3), states, controls)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_survive_a_fork(simulator):
    sim, ctrl = fallen(simulator, 24, threads=3)
    unused = [fallen(simulator, 24, threads=3)[0]]
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def in_child():
        unused.clear()  # its workers do not exist here, and cannot be joined
        sender.send(continued(sim, ctrl))

    child = context.Process(target=in_child, daemon=True)
    child.start()
    assert receiver.poll(60)
    assert receiver.recv() == continued(sim, ctrl)
    child.join()
    assert child.exitcode == 0


def test_simulators_step_side_by_side_on_python_threads(simulator):
    sim, ctrl = fallen(simulator, 16, threads=2)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(continued, [copy.copy(sim) for _ in range(3)], [ctrl] * 3))
    assert results == [continued(sim, ctrl)] * 3


def test_a_world_with_its_own_rig_has_the_bits_of_a_simulator_of_that_rig():
    usual = Rig.load("humanoid")
    rigs = [
        usual.replace(
            bodies=tuple(
                replace(body, pos=tuple(size * np.array(body.pos)), inertial=scaled(body.inertial, size))
                for body in usual.bodies
            ),
            ground=replace(usual.ground, pos=(0.0, 0.0, size - 1.2)),
        )
        for size in (0.8, 1.0, 1.1)
    ]
    together, control = Simulator(usual, 3), np.random.default_rng(0).uniform(-0.2, 0.2, (3, usual.nu))
    together.set_rigs(rigs)
    together.step(control, 150)
    for world, rig in enumerate(rigs):
        alone = Simulator(rig, 1)
        alone.set(usual.qpos0)
        alone.step(control[[world]], 150)
        assert alone.ground_forces.any()
        assert alone.qpos[0].tobytes() == together.qpos[world].tobytes()
    with pytest.raises(ValueError, match="Rig 1 differs"):
        together.set_rigs([usual, usual.with_actuators("pd")], [0, 1])
