"""A task with its options resolved: all that stays constant while episodes run."""

import json
import math
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from ...native import Rig
from ...native.body.floor import on_level_ground
from ...native.util.arguments import real_number
from ..body.anatomy import Anatomy
from ..body.legged import legged
from ..body.mending import is_tuned, mended, with_found_gains
from ..mdp.actions import ActionMap, with_actions
from ..mdp.batch import Batch
from ..mdp.blocks import BLOCKS, objective
from ..mdp.randomisation import USUAL
from ..mdp.registry import choose, on_offer
from ..mdp.sensing import SCALES
from ..mdp.settings import PHYSICS, Settings
from ..mdp.task import BatchFunction, Task
from ..mdp.terms import TERMINATIONS, TERMS
from ..util.options import listed
from .layout import Layout
from .layout_hash import body_parts

SERVO_STEP = 0.005  # s, as the labs train
SERVO_OPTIONS = ("home", "kp", "kd", "torque_limits")


class Config:
    """What the batch core needs of any task's."""

    source: Rig  # as it was loaded
    rig: Rig  # as it is simulated
    dt: float
    summary = ""

    def __init__(self, task: Any, given: Mapping[str, Any], known: Collection[str]) -> None:
        if unknown := [name for name in given if name not in known]:
            raise ValueError(f"{task.id} has no option {unknown[0]!r}. It has: {', '.join(known)}.")
        self.task, self.given = task, {name: value for name, value in given.items() if value is not None}
        self.taken: dict[str, Any] = {}
        """Options that came with a saved state."""

    def saved_options(self) -> dict[str, Any]:
        """Those that are part of every saved state."""
        return {name: getattr(self.rig, name) for name in PHYSICS}

    def taking_on(self, options: Mapping[str, Any]) -> "Config":
        """With a saved state's options in place of defaults. It is itself if that changes nothing."""
        ours = self.saved_options()
        if others := [name for name, own in ours.items() if name in self.given and options.get(name, own) != own]:
            is_physics = others[0] in PHYSICS
            needed = " and ".join(f"{name}={json.dumps(options[name])}" for name in (PHYSICS if is_physics else others))
            raise ValueError(
                f"The state is of other {'physics' if is_physics else 'surroundings'} than this environment was given. "
                f"Pass {needed}, or leave that out."
            )
        taken = {name: value for name, value in options.items() if name not in self.given}
        if all((ours | self.taken).get(name) == value for name, value in taken.items()):
            return self
        config = self._with(taken)
        config.given, config.taken = self.given, taken
        return config

    def _with(self, options: Mapping[str, Any]) -> "Config":
        raise NotImplementedError


