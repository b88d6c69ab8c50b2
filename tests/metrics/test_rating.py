import http.client
import re
import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from surefoot.cli.app import app
from surefoot.metrics import faults
from surefoot.metrics.rating.ratings import Candidate, Ratings
from surefoot.metrics.rating.server import rating_server
from surefoot.metrics.rating.session import RatingSession, grouped

from ..stored import STORED
from .poses import SHORT, WALK, corrupted

CLIPS = [Candidate(corrupted(faults.sliding, speed, SHORT), "<i>walk</i>") for speed in (0, 0.5, 1)]


@pytest.fixture
def ratings(tmp_path):
    return Ratings(tmp_path / "folder" / "a.ratings")


def session_of(ratings, rater=""):
    return RatingSession(ratings, grouped([*CLIPS, Candidate(WALK, "alone")]), rater, 0)


@contextmanager
def serving(session):
    with rating_server(session) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def visit(tab, port, count="1 of 3"):
    """With the page's clock stopped, so that only `watch` lets time pass."""
    tab.clock.install(time=0)
    tab.clock.pause_at(1)
    tab.goto(f"http://127.0.0.1:{port}")
    tab.get_by_text(count).wait_for()


def watch(tab):
    for _ in range(6):
        tab.clock.fast_forward(250)  # one frame


def press(tab, key, then):
    watch(tab)
    tab.keyboard.press(key)
    tab.get_by_text(then).wait_for()


def choices(ratings):
    return sorted(rating.choice for rating in ratings)


def test_each_vote_is_saved_and_counted_and_the_next_run_goes_on_to_a_clear_end(tab, ratings):
    with serving(session_of(ratings)) as port:
        visit(tab, port)
        assert tab.inner_text("#prompt") == "<i>walk</i>"
        press(tab, "ArrowLeft", "2 of 3")
    with serving(session := session_of(ratings)) as port:
        tab.goto(f"http://127.0.0.1:{port}")
        tab.get_by_text("2 of 3").wait_for()
        press(tab, "ArrowRight", "3 of 3")
        press(tab, "ArrowDown", "Every pair is rated")
    stored = {(rating.left.key, rating.right.key): rating.choice for rating in ratings}
    assert [stored[left.key, right.key] for left, right in session.asked.values()] == ["left", "right", "neither"]
    assert tab.locator("#votes").is_hidden()
    assert (session_of(ratings).question(), session_of(ratings, "another").answers) == (None, {})


def test_only_a_deliberate_vote_on_clips_that_have_shown_counts(tab, ratings):
    sent = []
    tab.on("request", lambda request: sent.extend(re.findall(r"=(\w+)$", request.url)))
    with serving(session_of(ratings)) as port:
        visit(tab, port)
        tab.keyboard.press("ArrowLeft")
        assert tab.inner_text("#notice").startswith("Not counted") and tab.is_disabled("[value=left]")
        tab.keyboard.down("ArrowLeft")
        watch(tab)
        tab.keyboard.down("ArrowLeft")  # held since before the pair showed
        tab.keyboard.up("ArrowLeft")
        tab.focus("[value=left]")
        tab.keyboard.press("Space")
        assert not tab.evaluate("player.playing")
        tab.get_by_label("Time").press("ArrowLeft")
        tab.click("[value=right]", force=True)
        tab.get_by_text("2 of 3").wait_for()
        tab.mouse.down(click_count=2)  # the second half of a double click, at once and then late
        tab.mouse.up(click_count=2)
        watch(tab)
        tab.mouse.down(click_count=2)
        tab.mouse.up(click_count=2)
        tab.keyboard.down("ArrowDown")
        tab.get_by_text("3 of 3").wait_for()
        watch(tab)
        tab.keyboard.down("ArrowDown")
        tab.keyboard.press("Space")
    assert (sent, choices(ratings)) == (["right", "neither"], ["neither", "right"])


