"""Pictures of model files, against MuJoCo's own rays."""

import dataclasses

import mujoco
import numpy as np
import pytest
import trimesh
from scipy.ndimage import binary_erosion
from scipy.spatial.transform import Rotation

from surefoot.learn.runs.inputs import checksums_of
from surefoot.learn.runs.recordings import Recording
from surefoot.native import Rig
from surefoot.native.extension import rasteriser
from surefoot.native.model.parts import Geom, HeightField
from surefoot.view import Renderer
from surefoot.view.geometry.surfaces import Polyhedron, cube
from surefoot.view.instances import instances_of

RED, GREEN, BLUE = 'rgba="1 0 0 1"', 'rgba="0 1 0 1"', 'rgba="0 0 1 1"'
DRAWN_ONLY = 'contype="0" conaffinity="0" mass="0" group="2"'
SKIN = f'<geom type="mesh" mesh="ring" {DRAWN_ONLY} {RED}/>'
HIDDEN = '<geom size=".2" pos="0 0 .3" group="3" rgba="0 1 0 .2"/>'
SMALL = Renderer(96, 72)


@pytest.fixture
def model(tmp_path):
    """Writes a file with one floating body, beside a ring's mesh: it is not convex, nor centred on its origin."""
    trimesh.creation.torus(0.3, 0.1).apply_translation((0.1, 0, 0.05)).export(tmp_path / "ring.stl")

    def write(body, world="", assets='<mesh file="ring.stl"/>'):
        (path := tmp_path / "robot.xml").write_text(
            f'<mujoco><asset>{assets}</asset><worldbody>{world}<body pos="0 0 .5"><freejoint/>{body}</body>'
            "</worldbody></mujoco>"
        )
        return path

    return write


def hues(picture):
    """For each pixel, the channel that stands out, or -1."""
    ordered = np.sort(picture.astype(int))
    return np.where(ordered[..., 2] > ordered[..., 1] + 45, picture.argmax(axis=-1), -1)


def shown(picture):
    return set(np.unique(hues(picture)).tolist()) - {-1}


def hues_of_rays(path, camera):
    """The same, of the geom that MuJoCo's ray through each pixel meets among the groups that its viewer draws."""
    model = mujoco.MjModel.from_xml_path(str(path))
    data, geom, groups = mujoco.MjData(model), np.zeros(1, np.int32), np.array([1, 1, 1, 0, 0, 0], np.uint8)
    mujoco.mj_forward(model, data)
    rays = np.stack([*np.meshgrid(*camera.rays()), np.ones((camera.height, camera.width))], axis=-1) @ camera.axes
    met = np.zeros(rays.shape[:2], int)
    for pixel in np.ndindex(met.shape):
        mujoco.mj_ray(model, data, camera.eye, rays[pixel], groups, 1, -1, geom)
        met[pixel] = geom[0]
    return np.append(hues(255 * model.geom_rgba[:, :3]), -1)[met]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "shape",
    [
        'type="cylinder" size=".15 .3"',
        'type="ellipsoid" size=".15 .25 .4"',
        'type="mesh" mesh="ring"',
        f'type="mesh" mesh="ring" {DRAWN_ONLY}',
    ],
)
def test_each_pixel_shows_the_geom_that_mujocos_ray_meets(model, at_home, shape, seed):
    random = np.random.default_rng(seed)
    turns = [" ".join(map(str, turn)) for turn in Rotation.random(3, seed).as_quat()]
    heights = " ".join(map(str, random.random(5 * 4)))
    path = model(
        f'<geom {shape} quat="{turns[0]}" {RED}/>{HIDDEN}',
        f'<geom type="plane" size="0 0 1" pos="0 0 -.3"/><geom {shape} pos="-.6 .4 .2" quat="{turns[1]}" {BLUE}/>'
        f'<geom type="hfield" hfield="hills" pos="0 0 -.1" euler="5 0 {40 * seed}" {GREEN}/>',
        f'<mesh file="ring.stl" scale="1 {(-1) ** seed * 0.8} 1.3" refpos=".1 0 .1" refquat="{turns[2]}"/>'
        f'<hfield name="hills" nrow="5" ncol="4" size=".7 .5 .3 .15" elevation="{heights}"/>',
    )
    figure, renderer = at_home(Rig.load(path)), Renderer(128, 96, elevation=30, zoom=0.6)
    drawn, wanted = hues(renderer.draw(figure)), hues_of_rays(path, renderer.camera([figure]))
    for hue in (-1, 0, 1, 2):
        inside = binary_erosion(wanted == hue, np.ones((3, 3)))  # a pixel on an edge is a mixture
        assert inside.sum() > 10
        assert (drawn[inside] != hue).sum() <= 1  # a sliver may pass between the rays


