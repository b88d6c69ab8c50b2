import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.native import Rig, Simulator
from surefoot.view import Figure, Renderer, contact_sheet, film, motion_figure, rig_figure
from surefoot.view.figure import GHOST_OPACITY
from surefoot.view.geometry import surfaces
from surefoot.view.instances import instances_of

RED, GREEN = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)
TARGET = np.array([0, 0, 1.0])


def shape(centre, radius=0.0, half_sides=(0, 0, 0), rotation=None, colour=RED, ghost=False):
    rotation = np.eye(3) if rotation is None else rotation
    return Figure(*(np.array([part], float) for part in (centre, rotation, half_sides, radius, colour)), ghost=ghost)


def covered(picture, channel=0):
    """The pixels that a pure colour fills by more than about half."""
    values = picture.astype(int)
    return (values[..., 2] < 125) & (values[..., channel] > values[..., 2] + 30)


def centroid(weights):
    rows, columns = np.indices(weights.shape) + 0.5
    return np.array([(columns * weights).sum(), (rows * weights).sum()]) / weights.sum()


def posed(name, qpos=None):
    rig = Rig.load(name)
    simulator = Simulator(rig, 1, threads=1)
    simulator.set(rig.home if qpos is None else qpos)
    now = simulator.measure()
    return rig_figure(rig, now.positions[0], now.rotations[0]), now


def test_a_sphere_is_the_disc_that_its_tangent_cone_gives():
    renderer, ball = Renderer(), shape(TARGET, 0.4)
    distance = renderer.camera([ball], follow=TARGET).distance
    radius = 180 / math.tan(math.radians(15)) * math.tan(math.asin(0.4 / distance))
    disc = covered(renderer.draw(ball, follow=TARGET))
    assert math.sqrt(disc.sum() / math.pi) == pytest.approx(radius, abs=0.3)  # pixels
    assert centroid(disc) == pytest.approx((240, 180), abs=0.3)


def test_a_spheres_shadow_is_the_ellipse_under_the_sun():
    renderer = Renderer(elevation=90)  # straight down, the floor is drawn to one scale
    ball, light = shape(TARGET, 0.15), renderer.light
    picture, bare = (renderer.draw(figures, follow=TARGET).astype(float) for figures in (ball, []))
    darkening = np.where(picture[..., 0] > picture[..., 2], 0, (bare - picture)[..., 2] / (bare[..., 2] - 78))
    camera = renderer.camera([ball], follow=TARGET)
    assert centroid(darkening) == pytest.approx(camera.project(TARGET - light / light[2]), abs=0.7)
    area = math.pi * (0.15 * camera.focal / camera.eye[2]) ** 2 / light[2]
    assert darkening.sum() / np.median(darkening[darkening > 0.2]) == pytest.approx(area, rel=0.06)  # of 16 sides


@pytest.mark.parametrize("seed", range(25))
def test_each_pixel_shows_the_shape_that_marching_along_its_ray_meets_first(seed):
    random = np.random.default_rng(seed)
    centres, turns = 0.3 * (TARGET + random.uniform(-1, 1, (2, 3))), Rotation.random(2, seed).as_matrix()
    figures = [
        shape(centres[0], random.uniform(0.1, 0.3), (0, 0, random.uniform(0, 0.6)), turns[0]),
        shape(centres[1], 0.0, random.uniform(0.1, 0.4, 3), turns[1], GREEN),
    ]
    renderer = Renderer(64, 48, azimuth=random.uniform(0, 360), elevation=random.uniform(0, 90))
    picture, camera = renderer.draw(figures), renderer.camera(figures)
    rays = np.stack([*np.meshgrid(*camera.rays()), np.ones((48, 64))], axis=-1) @ camera.axes
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    points = camera.eye + 0 * rays
    for _ in range(60):
        outside = [abs((points - f.centres[0]) @ f.rotations[0]) - f.half_sides[0] for f in figures]
        gaps = [np.linalg.norm(o.clip(0), axis=-1) - f.radii[0] for o, f in zip(outside, figures, strict=True)]
        points = points + np.minimum(*gaps).clip(0, 1)[..., None] * rays
    for channel, gap in enumerate(gaps):
        hit = (gap < 1e-3) & (points[..., 2] > 0)
        around = np.lib.stride_tricks.sliding_window_view(hit, (3, 3))
        inside, away = around.all(axis=(2, 3)), ~around.any(axis=(2, 3))
        drawn = covered(picture, channel)[1:-1, 1:-1]
        assert drawn[inside].all()
        assert drawn[away].sum() <= 1  # a sliver may pass between the marched rays


def test_the_nearer_shape_hides_the_farther_in_either_order():
    renderer = Renderer(96, 72, azimuth=0, elevation=0)
    near, far = shape((1, 0, 1), 0.2), shape((-1, 0, 1), half_sides=(0.5, 0.5, 0.5), colour=GREEN)
    picture = renderer.draw([near, far], follow=TARGET)
    assert covered(picture)[36, 48]
    assert covered(picture, 1)[36, 58]
    assert np.array_equal(picture, renderer.draw([far, near], follow=TARGET))


