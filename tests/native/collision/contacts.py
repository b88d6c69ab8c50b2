"""Two shapes in touch, and their contacts in both engines."""

from typing import NamedTuple

import mujoco
import numpy as np

from surefoot.native import Rig, Simulator

from ..rigs import unit

SIX_WAYS = (
    "".join(f'<joint type="slide" axis="{axis}"/>' for axis in ("1 0 0", "0 1 0", "0 0 1")) + '<joint type="ball"/>'
)
SHAPES = {
    "sphere": 'type="sphere" size="0.1"',
    "capsule": 'type="capsule" size="0.06 0.15"',
    "ellipsoid": 'type="ellipsoid" size="0.14 0.06 0.09"',
    "cylinder": 'type="cylinder" size="0.1 0.07"',
    "box": 'type="box" size="0.14 0.05 0.09"',
    "mesh": 'type="mesh" mesh="nut"',
}
FIELD = 'type="hfield" hfield="hills"'


def numbers(values):
    return " ".join(map(repr, np.ravel(values).tolist()))


def nut():
    """Two hexagons that are turned against each other, and an uneven ring between them."""
    angles, rng = np.arange(6) * np.pi / 3, np.random.default_rng(0)
    rings = [(0.09, 0.0, -0.07), (0.07, 0.4, 0.07), (rng.uniform(0.11, 0.14, 6), 0.2, rng.uniform(-0.02, 0.02, 6))]
    return np.vstack([np.c_[r * np.cos(angles + a), 0.8 * r * np.sin(angles + a), z + 0 * angles] for r, a, z in rings])


def model_of(world, heights=None, options=""):
    heights = np.random.default_rng(0).uniform(size=(7, 9)) if heights is None else np.asarray(heights)
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco>{options}<asset><mesh name="nut" vertex="{numbers(nut())}"/>'
        f'<hfield name="hills" nrow="{len(heights)}" ncol="{len(heights[0])}" size="0.6 0.5 0.08 0.3"/>'
        f"</asset><worldbody>{world}</worldbody></mujoco>"
    )
    model.hfield_data[:] = heights.ravel()
    return model


def static_and_loose(static, loose, own=False, **arguments):
    """The static geom is terrain, or with `own`, the rig's fixed root."""
    if own:
        return model_of(f"<body><geom {static}/><body>{SIX_WAYS}<geom {loose}/></body></body>", **arguments)
    return model_of(f"<geom {static}/><body><freejoint/><geom {loose}/></body>", **arguments)


class Contacts(NamedTuple):
    distances: np.ndarray
    points: np.ndarray
    normals: np.ndarray  # push the loose shape


def mujoco_contacts(model, data, qpos):
    data.qpos = qpos
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    signs = np.where(data.contact.geom[:, 1:] == 1, 1, -1)
    return Contacts(data.contact.dist.copy(), data.contact.pos.copy(), data.contact.frame[:, :3] * signs)


def our_contacts(model, poses, precision="float32"):
    rig = Rig.from_mujoco(model, contact_model="soft")
    sim = Simulator(rig, len(poses), threads=1, precision=precision)
    sim.set(poses)
    field = "ground_contacts" if rig.floating else "self_contacts"
    sign = 1 if rig.floating or sim.batch.tables["pairs"]["first"][0] == 1 else -1
    found = [rows[rows[:, 0] > 0] for rows in sim.batch.dynamics((field,))[field]]
    return [Contacts(rows[:, 1], rows[:, 2:5], sign * rows[:, 5:8]) for rows in found]


def touching_poses(model, count, deepest, tilt=None, seed=0):
    """The loose shape comes in along a line, and goes on for up to `deepest` after its first touch.

    It comes from above to a plane or a height field. With `tilt`, it always does, and is nearly upright.
    """
    rng, data = np.random.default_rng(seed), mujoco.MjData(model)
    quats, ways, starts = unit(rng, count, 4), unit(rng, count, 3), np.zeros((count, 3))
    if model.geom_type[0] <= int(mujoco.mjtGeom.mjGEOM_HFIELD) or tilt is not None:
        ways[:] = 0, 0, 1
        starts[:, :2] = rng.uniform(-1, 1, (count, 2)) * (0.3 if tilt is None else 0.08)
    if tilt is not None:
        yaws = rng.uniform(0, np.pi, count)
        quats = np.c_[np.cos(yaws), rng.uniform(-tilt, tilt, (count, 2)) / 2, np.sin(yaws)]
        quats /= np.linalg.norm(quats, axis=1, keepdims=True)
    poses = []
    for start, way, quat in zip(starts + model.geom_pos[0], ways, quats, strict=True):
        near, far = 0.0, 0.6
        for _ in range(14):
            middle = (near + far) / 2
            touches = len(mujoco_contacts(model, data, [*start + way * middle, *quat]).distances)
            near, far = (middle, far) if touches else (near, middle)
        poses.append([*start + way * (near - rng.uniform(0.1, 1) * deepest), *quat])
    return np.array(poses)


class Errors(NamedTuple):
    """One number for each pose. A contact of MuJoCo's is compared with our nearest."""

    counts: np.ndarray  # ours less MuJoCo's
    depths: np.ndarray  # of the deepest
    normals: np.ndarray  # of the deepest
    places: np.ndarray
    most: int  # contacts, in any pose


def errors(model, poses, precision="float32"):
    data, rows = mujoco.MjData(model), []
    for pose, ours in zip(poses, our_contacts(model, poses, precision), strict=True):
        theirs = mujoco_contacts(model, data, pose)
        assert len(ours.distances) and len(theirs.distances), pose
        apart = np.linalg.norm(theirs.points[:, None] - ours.points, axis=2)
        turned = np.linalg.norm(ours.normals[apart.argmin(axis=1)] - theirs.normals, axis=1)
        counts, depth = (len(ours.distances), len(theirs.distances)), abs(ours.distances.min() - theirs.distances.min())
        rows.append(
            (counts[0] - counts[1], depth, turned[theirs.distances.argmin()], apart.min(axis=1).max(), counts[0])
        )
    *columns, counts = np.array(rows).T
    return Errors(*columns, int(counts.max()))