def test_a_height_fields_patches_meet_without_a_crack_at_every_stride(at_home):
    heights = np.random.default_rng(0).random((300, 200), np.float32)
    field = Geom(
        "field", "hfield", (2, 3, 0.01, 0.1), field=HeightField(300, 200, heights.tobytes()), rgba=(0, 1, 0, 1)
    )
    figure = at_home(Rig.load("humanoid").replace(ground=None, terrain=(field,)))
    counts = []
    for side in (24, 100, 400):
        renderer = Renderer(side, side, elevation=90)
        assert (hues(renderer.draw(figure.moved((0, 0, -9)), follow=(0, 0, -1)))[..., None] == 1).all()
        counts.append(sum(len(own.faces) for own in instances_of([figure.terrain], 2 / side).meshes))
    assert counts[0] < counts[1] < 2 * 299 * 199 < counts[2]


def test_collision_shapes_stand_in_for_an_absent_mesh_and_are_then_opaque(model, at_home):
    path = model(SKIN + HIDDEN)
    with_mesh = Rig.load(path)
    assert shown(SMALL.draw(at_home(with_mesh))) == {0}
    path.with_name("ring.stl").write_text("no mesh")
    without = Rig.load(path)
    assert without == with_mesh  # so a cache must not take one for the other
    picture = SMALL.draw(at_home(without))
    assert shown(picture) == {1}
    assert picture[..., 0].min() < 20


@pytest.mark.parametrize(
    ("body", "world", "wanted"),
    [
        (HIDDEN, "", {1}),
        ('<geom size=".2" rgba="0 1 0 0"/>', "", {1}),
        (f'<geom size=".2" {RED}/>{HIDDEN}<geom size=".3" rgba="0 0 1 0"/>', "", {0}),
        (f'<geom size=".2" {RED}/>', f'<geom size=".2" pos=".4 .3 .5" group="3" {BLUE}/>', {0, 2}),
        (f'<geom size=".2" {RED}/>', '<geom size=".2" pos=".4 .3 .5" rgba="0 0 1 0"/>', {0}),
        (
            f'<geom size=".2" {RED}/>',
            f'<geom size=".2" pos=".4 .3 .5" group="3" {BLUE}/><geom size=".1" pos=".4 .3 .5" {DRAWN_ONLY} {GREEN}/>',
            {0, 1},
        ),
    ],
)
def test_hidden_geoms_are_drawn_only_in_place_of_nothing(model, at_home, body, world, wanted):
    assert shown(Renderer(96, 72, zoom=0.4).draw(at_home(Rig.load(model(body, world))))) == wanted


def test_a_body_with_no_shape_at_all_is_a_bone_to_its_centre_of_mass(model, at_home):
    figure = at_home(Rig.load(model('<inertial pos=".1 .2 .3" mass="1" diaginertia="1 1 1"/>')))
    assert figure.centres[0] + figure.rotations[0] @ figure.half_sides[0] == pytest.approx((0.1, 0.2, 0.8))
    assert SMALL.draw(figure).min() < 150


