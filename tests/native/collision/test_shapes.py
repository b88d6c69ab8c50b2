"""Every pair of convex shapes has MuJoCo's contacts, and rests as it should."""

import itertools

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from surefoot.native import Rig, Simulator
from surefoot.native.model.parts import Body, Geom, Inertial, Joint
from surefoot.native.rotations import rotate

from ..rigs import G, idle, run, unit
from .contacts import (
    SHAPES,
    SIX_WAYS,
    errors,
    model_of,
    mujoco_contacts,
    our_contacts,
    static_and_loose,
    touching_poses,
)

PLANE = 'type="plane" size="0 0 1"'
FLAT = {kind: SHAPES[kind] + ' euler="0 90 0"' * (kind == "capsule") for kind in ("capsule", "cylinder", "box", "mesh")}
ONE_POINT = '<option><flag multiccd="disable"/></option>'
# MuJoCo's search for a convex pair ends within 1e-6 m, which on a radius of 5 cm leaves sqrt(2e-6 / 0.05) = 0.006 rad.
DEPTH, NORMAL = 1e-5, 0.012


@pytest.mark.parametrize("tilt", [None, 0.1])
@pytest.mark.parametrize("kind", SHAPES)
def test_contacts_with_a_plane_are_mujocos(precision, kind, tilt):
    model = static_and_loose(f'{PLANE} euler="2 -3 0" margin="0.002"', (SHAPES | FLAT)[kind])
    found = errors(model, touching_poses(model, 40, 0.03, tilt), precision)
    assert found.depths.max() < 1e-6 and found.normals.max() < 1e-6
    if kind != "mesh":  # of a face with over four vertices, the engines may choose another four
        assert not found.counts.any() and found.places.max() < 1e-6
    assert found.most == {"sphere": 1, "ellipsoid": 1, "capsule": 2, "cylinder": 3}.get(kind, 4) or tilt is None


def test_a_mesh_whose_faces_have_up_to_four_vertices_meets_a_plane_at_mujocos_points():
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><asset><mesh name="wedge" vertex="0 0 0  .2 0 0  0 .1 0  .2 .1 0  0 0 .05  0 .1 .05"/></asset>'
        f'<worldbody><geom {PLANE}/><body><freejoint/><geom type="mesh" mesh="wedge"/></body></worldbody></mujoco>'
    )
    found = errors(model, touching_poses(model, 100, 0.1))
    assert found.most == 4 and not found.counts.any() and found.places.max() < 1e-6


@pytest.mark.parametrize("own", [False, True], ids=["terrain", "own"])
@pytest.mark.parametrize(("static", "loose"), list(itertools.product(SHAPES, repeat=2)))
def test_distances_and_normals_of_every_pair_are_mujocos(static, loose, own):
    """Our search of a general pair may end in a local minimum where two edges cross: in under 5% of poses."""
    model = static_and_loose(SHAPES[static], SHAPES[loose], own)
    found = errors(model, touching_poses(model, 40, 0.005))
    share = 95 if {static, loose} <= set(FLAT) else 100
    assert np.percentile(found.depths, share) < DEPTH and np.percentile(found.normals, share) < NORMAL
    assert found.depths.max() < 1e-3


@pytest.mark.parametrize(("static", "loose"), list(itertools.combinations_with_replacement(SHAPES, 2)))
def test_distances_within_a_margin_are_those_of_mujocos_distance_function(precision, static, loose):
    model = static_and_loose(SHAPES[static] + ' margin="0.05"', SHAPES[loose], options=ONE_POINT)
    data, poses = mujoco.MjData(model), touching_poses(model, 20, 0.04)
    for pose, ours in zip(poses, our_contacts(model, poses, precision), strict=True):
        data.qpos = pose
        mujoco.mj_kinematics(model, data)
        distance = mujoco.mj_geomDistance(model, data, 0, 1, 1, None)
        if static == "box" and loose == "box":  # both engines' contacts take the widest separating axis
            distance = mujoco_contacts(model, data, pose).distances.min()
        assert 0 < distance == pytest.approx(ours.distances.min(), abs=DEPTH)


@pytest.mark.parametrize(("loose", "static"), list(itertools.combinations_with_replacement(FLAT, 2)))
def test_nearly_parallel_faces_and_edges_touch_at_as_many_points_as_in_mujoco(static, loose):
    """Where over four corners overlap, the engines may choose different ones."""
    model = static_and_loose(FLAT[static], FLAT[loose])
    found = errors(model, touching_poses(model, 60, 0.01, tilt=0.06))
    assert np.mean(found.counts == 0) > 0.95 and np.percentile(found.normals, 90) < 1e-3
    assert found.most >= (1 if static == "capsule" else 2 if loose == "capsule" else 4)


def test_parallel_capsules_touch_at_both_ends_of_their_common_length():
    (ours,) = our_contacts(static_and_loose(SHAPES["capsule"], SHAPES["capsule"], True), [[0.11, 0, 0.1, 1, 0, 0, 0]])
    assert_allclose(ours.points, [[0.055, 0, -0.05], [0.055, 0, 0.15]], atol=1e-6)
    assert_allclose(ours.distances, -0.01, atol=1e-6)


