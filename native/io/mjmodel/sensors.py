# pyright: reportAttributeAccessIssue=false
"""A compiled model's sites and sensors."""

from collections import defaultdict
from typing import Any

import mujoco
import numpy as np

from ...model.parts import SIZES, Site
from ...model.sensors import KINDS, Sensor, Target
from ...model.shape_checks import PRIMITIVES
from ..names import ANCHOR, PREFIX, UNREADABLE
from .compiled import Compiled, vector, word
from .geoms import Geoms

# Where MJCF's word is not that of MuJoCo's constant.
WORDS = {"jointactfrc": "jointactuatorfrc", "tendonactfrc": "tendonactuatorfrc"}
WORDS |= {"geomdist": "distance", "geomnormal": "normal", "geomfromto": "fromto"}
NEED_SHAPES = ("contact", "distance", "normal", "fromto", "insidesite")


class Unreadable(Exception):
    """Why a sensor cannot be computed from a rig."""


def measured_geoms(model: mujoco.MjModel) -> set[int]:
    """The geoms whose shape some sensor needs, by their own name or by their body's."""
    found: set[int] = set()
    for index in range(model.nsensor):
        if (kind := _kind(model, index)) in NEED_SHAPES:
            for type_, own in _named(model, index):
                if type_ == "geom":
                    found.add(own)
                elif type_ == "body" and kind != "contact":
                    found.update(np.flatnonzero(model.geom_bodyid == own).tolist())
    return found


class Sensors:
    def __init__(self, compiled: Compiled, geoms: Geoms) -> None:
        self._compiled, self._model, self._geoms = compiled, (model := compiled.model), geoms
        self.sites: dict[str, dict[str, Site]] = defaultdict(dict)  # by the body's name, and their own
        for index, name in enumerate(compiled.names["site"]):
            kind: Any = word(mujoco.mjtGeom, model.site_type[index])
            shape = (kind, vector(model.site_size[index, : SIZES[kind]])) if kind in PRIMITIVES else ()
            if not name.startswith(ANCHOR):
                self._add_site(name, model.site_bodyid[index], model.site_pos[index], model.site_quat[index], shape)
        self.sensors = tuple(self._sensor(index) for index in range(model.nsensor))

    def _add_site(self, name: str, body: int, pos: np.ndarray, quat: np.ndarray, shape: tuple = ()) -> Target:
        position, orientation = self._compiled.placed(int(body), pos, quat)
        self.sites[self._compiled.owner(body)][name] = Site(name, *shape, pos=position, quat=orientation)
        return "site", name

    def _sensor(self, index: int) -> Sensor:
        model, name, kind = self._model, self._compiled.names["sensor"][index], _kind(self._model, index)
        size = int(model.sensor_dim[index])
        if kind == "user" and (stored := self._compiled.texts.get(UNREADABLE.removeprefix(PREFIX) + name)):
            kind, _, reason = stored.partition(": ")
            return Sensor(name, kind, size, unreadable=reason or "it is computed by a callback")
        try:
            if kind not in KINDS:
                raise Unreadable(f"a rig has nothing that a {kind} sensor measures")
            if model.sensor_delay[index] or model.sensor_interval[index, 0]:
                raise Unreadable("it has a delay or an interval")
            own, other = (self._target(kind, *named) for named in _named(model, index))
        except Unreadable as reason:
            return Sensor(name, kind, max(size, 1), unreadable=str(reason))
        cutoff, parameters = float(model.sensor_cutoff[index]), tuple(model.sensor_intprm[index].tolist())
        return Sensor(name, kind, size, own, other, cutoff, parameters)

    def _target(self, kind: str, type_: str, index: int) -> Target | None:
        if index < 0:
            return None
        model, compiled = self._model, self._compiled
        name = compiled.names.get(type_.replace("xbody", "body"), {index: ""})[index]
        if index in {"geom": compiled.assets.boxes, "site": compiled.assets.sites}.get(type_, ()):
            raise Unreadable(f"the mesh file of the {type_} {name!r} does not exist")
        if kind.startswith("frame"):
            return self._frame(type_, index, name)
        if type_ == "site" and kind in ("touch", *NEED_SHAPES) and model.site_dataid[index] >= 0:
            raise Unreadable(f"the site {name!r} is a mesh")
        if type_ == "site" and kind in ("touch", "force", "torque") and self._is_scenery(model.site_bodyid[index]):
            raise Unreadable(f"the site {name!r} is on a static body")
        if type_ in ("body", "xbody") and not compiled.in_rig[index]:
            return self._static(kind, type_, index, name)
        if type_ == "camera" or (type_ == "geom" and index not in self._geoms.kept):
            raise Unreadable(f"a rig does not keep the {type_} {name!r}")
        return type_, name

    def _is_scenery(self, body: int) -> bool:
        return body > 0 and not self._compiled.in_rig[body]

    def _frame(self, type_: str, index: int, name: str) -> Target:
        """The part itself if the rig has it with the same frame, and otherwise a new site there."""
        model, made = self._model, f"{type_}:{name}"
        if type_ == "camera":
            if model.cam_mode[index] != int(mujoco.mjtCamLight.mjCAMLIGHT_FIXED):
                raise Unreadable(f"the camera {name!r} tracks a body")
            return self._add_site(made, model.cam_bodyid[index], model.cam_pos[index], model.cam_quat[index])
        if type_ == "geom" and (index not in self._geoms.kept or model.geom_dataid[index] >= 0):
            return self._add_site(made, model.geom_bodyid[index], model.geom_pos[index], model.geom_quat[index])
        if type_ == "body" and self._is_scenery(index):
            return self._add_site(made, index, model.body_ipos[index], model.body_iquat[index])
        if type_ == "xbody" and self._is_scenery(index):
            return self._add_site(made, index, np.zeros(3), np.eye(4)[0])
        return type_, name

    def _static(self, kind: str, type_: str, body: int, name: str) -> Target:
        """All static bodies are the world to a rig, so one of them can be named only if that comes to the same."""
        model, in_rig = self._model, self._compiled.in_rig
        if not body and (type_ == "xbody" or in_rig[1:].all()):
            return type_, name
        inside = np.arange(model.nbody) == body
        for child in range(body + 1, model.nbody) if type_ == "xbody" else ():
            inside[child] = inside[model.body_parentid[child]]
        geoms = np.flatnonzero(self._geoms.touching & inside[model.geom_bodyid])
        if kind == "contact" and len(geoms) == (self._geoms.touching & ~in_rig[model.geom_bodyid]).sum():
            return "body", "world"
        if kind == "contact" and len(geoms) == 1:
            return "geom", self._compiled.names["geom"][geoms[0]]
        if kind.startswith("subtree") and not body and not model.body_mass[~in_rig].any():
            return type_, name
        raise Unreadable(f"it tells the static body {name!r} from the rest of the terrain")


def _kind(model: mujoco.MjModel, index: int) -> str:
    return WORDS.get(kind := word(mujoco.mjtSensor, model.sensor_type[index]), kind)


def _named(model: mujoco.MjModel, index: int) -> list[tuple[str, int]]:
    return [
        (word(mujoco.mjtObj, types[index]), int(ids[index]))
        for types, ids in ((model.sensor_objtype, model.sensor_objid), (model.sensor_reftype, model.sensor_refid))
    ]