@pytest.mark.parametrize("static", [False, True])
def test_a_geoms_opacity_is_its_share_of_the_pixel(model, at_home, static):
    def middle(opacity):
        ball, pane = f'<geom size=".2" {RED}/>', f'<geom type="box" size=".01 .1 .1" rgba="0 0 1 {opacity}" pos=".3 0 '
        path = model(ball, pane + '.5"/>') if static else model(ball + pane + '0"/>')
        return Renderer(96, 72, azimuth=0, elevation=0).draw(at_home(Rig.load(path)), follow=(0, 0, 0.5))[36, 48]

    assert middle(0.25)[0] == pytest.approx(0.75 * middle(0)[0], rel=0.1)  # haze and a highlight tint the pane
    assert middle(0.25)[2] > middle(0)[2] + 25


def test_a_urdfs_meshes_and_colours_are_drawn(model, at_home):
    (path := model("").with_name("robot.urdf")).write_text(
        """<robot name="r"><link name="base">
        <inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
        <visual><geometry><mesh filename="package://r/ring.stl" scale="2 2 2"/></geometry>
          <material name="red"><color rgba="1 0 0 1"/></material></visual>
        <collision><geometry><box size="3 3 .4"/></geometry></collision></link></robot>"""
    )
    figure = at_home(Rig.load(path))
    assert figure.reach == pytest.approx(np.array([[0.8, 0.8, 0.2]]))
    assert shown(SMALL.draw(figure)) == {0}


def test_a_recording_shows_the_meshes_of_a_file_that_is_found_and_otherwise_what_collides(model, tmp_path):
    path = model(SKIN + HIDDEN, f'<geom type="box" size="2 2 .1" group="3" {BLUE}/>')
    rig, stored = Rig.load(path), tmp_path / "episode.npz"
    arrays = np.zeros((1, 0)), np.zeros(1), np.tile(rig.home, (2, 1, 1))
    described = "surefoot/Stand-v0", {"rig": str(path)}, {}, 0, 0.02, rig.to_mjcf()
    Recording(*described, *arrays, checksums=checksums_of([path])).save(stored)
    assert shown(SMALL.draw(next(Recording.load(stored).figures(25)))) == {0, 2}
    path.unlink()
    assert shown(SMALL.draw(next(Recording.load(stored).figures(25)))) == {1, 2}


def test_terrain_takes_and_casts_shadows_where_the_sun_puts_them(model, at_home):
    slab = '<geom type="box" size="9 9 1" pos="0 0 -1" rgba="1 1 1 1"/>'
    path = model(f'<geom size=".1" {RED}/>', f'{slab}<geom size=".15" pos=".3 .5 .6" {BLUE}/>')
    figure, renderer = at_home(Rig.load(path)), Renderer(240, 240, elevation=90, zoom=0.08)
    picture, camera, light = renderer.draw(figure), renderer.camera([figure]), renderer.light
    dark = (picture[..., 0] < 190) & (hues(picture) < 0) & (picture[..., 1] > 150)
    rows, columns = np.nonzero(binary_erosion(dark))
    places = np.column_stack([columns, rows]) + 0.5
    for centre in np.array([(0, 0, 0.5), (0.3, 0.5, 0.6)]):
        wanted = camera.project(centre - light * centre[2] / light[2])
        own = np.linalg.norm(places - wanted, axis=1) < 20
        assert places[own].mean(axis=0) == pytest.approx(wanted, abs=2)  # pixels: half of the terrain's texel
        places = places[~own]
    assert not len(places)  # the slab does not shadow itself


def test_the_picture_is_the_same_on_a_plateau_a_kilometre_away(at_home):
    def picture(offset):
        plateau = Geom("plateau", "box", (50, 50, 100), tuple(np.add(offset, (0, 0, -100)).tolist()))
        return SMALL.draw(at_home(Rig.load("creature").replace(ground=None, terrain=(plateau,))).moved(offset))

    assert abs(picture((1000, -1000, -30)).astype(int) - picture((0, 0, 0))).max() <= 1  # rounding