def test_a_ghost_tints_what_is_behind_it_is_hidden_by_what_is_in_front_and_casts_no_shadow():
    renderer = Renderer(96, 72, azimuth=0, elevation=10)
    solid, other = shape(TARGET, 0.3), shape((1, 0, 1.17), 0.2, colour=GREEN)

    def draw(*figures):
        return renderer.draw(figures, follow=TARGET).astype(float)

    blend = GHOST_OPACITY * draw(solid, other) + (1 - GHOST_OPACITY) * draw(solid)
    tinted = draw(solid, replace(other, ghost=True))
    assert tinted[36, 48] == pytest.approx(blend[36, 48], abs=1.5)
    assert np.array_equal(tinted[48:], draw(solid)[48:])
    assert np.array_equal(draw(solid, shape((-1, 0, 0.83), 0.2, ghost=True)), draw(solid))
    assert np.array_equal(draw(solid, replace(solid, colours=np.array([GREEN]), ghost=True)), draw(solid))


def test_what_is_under_the_floor_behind_the_eye_or_not_finite_is_not_drawn():
    renderer = Renderer(96, 72)
    eye = renderer.camera([], follow=TARGET).eye
    for centre in ((0, 0, -0.21), 3 * eye, (np.nan, 0, 1), (1e30, 0, 1)):
        assert np.array_equal(renderer.draw(shape(centre, 0.2), follow=TARGET), renderer.draw([], follow=TARGET))


def test_the_camera_follows_while_the_floor_slides_by():
    renderer, (figure, _) = Renderer(160, 120), posed("humanoid")
    here = renderer.draw(figure)
    assert np.array_equal(here, Renderer(160, 120).draw(figure))
    whole_tiles_away = renderer.draw(figure.moved((5000, -3000, 7)), floor=7)
    assert abs(whole_tiles_away.astype(int) - here).mean() < 0.02
    assert abs(renderer.draw(figure.moved((0.25, 0, 0))).astype(int) - here)[100:].mean() > 2


@pytest.mark.parametrize("name", ["humanoid", "creature"])
@pytest.mark.parametrize("size", [(160, 120), (90, 160)])
def test_a_rig_is_large_and_whole_in_the_picture(name, size):
    figure, now = posed(name)
    assert (figure.centres - figure.reach)[:, 2].min() == pytest.approx(now.clearances.min(), abs=1e-5)
    red = replace(figure, colours=np.tile(RED, (len(figure.radii), 1)))
    rows, columns = np.nonzero(covered(Renderer(*size).draw(red)))
    assert 0 < rows.min() < rows.max() < size[1] - 1
    assert 0 < columns.min() < columns.max() < size[0] - 1
    assert max(np.ptp(columns) / size[0], np.ptp(rows) / size[1]) > 0.4


def test_the_mannequin_covers_every_joint(wave):
    figure, renderer = motion_figure(wave.positions[9], colour=RED), Renderer()
    picture = renderer.draw(figure).astype(int)
    columns, rows = renderer.camera([figure]).project(wave.positions[9]).astype(int).T
    assert (picture[rows, columns, 0] > picture[rows, columns, 2] + 30).all()


def test_a_frame_whose_joints_coincide_can_be_drawn():
    assert covered(Renderer(96, 72).draw(motion_figure(np.ones((22, 3)), colour=RED))).any()


def test_the_meshes_face_outwards_and_fill_the_same_space():
    for surface, volume in ((surfaces.ball, 4 / 3 * math.pi), (surfaces.cube, 8), (surfaces.cylinder, 2 * math.pi)):
        mesh = surface(0.01, 1)
        assert np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6 == pytest.approx(volume, rel=0.005)  # of 64 sides
    figure, _ = posed("humanoid")
    shapes = instances_of([figure], 0.005)
    placed = zip(shapes.meshes, shapes.transforms(np.zeros(3), np.eye(3)), strict=True)
    points = np.concatenate([mesh.vertices @ matrix[:, :3].T + matrix[:, 3] for mesh, matrix in placed])
    assert points.max(axis=0) == pytest.approx((figure.centres + figure.reach).max(axis=0), abs=2e-3)
    assert points.min(axis=0) == pytest.approx((figure.centres - figure.reach).min(axis=0), abs=2e-3)


def test_a_contact_sheet_and_a_film_show_the_same_moments(wave):
    small = Renderer(48, 64)
    sheet = contact_sheet([wave, (wave, wave.mirrored())], 3, renderer=small)
    assert sheet.shape == (128, 144, 3)
    assert np.array_equal(sheet, contact_sheet([wave, (wave, wave.mirrored())], [0, 1, 2], renderer=small))
    assert not np.array_equal(sheet[:64], sheet[64:])
    frames = list(film([wave, wave.excerpt(0, 1)], 2, renderer=small))
    assert [frame.shape for frame in frames] == [(64, 96, 3)] * 5
    assert np.array_equal(frames[2][40:, :48], sheet[40:64, 48:96])  # below the captions
    assert np.array_equal(frames[2][:, 48:], frames[4][:, 48:])  # the shorter clip holds its last pose


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: Renderer(0, 100), "16 to 4096"),
        (lambda _: Renderer(elevation=-5), "0 to 90"),
        (lambda _: Renderer().draw([], follow=(1, np.nan)), "finite point"),
        (lambda _: rig_figure(Rig.load("humanoid"), np.zeros((2, 3)), np.zeros((2, 3, 3))), "one world"),
        (lambda wave: motion_figure(wave.positions), "one frame"),
        (lambda wave: motion_figure(wave.positions[0], colour=(255, 0, 0)), "from 0 to 1"),
        (lambda wave: contact_sheet(wave, 100_000), "over the limit"),
        (lambda wave: contact_sheet([wave.positions]), "must be a Motion"),
    ],
)
def test_bad_input_is_refused_with_what_was_wanted(wave, call, message):
    with pytest.raises(ValueError, match=message):
        call(wave)
