"""The live page's viser server, which answers only its own page."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import rich

from ...native.util.extras import import_extra
from .browser import LOOPBACK, REFUSAL, is_own_request

if TYPE_CHECKING:
    import viser

_STARTING = threading.Lock()


def start_server(title: str, port: int) -> "viser.ViserServer":
    """viser has no option for checking a request, so the check is put into its call of `websockets`' `serve`."""
    server_class = import_extra("viser", "live").ViserServer
    websockets, guarded = import_extra("websockets.asyncio.server", "live"), threading.Event()

    def guarded_serve(*arguments: Any, process_request: Callable[..., Any] | None = None, **options: Any) -> Any:
        def check(connection: Any, request: Any) -> Any:  # for a page, a file or a WebSocket's handshake
            if not is_own_request(request.headers.get_all("Host"), request.headers.get_all("Origin")):
                return connection.respond(403, REFUSAL)
            return process_request and process_request(connection, request)

        guarded.set()
        return serve(*arguments, process_request=check, **options)

    with _STARTING, _quiet():
        serve, websockets.serve = websockets.serve, guarded_serve  # pyright: ignore[reportAttributeAccessIssue]
        try:
            server = server_class(LOOPBACK, port, label=title, verbose=False)  # returns once it listens
        finally:
            websockets.serve = serve  # pyright: ignore[reportAttributeAccessIssue]
    if not guarded.is_set():
        stop_server(server)
        raise ImportError("this viser cannot be kept from answering other web sites. Run: pip install viser==1.1.1")
    if port not in (0, server.get_port()):  # viser moves on to the next that is free
        stop_server(server)
        raise OSError(f"cannot listen on port {port}. Choose another, or 0 for any.")
    return server


def stop_server(server: "viser.ViserServer") -> None:
    with _quiet():
        server.stop()


@contextmanager
def _quiet() -> Iterator[None]:
    """viser announces its start and its end on rich's console, even when it is not verbose."""
    console = rich.get_console()
    before, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = before
