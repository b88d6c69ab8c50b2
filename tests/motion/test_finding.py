import pytest

from surefoot.motion import find_motions, load


@pytest.fixture
def data(written, tmp_path):
    written("data/real.bvh", ""), written("data/sub/deep.bvh", ""), written("elsewhere/far.bvh", "")
    return tmp_path / "data"


@pytest.mark.parametrize("pattern", ["", "*", "**", "**/*.bvh"])
def test_links_are_followed_and_each_file_is_found_once(data, pattern):
    links = {"a": "sub", "b": "../elsewhere", "c": "../elsewhere", "alias.bvh": "real.bvh"}
    for name, target in (links | {"loop": ".", "sub/back": "..", "knot": "knot"}).items():
        (data / name).symlink_to(target)
    assert find_motions(data / pattern) == [data / name for name in ("b/far.bvh", "real.bvh", "sub/deep.bvh")]


def test_a_file_that_is_named_in_two_ways_is_found_once(data):
    found = find_motions([data / "sub/../real.bvh", data])
    assert found == [data / "sub/../real.bvh", data / "sub/deep.bvh"]


def test_a_pattern_may_start_in_the_working_folder(data, monkeypatch):
    monkeypatch.chdir(data)
    assert list(map(str, find_motions("**/*.bvh"))) == ["real.bvh", "sub/deep.bvh"]


def test_a_broken_link_is_reported_when_it_is_read(data):
    (data / "gone.bvh").symlink_to("nowhere.bvh")
    with pytest.raises(FileNotFoundError, match=r"gone\.bvh"):
        load(find_motions(data)[0])
