"""Records by key in one SQLite file. Each is written whole or not at all, so a killed job loses only its last."""

import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any


def key_of(*facts: Any, data: bytes = b"") -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode() + data).hexdigest()


class Store:
    """A record is JSON data and a run of bytes. The file is made by the first `put`.

    A file of an earlier version opens as it is, and takes this version when it is written to.
    """

    def __init__(self, path: str | os.PathLike[str], kind: str, version: int, *, durable: bool = True) -> None:
        """`durable` waits for the disk at each record, which matters only when the power fails."""
        self.path, self._kind, self._durable = Path(path), kind, durable
        self._header = (zlib.crc32(kind.encode()) >> 1, version)

    def __len__(self) -> int:
        return next(self._select("count(*)"), (0,))[0]

    def __iter__(self) -> Iterator[tuple[Any, bytes]]:
        """In the order of the keys, and so the same however the work was shared or interrupted."""
        return ((json.loads(facts), data) for facts, data in self._select("facts, data", "ORDER BY key"))

    def facts(self) -> dict[str, Any]:
        return {key: json.loads(facts) for key, facts in self._select("key, facts")}

    def get(self, key: str) -> tuple[Any, bytes]:
        ((facts, data),) = self._select("facts, data", "WHERE key = ?", key)
        return json.loads(facts), data

    def put(self, key: str, facts: Any, data: bytes = b"", *, replacing: Iterable[str] = ()) -> None:
        """The records of `replacing` go in the same transaction."""
        self._write([(key, json.dumps(facts), data)], replacing)

    def delete(self, keys: Iterable[str]) -> None:
        self._write([], keys)

    def _write(self, records: list[tuple[str, str, bytes]], deleted: Iterable[str]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._open() as database:
            database.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'OFF'}")
            database.execute("BEGIN IMMEDIATE")
            if not self._is_made(database):
                database.execute("CREATE TABLE records (key TEXT PRIMARY KEY, facts TEXT, data BLOB)")
                database.execute(f"PRAGMA application_id = {self._header[0]}")
            database.execute(f"PRAGMA user_version = {self._header[1]}")
            database.executemany("DELETE FROM records WHERE key = ?", zip(deleted))
            database.executemany("REPLACE INTO records VALUES (?, ?, ?)", records)
            database.execute("COMMIT")

    def _select(self, what: str, how: str = "", *values: str) -> Iterator[Any]:
        if self.path.exists():
            with self._open() as database:
                if self._is_made(database):
                    yield from database.execute(f"SELECT {what} FROM records {how}", values)

    def _is_made(self, database: sqlite3.Connection) -> bool:
        if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return False
        kind, version = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if kind != self._header[0]:
            raise ValueError(f"{self.path} is not a {self._kind}. Choose another name.")
        if version > self._header[1]:
            raise ValueError(f"{self.path} has format {version}, but this Surefoot reads up to {self._header[1]}.")
        return True

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                yield database
        except sqlite3.OperationalError as error:
            raise OSError(f"{self.path}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{self.path} is not a {self._kind}, or is damaged: {error}.") from error
