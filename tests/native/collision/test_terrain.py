"""Height fields and static shapes: their contacts, the broad phase, and the ground's height."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from surefoot.native import Rig, Simulator
from surefoot.native.extension import instruction_sets
from surefoot.native.model.parts import Geom

from ..rigs import G, idle, run, unit
from ..test_determinism import outcome
from .contacts import FIELD, SHAPES, errors, model_of, numbers, our_contacts, static_and_loose, touching_poses

PLANE = '<geom type="plane" size="0 0 1"/>'
BALL = '<body><freejoint/><geom name="ball" size="0.1"/></body>'
LAWS = {"soft": "Euler", "rigid": "momentum"}


def rig_of(world, contact_model="soft", **arguments):
    return Rig.from_mujoco(model_of(world, **arguments), contact_model=contact_model, integrator=LAWS[contact_model])


def rubble(count, side, seed=0):
    """Shapes of every kind, strewn over a square."""
    rng, kinds = np.random.default_rng(seed), list(SHAPES.values())
    places = rng.uniform((-side / 2, -side / 2, 0), (side / 2, side / 2, 0.1), (count, 3))
    return "".join(
        f'<geom {kinds[index % len(kinds)]} pos="{numbers(place)}" quat="{numbers(unit(rng, 4))}" '
        f'friction="{1 + index % 4 / 10}"/>'
        for index, place in enumerate(places)
    )


def tumbler():
    """A chain with a link of every kind, which folds onto itself."""
    links = [f'<body pos="0.2 0 0"><joint type="ball" damping="0.5"/><geom {own}/>' for own in SHAPES.values()]
    return f"<body><freejoint/><geom {SHAPES['mesh']}/>{''.join(links)}{'</body>' * 7}"


def tumbling(rig, count, seed=0):
    rng = np.random.default_rng(seed)
    places = rng.uniform((-0.5, -0.5, 0.2), (0.5, 0.5, 0.4), (count, 3))
    return np.c_[places, unit(rng, count, 7, 4).reshape(count, -1)], rng.normal(size=(count, rig.nv))


@pytest.mark.parametrize("kind", SHAPES)
def test_contacts_with_a_height_field_are_mujocos(precision, kind):
    """The engines differ over a few shallow contacts at the seams of its prisms, and seldom over the deepest."""
    model = static_and_loose(f'{FIELD} pos="0.1 0 0.05" euler="3 -2 40"', SHAPES[kind])
    found = errors(model, touching_poses(model, 100, 0.01), precision)
    assert np.percentile(found.depths, 95) < 2e-5 and np.percentile(found.normals, 85) < 0.012
    assert np.mean(found.counts == 0) > 0.8 and abs(found.counts.mean()) < 0.15 and found.most >= 3


@pytest.mark.parametrize("place", [(0.005, 0.05), (0.005, 0.002), (0, 0), (0.03, 0.035)])
def test_a_ball_on_a_flat_field_has_one_contact_even_at_a_seam(place):
    model = static_and_loose(FIELD, SHAPES["sphere"], heights=np.full((7, 9), 0.5))
    (ours,) = our_contacts(model, [[*place, 0.12, 1, 0, 0, 0]])
    assert_allclose(ours.distances, [-0.02], atol=1e-6)
    assert_allclose(ours.normals, [[0, 0, 1]], atol=1e-6)


@pytest.mark.parametrize("kind", ["sphere", "box", "ellipsoid"])
@pytest.mark.parametrize(("way", "reach"), [((1, 0, 0), 0.6), ((0, -1, 0), 0.5), ((0, 0, -1), 0.2)])
def test_a_field_has_outer_walls_and_a_base(kind, way, reach):
    model = static_and_loose(FIELD, SHAPES[kind], heights=np.ones((7, 9)))
    extent = abs(np.dot(way, model.geom_size[1])) if kind != "sphere" else 0.1
    (ours,) = our_contacts(model, [[*np.subtract(np.multiply(way, reach + extent - 0.003), (0, 0, 0.1)), 1, 0, 0, 0]])
    assert ours.distances.min() == pytest.approx(-0.003, abs=1e-5)
    assert_allclose(ours.normals[ours.distances.argmin()], way, atol=0.01)


@pytest.mark.parametrize("contact_model", LAWS)
def test_a_ball_rolls_over_the_seams_of_a_flat_field_as_over_a_plane(contact_model):
    ends = []
    for ground in (PLANE, f"<geom {FIELD}/>"):
        sim = Simulator(rig_of(ground + BALL, contact_model, heights=np.zeros((7, 9))), 1)
        sim.set([-0.4, -0.3, 0.1, 1, 0, 0, 0], [0.8, 0.5, 0, -5, 8, 0])
        run(sim, 1)
        ends.append(np.r_[sim.qpos[0], sim.qvel[0]])
    assert_allclose(*ends, atol=2e-3)


def test_the_broad_phase_misses_and_repeats_nothing():
    """Among small obstacles and one that covers many cells, beside the grid and inside it."""
    model = model_of(f'{rubble(300, 5)}<geom type="box" size="2 0.1 0.1" euler="0 0 30"/>{BALL}')
    rng, data = np.random.default_rng(0), mujoco.MjData(model)
    poses = np.c_[rng.uniform((-3, -3, 0.15), (3, 3, 0.25), (300, 3)), unit(rng, 300, 4)]
    counts = []
    for pose, ours in zip(poses, our_contacts(model, poses, "float64"), strict=True):
        data.qpos = pose
        mujoco.mj_forward(model, data)
        assert_allclose(np.sort(ours.distances), np.sort(data.contact.dist), rtol=1e-3, atol=1e-5)
        counts.append(data.ncon)
    assert min(counts) == 0 and max(counts) >= 3


def test_each_obstacle_has_its_own_surface_filters_and_pairs():
    blocks = [
        'friction="0.1" priority="1"',
        'friction="2"',
        'contype="0" conaffinity="0"',
        'contype="0" conaffinity="0" name="paired"',
        'friction="2" solref="0.1 1"',
    ]
    world = "".join(f'<geom type="box" size="1 0.4 0.1" pos="0 {y} -0.1" {own}/>' for y, own in enumerate(blocks))
    pair = '<contact><pair geom1="ball" geom2="paired" friction="0.3 0.3" margin="0.02"/></contact>'
    model = model_of(world + BALL, options=pair)
    sim, data = Simulator(Rig.from_mujoco(model), len(blocks), precision="float64"), mujoco.MjData(model)
    starts = [[0, y, 0.1, 1, 0, 0, 0] for y in range(len(blocks))]
    sim.set(starts, [1, 0, 0, 0, 0, 0])
    sim.step(idle(sim), 50)
    for start, ours in zip(starts, sim.qvel, strict=True):
        mujoco.mj_resetData(model, data)
        data.qpos, data.qvel[0] = start, 1
        mujoco.mj_step(model, data, 50)
        assert_allclose(ours, data.qvel, atol=0.02)  # 1% of the spin, at which the sweeps stop
    assert len(np.unique(sim.qvel.round(1), axis=0)) >= 4


@pytest.mark.parametrize("contact_model", LAWS)
def test_a_worlds_bits_on_terrain_depend_on_nothing_but_itself(precision, contact_model, monkeypatch):
    rig = rig_of(f'{PLANE}<geom {FIELD} euler="0 0 20"/>{rubble(30, 2)}{tumbler()}', contact_model)
    (qpos, qvel), controls = tumbling(rig, 19), np.zeros((6, 19, 0))
    sim = Simulator(rig, 19, threads=2, precision=precision)
    together = outcome(sim, (qpos, qvel), controls)
    assert not sim.diverged.any() and all(sim.overlaps()[kind].number.any() for kind in ("self", "ground"))
    for width in instruction_sets():
        monkeypatch.setenv("SUREFOOT_SIMD", width)
        some = np.random.default_rng(0).permutation(19)[:13]
        apart = outcome(Simulator(rig, 13, precision=precision), (qpos[some], qvel[some]), controls[:, some])
        assert apart == [together[world] for world in some]


@pytest.mark.parametrize("contact_model", LAWS)
@pytest.mark.parametrize("ground", [f"<geom {FIELD}/>", '<geom type="box" size="1 1 0.1" euler="10 20 0"/>'])
def test_a_body_a_kilometre_out_moves_as_at_the_origin(contact_model, ground):
    """There single precision has steps of 0.06 mm, which is a sixth of the depth at rest."""
    near, shift = rig_of(ground + BALL, contact_model), np.array([1024.0, -768, 0])
    far = near.replace(terrain=tuple(replace(own, pos=tuple(own.pos + shift)) for own in near.terrain))
    speeds = []
    for rig, start in ((near, 0 * shift), (far, shift)):
        sim = Simulator(rig, 1)
        sim.set([*(start + np.array([0.125, 0.0625, 0.21875])), 1, 0, 0, 0])
        run(sim, 0.4)
        speeds.append(sim.qvel[0])
    assert abs(speeds[0]).max() > 0.5
    assert_allclose(*speeds, atol=1e-3)


@pytest.mark.parametrize(
    "ground", [FIELD, 'type="box" size="1 1 0.01" pos="0 0 -0.01"', 'type="cylinder" size="1 0.01" pos="0 0 -0.01"']
)
@pytest.mark.parametrize("kind", ["sphere", "ellipsoid"])
def test_under_the_rigid_model_a_fast_body_stops_at_terrain_as_at_a_plane(ground, kind):
    clearances = []
    for own in (PLANE, f"<geom {ground}/>"):
        world = f"{own}<body><freejoint/><geom {SHAPES[kind]}/></body>"
        sim = Simulator(rig_of(world, "rigid", heights=np.zeros((7, 9))), 1, dt=1 / 240)
        sim.set([0.03, 0.1, 1.03, 1, 0, 0, 0], [0, 0, -30, 0, 0, 0])  # 12 cm a step
        clearances.append([sim.step_and_measure(idle(sim)).clearances[0, 0] for _ in range(12)])
    assert -0.02 < min(clearances[0]) < 0
    assert_allclose(*clearances, atol=1e-4)


def test_terrains_forces_are_the_grounds_and_are_what_moves_the_rig():
    sim = Simulator(rig := rig_of(f"<geom {FIELD}/>{rubble(30, 2)}{tumbler()}", "rigid"), 8, precision="float64")
    sim.set(*tumbling(rig, 8))
    before, after = sim.step_and_measure(idle(sim), 150), sim.step_and_measure(idle(sim))
    forces = after.ground_forces.sum(axis=1)
    assert forces[:, 2].max() > rig.mass * G / 2
    assert_allclose(
        after.centre_velocity - before.centre_velocity, (forces / rig.mass + rig.gravity) * sim.dt, atol=1e-9
    )


def test_a_world_takes_no_more_memory_on_terrain():
    plane, terrain = (rig_of(ground + tumbler()) for ground in (PLANE, f"{PLANE}<geom {FIELD}/>{rubble(200, 5)}"))
    assert Simulator(plane, 1).get_state().shape == Simulator(terrain, 1).get_state().shape


def test_too_many_surfaces_are_refused():
    rig = rig_of(tumbler())
    terrain = tuple(Geom(f"stone_{index}", "sphere", (0.1,), friction=index) for index in range(20_000))
    with pytest.raises(ValueError, match="20000 different surfaces"):
        Simulator(rig.replace(terrain=terrain), 1)


@pytest.mark.parametrize("tilt", ["0 0 30", "25 -40 10"])
def test_ground_heights_are_those_of_mujocos_rays(precision, tilt):
    world = (
        f'<geom type="plane" size="0 0 1" euler="2 1 0" pos="0 0 -0.6"/><geom {FIELD} euler="{tilt}"/>{rubble(60, 3)}'
    )
    model = model_of(world + BALL.replace("<body>", '<body pos="9 9 9">'))
    data, points = mujoco.MjData(model), np.random.default_rng(0).uniform(-1.7, 1.7, (5, 20, 30, 2))
    mujoco.mj_forward(model, data)
    down, hit = np.array([0.0, 0, -1]), np.zeros(1, np.int32)
    rays = [2 - mujoco.mj_ray(model, data, np.r_[own, 2], down, None, True, -1, hit) for own in points.reshape(-1, 2)]
    sim = Simulator(Rig.from_mujoco(model), 5, threads=2, precision=precision)
    assert_allclose(sim.ground_heights(points), np.reshape(rays, (5, 20, 30)), atol=2e-6)


def test_the_ground_is_below_a_bridge_and_on_top_of_what_a_point_is_inside():
    blocks = [("1 1 0.1", "0 0 2"), ("0.5 0.5 0.25", "3 0 0.25"), ("0.5 0.5 0.25", "3 0 0.75"), ("1 1 0.1", "3 0 3")]
    world = "".join(f'<geom type="box" size="{size}" pos="{place}"/>' for size, place in blocks)
    sim = Simulator(rig_of(PLANE + world + BALL), 2)
    points = [[0, 0, 1], [0, 0, 2], [0, 0, 5], [3, 0, 0.1], [3, 0, -1], [3, 0, 2], [9, 9, 1]]
    assert_allclose(sim.ground_heights([points]), [[0, 2.1, 2.1, 1, 1, 1, 0]] * 2, atol=1e-6)
    assert_allclose(sim.ground_heights([[0, 0], [3, 0]]), [2.1, 3.1], atol=1e-6)
    sim.set([[0, 0, 1, 1, 0, 0, 0], [3, 0, 1.5, 1, 0, 0, 0]])
    assert_allclose(sim.measure().ground_height, [0, 1], atol=1e-6)
    assert_allclose(sim.measure().clearances[:, 0], [0.9, 0.4], atol=1e-6)
    bare = Simulator(rig_of(world.replace("3 0 0.25", "3 0 -4") + BALL), 1)
    assert bare.ground_heights([[9, 9, 1]]) == pytest.approx(-4.25)  # the terrain's lowest point


def test_each_world_has_the_ground_height_of_its_own_plane():
    rig = rig_of(PLANE + BALL)
    sim = Simulator(rig, 2)
    sim.set_rigs([rig, rig.replace(ground=replace(rig.ground, pos=(0, 0, 0.3)))])
    assert_allclose(sim.ground_heights([[1, 2, 3]]), [0, 0.3])


def test_a_body_that_touches_a_step_beside_its_lowest_point_has_no_clearance():
    sim = Simulator(rig_of(f'{PLANE}<geom type="box" size="1 1 1" pos="1 0 0"/>{BALL}'), 3)
    sim.set([[x, 0, z, 1, 0, 0, 0] for x, z in ((-0.054, 1.072), (-0.095, 0.5), (-0.2, 0.5))])
    assert_allclose(sim.measure().clearances[:, 0], [-0.01, -0.005, 0.4], atol=1e-6)
    assert_allclose(sim.overlaps()["ground"].deepest, [0.01, 0.005, 0], atol=1e-6)


@pytest.mark.parametrize(
    "points", [np.zeros(3), np.zeros((3, 5, 3)), np.zeros((2, 5, 4)), [[0, np.nan, 0]], [["a"] * 3]]
)
def test_bad_points_are_refused(points):
    with pytest.raises(ValueError, match="points"):
        Simulator(rig_of(PLANE + BALL), 2).ground_heights(points)


def test_no_points_have_no_heights():
    assert Simulator(rig_of(PLANE + BALL), 2).ground_heights(np.zeros((2, 0, 3))).shape == (2, 0)
