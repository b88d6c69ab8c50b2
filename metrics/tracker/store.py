"""Distillation's work, kept in the run's folder until PPO has a checkpoint, so that a stopped run goes on.

The run's settings.json, with the clips' checksums, is written first and says what made the rest.
"""

import json
import re
import shutil
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save

from ...learn.runs.checkpoints import is_whole, tensors_checksum
from ...learn.runs.inputs import changes
from ...learn.runs.policy import Policy, load_policy
from ...learn.runs.run_config import RunConfig
from ...learn.runs.settings_file import SETTINGS, write_settings
from ...learn.runs.stored_options import shareable
from ...native.util.files import replacing
from .rounds import Dataset


class DistillationStore:
    def __init__(self, run: Path) -> None:
        # These names are part of the stored format.
        self.run, self.folder = run, run / ".lessons"
        self._student, self._settings = self.folder / "pupil.safetensors", run / SETTINGS

    def has_settings(self) -> bool:
        """Damaged ones are put aside, since the student also knows what made it."""
        if self._settings.exists() and self._student.exists():
            try:
                json.loads(self._settings.read_bytes())
            except ValueError:
                _warn_of(self._settings)
                self._settings.replace(self.folder / f"{SETTINGS}.damaged")
        return self._settings.exists()

    def student_without_settings(self) -> Policy | None:
        """As version 1 left one."""
        return load_policy(self._student) if not self.has_settings() and is_whole(self._student) else None

    def read_student(self, config: RunConfig) -> Policy | None:
        """Refuses one that other inputs made. Version 1 wrote no settings, and its student has no checksums."""
        if not _is_usable(self._student):
            return None
        student = load_policy(self._student)
        before = shareable(student.env_kwargs) | {"seed": int(_flag(student.training, "seed"))}
        now = shareable(config.env_kwargs) | {"seed": config.seed}
        changed = [
            f"{key} was {before.get(key)!r}, not {now.get(key)!r}"
            for key in before | now
            if before.get(key) != now.get(key)
        ]
        if student.checksums and (files := changes(student.checksums, config.checksums)):
            changed.append(files)
        if changed:
            raise ValueError(f"{self.run} holds a run in which {'; '.join(changed)}. Name a new folder for a new run.")
        return student

    def begin(self, config: RunConfig, student: Policy) -> None:
        if not (self._settings.exists() or is_whole(self._student)):
            self.remove()  # nothing says what made any demonstrations
        write_settings(self.run, asdict(config))
        self.write_student(student)

    def write_student(self, student: Policy) -> None:
        student.save(self._student)

    def read_round(self, index: int) -> Dataset | None:
        file = self.folder / f"{index}.safetensors"
        return load_file(file) if _is_usable(file) else None

    def write_round(self, index: int, dataset: Dataset) -> None:
        with replacing(self.folder / f"{index}.safetensors") as draft:
            draft.write_bytes(save(dataset, {"format": "1", "crc32": tensors_checksum(dataset)}))

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def check_minutes(run: Path, training: Mapping[str, Any], given: float | None) -> float:
    """Those of the distillation that a student's `training` describes. Others are refused."""
    minutes = _flag(training, "distil-minutes")
    if given is not None and float(minutes) != float(f"{given:g}"):
        raise ValueError(
            f"{run} holds a run in which distil_minutes was {minutes}, not {given:g}. Name a new folder for a new run."
        )
    return float(minutes)


def _flag(training: Mapping[str, Any], name: str) -> str:
    """Its number in the command that trained a policy, or 0."""
    found = re.search(rf" --{name} ([\d.e+-]+)( |$)", training.get("command", ""))
    return found[1] if found else "0"


def _is_usable(file: Path) -> bool:
    if not (whole := is_whole(file)) and file.exists():
        _warn_of(file)
    return whole


def _warn_of(file: Path) -> None:
    warnings.warn(f"{file} is damaged, and is made again.", stacklevel=1)
