import mujoco
import numpy as np
import pytest

from surefoot.envs.terrain import make_terrain
from surefoot.native import Rig, Simulator

FLOOR = '<geom name="floor" type="plane" size="0 0 1" friction="0.7" solref="0.01 1" margin="0.001" conaffinity="3"/>'
PAIR = '<pair geom1="floor" geom2="ball" condim="4" friction="{}" solref="0.008 0.9" margin="{}"/>'


def ball(world=FLOOR, attributes="", pair="", other=""):
    return Rig.from_mjcf(f"""
    <mujoco>
      <worldbody>{world}
        <body pos="0 0 1"><freejoint/><geom name="ball" size="0.05" friction="0.2" {attributes}/>{other}</body>
      </worldbody>
      <contact>{pair}</contact>
      <sensor><contact name="support" geom1="{"floor" if world else "ball"}" data="force" reduce="netforce"/></sensor>
    </mujoco>""")


def heights(terrain, points):
    return Simulator(terrain.under(ball()), 1, precision="float64").ground_heights(np.asarray(points)[None])[0]


def profile(terrain, level, column, direction, count=4001):
    """Distances from a tile's middle to its rim, and the heights there."""
    distances = np.linspace(0, terrain.tile / 2, count)
    return distances, heights(terrain, terrain.origins[level, column, :2] + np.outer(distances, direction))


@pytest.mark.parametrize("direction", [(1, 0), (0, -1), (-1, 1)])
@pytest.mark.parametrize(("column", "sign"), [(0, 1), (1, -1)])
def test_stairs_have_level_treads_and_vertical_risers(column, sign, direction):
    terrain = make_terrain("stairs", step_height=0.12, levels=3, columns=2)
    for level, step in ((1, 0.06), (2, 0.12)):
        distances, along = profile(terrain, level, column, direction)
        risers = np.flatnonzero(abs(np.diff(along)) > 1e-9)
        assert np.diff(along)[risers] == pytest.approx([sign * step] * 8)  # each within a millimetre
        assert np.diff(distances[risers]) == pytest.approx(0.31, abs=0.031)


@pytest.mark.parametrize(("column", "sign"), [(0, 1), (1, -1)])
def test_a_slope_rises_by_two_and_a_half_steps_in_a_metre(column, sign):
    distances, along = profile(make_terrain("slopes", levels=1, columns=2), 0, column, (1, 0), 9)
    assert (np.diff(along) / np.diff(distances))[3:7] == pytest.approx(sign * 0.25, abs=1e-6)


def test_bumps_span_a_step():
    points = np.indices((25, 25)).reshape(2, -1).T / 3 - 4
    bumps = heights(make_terrain("rough", levels=1, columns=1), points)
    assert (bumps.min(), bumps.max()) == pytest.approx((-0.05, 0.05), abs=0.002)


@pytest.mark.parametrize("scale", [1, 0.3])
def test_platforms_are_flat_and_the_first_level_the_rims_and_the_border_are_at_zero(scale):
    terrain = make_terrain("mixed", 3, scale=scale)
    square = np.indices((5, 5)).reshape(2, -1).T / 4 - 0.5
    origins = terrain.origins.reshape(-1, 1, 3)
    assert abs(heights(terrain, origins[..., :2] + 0.999 * terrain.platform * square) - origins[..., 2]).max() < 1e-6
    rim = square[abs(square).max(axis=1) == 0.5]
    assert abs(heights(terrain, origins[..., :2] + terrain.tile * rim)).max() < 1e-6  # no crack between tiles
    assert not heights(terrain, terrain.origins[0, :, None, :2] + 0.9 * terrain.tile * square).any()
    corners = terrain.origins[[0, -1], [0, -1], :2] + np.array([[-1], [1]]) * (20 + terrain.tile / 2)
    assert not heights(terrain, corners).any()
    anywhere = np.random.default_rng(0).uniform(*corners, (20_000, 2))
    assert heights(terrain, anywhere).min() > terrain.bottom + 0.1


