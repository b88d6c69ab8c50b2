import weakref

import numpy as np
import pytest
from PIL import Image, ImageSequence

from surefoot.view import Renderer, film, save_video


def greys(count, size=(20, 30)):
    return (np.full((*size, 3), 2 * index, np.uint8) for index in range(count))


def read_gif(path):
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0
        return [(np.array(frame.convert("RGB")), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)]


@pytest.mark.parametrize("fps", [10, 30, 60, 120])
def test_a_gif_plays_at_the_true_speed(tmp_path, fps):
    save_video(greys(fps), tmp_path / "a.GIF", fps)
    durations = [duration for _, duration in read_gif(tmp_path / "a.GIF")]
    assert sum(durations) == pytest.approx(1000, abs=10)
    assert min(durations) >= 20  # browsers stretch shorter frames
    assert len(durations) == fps if fps <= 50 else len(durations) >= 40


def test_a_gif_holds_the_pictures(tmp_path, wave):
    frames = list(film(wave, 2, renderer=Renderer(120, 90)))
    save_video(frames, tmp_path / "a.gif", 2)
    for frame, (read, _) in zip(frames, read_gif(tmp_path / "a.gif"), strict=True):
        assert abs(read.astype(int) - frame).mean() < 2  # of 255


def test_an_mp4_holds_frames_of_odd_size(tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    save_video(greys(12, (33, 47)), tmp_path / "a.mp4", 24)
    about, *frames = ffmpeg.read_frames(str(tmp_path / "a.mp4"))
    assert (about["size"], about["fps"]) == ((48, 34), 24)
    assert [frame[0] for frame in frames] == pytest.approx(range(0, 24, 2), abs=3)


def test_frames_are_not_kept(tmp_path):
    alive = []

    def watched():
        for frame in greys(20):
            alive.append(weakref.ref(frame))
            assert sum(reference() is not None for reference in alive) <= 2
            yield frame

    save_video(watched(), tmp_path / "a.gif", 10)
    assert len(alive) == 20


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
@pytest.mark.parametrize(
    ("frames", "message"),
    [([], "no frames"), ([*greys(2), *greys(1, (8, 8))], "frame 2"), ([np.zeros((8, 8, 3))], "float64")],
)
def test_a_failure_leaves_the_earlier_file(tmp_path, name, frames, message):
    pytest.importorskip("imageio_ffmpeg")
    (tmp_path / name).write_text("earlier")
    with pytest.raises(ValueError, match=message):
        save_video(frames, tmp_path / name, 10)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("count", [1, 100])
def test_a_failure_of_ffmpeg_is_reported(tmp_path, monkeypatch, count):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    monkeypatch.setattr(ffmpeg, "get_ffmpeg_exe", lambda: "false")
    with pytest.raises(OSError, match="ffmpeg could not write"):
        save_video(greys(count), tmp_path / "a.mp4", 10)
    assert not list(tmp_path.iterdir())
