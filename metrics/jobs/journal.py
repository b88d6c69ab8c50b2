"""The progress file of `score` and `compare`: finished rows, each under a digest of everything that decided it."""

from pathlib import Path
from typing import Any

from .store import Store

FORMAT = 2  # version 1's keys say nothing of the readers or the tracker, so none of them is ever asked for


class Journal:
    """With no path, it keeps nothing."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._store = None if path is None else Store(path, "job's journal", FORMAT, durable=False)
        self.held = {} if self._store is None else self._store.facts()  # from earlier runs
        self._used: set[str] = set()

    def take(self, key: str) -> Any:
        self._used.add(key)
        return self.held[key]

    def put(self, key: str, row: Any, data: bytes = b"") -> None:
        if self._store is not None:
            self._store.put(key, row, data)

    def data(self, key: str) -> bytes:
        """What an earlier run kept beside a row."""
        return self._store.get(key)[1] if self._store is not None and key in self.held else b""

    def describe(self) -> list[str]:
        """What became of the earlier runs' work."""
        lines = [f"Resumed from {self.path}."] if self._used else []
        if unused := len(self.held) - len(self._used):
            lines.append(
                f"{self.path} held results of other clips, settings or weights, or of another version of Surefoot. "
                f"Not used: {unused:,} of {len(self.held):,}."
            )
        return lines

    def delete(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
