"""Which shapes meet, how deeply, and what that does."""

import itertools
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

from surefoot.native import Rig, Simulator
from surefoot.native.compile.collision_pairs import colliding_pairs, collision_tables
from surefoot.native.compile.softness import mixed
from surefoot.native.model.parts import UNLIMITED, Geom, Softness
from surefoot.native.rotations import to_matrix

from .collision.contacts import SIX_WAYS
from .peers import compiled, forward
from .rigs import NAMED, PLANE, G, generators, idle, make_rig, random_rig, random_states, rigs, run, unit

SHAPES = {"sphere": 'size="0.1"', "capsule": 'size="0.06 0.15"', "box": 'size="0.14 0.05 0.09"'}
PAIRS = list(itertools.product(SHAPES, repeat=2))


def geom(kind, attributes=""):
    return f'<geom type="{kind}" {SHAPES[kind]} {attributes}/>'


def loose_pair(first, second, attributes="", **options):
    """One shape fixed to the world, and one that moves every way."""
    return make_rig(
        f"<body>{geom(first, attributes)}<body>{SIX_WAYS}{geom(second, attributes)}</body></body>", **options
    )


def scattered(rig, count=200):
    rng = np.random.default_rng(0)
    sim = Simulator(rig, count, threads=1, precision="float64")
    sim.set(np.hstack([unit(rng, count, 3) * rng.uniform(0.1, 0.3, (count, 1)), unit(rng, count, 4)]))
    return sim


def mujoco_depths(sim):
    model = compiled(sim.rig)
    return np.array([-forward(model, qpos).contact.dist.min(initial=0) for qpos in sim.qpos])


@pytest.mark.parametrize("kind", SHAPES)
def test_depths_in_a_tilted_ground_equal_mujocos(kind):
    plane = '<geom type="plane" size="0 0 1" pos="0.1 0 0.02" euler="20 -30 0"/>'
    sim = scattered(make_rig(f"{plane}<body><freejoint/>{geom(kind)}</body>"))
    centres_above = (sim.qpos[:, :3] - (0.1, 0, 0.02)) @ sim.rig.ground_normal > 0
    ours, theirs = sim.overlaps()["ground"].deepest, mujoco_depths(sim)
    assert 20 < np.count_nonzero(theirs[centres_above]) < centres_above.sum()
    assert_allclose(ours, theirs, atol=1e-12)
    assert_allclose(np.maximum(-sim.measure().clearances[:, 0], 0), theirs, atol=1e-12)


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_depths_between_shapes_equal_mujocos(first, second):
    sim = scattered(loose_pair(first, second))
    ours, theirs = sim.overlaps()["self"].deepest, mujoco_depths(sim)
    # Once a capsule's axis is inside a box, the engines define depth differently.
    shallow = theirs < 0.05
    assert 20 < np.count_nonzero(theirs[shallow]) < shallow.sum()
    assert np.array_equal(ours > 0, theirs > 0)
    # We bisect along a capsule to 0.15 mm. Between boxes, MuJoCo prefers a face to an edge that is 5% better.
    tolerance = {"capsule": (0, 1.5e-4), "box": (0.06, 1e-6)}.get(first if second == "box" else second, (0, 1e-12))
    assert_allclose(ours[shallow], theirs[shallow], *(tolerance if "box" in (first, second) else (0, 1e-12)))


def test_a_capsule_deep_in_a_box_is_as_deep_as_the_deepest_point_of_its_axis():
    sim, half = scattered(loose_pair("box", "capsule"), 60), np.array([0.14, 0.05, 0.09])

    def distance(along, centre, axis):
        beyond = abs(centre + along * axis) - half
        return np.linalg.norm(np.maximum(beyond, 0)) + min(beyond.max(), 0)

    poses = [(qpos[:3], to_matrix(qpos[3:])[:, 2]) for qpos in sim.qpos]
    least = [minimize_scalar(distance, bounds=(-0.15, 0.15), args=pose).fun for pose in poses]
    assert min(least) < -0.01
    assert_allclose(sim.overlaps()["self"].deepest, np.maximum(0.06 - np.array(least), 0), atol=2e-4)


@pytest.mark.parametrize("degrees", [0, 0.001, 0.1, 0.3, 2])
@pytest.mark.parametrize("shift", [0, 0.1, 0.33])
def test_parallel_capsules_find_their_depth(precision, degrees, shift):
    sim, angle = Simulator(loose_pair("capsule", "capsule"), 1, precision=precision), np.radians(degrees)
    sim.set([0.1, 0, shift, np.cos(angle / 2), 0, np.sin(angle / 2), 0])
    assert_allclose(sim.overlaps()["self"].deepest, mujoco_depths(sim), atol=1e-4)


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_coincident_shapes_part_without_diverging(simulator, first, second):
    sim = simulator(loose_pair(first, second, gravity="0 0 0"), 1)
    run(sim, 0.5)
    assert not sim.diverged.any() and sim.overlaps()["self"].deepest < 1e-4
    assert abs(sim.qvel[0, :3]).max() < 2.01  # the fastest that an overlap opens


