"""A task with its options resolved: all that stays constant while episodes run."""

import math
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from ...native import Rig
from ...native.util.arguments import real_number
from ..body.anatomy import Anatomy, on_level_ground
from ..mdp.actions import ActionMap, with_actions
from ..mdp.batch import Batch
from ..mdp.blocks import BLOCKS, SCALES
from ..mdp.registry import choose
from ..mdp.settings import PHYSICS, Settings
from ..mdp.task import Task
from ..mdp.terms import TERMINATIONS, TERMS
from ..util.options import listed
from .layout import Layout
from .layout_hash import body_parts


class Config:
    """What the batch core needs of any task's."""

    source: Rig  # as it was loaded
    rig: Rig  # as it is simulated
    dt: float

    def __init__(self, task: Any, given: Mapping[str, Any], known: Collection[str]) -> None:
        if unknown := [name for name in given if name not in known]:
            raise ValueError(f"{task.id} has no option {unknown[0]!r}. It has: {', '.join(known)}.")
        self.task, self.given = task, {name: value for name, value in given.items() if value is not None}
        self.taken: dict[str, Any] = {}
        """Options that came with a saved state."""

    def taking_on(self, options: Mapping[str, Any]) -> "Config":
        """With a saved state's options in place of defaults. It is itself if that changes nothing."""
        physics = {name: getattr(self.rig, name) for name in PHYSICS}
        if any(name in self.given and options.get(name, own) != own for name, own in physics.items()):
            needed = " and ".join(f'{name}="{options[name]}"' for name in PHYSICS)
            raise ValueError(
                f"The state is of other physics than this environment was given. Pass {needed}, or leave both out."
            )
        taken = {name: value for name, value in options.items() if name not in self.given}
        if all((physics | self.taken).get(name) == value for name, value in taken.items()):
            return self
        config = self._with(taken)
        config.given, config.taken = self.given, taken
        return config

    def _with(self, options: Mapping[str, Any]) -> "Config":
        raise NotImplementedError


class EnvConfig(Config):
    task: Task

    def __init__(self, task: Task, given: Mapping[str, Any]) -> None:
        common = [each.name for each in fields(Settings) if each.name not in task.fixed]
        own = [each.name for each in fields(task.options)]
        super().__init__(task, given, own + common)
        defaults = {"rig": "humanoid", "control_rate": 30, "observe": task.observe, "reward": task.reward}
        defaults |= {"terminate": task.terminate, **task.defaults()}
        self.settings = Settings(**defaults | {name: given[name] for name in common if given.get(name) is not None})
        options = task.options(**{name: given[name] for name in own if name in given})
        self._choose_terms()
        self._prepare_rig()
        self.anatomy = Anatomy(self.rig, self.settings.feet)
        self.action_map = ActionMap(self.anatomy, self.settings.action_scale, self.settings.action_centre)
        self.logic: Any = task.logic(self.anatomy, self.action_map, self.dt, options)

    def _choose_terms(self) -> None:
        task, settings = self.task, self.settings
        if not isinstance(settings.reward, Mapping) or not settings.reward:
            raise ValueError(f"reward is {settings.reward!r}, but must map one or more terms to their weights.")
        self.blocks = choose("block", listed(settings.observe), BLOCKS + task.blocks)
        self.terms = choose("term", settings.reward, TERMS + task.terms)
        self.terminations = choose("termination", listed(settings.terminate), TERMINATIONS + task.terminations)
        if not self.blocks:
            raise ValueError("observe is empty, but must list at least one block.")
        weights = zip(self.terms, settings.reward.values(), strict=True)
        self.weights = np.array(
            [[real_number(f"The weight of {name}", weight, -1e12, 1e12)] for name, weight in weights]
        )

    def _prepare_rig(self) -> None:
        settings = self.settings
        self.source = Rig.load(settings.rig)
        rig = Rig.load(self.source, contact_model=settings.contact_model, integrator=settings.integrator)
        has_muscles = any(actuator.filter != "none" for actuator in rig.actuators)
        kind = settings.actions or (None if has_muscles else rig.task_actions)
        driven = with_actions(rig, kind, settings.stiffness) if kind else rig
        self.makes_servos = any(new.kp and not old.kp for old, new in zip(rig.actuators, driven.actuators, strict=True))
        if "stiffness" in self.given and not self.makes_servos:
            raise ValueError(
                'stiffness is for motors that actions="pd" turns into servos, and here it turns none. Leave it out.'
            )
        if kind == "pd" and driven.actuators != rig.actuators and not settings.integrator:
            # MuJoCo's integrators take a saturated servo explicitly, and it then throws a light limb about.
            driven = driven.replace(integrator="momentum")
        self.rig = on_level_ground(driven)
        self.dt = 1 / (settings.control_rate or 1)
        self.substeps = max(1, math.ceil(self.dt / (settings.dt or rig.task_dt or rig.dt) - 1e-6))
        self.physics_dt = self.dt / self.substeps

    def _with(self, options: Mapping[str, Any]) -> "EnvConfig":
        return EnvConfig(self.task, self.given | {"rig": self.source, **options})

    def layout(self, example: Batch) -> Layout:
        meanings = {
            "task": [self.task.id, self.logic.meaning()],
            **body_parts(self.anatomy, self.action_map),
            "scales": [SCALES, self.task.clamp],
            "control rate": [self.dt, self.substeps],
        }
        return Layout({name: block(example).shape[1] for name, block in self.blocks.items()}, meanings)
