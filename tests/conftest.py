import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the servers that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of public sample data beside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "motions").is_dir():
        pytest.skip("the public sample data in ../shared is absent")
    return folder


@pytest.fixture(scope="module")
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
