"""What a run is to do: the caller's wishes, checked against what its folder has been doing."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...envs.util.options import number, whole
from ..ppo.hyperparameters import Hyperparameters, default_hyperparameters
from .env_factory import storable
from .run_folder import read_settings

MINUTES = 10.0  # where no end is given


@dataclass
class RunConfig:
    env_id: str
    env_kwargs: dict[str, Any]
    recipe: Hyperparameters
    seed: int
    minutes: float | None
    samples: int | None

    def share_done(self, training: Mapping[str, Any]) -> float:
        inf = float("inf")
        return max(training["seconds"] / 60 / (self.minutes or inf), training["samples"] / (self.samples or inf))

    def command(self) -> str:
        """It names every setting, so that it outlasts a change of the defaults."""
        words = ["surefoot", "train", self.env_id, "--seed", str(self.seed)]
        for flag, end in (("--minutes", self.minutes), ("--samples", self.samples)):
            words += [flag, f"{end:.12g}"] if end else []
        for flag, values in (("--env", self.env_kwargs), ("--set", asdict(self.recipe))):
            for name, value in values.items():
                words += [flag, f"{name}={json.dumps(value, separators=(',', ':'))}"]
        return shlex.join(words)


def make_run_config(
    folder: Path,
    env_id: str,
    options: Mapping[str, Any],
    settings: Mapping[str, Any],
    seed: int | None,
    minutes: float | None,
    samples: int | None,
) -> RunConfig:
    """A run that goes on keeps whatever is not given again, and may change only its end and `bfloat16`."""
    minutes = minutes if minutes is None else number(1e-6, 1e7)("minutes", minutes)
    samples = samples if samples is None else whole(1)("samples", samples)
    seed = seed if seed is None else whole(0)("seed", seed)
    options = storable(options)
    if not (stored := read_settings(folder)):
        minutes = minutes if minutes or samples else MINUTES
        return RunConfig(env_id, options, default_hyperparameters(env_id, settings), seed or 0, minutes, samples)
    if "bfloat16" in settings:  # the run may have moved to another processor
        stored["recipe"] = {**stored["recipe"], "bfloat16": settings["bfloat16"]}
    stored["recipe"] = default_hyperparameters(env_id, stored["recipe"])
    plan = RunConfig(**stored)
    before = plan.env_kwargs | asdict(plan.recipe) | {"the task": plan.env_id, "seed": plan.seed}
    now = options | asdict(default_hyperparameters(env_id, asdict(plan.recipe) | dict(settings)))
    now |= {"the task": env_id, "seed": plan.seed if seed is None else seed}
    if changes := [f"{key} was {before.get(key)!r}, not {own!r}" for key, own in now.items() if own != before.get(key)]:
        raise ValueError(f"{folder} holds a run in which {'; '.join(changes)}. Name a new folder for a new run.")
    if minutes or samples:
        plan.minutes, plan.samples = minutes, samples
    return plan
