"""Every page that is served answers its own origin and no other. Each request goes to the test's own server."""

import http.client
import socket
import threading
from contextlib import closing

import pytest

from surefoot.view import LivePage
from surefoot.view.web.browser import page_server

HANDSHAKE = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
HANDSHAKE["Sec-WebSocket-Key"] = "A" * 22 + "=="
OWN = [("127.0.0.1:{}", None), ("127.0.0.1:{}", "http://127.0.0.1:{}"), ("LocalHost:8000", "http://localhost:8000")]
FOREIGN = [
    (None, None),
    ("elsewhere.invalid:{}", None),
    ("elsewhere.invalid:{}", "http://elsewhere.invalid:{}"),
    ("localhost.elsewhere.invalid", None),
    ("127.0.0.1:{}", "http://elsewhere.invalid"),
    ("127.0.0.1:{}", "http://127.0.0.1:1"),
    ("127.0.0.1:{}", "null"),
]


def statuses(port, callers, method="GET", **more):
    found = set()
    for host, origin in callers:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.putrequest(method, "/", skip_host=True)
            for name, value in {"Host": host, "Origin": origin, **more}.items():
                if value:
                    connection.putheader(name, value.format(port))
            connection.endheaders()
            found.add(connection.getresponse().status)
    return found


def port_of(page):
    return int(page.url.rpartition(":")[2])


def test_a_plain_page_and_any_method_added_to_it():
    with page_server("<p>") as server:
        server.RequestHandlerClass.do_POST = server.RequestHandlerClass.do_GET  # as the rating page adds its own
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for method in ("GET", "POST"):
            assert (statuses(server.server_port, OWN, method), statuses(server.server_port, FOREIGN, method)) == (
                {200},
                {403},
            )
        server.shutdown()


def test_the_live_page_and_its_websocket():
    viser = pytest.importorskip("viser")
    handshake = HANDSHAKE | {"Sec-WebSocket-Protocol": f"viser-v{viser.__version__}"}
    with LivePage(browser=False) as page:
        assert (statuses(port_of(page), OWN), statuses(port_of(page), OWN, **handshake)) == ({200}, {101})
        assert statuses(port_of(page), FOREIGN) == statuses(port_of(page), FOREIGN, **handshake) == {403}


def test_the_live_page_takes_the_port_that_it_is_given_or_none():
    pytest.importorskip("viser")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(OSError, match=f"cannot listen on port {port}"):
            LivePage(port=port, browser=False)
    with LivePage(port=port, browser=False) as page:
        assert port_of(page) == port
