"""A run's folder: its settings, checkpoints and logs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..ppo.update import Learner
from .checkpoints import CHECKPOINTS, checkpoints, is_whole
from .curves import draw_curves
from .logs import Log, Row, parse_log
from .options_file import write_options_file
from .policy import Policy, read_policy, write_policy
from .settings_file import write_settings

CURVES, LOCK, START = "curves.png", ".lock", "start.safetensors"
KEPT = 3  # checkpoints


def read_log(folder: Path) -> list[Row]:
    """A row for each update. Damaged lines are left out."""
    return parse_log(folder)[0]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK, timeout=0).acquire()
    except Timeout:
        raise ValueError(f"{folder} is being trained already. Stop that, or name another folder.") from None
    with held:
        yield


class Run:
    def __init__(self, folder: Path, settings: Mapping[str, Any], policy: Policy, learner: Learner) -> None:
        """Bring the learner to the last good checkpoint, and forget what was logged after it."""
        self._folder, self._policy, self._learner = folder, policy, learner
        for file in checkpoints(folder):
            if not is_whole(file):
                file.replace(file.with_suffix(".damaged"))
        if saved := checkpoints(folder):
            learner.load_extras(read_policy(saved[-1])[1])
        layout = {"layout_hash": policy.layout_hash, "layout_parts": policy.layout_parts}
        policy.env_kwargs = write_settings(folder, {**settings, **layout})
        if "start" in policy.training and not saved:
            write_policy(replace(policy, training=policy.training["start"]), folder / START, {})
        write_options_file(folder, START if "start" in policy.training else None)
        self.log = Log(folder, policy.training["updates"])

    def save(self) -> None:
        """This also brings the policy up to date with the learner."""
        self._policy.network.load_state_dict(self._learner.averaged_state())
        name = f"{self._policy.training['samples']:012}.safetensors"
        write_policy(self._policy, self._folder / CHECKPOINTS / name, self._learner.extras())
        with suppress(PermissionError):  # on Windows, while a program has one open: the next save catches up
            for old in checkpoints(self._folder)[:-KEPT]:
                old.unlink()
            if self.log.rows:
                draw_curves(self.log.rows, self._folder / CURVES)