@pytest.mark.parametrize("second", SHAPES)
def test_a_shape_comes_to_rest_on_a_box_of_its_own_rig(simulator, second):
    table = '<geom type="box" size="0.5 0.4 0.1"/>'
    body = f'<body pos="0.1 0 0.25">{SIX_WAYS}{geom(second, """euler="0 90 0" """ * (second == "capsule"))}</body>'
    sim = simulator(make_rig(f"<body>{table}{body}</body>"), 1)
    run(sim, 2)
    forces = np.mean([sim.step_and_measure(idle(sim)).self_forces[0] for _ in range(200)], axis=0)
    weight = sim.rig.bodies[1].inertial.mass * G
    assert_allclose(forces, [[0, 0, -weight], [0, 0, weight]], atol=0.05 * weight)
    assert_allclose(
        sim.body_positions[0, 1], [0.1, 0, {"sphere": 0.2, "capsule": 0.16, "box": 0.19}[second]], atol=5e-3
    )


@given(rig=rigs(most=14), rng=generators())
def test_no_touching_pair_of_a_tangled_rig_is_missed(rig, rng):
    """With margins, which the search for near pairs must allow for. A contact within its margin takes a slot."""

    def rounded(geom):
        kind = "capsule" if geom.kind == "box" else geom.kind
        return replace(geom, kind=kind, size=geom.size[:2], softness=Softness(margin=rng.choice([0, 0.05])))

    bodies = [
        replace(
            body, geoms=tuple(map(rounded, body.geoms)), joints=tuple(replace(j, range=UNLIMITED) for j in body.joints)
        )
        for body in rig.bodies
    ]
    rig = rig.replace(bodies=tuple(bodies), ground=None)
    sim, model = Simulator(rig, 5, precision="float64", max_contacts=1), compiled(rig)
    sim.set(random_states(rig, rng, 5)[0])
    theirs, ours = [forward(model, qpos).contact.dist.copy() for qpos in sim.qpos], sim.overlaps()["self"]
    assert_allclose(ours.total_depth, [-gaps[gaps < 0].sum() for gaps in theirs], atol=1e-9)
    sim.step(idle(sim))
    assert sim.dropped_contacts.tolist() == [max(len(gaps) - 1, 0) for gaps in theirs]


