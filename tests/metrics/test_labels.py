import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from surefoot.learn import load_policy
from surefoot.metrics import LabelSet, correct
from surefoot.metrics.jobs import labelling
from surefoot.metrics.jobs.labels import excerpts
from surefoot.metrics.scorer.training.data import labelled, read_data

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
    monkeypatch.setattr(labelling, "VERSION", labelling.VERSION + 1)
    with pytest.raises(ValueError, match="Start another set"):
        held.add(clips, "fast")


def test_a_set_of_the_first_format_still_opens():
    stored = {label.tags["fault"]: label for label in LabelSet(STORED / "walks_1.labels")}
    drift = stored["sliding"].motion.positions - stored["none"].motion.positions
    assert np.linalg.norm(drift[-1], axis=1) == pytest.approx([0.2] * 22, abs=1e-5)  # 0.5 m/s for 0.4 s
    assert stored["none"].error_mm == pytest.approx(stored["none"].frame_errors_mm.mean())


def test_a_clip_has_one_label_and_new_tags_need_no_simulation(tmp_path, monkeypatch):
    held = LabelSet(tmp_path / "set", create=True)
    assert [held.add([(SHORT, {"class": "run"})], "fast", seed) for seed in (0, 1)] == [1, 1]
    (before,) = held
    monkeypatch.setattr(labelling, "_label", pytest.fail)
    assert held.add([(SHORT, {"class": "walk"})], "fast", 1) == 1
    assert [(label.tags, label.seed, label.error_mm) for label in held] == [({"class": "walk"}, 1, before.error_mm)]
    groups = [(SHORT, {"group": group}) for group in "ab"]  # one call may put a clean clip in several groups
    assert [held.add(clips, "fast", 1) for clips in (groups, groups[::-1])] == [2, 0]
    assert sorted(label.tags["group"] for label in held) == ["a", "b"]
    assert (held.add(groups[:1], "fast", 1), len(held)) == (0, 1)


@pytest.mark.parametrize("other", [{"effort": "normal"}, {"method": "policy"}])
def test_errors_that_do_not_compare_never_share_a_set(tmp_path, other):
    held = LabelSet(tmp_path / "set", create=True)
    held.add([SHORT], "fast")
    with pytest.raises(ValueError, match=r"fast effort, which do not compare"):
        held.add([SHORT.mirrored()], **other)
    assert len(held) == 1


def test_a_set_notices_other_weights_under_its_trackers_name(tmp_path):
    policy, tracker = load_policy("track-humanoid"), tmp_path / "mine.safetensors"
    held = LabelSet(tmp_path / "set", create=True)
    policy.save(tracker)
    assert [held.add([SHORT], method="policy", tracker=tracker) for _ in range(2)] == [1, 0]
    next(policy.network.parameters()).data *= 0.9
    policy.save(tracker)
    with pytest.raises(ValueError, match=f"tracker {next(iter(held)).tracker_version}, which do not compare"):
        held.add([SHORT], method="policy", tracker=tracker)


def test_a_set_of_the_first_format_takes_mended_tags_and_keeps_its_errors(tmp_path, monkeypatch):
    monkeypatch.setattr(labelling, "VERSION", 1)
    held = LabelSet(shutil.copy(STORED / "walks_1.labels", tmp_path))
    first, second = held
    assert held.add([(first.motion, {"class": "mended"}), (second.motion, second.tags)], "fast") == 1
    assert {label.error_mm: label.tags for label in held} == {
        first.error_mm: {"class": "mended"},
        second.error_mm: second.tags,
    }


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


def test_errors_that_do_not_compare_are_not_trained_on(tmp_path):
    for effort in ("fast", "normal"):
        LabelSet(tmp_path / effort, create=True).add([SHORT], effort=effort, threads=1)
    with pytest.raises(ValueError, match=r"fast and version .*normal"):
        read_data([tmp_path / "fast", tmp_path / "normal"])
    (label,) = LabelSet(tmp_path / "fast")
    for change in ({"corrector_version": 0}, {"effort": "normal"}, {"tracker_version": "other"}):
        with pytest.raises(ValueError, match="do not compare"):
            labelled([label, replace(label, **change)])
