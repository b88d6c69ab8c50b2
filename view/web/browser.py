"""Showing a page to the user of this machine, and to nobody else."""

import os
import re
import sys
import threading
import webbrowser
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

LOOPBACK = "127.0.0.1"
REFUSAL = f"Open this page as {LOOPBACK} or localhost"


class _Server(ThreadingHTTPServer):
    allow_reuse_address = os.name == "posix"  # on Windows it would share a port that is in use


def is_own_request(hosts: Sequence[str], origins: Sequence[str]) -> bool:
    """Whether a request with these Host and Origin headers is the user's, or the page's own.

    Another name for this address is a web site's, reaching in by DNS rebinding. Another origin is another page's,
    even on this machine. The port is free, since ssh may forward a different one.
    """
    if len(hosts) != 1 or not re.fullmatch(rf"({re.escape(LOOPBACK)}|localhost)(:\d+)?", host := hosts[0].lower()):
        return False
    return all(origin.lower() == f"http://{host}" for origin in origins)


def open_browser(url: str) -> None:
    """Does nothing without a display, where `webbrowser` would start a text browser in the user's terminal."""
    desktop = sys.platform in ("darwin", "win32") and "SSH_CONNECTION" not in os.environ
    if desktop or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers block until closed


def page_server(html: str, port: int = 0) -> ThreadingHTTPServer:
    """A server of one page, listening but not yet answering. Port 0 takes a free one."""
    body = html.encode(errors="replace")

    class Handler(BaseHTTPRequestHandler):
        def parse_request(self) -> bool:
            """Comes before every method, including any that a caller adds."""
            if not super().parse_request():
                return False
            if not (own := is_own_request(self.headers.get_all("Host", []), self.headers.get_all("Origin", []))):
                self.send_error(403, REFUSAL)
            return own

        def do_GET(self) -> None:
            if self.path.partition("?")[0] != "/":
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    try:
        return _Server((LOOPBACK, port), Handler)
    except OSError as error:
        raise OSError(f"cannot listen on port {port}: {error.strerror}. Choose another, or 0 for any.") from error
