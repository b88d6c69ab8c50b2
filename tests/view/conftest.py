import shutil

import numpy as np
import pytest

from surefoot.motion import PARENTS, Motion
from surefoot.motion.joints import ADULT_OFFSETS


@pytest.fixture(scope="session")
def wave():
    """Two seconds of an adult who faces +X, glides that way and raises the left forearm."""
    joints = ADULT_OFFSETS[:, (2, 0, 1)]
    for joint, parent in enumerate(PARENTS[1:], start=1):
        joints[joint] += joints[parent]
    joints[:, 2] += 0.03 - joints[:, 2].min()
    times = np.linspace(0, 2, 41)
    positions = joints + np.outer(times, (0.7, 0, 0))[:, None]
    positions[:, 20] = positions[:, 18] + 0.26 * np.column_stack([0 * times, np.cos(times), np.sin(times)])
    return Motion.from_positions(positions, 20, floor=0.0)


@pytest.fixture(scope="package")
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])
        yield browser
        browser.close()


@pytest.fixture
def tab(chromium):
    """A tab that fails its test on any error, or any request that would leave this machine."""
    page = chromium.new_page(viewport={"width": 800, "height": 560})
    problems = []

    def local(url):
        return url.startswith(("http://127.0.0.1:", "ws://127.0.0.1:", "file:", "data:", "blob:"))

    page.route(lambda url: not local(url), lambda route: (problems.append(route.request.url), route.abort()))
    page.on("websocket", lambda socket: local(socket.url) or problems.append(socket.url))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    yield page
    page.close()
    assert problems == []
