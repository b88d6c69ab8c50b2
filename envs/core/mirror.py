"""An environment's left-right symmetry, as signed permutations of its actions and its observations.

Nothing is declared for a block: it is evaluated on random states and on their mirror images, and its columns are
matched. So a user's own block is mirrored too, and one that cannot be turns the symmetry off. A block
that reads the terrain cannot be probed, and states its `mirror`.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...native import Measurements
from ...native.kinematics import Coordinates, ForwardKinematics
from ..body.symmetry import FLIP, SignedPermutation, Symmetry
from ..mdp.batch import Batch, Memory
from ..mdp.randomisation import VARIABLES
from ..mdp.task import BatchFunction
from .config import EnvConfig
from .resets import ResetBuffer

PROBES = 256
TOLERANCE = 0.1  # of a number's spread over the probes: a real robot is not quite symmetric
AS_ACTIONS = ("action", "activation", "activation_change")
UNSIDED = ("key", "steps", "next_push", "target_height")


class Mirror(NamedTuple):
    actions: SignedPermutation
    observations: SignedPermutation
    critic: SignedPermutation | None = None


def find_mirror(config: EnvConfig) -> Mirror | None:
    probes = Probes.of(config)
    if probes is None or not probes.keeps_the_objective():
        return None
    frame, exact = ([probes.permutation(block) for block in group.values()] for group in config.groups)
    if any(part is None for part in frame + exact):
        return None
    observations = frame * config.settings.history + exact * config.settings.append_privileged
    return Mirror(probes.actions, joined(observations), joined(exact) if exact else None)


def joined(parts: Iterable[Any]) -> SignedPermutation:
    """Of blocks side by side."""
    indices, signs, size = [], [], 0
    for part in parts:
        indices.append(size + part.index)
        signs.append(part.sign)
        size += len(part.index)
    return SignedPermutation(np.concatenate(indices), np.concatenate(signs))


def mirrored_memory(config: EnvConfig, memory: Memory) -> Memory | None:
    """The episodes' variables in the mirror. None unless the task's logic answers for each one of its own."""
    symmetry, actions = config.anatomy.symmetry, config.action_map.mirror
    own = config.logic.mirrored(dict(memory), symmetry) if actions else None
    if actions is None or own is None:
        return None
    common = {name: memory[name] for name in UNSIDED} | {name: actions(memory[name]) for name in AS_ACTIONS}
    mirrored = common | {"command": memory["command"] * np.array([1, -1, -1], np.float32)} | own
    return mirrored if mirrored.keys() >= memory.keys() else None


class Probes:
    """A batch of random states, followed by their mirror images."""

    def __init__(self, config: EnvConfig, batch: Batch, actions: SignedPermutation) -> None:
        self._config, self._batch, self.actions = config, batch, actions

    @staticmethod
    def of(config: EnvConfig) -> "Probes | None":
        """None if the rig, its actions or the task's variables have no mirror image."""
        symmetry, actions = config.anatomy.symmetry, config.action_map.mirror
        if symmetry is None or actions is None:
            return None
        rng = np.random.default_rng(0)
        start = ResetBuffer(config, PROBES).example().memory
        memory = _random_memory({name: own for name, own in start.items() if name not in VARIABLES}, rng)
        if "reference_qpos" in memory:  # its quaternions must be of unit length
            memory["reference_qpos"] = symmetry.qpos(memory["reference_qpos"])
        if (mirrored := mirrored_memory(config, memory)) is None:
            return None
        both = {name: np.concatenate([own, mirrored[name]]).astype(own.dtype) for name, own in memory.items()}
        activations = config.action_map.centre + config.action_map.span * both["activation"]
        measured = replace(_random_measurements(config, symmetry, rng), activations=activations)
        return Probes(config, Batch(config, measured, both), actions)

    def permutation(self, block: BatchFunction) -> SignedPermutation | None:
        if declared := getattr(block, "mirror", None):
            return declared
        values = self._evaluate(block)
        if values is None:
            return None
        # The squared distances from each mirrored column to each column, and to its negative.
        squares, products = np.mean(values**2, axis=0), np.roll(values, PROBES, axis=0).T @ values / len(values)
        errors = squares[:, None] + squares - 2 * abs(products)
        firsts, seconds = np.nonzero(errors <= _allowed(values)[:, None])
        order = np.argsort(errors[firsts, seconds] + 1e-9 * (firsts != seconds) * (1 + squares[firsts]), stable=True)
        index, sign = np.full(len(squares), -1), np.ones(len(squares), np.float32)
        for pair in np.column_stack([firsts, seconds])[order]:
            if (index[pair] < 0).all():
                index[pair], sign[pair] = pair[::-1], -1 if products[tuple(pair)] < 0 else 1
        return SignedPermutation(index, sign) if (index >= 0).all() else None

    def keeps_the_objective(self) -> bool:
        """Whether the reward and the terminations are the same in the mirror."""
        config = self._config
        terms = zip(config.terms.values(), config.weights[:, 0], strict=True)
        ends = zip(config.terminations.values(), itertools.repeat(1.0))
        return self._sum_is_kept(list(terms)) and self._sum_is_kept(list(ends))

    def _sum_is_kept(self, weighted: Sequence[tuple[BatchFunction, float]]) -> bool:
        """Two one-sided terms may make up for each other, but a small one does not hide among symmetric ones."""
        one_sided = np.zeros((2 * PROBES, 1))
        for function, weight in weighted:
            if (values := self._evaluate(function)) is None:
                return False
            one_sided += 0 if _is_kept(values) else weight * values
        return _is_kept(one_sided)

    def _evaluate(self, function: BatchFunction) -> np.ndarray | None:
        """None if a user's function has no value in some of these states, which no episode need reach, or if it
        needs the simulator or the randomisation."""
        try:
            with np.errstate(all="ignore"):
                return np.asarray(function(self._batch), float).reshape(2 * PROBES, -1)
        except (ValueError, AttributeError):
            return None


