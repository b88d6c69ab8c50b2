"""What a run is to do: the caller's wishes, checked against what its folder has been doing."""

import json
import shlex
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...native.util.arguments import real_number, whole_number
from ..ppo.hyperparameters import Hyperparameters, default_hyperparameters
from .inputs import Checksums, changes, files_in
from .settings_file import SETTINGS, read_settings, run_checksums
from .stored_options import paths_in, shareable, storable

MINUTES = 10.0  # where no end is given


@dataclass
class RunConfig:
    env_id: str
    env_kwargs: dict[str, Any]
    checksums: Checksums
    hyperparameters: Hyperparameters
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
        for flag, values in (("--env", shareable(self.env_kwargs)), ("--set", asdict(self.hyperparameters))):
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
    samples: float | None,
) -> RunConfig:
    """A run that goes on keeps whatever is not given again. It may change its end, `bfloat16` and where files are."""
    minutes = minutes if minutes is None else real_number("minutes", minutes, 1e-6, 1e7)
    if samples is not None:
        is_whole = isinstance(samples, float) and samples.is_integer()  # such as 8e6
        samples = whole_number("samples", int(samples) if is_whole else samples, 1)
    seed = seed if seed is None else whole_number("seed", seed, 0)
    options = storable(options)
    if not (folder / SETTINGS).is_file():
        if folder.exists() and any(not own.name.startswith(".") for own in folder.iterdir()):
            raise ValueError(f"{folder} has files in it, but is not a run. Name a new folder.")
        minutes = minutes if minutes or samples else MINUTES
        chosen = default_hyperparameters(env_id, settings, options)
        return RunConfig(env_id, options, run_checksums(env_id, options, folder), chosen, seed or 0, minutes, samples)
    stored = read_settings(folder)
    precision = {name: settings[name] for name in ("bfloat16",) if name in settings}  # it may have another processor
    stored["hyperparameters"] = default_hyperparameters(env_id, stored["hyperparameters"] | precision)
    config = RunConfig(**stored)
    before = shareable(config.env_kwargs) | asdict(config.hyperparameters)
    before |= {"the task": config.env_id, "seed": config.seed}
    now = shareable(options) | asdict(default_hyperparameters(env_id, asdict(config.hyperparameters) | dict(settings)))
    now |= {"the task": env_id, "seed": config.seed if seed is None else seed}
    if changed := [f"{key} was {before.get(key)!r}, not {own!r}" for key, own in now.items() if own != before.get(key)]:
        raise ValueError(f"{folder} holds a run in which {'; '.join(changed)}. Name a new folder for a new run.")
    config.env_id = env_id  # which the caller has named, and so trusts
    config.env_kwargs |= _still_there(options, config.env_kwargs)
    if changed := changes(config.checksums, run_checksums(env_id, config.env_kwargs, folder)):
        raise ValueError(
            f"Since the run in {folder} began, {changed}. Give it the files that it had, "
            f"or begin a new run from its weights with --start {folder}."
        )
    if minutes or samples:
        config.minutes, config.samples = minutes, samples
    return config


def _still_there(options: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
    """Without the options whose files are gone, where the run has its own."""

    def missing(name: str, among: Mapping[str, Any]) -> list[str]:
        return [path for option, path in paths_in({name: among.get(name)}) if not files_in(option, path)]

    gone = {name: paths for name in options if (paths := missing(name, options)) and not missing(name, stored)}
    for paths in gone.values():
        warnings.warn(f"{paths[0]} was not found. Going on with the files that the run has.", stacklevel=1)
    return {name: value for name, value in options.items() if name not in gone}
