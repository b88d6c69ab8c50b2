"""The training page and the player, each as one file that needs no network."""

from collections.abc import Mapping
from typing import Any

from ....motion import Motion
from ....native import Rig
from ....native.wasm import pack_model, pack_module, pack_tables
from ....view.web.page import render_page
from ..cem import Search
from ..controller import KINDS, parameter_names
from ..export import FORMAT, VERSION, document_of, rig_entry
from ..page import SHOVE, SHOVE_STEPS, WATCHED_STEPS, shown_steps
from ..performer import SOLVERS, Solver, roles_of, simulator_of
from ..reference import reference_clips

CLIP_FIELDS = ("loop", "poses", "stance")


def trainer_page(
    motions: Mapping[str, Motion], filename: str, *, assist: bool = True, solver: Solver = "xpbd", **options: Any
) -> str:
    """`assist` is where its switch starts, and `filename` what it downloads. `options` are those of `train_move`."""
    clips, packed, file = reference_clips(motions), [], {}
    for name, clip in clips.items():
        own: dict[str, Any] = {"name": name}
        for mode, assisted in (("assisted", True), ("unassisted", False)):
            search = Search(clip, assisted, solver=solver, **options)
            entry = (file := document_of({name: search.untrained})).pop("moves")[name]
            own["clip"] = {field: entry.pop(field) for field in CLIP_FIELDS}
            own[mode] = _pack_search(search) | {"untrained": entry}
        packed.append(own)
    page = {"clips": packed, "file": file, "filename": filename, "module": pack_module()}
    page["model"] = _pack_ragdoll(next(iter(clips.values())).rig, solver)
    page["shove"] = {"newtons": SHOVE, "steps": SHOVE_STEPS, "watched": WATCHED_STEPS}
    return render_page(__name__, "trainer.html", "Surefoot moves", page=page, assist=assist)


def player_script() -> str:
    """It plays any moves file of the built-in ragdoll."""
    rig = Rig.load("ragdoll")
    known = {"format": FORMAT, "version": VERSION, "module": pack_module(), "rig": rig_entry(rig)}
    known["models"] = {solver: _pack_ragdoll(rig, solver) for solver in SOLVERS}
    return render_page(__name__, "library.js", "", known=known)


def _pack_search(search: Search) -> dict[str, Any]:
    return {
        "tables": pack_tables(search.tables),
        "generations": search.settings.generations,
        "steps": search.untrained.steps,
        "shownSteps": shown_steps(search.untrained),
        "mostWorkers": search.most_threads,
    }


def _pack_ragdoll(rig: Rig, solver: Solver) -> dict[str, Any]:
    model = pack_model(simulator_of(rig, solver))
    model["tables"] |= pack_tables({"roles": roles_of(rig)})
    return model | {"parameterNames": {kind: parameter_names(kind) for kind in KINDS}}
