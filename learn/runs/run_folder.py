"""A run's folder: its settings, checkpoints and logs."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from stable_baselines3.common import logger

from ...native.util.files import replacing
from .curves import draw_curves
from .migration import options_from_version_1
from .policy import CHECKPOINTS, Policy, checkpoints, read_policy, write_policy

FORMAT = 2
SETTINGS, LOG, CURVES, LOCK = "settings.json", "progress.csv", "curves.png", ".lock"
KEPT = 3  # checkpoints


def read_settings(folder: Path) -> dict[str, Any]:
    """Empty where there is no run yet."""
    if not (folder / SETTINGS).is_file():
        if folder.exists() and any(not own.name.startswith(".") for own in folder.iterdir()):
            raise ValueError(f"{folder} has files in it, but is not a run. Name a new folder.")
        return {}
    try:
        settings = json.loads((folder / SETTINGS).read_bytes())
        if settings["format"] not in (1, FORMAT):
            raise ValueError(f"its format is {settings['format']}, but this version of Surefoot reads 1 to {FORMAT}")
        if settings["format"] == 1:
            settings["env_kwargs"] = options_from_version_1(settings["env_id"], settings["env_kwargs"])
        return {name: settings[name] for name in ("env_id", "env_kwargs", "recipe", "seed", "minutes", "samples")}
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{folder / SETTINGS} is not a run's settings: {error}.") from error


def read_log(folder: Path) -> list[dict[str, float]]:
    """A row for each update. A last line that a kill cut short is left out."""
    text = (folder / LOG).read_text("utf-8") if (folder / LOG).is_file() else ""
    rows = csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1]))
    return [{name: float(value or "nan") for name, value in row.items()} for row in rows]


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder, self.rows = folder, []
        self._board = logger.Logger(None, [])

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.folder / LOCK, timeout=0).acquire()
        except Timeout:
            raise ValueError(f"{self.folder} is being trained already. Stop that, or name another folder.") from None
        with held:
            try:
                yield
            finally:
                self._board.close()

    def begin(self, settings: Mapping[str, Any], policy: Policy, optimiser: torch.optim.Optimizer) -> None:
        """Bring the optimiser to the newest checkpoint, and forget what was logged after it."""
        if saved := checkpoints(self.folder):
            extras, state = read_policy(saved[-1])[1], optimiser.state_dict()
            state["param_groups"][0]["lr"] = extras.pop("learning_rate").item()
            for key, tensor in extras.items():
                index, name = key.split(".")
                state["state"].setdefault(int(index), {})[name] = tensor
            optimiser.load_state_dict(state)
        layout = {"layout_hash": policy.layout_hash, "layout_parts": policy.layout_parts}
        with replacing(self.folder / SETTINGS) as draft:
            draft.write_text(json.dumps({"format": FORMAT, **settings, **layout}, indent=2) + "\n", "utf-8")
        self.rows = [row for row in read_log(self.folder) if row["updates"] <= policy.training["updates"]]
        self._rewrite_log()
        if find_spec("tensorboard"):
            self._board = logger.Logger(
                None, [logger.make_output_format("tensorboard", str(self.folder / "tensorboard"))]
            )

    def log(self, row: dict[str, float]) -> None:
        same_columns = bool(self.rows) and list(row) == list(self.rows[0])
        self.rows.append(row)
        if same_columns:
            with (self.folder / LOG).open("a", encoding="utf-8", newline="") as file:
                csv.writer(file).writerow(row.values())
        else:
            self._rewrite_log()
        for name, value in row.items():
            self._board.record(name, value)
        self._board.dump(int(row["samples"]))

    def save(self, policy: Policy, optimiser: torch.optim.Optimizer) -> None:
        state = optimiser.state_dict()
        extras = {f"{index}.{name}": tensor for index, own in state["state"].items() for name, tensor in own.items()}
        extras["learning_rate"] = torch.tensor(state["param_groups"][0]["lr"], dtype=torch.float64)
        write_policy(policy, self.folder / CHECKPOINTS / f"{policy.training['samples']:012}.safetensors", extras)
        for old in checkpoints(self.folder)[:-KEPT]:
            old.unlink()
        if self.rows:
            draw_curves(self.rows, self.folder / CURVES)

    def _rewrite_log(self) -> None:
        with replacing(self.folder / LOG) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list({name: None for row in self.rows for name in row}))
            if self.rows:
                writer.writeheader()
            writer.writerows(self.rows)
