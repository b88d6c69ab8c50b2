"""What holds on Linux by itself, and must be made to on Windows or macOS. .ci/portable also runs these under Wine."""

import ast
import json
import ntpath
import os
import re
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from surefoot.learn.runs.logs import Log, parse_log
from surefoot.learn.runs.options_file import write_options_file
from surefoot.metrics.report.problems import without_folders
from surefoot.motion.builtin import builtin_walk
from surefoot.native import Rig
from surefoot.native.util import files
from surefoot.view.web.browser import page_server

from .native.rigs import mjcf

pytestmark = pytest.mark.unsanitized
ROOT = Path(__file__).parents[1]
INSTALLED = ("cli", "envs", "learn", "metrics", "motion", "native", "view")
NAME = "José 舞"
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def sources(pattern, folders=INSTALLED):
    return [file for folder in folders for file in (ROOT / folder).rglob(pattern)]


def takes_the_locales_encoding(call):
    name, keywords = getattr(call.func, "attr", getattr(call.func, "id", "")), {own.arg for own in call.keywords}
    given = [own.value for own in call.args if isinstance(own, ast.Constant) and isinstance(own.value, str)]
    if "encoding" in keywords or any(own.startswith("utf-8") for own in given):
        return False
    if name == "open" and not re.search(r"\b(gzip|archive|webbrowser|Image)$", ast.unparse(call.func)[:-5]):
        return not any("b" in own for own in given)
    if name in ("run", "Popen"):
        return "text" in keywords
    return name in ("read_text", "write_text") and isinstance(call.func, ast.Attribute)


def test_every_text_file_is_opened_with_its_encoding():
    assert all(takes_the_locales_encoding(ast.parse(own).body[0].value) for own in ("a.open('w')", "a.read_text()"))
    assert not [
        f"{file}:{node.lineno}"
        for file in sources("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Call) and takes_the_locales_encoding(node)
    ]


def test_the_solver_has_no_long_which_windows_makes_32_bits():
    skipped = re.compile(r'//.*|".*"|long long')
    code = {file: skipped.sub("", file.read_text("utf-8")) for file in sources("*.*", ["native/src"])}
    assert code and not [file for file, text in code.items() if re.search(r"\blong\b", text)], "use Index"


def test_every_file_can_be_checked_out_on_windows_and_macos():
    paths = [own.relative_to(ROOT).as_posix() for own in sources("*", [*INSTALLED, "docs", "examples", "tests"])]
    refused = re.compile(r'[<>:"|?*\\]|[. ]$|/(aux|con|nul|prn|com\d|lpt\d)(\.|$)', re.IGNORECASE)
    assert not [*filter(refused.search, paths)] and max(Counter(map(str.casefold, paths)).values()) == 1


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    builtin_walk().save(file := tmp_path / f"{NAME}.npz")
    command = [sys.executable, "-m", "surefoot.cli", "info", file]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and NAME.encode() in done.stdout and b"\r" not in done.stdout, done.stderr


def test_a_runs_options_are_written_in_utf_8(tmp_path):
    settings = dict.fromkeys(("seed", "minutes", "samples", "hyperparameters")) | {"env_id": "Stand"}
    (tmp_path / "settings.json").write_text(json.dumps(settings | {"env_kwargs": {"rig": NAME}}))
    write_options_file(tmp_path, None)
    assert NAME.encode() in (tmp_path / "config.yaml").read_bytes()


def test_meshes_are_found_in_a_folder_of_any_name(tmp_path):
    (folder := tmp_path / NAME).mkdir()
    (folder / "part.obj").write_text(TETRAHEDRON)
    body = '<body><freejoint/><geom type="mesh" mesh="part"/></body>'
    (folder / "a.xml").write_text(mjcf(body, '<asset><mesh file="part.obj"/></asset>'))
    link = f'<collision><geometry><mesh filename="{(folder / "part.obj").as_uri()}"/></geometry></collision>'
    (tmp_path / "a.urdf").write_text(f'<robot name="a"><link name="a">{link}</link></robot>')
    for file in (folder / "a.xml", tmp_path / "a.urdf"):
        assert [len(geom.vertices) for geom in Rig.load(file).bodies[0].geoms] == [4]


def test_a_file_is_replaced_though_a_reader_has_it_for_a_moment(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"old")
    closing = threading.Timer(0.1, path.open("rb").close)
    closing.start()
    with files.replacing(path) as draft:
        draft.write_bytes(b"new")
    closing.join()
    assert path.read_bytes() == b"new"


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, monkeypatch):
    def refuse(*_):
        error = PermissionError()
        error.winerror = 5
        raise error

    (path := tmp_path / "a.csv").write_bytes(b"old")
    monkeypatch.setattr(files, "PAUSES", (0, 0))
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(OSError, match=r"a\.csv.* open in another program"), files.replacing(path) as draft:
        draft.write_bytes(b"new")
    assert [own.read_bytes() for own in tmp_path.iterdir()] == [b"old"]


def test_training_loses_no_row_while_a_spreadsheet_has_its_log(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr("surefoot.learn.runs.logs.find_spec", lambda _: None)
    log, rows = Log(tmp_path, 0), [{"samples": 10.0 * index, "updates": float(index)} for index in range(1, 5)]
    for index, row in enumerate(rows):
        with monkeypatch.context() as patch:
            if index in (1, 2):
                patch.setattr(Path, "open", refuse)
            log.add(row)
    assert parse_log(tmp_path) == (rows, False)


def test_a_file_on_another_drive_is_named_whole(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(files, "os", type("os", (), {"path": ntpath, "sep": "\\", "fspath": os.fspath}))
        ways = [files.way_to(own, r"C:\runs\a") for own in (r"C:\clips\b.bvh", r"D:\clips\b.bvh")]
    assert ways == ["../../clips/b.bvh", "D:/clips/b.bvh"]


@pytest.mark.parametrize("folder", ["C:\\Users\\Ann Lee\\", "C:\\\\Users\\\\ann\\\\", "d:/ann/", "\\\\server\\ann\\"])
def test_a_shared_report_gives_away_no_folder_of_windows(folder):
    assert without_folders(f"no skeleton '{folder}01.asf' for it", "a.amc") == "no skeleton '01.asf' for it"


def test_a_port_in_use_is_refused():
    with page_server("") as first, pytest.raises(OSError, match="cannot listen"):
        page_server("", first.server_address[1])
