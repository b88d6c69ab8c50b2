"""The page that asks for ratings, and its server."""

import json
import secrets
import threading
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

import jinja2

from ...view.web.browser import page_server
from ...view.web.player import pack_panel, player_script
from .ratings import CHOICES, Candidate, Rating, Ratings

_PAGE = files(__name__.rpartition(".")[0]) / "rating_page.html"


class RatingSession:
    """One rater's questions. Each has a token, so an answer that is sent twice, or late, meets no other pair."""

    def __init__(self, ratings: Ratings, clips: Sequence[Candidate], rater: str, seed: int) -> None:
        self._ratings, self._rater, self._lock = ratings, rater, threading.Lock()
        self._pairs, self._answered = ratings.unasked(clips, rater, seed), ratings.count(rater)
        self._advance()

    def answer(self, token: str, choice: str) -> dict[str, Any]:
        """Store the choice if it is about the current pair, and give the question that is now open."""
        with self._lock:
            if self._pair and token == self._token:
                self._ratings.add(Rating(*self._pair, choice, self._rater))
                self._answered += 1
                self._advance()
            shown = zip(self._pair or (), ("Left", "Right"), strict=False)  # no names: they would sway the rater
            panels = [pack_panel(clip.motion, side, prompt=clip.kind, max_fps=30) for clip, side in shown]
            return {"token": self._token, "answered": self._answered, "panels": panels}

    def _advance(self) -> None:
        self._pair, self._token = next(self._pairs, None), secrets.token_hex(8)


def rating_server(session: RatingSession, port: int = 0) -> ThreadingHTTPServer:
    """Only the page knows the address that takes answers, so no other site can post to it."""
    address = f"/{secrets.token_hex(16)}"
    page = jinja2.Template(_PAGE.read_text("utf-8"), autoescape=True).render(script=player_script(), address=address)
    server: Any = page_server(page, port)

    def post(request: BaseHTTPRequestHandler) -> None:
        route, _, answer = request.path.partition("?")
        token, _, choice = answer.partition("=")
        if route != address or (token and choice not in CHOICES):
            return request.send_error(404)
        try:
            status, reply = 200, session.answer(token, choice)
        except (OSError, ValueError) as error:
            status, reply = 500, {"error": str(error)}
        request.send_response(status)
        request.send_header("Content-Type", "application/json")
        request.end_headers()
        request.wfile.write(json.dumps(reply).encode())

    server.RequestHandlerClass.do_POST = post  # the class is this server's own
    return server
