"""`surefoot label`, and its table of tags."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surefoot.metrics import LabelSet
from surefoot.metrics.tagging import read_tags

from ..metrics.poses import SHORT, WALK


@pytest.fixture
def label(run):
    """Gives the labels added, replaced and held."""
    WALK.excerpt(0, 0.4).save("clips/a.npz")

    def label(*arguments, out="set"):
        code, printed, errors = run("label", *arguments, "-o", out, "--effort", "fast", "--threads", 1, "--json")
        assert code == 0, errors
        return tuple(json.loads(printed)[count] for count in ("added", "replaced", "labels"))

    return label


def test_label_cuts_tags_and_adds_only_what_is_new(run, label):
    Path("tags.csv").write_text("file,class,fault,Take\nclips/a.npz,walk,sliding,3")
    assert [label("clips", "--excerpt", 0.2, "--tags", "tags.csv") for _ in range(2)] == [(2, 0, 2), (0, 0, 2)]
    tags = sorted(tuple(own.tags[tag] for tag in ("start", "class", "fault", "take")) for own in LabelSet("set"))
    assert tags == [(0, "walk", "sliding", "3"), (0.2, "walk", "sliding", "3")]
    SHORT.save("clips/b.npz")
    assert "no row for clips/b.npz" in run("label", "clips", "-o", "set", "--tags", "tags.csv")[0]
    assert run("label", "absent", "-o", "other")[0] == 1


def test_a_files_label_is_replaced_when_anything_that_made_it_changes(run, label):
    Path("tags.csv").write_text("file,class\nclips/a.npz,mended")
    assert label("clips", "--excerpt", 0.2) == (2, 0, 2)
    assert label("clips") == (1, 2, 1)
    assert label("clips", "--tags", "tags.csv") == (0, 0, 1)
    assert [own.tags["class"] for own in LabelSet("set")] == ["mended"]
    for change in (("--seed", 1), ("--fps", 25)):
        assert label("clips", *change) == (1, 1, 1)
    SHORT.mirrored().save("clips/a.npz")
    assert label(Path("clips").absolute()) == (1, 1, 1)
    assert next(iter(LabelSet("set"))).motion.positions == pytest.approx(SHORT.mirrored().positions, abs=1e-6)
    assert "do not compare" in run("label", "clips", "-o", "set")[0]


def test_files_of_one_name_stay_apart_and_a_set_may_move_with_its_clips(label):
    for folder, start in (("ours", 0), ("theirs", 0.5)):
        WALK.excerpt(start, start + 0.2).save(f"work/{folder}/test/0.npz")
        assert label(f"work/{folder}", out="work/set")[:2] == (1, 0)
    assert len({own.tags["group"] for own in LabelSet("work/set")}) == 2
    shutil.move("work", "moved")
    SHORT.save("moved/ours/test/0.npz")
    assert label("moved/ours", "moved/theirs", out="moved/set") == (1, 1, 2)


def test_a_first_version_label_is_not_joined_by_another_reading_of_its_file(run, label):
    label("clips")
    with closing(sqlite3.connect("set", isolation_level=None)) as database:
        database.execute("UPDATE records SET facts = json_remove(facts, '$.digest', '$.origin', '$.motion.notes')")
        database.execute("PRAGMA user_version = 1")
    code, _, errors = run("label", "clips", "-o", "set", "--effort", "fast", "--fps", 25)
    assert (code, "earlier Surefoot" in errors, len(LabelSet("set"))) == (1, True, 1)
    assert label("clips") == (0, 0, 1)
    assert label("clips", "--fps", 25) == (1, 1, 1)  # the set now knows the label's file


def test_a_set_keeps_how_its_clips_were_read(label):
    np.save("clips/b.npy", SHORT.positions)
    label("clips/b.npy", "--up", "z")
    assert "Up axis: Z, as given." in next(iter(LabelSet("set"))).motion.notes


def tags(folder, text):
    (folder / "tags.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return list(read_tags(folder / "tags.csv", [folder / "in/a.npz", folder / "in/b.npz"]).values())


TABLE = "file,class,fault,my note\nin/a.npz,café,none,\nin/b.npz,cafè,sliding,Left Foot\n"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        *(TABLE.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n,,,,\n")),
        *(TABLE.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(start + TABLE for start in ("\ufeff", "My tags\n\n", "File,tags of May\n", "sep=,\n")),
        TABLE.replace("file,class,fault,my note", "FILE,Category,Fault,My  Note").replace("none", "None"),
        TABLE.replace("in/", "IN\\"),
        "," + TABLE.replace("\nin", "\n7,in"),
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, text):
    expected = [{"class": "café", "fault": "none"}, {"class": "cafè", "fault": "sliding", "my note": "Left Foot"}]
    assert tags(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TABLE.encode("cp1252"), "Save it as UTF-8"),
        (TABLE.encode("utf-16"), "Save it as UTF-8"),
        (TABLE.replace("my note", "Class"), "two columns named class"),
        (TABLE.replace("Left Foot", "left, foot"), "'foot' under no heading"),
        (TABLE + "in/b.npz,run", "two rows for in/b.npz"),
        (TABLE.replace("file", "path"), "needs a heading"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, words):
    with pytest.raises(ValueError, match=words):
        tags(tmp_path, text)


def test_a_tag_is_one_however_it_is_typed(tmp_path):
    text = 'file,subject\nin/a.npz,Zoé B\nin/b.npz,zoe\u0301\xa0b\nin/b.npz,"ZOÉ\nB"\n'
    assert tags(tmp_path, text) == [{"subject": "Zoé B"}] * 2


@settings(max_examples=200)
@given(place=st.integers(0, len(TABLE)), cut=st.integers(0, 9), junk=st.text(',;\t"\n\r\0\\/.é', max_size=6))
def test_a_damaged_table_is_read_or_refused(tmp_path, place, cut, junk):
    try:
        assert len(tags(tmp_path, TABLE[:place] + junk + TABLE[place + cut :])) == 2
    except ValueError as error:
        assert "tags.csv" in str(error)
