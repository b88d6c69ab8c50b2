"""Digests of what decides a stored result."""

import hashlib
from pathlib import Path
from typing import Any

from ...motion import Motion
from ..physical_error import Tracker
from .store import key_of


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def motion_digest(motion: Motion) -> str:
    """Of the clip as it was read, so it changes with its file, a skeleton beside that, an option or the reader."""
    facts = motion.fps, motion.floor, motion.loop, motion.name, motion.prompt, motion.notes
    return key_of(*facts, data=motion.positions.tobytes())


def tracker_file(tracker: Tracker) -> Path:
    from ..tracker.inference import SHIPPED, policy_file  # loads torch

    return policy_file(tracker or SHIPPED).absolute()


def pin_tracker(settings: dict[str, Any]) -> dict[str, Any]:
    """`correct`'s arguments, with a run's folder resolved to one checkpoint: its training may still be going on."""
    return settings | {"tracker": tracker_file(settings.get("tracker"))} if settings["method"] == "policy" else settings


def provenance(
    method: str, effort: str = "normal", seed: int = 0, tracker: Tracker = None, supports: bool = False
) -> dict[str, Any]:
    """Those of `correct`'s arguments that this method's errors depend on, under the names of `Score`'s columns."""
    if method == "policy":
        return {"method": method, "tracker_version": file_digest(tracker_file(tracker))}
    return {"method": method, "effort": effort, "seed": int(seed)} | ({"supports": ()} if supports else {})