@pytest.mark.parametrize("floating", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_an_impact_changes_the_speeds_as_mujocos_mass_matrix_says(floating, seed):
    """M dv = J^T impulse, on trees of up to 200 degrees of freedom. The step is so short that nothing else acts."""
    rng = np.random.default_rng(seed)
    rig = random_rig(rng, floating=floating, contacts=False, actuated=False, most=100)
    last, model = len(rig.bodies), compiled(rig)
    (qpos,), (qvel,) = random_states(rig, rng, 1)
    data, jacobian = forward(model, qpos), np.zeros((3, rig.nv))
    point = data.xpos[last] - (0, 0, 0.1)
    mujoco.mj_jac(model, data, jacobian, None, point, last)
    qvel *= -np.sign(jacobian[2] @ qvel)
    foot = replace(rig.bodies[-1], geoms=(Geom("foot", "sphere", (0.1,)),))
    rig = rig.replace(bodies=(*rig.bodies[:-1], foot), ground=Geom("ground", "plane", (), tuple(point + 1e-12)))
    sim = Simulator(rig, 1, 1e-9, precision="float64")
    sim.set(qpos, qvel)
    impulse, change = sim.step_and_measure(idle(sim)).ground_forces[0, -1] * sim.dt, np.zeros((1, rig.nv))
    mujoco.mj_solveM(model, data, change, (impulse @ jacobian)[None])
    assert impulse[2] > 1e-3
    assert_allclose(sim.qvel - qvel, change, atol=1e-5)


def mujoco_pairs(rig):
    """With margins wider than the rig, MuJoCo finds a contact for every pair that it does not filter out."""
    spec = mujoco.MjSpec.from_string(rig.to_mjcf())
    for each in spec.geoms:
        each.margin = 10
        if each.type != mujoco.mjtGeom.mjGEOM_PLANE:
            each.type = mujoco.mjtGeom.mjGEOM_SPHERE
    spec.memory = 1 << 28
    data = mujoco.MjData(model := spec.compile())
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    return {frozenset(model.geom(index).name for index in pair) for pair in data.contact.geom}


def our_pairs(rig):
    names = [geom.name for body in rig.bodies for geom in body.geoms]
    candidates = collision_tables(rig, rig.dt, by_point=False).records["grounded"]
    grounded = {frozenset((rig.ground.name, names[own["first"]])) for own in candidates}
    return grounded | {frozenset((names[a], names[b])) for a, b in colliding_pairs(rig)}


@given(rig=rigs(), rng=generators())
def test_pairs_are_filtered_as_in_mujoco(rig, rng):
    def masked(geom):
        return replace(geom, contype=int(rng.integers(4)), conaffinity=int(rng.integers(4)))

    bodies = tuple(replace(body, geoms=tuple(map(masked, body.geoms))) for body in rig.bodies)
    excludes = (tuple(rng.choice(rig.body_names, 2, replace=False).tolist()),)
    rig = rig.replace(bodies=bodies, ground=masked(rig.ground), excludes=excludes)
    assert our_pairs(rig) == mujoco_pairs(rig)


@pytest.mark.parametrize("name", NAMED)
def test_pairs_of_real_rigs_are_filtered_as_in_mujoco(name):
    rig = Rig.load(NAMED[name])
    assert our_pairs(rig) == mujoco_pairs(rig)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('friction="0.3" solref="0.05 1.2" margin="0.01"', 'friction="0.7" solimp="0.5 0.8 0.01" margin="0.02"'),
        ('friction="0.3" priority="1" solref="0.05 1"', 'friction="0.7" solimp="0.5 0.8 0.01"'),
        ('condim="1" priority="1"', 'solref="-500 -40"'),
        ('condim="1" friction="2" solmix="3" solref="0.05 1"', 'solimp="0.5 0.8 0.01" margin="0.02" gap="0.01"'),
        ('condim="1" solref="-900 -30"', 'condim="1" solref="0.03 1"'),
        ('solmix="0" solref="-900 -30"', 'solref="-500 -40" solimp="0.5 0.8"'),
    ],
)
def test_two_surfaces_mix_as_in_mujoco(first, second):
    world = f'<geom type="plane" size="0 0 1" {first}/><body><freejoint/><geom size="0.1" {second}/></body>'
    rig, model = make_rig(world), mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{world}</worldbody></mujoco>")
    (theirs,) = forward(model, model.qpos0).contact
    ours = mixed(rig.ground, rig.bodies[0].geoms[0], rig.option)
    assert [ours.condim, *ours.friction, *ours.softness.solref, *ours.softness.solimp, ours.softness.margin] == (
        pytest.approx([theirs.dim, *theirs.friction, *theirs.solref, *theirs.solimp, theirs.includemargin])
    )


def test_a_fast_body_stops_at_the_ground_and_not_in_it(simulator):
    sim = simulator(make_rig(f'{PLANE}<body pos="0 0 1"><freejoint/><geom size="0.02"/></body>'), 1, dt=1 / 240)
    sim.set(sim.rig.qpos0, [0, 0, -30, 0, 0, 0])  # six radii a step
    assert min(sim.step_and_measure(idle(sim)).positions[0, 0, 2] for _ in range(50)) > 0


@pytest.mark.parametrize(
    ("joint", "end"),
    [('range="-0.3 0.5"', 0.5), ('type="slide" range="-1e6 0.5"', 0.5), ('type="ball" range="0 0.5"', 0.5)],
)
def test_a_limit_holds_against_its_motor(simulator, joint, end):
    rest = '<compiler angle="radian"/><actuator><motor joint="j" gear="1"/></actuator>'
    sim = simulator(
        make_rig(f'<body><joint name="j" {joint}/><geom size="0.2" mass="3"/></body>', rest, gravity="0 0 0"), 1
    )
    run(sim, 3, [[1.0]])
    assert 0 < sim.measure().coordinates[0, 0] - end < 1e-3
    assert abs(sim.qvel).max() < 1e-4


@given(rig=rigs(floating=True), rng=generators())
def test_the_forces_reported_are_those_that_moved_the_rig(simulator, rounding, rig, rng):
    sim = simulator(rig, 4)
    sim.set(*random_states(rig, rng, 4))
    before = sim.step_and_measure(idle(sim), 200)
    after = sim.step_and_measure(idle(sim))
    change = after.centre_velocity - before.centre_velocity
    assert_allclose(change, (after.ground_forces.sum(1) / rig.mass + rig.gravity) * sim.dt, atol=rounding / 10)
    assert abs(after.self_forces.sum(1)).max() <= rounding * abs(after.self_forces).max()
