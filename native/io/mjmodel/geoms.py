# pyright: reportAttributeAccessIssue=false
"""A compiled model's geoms, sorted into the bodies' own, the ground, the terrain, and what is only drawn."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import mujoco
import numpy as np

from ...model.hull import simplified
from ...model.parts import SIZES, Geom, HeightField, Vector
from ...model.shape_checks import MAX_HULL, check_height_count
from ...model.visuals import Triangles, Visual
from ...rotations import inverse, multiply, rotate
from ..heights import spanning
from ..spec.assets import may_touch
from ..spec.meshes import MeshInMemory
from .compiled import Compiled, softness, vector, word

ALWAYS_KEPT = ("sphere", "capsule", "box")  # on a body, even if they touch nothing
DRAWN_GROUPS = 3


class Geoms:
    def __init__(self, compiled: Compiled, measured: set[int]) -> None:
        """`measured` are the geoms whose shape a sensor needs."""
        self._compiled, self._model = compiled, (model := compiled.model)
        self._hull, self._field, self._mesh = cache(self._read_hull), cache(self._read_field), cache(self._read_mesh)
        self.of_bodies: dict[int, list[Geom]] = defaultdict(list)
        self.terrain: list[Geom] = []
        self.visuals: list[Visual] = []
        self.kept: set[int] = set()
        self._contacts = compiled.enabled("CONTACT", "CONSTRAINT")
        own = compiled.in_rig[model.geom_bodyid]
        self.touching = may_touch(model.geom_contype, model.geom_conaffinity, own, any_floor=True)
        self.touching[np.r_[model.pair_geom1, model.pair_geom2]] = True
        self.touching &= self._contacts
        check_height_count(model.nhfielddata)
        self.ground = self._ground(own)
        wanted = self.touching | ("contact_model" in compiled.texts)  # in a file of ours, every geom is a rig's
        wanted[list(measured)] = True
        kinds = {code: word(mujoco.mjtGeom, code) for code in np.unique(model.geom_type).tolist()}
        for index, code in enumerate(model.geom_type.tolist()):
            if index not in self.kept:
                self._sort(index, kinds[code], own[index], wanted[index])

    def _sort(self, index: int, kind: str, own: bool, wanted: bool) -> None:
        fits = kind in SIZES and kind != "plane" and not (own and kind == "hfield")
        if self.touching[index] and not fits:
            self._refuse(index, kind)
        if fits and (wanted or (own and kind in ALWAYS_KEPT)) and index not in self._compiled.assets.boxes:
            self.kept.add(index)
            (self.of_bodies[self._model.geom_bodyid[index]] if own else self.terrain).append(self._geom(index, kind))
        shown = kind in SIZES and self._model.geom_group[index] < DRAWN_GROUPS
        if shown and (kind == "mesh" or index not in self.kept):
            self._draw(index, kind)

    def _ground(self, own: np.ndarray) -> Geom | None:
        """The plane that the rig can touch or, failing that, the first."""
        planes = np.flatnonzero((self._model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE)) & ~own)
        if not (len(planes) and self._contacts):
            return None
        self.kept.add(index := int(planes[self.touching[planes].argmax()]))
        return self._geom(index, "plane")

    def _refuse(self, index: int, kind: str) -> None:
        name = f"The geom {self._compiled.names['geom'][index]!r}"
        if kind not in SIZES:
            raise ValueError(f"{name} is an {kind} that collides, which is not supported. Use convex meshes.")
        if self._compiled.in_rig[self._model.geom_bodyid[index]]:
            raise ValueError(
                f"{name} is a {kind} inside a body of the rig, which is not supported: put it in <worldbody>."
            )
        raise ValueError(f"{name} is a second plane that collides, but only one plane can. Make it a large box.")

    def _geom(self, index: int, kind: Any, hull: bool = True) -> Geom:
        model, body = self._model, int(self._model.geom_bodyid[index])
        friction, spin, roll = model.geom_friction[index].tolist()
        asset, shape = int(model.geom_dataid[index]), {}
        if kind == "mesh" and hull:
            vertices, error = self._hull(asset)
            shape = {"vertices": vertices, "hull_error": error}
        geom = Geom(
            self._compiled.names["geom"][index],
            kind,
            vector(model.hfield_size[asset] if kind == "hfield" else model.geom_size[index, : SIZES[kind]]),
            *self._compiled.placed(body, model.geom_pos[index], model.geom_quat[index]),
            friction=friction,
            condim=int(model.geom_condim[index]),
            contype=int(model.geom_contype[index]) * self._contacts,
            conaffinity=int(model.geom_conaffinity[index]) * self._contacts,
            priority=int(model.geom_priority[index]),
            softness=softness(model.geom_solref[index], model.geom_solimp[index], model.geom_margin[index]),
            rgba=self._colour(index),
            spin_friction=spin,
            roll_friction=roll,
            field=self._field(asset) if kind == "hfield" else None,
            group=int(model.geom_group[index]),
            **shape,
        )
        if geom.field and not 0 <= geom.field.heights.min() <= geom.field.heights.max() <= 1:  # filled in by a program
            return spanning(geom)
        return geom

    def _colour(self, index: int) -> Vector:
        """As in MuJoCo, a material's colour counts unless the geom has one of its own."""
        rgba, material = self._model.geom_rgba[index], self._model.geom_matid[index]
        if material >= 0 and vector(rgba) == Geom.rgba:
            rgba = self._model.mat_rgba[material]
        return _as_typed(rgba.tobytes())

    def _draw(self, index: int, kind: str) -> None:
        model, boxes = self._model, self._compiled.assets.boxes
        geom, triangles = self._geom(index, kind, hull=False), None
        if index in boxes:
            if not (triangles := boxes[index]):
                return
            triangles = replace(triangles, scale=vector(np.multiply(triangles.scale, geom.size)))
            geom = replace(geom, kind="mesh", size=())
        elif kind == "mesh":  # the compiler moved the mesh to its centre of mass, and the geom with it
            asset = int(model.geom_dataid[index])
            quat = multiply(geom.quat, inverse(model.mesh_quat[asset]))
            geom = replace(geom, pos=vector(geom.pos - rotate(quat, model.mesh_pos[asset])), quat=vector(quat))
            triangles = self._mesh(asset)
        if geom.rgba[3] > 0:
            self.visuals.append(Visual(self._compiled.owner(model.geom_bodyid[index]), geom, triangles))

    def _vertices(self, mesh: int) -> np.ndarray:
        return self._model.mesh_vert[self._model.mesh_vertadr[mesh] :][: self._model.mesh_vertnum[mesh]].astype(float)

    def _read_hull(self, mesh: int) -> tuple[tuple[Vector, ...], float]:
        """MuJoCo's graph holds the count of the hull's vertices, and after two more entries, their indices."""
        points, start = self._vertices(mesh), self._model.mesh_graphadr[mesh]
        if start >= 0:
            count = self._model.mesh_graph[start]
            points = points[np.sort(self._model.mesh_graph[start + 2 + count :][:count])]
        try:
            points, error = simplified(points, MAX_HULL)
        except RuntimeError:  # Qhull's
            name = self._compiled.names["mesh"][mesh]
            raise ValueError(f"The mesh {name!r} is too flat to have a convex hull. Use a thin box.") from None
        return tuple(tuple(float(str(own)) for own in point) for point in points.astype(np.float32)), error

    def _read_mesh(self, mesh: int) -> Any:
        model = self._model
        if source := self._compiled.assets.meshes.get(self._compiled.given["mesh"][mesh]):
            return replace(source, scale=vector(model.mesh_scale[mesh]))
        vertices = rotate(model.mesh_quat[mesh], self._vertices(mesh)) + model.mesh_pos[mesh]
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        return MeshInMemory(Triangles(vertices.astype(np.float32), faces.copy()))

    def _read_field(self, field: int) -> HeightField:
        model = self._model
        rows, columns = int(model.hfield_nrow[field]), int(model.hfield_ncol[field])
        heights = model.hfield_data[model.hfield_adr[field] :][: rows * columns]
        return HeightField(rows, columns, heights.astype("<f4").tobytes())


@lru_cache(256)
def _as_typed(singles: bytes) -> Vector:
    """The shortest decimals that give these single-precision numbers."""
    return tuple(float(str(own)) for own in np.frombuffer(singles, np.float32))
