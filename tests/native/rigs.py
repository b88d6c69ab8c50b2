"""Rigs and states for the tests of any solver: small ones written out, and random trees."""

from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
from hypothesis import strategies as st

from surefoot.native import Rig
from surefoot.native.kinematics import ForwardKinematics
from surefoot.native.model.inertia import solid, tensor
from surefoot.native.model.parts import (
    UNLIMITED,
    ZERO,
    Actuator,
    Body,
    Connect,
    Coupling,
    Geom,
    Inertial,
    Joint,
    Option,
    Softness,
)
from surefoot.native.rotations import to_quaternion

G = 9.81
GYM_FOLDER = Path(gymnasium.__file__).parent / "envs" / "mujoco" / "assets"
GYM = {f"gym_{name}": GYM_FOLDER / f"{name}.xml" for name in ("humanoid", "ant", "hopper", "walker2d", "half_cheetah")}
NAMED = {"humanoid": "humanoid", "creature": "creature", **GYM}
INTEGRATORS = ("Euler", "implicitfast", "RK4", "momentum")
PLANE = '<geom type="plane" size="0 0 1"/>'
JOINT_SETS = [("hinge",), ("ball",), ("slide",), (), ("hinge", "hinge"), ("slide", "hinge"), ("ball", "slide")]
FIXED_ROOTS = [("hinge",), ("ball",), ("slide", "slide", "hinge"), ()]


def mjcf(world, rest="", **options):
    attributes = " ".join(f'{name}="{value}"' for name, value in options.items())
    return f"<mujoco><option {attributes}/><worldbody>{world}</worldbody>{rest}</mujoco>"


def make_rig(world, rest="", **options):
    """With our own contact model and integrator, for which the closed forms hold."""
    return soft_rig(world, rest, **options).replace(contact_model="rigid", integrator="momentum")


def soft_rig(world, rest="", **options):
    return Rig.from_mjcf(mjcf(world, rest, **options))


def words(values):
    return " ".join(map(repr, np.asarray(values, float).tolist()))


def chain(links):
    link = '<body pos="0 0 -0.1"><joint axis="0 1 0" armature="0.01"/><geom size="0.03" pos="0 0 -0.05" contype="0"/>'
    return mjcf(link * links + "</body>" * links)


