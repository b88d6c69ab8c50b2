"""The frames that a server and its client exchange. docs/protocol.md is their specification."""

import json
import socket
import struct
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from enum import IntEnum
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box

from ...native.util.arguments import choice, real_number, rows_of, whole_number
from ..core.layout import Layout

VERSION = 1
MAGIC = b"SFTP"
HEADER = struct.Struct("<4sII")  # the magic, the kind, and the payload's length
MOST_TEXT, MOST_BYTES = 1 << 20, 1 << 28
LOOPBACK, PORT, TIMEOUT = "127.0.0.1", 7447, 60.0
INFO_TYPES = ("float64", "float32", "int64", "int32", "bool")


class ProtocolError(ConnectionError):
    """The peer broke the protocol, or refused what was asked."""


class Kind(IntEnum):
    HELLO = 1
    WELCOME = 2
    RESET = 3
    STEP = 4
    RESULT = 5
    ERROR = 6
    CLOSE = 7


@dataclass
class Welcome:
    """What a server says of its worlds."""

    env_id: str
    env_kwargs: dict[str, Any]
    worlds: int
    blocks: list[tuple[str, int]]
    observation_limit: float | None
    action_size: int
    info: list[tuple[str, str]]
    dt: float
    layout_hash: str
    layout_parts: dict[str, str]
    # A server may leave these out.
    observation_type: str = "float32"
    action_bounds: list[list[float]] | None = None
    info_sizes: dict[str, int] = field(default_factory=dict)
    reset_info: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.worlds = whole_number("worlds", self.worlds, 1)
        self.action_size = whole_number("action_size", self.action_size, 1)
        if self.observation_limit is not None:
            self.observation_limit = real_number("observation_limit", self.observation_limit, 1e-30, 1e38)
        self.dt = real_number("dt", self.dt, 1e-9, 1e9)
        self.blocks = [(name, whole_number(f"The size of {name}", size, 1)) for name, size in self.blocks]
        self.info = [(name, choice(f"The type of {name}", kind, INFO_TYPES)) for name, kind in self.info]
        if not (isinstance(self.env_kwargs, dict) and isinstance(self.layout_parts, dict)):
            raise ValueError("env_kwargs and layout_parts must be objects.")
        texts = [self.env_id, self.layout_hash, *dict(self.blocks), *dict(self.info), *self.layout_parts.values()]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("env_id, layout_hash, every name and every part must be text.")
        if not self.blocks or len(dict(self.blocks)) < len(self.blocks):
            raise ValueError("blocks must list one or more, each with a name of its own.")
        if len({own for name, _ in self.info for own in (name, f"_{name}")}) < 2 * len(self.info):
            raise ValueError("Each of info needs a name of its own, and _name is taken by the mask of name.")
        self._check_optional()
        observed = np.dtype(self.observation_type).itemsize * self.layout.size
        row = max(4 * self.action_size, observed + 8 * self._info_rows + 10)
        if (size := 16 + self.worlds * row) > MOST_BYTES:
            raise ValueError(f"{self.worlds} worlds need frames of {size:,} bytes, but the limit is {MOST_BYTES:,}.")

    def _check_optional(self) -> None:
        choice("observation_type", self.observation_type, ("float32", "float64"))
        if self.action_bounds is not None:
            low, high = rows_of("action_bounds", self.action_bounds, 1, (2, self.action_size))[0]
            if (low > high).any():
                raise ValueError("action_bounds must hold the lowest actions, and then the highest.")
            self.action_bounds = [low.tolist(), high.tolist()]
        if not (isinstance(self.info_sizes, dict) and isinstance(self.reset_info, list)):
            raise ValueError("info_sizes must be an object, and reset_info a list.")
        if not {*self.info_sizes, *self.reset_info} <= dict(self.info).keys():
            raise ValueError("info_sizes and reset_info may only name what is in info.")
        for name, size in self.info_sizes.items():
            whole_number(f"The size of {name}", size, 0)

    @property
    def _info_rows(self) -> int:
        return sum(self.info_sizes.get(name, 1) for name, _ in self.info)

    def split_info(self, table: np.ndarray) -> dict[str, np.ndarray]:
        """Views of a RESULT's `info`, with the worlds first."""
        views, row = {}, 0
        for name, _ in self.info:
            size = self.info_sizes.get(name)
            views[name] = table[row] if size is None else table[row : row + size].T
            row += 1 if size is None else size
        return views

    def spaces(self) -> tuple[Box, Box]:
        """One world's observations and actions."""
        bounds = self.action_bounds or np.outer((-1, 1), np.ones(self.action_size))
        limit, (low, high) = self.observation_limit or np.inf, np.array(bounds, np.float32)
        observations = Box(-limit, limit, (self.layout.size,), np.dtype(self.observation_type).type)
        return observations, Box(low, high, (self.action_size,), np.float32)

    @classmethod
    def from_payload(cls, payload: bytes | bytearray) -> Self:
        given = decode_greeting(payload)
        try:
            known = [
                own for own in fields(cls) if own.name in given or own.default is own.default_factory
            ]  # both MISSING
            return cls(**{own.name: given[own.name] for own in known})
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            reason = f"It has no {error}." if isinstance(error, KeyError) else error
            raise ProtocolError(f"The server's WELCOME is not valid. {reason}") from error

    def payload(self) -> bytes:
        return encode_greeting(asdict(self))

    @property
    def layout(self) -> Layout:
        layout = Layout(dict(self.blocks), {})
        layout.parts, layout.hash = layout.parts | self.layout_parts, self.layout_hash
        return layout

    def formats(self) -> dict[Kind, np.dtype]:
        """Each binary payload, as one packed record."""
        worlds = (self.worlds,)
        result = [
            ("waited", "<f8"),
            ("worked", "<f8"),
            ("rewards", "<f8", worlds),
            ("info", "<f8", (self._info_rows, *worlds)),
            ("observations", np.dtype(self.observation_type).newbyteorder("<"), (*worlds, self.layout.size)),
            ("terminated", "u1", worlds),
            ("truncated", "u1", worlds),
        ]
        return {
            Kind.RESET: np.dtype([("seeds", "<i8", worlds), ("mask", "u1", worlds)]),
            Kind.STEP: np.dtype([("actions", "<f4", (*worlds, self.action_size))]),
            Kind.RESULT: np.dtype(result),
        }

    def check_result(self, result: Any) -> None:
        """Refuse numbers that would poison a learner, or change when they are given their declared type."""
        for name in ("observations", "rewards"):
            _require(np.isfinite(result[name]), result[name], name, "finite")
        for (name, kind), row in zip(self.info, self.split_info(result["info"]).values(), strict=True):
            with np.errstate(all="ignore"):
                typed = row.astype(kind)
            fits = np.isfinite(typed) == np.isfinite(row) if typed.dtype.kind == "f" else typed == row
            _require(fits, row, f"info {name!r:.40}", f"a value of its type, {kind}")


