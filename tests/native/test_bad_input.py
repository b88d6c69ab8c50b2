"""Bad input gets a ValueError that names the cause, changes nothing, and never crashes."""

import errno
import math
import threading

import numpy as np
import pytest
from hypothesis import given

from surefoot.native import Rig, Simulator
from surefoot.native.diagnostics.excitation import random_controls
from surefoot.native.util.files import replacing

from .rigs import generators, idle, make_rig, rigs


def with_row(shape, value):
    array = np.zeros(shape)
    array[2] = value
    return array


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sim: sim.step(with_row((4, 62), math.nan)), "nan in row 2"),
        (lambda sim: sim.step(with_row((4, 62), math.inf)), "inf in row 2"),
        (lambda sim: sim.step(np.zeros((62, 4))), r"shape \(62, 4\), but 4 worlds with 62 motors take \(4, 62\)"),
        (lambda sim: sim.step(np.zeros(62)), "shape"),
        (lambda sim: sim.step(0.0), "shape"),
        (lambda sim: sim.step("left"), "numbers"),
        (lambda sim: sim.step([[0], [0, 1]]), "numbers"),
        (lambda sim: sim.step(idle(sim), 0), "substeps is 0"),
        (lambda sim: sim.step(idle(sim), 2.5), "substeps is 2.5"),
        (lambda sim: sim.step_and_measure(idle(sim), 2**40), "substeps"),
        (lambda sim: sim.accelerations(np.zeros((5, 62))), "shape"),
        (lambda sim: sim.set(np.zeros((4, 3))), "qpos has shape"),
        (lambda sim: sim.set(np.zeros(sim.rig.nq)), "quaternion of length zero"),
        (lambda sim: sim.set(sim.qpos * 1e12), "qpos has .* in row 0"),
        (lambda sim: sim.set(sim.qpos, with_row((4, 68), math.nan)), "qvel has nan in row 2"),
        (lambda sim: sim.set(sim.qpos, with_row((4, 68), math.inf).astype(np.float16)), "qvel has inf in row 2"),
        (lambda sim: sim.set(sim.qpos, sim.qvel + 1j), "numbers"),
        (lambda sim: sim.set(None), "numbers"),
        (lambda sim: sim.set(sim.rig.qpos0, worlds=4), "worlds"),
        (lambda sim: sim.set(sim.rig.qpos0, worlds=[0.5]), "worlds"),
        (lambda sim: sim.get_state([True, False]), "mask"),
        (lambda sim: sim.set_state(sim.get_state()[:, :-1]), "state has shape"),
        (lambda sim: sim.set_state(sim.get_state() * math.nan), "state has nan"),
        (lambda sim: sim.copy_worlds([0, 1], [1, 2, 3]), "2 sources for 3 targets"),
        (lambda sim: sim.set_scales(mass=0), "mass"),
        (lambda sim: sim.set_scales(mass=2, stiffness=-1), "stiffness"),
        (lambda sim: sim.set_scales(mass=2, centre_shift=np.ones((4, 3))), "centre_shift has shape"),
        (lambda sim: sim.step(sim.activations, 2, delay=1), "go together"),
        (lambda sim: sim.step(sim.activations, 2, before=sim.activations, delay=3), "delay has 3"),
        (lambda sim: sim.step(sim.activations, 2, before=sim.activations * np.nan, delay=1), "before has nan"),
        (lambda sim: sim.set_scales(mass=2, friction=-1), "friction"),
        (lambda sim: sim.set_scales(strength=np.ones((4, 3))), "strength has shape"),
        (lambda sim: sim.set_pushes(np.zeros((4, 3))), "forces has shape"),
        (lambda sim: sim.set_pushes(None, with_row((4, 41, 3), math.inf)), "torques has inf in row 2"),
    ],
)
def test_a_bad_call_is_refused_and_changes_nothing(call, message):
    sim = Simulator(Rig.load("creature"), 4, threads=1)
    sim.step(idle(sim), 5)
    before = sim.get_state()
    with pytest.raises(ValueError, match=message):
        call(sim)
    assert np.array_equal(sim.get_state(), before)


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "num_worlds": [0, -1, 2.0, "4", None, 2**20 + 1, 10**30],
        "dt": [0, -0.01, math.nan, math.inf, "0.01", 2],
        "threads": [0, -1, 1.5, 10**6],
        "precision": ["float16", 32, None],
        "solver": ["newton", None],
        "max_contacts": [0, 10**6],
    }.items(),
)
def test_a_bad_setting_is_refused_by_name(name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            Simulator(Rig.load("creature"), **{"num_worlds": 1, name: value})


def test_an_instruction_set_that_the_processor_lacks_is_refused(monkeypatch):
    monkeypatch.setenv("SUREFOOT_SIMD", "mmx")
    with pytest.raises(ValueError, match=r"SUREFOOT_SIMD.*scalar"):
        Simulator(Rig.load("creature"), 1)


def test_controls_of_any_type_and_layout_give_the_same_step():
    rig = Rig.load("humanoid")
    ctrl, states = random_controls(rig, (3,), np.random.default_rng(0)), set()
    for same in (ctrl, ctrl.astype(">f8"), np.asfortranarray(ctrl), np.repeat(ctrl, 2, 1)[:, ::2], ctrl.tolist()):
        sim = Simulator(rig, 3)
        sim.step(same, np.int64(2))
        states.add(sim.get_state().tobytes())
    assert len(states) == 1


def test_choosing_no_world_does_nothing():
    sim = Simulator(Rig.load("humanoid"), 3)
    for none in ([], np.zeros(3, bool)):
        sim.set(sim.rig.home, worlds=none)
        sim.copy_worlds(0, none)
        sim.set_state(sim.get_state(none), none)
        sim.set_scales(mass=2, worlds=none)
        sim.set_pushes(worlds=none)
    assert np.array_equal(sim.measure().positions, Simulator(sim.rig, 3).measure().positions)


@given(rig=rigs(), rng=generators())
def test_a_state_of_rubbish_ends_finite(simulator, rig, rng):
    sim = simulator(rig, 9, max_contacts=2)
    sim.set_scales(mass=1)
    state = sim.get_state()
    rubbish = rng.normal(size=state.shape) * 10.0 ** rng.integers(-30, 30, state.shape)
    sim.set_state(np.where(rng.random(state.shape) < np.linspace(0, 1, 9)[:, None] ** 3, rubbish, state))
    sim.measure()
    sim.overlaps()
    sim.step_and_measure(random_controls(rig, (9,), rng) * 1e30, 5)
    assert np.isfinite(sim.qpos).all() and np.isfinite(sim.qvel).all()
    assert not sim.diverged[0]


def test_two_python_threads_cannot_step_one_simulator_at_once():
    sim, refused = Simulator(Rig.load("creature"), 16, threads=1), threading.Event()

    def keep_stepping():
        for _ in range(500):
            try:
                sim.step(idle(sim), 1 if refused.is_set() else 50)
            except RuntimeError as error:
                assert "Another thread" in str(error)
                refused.set()
            if refused.is_set():
                return

    threads = [threading.Thread(target=keep_stepping) for _ in range(2)]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert refused.is_set() and not sim.diverged.any()


def test_a_filter_that_the_step_would_make_unstable_is_refused():
    actuator = '<actuator><general name="m" joint="j" dyntype="filter" dynprm="0.004"/></actuator>'
    rig = make_rig('<body><joint name="j"/><geom size="1"/></body>', actuator)
    assert Simulator(rig, 1).dt == 0.002
    with pytest.raises(ValueError, match=r"'m' is unstable.*filterexact"):
        Simulator(rig, 1, dt=0.01)


def test_a_batch_too_large_for_memory_is_refused_before_it_is_allocated():
    with pytest.raises(ValueError, match="GiB"):
        Simulator(Rig.load("creature"), 2**20, precision="float64", max_contacts=1024)


def test_a_full_disk_keeps_the_earlier_file_and_is_reported_by_its_name(tmp_path):
    (path := tmp_path / "é kept.csv").write_text("earlier")
    with pytest.raises(OSError, match=r"No space.*é kept\.csv"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert {own.name: own.read_text() for own in tmp_path.iterdir()} == {"é kept.csv": "earlier"}