def _allowed(values: np.ndarray) -> np.ndarray:
    """For each column, the mean square by which its mirror image may be off. The last part is for single precision."""
    return TOLERANCE**2 * values.var(axis=0) + 1e-10 * (1 + np.mean(values**2, axis=0))


def _is_kept(values: np.ndarray) -> bool:
    return bool(np.mean((values[:PROBES] - values[PROBES:]) ** 2) <= _allowed(values)[0])


def _random_memory(start: Memory, rng: np.random.Generator) -> Memory:
    """No two numbers are alike. A task's own only grow, since they may be times or lengths."""
    memory = start | {"steps": rng.integers(0, 1000, PROBES)}
    for name, values in start.items():
        if name in (*AS_ACTIONS, "command"):
            memory[name] = rng.uniform(-1, 1, values.shape).astype(values.dtype)
        elif values.dtype.kind == "f":
            memory[name] = values + (rng.random(values.shape) ** 3 * np.maximum(abs(values), 0.5)).astype(values.dtype)
        elif values.dtype.kind == "b":
            memory[name] = rng.random(values.shape) < 0.5
    return memory


def _random_measurements(config: EnvConfig, symmetry: Symmetry, rng: np.random.Generator) -> Measurements:
    """From near the home pose, where rewards are steep, to far from it. The contacts are made up."""
    rig, anatomy, shape = config.rig, config.anatomy, (PROBES, len(config.rig.bodies))
    sizes = np.geomspace(0.02, 1, PROBES)[:, None]
    change = sizes * rng.uniform(-1, 1, (PROBES, rig.nv))
    change[:, :3] *= 0.5 * anatomy.height
    qpos = Coordinates(rig).advance(np.tile(symmetry.home, (PROBES, 1)), change)
    qvel = 2 * sizes * rng.normal(size=change.shape)
    both = np.vstack([qpos, symmetry.qpos(qpos)]), np.vstack([qvel, symmetry.qvel(qvel)])
    posed = ForwardKinematics(rig, 2 * PROBES, "float32").pose(*both)

    touching = rng.random(shape) < 0.5
    touching[::2, anatomy.upper_bodies] = False
    ground, within = anatomy.weight * rng.uniform([-0.3, -0.3, 0], [0.3, 0.3, 1], (2, *shape, 3)) * touching[..., None]
    clearances = 0.2 * anatomy.height * rng.random(shape) * (~touching | (rng.random((PROBES, 1)) < 0.3))
    forces = rng.uniform(-1, 1, (PROBES, rig.nu)) / config.action_map.per_peak_force.T
    floor = np.full(PROBES, anatomy.floor)
    centre, velocity, momentum = (
        own[:PROBES] for own in (posed.centre_of_mass, posed.centre_velocity, posed.angular_momentum)
    )
    pairs = {
        "centre_of_mass": (centre, centre * FLIP),
        "centre_velocity": (velocity, velocity * FLIP),
        "angular_momentum": (momentum, momentum * -FLIP),
        "ground_forces": (ground, ground[:, symmetry.bodies] * FLIP),
        "self_forces": (within, within[:, symmetry.bodies] * FLIP),
        "clearances": (clearances, clearances[:, symmetry.bodies]),
        "actuator_forces": (forces, symmetry.actuators(forces)),
        "ground_height": (floor, floor),
    }
    return replace(posed, **{name: np.concatenate(pair, dtype=np.float32) for name, pair in pairs.items()})