def test_a_box_turned_on_its_twin_touches_at_the_eight_corners_of_their_overlap():
    model = static_and_loose(*['type="box" size="0.1 0.1 0.05"'] * 2, True)
    found = errors(model, [[0, 0, 0.098, np.cos(0.35), 0, 0, np.sin(0.35)]])
    assert found.most == 8 and not found.counts.any() and found.places.max() < 1e-6


def test_without_multiccd_a_general_pair_touches_at_one_point():
    model = static_and_loose(FLAT["box"], FLAT["cylinder"], options=ONE_POINT)
    found = errors(model, touching_poses(model, 20, 0.01, tilt=0.06))
    assert found.most == 1 and not found.counts.any() and found.depths.max() < DEPTH


@pytest.mark.parametrize("contact_model", ["soft", "rigid"])
@pytest.mark.parametrize("support", ["plane", "terrain", "own", "field"])
@pytest.mark.parametrize("kind", FLAT)
def test_a_flat_face_or_a_straight_edge_comes_to_rest(kind, support, contact_model):
    table = 'type="cylinder" size="0.5 0.1" pos="0 0 -0.1"'
    static = {"plane": PLANE, "field": 'type="hfield" hfield="hills"'}.get(support, table)
    model = static_and_loose(static, FLAT[kind], support == "own", heights=np.zeros((7, 9)))
    integrator = "Euler" if contact_model == "soft" else "momentum"
    sim = Simulator(Rig.from_mujoco(model, contact_model=contact_model, integrator=integrator), 1)
    height = {"capsule": 0.06, "box": 0.09}.get(kind, 0.07)
    sim.set([0.03, 0.02, height + 0.02, 1, 0.02, 0.01, 0.1])
    run(sim, 2)
    now, weight = sim.step_and_measure(idle(sim)), sim.rig.bodies[-1].inertial.mass * G
    assert now.positions[0, -1, 2] == pytest.approx(height, abs=1e-3)  # the soft law gives way by 0.1 to 0.4 mm
    assert (now.ground_forces + now.self_forces)[0, -1, 2] == pytest.approx(weight, rel=0.02)
    if kind != "capsule":  # which may roll
        assert abs(now.qvel).max() < 1e-3 and now.rotations[0, -1, 2, 2] > 1 - 1e-5


@pytest.mark.parametrize("size", [0.5, 5, 50])
@pytest.mark.parametrize("kind", ["ellipsoid", "cylinder", "mesh"])
def test_a_small_shape_on_a_huge_box_is_as_deep_as_in_a_plane(kind, size):
    plane = static_and_loose(PLANE, SHAPES[kind], options=ONE_POINT)
    poses = touching_poses(plane, 30, 0.01) * (0.5, 0.5, 1, 1, 1, 1, 1)
    box = f'type="box" size="{size} {size} 0.5" pos="0 0 -0.5"'
    on_box = our_contacts(static_and_loose(box, SHAPES[kind], options=ONE_POINT), poses)
    for flat, ours in zip(our_contacts(plane, poses), on_box, strict=True):
        deepest = flat.distances.argmin()
        assert ours.distances == pytest.approx(flat.distances[deepest], abs=DEPTH)
        assert_allclose(ours.normals, [[0, 0, 1]], atol=1e-4)
        assert_allclose(ours.points[0], flat.points[deepest], atol=3e-3)  # where a curve is within 1e-5 m of its lowest


@pytest.mark.parametrize("count", [4, 9, 64])
def test_the_lowest_vertex_of_a_hull_is_found_in_every_direction(precision, count):
    """The tables list only some vertices for each sector of directions."""
    rng = np.random.default_rng(count)
    vertices, quats = unit(rng, count, 3) * (0.3, 0.05, 0.1) + (0.1, 0, 0), unit(rng, 2000, 4)
    quats[:4] = np.eye(4)
    geom = Geom("rock", "mesh", (), vertices=tuple(map(tuple, vertices.tolist())))
    body = Body("rock", -1, inertial=Inertial(1, moments=(1, 1, 1)), joints=(Joint("free", "free"),), geoms=(geom,))
    sim = Simulator(Rig("rock", (body,)), len(quats), precision=precision)
    sim.set(np.c_[np.zeros((len(quats), 3)), quats])
    lowest = rotate(quats[:, None], vertices)[..., 2].min(axis=1)
    assert_allclose(sim.measure().clearances[:, 0], lowest, atol=1e-6)


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations_with_replacement(SHAPES, 2)))
def test_coincident_shapes_part_without_diverging(first, second):
    world = f"<body><geom {SHAPES[first]}/><body>{SIX_WAYS}<geom {SHAPES[second]}/></body></body>"
    sim = Simulator(Rig.from_mujoco(model_of(world, options='<option gravity="0 0 0"/>')), 1)
    assert sim.overlaps()["self"].deepest > 0.05
    run(sim, 1)
    assert not sim.diverged.any() and sim.overlaps()["self"].deepest < 1e-3


@pytest.mark.parametrize(
    ("static", "loose", "words"),
    [(PLANE, SHAPES["cylinder"] + ' name="wheel"', "the cylinder 'wheel'"), (SHAPES["box"], SHAPES["box"], "terrain")],
)
def test_xpbd_refuses_other_shapes_and_terrain_by_name(static, loose, words):
    with pytest.raises(ValueError, match=words):
        Simulator(Rig.from_mujoco(static_and_loose(static, loose)), 1, solver="xpbd")
