"""A task's worlds, served over TCP to one client at a time."""

import logging
import os
import socket
import socketserver
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ...native.util.arguments import real_number
from .protocol import LOOPBACK, TIMEOUT, Kind, Link, ProtocolError, Welcome, decode_greeting

HANDOVER = 1.0  # s that a new client waits for the one before to leave, and that a refused one gets to read why

log = logging.getLogger(__name__)


class Server(socketserver.ThreadingTCPServer):
    """Listens once made, and answers within `serve_forever`. `envs` is one of ours, and resets on the next step."""

    allow_reuse_address = os.name == "posix"  # on Windows it would share a port that is in use
    daemon_threads = True

    def __init__(
        self, envs: Any, options: Mapping[str, Any], host: str = LOOPBACK, port: int = 0, timeout: float = TIMEOUT
    ) -> None:
        self.envs, self.frame_timeout = envs, real_number("timeout", timeout, 1e-3, 1e6)
        at_reset, (observations, actions) = envs.reset()[1], (envs.single_observation_space, envs.single_action_space)
        info = envs.step(np.zeros(envs.action_space.shape))[-1]
        info = {name: values for name, values in info.items() if f"_{name}" in info}
        self.welcome = Welcome(
            env_id=envs.spec.id,
            env_kwargs=dict(options),
            worlds=envs.num_envs,
            blocks=[(name, place.stop - place.start) for name, place in envs.layout.items()],
            observation_limit=float(observations.high[0]) if observations.is_bounded() else None,
            action_size=actions.shape[0],
            info=[(name, values.dtype.name) for name, values in info.items()],
            dt=envs.dt,
            layout_hash=envs.layout.hash,
            layout_parts=envs.layout.parts,
            observation_type=observations.dtype.name,
            action_bounds=None if envs._episodes.clips_actions else [actions.low.tolist(), actions.high.tolist()],
            info_sizes={name: values.shape[1] for name, values in info.items() if values.ndim > 1},
            reset_info=[name for name in info if name in at_reset],
        )
        self.in_use = threading.Lock()
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Connection)

    @property
    def address(self) -> str:
        host, port = self.socket.getsockname()[:2]
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class _Connection(socketserver.BaseRequestHandler):
    server: Server  # pyright: ignore[reportIncompatibleVariableOverride]

    def handle(self) -> None:
        self.link, peer = Link(self.request, self.server.frame_timeout), "{}:{}".format(*self.client_address)
        self.steps, self.waited, self.worked = 0, 0.0, 0.0
        try:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._check_hello()
            if not self.server.in_use.acquire(timeout=HANDOVER):
                raise ProtocolError("The server has a client already, and serves one at a time.")
            try:
                self._answer()
            finally:
                self.server.in_use.release()
        except (OSError, ValueError) as error:
            log.warning("%s: %s", peer, error)
            with suppress(OSError):
                Link(self.request, HANDOVER).send(Kind.ERROR, str(error).encode(errors="replace"))
        if self.steps:
            log.info("%s: %d steps; waited %.2f s and worked %.2f s.", peer, self.steps, self.waited, self.worked)

    def _check_hello(self) -> None:
        wanted = decode_greeting(self.link.receive({Kind.HELLO: None})[1]).get("layout_hash")
        if wanted not in (None, own := self.server.welcome.layout_hash):
            raise ProtocolError(f"The layout {wanted!r:.40} was asked for, but the server's is {own!r}.")

    def _answer(self) -> None:
        formats, begun = self.server.welcome.formats(), False
        sizes = {Kind.RESET: formats[Kind.RESET].itemsize, Kind.STEP: formats[Kind.STEP].itemsize, Kind.CLOSE: 0}
        self.link.send(Kind.WELCOME, self.server.welcome.payload())
        while True:
            answered = time.perf_counter()
            kind, payload = self.link.receive(sizes)
            if kind == Kind.CLOSE:
                return
            asked, request = time.perf_counter(), np.frombuffer(payload, formats[kind])[0]
            if not (begun or (kind == Kind.RESET and request["mask"].all())):
                raise ProtocolError("No episode has begun. Reset every world first.")
            result, begun = np.zeros((), formats[Kind.RESULT]), True
            (self._reset if kind == Kind.RESET else self._step)(request, result)
            self.waited += asked - answered
            self.worked += time.perf_counter() - asked
            result["waited"], result["worked"] = self.waited, self.worked
            self.link.send(Kind.RESULT, result.tobytes())

    def _reset(self, request: Any, result: np.ndarray) -> None:
        seeds = [None if seed == -1 else seed for seed in request["seeds"].tolist()]
        result["observations"], info = self.server.envs.reset(seed=seeds, options={"reset_mask": request["mask"] != 0})
        self._fill(result, info)

    def _step(self, request: Any, result: np.ndarray) -> None:
        *arrays, info = self.server.envs.step(request["actions"])
        result["observations"], result["rewards"], result["terminated"], result["truncated"] = arrays
        self._fill(result, info)
        self.steps += 1

    def _fill(self, result: np.ndarray, info: Mapping[str, Any]) -> None:
        for name, values in self.server.welcome.split_info(result["info"]).items():
            values[:] = info.get(name, 0)

    def finish(self) -> None:
        """Closing a socket with unread bytes would discard the last answer, so they are read first."""
        with suppress(OSError):
            self.request.settimeout(HANDOVER)
            self.request.shutdown(socket.SHUT_WR)
            deadline = time.monotonic() + HANDOVER
            while time.monotonic() < deadline and self.request.recv(1 << 16):
                pass
