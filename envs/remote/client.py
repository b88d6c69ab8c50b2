"""A server's worlds as a `gymnasium.vector.VectorEnv`."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import gymnasium
import numpy as np
from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ...native.util.arguments import real_number, whole_number
from ..adapters.attributes import GuardedAttributes
from ..adapters.vector import Info, checked_mask, world_seeds
from ..mdp.actions import checked_actions
from .protocol import PORT, TIMEOUT, Kind, Link, ProtocolError, Welcome, encode_greeting


class RemoteEnv(GuardedAttributes, gymnasium.vector.VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """The worlds of the server at "host:port". With a `layout_hash`, a server that has another is refused."""

    def __init__(self, address: str, layout_hash: str | None = None, timeout: float = TIMEOUT) -> None:
        place, timeout = urlsplit(f"//{address}"), real_number("timeout", timeout, 1e-3, 1e6)
        if not place.hostname or place.path:
            raise ValueError(f"The address is {address!r}, but must be a host and a port, such as 127.0.0.1:{PORT}.")
        try:
            connection = socket.create_connection((place.hostname, PORT if place.port is None else place.port), timeout)
        except OSError as error:
            raise ConnectionError(f"No server answers at {address}: {error}. Is `surefoot serve` running?") from error
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._link = Link(connection, timeout)
        with self._exchange():
            self._link.send(Kind.HELLO, encode_greeting({"layout_hash": layout_hash}))
            welcome = Welcome.from_payload(self._link.receive({Kind.WELCOME: None})[1])
            if layout_hash not in (None, welcome.layout_hash):
                raise ProtocolError(f"The layout {layout_hash!r} was asked for, but {welcome.layout_hash!r} came.")
        self.env_id, self.env_kwargs, self.dt = welcome.env_id, welcome.env_kwargs, welcome.dt
        self.num_envs, self.layout = welcome.worlds, welcome.layout
        self.single_observation_space, self.single_action_space = welcome.spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.server_waited = self.server_worked = 0.0
        """Seconds in this connection, by the server's own clock."""
        self._welcome, self._formats = welcome, welcome.formats()
        self._ended: np.ndarray | None = None
        self._guarded = True

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        options = dict(options or {})
        mask = checked_mask(options.pop("reset_mask", None), self.num_envs)
        if options:
            raise ValueError(f"A server's reset has no option {min(options)!r}. It has only reset_mask.")
        ended = np.zeros(self.num_envs, bool) if mask.all() else self._running() & ~mask
        seeds = [
            -1 if own is None else whole_number("seed", own, 0, 2**63 - 1) for own in world_seeds(seed, self.num_envs)
        ]
        result = self._ask(Kind.RESET, np.array((seeds, mask), self._formats[Kind.RESET]))
        self._ended = ended
        return result["observations"].copy(), self._info(result, np.zeros_like(mask), mask)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        starting, welcome = self._running(), self._welcome
        actions = checked_actions(actions, (self.num_envs, welcome.action_size), clipped=not welcome.action_bounds)
        result = self._ask(Kind.STEP, actions.astype("<f4", copy=False))
        terminated, truncated = result["terminated"] != 0, result["truncated"] != 0
        self._ended, info = terminated | truncated, self._info(result, ~starting, starting)
        return result["observations"].copy(), result["rewards"].copy(), terminated, truncated, info

    def _info(self, result: Any, stepped: np.ndarray, started: np.ndarray) -> Info:
        welcome, info = self._welcome, {}
        for (name, kind), values in zip(welcome.info, welcome.split_info(result["info"]).values(), strict=True):
            if (mask := stepped | (started & (name in welcome.reset_info))).any():
                info[name], info[f"_{name}"] = values.astype(kind), mask
        return info

    def close_extras(self, **kwargs: Any) -> None:
        with suppress(OSError):
            self._link.send(Kind.CLOSE)
        self._link.connection.close()

    def _steer(self, name: str, values: Any) -> None:
        raise ValueError(f"{name} cannot be set in a server's worlds. Give its range among the server's options.")

    def _running(self) -> np.ndarray:
        if self._ended is None:
            raise ResetNeeded("No episode has begun. Call reset() on every world first.")
        return self._ended

    def _ask(self, kind: Kind, request: np.ndarray) -> Any:
        record = self._formats[Kind.RESULT]
        with self._exchange():
            self._link.send(kind, request.tobytes())
            result = np.frombuffer(self._link.receive({Kind.RESULT: record.itemsize})[1], record)[0]
            self._welcome.check_result(result)
        self.server_waited, self.server_worked = float(result["waited"]), float(result["worked"])
        return result

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        """One that fails or is interrupted ends the connection, or its answer would be taken for the next one's."""
        if self._link.connection.fileno() < 0:
            raise ClosedEnvironmentError("This connection is closed. Make a new RemoteEnv.")
        try:
            yield
        except BaseException:
            self._link.connection.close()
            raise
