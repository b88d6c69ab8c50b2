"""The page of `surefoot moves --watch`."""

import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest

from surefoot.learn.moves import builtin_clips
from surefoot.learn.moves.background import BackgroundTraining
from surefoot.learn.moves.page import TrainingPage
from surefoot.view import LivePage

pytest.importorskip("viser")


def test_a_shove_gives_the_ragdoll_its_impulse():
    with LivePage(browser=False) as live:
        pages = [
            TrainingPage(live, BackgroundTraining({"block": builtin_clips()["block"]}), "moves.json") for _ in range(2)
        ]
        pages[1]._clicks.put(None)
        for page in pages * 6:
            page.advance()
    calm, shoved = (page.performer.measure().centre_velocity[0] for page in pages)
    assert 0.2 < np.linalg.norm(shoved - calm) < 1  # 50 N s on 70 kg, less what the feet take


def test_the_page_shows_the_training_and_its_controls_work(tab, tmp_path):
    command = [sys.executable, "-m", "surefoot.cli", "moves", "--watch", "--generations", "2", "--threads", "1"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"SSH_CONNECTION": "opens no browser"},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            tab.set_default_timeout(60_000)
            tab.set_viewport_size({"width": 240, "height": 240})
            url = re.search(r"http://[\d.:]+", process.stderr.readline())[0]
            assert process.stderr.readline().startswith("Wrote")
            tab.goto(url)
            tab.get_by_text("walk, generation 2").wait_for(state="attached")
            tab.get_by_text("Reward").wait_for(state="attached")
            tab.get_by_text("Shove", exact=True).dispatch_event("click")
            tab.get_by_text("Shoves: 1").wait_for(state="attached")
            tab.locator("input[value=walk][role=combobox]").dispatch_event("click")
            tab.get_by_role("option", name="roll", include_hidden=True).dispatch_event("click")
            tab.get_by_text("roll, generation 2").wait_for(state="attached")
            with tab.expect_download() as download:
                tab.get_by_text("Download", exact=True).dispatch_event("click")
            assert download.value.path().read_bytes() == (tmp_path / download.value.suggested_filename).read_bytes()
            tab.goto("about:blank")
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
