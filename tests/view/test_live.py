import io
import queue
import socket
import subprocess
import sys
import threading
import time
import webbrowser

import numpy as np
import pytest
from PIL import Image

from surefoot.native import Rig
from surefoot.view import LivePage, motion_figure
from surefoot.view.web.browser import open_browser

pytest.importorskip("viser")


def wait_for_colour(tab, channel):
    """The share of the view in which one channel stands out, once there is any. Drawing without a GPU is slow."""
    for _ in range(60):
        picture = np.array(Image.open(io.BytesIO(tab.screenshot(timeout=60_000))).convert("RGB"), int)
        if (share := (picture[..., channel] > np.delete(picture, channel, -1).max(axis=-1) + 80).mean()) > 0.004:
            return share
        time.sleep(0.2)
    return 0


def test_the_page_shows_the_newest_figure_and_its_controls_work(tab, wave):
    events = queue.Queue()
    tab.set_default_timeout(60_000)
    tab.set_viewport_size({"width": 240, "height": 240})
    with LivePage(browser=False) as page:
        page.show([motion_figure(wave.positions[0], colour=(1, 0, 0)), motion_figure(wave.positions[9], ghost=True)])
        tab.goto(page.url)
        tab.add_style_tag(content=".mantine-Notifications-root { display: none }")  # its warning that there is no GPU
        assert wait_for_colour(tab, 0)
        page.show(motion_figure(wave.positions[40], colour=(0, 1, 0)).moved((50, 0, 0)))
        assert wait_for_colour(tab, 1)

        page.add_button("Push", lambda: events.put("pushed"))
        page.add_dropdown("Move", ["walk", "roll"], events.put)
        page.add_download("Save", "moves.json", lambda: b"{}")
        page.add_text("before")("<i>after</i>")
        page.add_plot("Reward", ["walking", "rolling"])({"walking": [1, 2, 3], "rolling": [2]})
        tab.get_by_text("<i>after</i>").wait_for(state="attached")
        tab.get_by_text("rolling").wait_for(state="attached")
        tab.get_by_text("Push").dispatch_event("click")
        assert events.get(timeout=60) == "pushed"
        tab.locator("input[value=walk][role=combobox]").dispatch_event("click")
        tab.get_by_text("roll", exact=True).dispatch_event("click")
        assert events.get(timeout=60) == "roll"
        with tab.expect_download() as download:
            tab.get_by_text("Save", exact=True).dispatch_event("click")
        assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("moves.json", b"{}")
        tab.goto("about:blank")


def test_the_page_shows_a_mesh_and_the_terrain_that_the_figure_has_come_to(tab, at_home):
    rig = Rig.from_mjcf("""<mujoco>
      <asset>
        <mesh name="tent" vertex="-.3 -.3 0  .3 -.3 0  .3 .3 0  -.3 .3 0  0 0 .6"/>
        <hfield name="hill" nrow="2" ncol="2" size="3 3 .1 .1" elevation="0 0 0 1"/>
      </asset>
      <worldbody>
        <geom type="hfield" hfield="hill" pos="1000 0 20" rgba="0 1 0 1"/>
        <body><freejoint/><geom type="mesh" mesh="tent" rgba="1 0 0 1"/></body>
      </worldbody></mujoco>""")
    tab.set_viewport_size({"width": 240, "height": 240})
    with LivePage(browser=False) as page:
        page.add_text()  # without a control, viser's own settings cover the view
        page.show(at_home(rig))
        tab.goto(page.url, timeout=60_000)
        tab.add_style_tag(content=".mantine-Notifications-root { display: none }")
        assert wait_for_colour(tab, 0)
        page.show(at_home(rig).moved((1000, 0, 20.1)))
        assert wait_for_colour(tab, 1) > 0.2
        assert wait_for_colour(tab, 0)
        tab.goto("about:blank")


def test_pages_take_free_loopback_ports_and_give_them_back():
    with LivePage(browser=False) as first, LivePage(browser=False) as second:
        assert first.url != second.url
        assert first.url.startswith("http://127.0.0.1:")
    first.close()
    socket.create_server(("127.0.0.1", int(first.url.rpartition(":")[2]))).close()
    with pytest.raises(ValueError, match="closed"):
        first.show([])


def test_a_page_left_open_prints_nothing_and_lets_python_end():
    code = "from surefoot.view import LivePage; LivePage(browser=False).show([])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60, check=True)
    assert (done.stdout, done.stderr) == (b"", b"")


def test_a_browser_opens_only_on_a_display(monkeypatch):
    opened = queue.Queue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    monkeypatch.setattr(threading.Thread, "start", threading.Thread.run)
    monkeypatch.setenv("SSH_CONNECTION", "a remote shell")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.delenv("DISPLAY", raising=False)
    open_browser("without")
    monkeypatch.setenv("DISPLAY", ":0")
    open_browser("with")
    assert list(opened.queue) == ["with"]
