# pyright: reportAttributeAccessIssue=false
"""Leaving out of a spec the mesh and height field files that change nothing in its motion.

A geom that only draws one becomes a massless box with half sides of 1. So whatever names it still compiles, and the
compiler still says where it is, and by how much its frames scale it.
"""

import operator
import os
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from ...model.shape_checks import check_height_count
from .limits import check_mesh_files, height_count
from .meshes import MeshFile

GEOM = mujoco.mjtObj.mjOBJ_GEOM
NO_CONTACTS = int(mujoco.mjtDisableBit.mjDSBL_CONTACT) | int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)


@dataclass
class Assets:
    """What a compiled model no longer says of its files."""

    meshes: dict[str, MeshFile] = field(default_factory=dict)  # by the asset's name
    boxes: dict[int, MeshFile | None] = field(default_factory=dict)  # by the geom's id, the mesh that it stands for
    sites: set[int] = field(default_factory=set)  # that stand for a mesh


def may_touch(contype: Any, conaffinity: Any, moving: np.ndarray, any_floor: bool) -> np.ndarray:
    """For each geom, whether its masks meet another's. With `any_floor`, an ordinary floor counts if there is none."""
    contype, conaffinity = np.asarray(contype, np.int64), np.asarray(conaffinity, np.int64)

    def meets(others: np.ndarray, extra: int = 0) -> np.ndarray:
        types, affinities = (reduce(operator.or_, np.unique(own[others]), extra) for own in (contype, conaffinity))
        return ((contype & affinities) | (conaffinity & types)) != 0

    touched = meets(moving) & ~moving
    return touched | moving & meets(moving | touched, extra=int(any_floor and not touched.any()))


class Pruned:
    """A spec without the files that it can do without."""

    def __init__(self, spec: mujoco.MjSpec) -> None:
        self._meshes = {mesh.name: _source(mesh) for mesh in spec.meshes if mesh.file}
        self._boxes: list[tuple[Any, MeshFile | None]] = []
        self._sites = []
        fields = {own.name: Path(own.file) for own in spec.hfields if own.file}
        for sensor in spec.sensors:  # a tactile sensor's mesh is its own
            if sensor.objtype == mujoco.mjtObj.mjOBJ_MESH:
                self._meshes.pop(sensor.objname, None)
        if self._meshes or spec.hfields:
            geoms = _roles(spec)
            self._replace_users(spec, geoms, fields)
            self._delete_unused(spec, [geom for geom, _ in geoms])

    def assets(self) -> Assets:
        """Once the spec is compiled, and its elements have ids."""
        return Assets(self._meshes, {geom.id: mesh for geom, mesh in self._boxes}, {site.id for site in self._sites})

    def _replace_users(self, spec: mujoco.MjSpec, geoms: list[tuple[Any, str]], fields: dict[str, Path]) -> None:
        named = {(kind, name) for own in spec.sensors for kind, name in _named_by(own)}
        for geom, role in geoms:
            mesh = self._meshes.get(geom.meshname)
            path = fields.get(geom.hfieldname) if geom.type == mujoco.mjtGeom.mjGEOM_HFIELD else mesh and mesh.path
            if not path:
                continue
            exists = os.path.isfile(path)  # noqa: PTH113
            if role in ("collides", "weighs") and not exists:
                name = f"the geom {geom.name!r}" if geom.name else f"a geom of {geom.parent.name or 'a body'!r}"
                raise ValueError(f"The file {str(path)[-200:]!r} does not exist, but {name} {role}, and so needs it.")
            if exists and (role or not mesh or (GEOM, geom.name) in named):
                continue
            self._boxes.append((geom, mesh if geom.type == mujoco.mjtGeom.mjGEOM_MESH else None))
            geom.type, geom.size, geom.fromto = mujoco.mjtGeom.mjGEOM_BOX, (1, 1, 1), [np.nan] * 6
            geom.meshname = geom.hfieldname = ""
            geom.contype = geom.conaffinity = geom.mass = geom.density = 0
        for site in spec.sites:
            if (mesh := self._meshes.get(site.meshname)) and not os.path.isfile(mesh.path):  # noqa: PTH113
                site.type, site.size, site.meshname = mujoco.mjtGeom.mjGEOM_SPHERE, (0.005,) * 3, ""
                self._sites.append(site)

    def _delete_unused(self, spec: mujoco.MjSpec, geoms: list[Any]) -> None:
        meshes, fields = {own.meshname for own in (*geoms, *spec.sites)}, {geom.hfieldname for geom in geoms}
        for mesh in spec.meshes:
            if mesh.name in self._meshes and mesh.name not in meshes:
                spec.delete(mesh)
        for unused in [own for own in spec.hfields if own.name not in fields]:
            spec.delete(unused)
        check_mesh_files([Path(mesh.file) for mesh in spec.meshes if os.path.isfile(mesh.file)])  # noqa: PTH113
        check_height_count(sum(height_count(Path(f.file)) if f.file else f.nrow * f.ncol for f in spec.hfields))


def _source(mesh: Any) -> MeshFile:
    return MeshFile(Path(mesh.file), *(tuple(own.tolist()) for own in (mesh.scale, mesh.refpos, mesh.refquat)))


def _named_by(sensor: Any) -> list[tuple[Any, str]]:
    return [(sensor.objtype, sensor.objname), (sensor.reftype, sensor.refname)]


def _roles(spec: mujoco.MjSpec) -> list[tuple[Any, str]]:
    """Each geom, with "collides", "weighs", "may collide" with a floor that is added later, or nothing."""
    rows = [(geom, spec.worldbody, False) for geom in spec.worldbody.geoms]
    for root in spec.worldbody.bodies:
        bodies, moving = [root, *root.find_all("body")], bool(root.find_all("joint"))
        rows += [(geom, body, moving) for body in bodies for geom in body.geoms]
    masks = [[getattr(row[0], name) for row in rows] for name in ("contype", "conaffinity")]
    moves = np.array([moving for *_, moving in rows], bool)
    touching = zip(*(may_touch(masks[0], masks[1], moves, any_floor) for any_floor in (False, True)), strict=True)
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    contacts, all_weigh = not spec.option.disableflags & NO_CONTACTS, spec.compiler.settotalmass > 0

    def role(geom: Any, body: Any, moving: bool, touches: bool, would_touch: bool) -> str:
        if contacts and (touches or geom.name in paired):
            return "collides"
        if (moving or (all_weigh and body.name != "world")) and _weighs(geom, body):
            return "weighs"
        return "may collide" if contacts and would_touch else ""

    return [(row[0], role(*row, *touches)) for row, touches in zip(rows, touching, strict=True)]


def _weighs(geom: Any, body: Any) -> bool:
    source, (low, high) = int(body.compiler.inertiafromgeom), body.compiler.inertiagrouprange
    from_geoms = source == 1 or (source == 2 and not body.explicitinertial)  # true, or auto
    return from_geoms and low <= geom.group <= high and (geom.density if np.isnan(geom.mass) else geom.mass) != 0
