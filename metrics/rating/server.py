"""Serves the page that asks for ratings, and takes its answers."""

import json
import secrets
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from ...view.web.browser import page_server
from ...view.web.page import render_page
from ...view.web.player import pack_panel
from .session import RatingSession


def rating_server(session: RatingSession, port: int = 0) -> ThreadingHTTPServer:
    """Only the page knows the address that takes answers, so no other site can post to it."""
    address = f"/{secrets.token_hex(16)}"
    server: Any = page_server(render_page(__name__, "page.html", "Which is better?", address=address), port)

    def post(request: BaseHTTPRequestHandler) -> None:
        route, _, query = request.path.partition("?")
        key, _, action = query.partition("=")
        if route != address:
            return request.send_error(404)
        try:
            reply = _act(session, key, action)
        except (OSError, ValueError) as error:
            reply = {"error": str(error)}
        request.send_response(200)
        request.send_header("Content-Type", "application/json")
        request.end_headers()
        request.wfile.write(json.dumps(reply).encode())

    server.RequestHandlerClass.do_POST = post  # the class is this server's own
    return server


def _act(session: RatingSession, key: str, action: str) -> dict[str, Any]:
    """The action is a choice, "undo" or nothing. Gives the question that is then open."""
    earlier = None
    if action == "undo":
        session.undo(key)
    elif action:
        earlier = session.answer(key, action)
    question = key if action == "undo" else session.question()
    sides = zip(session.asked[question], ("Left", "Right"), strict=True) if question else ()
    # One colour and no names: they would sway the rater.
    panels = [pack_panel(clip.motion, side, prompt="", max_fps=30) for clip, side in sides]
    state = {"key": question, "panels": panels, "prompt": session.asked[question][0].kind if question else ""}
    return state | {"answered": len(session.answers), "total": session.total, "earlier": earlier}
