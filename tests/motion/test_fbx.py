import sys

import pytest

from surefoot.motion import load

from .bodies import MIXAMO, rig, walk, z_up
from .documents import fbx

TEXT = fbx(rig(MIXAMO))


def test_a_take_is_read_from_its_first_key_to_its_last_in_the_files_own_units(written):
    motion = load(written("walk.fbx", TEXT))
    assert motion.positions == pytest.approx(z_up(walk()), abs=1e-5)
    assert (motion.fps, motion.name) == (30, "Walk")
    assert {"Unit: cm, as the format states.", "Up axis: Z, as the format states."} <= set(motion.notes)


@pytest.mark.parametrize("content", [TEXT[: len(TEXT) // 2], "", "Kaydara FBX Binary  \0\x1a\0" + "\xff" * 99], ids=len)
def test_a_broken_file_is_refused(written, content):
    with pytest.raises(ValueError, match="FBX file"):
        load(written("walk.fbx", content))


def test_without_the_extra_the_line_that_installs_it_is_given(written, monkeypatch):
    monkeypatch.setitem(sys.modules, "ufbx", None)
    with pytest.raises(ImportError, match=r"pip install .*fbx"):
        load(written("walk.fbx", TEXT))