def test_a_robot_behind_a_wall_shows_through_it(model, at_home):
    wall = '<geom type="box" size=".01 9 9" pos=".5 0 0"/>'
    picture = Renderer(96, 72, azimuth=0).draw(at_home(Rig.load(model(f'<geom size=".2" {RED}/>', wall))))
    assert hues(picture)[36, 48] == 0
    assert picture[36, 48, 1] > 40


def test_a_sloping_ground_is_drawn_where_it_is(model, at_home):
    path = model(f'<geom size=".2" {RED}/>', '<geom type="plane" size="0 0 1" pos="0 0 .5" euler="0 30 0"/>')
    figure, renderer = at_home(Rig.load(path)), Renderer(96, 72, azimuth=90, elevation=20)
    drawn = renderer.draw(figure)[..., 1] < 90  # what is buried shows only faintly
    wanted = hues_of_rays(path, renderer.camera([figure])) == 0
    assert drawn[binary_erosion(wanted)].all()
    assert drawn.sum() == pytest.approx(wanted.sum(), rel=0.1)  # half of the pixels on its edge


def test_obstacles_out_of_sight_are_never_turned_into_triangles(at_home):
    places = np.mgrid[-50:50, -50:50].reshape(2, -1).T + 0.5
    boxes = tuple(Geom(f"box{i}", "box", (0.1, 0.1, 0.1), (x, y, 0)) for i, (x, y) in enumerate(places.tolist()))
    figure, asked = at_home(Rig.load("creature").replace(terrain=boxes)), []
    counted = np.full(len(boxes), lambda *arguments: asked.append(1) or cube(*arguments))
    picture = SMALL.draw(dataclasses.replace(figure, terrain=dataclasses.replace(figure.terrain, surfaces=counted)))
    assert np.array_equal(picture, SMALL.draw(figure))
    assert 50 < len(asked) < 1000


def test_a_mesh_is_simplified_to_within_a_pixel():
    sphere = trimesh.creation.icosphere(5)
    mesh = Polyhedron(sphere.vertices, sphere.faces)(0.15, 1)
    assert len(mesh.faces) < len(sphere.faces) / 2
    assert abs(np.linalg.norm(mesh.vertices[mesh.faces].mean(axis=1), axis=1) - 1).max() < 0.15
    assert np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6 == pytest.approx(sphere.volume, rel=0.01)  # no holes


def test_the_rasteriser_takes_any_numbers_and_refuses_a_face_out_of_range():
    random, mesh = np.random.default_rng(0), cube(1, 1)
    picture, nearness = np.zeros((9, 7, 3), np.uint8), np.zeros((18, 14), np.float32)
    canvas = rasteriser().Canvas(picture, nearness, np.zeros((9, 7), np.uint8), 10, 0.1, np.eye(3), (0, 0, 1))
    transforms = random.choice(
        [0, 1, -1, 2, 0.3, 1e-300, 1e300, np.inf, np.nan], (2000, 3, 4), p=[0.19] * 5 + [0.0125] * 4
    )
    canvas.draw_figures([mesh] * 2000, transforms, np.ones((2000, 4), np.float32), 1)
    assert picture.any()
    with pytest.raises(ValueError, match="vertex"):
        canvas.draw_figures([mesh._replace(faces=mesh.faces + 1)], transforms[:1], np.ones((1, 4), np.float32), 1)


@pytest.mark.parametrize("name", ["menagerie_unitree_go1/scene.xml", "urdf_go2/urdf/go2.urdf"])
def test_a_published_robot_is_large_and_whole_in_the_picture(shared, at_home, name):
    figure = at_home(Rig.load(shared / "robots" / name))
    red = dataclasses.replace(figure, colours=np.tile((1, 0, 0), (len(figure.radii), 1)))
    rows, columns = np.nonzero(hues(SMALL.draw(red)) == 0)
    assert 0 < rows.min() < rows.max() < 71
    assert 0 < columns.min() < columns.min() + 35 < columns.max() < 95
