"""The solver in WebAssembly, and its JavaScript wrapper."""

import shutil
import sys
from importlib.resources import files

import numpy as np
import pytest

from surefoot.native import Rig, Simulator, wasm
from surefoot.native.wasm import pack_model, pack_module, wasm_module

from ..native.collision.contacts import FIELD
from ..native.collision.test_terrain import PLANE, rig_of, rubble, tumbler, tumbling

pytest.importorskip("ziglang")

WORLDS = 5  # a whole block and a part of one
FIELDS = ("qpos", "qvel", "positions", "rotations", "ground_forces", "self_forces", "clearances", "ground_height")
RUN = """async ({ model, states, controls, substeps, push, fields, points }) => {
  const sim = new SurefootSimulator(await solver, model, states.length);
  states.forEach((state, world) => sim.setState(state, world));
  sim.setPush(0, push, 1);
  for (const ctrl of controls) sim.step(ctrl, substeps);
  const each = (read) => states.flatMap((_, world) => [...read(world)]);
  const measured = fields.map((field) => each((world) => sim.measured(field, world)));
  return [each((world) => sim.getState(world)), [...sim.groundHeights(points)], ...measured];
}"""


@pytest.fixture
def loaded(tab):
    tab.add_script_tag(content=(files("surefoot.view.web") / "solver.js").read_text("utf-8"))
    tab.evaluate("(packed) => { globalThis.solver = loadSolver(packed); }", pack_module())
    return tab


def assert_same_bits(tab, sim, qpos, qvel, steps=25, substeps=4):
    rng, rig = np.random.default_rng(0), sim.rig
    sim.set(qpos, qvel)
    controls = rng.uniform(-0.5, 0.5, (steps, WORLDS, rig.nu)).astype(np.float32)
    points, pushes = rng.uniform(-1, 1, (WORLDS, 7, 3)), np.zeros((WORLDS, 6))
    pushes[1] = 1, 2, 3, 4, 5, 6
    given = {"model": pack_model(sim), "states": sim.get_state().tolist(), "substeps": substeps, "fields": FIELDS}
    given |= {"controls": controls.reshape(steps, -1).tolist(), "points": points.ravel().tolist()}
    theirs = tab.evaluate(RUN, given | {"push": pushes[1].tolist()})
    sim.set_push(0, pushes)
    *_, now = (sim.step_and_measure(ctrl, substeps) for ctrl in controls)
    assert not now.diverged.any() and now.ground_forces.any()
    ours = [sim.batch.read_state(sim.batch.all), sim.ground_heights(points), *(getattr(now, name) for name in FIELDS)]
    for name, own, other in zip(("state", "heights", *FIELDS), ours, theirs, strict=True):
        assert own.tobytes() == np.array(other, np.float32).tobytes(), name


@pytest.mark.parametrize(("name", "solver"), [("ragdoll", "xpbd"), ("humanoid", "aba"), ("creature", "aba")])
def test_a_built_in_rig_has_the_extensions_bits(loaded, name, solver):
    rig = Rig.load(name)
    speeds = np.random.default_rng(1).normal(0, 0.5, (WORLDS, rig.nv))
    assert_same_bits(loaded, Simulator(rig, WORLDS, threads=1, solver=solver), rig.home, speeds)


@pytest.mark.parametrize("law", ["soft", "rigid"])
@pytest.mark.parametrize("ground", [PLANE + rubble(30, 2), f"<geom {FIELD}/>"], ids=["obstacles", "height field"])
def test_every_shape_on_terrain_has_the_extensions_bits(loaded, ground, law):
    rig = rig_of(ground + tumbler(), law)
    assert_same_bits(loaded, Simulator(rig, WORLDS, threads=1), *tumbling(rig, WORLDS), substeps=8)


def test_a_published_robot_has_the_extensions_bits(loaded, shared):
    rig = Rig.load(shared / "robots/menagerie_unitree_go1/scene.xml")
    assert_same_bits(loaded, Simulator(rig, WORLDS, threads=1), rig.home, None, substeps=10)


def test_bad_input_is_refused_and_changes_nothing(loaded):
    outcome = loaded.evaluate(
        """async (model) => {
          const sim = new SurefootSimulator(await solver, model, 2);
          const [before, zeros] = [String(sim.getState()), Array(2 * sim.nu).fill(0)];
          const calls = [() => sim.step([0]), () => sim.step(zeros.with(3, NaN)), () => sim.step(zeros, 0),
            () => sim.set([1]), () => sim.measured("qpos", 2), () => sim.measured("speed"),
            () => sim.setPush(13, [0, 0, 0, 0, 0, 0]), () => sim.groundHeights([0, 0, 0])];
          const messages = calls.map((call) => { try { call(); } catch (error) { return error.message; } });
          return { messages, same: before === String(sim.getState()) };
        }""",
        pack_model(Simulator(Rig.load("ragdoll"), 1)),
    )
    causes = ["must have 72", "finite", "substeps", "must have 55", "world is 2", "none of: ", "body is 13", "points"]
    assert all(cause in message for cause, message in zip(causes, outcome["messages"], strict=True)) and outcome["same"]


def test_the_module_is_built_again_when_a_source_changes_and_a_failure_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(wasm, "SOURCES", shutil.copytree(wasm.SOURCES, tmp_path / "my sources é"))
    monkeypatch.setattr(wasm, "UNITS", ("wasm/tiny.cpp",))
    (wasm.SOURCES / "wasm/tiny.cpp").write_text('#include "wasm/tiny.h"')
    built = []
    for name in ("first", "second"):
        (wasm.SOURCES / "wasm/tiny.h").write_text(f'__attribute__((export_name("{name}"))) void function() {{}}')
        built.append(wasm_module())
    assert b"first" in built[0] and b"second" in built[1]
    with monkeypatch.context() as patch:
        patch.delattr(wasm, "_build")
        assert wasm_module() == built[1]
    (wasm.SOURCES / "wasm/tiny.h").write_text("#error broken")
    with pytest.raises(OSError, match="broken"):
        wasm_module()
    assert len(list((tmp_path / "surefoot").iterdir())) == 2


def test_a_missing_compiler_is_reported_with_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(ImportError, match=r'pip install ".\[web\]"'):
        wasm_module()