class EnvConfig(Config):
    task: Task
    makes_servos = False

    def __init__(self, task: Task, given: Mapping[str, Any]) -> None:
        common = [each.name for each in fields(Settings) if each.name not in task.fixed]
        own = [each.name for each in fields(task.options)]
        super().__init__(task, given, own + common)
        defaults = {"rig": "humanoid", "control_rate": 30, "observe": task.observe, "reward": task.reward}
        defaults |= {"terminate": task.terminate, "privileged": task.privileged}
        defaults |= task.defaults() if callable(task.defaults) else task.defaults
        defaults |= task.logic.defaults_for(self.given)
        chosen = {name: given[name] for name in common if given.get(name) is not None}
        if (defaults | chosen).get("randomise"):
            defaults = {name: USUAL[name] for name in common if name in USUAL} | defaults
        self.settings = Settings(**defaults | chosen)
        self.options = options = task.options(**{name: given[name] for name in own if name in given})
        self._choose_terms()
        self._prepare_body()
        self.logic: Any = task.logic(self.anatomy, self.action_map, self.dt, options)
        self.rig = task.logic.scene(self.rig, options)

    def _choose_terms(self) -> None:
        task, settings = self.task, self.settings
        if not isinstance(settings.reward, Mapping) or not settings.reward:
            raise ValueError(f"reward is {settings.reward!r}, but must map one or more terms to their weights.")

        def offered(kind: str, common: Any, own: Any) -> dict[str, BatchFunction]:
            return on_offer(kind, common, True) | on_offer(kind, own, task.traced)

        blocks = offered("block", BLOCKS, (objective, *task.blocks))
        self.blocks = choose("block", listed(settings.observe), blocks)
        self.privileged = choose("block", listed(settings.privileged), blocks)
        self.terms = choose("term", settings.reward, offered("term", TERMS, task.terms))
        ends = offered("termination", TERMINATIONS, task.terminations)
        self.terminations = choose("termination", listed(settings.terminate), ends)
        self.reports = offered("report", (), task.reports)
        if not self.blocks:
            raise ValueError("observe is empty, but must list at least one block.")
        if settings.append_privileged and not self.privileged:
            raise ValueError("append_privileged needs a critic's group. List its blocks in privileged.")
        noisy = settings.sensor_noise if isinstance(settings.sensor_noise, Mapping) else ()
        if unknown := [name for name in noisy if name not in self.blocks]:
            raise ValueError(f"sensor_noise names {unknown[0]!r}, but the blocks are: {', '.join(self.blocks)}.")
        weights = zip(self.terms, settings.reward.values(), strict=True)
        self.weights = np.array(
            [[real_number(f"The weight of {name}", weight, -1e12, 1e12)] for name, weight in weights]
        )

    def _prepare_body(self) -> None:
        settings = self.settings
        self.source = Rig.load(settings.rig)
        rig = Rig.load(self.source, contact_model=settings.contact_model, integrator=settings.integrator)
        servos = {name: getattr(settings, name) for name in SERVO_OPTIONS if getattr(settings, name) is not None}
        feet_at = "soles"
        if settings.actions == "targets":
            self.rig, feet, reach, report = legged(rig, feet=settings.feet, **servos)
            self.summary = f"{report}\nThe options feet, {', '.join(SERVO_OPTIONS)} overrule these."
            if self.rig.integrator in ("Euler", "RK4") and not settings.integrator:
                # The gains are stable at the file's step. At a longer one their damping must be implicit.
                self.rig = self.rig.replace(integrator="implicitfast")
        elif servos:
            raise ValueError(f'{next(iter(servos))} is for actions="targets". Pass that too, or leave it out.')
        else:
            guesses, reach = settings.guesses and not is_tuned(rig), None
            standing, feet = mended(rig, settings.feet) if guesses else (rig, settings.feet)
            self.rig, feet_at = self._driven(standing), "ankles" if guesses else "origins"
            if guesses and self.makes_servos and "stiffness" not in self.given:
                self.rig = with_found_gains(standing, self.rig, feet)
        if "stiffness" in self.given and not self.makes_servos:
            raise ValueError(
                'stiffness is for motors that actions="pd" turns into servos, and here it turns none. Leave it out.'
            )
        self.dt = 1 / (settings.control_rate or 1)
        self.substeps = max(1, math.ceil(self.dt / (settings.dt or rig.task_dt or self._usual_step(rig)) - 1e-6))
        self.physics_dt = self.dt / self.substeps
        self.anatomy = Anatomy(self.rig, feet, feet_at)
        scales = settings.action_scale * self.task.logic.reach_shares(self.anatomy)
        self.action_map = ActionMap(self.anatomy, scales, settings.action_centre, reach)

    def _usual_step(self, rig: Rig) -> float:
        """Springs and closed chains are explicit, so they may need all of the file's fineness."""
        is_stiff = rig.equalities or any(joint.stiffness for joint in rig.joints)
        return max(rig.dt, SERVO_STEP) if self.settings.actions == "targets" and not is_stiff else rig.dt

    def _driven(self, rig: Rig) -> Rig:
        settings = self.settings
        has_muscles = any(actuator.filter != "none" for actuator in rig.actuators)
        kind = settings.actions or (None if has_muscles else rig.task_actions)
        driven = with_actions(rig, kind, settings.stiffness) if kind else rig
        self.makes_servos = any(new.kp and not old.kp for old, new in zip(rig.actuators, driven.actuators, strict=True))
        if kind == "pd" and driven.actuators != rig.actuators and not settings.integrator:
            # MuJoCo's integrators take a saturated servo explicitly, and it then throws a light limb about.
            driven = driven.replace(integrator="momentum")
        return on_level_ground(driven)

    def _with(self, options: Mapping[str, Any]) -> "EnvConfig":
        return EnvConfig(self.task, self.given | {"rig": self.source, **options})

    def layout(self, example: Batch) -> Layout:
        meanings = {
            "task": [self.task.id, self.logic.meaning()],
            **body_parts(self.anatomy, self.action_map),
            "scales": [SCALES, self.task.clamp],
            "control rate": [self.dt, self.substeps],
        }
        sizes, exact = ({name: own(example).shape[1] for name, own in group.items()} for group in self.groups)
        more = {"history": (self.settings.history - 1) * sum(sizes.values())}
        more["privileged"] = self.settings.append_privileged * sum(exact.values())
        if taken := [name for name in sizes if more.get(name)]:
            raise ValueError(f"A block is named {taken[0]!r}, as that option's part is. Give it another name.")
        sizes |= {name: size for name, size in more.items() if size}
        return Layout(sizes, meanings, Layout(exact, meanings) if exact else None)

    @property
    def groups(self) -> tuple[dict[str, BatchFunction], dict[str, BatchFunction]]:
        """The actor's blocks and the critic's."""
        return self.blocks, self.privileged

    def saved_options(self) -> dict[str, Any]:
        return super().saved_options() | {name: getattr(self.options, name) for name in self.task.saved}
