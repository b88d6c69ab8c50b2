"""Writing frames as a GIF or an MP4."""

import itertools
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from ..native.util.arguments import real_number
from ..native.util.extras import import_extra
from ..native.util.files import replacing

VIDEO_SUFFIXES = (".gif", ".mp4")


def save_video(frames: Iterable[np.ndarray], path: str | os.PathLike[str], fps: float) -> None:
    """Write (height, width, 3) uint8 frames, holding one at a time. A failure leaves an earlier file as it was."""
    suffix = Path(path).suffix.lower()
    if suffix not in VIDEO_SUFFIXES:
        raise ValueError(f"{Path(path).name!r} is not a video's name: it must end in .gif or .mp4.")
    fps = real_number("fps", fps, 0.01, 1000)
    with replacing(path) as draft:
        (_write_gif if suffix == ".gif" else _write_mp4)(_checked(frames), draft, fps)


def _checked(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    size = None
    for index, frame in enumerate(map(np.asarray, frames)):
        size = size or frame.shape[:2]
        if frame.shape != (*size, 3) or frame.dtype != np.uint8 or not frame.size:
            raise ValueError(
                f"frame {index} is {frame.dtype} of shape {frame.shape}, but frames must be uint8 of shape "
                "(height, width, 3), all of one size."
            )
        yield frame
    if size is None:
        raise ValueError("there are no frames to write.")


def _write_gif(frames: Iterator[np.ndarray], path: Path, fps: float) -> None:
    """Pillow's `save` would hold every frame, so this writes its pieces one by one.

    A GIF counts time in hundredths of a second, and browsers slow down any frame shorter than two. So each frame ends
    on the hundredth nearest to its true end, and above 50 frames a second some are left out.
    """
    shown = 0
    with path.open("wb") as file:
        for index, frame in enumerate(frames):
            delay = round(100 * (index + 1) / fps) - shown
            if index and delay < 2:
                continue
            delay = max(delay, 2)
            image = Image.fromarray(frame).quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
            if index == 0:
                file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
            file.writelines(GifImagePlugin.getdata(image, duration=10 * delay, include_color_table=True))
            shown += delay
        file.write(b";")


def _write_mp4(frames: Iterator[np.ndarray], path: Path, fps: float) -> None:
    """ffmpeg is run directly, since imageio-ffmpeg's own writer would not notice if it failed at the end."""
    program = import_extra("imageio_ffmpeg", "video").get_ffmpeg_exe()
    first = next(frames)
    source = f"-v fatal -f rawvideo -pix_fmt rgb24 -s {first.shape[1]}x{first.shape[0]} -r {fps} -i -"
    # H.264 as every player takes it has even sides and subsampled colour.
    coding = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2:color=white -c:v libx264 -pix_fmt yuv420p -crf 20 -movflags +faststart"
    command = [program, *source.split(), *coding.split(), path.absolute()]
    with suppress(BrokenPipeError), subprocess.Popen(command, stdin=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdin
        ffmpeg.stdin.writelines(frame.tobytes() for frame in itertools.chain([first], frames))
        ffmpeg.stdin.close()
        if ffmpeg.wait() == 0:
            return
    raise OSError(f"ffmpeg could not write the video in {path.parent}. Is that folder full, or read-only?")