def _require(good: np.ndarray, values: np.ndarray, name: str, wanted: str) -> None:
    if not good.all():
        place = tuple(np.argwhere(~good)[0])
        raise ProtocolError(f"The server sent {values[place]} in {name} for world {place[0]}, but it must be {wanted}.")


def encode_greeting(values: Mapping[str, Any]) -> bytes:
    return json.dumps({"version": VERSION, **values}).encode()


def decode_greeting(payload: bytes | bytearray) -> dict[str, Any]:
    try:
        values = json.loads(payload.decode())
    except (ValueError, RecursionError) as error:
        raise ProtocolError(f"The handshake must be JSON in UTF-8, but: {error}.") from error
    if (version := values.get("version") if isinstance(values, dict) else None) != VERSION:
        raise ProtocolError(f"The handshake has version {version!r:.40}, but version {VERSION} is spoken here.")
    return values


class Link:
    """One end of a connection. A whole frame must pass within `timeout` seconds."""

    def __init__(self, connection: socket.socket, timeout: float) -> None:
        self.connection, self.timeout = connection, timeout

    def send(self, kind: Kind, payload: bytes = b"") -> None:
        self.connection.settimeout(self.timeout)
        try:
            self.connection.sendall(HEADER.pack(MAGIC, kind, len(payload)) + payload)
        except TimeoutError:
            raise TimeoutError(f"The peer did not read a {kind.name} frame within {self.timeout:g} s.") from None
        except ConnectionError as error:
            raise ConnectionError(f"The peer dropped the connection before a {kind.name} frame was sent.") from error

    def receive(self, expected: Mapping[Kind, int | None]) -> tuple[Kind, bytearray]:
        """A frame of an expected kind and length; None stands for text. The header is checked before more is read."""
        deadline, wanted = time.monotonic() + self.timeout, " or ".join(kind.name for kind in expected)
        magic, code, length = HEADER.unpack(self._read(HEADER.size, deadline, f"the header of {wanted}"))
        if magic != MAGIC:
            raise ProtocolError(f"A frame began with {magic!r}, but must begin with {MAGIC!r}.")
        if code != Kind.ERROR and code not in expected:
            name = {own.value: own.name for own in Kind}.get(code, code)
            raise ProtocolError(f"A frame of kind {name} came, but {wanted} was due.")
        kind = Kind(code)
        size = expected.get(kind)
        if length > MOST_TEXT if size is None else length != size:
            allowed = f"at most {MOST_TEXT:,}" if size is None else f"{size:,}"
            raise ProtocolError(f"A {kind.name} frame has {length:,} bytes, but must have {allowed}.")
        payload = self._read(length, deadline, f"the payload of {kind.name}")
        if kind == Kind.ERROR:
            text = payload[:2000].decode(errors="replace")
            raise ProtocolError("The peer says: " + "".join(own if own.isprintable() else " " for own in text))
        return kind, payload

    def _read(self, size: int, deadline: float, what: str) -> bytearray:
        data, done = bytearray(size), 0
        while done < size:
            try:
                self.connection.settimeout(max(deadline - time.monotonic(), 1e-6))
                count = self.connection.recv_into(memoryview(data)[done:])
            except TimeoutError:
                raise TimeoutError(
                    f"The peer was silent: {done:,} of {size:,} bytes of {what} came in {self.timeout:g} s."
                ) from None
            except ConnectionError:
                count = 0
            if not count:
                raise ConnectionError(f"The peer dropped the connection after {done:,} of {size:,} bytes of {what}.")
            done += count
        return data