def test_undo_takes_the_answer_from_the_file_and_asks_again_even_after_a_reload(tab, ratings):
    with serving(session_of(ratings)) as port:
        visit(tab, port)
        press(tab, "ArrowLeft", "2 of 3")
        (first,) = ratings
        press(tab, "ArrowLeft", "3 of 3")
        press(tab, "ArrowLeft", "Every pair is rated")
        tab.reload()
        tab.get_by_text("Every pair is rated").wait_for()
        press(tab, "Backspace", "taken back")
        press(tab, "Backspace", "2 of 3")
        tab.click("#undo", force=True)
        tab.get_by_text("1 of 3").wait_for()
        assert choices(ratings) == []
        press(tab, "ArrowRight", "2 of 3")
    ((left, right, choice, _),) = ratings
    assert (left.key, right.key, choice) == (first.left.key, first.right.key, "right")


def test_a_second_tab_is_told_that_its_pair_was_answered_and_its_next_answer_is_kept(tab, chromium, ratings):
    with serving(session_of(ratings)) as port, chromium.new_page() as other:
        visit(tab, port)
        visit(other, port)
        press(other, "ArrowLeft", "2 of 3")
        press(tab, "ArrowRight", 'already answered "Left", in another tab')
        assert (choices(ratings), tab.inner_text("#count")) == (["left"], "2 of 3")
        press(tab, "ArrowRight", "3 of 3")
    assert choices(ratings) == ["left", "right"]


def test_an_answer_that_cannot_be_saved_is_said_so_and_asked_again(tab, tmp_path, ratings):
    with serving(session_of(ratings)) as port:
        visit(tab, port)
        (tmp_path / "folder").touch()
        press(tab, "ArrowLeft", "That answer was not saved")
        (tmp_path / "folder").unlink()
        press(tab, "ArrowLeft", "2 of 3")
    assert choices(ratings) == ["left"]


def test_the_first_formats_answers_are_counted_and_can_be_undone(tmp_path):
    ratings = Ratings(shutil.copy(STORED / "walks_1.ratings", tmp_path))
    ((left, right, choice, rater),) = ratings
    session = RatingSession(ratings, [{left.key: left, right.key: right}], rater, 0)
    ((key, kept),) = session.answers.items()
    assert (kept, session.question()) == (choice, None)
    session.undo(key)
    assert (list(ratings), session.question()) == ([], key)


def test_prompts_group_whatever_their_case_and_clips_without_one_do_not():
    kinds = ("A walk", " a  WALK", "")
    (group,) = grouped(
        [*(clip._replace(kind=kind) for clip, kind in zip(CLIPS, kinds, strict=True)), Candidate(WALK, "")]
    )
    assert list(group) == [clip.key for clip in CLIPS[:2]]


@pytest.mark.parametrize("prompts", [(None, None, None), ("a walk", "a run", None)])
def test_a_folder_with_no_shared_prompt_is_refused_with_the_way_to_group_it(tmp_path, prompts):
    for index, prompt in enumerate(prompts):
        replace(CLIPS[index].motion, prompt=prompt).save(tmp_path / f"{index}.npz")
    with pytest.raises(ValueError, match=r"no two different clips of the 3 share .* --tags with a CSV"):
        CliRunner().invoke(app, ["rate", str(tmp_path), "-o", str(tmp_path / "a.ratings")], catch_exceptions=False)


def test_the_page_answers_only_its_own_origin(ratings):
    with serving(session := session_of(ratings)) as port:

        def ask(method, path, **headers):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request(method, path, headers=headers)
            with connection.getresponse() as response:
                return response.status, response.read().decode()

        (address,) = re.findall(r'ADDRESS = "(.*)"', ask("GET", "/")[1])
        answer = f"{address}?{session.question()}=left"
        for headers in ({"Host": "elsewhere.invalid"}, {"Origin": "http://elsewhere.invalid"}, {"Origin": "null"}):
            assert ask("GET", "/", **headers)[0] == ask("POST", answer, **headers)[0] == 403
        for query in (f"{session.question()}=sideways", "unknown=left", "unknown=undo"):
            assert '"error"' in ask("POST", f"{address}?{query}")[1]
        assert choices(ratings) == []
        assert ask("POST", answer, Origin=f"http://127.0.0.1:{port}")[0] == 200
        assert choices(ratings) == ["left"]
