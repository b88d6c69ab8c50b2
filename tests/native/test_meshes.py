"""Meshes and height fields: their hulls, their files, and what is drawn."""

import pickle
from dataclasses import replace

import mujoco
import numpy as np
import pytest
import trimesh
from hypothesis import given
from PIL import Image
from scipy.optimize import nnls
from scipy.spatial import ConvexHull, KDTree

from surefoot.native import Rig
from surefoot.native.model.hull import simplified
from surefoot.native.model.parts import Geom, HeightField
from surefoot.native.rotations import rotate

from .peers import assert_written_faithfully, compiled, forward
from .rigs import PLANE, generators, make_rig, mjcf, unit, words

pytestmark = pytest.mark.unsanitized

INERTIAL = '<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>'
DRAWN = 'contype="0" conaffinity="0"'


def in_body(geom):
    return geom.pos + rotate(geom.quat, geom.vertices)


def distance_to_hull(point, vertices):
    """By least squares over weights that are positive and, through a heavy row, add up to 1."""
    weights = nnls(np.r_[vertices.T, [[1e4] * len(vertices)]], [*point, 1e4], maxiter=10_000)[0]
    return np.linalg.norm(weights @ vertices - point)


def saved(folder, geoms, assets='<mesh file="egg.stl"/>', extra=INERTIAL):
    (folder / "parts").mkdir(exist_ok=True)
    egg = trimesh.creation.icosphere(1).apply_scale((0.1, 0.2, 0.3)).apply_translation((0.3, -0.1, 0.2))
    egg.export(folder / "parts/egg.stl")
    body = f'<body name="egg" pos="0 0 0.1"><freejoint/>{extra}{geoms}</body>'
    (path := folder / "egg.xml").write_text(mjcf(PLANE + body, f'<compiler meshdir="parts"/><asset>{assets}</asset>'))
    return path


@given(rng=generators())
def test_a_simplified_hull_is_inside_the_whole_by_the_error_that_it_states(rng):
    points = unit(rng, 120, 3) * rng.uniform(0.02, 1, 3)
    kept, error = simplified(points, 32)
    assert len(kept) <= 32 and {*map(tuple, kept)} <= {*map(tuple, points)}
    assert error == pytest.approx(max(distance_to_hull(point, kept) for point in points), rel=1e-5)


def test_a_sphere_is_simplified_nearly_as_well_as_it_can_be():
    """With n vertices on a unit sphere, the least error tends to 4 pi / (3 sqrt(3) n)."""
    kept, error = simplified(unit(np.random.default_rng(0), 3000, 3), 64)
    assert len(kept) == 64 and error < 2 * 4 * np.pi / (3 * np.sqrt(3) * 64)


def test_a_sole_stays_flat_with_its_corners_under_a_rounded_foot():
    corners = np.array([(x, y, 0) for x in (-0.1, 0.1) for y in (-0.04, 0.04)])
    fillets = corners[:, None] + 0.01 * (unit(np.random.default_rng(0), 4, 500, 3) + np.eye(3)[2])
    kept, _ = simplified(np.r_[corners, *fillets, *(fillets + np.array([0, 0, 0.05]))], 32)
    assert {*map(tuple, corners)} <= {*map(tuple, kept)}


def test_a_colliding_mesh_is_its_hull_of_at_most_256_vertices():
    points = unit(np.random.default_rng(0), 300, 3) * (0.1, 0.2, 0.3) + 0.5
    geom = '<geom name="{}" type="mesh" mesh="m" pos="1 0 0"/>'
    asset = f'<asset><mesh name="m" vertex="{words(np.r_[points, [[0.5] * 3]].ravel())}"/></asset>'
    rig = make_rig(geom.format("rock") + f"<body><freejoint/>{geom.format('egg')}</body>", asset)
    assert [len(geom.vertices) for geom in rig.geoms] == [256, 256]
    assert 0 < rig.hull_errors["rock"] == rig.hull_errors["egg"] < 0.02
    for geom in rig.geoms:
        assert KDTree(points + np.eye(3)[0]).query(in_body(geom))[0].max() < 1e-6  # single precision
    assert_written_faithfully(rig)


def test_a_mesh_from_a_file_weighs_and_collides_as_in_mujoco(tmp_path):
    asset = '<mesh file="egg.stl" scale="1 -2 0.5" refpos="0.1 0 0" refquat="2 1 0 0"/>'
    path = saved(tmp_path, '<geom type="mesh" mesh="egg" euler="10 20 30"/>', asset, extra="")
    rig = Rig.load(path)
    assert not rig.hull_errors and str(tmp_path) not in rig.to_mjcf()
    assert_written_faithfully(rig, mujoco.MjModel.from_xml_path(str(path)), 1e-4)  # vertices are in single precision


def test_a_mesh_that_is_saved_again_is_read_again(tmp_path):
    path = saved(tmp_path, '<geom type="mesh" mesh="egg"/>')
    for side in (1, 2, 3):
        trimesh.creation.box((side, 1, 1)).export(tmp_path / "parts/egg.stl")
        assert np.ptp(in_body(Rig.load(path).geoms[1]), axis=0) == pytest.approx((side, 1, 1))


