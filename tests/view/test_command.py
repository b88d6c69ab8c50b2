import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from surefoot.cli.app import app

from .test_player import legend, orange


@pytest.fixture
def files(tmp_path, wave):
    paths = [tmp_path / "clips" / folder / "wave.npz" for folder in ("a", "b")]
    for path in paths:
        wave.save(path)
    return [str(path) for path in paths]


def view(*arguments):
    return CliRunner().invoke(app, ["view", *map(str, arguments)], catch_exceptions=False)


def test_it_serves_the_clips_until_it_is_interrupted(tab, files):
    headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | {"SSH_CONNECTION": "1"}
    command = [sys.executable, "-m", "surefoot.cli", "view", *files]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=headless) as server:
        try:
            url = server.stdout.readline().strip()
            tab.goto(url)
            assert tab.locator("figcaption b").all_text_contents() == ["a/wave.npz", "b/wave.npz"]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with pytest.raises(urllib.error.HTTPError, match="403"):
                direct.open(urllib.request.Request(url, headers={"Host": "elsewhere.invalid"}))
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 130
            assert "Traceback" not in server.stderr.read()
        finally:
            server.kill()


def test_it_writes_a_gif_of_the_chosen_stretch(tmp_path, files):
    assert view(*files, "--start", 1, "--end", 1.2, "--height", 64, "-o", tmp_path / "a.gif").exit_code == 0
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.size, gif.n_frames) == ((128, 64), 6)


@pytest.mark.parametrize(("options", "rows"), [((), 2), (("--overlay",), 1)])
def test_it_writes_a_contact_sheet_of_a_folder(tmp_path, files, options, rows):
    view(tmp_path / "clips", *options, "--height", 64, "-o", tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as sheet:
        assert sheet.size == (8 * 48, 64 * rows)


def test_its_offline_page_obeys_the_reading_options(tab, tmp_path, files):
    view(files[0], "--fps", 10, "-o", tmp_path / "a.html")
    tab.goto((tmp_path / "a.html").as_uri())
    assert tab.evaluate("player.duration") == 4


def test_a_bad_file_is_named_and_the_rest_are_shown(tab, tmp_path, files):
    (tmp_path / "clips/<b>bad.bvh").write_text("HIERARCHY")
    for out in ("a.png", "a.html"):
        result = view(tmp_path / "clips", "-o", tmp_path / out)
        assert result.exit_code == 0 and "<b>bad.bvh" in result.stderr
    tab.goto((tmp_path / "a.html").as_uri())
    assert tab.locator("figcaption b").all_text_contents() == ["a/wave.npz", "b/wave.npz"]
    assert "<b>bad.bvh" in tab.inner_text("#problems") and str(tmp_path) not in tab.content()
    for named in (tmp_path / "clips/<b>bad.bvh", tmp_path / "absent.bvh"):
        assert view(files[0], named, "-o", tmp_path / "b.html").exit_code == 1
        (tmp_path / "b.html").unlink()


def test_an_excerpt_keeps_the_clips_clock_and_a_clip_that_ends_before_it_is_named(tab, tmp_path, files, wave):
    wave.excerpt(0, 0.5).save(tmp_path / "clips/short.npz")
    assert "short.npz" in view(tmp_path / "clips", "--start", 1, "-o", tmp_path / "a.html").stderr
    tab.goto((tmp_path / "a.html").as_uri())
    tab.get_by_label("Time").fill("10")
    assert tab.inner_text("output") == "1.50 / 2.00 s"


def test_each_clip_has_one_colour_side_by_side_and_overlaid(tab, tmp_path, files):
    legends = []
    for options in ((), ("--overlay",)):
        view(*files, *options, "-o", tmp_path / "a.html")
        tab.goto((tmp_path / "a.html").as_uri())
        legends.append(legend(tab))
    assert legends[0] == legends[1] and len(set(legends[0].values())) == 2
    view(*files, "--height", 96, "-o", tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as sheet:
        assert [orange(row).any() for row in np.split(np.array(sheet, int), 2)] == [False, True]


def test_bad_requests_are_refused_and_write_nothing(tmp_path, files):
    with pytest.raises(ValueError, match=r"\.gif, \.mp4, \.png, \.html"):
        view(*files, "-o", tmp_path / "a.avi")
    with pytest.raises(ValueError, match=r"a/wave\.npz: an excerpt from 9 s"):
        view(*files, "--start", 9, "-o", tmp_path / "a.gif")
    for index in range(65):
        (tmp_path / "clips" / f"{index}.bvh").touch()
    with pytest.raises(ValueError, match="at most 64"):
        view(tmp_path / "clips", "-o", tmp_path / "a.png")
    assert [path.name for path in tmp_path.iterdir()] == ["clips"]