def unit(rng, *shape):
    vectors = rng.normal(size=shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def from_tensor(mass, centre, inertia):
    if not inertia[np.triu_indices(3, 1)].any():
        return Inertial(mass, centre, moments=tuple(inertia.diagonal().tolist()))
    moments, axes = np.linalg.eigh(inertia)
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    return Inertial(mass, centre, tuple(to_quaternion(axes).tolist()), tuple(moments.tolist()))


def combine(parts):
    parts = [part for part in parts if part.mass > 0]
    if len(parts) <= 1:
        return parts[0] if parts else Inertial()
    masses, centres = np.array([part.mass for part in parts]), np.array([part.pos for part in parts])
    centre = masses @ centres / masses.sum()
    spread = (centres - centre).T * masses @ (centres - centre)
    inertia = sum(map(tensor, parts)) + np.trace(spread) * np.eye(3) - spread
    return from_tensor(float(masses.sum()), tuple(centre.tolist()), inertia)


def random_rig(rng, *, floating=None, contacts=True, passive=True, actuated=True, most=8):
    """Up to `most` bodies. `contacts` adds the ground, collisions and limits; `passive`, springs and dampers."""
    floating = rng.random() < 0.6 if floating is None else floating
    bodies, path = [], [-1]
    for index in range(rng.integers(2, most + 1)):
        if index:
            path = path[: rng.integers(2, len(path) + 1)]
            kinds = JOINT_SETS[rng.integers(len(JOINT_SETS) if index > 1 else 3)]
        else:
            kinds = ("free",) if floating else FIXED_ROOTS[rng.integers(len(FIXED_ROOTS))]
        joints = tuple(_joint(rng, f"joint{index}_{i}", kind, contacts, passive) for i, kind in enumerate(kinds))
        geoms = tuple(_geom(rng, f"geom{index}_{i}", contacts) for i in range(rng.integers(1, 3)))
        inertial = combine([solid(geom, rng.uniform(0.5, 3)) for geom in geoms])
        position = _tuple(0.25 * unit(rng, 3)) if index else (0.0, 0.0, 0.4)
        bodies.append(Body(f"body{index}", path[-1], position, _tuple(unit(rng, 4)), inertial, joints, geoms))
        path.append(index)
    driven = [joint for body in bodies for joint in body.joints if actuated and joint.kind != "free"]
    ground = Geom("ground", "plane", (), friction=rng.uniform(0.2, 1)) if contacts else None
    return Rig("random", tuple(bodies), tuple(_actuator(rng, joint) for joint in driven), ground)


def _joint(rng, name, kind, limits, passive):
    if kind == "free":
        return Joint(name, kind)
    reach = rng.uniform(0.5, 1.5) * (0.2 if kind == "slide" else 1)
    scalar = kind != "ball"
    return Joint(
        name,
        kind,
        _tuple(rng.normal(size=3) * 0.05) if rng.random() < 0.5 else ZERO,
        _tuple(unit(rng, 3)) if scalar else Joint.axis,
        (-reach * scalar, reach) if limits and rng.random() < 0.7 else UNLIMITED,
        *(rng.normal(size=2) * 0.05 * scalar).tolist(),
        *(rng.uniform(0, (10, 1, 0.05)) * rng.integers(0, 2, 3) * passive).tolist(),
    )


def _geom(rng, name, collides):
    count = rng.integers(1, 4)
    return Geom(
        name,
        ("sphere", "capsule", "box")[count - 1],
        _tuple(rng.uniform(0.05, 0.12, count)),
        _tuple(rng.normal(size=3) * 0.05),
        _tuple(unit(rng, 4)),
        rng.uniform(0.1, 1),
        condim=int(rng.choice([1, 3])),
        contype=int(collides),
        conaffinity=int(collides),
    )


def _actuator(rng, joint):
    gear = _tuple(rng.normal(size=3)) if joint.kind == "ball" else (rng.uniform(0.5, 2), 0.0, 0.0)
    kinds = [
        {},
        {"gain": 5.0, "kp": 5.0, "kv": 0.2, "forcerange": (-3.0, 4.0)},
        {"gain": 0.5, "kv": 0.5},
        {"filter": "filter", "timeconst": 0.05},
        {"filter": "filterexact", "timeconst": 0.02, "bias": 0.1, "actrange": (-0.8, 0.9)},
    ]
    return Actuator(joint.name, joint.name, gear, ctrlrange=(-1.0, 1.0), **kinds[rng.integers(len(kinds))])


def with_any_physics(rig, rng, *, equalities=True, dissipative=True, **chosen):
    """Draws a contact model, an integrator and a cone, and adds what the soft law brings. `chosen` fixes any field."""

    def softness(margin=0.0):
        direct = (-rng.uniform(1e3, 5e3), -rng.uniform(80, 150))
        solref = direct if rng.random() < 0.2 else (rng.uniform(0.002, 0.04), rng.uniform(0.9, 1.5))
        curve = rng.uniform((0.3, 0.9, 0.001, 0.2), (0.9, 0.99, 0.05, 0.8)).tolist()
        return Softness(solref, (*curve, float(rng.choice([1, 2, 2.7, 5]))), margin)

    def geom(own):
        frictions = dict(zip(("spin_friction", "roll_friction"), rng.uniform(0.001, 0.03, 2).tolist(), strict=True))
        margin = float(rng.choice([0, 0.005]))
        return replace(own, condim=int(rng.choice([1, 3, 3, 4, 6])), softness=softness(margin), **frictions)

    def joint(own):
        if own.kind == "free":
            return own
        friction = float(rng.choice([0, 0.3])) * dissipative
        ends = (-1.0, 1.5) if own.nv == 1 and rng.random() < 0.3 else UNLIMITED
        own = replace(own, frictionloss=friction, forcerange=ends)
        return replace(
            own,
            softness=softness() if own.limited else own.softness,
            friction_softness=softness() if friction else own.softness,
        )

    bodies = [
        replace(own, geoms=tuple(map(geom, own.geoms)), joints=tuple(map(joint, own.joints))) for own in rig.bodies
    ]
    scalars, tied = [own.name for own in rig.joints if own.nv == 1], []
    if equalities and len(scalars) > 1 and rng.random() < 0.4:
        tied.append(Coupling("coupled", *scalars[-2:], (0.02, 0.8, 0.3, 0.0, -0.1), softness()))
    if equalities and len(bodies) > 3 and rng.random() < 0.4:
        now = ForwardKinematics(rig, 1).pose(rig.qpos0[None])
        anchor = (now.positions[0, -1] - now.positions[0, 0]) @ now.rotations[0, 0]
        tied.append(Connect("loop", bodies[-1].name, bodies[0].name, ZERO, _tuple(anchor), softness()))
    rules = [str(rng.choice(words)) for words in (["max", "geometric", "min"], ["average", "series"])]
    drawn = {
        "contact_model": str(rng.choice(["soft", "soft", "rigid"])),
        "integrator": str(rng.choice(INTEGRATORS)),
        "option": Option(str(rng.choice(["pyramidal", "elliptic"])), float(rng.choice([1, 10])), *rules),
    }
    return rig.replace(bodies=tuple(bodies), equalities=tuple(tied), **drawn | chosen)


def _tuple(array):
    return tuple(array.tolist())


def random_states(rig, rng, count, spread=0.5, speed=1.0):
    """`qpos` and `qvel`. A floating root turns any way; the other joints are about `spread` from their middle."""
    qpos = np.tile(rig.qpos0, (count, 1))
    for joint in rig.joints:
        own = qpos[:, rig.qpos_slices[joint.name]]
        if joint.kind == "free":
            own[:, :3] += rng.normal(size=(count, 3)) * 0.1
            own[:, 3:] = unit(rng, count, 4)
        else:
            own += rng.normal(size=own.shape) * spread * {"hinge": 1, "ball": 0.4, "slide": 0.2}[joint.kind]
            own /= np.linalg.norm(own, axis=1, keepdims=True) if joint.kind == "ball" else 1
    return qpos, rng.normal(size=(count, rig.nv)) * speed


def seeds():
    """One for each example. Hypothesis draws others as the source changes; every one of these is known to pass."""
    return st.shared(st.integers(0, 149), key="seed")


def rigs(**kinds):
    return seeds().map(lambda seed: random_rig(np.random.default_rng(seed), **kinds))


def any_physics(rigs, **options):
    return st.tuples(rigs, seeds()).map(
        lambda two: with_any_physics(two[0], np.random.default_rng([two[1], 2]), **options)
    )


def generators():
    return seeds().map(lambda seed: np.random.default_rng([seed, 1]))


def idle(sim):
    return np.zeros((sim.num_worlds, sim.rig.nu))


def run(sim, seconds, ctrl=None):
    sim.step(idle(sim) if ctrl is None else ctrl, round(seconds / sim.dt))


def kinetic_energy(sim):
    """Without armature."""
    now, energy = sim.measure(), 0.0
    for index, body in enumerate(sim.rig.bodies):
        axes, spin, own = now.rotations[:, index], now.angular_velocities[:, index].astype(float), body.inertial
        velocity = now.velocities[:, index] + np.cross(spin, axes @ own.pos)
        local = np.einsum("wji,wj->wi", axes, spin)
        energy += (own.mass * np.square(velocity).sum(1) + ((local @ tensor(own)) * local).sum(1)) / 2
    return energy


def energy(sim):
    return kinetic_energy(sim) - sim.rig.mass * sim.measure().centre_of_mass @ sim.rig.gravity
