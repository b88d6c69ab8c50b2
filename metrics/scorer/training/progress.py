"""A training run's state after its last two epochs, kept beside its output with every input that decides it."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...jobs.store import key_of
from ..network import read_torch, write_torch
from .data import Data

FORMAT = 2


def progress_files(out: Path) -> tuple[Path, Path]:
    """The last epoch's, and the one before."""
    return out.with_name(f"{out.name}.progress"), out.with_name(f"{out.name}.previous.progress")


def features_begun_with(out: Path) -> int | None:
    """The version of the features with which a run that was stopped goes on."""
    for path in progress_files(out):
        if path.exists() and _is_whole(path) and isinstance(state := read_torch(path), dict):
            return state.get("inputs", {}).get("features", 1)
    return None


class Progress:
    def __init__(self, out: Path, features: int, settings: dict[str, Any], data: Data, validation: Data | None) -> None:
        self._files = progress_files(out)
        self._inputs = settings | {"features": features, "training data": data.digest()}
        self._inputs["validation data"] = validation and validation.digest()
        sources = data.sources, validation and validation.sources
        self._key_of_format_1 = key_of(1, settings, *sources, data=data.errors.tobytes())

    def load(self, notify: Callable[[str], None]) -> dict[str, Any]:
        """The newest state that is whole, or else that of no epochs."""
        state, damaged = {"epoch": 0, "best": None}, []
        for path in filter(Path.exists, self._files):
            if _is_whole(path):
                state = self._checked(path)
                break
            damaged.append(path)
        for path in damaged:
            notify(f"{path} is damaged. Training goes on from the start of epoch {state['epoch'] + 1}.")
            path.unlink()  # or the next save would keep it in place of a good one
        return state

    def save(self, state: dict[str, Any]) -> None:
        last, previous = self._files
        if last.exists():
            last.replace(previous)
        write_torch(state | {"format": FORMAT, "inputs": self._inputs}, last)

    def remove(self) -> None:
        for path in reversed(self._files):
            path.unlink(missing_ok=True)

    def _checked(self, path: Path) -> dict[str, Any]:
        state = read_torch(path)
        if not isinstance(state, dict) or not {"epoch", "best", "model", "optimiser"} <= state.keys():
            raise ValueError(f"{path} is not a scorer's progress file. Move it, or choose another output.")
        if (version := state.get("format", 1)) == 1:  # one digest, of the settings, the data's counts and its errors
            changed = [] if state.pop("key", None) == self._key_of_format_1 else ["data or settings"]
        elif version == FORMAT:
            changed = [
                name for name in self._inputs | state["inputs"] if state["inputs"].get(name) != self._inputs.get(name)
            ]
        else:
            raise ValueError(f"{path} has format {version}, but this Surefoot reads formats up to {FORMAT}.")
        if changed:
            raise ValueError(
                f"{path} is of a run that differs in its {', '.join(changed)}. To start again, "
                f"delete {' and '.join(file.name for file in self._files if file.exists())}, or choose another output."
            )
        return state


def _is_whole(path: Path) -> bool:
    """A torch file is a zip archive, but torch does not check its checksums."""
    with path.open("rb") as file:
        try:
            return zipfile.ZipFile(file).testzip() is None
        except Exception:  # a damaged header raises many kinds
            return False