@given(rng=generators())
def test_hulls_height_fields_and_colours_made_in_code_are_written_exactly(rng):
    def placed(name, kind, size, **shape):
        pos, quat, rgba = (tuple(own.tolist()) for own in (rng.normal(size=3) * 100, unit(rng, 4), rng.random(4)))
        return Geom(name, kind, size, pos, quat, rgba=rgba, **shape)

    vertices = tuple(map(tuple, (rng.normal(size=(20, 3)) + 5).tolist()))
    heights = rng.uniform(0.2, 0.7, (3, 5)).astype("<f4") * int(rng.integers(2))
    field = placed("field", "hfield", (1.0, 2.0, 0.5, 0.1), field=HeightField(3, 5, heights.tobytes()))
    rocks = [placed(f"rock{index}", "mesh", (), vertices=vertices) for index in range(2)]
    rig = make_rig('<body><joint/><geom size="1"/></body>').replace(terrain=(field, *rocks))
    assert_written_faithfully(rig)
    model = compiled(rig)
    data, down = forward(model, model.qpos0), rotate(field.quat, (0.0, 0, -1))
    start = field.pos + rotate(field.quat, (0.5, 0, 1))  # over the point in row 1 and column 3
    assert mujoco.mj_rayHfield(model, data, 0, start, down) == pytest.approx(1 - 0.5 * heights[1, 3], abs=1e-6)


def test_an_edit_to_a_written_mesh_counts():
    cube = Geom("cube", "mesh", (), vertices=tuple(map(tuple, np.indices((2, 2, 2)).reshape(3, -1).T.tolist())))
    text = make_rig('<body><joint/><geom size="1"/></body>').replace(terrain=(cube,)).to_mjcf()
    rig = Rig.from_mjcf(text.replace("<mesh ", '<mesh scale="2 2 2" '))
    assert ConvexHull(in_body(rig.terrain[0])).volume == pytest.approx(8)


def test_a_height_field_is_read_from_an_image(tmp_path):
    Image.fromarray(np.array([[0, 51, 102], [255, 0, 0]], np.uint8)).save(tmp_path / "hills.png")
    path = saved(tmp_path, "", '<hfield file="../hills.png" size="1 1 1 1"/><hfield file="unused.png" size="1 1 1 1"/>')
    path.write_text(
        path.read_text()
        .replace(PLANE, '<geom type="hfield" hfield="hills"/>')
        .replace("</body>", '<geom size="1"/></body>')
    )
    assert Rig.load(path).terrain[0].field.heights == pytest.approx(np.array([[1, 0, 0], [0, 0.2, 0.4]]))


def test_a_file_loads_without_what_is_only_drawn(tmp_path):
    geoms = f'<geom size="1"/><geom name="skin" type="mesh" mesh="egg" material="shell" {DRAWN}/>'
    assets = '<mesh file="egg.stl"/><texture name="t" type="2d" file="gone.png"/><mesh file="unused.obj"/>'
    assets += '<material name="shell" texture="t" rgba="1 0 0 1"/><skin file="gone.skn"/>'
    whole = Rig.load(path := saved(tmp_path, geoms, assets))
    (tmp_path / "parts/egg.stl").write_bytes(b"not a mesh")
    assert Rig.load(path) == whole and whole.visuals[0].triangles() is None
    (tmp_path / "parts/egg.stl").unlink()
    assert Rig.load(path) == whole and whole.visuals[0].triangles() is None
    path.write_text(
        path.read_text().replace("<asset>", '<sensor><framepos objtype="geom" objname="skin"/></sensor><asset>')
    )
    assert "mesh file of the geom 'skin'" in Rig.load(path).sensors[0].unreadable


@pytest.mark.parametrize(
    ("geom", "extra", "message"),
    [
        ('type="mesh"', INERTIAL, "'g' collides"),
        ('type="capsule"', INERTIAL, "'g' collides"),
        (f'type="mesh" {DRAWN}', "", "'g' weighs"),
    ],
)
def test_a_missing_mesh_that_matters_is_named(tmp_path, geom, extra, message):
    with pytest.raises(ValueError, match=rf"egg\.xml.*gone\.stl.*{message}"):
        Rig.load(saved(tmp_path, f'<geom name="g" mesh="gone" {geom}/>', '<mesh file="gone.stl"/>', extra))


@pytest.mark.parametrize("masks", [DRAWN, ""])
@pytest.mark.parametrize("frame", ["", 'scale="2"'])
def test_a_drawn_mesh_lies_where_mujoco_draws_it(tmp_path, masks, frame):
    asset = '<mesh file="egg.stl" scale="1 -2 0.5" refpos="0.1 0 0" refquat="2 1 0 0"/>'
    geom = f'<geom type="mesh" mesh="egg" pos="0.1 0.2 0" euler="10 20 30" rgba="0 1 0 1" {masks}/>'
    path = saved(tmp_path, f'<frame pos="0 1 0" {frame}>{geom}</frame><geom size="1" type="sphere" group="3"/>', asset)
    model = mujoco.MjModel.from_xml_path(str(path))
    theirs = model.geom_pos[1] + rotate(model.geom_quat[1], model.mesh_vert[model.mesh_vertadr[model.geom_dataid[1]] :])
    for rig in (pickle.loads(pickle.dumps(Rig.load(path))), Rig.from_mujoco(model)):
        (visual,) = rig.visuals
        vertices, faces = visual.triangles()
        assert (visual.body, visual.geom.kind, visual.geom.rgba, len(faces)) == ("egg", "mesh", (0, 1, 0, 1), 80)
        assert KDTree(theirs).query(in_body(replace(visual.geom, vertices=vertices)))[0].max() < 1e-6
        assert trimesh.Trimesh(vertices, faces).volume > 0  # its faces still look outwards
