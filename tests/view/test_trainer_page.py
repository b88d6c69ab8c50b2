"""The page that trains moves in a browser, and the JavaScript player."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from surefoot.learn import load_moves, save_moves, train_move
from surefoot.learn.moves import builtin_clips
from surefoot.learn.moves.export import document_of
from surefoot.learn.moves.performer import Performer
from surefoot.learn.moves.web.packing import player_script, trainer_page

from ..cli.conftest import run  # noqa: F401
from ..stored import STORED

pytest.importorskip("ziglang")

CLIPS = builtin_clips()
SHORT = CLIPS["block"].excerpt(0, 0.3)
ODD = '</script><b>é "{{ 1 }}"'


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def open_page(tab, path, cores=2):
    tab.set_default_timeout(120_000)
    tab.set_viewport_size({"width": 320, "height": 320})
    tab.add_init_script(
        f"""Object.defineProperty(navigator, "hardwareConcurrency", {{ value: {cores} }});
        globalThis.workers = 0;
        Worker = class extends Worker {{ constructor(script) {{ super(script); workers++; }} }};"""
    )
    tab.goto(path.resolve().as_uri())


def download(tab):
    with tab.expect_download() as saved:
        button(tab, "Download").click()  # waits until it is enabled
    return saved.value


def test_the_page_trains_the_very_moves_that_the_command_does(tab, run):  # noqa: F811
    for arguments in (["--page", "trainer.html"], []):
        assert not run("moves", "--generations", "2", "--seed", "3", "-o", "hero.json", *arguments)[0]
        assert Path("hero.json").exists() == (not arguments)
    open_page(tab, Path("trainer.html"))
    assert tab.get_by_role("switch", name="Assist").is_checked() and button(tab, "Download").is_disabled()
    button(tab, "Train").click()
    saved = download(tab)
    assert saved.suggested_filename == "hero.json" and tab.evaluate("workers") == 2
    assert json.loads(saved.path().read_bytes()) == json.loads(Path("hero.json").read_bytes())
    assert list(load_moves(saved.path())) == ["walk", "attack1", "block", "roll"]
    assert re.fullmatch(r"walk\s2\s0\.\d\d", tab.locator("tbody tr").first.inner_text())


def test_a_team_of_workers_gives_the_same_move_and_the_switch_loses_nothing(tab, tmp_path):
    options = {"generations": 2, "solver": "aba"}
    (tmp_path / "page.html").write_text(trainer_page({ODD: SHORT}, "moves.json", **options), "utf-8")
    open_page(tab, tmp_path / "page.html", cores=3)
    assert tab.get_by_role("option").all_text_contents() == [ODD] and not tab.locator("b").count()
    wanted = {assist: document_of({ODD: train_move(SHORT, assist=assist, **options)}) for assist in (True, False)}
    for assist in (True, False):
        tab.get_by_role("switch").set_checked(assist)
        assert button(tab, "Download").is_disabled()
        button(tab, "Train").click()
        assert json.loads(download(tab).path().read_bytes()) == wanted[assist]
    assert tab.evaluate("workers") == 6
    tab.get_by_role("switch").check()
    assert json.loads(download(tab).path().read_bytes()) == wanted[True]


def test_the_stage_follows_the_choice_and_the_shove_and_a_stopped_training_can_be_saved(tab, tmp_path):
    clips = {name: CLIPS[name] for name in ("walk", "block")}
    (tmp_path / "page.html").write_text(trainer_page(clips, "moves.json", generations=100_000), "utf-8")
    open_page(tab, tmp_path / "page.html", cores=1)
    tab.get_by_label("Move", exact=True).select_option("block")
    calm, shoved = tab.evaluate(
        """async () => {
          const stage = await staged;
          return [false, true].map((shove) => {
            stage.ragdoll.restart();
            if (shove) part("#shove").click();
            for (let step = 0; step < 6; step++) stage.ragdoll.step();
            return [...stage.ragdoll.measured("centre_velocity")];
          });
        }"""
    )
    assert (
        np.linalg.norm(calm) < 0.5 and 0.2 < np.linalg.norm(np.subtract(shoved, calm)) < 1
    )  # 50 N s on 70 kg, at most
    button(tab, "Train").click()
    assert button(tab, "Download").is_disabled() and tab.get_by_role("switch").is_disabled()
    button(tab, "Stop").click()
    assert list(load_moves(download(tab).path())) == list(clips) and "Stopped" in tab.get_by_role("status").inner_text()


PLAY = """async ({ file, name }) => {
  const ragdoll = (await SurefootMoves.load(file)).play(name);
  for (let step = 0; step < 40; step++) {
    if (step === 30) ragdoll.shove([0, 200, 0]);
    ragdoll.step();
  }
  return [...ragdoll.measured("qpos")];
}"""


def test_the_player_plays_a_file_with_the_bits_of_python(tab, tmp_path):
    tab.add_script_tag(content=player_script())
    save_moves({"walk": train_move(CLIPS["walk"], generations=1, solver="aba")}, tmp_path / "moves.json")
    for path in (STORED / "moves_1.json", tmp_path / "moves.json"):
        for name, move in load_moves(path).items():
            performer = Performer(move.clip, move.parameters, move.assist, move.solver)
            for step in range(40):
                performer.shove(0, 200 * (step >= 30), 0)
                performer.step()
            played = tab.evaluate(PLAY, {"file": json.loads(path.read_bytes()), "name": name})
            assert np.array(played, np.float32).tobytes() == performer.qpos.tobytes()


def test_the_docs_example_runs_and_the_player_refuses_what_it_cannot_play(tab):
    tab.add_script_tag(content=player_script())
    text = (STORED / "moves_1.json").read_text("utf-8")
    example = re.search(r"```js\n(.*?)```", (STORED.parents[1] / "docs/moves.md").read_text("utf-8"), re.DOTALL)[1]
    example = example.replace('"player_moves.json"', "url").replace('"walk"', '"assisted"')
    drawn = tab.evaluate(
        """(text) => new Promise(async (draw) => { const url = URL.createObjectURL(new Blob([text]));"""
        + example
        + "})",
        text,
    )
    assert len(drawn) == 13 and 0.7 < drawn[0]["ends"][0][2] < 1 and drawn[0]["radius"] == 0.11  # the pelvis
    for old, new, message in [
        ('"surefoot-moves"', '"physmoves-v1"', "format is not"),
        ('"version":1', '"version":2', "version 2"),
        ('"mass":11.0', '"mass":12.0', "rig has been changed"),
        ('"assisted"', '"renamed"', "no move"),
        ('"joints":[[', '"joints":[[0,', "parameters has"),
        ('"stance":[[1.0', '"stance":[[null', "finite"),
        ('"poses":[[', '"poses":[[0,', "poses has"),
        ('"solver":"', '"solver":"x', "unknown"),
    ]:
        with pytest.raises(Exception, match=message):
            tab.evaluate(PLAY, {"file": json.loads(text.replace(old, new)), "name": "assisted"})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--page a.json", "must end in one of .html"),
        ("--page a.html --player a.txt", "must end in one of .js"),
        ("--page a.html --watch", "train nothing"),
        ("--player a.js -o b.json", "no -o"),
    ],
)
def test_the_command_refuses_before_it_writes(run, line, message):  # noqa: F811
    assert message in run("moves", *line.split())[0] and not list(Path().iterdir())
