import sqlite3
from contextlib import closing

import numpy as np
import pytest

from surefoot.metrics import LabelSet, correct
from surefoot.metrics.jobs import labels
from surefoot.metrics.jobs.labels import excerpts

from ..stored import STORED
from .poses import SHORT, WALK

TAGS = {"group": "g", "class": "walk", "subject": "built in", "size": np.float32(0.5)}


def test_a_label_is_what_the_corrector_gives_for_the_stored_clip(tmp_path):
    assert LabelSet(tmp_path / "new/set", create=True).add([(SHORT, TAGS)], "fast", 2) == 1
    (label,) = LabelSet(tmp_path / "new/set")
    fix = correct(label.motion, label.seed, label.effort)
    assert (label.error_mm, label.fell, label.corrector_version) == (fix.error_mm, fix.fell, fix.version)
    assert label.frame_errors_mm == pytest.approx(fix.errors_mm.mean(axis=1))
    assert label.motion.positions == pytest.approx(SHORT.positions, abs=1e-6)
    assert (label.tags, label.motion.fps, label.motion.prompt) == (TAGS, 20, SHORT.prompt)


def test_an_interrupted_set_keeps_its_labels_and_resumes(tmp_path, monkeypatch):
    clips = [WALK.excerpt(start, start + 0.2) for start in (0, 0.3, 0.6)]

    def interrupted():
        yield from clips[:2]
        raise KeyboardInterrupt

    held = LabelSet(tmp_path / "set", create=True)
    with pytest.raises(KeyboardInterrupt):
        held.add(interrupted(), "fast", threads=1)
    assert (len(held), held.add([*clips, clips[2]], "fast", threads=1), len(held)) == (2, 1, 3)
    monkeypatch.setattr(labels, "VERSION", labels.VERSION + 1)
    with pytest.raises(ValueError, match="Start another set"):
        held.add(clips)


def test_a_set_of_the_first_format_still_opens():
    stored = {label.tags["fault"]: label for label in LabelSet(STORED / "walks_1.labels")}
    drift = stored["sliding"].motion.positions - stored["none"].motion.positions
    assert np.linalg.norm(drift[-1], axis=1) == pytest.approx([0.2] * 22, abs=1e-5)  # 0.5 m/s for 0.4 s
    assert stored["none"].error_mm == pytest.approx(stored["none"].frame_errors_mm.mean())


def test_other_files_are_refused_and_left_alone(tmp_path):
    (tmp_path / "text").write_text("my notes " * 50)
    with pytest.raises(ValueError, match="not a label set"):
        LabelSet(tmp_path / "text", create=True)
    assert (tmp_path / "text").read_text() == "my notes " * 50
    with pytest.raises(ValueError, match="no such label set"):
        LabelSet(tmp_path / "absent")
    (tmp_path / "later").write_bytes((STORED / "walks_1.labels").read_bytes())
    with closing(sqlite3.connect(tmp_path / "later")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="has format 99"):
        LabelSet(tmp_path / "later")


@pytest.mark.parametrize(("seconds", "count"), [(0.14, 17), (1, 3), (1.1, 2), (2.2, 1), (float("inf"), 1)])
def test_excerpts_cover_the_clip_in_equal_parts(seconds, count):
    starts, parts = zip(*excerpts(WALK, seconds), strict=True)
    assert len(parts) == count
    assert max(part.duration for part in parts) <= seconds
    assert np.array_equal(np.concatenate([part.positions[1:] for part in parts]), WALK.positions[1:])
    assert np.diff(starts) == pytest.approx([part.duration for part in parts[:-1]])
