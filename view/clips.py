"""Pictures of whole motions: the frames of a film, and a contact sheet."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
from PIL import Image, ImageDraw

from ..motion.motion import check_rate
from .figure import PALETTE, Colour
from .performers import Clip, at_frame, figure_at, heading, is_clip, standing_on, supports_of
from .render.renderer import Renderer

Shot: TypeAlias = "Clip | Sequence[Clip]"
"""A motion alone, or a motion followed by others to show as ghosts in the same place."""
Label = str | Sequence[str]
"""A shot's name, or a name for each of its motions."""

MAX_PIXELS = 100_000_000


def contact_sheet(
    motions: "Clip | Sequence[Shot]",
    times: int | Sequence[float] = 8,
    *,
    labels: Sequence[Label] | None = None,
    renderer: Renderer | None = None,
    start: float = 0.0,
    supports: bool = False,
) -> np.ndarray:
    """One uint8 picture with a row for each motion, at the given seconds or at so many evenly spaced moments.

    `[clip, fix.motion]` gives two rows, and `[(fix.motion, clip)]` one, with the clip as a ghost. Each motion
    has a colour of its own, wherever it appears. A label that lists a row's motions gives it a legend.
    For excerpts, `start` is added to the seconds that are printed. With `supports`, a row has the steps and seats that
    its last motion implies.
    """
    rows = _cameras(motions, labels, renderer or Renderer(200, 260), supports)
    count = times if isinstance(times, int) else len(times)
    if count < 1 or not np.isfinite(times).all():
        raise ValueError(f"times is {times!r}, but must be a count of at least 1, or a list of seconds.")
    _check_area(rows, count)
    moments = [np.linspace(0, row.duration, times) if isinstance(times, int) else times for row in rows]
    return np.vstack(
        [
            np.hstack(
                [row.draw(time, f"{start + time:.2f} s   {'' if i else row.label}") for i, time in enumerate(chosen)]
            )
            for row, chosen in zip(rows, moments, strict=True)
        ]
    )


def film(
    motions: "Clip | Sequence[Shot]",
    fps: float = 25.0,
    *,
    labels: Sequence[Label] | None = None,
    renderer: Renderer | None = None,
    supports: bool = False,
) -> Iterator[np.ndarray]:
    """Frames for `save_video`, with a panel for each motion. One that ends before the others holds its last pose."""
    panels = _cameras(motions, labels, renderer or Renderer(360, 360), supports)
    _check_area(panels, 1)
    columns = len(panels) if len(panels) <= 4 else math.ceil(math.sqrt(len(panels)))
    for frame in range(frame_count([panel.motions for panel in panels], check_rate(fps))):
        pictures = [panel.draw(frame / fps, panel.label) for panel in panels]
        pictures += [np.full_like(pictures[0], 255)] * (-len(pictures) % columns)
        yield np.vstack([np.hstack(pictures[first : first + columns]) for first in range(0, len(pictures), columns)])


def motions_of(shot: Shot) -> list[Clip]:
    motions = _listed(shot)
    if not motions or not all(map(is_clip, motions)):
        raise ValueError("each thing to show must be a Motion, or a list of them. `surefoot.motion.load` makes one.")
    return motions


def _listed(clips: Any) -> list[Any]:
    return [clips] if is_clip(clips) else list(clips)


def names_of(label: Label, count: int) -> list[str]:
    names = [label, *[""] * (count - 1)] if isinstance(label, str) else list(label)
    if len(names) != count:
        raise ValueError(f"a label has {len(names)} names, for {count} motions. Give one for each, or one text.")
    return names


def frame_count(shots: Sequence[Shot], fps: float) -> int:
    """How many frames `film` gives."""
    return math.floor(max(motion.duration for shot in shots for motion in motions_of(shot)) * fps + 1e-6) + 1


def camera_path(motion: Clip) -> np.ndarray:
    """(frames, 2): the pelvis's path without its sway, so that jitter shakes the body and not the view."""
    from scipy.ndimage import gaussian_filter1d  # slow to import, and an environment's pictures do not need it

    margin = math.ceil(0.6 * motion.fps)
    padded = np.pad(motion.positions[:, 0, :2], ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, 0.15 * motion.fps, axis=0)[margin:-margin]


class _TrackingCamera:
    """Follows one shot's first motion, from the same side of the body whichever way its file has it face."""

    def __init__(
        self, shot: Shot, label: Label, colours: dict[int, Colour], renderer: Renderer, supports: bool
    ) -> None:
        self.motions = motions_of(shot)
        self.colours = [colours[id(motion)] for motion in self.motions]
        self.names = names_of(label, len(self.motions))
        self.label = f"{self.names[0]}\n{self.motions[0].prompt or ''}"
        self.duration = max(motion.duration for motion in self.motions)
        self.renderer = replace(renderer, azimuth=renderer.azimuth + heading(self.motions[0]))
        self.path = camera_path(self.motions[0])
        self.supports = supports_of(self.motions[-1]) if supports else ()

    def draw(self, time: float, caption: str) -> np.ndarray:
        figures = [
            figure_at(motion, time * motion.fps, i > 0, self.colours[i], len(self.motions) == 1)
            for i, motion in enumerate(self.motions)
        ]
        lead, figures[0] = self.motions[0], standing_on(figures[0], self.supports)
        follow = at_frame(self.path, time * lead.fps)
        picture = self.renderer.draw(figures, follow=follow, floor=lead.floor_height, caption=caption)
        return _with_legend(picture, self.names, self.colours) if any(self.names[1:]) else picture


def _with_legend(picture: np.ndarray, names: list[str], colours: list[Colour]) -> np.ndarray:
    """Each name in its motion's colour, in the bottom left corner."""
    image, size = Image.fromarray(picture), max(11, len(picture) // 28)
    pen = ImageDraw.Draw(image)
    for line, (name, colour) in enumerate(zip(names, colours, strict=True), -len(names)):
        ink = tuple(round(215 * value) for value in colour)
        pen.text((0.7 * size, len(picture) + (1.2 * line - 0.4) * size), name, ink, font_size=size)
    return np.asarray(image)


def _cameras(
    motions: "Clip | Sequence[Shot]", labels: Sequence[Label] | None, renderer: Renderer, supports: bool
) -> list[_TrackingCamera]:
    shots = _listed(motions)
    labels = [""] * len(shots) if labels is None else labels
    if not shots or len(labels) != len(shots):
        raise ValueError(f"there are {len(shots)} motions and {len(labels)} labels. Give at least one, with one each.")
    distinct = dict.fromkeys(id(motion) for shot in shots for motion in motions_of(shot))
    colours = dict(zip(distinct, cycle(PALETTE), strict=False))
    return [
        _TrackingCamera(shot, label, colours, renderer, supports) for shot, label in zip(shots, labels, strict=True)
    ]


def _check_area(cameras: list[_TrackingCamera], each: int) -> None:
    pixels = len(cameras) * each * cameras[0].renderer.width * cameras[0].renderer.height
    if pixels > MAX_PIXELS:
        raise ValueError(f"the picture would have {pixels:,} pixels, over the limit of {MAX_PIXELS:,}. Show less.")
