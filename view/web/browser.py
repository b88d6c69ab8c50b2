"""Showing a page to the user of this machine, and to nobody else."""

import os
import sys
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

LOOPBACK = "127.0.0.1"


def open_browser(url: str) -> None:
    """Does nothing without a display, where `webbrowser` would start a text browser in the user's terminal."""
    desktop = sys.platform in ("darwin", "win32") and "SSH_CONNECTION" not in os.environ
    if desktop or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers block until closed


def page_server(html: str, port: int = 0) -> ThreadingHTTPServer:
    """A server of one page, listening but not yet answering. Port 0 takes a free one."""
    body = html.encode(errors="replace")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # Another name for this address would be a web site's, reaching in through its own DNS.
            if self.headers.get("Host", "").partition(":")[0].lower() not in (LOOPBACK, "localhost"):
                return self.send_error(403, f"Open this page as {LOOPBACK} or localhost")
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
        return ThreadingHTTPServer((LOOPBACK, port), Handler)
    except OSError as error:
        raise OSError(f"cannot listen on port {port}: {error.strerror}. Choose another, or 0 for any.") from error
