"""What the solver needs of geoms and sites."""

from collections.abc import Iterable

import numpy as np

from .checks import LARGEST, check_numbers, check_softness, require
from .description import RigDescription
from .parts import SIZES, Geom, HeightField, Site, Vector

MAX_HULL = 256  # vertices of a mesh
MAX_HEIGHTS = 1 << 23  # of all the height fields together
PRIMITIVES = ("sphere", "capsule", "box", "cylinder", "ellipsoid")


def check_shapes(rig: RigDescription) -> None:
    own = [geom for body in rig.bodies for geom in body.geoms]
    _check_kinds("a body's geom", own, (*PRIMITIVES, "mesh"))
    _check_kinds("terrain", rig.terrain, (*PRIMITIVES, "mesh", "hfield"))
    _check_kinds("the ground", filter(None, [rig.ground]), ("plane",))
    _check_kinds("a site", rig.sites, PRIMITIVES)
    for site in rig.sites:
        _check_placed(f"The site {site.name!r}", site)
    for geom in rig.geoms:
        _check_geom(geom)
    for geom in {id(geom.vertices): geom for geom in rig.geoms if geom.kind == "mesh"}.values():
        _check_hull(f"The geom {geom.name!r}", geom.vertices)
    fields = {id(geom.field): (geom.name, geom.field) for geom in rig.terrain if geom.field}.values()
    check_height_count(sum(field.rows * field.columns for _, field in fields))
    for name, field in fields:
        _check_field(f"The geom {name!r}", field)


def check_height_count(count: int) -> None:
    require(
        count <= MAX_HEIGHTS, f"The height fields have {count:,} points, but at most {MAX_HEIGHTS:,} are supported."
    )


def _check_kinds(role: str, shapes: Iterable[Geom | Site], kinds: tuple[str, ...]) -> None:
    for shape in shapes:
        if shape.kind not in kinds:
            raise ValueError(f"{shape.name!r} has the shape {shape.kind}, but {role} must be a {' or '.join(kinds)}.")


def _check_placed(name: str, shape: Geom | Site) -> None:
    check_numbers(name, *shape.size, vectors=(shape.pos,), units=(shape.quat,))
    count = SIZES[shape.kind]
    if len(shape.size) != count or min(shape.size, default=1) <= 0:
        raise ValueError(f"{name} has the size {shape.size}, but a {shape.kind} takes {count} positive numbers.")


def _check_geom(geom: Geom) -> None:
    name, frictions = f"The geom {geom.name!r}", (geom.friction, geom.spin_friction, geom.roll_friction)
    _check_placed(name, geom)
    check_numbers(name, *frictions, *geom.rgba)
    check_softness(name, geom.softness)
    if min(frictions) < 0:
        raise ValueError(f"{name} has negative friction.")
    if geom.condim not in (1, 3, 4, 6):
        raise ValueError(f"{name} has condim {geom.condim}, but that must be 1, 3, 4 or 6.")
    if (geom.kind == "hfield") != (geom.field is not None) or (geom.kind != "mesh" and len(geom.vertices)):
        raise ValueError(f"{name} is a {geom.kind}, but a mesh, and no other, has vertices, and an hfield a field.")


def _check_hull(name: str, vertices: tuple[Vector, ...]) -> None:
    require(4 <= len(vertices) <= MAX_HULL, f"{name} has {len(vertices)} vertices, but a hull takes 4 to {MAX_HULL}.")
    require(all(len(vertex) == 3 for vertex in vertices), f"{name} has a vertex that is not three numbers.")
    points = np.array(vertices, float)
    require(bool((abs(points) < LARGEST).all()), f"{name} has a vertex that is not finite, or is too large.")
    require(np.linalg.matrix_rank(points - points[0]) == 3, f"{name} is flat, but a hull must enclose a volume.")


def _check_field(name: str, field: HeightField) -> None:
    fits = min(field.rows, field.columns) >= 2 and len(field.data) == 4 * field.rows * field.columns
    require(fits, f"{name} needs at least 2 rows and 2 columns of heights, and a float32 for each point.")
    require(0 <= field.heights.min() <= field.heights.max() <= 1, f"{name} has heights that are not from 0 to 1.")