def test_the_seed_alone_decides_it():
    assert make_terrain("mixed", 1).digest == "8d59f617de03a1b4"  # on every machine: saved states rely on it
    assert make_terrain("mixed", 2).digest != make_terrain("mixed", 1).digest


def test_columns_follow_the_shares():
    assert make_terrain({"Flat": 1, "stairs": 3}).kinds == ("flat",) * 2 + ("stairs_up",) * 3 + ("stairs_down",) * 3
    assert make_terrain(["rough", "flat"], columns=4).kinds == ("flat", "flat", "rough", "rough")
    assert make_terrain({"rough": 100, "flat": 1, "stairs": 0}, columns=3).kinds == ("flat", "rough", "rough")


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("lava", {}, "terrain is 'lava'"),
        (3, {}, "must be a word"),
        ([["rough"]], {}, "must be 'flat' or"),
        ([], {}, "must give a share"),
        ({"rough": -1}, {}, "share of rough"),
        ("mixed", {"columns": 2}, "need one each"),
        ("stairs", {"step_height": 10}, "step_height"),
        ("stairs", {"levels": 10**6}, "levels"),
        ("stairs", {"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_are_refused(kind, options, message):
    with pytest.raises(ValueError, match=message):
        make_terrain(kind, **options)


def test_flat_ground_is_the_files_plane_without_its_obstacles():
    rig = ball(FLOOR + '<geom type="box" size="1 1 1"/>')
    assert make_terrain("flat").under(rig) == rig.replace(terrain=())


def contact_in_mujoco(rig, place):
    model = mujoco.MjModel.from_xml_string(rig.to_mjcf())
    data = mujoco.MjData(model)
    data.qpos[:3] = place
    mujoco.mj_forward(model, data)
    assert data.ncon == 1
    own = data.contact[0]
    return np.r_[own.dim, own.friction, own.solref, own.solimp, own.includemargin, data.qacc]


UNMASKED = 'contype="0" conaffinity="0"'
ARM = '<body pos="0 0 1"><joint/><geom size="0.05"/></body>'


@pytest.mark.parametrize(
    ("rig", "pairs_for_each_shape"),
    [
        (ball(), 0),
        (ball(attributes='contype="2" conaffinity="0"'), 0),
        (ball(attributes=UNMASKED, pair=PAIR.format("0.4 0.4 0.02", 0.003)), 0),
        (ball(attributes=UNMASKED, pair=PAIR.format("0.4 0.4 0.02", 0)), 1),
        (ball(attributes=UNMASKED, pair=PAIR.format("0.4 0.9", 0.003)), 1),
        (ball(pair=PAIR.format("0.4 0.4", 0.003), other=ARM), 1),
    ],
)
def test_a_geom_meets_the_terrain_as_it_met_the_floor(rig, pairs_for_each_shape):
    terrain = make_terrain("stairs_down", levels=1, columns=1)
    placed, height = terrain.under(rig), np.array([0, 0, 0.049])
    assert len(placed.pairs) == len(rig.pairs) + pairs_for_each_shape * len(terrain.shapes)
    assert contact_in_mujoco(placed, terrain.origins[0, 0] + height) == pytest.approx(contact_in_mujoco(rig, height))
    simulator = Simulator(placed, 1)
    simulator.set([*terrain.origins[0, 0] + height, 1, 0, 0, 0, *[0] * (rig.nq - 7)])
    simulator.step(np.zeros((1, 0)), 300)
    assert abs(simulator.sensor("support")[0, 2]) == pytest.approx(9.81 * rig.mass, rel=0.01)


def test_a_rig_whose_floor_is_no_plane_or_that_has_none_is_given_one():
    terrain = make_terrain("rough", levels=1, columns=1)
    boxed = terrain.under(ball('<geom size="0.1"/><geom name="floor" type="box" size="9 9 0.1" friction="0.3"/>'))
    assert {geom.friction for geom in (boxed.ground, *boxed.terrain)} == {0.3}
    assert len(terrain.under(ball("")).terrain) == len(terrain.shapes)
