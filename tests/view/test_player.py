import base64
import io

import numpy as np
import pytest
from PIL import Image

from surefoot.motion import Motion
from surefoot.view import contact_sheet
from surefoot.view.performers import supports_of
from surefoot.view.web.player import pack_panel, player_page

from ..metrics.test_flags import sitting

MARKUP = '</script><img src=x onerror="window.broken = 1"> & \u2028 "é"'
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def show(tab, folder, panels, title="Surefoot"):
    (folder / "page.html").write_text(player_page(panels, title), "utf-8")
    tab.goto((folder / "page.html").as_uri())
    tab.get_by_role("button", name="Pause").click()
    tab.get_by_label("Time").fill("0")


def pixels(tab, selector="figure canvas", index=0):
    tab.evaluate(NEXT_FRAME)
    url = tab.locator(selector).nth(index).evaluate("(canvas) => canvas.toDataURL()")
    return np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))), int)


def blue(picture):
    return (picture[..., 2] > picture[..., 0] + 60) & (picture[..., 3] == 255)


def orange(picture):
    return picture[..., 0] > picture[..., 2] + 60


def legend(tab):
    entries = tab.locator("#player figcaption b").evaluate_all(
        "all => all.map((b) => [b.textContent, b.style.borderColor])"
    )
    assert len(set(map(tuple, entries))) == len(dict(entries))  # no name has two colours
    return dict(entries)


def test_packing_keeps_every_joint_within_a_tenth_of_a_millimetre(wave):
    far = wave.with_positions(wave.positions + np.array([3000, -500, 0]))
    (clip,) = pack_panel(far)["clips"]
    anchors = np.frombuffer(base64.b64decode(clip["anchors"]), "<f4").reshape(-1, 1, 3)
    joints = np.frombuffer(base64.b64decode(clip["joints"]), "<i2").reshape(-1, 22, 3)
    assert abs(anchors + clip["step"] * joints - far.positions).max() < 1e-4
    (sparse,) = pack_panel(wave.resample(240), max_fps=30)["clips"]
    assert (sparse["frames"], sparse["duration"]) == (61, 2)


def test_scrubbing_moves_the_body_and_the_curves_cursor(tab, tmp_path, wave):
    show(tab, tmp_path, [pack_panel(wave, curve=[0, 3, np.nan, 1, 2], curve_label="error")])
    first, curve = pixels(tab), pixels(tab, ".timeline canvas")
    tab.get_by_label("Time").fill("30")
    assert tab.locator("output").inner_text() == "1.50 / 2.00 s"
    assert blue(first).sum() > 5000
    assert (blue(pixels(tab)) != blue(first)).sum() > 300  # the forearm, since the camera follows the rest
    assert not np.array_equal(pixels(tab, ".timeline canvas"), curve)
    tab.keyboard.press("ArrowLeft")
    assert tab.evaluate("player.time") == pytest.approx(1.45)
    tab.locator(".timeline canvas").click()
    assert tab.evaluate("player.time") == pytest.approx(1, abs=0.01)
    tab.get_by_label("Time").fill("0")
    assert (blue(pixels(tab)) != blue(first)).sum() < 20


def test_it_plays_at_the_chosen_speed_and_pauses(tab, tmp_path, wave):
    tab.clock.install(time=0)
    tab.clock.pause_at(1)
    show(tab, tmp_path, [pack_panel(wave)])
    tab.get_by_label("Speed").select_option("4")
    tab.get_by_role("button", name="Play").click()
    tab.clock.run_for(300)
    tab.get_by_role("button", name="Pause").click()
    tab.clock.run_for(100)
    assert tab.evaluate("player.time") == pytest.approx(1.2, abs=0.15)  # two frames of the screen


def test_panels_orbit_together_and_can_be_overlaid(tab, tmp_path, wave):
    aside = wave.with_positions(wave.positions + np.array([0.5, 0, 0]))
    show(tab, tmp_path, [pack_panel(wave, "one"), pack_panel(aside, "two", colour=1)])
    before = pixels(tab, index=1)
    tab.mouse.move(100, 200)
    tab.mouse.down()
    tab.mouse.move(250, 200)
    tab.mouse.up()
    assert (orange(pixels(tab, index=1)) != orange(before)).sum() > 2000
    assert not blue(before).any() and not orange(pixels(tab)).any()
    colours = legend(tab)
    tab.get_by_label("Overlay").check()
    assert tab.locator("figure").count() == 1
    both = pixels(tab)
    assert blue(both).sum() > 1000 and orange(both).sum() > 1000
    assert legend(tab) == colours and len(set(colours.values())) == 2


def test_names_and_prompts_stay_text(tab, tmp_path, wave):
    show(tab, tmp_path, [pack_panel(wave, MARKUP, prompt=MARKUP, curve=[0, 1], curve_label=MARKUP)], "</title><b>")
    assert tab.locator("figcaption b").text_content() == tab.locator("figcaption div").text_content() == MARKUP
    assert tab.title() == "</title><b>"
    assert tab.locator("img").count() == 0


def test_a_page_can_load_other_panels(tab, tmp_path, wave):
    show(tab, tmp_path, [pack_panel(wave)])
    tab.evaluate("(panels) => player.load(panels)", [pack_panel(wave.excerpt(0, 1))] * 3)
    assert (tab.locator("figure").count(), tab.evaluate("player.duration")) == (3, 1)


def test_a_seat_is_drawn_on_request(tab, tmp_path):
    clip = Motion.from_positions(sitting(25), 20)
    show(tab, tmp_path, [pack_panel(clip, supports=supports_of(clip)), pack_panel(clip)])
    seated, alone = (pixels(tab, index=index) for index in (0, 1))
    assert (seated[..., 0] > seated[..., 2] + 30).sum() > 50 and not (alone[..., 0] > alone[..., 2] + 30).any()
    assert (contact_sheet(clip, 1, supports=True) != contact_sheet(clip, 1)).any()
